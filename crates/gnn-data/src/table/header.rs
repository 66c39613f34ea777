//! Tells comments, titles, the header and data apart.

use super::exports::{below_placeholders, have_unnamed_numbers};
use super::layout::{HEADER_ROWS, Layout, Sample};
use super::scan::Separator;
use crate::error::counted;
use crate::id_map::Strings;
use crate::{Error, Source};

/// Where a table's data starts, and the names above it.
pub(crate) struct Header {
    pub names: Option<Vec<String>>,
    /// The line of the names.
    pub line: u64,
    /// The first row of data among the layout's rows.
    pub first_row: usize,
    /// The number of comment and title rows.
    pub skipped: usize,
    /// Without names, where the columns start that are taken in order. A data frame's row numbers come before it.
    pub first_column: usize,
}

impl Header {
    /// Whether a row has its names again.
    #[inline]
    pub fn is_repeated_by(&self, fields: &Strings) -> bool {
        let is_same = |(column, name): (usize, &String)| fields.get(column) == name;
        self.names.as_ref().is_some_and(|names| names.iter().enumerate().all(is_same))
    }

    /// No names, and so many rows above the data.
    pub fn none(skipped: usize) -> Self {
        Self { names: None, line: 0, first_row: skipped, skipped, first_column: 0 }
    }

    /// A summary's note on the comments and titles, if there are any.
    pub fn skipped_note(&self) -> Option<String> {
        (self.skipped > 0).then(|| format!("skipped {} above the data", counted(self.skipped, "line")))
    }

    /// An error about the columns, at the line of their names if they have any.
    pub fn error(&self, source: &Source, problem: String) -> Error {
        match self.names {
            Some(_) => Error::at_line(source, self.line, problem),
            None => Error::in_file(source, problem),
        }
    }

    /// The header of a file of lists, whose rows have no common shape to compare with.
    pub fn of_lists(layout: &Layout, expected: Option<bool>, is_header: &dyn Fn(&Strings) -> bool) -> Self {
        let is_data = |row: &Sample| {
            let first = row.fields.get(0);
            let is_id = first.get(1..2).is_some_and(has_digit)
                || (first.len() > 1 && layout.rows.iter().all(Sample::is_marked));
            !row.is_marked() || is_id
        };
        let skipped = layout.rows.iter().take_while(|row| !is_data(row)).count();
        let names = layout.rows.get(skipped).filter(|row| expected.unwrap_or_else(|| is_header(&row.fields)));
        Self {
            names: names.map(|row| row.fields.iter().map(String::from).collect()),
            line: names.map_or(0, |row| row.line),
            first_row: skipped + usize::from(names.is_some()),
            ..Self::none(skipped)
        }
    }
}

/// Finds the header, unless `expected` says that there is none.
///
/// `is_header` accepts a row that names the columns needed. Failing that, the table's first row is a header
/// if it holds a name that `is_known` accepts or is shaped unlike the rest.
pub(crate) fn find_header(
    layout: &Layout,
    expected: Option<bool>,
    is_header: &dyn Fn(&Strings) -> bool,
    is_known: &dyn Fn(&str) -> bool,
) -> Header {
    if let Some(keys) = &layout.keys {
        return Header { names: Some(keys.clone()), line: 1, ..Header::none(0) };
    }
    let rows = layout.rows.as_slice();
    let comments = rows.iter().take_while(|row| is_comment(row, layout)).count();
    let titles = rows[comments..].iter().take_while(|row| row.fields.len() < layout.width.min(2)).count();
    let top = comments + titles;
    let named = |at: usize, names: &Strings| {
        let unnamed = have_unnamed_numbers(names, &rows[at + 1..]).then_some("");
        let names = Some(unnamed.into_iter().chain(names.iter()).map(String::from).collect());
        Header { names, line: rows[at].line, first_row: at + 1, ..Header::none(at) }
    };

    if expected != Some(false) {
        let mut candidates = rows.iter().enumerate().skip(top).take(HEADER_ROWS);
        let spans_table = |row: &Sample| row.fields.len() == layout.width;
        let names_columns = |&(_, row): &(usize, &Sample)| is_header(&row.fields);
        // A title can hold the words of a header, but seldom in as many fields.
        let found = candidates.clone().filter(|(_, row)| spans_table(row)).find(names_columns);
        if let Some((at, row)) = found.or_else(|| candidates.find(names_columns)) {
            return named(at, &row.fields);
        }
        if let Some(last) = comments.checked_sub(1) {
            let names = without_marker(&rows[last].fields, layout.separator);
            if names.len() == layout.width && is_header(&names) {
                return named(last, &names);
            }
        }
        if let [first, rest @ ..] = &rows[top..]
            && let Some(first_column) = below_placeholders(&first.fields, rest)
        {
            return Header { first_column, ..Header::none(top + 1) };
        }
        let filled = |row: &Sample| row.fields.iter().filter(|field| !field.is_empty()).count();
        if let Some(at) = (top..rows.len()).find(|&at| filled(&rows[at]) >= layout.width.min(2))
            && (expected == Some(true) || stands_out(&rows[at].fields, &rows[at + 1..], is_known))
        {
            return named(at, &rows[at].fields);
        }
    }
    // MatrixMarket's first row after the comments gives the matrix's size.
    let sizes = rows.first().is_some_and(|row| row.fields.get(0).starts_with("%%MatrixMarket"));
    Header::none(rows.len().min(top + usize::from(sizes)))
}

pub(crate) fn is_number(field: &str) -> bool {
    field.parse::<f64>().is_ok_and(f64::is_finite)
}

fn has_digit(field: &str) -> bool {
    field.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether a row is a comment rather than data such as `#1001,pen`.
fn is_comment(row: &Sample, layout: &Layout) -> bool {
    if !row.is_marked() {
        return false;
    }
    let mut after_marker = row.fields.get(0).chars().skip(1);
    let fits = row.fields.len() == layout.width;
    match after_marker.next() {
        // A column named `#` numbers the rows.
        None => !fits || layout.separator == Separator::Blanks || layout.width == 1,
        Some(next) if next.is_whitespace() || matches!(next, '#' | '%') => true,
        Some(next) => {
            let lacks_digits = |column: usize| {
                !has_digit(row.fields.get(column))
                    && layout.body().iter().all(|other| has_digit(other.fields.get(column)))
            };
            let is_ragged = layout.body().iter().any(|other| other.fields.len() != layout.width);
            if fits { (0..layout.width).any(lacks_digits) } else { !(is_ragged && next.is_ascii_digit()) }
        }
    }
}

/// The fields of a header that is written as a comment.
fn without_marker(fields: &Strings, separator: Separator) -> Strings {
    let mut names = Strings::default();
    let first = fields.get(0).trim_start_matches(['#', '%', ' ']);
    if !first.is_empty() || separator != Separator::Blanks {
        names.push(first);
    }
    fields.iter().skip(1).for_each(|name| names.push(name));
    names
}

/// Whether a first row that does not name the needed columns is a header all the same.
fn stands_out(first: &Strings, rest: &[Sample], is_known: &dyn Fn(&str) -> bool) -> bool {
    let below =
        |column: usize| rest.iter().map(move |row| row.fields.get(column)).filter(|field| !field.is_empty());
    let cells = || first.iter().enumerate().filter(|(_, field)| !field.is_empty());
    let is_data = |(column, field): (usize, &str)| {
        is_number(&field.replace(',', ".")) || below(column).any(|other| other == field)
    };
    let is_name = |(column, field): (usize, &str)| {
        let is_word = field.chars().any(char::is_alphabetic)
            && !["na", "n/a", "nan", "null", "none"].iter().any(|gap| field.eq_ignore_ascii_case(gap));
        let values = below(column).count();
        let heads_numbers = values > 0 && below(column).all(is_number);
        let heads_codes = values > 2 && !has_digit(field) && below(column).all(has_digit);
        is_known(field) || (is_word && (heads_numbers || heads_codes))
    };
    !cells().any(is_data) && cells().any(is_name)
}
