use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use gnn_kernels::{both, map_blocks};

use super::atomic::is_stream;
use super::existing::Existing;
use super::headers::{essentials, has_header};
use super::layout::{Format, Layout};
use super::typed::TypedTable;
use crate::error::{listed, one_line};
use crate::formula::Guard;
use crate::{AtomicFile, Error};

/// Rows are handed on in blocks of about this many bytes.
const BLOCK_BYTES: usize = 1 << 16;
/// One thread formats about so many cells at a time.
const BLOCK_CELLS: usize = 1 << 13;
/// So many of those blocks are formatted while the ones before them are written.
const BLOCKS_AHEAD: usize = 64;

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

enum Sink {
    StandardOutput,
    Plain(AtomicFile),
    Gzip(GzEncoder<AtomicFile>),
    Typed(TypedTable),
}

impl Sink {
    fn write(&mut self, text: &str) -> io::Result<()> {
        match self {
            Self::StandardOutput => io::stdout().write_all(text.as_bytes()),
            Self::Plain(file) => file.write_all(text.as_bytes()),
            Self::Gzip(encoder) => encoder.write_all(text.as_bytes()),
            Self::Typed(_) => Ok(()),
        }
    }
}

/// Writes a table row by row, so that the readers of this crate get the same ids back.
///
/// Nothing is complete until [`finish`](Self::finish) is called.
pub struct TableWriter {
    name: String,
    sink: Sink,
    layout: Layout,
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
        if self.layout.format == Format::Tabs {
            self.block.clear();
        }
    }

    /// Writes a row, which must have a cell for each column.
    pub fn row(&mut self, cells: &[Cell<'_>]) -> Result<(), Error> {
        if self.block.len() >= BLOCK_BYTES {
            self.write_block()?;
        }
        if let Sink::Typed(table) = &mut self.sink {
            self.layout.check(cells)?;
            table.row(cells).map_err(|cause| Error::writing(&self.name, cause))
        } else {
            self.layout.push_row(&mut self.block, cells)
        }
    }

    /// Writes the `cells` of each number below `count` as a [`row`](Self::row). All threads format the text.
    pub fn rows<'a>(
        &mut self,
        count: usize,
        cells: impl Fn(usize) -> Vec<Cell<'a>> + Sync,
    ) -> Result<(), Error> {
        if matches!(self.sink, Sink::Typed(_)) {
            return (0..count).try_for_each(|row| self.row(&cells(row)));
        }
        let (layout, sink) = (&self.layout, &mut self.sink);
        let mut write = |blocks: &[String]| {
            blocks
                .iter()
                .try_for_each(|text| sink.write(text))
                .map_err(|cause| Error::writing(&self.name, cause))
        };
        let text_of = |mut rows: Range<usize>| {
            let mut text = String::new();
            rows.try_for_each(|row| layout.push_row(&mut text, &cells(row))).map(|()| text)
        };
        let size = BLOCK_CELLS.div_ceil(layout.keys.len().max(1));
        let mut ready = vec![std::mem::take(&mut self.block)];
        for first in (0..count).step_by(size * BLOCKS_AHEAD) {
            let rows = first..count.min(first + size * BLOCKS_AHEAD);
            let (written, next) = both(first > 0, || write(&ready), || map_blocks(rows, size, text_of));
            ready = written.and_then(|()| next.into_iter().collect())?;
        }
        write(&ready)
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
        let mut writer =
            Self { name, sink, layout: Layout { format, keys, quoting, guard }, block: String::new() };
        if matches!(format, Format::Tabs | Format::Commas) {
            writer.row(&names.iter().map(|name| Cell::Text(name)).collect::<Vec<_>>())?;
        }
        Ok(writer)
    }

    fn write_block(&mut self) -> Result<(), Error> {
        let written = self.sink.write(&self.block);
        self.block.clear();
        written.map_err(|cause| Error::writing(&self.name, cause))
    }
}

impl fmt::Debug for TableWriter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TableWriter").field("name", &self.name).finish_non_exhaustive()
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
