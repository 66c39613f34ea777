use std::fmt::Display;

use serde_json::{Map, Value};

use super::header::Header;
use super::layout::{Layout, is_filler, json_fields};
use super::scan::{OpenQuote, Scanner, Separator};
use super::text::{MAX_LINE_BYTES, Text};
use crate::Error;
use crate::error::{counted, quoted};
use crate::id_map::Strings;

/// The rows of data in a file, one at a time, without the empty ones.
pub(crate) struct Records {
    text: Text,
    scanner: Scanner,
    keys: Option<Vec<String>>,
    /// The current row.
    pub fields: Strings,
    /// The line on which the current row starts.
    pub line: u64,
}

impl Records {
    pub fn new(mut text: Text, layout: &Layout, header: &Header) -> Self {
        text.skip(layout.rows.get(header.first_row).map_or(layout.end, |row| row.start));
        let mut scanner = Scanner::new(layout.separator);
        // A single column has no comma to show that the file is CSV.
        let is_csv = text.name.to_lowercase().trim_end_matches(".gz").ends_with(".csv");
        scanner.unguard |= layout.separator == Separator::Nothing && is_csv;
        let keys = layout.keys.clone().filter(|_| !text.is_parquet);
        Self { text, scanner, keys, fields: Strings::default(), line: 0 }
    }

    /// Moves to the next row. False at the end of the file.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        loop {
            if self.text.rest().is_empty() && !self.text.extend()? {
                return Ok(false);
            }
            self.line = self.text.line;
            if self.keys.is_some() {
                self.read_object()?;
            } else {
                self.read_fields()?;
            }
            if !is_filler(&self.fields) {
                return Ok(true);
            }
        }
    }

    /// Whether nothing but blanks and separators follows the current row.
    pub(super) fn is_last(&mut self) -> Result<bool, Error> {
        while self.text.rest().chars().all(|letter| letter.is_whitespace() || ",;|\"`".contains(letter)) {
            if self.text.rest().len() > MAX_LINE_BYTES {
                break;
            } else if !self.text.extend()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An error about the current row.
    pub fn error(&self, problem: impl Display) -> Error {
        Error::at_line(&self.text.name, self.line, problem)
    }

    /// An error for a row with too few or too many fields.
    pub fn wrong_width(&self, width: usize, remedy: &str) -> Error {
        let fields = if self.fields.len() == width { self.fields.filled() } else { self.fields.len() };
        let (start, found) = (quoted(self.fields.get(0)), counted(fields, "field"));
        self.error(format!("the row that starts {start} has {found} where {width} are expected; {remedy}"))
    }

    /// Whether the current row repeats the header, as happens when files are joined.
    #[inline]
    pub fn repeats(&self, header: &Header) -> bool {
        let same = |(column, name): (usize, &String)| self.fields.get(column) == name;
        self.keys.is_none() && header.names.as_ref().is_some_and(|names| names.iter().enumerate().all(same))
    }

    fn read_fields(&mut self) -> Result<(), Error> {
        loop {
            match self.scanner.scan(self.text.rest(), &mut self.fields) {
                Ok(extent) => {
                    self.text.consume(extent.bytes, extent.lines);
                    return Ok(());
                }
                Err(OpenQuote { ran_out }) => {
                    if !(ran_out && self.text.rest().len() <= MAX_LINE_BYTES && self.text.extend()?) {
                        return Err(self.error(format!(
                            "the quote that opens column {} is not closed; close it, and double any quote inside",
                            self.fields.len() + 1
                        )));
                    }
                }
            }
        }
    }

    fn read_object(&mut self) -> Result<(), Error> {
        let rest = self.text.rest();
        let line = rest.split(['\n', '\r']).next().unwrap_or_default();
        let line_end = if rest[line.len()..].starts_with("\r\n") { 2 } else { 1 };
        let bytes = rest.len().min(line.len() + line_end);
        let object = if line.trim().is_empty() {
            Map::new()
        } else {
            serde_json::from_str(line)
                .map_err(|_| self.error(format!("{} is not a JSON object", quoted(line))))?
        };
        // Such a number has been rounded, and as an id it could merge with its neighbours.
        let is_rounded =
            |value: &Value| value.is_f64() && value.as_f64().is_some_and(|number| number.abs() > 9e18);
        if let Some((key, _)) = object.iter().find(|(_, value)| is_rounded(value)) {
            return Err(
                self.error(format!("the number under {} exceeds 64 bits; put it in quotes", quoted(key)))
            );
        }
        json_fields(&object, self.keys.as_deref().unwrap_or_default(), &mut self.fields);
        self.text.consume(bytes, 1);
        Ok(())
    }
}
