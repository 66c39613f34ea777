//! The rows of one file of text.

use super::header::Header;
use super::json::JsonScanner;
use super::layout::{Format, Layout, is_filler};
use super::pieces::Pieces;
use super::scan::{OpenQuote, Scanner, Separator};
use super::text::{MAX_LINE_BYTES, Text};
use crate::Error;
use crate::formula::Guard;
use crate::id_map::Strings;

pub(super) struct Lines {
    pub text: Text,
    scanner: Scanner,
    /// Takes its place if the lines are JSON.
    json: Option<JsonScanner>,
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
        let json =
            (layout.format == Format::JsonLines).then(|| JsonScanner { keys: names.to_vec(), guards_likes });
        Self { text, scanner, json, line: 0 }
    }

    /// Puts the next row that is not empty into `fields`. False at the end of the file. The `used` columns hold no prose.
    #[inline]
    pub fn next(&mut self, fields: &mut Strings, used: &[usize]) -> Result<bool, Error> {
        loop {
            if self.text.rest().is_empty() && !self.text.extend()? {
                return Ok(false);
            }
            self.line = self.text.line;
            if let Some(json) = &self.json {
                let extent = json.scan(self.text.rest(), fields).map_err(|problem| self.error(problem))?;
                self.text.consume(extent.bytes, extent.lines);
            } else {
                self.read_fields(fields, used)?;
            }
            if !is_filler(fields) {
                return Ok(true);
            }
        }
    }

    /// The [next](Pieces::next) of the pieces of the file with this number.
    pub fn next_piece<T: Default + Send>(
        &mut self,
        pieces: &mut Pieces<T>,
        file: usize,
        take: impl Fn(&Strings, u64, &mut T) -> bool + Sync,
    ) -> Option<T> {
        let Self { text, scanner, json, .. } = self;
        let split = |rest: &str, fields: &mut Strings| match &*json {
            Some(json) => json.scan(rest, fields).ok(),
            None => scanner.scan(rest, fields).ok(),
        };
        pieces.next(file, text, split, take)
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
}
