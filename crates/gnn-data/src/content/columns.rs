//! What a column of attributes holds, and the terms of its cells.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::{MOST_CHARACTERS, words};
use crate::ItemTable;
use crate::read::{is_code_name, seconds_of, title_column};
use crate::table::{NumberFormat, is_missing};

/// Numbers are cut into so many ranges of about equally many rows.
const RANGES: usize = 10;
/// So many cells, at even distances, tell a column's kind.
const SAMPLE: usize = 5000;
/// A longer value is a sentence, and no category.
const LONGEST_CATEGORY: usize = 8;

/// Each start of a path is a term, so their size grows with the square of its levels.
const DEEPEST_PATH: usize = 12;
/// In a text of up to so many words, such as a title, their order counts too.
const LONGEST_TITLE: usize = 40;
/// Words that begin with the same so many letters are alike, which needs no stemmer for each language.
const STEM: usize = 5;

/// The terms of one kind in a cell, with their repeats, and how much they count beside others.
pub(super) type Terms = (f32, Vec<String>);

/// A column of a table of items or users, as it is understood. It displays as `price as numbers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContentColumn {
    pub(super) name: String,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Text,
    /// `|` separates several, and `>` the levels of a path.
    Categories,
    /// Or dates, with the bounds between their ranges.
    Numbers(Vec<f64>),
}

impl ContentColumn {
    /// Fails, with the reason, for a column that tells nothing. One that is `chosen` is never taken for codes.
    pub(super) fn of(table: &ItemTable, at: usize, chosen: bool) -> Result<Self, &'static str> {
        let name = table.columns()[at].clone();
        let cells = (0..table.ids().len() as u32).map(|row| table.value(row, at));
        let cells = Vec::from_iter(cells.filter(|cell| !is_missing(cell)));
        if cells.is_empty() {
            return Err("empty");
        } else if cells.len() == table.ids().len() && cells.iter().all(|cell| *cell == cells[0]) {
            return Err("one value");
        }
        let sample = Vec::from_iter(cells.iter().copied().step_by(cells.len().div_ceil(SAMPLE)));
        let mostly = |is: &dyn Fn(&str) -> bool| {
            10 * sample.iter().filter(|cell| is(cell)).count() >= 9 * sample.len()
        };
        let values = Vec::from_iter(cells.iter().flat_map(|cell| cell.split('|')).map(str::trim));
        let distinct = HashSet::<_>::from_iter(&values).len();
        let (is_unique, has_code_name) = (10 * distinct > 9 * values.len(), is_code_name(&name));

        let is_digits = |cell: &str| cell.len() >= 7 && cell.bytes().all(|byte| byte.is_ascii_digit());
        let is_token = |cell: &str| {
            cell.bytes().all(|byte| byte.is_ascii_graphic())
                && cell.contains(|sign: char| sign.is_ascii_digit() || sign == '/' || sign == '@')
        };
        // The `>` of markup is no path.
        let is_short = |cell: &str| {
            !(cell.contains("</") || cell.contains("<br"))
                && cell.split(['|', '>']).all(|level| level.split_whitespace().count() <= LONGEST_CATEGORY)
        };
        let has_numbers = mostly(&|cell| number(cell).is_some());
        let has_codes = has_code_name || if has_numbers { mostly(&is_digits) } else { mostly(&is_token) };

        let kind = if is_unique && has_codes && !chosen {
            return Err("codes");
        } else if Some(at) == title_column(table.columns()) {
            Kind::Text
        } else if has_numbers && distinct > RANGES && !has_code_name {
            let mut numbers = Vec::from_iter(cells.iter().filter_map(|cell| number(cell)));
            numbers.sort_by(f64::total_cmp);
            let mut bounds = Vec::from_iter((1..RANGES).map(|range| numbers[range * numbers.len() / RANGES]));
            bounds.dedup();
            Kind::Numbers(bounds)
        } else if has_numbers
            || has_codes
            || (mostly(&is_short) && (2 * distinct <= values.len() || mostly(&|cell| cell.contains('>'))))
        {
            Kind::Categories
        } else {
            Kind::Text
        };
        Ok(Self { name, kind })
    }

    /// Free text about a person is mostly names, addresses and notes. Common names repeat, and so pass for categories.
    pub(super) fn unless_personal(self) -> Result<Self, &'static str> {
        let name = String::from_iter(self.name.to_lowercase().matches(char::is_alphabetic));
        let names = [
            "", "first", "middle", "last", "given", "family", "sur", "fore", "full", "nick", "user",
            "customer",
        ];
        let is_personal = self.kind == Kind::Text
            || names.contains(&name.strip_suffix("name").unwrap_or(&name))
            || ["mail", "phone", "addr", "street", "password"].iter().any(|word| name.contains(word));
        if is_personal { Err("personal") } else { Ok(self) }
    }

    /// Whether a cell tells what a thing is. A count or a yes, as in a file of stock, does not.
    pub(super) fn identifies(&self, cell: &str) -> bool {
        match self.kind {
            Kind::Text => true,
            Kind::Categories => is_code_name(&self.name) || !(is_yes_or_no(cell) || number(cell).is_some()),
            Kind::Numbers(_) => false,
        }
    }

    /// All columns share their words. The weights were chosen on held-out items of three public sets.
    pub(super) fn terms(&self, cell: &str) -> Vec<Terms> {
        let name = self.name.to_lowercase();
        match &self.kind {
            _ if is_missing(cell) => Vec::new(),
            Kind::Text => text_terms(words(cell)),
            Kind::Categories => {
                let (cell, mut terms) = (&cell[..cell.floor_char_boundary(MOST_CHARACTERS)], Vec::new());
                for path in cell.to_lowercase().split('|') {
                    let mut term = format!("{name}=");
                    for level in
                        path.split('>').map(str::trim).filter(|level| !level.is_empty()).take(DEEPEST_PATH)
                    {
                        term.extend(level.split_whitespace().flat_map(|word| [word, " "]).chain([">"]));
                        terms.push(term.clone());
                    }
                }
                // Values such as `Action, Comedy` are alike by their words.
                if cell.contains([' ', ',', ';', '/']) {
                    terms.extend(words(cell).iter().map(|word| format!("{name}~{word}")));
                }
                vec![(0.7, terms)]
            }
            // Adjacent ranges share a term.
            Kind::Numbers(bounds) => {
                let range = number(cell).map(|number| bounds.partition_point(|&bound| bound <= number));
                let ranges = range.into_iter().flat_map(|range| [range, range + 1]);
                vec![(0.5, ranges.map(|at| format!("{name}#{at}")).collect())]
            }
        }
    }
}

/// A title's first words are often its brand or series.
fn text_terms(words: Vec<String>) -> Vec<Terms> {
    let stems = words.iter().map(|word| String::from_iter(word.chars().take(STEM).chain(['*']))).collect();
    let title = if words.len() <= LONGEST_TITLE { &words[..] } else { &[] };
    let pairs = title.windows(2).map(|pair| pair.join(" ")).collect();
    let starts = (1..=title.len().min(2)).map(|count| format!("^{}", title[..count].join(" "))).collect();
    vec![(0.7, stems), (0.5, pairs), (0.5, starts), (1.0, words)]
}

impl fmt::Display for ContentColumn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Text => "text",
            Kind::Categories => "categories",
            Kind::Numbers(_) => "numbers",
        };
        write!(formatter, "{} as {kind}", self.name)
    }
}

/// Whether a cell has such an answer, as a file of stock may.
pub fn is_yes_or_no(cell: &str) -> bool {
    ["true", "false", "yes", "no", "y", "n"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

fn number(cell: &str) -> Option<f64> {
    NumberFormat::EITHER
        .amount(cell)
        .or_else(|| Some(seconds_of(cell)? as f64))
        .filter(|number| number.is_finite())
}
