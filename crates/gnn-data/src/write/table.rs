use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::atomic::is_stream;
use super::existing::Existing;
use super::headers::{essentials, has_header};
use super::typed::TypedTable;
use crate::error::{counted, listed, one_line};
use crate::formula::Guard;
use crate::{AtomicFile, Error};

/// Rows are handed on in blocks of about this many bytes.
const BLOCK_BYTES: usize = 1 << 16;

/// A value in a row of output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// Text, such as an id.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// A number, written with the fewest digits that give the same `f32` back.
    Real(f32),
    /// A number, written with the fewest digits that give the same `f64` back.
    Double(f64),
    /// No value: an empty field, or `null` in JSON.
    Empty,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Tabs,
    Commas,
    JsonLines,
    Parquet,
    NumPy,
}

enum Sink {
    StandardOutput,
    Plain(AtomicFile),
    Gzip(GzEncoder<AtomicFile>),
    Typed(TypedTable),
}

/// Writes a table row by row, so that the readers of this crate get the same ids back.
///
/// Nothing is complete until [`finish`](Self::finish) is called.
pub struct TableWriter {
    name: String,
    sink: Sink,
    format: Format,
    /// Each column's name as a JSON key.
    keys: Vec<String>,
    quoting: csv_core::Writer,
    guard: Guard,
    block: String,
}

impl TableWriter {
    /// A tab-separated table on standard output.
    pub fn to_stdout(header: &[&str]) -> Result<Self, Error> {
        Self::start("standard output".into(), Sink::StandardOutput, Format::Tabs, header)
    }

    /// A table in an [`AtomicFile`], in the format that the extension names: `.tsv` or `.txt`, `.csv` or
    /// `.jsonl`, each with or without `.gz` after it; `.parquet`; or `.npy`, for a structured array that is held in memory
    /// until the end. In the last two, the cells of a column must be of one kind, or empty.
    ///
    /// In `.csv`, `.tsv` and `.txt`, text that a spreadsheet would run as a formula gets an apostrophe before it.
    ///
    /// It replaces only an empty file or a table with the same header, apart from columns that gnn's flags add or vary.
    pub fn to_file(path: impl AsRef<Path>, header: &[&str]) -> Result<Self, Error> {
        Self::check_for(&path, header)?;
        Self::replacing(path.as_ref(), header)
    }

    /// The same in place of any file.
    pub(crate) fn replacing(path: &Path, header: &[&str]) -> Result<Self, Error> {
        let file = AtomicFile::create(path)?;
        let (format, compressed) = format_of(path)?;
        let sink = if matches!(format, Format::Parquet | Format::NumPy) {
            Sink::Typed(TypedTable::new(file, header, format == Format::NumPy))
        } else if compressed {
            Sink::Gzip(GzEncoder::new(file, Compression::new(3)))
        } else {
            Sink::Plain(file)
        };
        Self::start(path.display().to_string(), sink, format, header)
    }

    /// Fails as [`to_file`](Self::to_file) would and leaves nothing behind. Call it before a long job.
    pub fn check_for(path: impl AsRef<Path>, header: &[&str]) -> Result<(), Error> {
        Self::check(&path)?;
        let kind = format!("table of {}", listed(essentials(header)));
        Existing::require(path.as_ref(), &kind, |file| has_header(file, header))
    }

    /// The part of [`check_for`](Self::check_for) that needs no header: the folder, the permissions and the format.
    pub fn check(path: impl AsRef<Path>) -> Result<(), Error> {
        AtomicFile::check(&path)?;
        format_of(path.as_ref()).map(drop)
    }

    /// Takes back the header of a tab-separated table, before its first row.
    pub(crate) fn drop_header_of_tabs(&mut self) {
        if self.format == Format::Tabs {
            self.block.clear();
        }
    }

    /// Writes a row, which must have a cell for each column.
    pub fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), Error> {
        if self.block.len() >= BLOCK_BYTES {
            self.write_block()?;
        }
        if cells.len() != self.keys.len() {
            let (cells, columns) = (counted(cells.len(), "cell"), counted(self.keys.len(), "column"));
            return Err(Error::Invalid(format!("a row has {cells} for {columns}")));
        } else if let Sink::Typed(table) = &mut self.sink {
            return table.row(cells).map_err(|cause| Error::writing(&self.name, cause));
        }
        let is_json = self.format == Format::JsonLines;
        if is_json {
            self.block.push('{');
        }
        for (column, &cell) in cells.iter().enumerate() {
            if column > 0 {
                self.block.push(if self.format == Format::Tabs { '\t' } else { ',' });
            }
            if is_json {
                self.block.push_str(&self.keys[column]);
            }
            // Formatting into a string cannot fail.
            let _ = self.push(cell);
        }
        self.block.push_str(if is_json { "}\n" } else { "\n" });
        Ok(())
    }

    /// Writes what is left and puts the file in place.
    pub fn finish(mut self) -> Result<(), Error> {
        self.write_block()?;
        let failed = |cause| Error::writing(&self.name, cause);
        match self.sink {
            Sink::StandardOutput => io::stdout().flush().map_err(failed),
            Sink::Plain(file) => file.commit(),
            Sink::Gzip(encoder) => encoder.finish().map_err(failed)?.commit(),
            Sink::Typed(table) => table.finish().map_err(failed)?.commit(),
        }
    }

    fn start(name: String, sink: Sink, format: Format, names: &[&str]) -> Result<Self, Error> {
        let keys = names.iter().map(|&name| format!("{}:", serde_json::Value::from(name))).collect();
        let delimiter = if format == Format::Tabs { b'\t' } else { b',' };
        let quoting = csv_core::WriterBuilder::new().delimiter(delimiter).build();
        let guard = match (format, &sink) {
            (Format::Commas, _) => Guard::Signs,
            (_, Sink::StandardOutput) => Guard::Nothing,
            _ if is_stream(Path::new(&name)) => Guard::Nothing,
            _ => Guard::Formulas,
        };
        let mut writer = Self { name, sink, format, keys, quoting, guard, block: String::new() };
        if matches!(format, Format::Tabs | Format::Commas) {
            writer.row(&names.iter().map(|name| Cell::Text(name)).collect::<Vec<_>>())?;
        }
        Ok(writer)
    }

    fn push(&mut self, cell: Cell<'_>) -> fmt::Result {
        let is_json = self.format == Format::JsonLines;
        match cell {
            Cell::Text(text) if is_json => write!(self.block, "{}", serde_json::Value::from(text)),
            Cell::Text(text) => {
                let guard = if self.guard.applies_to(text) { "'" } else { "" };
                // In a single column no separator shows that a tab or a comma is part of the text.
                let looks_split = self.keys.len() == 1 && text.contains(['\t', ',', ';', '|', ':']);
                if looks_split || self.quoting.should_quote(text.as_bytes()) {
                    write!(self.block, "\"{guard}{}\"", text.replace('"', "\"\""))
                } else {
                    self.block.push_str(guard);
                    self.block.write_str(text)
                }
            }
            Cell::Integer(number) => write!(self.block, "{number}"),
            Cell::Real(number) if number.is_finite() || !is_json => push_decimal(&mut self.block, number),
            Cell::Double(number) if number.is_finite() || !is_json => push_decimal(&mut self.block, number),
            _ => self.block.write_str(if is_json { "null" } else { "" }),
        }
    }

    fn write_block(&mut self) -> Result<(), Error> {
        let bytes = self.block.as_bytes();
        let written = match &mut self.sink {
            Sink::StandardOutput => io::stdout().write_all(bytes),
            Sink::Plain(file) => file.write_all(bytes),
            Sink::Gzip(encoder) => encoder.write_all(bytes),
            Sink::Typed(_) => Ok(()),
        };
        self.block.clear();
        written.map_err(|cause| Error::writing(&self.name, cause))
    }
}

impl fmt::Debug for TableWriter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TableWriter").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The fewest digits that give the number back, never with an exponent. zmij finds them several times as fast as `Display`.
pub(crate) fn push_decimal(text: &mut String, number: impl zmij::Float + fmt::Display + Copy) -> fmt::Result {
    match zmij::Buffer::new().format(number) {
        digits if digits.bytes().rev().take("e-308".len()).any(|byte| byte == b'e') => {
            write!(text, "{number}")
        }
        digits => text.write_str(digits.strip_suffix(".0").unwrap_or(digits)),
    }
}

/// The format that a file's name asks for, and whether it is compressed.
fn format_of(path: &Path) -> Result<(Format, bool), Error> {
    let name = path.to_string_lossy().to_lowercase();
    let plain = name.strip_suffix(".gz").unwrap_or(&name);
    let format = match plain.rsplit_once('.') {
        Some((_, "tsv" | "txt")) => Format::Tabs,
        Some((_, "csv")) => Format::Commas,
        Some((_, "jsonl")) => Format::JsonLines,
        Some((_, "parquet")) if plain == name => Format::Parquet,
        Some((_, "npy")) if plain == name => Format::NumPy,
        _ if is_stream(path) => Format::Tabs,
        _ => {
            return Err(Error::Invalid(format!(
                "cannot tell the format of {}; end its name in .tsv, .txt, .csv or .jsonl (each with or without .gz), .parquet or .npy",
                one_line(&path.to_string_lossy())
            )));
        }
    };
    Ok((format, plain.len() < name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_as_short_as_the_standard_library_makes_it_and_reads_back() {
        let spread = (0..u32::MAX).step_by(40_009).map(f32::from_bits).filter(|number| !number.is_nan());
        for number in spread.chain([-0.0, 1.0, 100.0, 1e-7, 1e20, f32::INFINITY, f32::NEG_INFINITY]) {
            let mut text = String::new();
            push_decimal(&mut text, number).unwrap();
            assert_eq!(text.len(), number.to_string().len(), "{text} for {number}");
            assert_eq!(text.parse::<f32>().unwrap().to_bits(), number.to_bits());
        }
    }
}
