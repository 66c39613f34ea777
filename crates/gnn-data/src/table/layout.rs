//! Works out from a file's first rows how its fields are separated.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::exports::is_decoration;
use super::frame::Frame;
use super::header::find_header;
use super::input::{Content, Input, OpenFile};
use super::json::{add_later_keys, json_fields, parse_object};
use super::scan::{Delimiter, Scanner, Separator};
use super::text::Text;
use crate::Error;
use crate::error::quoted;
use crate::id_map::Strings;

pub(super) const SAMPLE_ROWS: usize = 300;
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
    fn keyed(fields: Strings, line: u64) -> Self {
        Self { fields, start: 0, line, is_quoted: false }
    }

    /// Whether the row starts as a comment does. It may still be data or a header.
    pub fn is_marked(&self) -> bool {
        let first = self.fields.get(0);
        first.starts_with(['#', '%']) && !FAILED_FORMULAS.contains(&first)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Text,
    JsonLines,
    Excel,
    Parquet,
    Arrow,
}

/// A file's first rows under one separator.
pub(crate) struct Layout {
    pub(super) format: Format,
    pub separator: Separator,
    /// The names of the columns, if there is no header to find: the keys of JSON objects, or those of a typed table.
    pub keys: Option<Vec<String>>,
    /// How many of those, at the end, come from the names of the file's folders.
    pub(super) partition_columns: usize,
    pub rows: Vec<Sample>,
    /// Where the sampled text ends.
    pub end: usize,
    /// The commonest number of fields.
    pub width: usize,
}

impl Layout {
    /// The layout under the given separator, or else the one that explains the rows best.
    pub fn detect(
        input: &Input,
        given: Option<Separator>,
        is_header: &dyn Fn(&Strings) -> bool,
    ) -> Result<Self, Error> {
        Self::of_file(&input.first, given, is_header)
    }

    pub(super) fn of_file(
        file: &OpenFile,
        given: Option<Separator>,
        is_header: &dyn Fn(&Strings) -> bool,
    ) -> Result<Self, Error> {
        let is_header = |fields: &Strings| match file.partition.is_empty() {
            true => is_header(fields),
            false => {
                is_header(&fields.iter().chain(file.partition.iter().map(|(name, _)| &**name)).collect())
            }
        };
        let layout = match &file.content {
            Content::Text(text) => {
                Self::of_json(text, file)?.unwrap_or_else(|| Self::of_text(text, given, &is_header))
            }
            content => Self::of_content(content, Separator::TAB),
        };
        Ok(layout.with_partition(&file.partition, &is_header))
    }

    fn of_text(text: &Text, given: Option<Separator>, is_header: &dyn Fn(&Strings) -> bool) -> Self {
        if let Some(separator) = given {
            return Self::split(text, separator);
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
        let best = (candidates.into_iter().map(|separator| Self::split(text, separator)))
            .filter_map(|layout| Some((layout.merit(is_header)?, layout)))
            .max_by_key(|(merit, _)| *merit);
        best.map_or_else(|| Self::split(text, Separator::Nothing), |(_, layout)| layout)
    }

    /// The layout for a file of lists, where a tab often sets the first id apart from others that have blanks
    /// between them.
    pub fn for_lists(self, input: &Input, given: Option<Delimiter>) -> Self {
        let is_two_columns =
            self.separator == Separator::TAB && self.rows.iter().all(|row| row.fields.len() <= 2);
        if given.is_none() && is_two_columns { Self::under(input, Separator::Blanks) } else { self }
    }

    /// The layout under this separator, if the input is text.
    pub fn under(input: &Input, separator: Separator) -> Self {
        Self::of_content(&input.first.content, separator)
    }

    fn of_content(content: &Content, separator: Separator) -> Self {
        match content {
            Content::Text(text) => Self::split(text, separator),
            Content::Sheet(text) => Self { format: Format::Excel, ..Self::split(text, Separator::TAB) },
            Content::Frame(frame) => Self::of_frame(frame),
        }
    }

    fn split(text: &Text, separator: Separator) -> Self {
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
        let mut layout = Self {
            format: Format::Text,
            separator,
            keys: None,
            partition_columns: 0,
            rows,
            end: start,
            width: 0,
        };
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
        match self.format {
            Format::Text => self.separator.describe(),
            Format::JsonLines => "JSON lines".into(),
            Format::Excel => "Excel".into(),
            Format::Parquet => "Parquet".into(),
            Format::Arrow => "Arrow".into(),
        }
    }

    /// What a model remembers of it. A table in memory is read as its CSV would be, and so gives the same model file.
    pub fn remembered(&self) -> String {
        if matches!(self.format, Format::Arrow) { "comma-separated".into() } else { self.describe() }
    }

    /// Whether its columns have types.
    pub fn is_typed(&self) -> bool {
        matches!(self.format, Format::Parquet | Format::Arrow)
    }

    fn keyed(format: Format, keys: Vec<String>, rows: Vec<Sample>) -> Self {
        let (separator, width) = (Separator::Nothing, keys.len());
        Self { format, separator, keys: Some(keys), partition_columns: 0, rows, end: 0, width }
    }

    fn of_frame(frame: &Frame) -> Self {
        let rows = frame.first_rows.iter().zip(1..).map(|(fields, row)| Sample::keyed(fields.clone(), row));
        Self::keyed(frame.format(), frame.names(), rows.collect())
    }

    /// Adds the columns that the file's folders name, unless it has them itself or has no names.
    fn with_partition(
        mut self,
        partition: &[(String, String)],
        is_header: &dyn Fn(&Strings) -> bool,
    ) -> Self {
        if partition.is_empty() {
            return self;
        }
        let header = find_header(&self, None, is_header, &|_| false);
        let Some(mut names) = header.names else { return self };
        self.rows.drain(..header.first_row);
        for (name, value) in partition {
            if !names.iter().any(|own| own.eq_ignore_ascii_case(name)) {
                for row in &mut self.rows {
                    row.fields =
                        (0..names.len()).map(|column| row.fields.get(column)).chain([&**value]).collect();
                }
                names.push(name.clone());
                self.partition_columns += 1;
            }
        }
        Self { width: names.len(), keys: Some(names), ..self }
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

    fn of_json(text: &Text, file: &OpenFile) -> Result<Option<Self>, Error> {
        let lines = text.rest().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let first = lines.clone().next().unwrap_or_default();
        let objects = Vec::from_iter(lines.take(SAMPLE_ROWS).map_while(parse_object));
        let is_nested = |value: &Value| value.is_object() || value.is_array();
        let holds_columns =
            matches!(&objects[..], [only] if !only.is_empty() && only.values().all(is_nested));
        if matches!(first, "[" | "{") || first.starts_with("[{") || holds_columns {
            let problem = "this is a JSON document; give a table, or JSON lines with one object on each line";
            return Err(Error::in_file(&text.name, problem));
        }
        if objects.is_empty() && first.starts_with("{\"") {
            return Err(Error::at_line(
                &text.name,
                text.line,
                format!("{} is not a JSON object", quoted(first)),
            ));
        } else if objects.is_empty() {
            return Ok(None);
        }
        let mut seen = HashSet::new();
        let mut keys: Vec<String> =
            objects.iter().flat_map(Map::keys).filter(|&key| seen.insert(key)).cloned().collect();
        if let Some(Ok(Content::Text(whole))) = file.again.as_ref().map(|open| open()) {
            add_later_keys(whole, &mut keys);
        }
        let sample = |object| {
            let mut fields = Strings::default();
            json_fields(object, &keys, &mut fields);
            Sample::keyed(fields, text.line)
        };
        let rows = objects.iter().map(sample).collect();
        Ok(Some(Self::keyed(Format::JsonLines, keys, rows)))
    }
}

/// Whether a row is empty, only decorates, or is the code fence that comes along with text copied from a page.
#[inline]
pub(super) fn is_filler(fields: &Strings) -> bool {
    fields.all_empty() || is_decoration(fields) || (fields.len() == 1 && fields.get(0).starts_with("```"))
}
