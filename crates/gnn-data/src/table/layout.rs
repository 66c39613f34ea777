//! Works out from a file's first rows how its fields are separated.

use serde_json::{Map, Value};

use super::exports::is_decoration;
use super::scan::{Delimiter, Scanner, Separator};
use super::text::Text;
use crate::Error;
use crate::id_map::Strings;

const SAMPLE_ROWS: usize = 300;
/// How far down a header may stand.
pub(super) const HEADER_ROWS: usize = 40;

/// What a spreadsheet saves in place of a value.
const FAILED_FORMULAS: [&str; 9] =
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#ERROR!"];

/// One of a file's first rows that are not empty.
pub(crate) struct Sample {
    pub fields: Strings,
    /// Where the row starts in the text.
    pub start: usize,
    pub line: u64,
    /// Whether its first field is in quotes.
    pub is_quoted: bool,
}

impl Sample {
    /// Whether the row starts as a comment does. It may still be data or a header.
    pub fn is_marked(&self) -> bool {
        let first = self.fields.get(0);
        first.starts_with(['#', '%']) && !FAILED_FORMULAS.contains(&first)
    }
}

/// A file's first rows under one separator.
pub(crate) struct Layout {
    pub separator: Separator,
    /// The keys, if each line is a JSON object, or the names of a Parquet table.
    pub keys: Option<Vec<String>>,
    pub rows: Vec<Sample>,
    /// Where the sampled text ends.
    pub end: usize,
    /// The commonest number of fields.
    pub width: usize,
}

impl Layout {
    /// The layout under the given separator, or else the one that explains the rows best.
    pub fn detect(
        text: &Text,
        given: Option<Separator>,
        is_header: &dyn Fn(&Strings) -> bool,
    ) -> Result<Self, Error> {
        if text.is_parquet {
            return Ok(Self::of_parquet(text));
        } else if let Some(layout) = Self::of_json(text)? {
            return Ok(layout);
        }
        if let Some(separator) = given {
            return Ok(Self::under(text, separator));
        }
        // Of equally good separators the last wins.
        let candidates = [
            Separator::Blanks,
            Separator::Character('|'),
            Separator::DoubleColon,
            Separator::COMMA,
            Separator::SEMICOLON,
            Separator::TAB,
        ];
        let best = (candidates.into_iter().map(|separator| Self::under(text, separator)))
            .filter_map(|layout| Some((layout.merit(is_header)?, layout)))
            .max_by_key(|(merit, _)| *merit);
        Ok(best.map_or_else(|| Self::under(text, Separator::Nothing), |(_, layout)| layout))
    }

    /// The layout for a file of lists, where a tab often sets the first id apart from others that have blanks
    /// between them.
    pub fn for_lists(self, text: &Text, given: Option<Delimiter>) -> Self {
        let is_two_columns =
            self.separator == Separator::TAB && self.rows.iter().all(|row| row.fields.len() <= 2);
        if given.is_none() && is_two_columns { Self::under(text, Separator::Blanks) } else { self }
    }

    pub fn under(text: &Text, separator: Separator) -> Self {
        let mut scanner = Scanner::new(separator);
        scanner.lenient = true;
        let (mut rows, mut start, mut line) = (Vec::new(), 0, text.line);
        let mut fields = Strings::default();
        while start < text.rest().len() && rows.len() < SAMPLE_ROWS {
            let rest = &text.rest()[start..];
            let Ok(extent) = scanner.scan(rest, &mut fields) else { break };
            let is_excel_hint = start == 0 && rest.trim_start_matches('"').starts_with("sep=");
            if !is_filler(&fields) && !is_excel_hint {
                rows.push(Sample { fields: fields.clone(), start, line, is_quoted: rest.starts_with('"') });
            }
            start += extent.bytes;
            line += extent.lines;
        }
        let mut layout = Self { separator, keys: None, rows, end: start, width: 0 };
        let widths: Vec<usize> = layout.body().iter().map(|row| row.fields.len()).collect();
        let frequency = |width: usize| widths.iter().filter(|&&other| other == width).count();
        // On a tie the earlier row sets the width, so that the later one is the one reported.
        layout.width =
            widths.iter().rev().copied().max_by_key(|&width| (width > 1, frequency(width))).unwrap_or(0);
        layout
    }

    /// The rows below the leading ones that may be comments; the last row if all may be.
    pub fn body(&self) -> &[Sample] {
        let first = self.rows.iter().position(|row| !row.is_marked());
        &self.rows[first.unwrap_or(self.rows.len().saturating_sub(1))..]
    }

    pub fn describe(&self) -> String {
        match (&self.keys, self.separator) {
            (None, separator) => separator.describe(),
            (Some(_), Separator::Nothing) => "JSON lines".into(),
            (Some(_), _) => "Parquet".into(),
        }
    }

    fn of_parquet(text: &Text) -> Self {
        let mut layout = Self::under(text, Separator::TAB);
        let names = Vec::from_iter(
            layout
                .rows
                .drain(..layout.rows.len().min(1))
                .flat_map(|row| Vec::from_iter(row.fields.iter().map(String::from))),
        );
        Self { width: names.len(), keys: Some(names), ..layout }
    }

    /// Larger for a likelier separator; `None` for one that splits no row.
    fn merit(&self, is_header: &dyn Fn(&Strings) -> bool) -> Option<impl Ord + Copy + use<>> {
        let body = self.body();
        let is_mark = self.separator != Separator::Blanks;
        let has_header = (self.rows.iter().take(HEADER_ROWS).map(|row| &row.fields))
            .any(|fields| fields.len() > 1 && (is_mark || fields.len() == self.width) && is_header(fields));
        let split = body.iter().filter(|row| row.fields.len() > 1).count();
        let regular = body.iter().filter(|row| row.fields.len() == self.width).count();
        let is_common = 2 * split > body.len();
        let fit = 1000 * (split + regular) / body.len().max(1);
        let is_tab = self.separator == Separator::TAB;
        // Blanks occur inside titles, names and times, so they count only when no mark does.
        (has_header || split > 0).then_some((has_header, is_common, is_mark, fit, is_tab, self.width))
    }

    fn of_json(text: &Text) -> Result<Option<Self>, Error> {
        let lines = text.rest().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let first = lines.clone().next().unwrap_or_default();
        let objects: Vec<Map<String, Value>> =
            lines.take(SAMPLE_ROWS).map_while(|line| serde_json::from_str(line).ok()).collect();
        let is_nested = |value: &Value| value.is_object() || value.is_array();
        let holds_columns =
            matches!(&objects[..], [only] if !only.is_empty() && only.values().all(is_nested));
        if matches!(first, "[" | "{") || first.starts_with("[{") || holds_columns {
            let problem = "this is a JSON document; give a table, or JSON lines with one object on each line";
            return Err(Error::in_file(&text.name, problem));
        }
        if objects.is_empty() {
            return Ok(None);
        }
        let mut seen = std::collections::HashSet::new();
        let keys: Vec<String> =
            objects.iter().flat_map(Map::keys).filter(|&key| seen.insert(key)).cloned().collect();
        let sample = |object| {
            let mut fields = Strings::default();
            json_fields(object, &keys, &mut fields);
            Sample { fields, start: 0, line: text.line, is_quoted: false }
        };
        let rows = objects.iter().map(sample).collect();
        Ok(Some(Self { separator: Separator::Nothing, width: keys.len(), keys: Some(keys), rows, end: 0 }))
    }
}

/// Whether a row is empty, only decorates, or is the code fence that comes along with text copied from a page.
#[inline]
pub(super) fn is_filler(fields: &Strings) -> bool {
    fields.all_empty() || is_decoration(fields) || (fields.len() == 1 && fields.get(0).starts_with("```"))
}

/// An object's values as text, in the order of `keys`.
pub(super) fn json_fields(object: &Map<String, Value>, keys: &[String], fields: &mut Strings) {
    fields.clear();
    for key in keys {
        match object.get(key) {
            None | Some(Value::Null) => fields.push(""),
            Some(Value::String(text)) => fields.push(text.trim()),
            Some(other) => fields.push(&other.to_string()),
        }
    }
}
