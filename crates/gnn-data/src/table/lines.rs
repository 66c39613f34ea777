//! The rows of one file of text.

use serde_json::{Map, Value};

use super::header::Header;
use super::json::{json_fields, parse_object};
use super::layout::{Format, Layout, is_filler};
use super::scan::{OpenQuote, Scanner, Separator};
use super::text::{MAX_LINE_BYTES, Text};
use crate::Error;
use crate::error::quoted;
use crate::formula::Guard;
use crate::id_map::Strings;
use crate::read::tells_likes;

pub(super) struct Lines {
    text: Text,
    scanner: Scanner,
    /// Those of the objects, if the lines are JSON.
    keys: Option<Vec<String>>,
    /// Whether any other key is refused if it [tells likes](tells_likes).
    guards_likes: bool,
    /// The line on which the row starts that was given last.
    pub line: u64,
}

impl Lines {
    /// `names` are the file's own columns.
    pub fn new(
        mut text: Text,
        layout: &Layout,
        header: &Header,
        names: &[String],
        guards_likes: bool,
    ) -> Self {
        text.skip(layout.rows.get(header.first_row).map_or(layout.end, |row| row.start));
        let mut scanner = Scanner::new(layout.separator);
        if layout.separator == Separator::Nothing {
            // A single column has no separator to show how it was written.
            let is_csv = text.name.to_lowercase().trim_end_matches(".gz").ends_with(".csv");
            scanner.guard = if is_csv { Guard::Signs } else { Guard::Formulas };
        }
        Self {
            text,
            scanner,
            keys: (layout.format == Format::JsonLines).then(|| names.to_vec()),
            guards_likes,
            line: 0,
        }
    }

    /// Puts the next row that is not empty into `fields`. False at the end of the file. The `used` columns hold no prose.
    #[inline]
    pub fn next(&mut self, fields: &mut Strings, used: &[usize]) -> Result<bool, Error> {
        loop {
            if self.text.rest().is_empty() && !self.text.extend()? {
                return Ok(false);
            }
            self.line = self.text.line;
            if self.keys.is_some() {
                self.read_object(fields)?;
            } else {
                self.read_fields(fields, used)?;
            }
            if !is_filler(fields) {
                return Ok(true);
            }
        }
    }

    /// The text and its scanner, unless the lines are JSON.
    #[inline]
    pub fn delimited(&mut self) -> Option<(&mut Text, &Scanner)> {
        self.keys.is_none().then_some((&mut self.text, &self.scanner))
    }

    /// Whether only blanks and separators are left.
    pub fn is_exhausted(&mut self) -> Result<bool, Error> {
        while self.text.rest().chars().all(|letter| letter.is_whitespace() || ",;|\"`".contains(letter)) {
            if self.text.rest().len() > MAX_LINE_BYTES {
                break;
            } else if !self.text.extend()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn error(&self, problem: String) -> Error {
        Error::at_line(&self.text.name, self.line, problem)
    }

    #[inline]
    fn read_fields(&mut self, fields: &mut Strings, used: &[usize]) -> Result<(), Error> {
        let open_column = loop {
            match self.scanner.scan(self.text.rest(), fields) {
                Ok(extent) => {
                    if extent.lines > 1
                        && let Some(column) =
                            self.stray_quote(&self.text.rest()[..extent.bytes], fields, used)
                    {
                        break column;
                    }
                    self.text.consume(extent.bytes, extent.lines);
                    return Ok(());
                }
                Err(OpenQuote { ran_out }) => {
                    if !(ran_out && self.text.rest().len() <= MAX_LINE_BYTES && self.text.extend()?) {
                        break fields.len();
                    }
                }
            }
        };
        let column = open_column + 1;
        Err(self.error(format!(
            "the quote that opens column {column} is not closed; close it, and double any quote inside"
        )))
    }

    /// The column whose quote has swallowed lines that each look like a whole row. Prose can look like that by chance, unless
    /// the separator is a tab. Whoever doubles a quote inside a field has quoted it on purpose.
    #[cold]
    fn stray_quote(&self, record: &str, fields: &Strings, used: &[usize]) -> Option<usize> {
        let Separator::Character(mark) = self.scanner.separator else { return None };
        let column = fields.iter().position(|field| field.contains(['\n', '\r']))?;
        let mut lines = record.split(['\n', '\r']).filter(|line| !line.is_empty());
        let is_filled =
            |(at, cell): (usize, &str)| !used.contains(&at) || cell.contains(char::is_alphanumeric);
        let is_row = |line: &str| {
            line.split(mark).count() == fields.len() && line.split(mark).enumerate().all(is_filled)
        };
        let are_rows = fields.len() > 1 && !fields.get(column).contains('"') && lines.all(is_row);
        (are_rows && (mark == '\t' || used.contains(&column))).then_some(column)
    }

    fn read_object(&mut self, fields: &mut Strings) -> Result<(), Error> {
        let rest = self.text.rest();
        let line = rest.split(['\n', '\r']).next().unwrap_or_default();
        let line_end = if rest[line.len()..].starts_with("\r\n") { 2 } else { 1 };
        let bytes = rest.len().min(line.len() + line_end);
        let object = if line.trim().is_empty() {
            Map::new()
        } else {
            parse_object(line).ok_or_else(|| self.error(format!("{} is not a JSON object", quoted(line))))?
        };
        // Such a number has been rounded, and as an id it could merge with its neighbours.
        let is_rounded =
            |value: &Value| value.is_f64() && value.as_f64().is_some_and(|number| number.abs() > 9e18);
        if let Some((key, _)) = object.iter().find(|(_, value)| is_rounded(value)) {
            return Err(
                self.error(format!("the number under {} exceeds 64 bits; put it in quotes", quoted(key)))
            );
        }
        let keys = self.keys.as_deref().unwrap_or_default();
        let is_missed = |(key, value): &(&String, &Value)| {
            !keys.contains(key) && tells_likes(key, value.as_str().into_iter())
        };
        if let Some((key, _)) = object.iter().take_while(|_| self.guards_likes).find(is_missed) {
            let problem = "first appears here, which is too late for a pipe; give a file";
            return Err(self.error(format!("the key {} {problem}", quoted(key))));
        }
        json_fields(&object, keys, fields);
        self.text.consume(bytes, 1);
        Ok(())
    }
}
