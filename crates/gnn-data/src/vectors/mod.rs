//! Vectors with ids, in the formats that other tools read.

mod kind;
mod numpy;
mod parquet;
mod table;
mod text;

use std::path::Path;

use gnn_graph::Dense;

pub(crate) use kind::holds_vectors;
pub(crate) use numpy::numbers;
pub(crate) use table::{choose_columns, find_start, vector_column};

use crate::error::{one_line, quoted};
use crate::table::{Input, Layout, is_usable};
use crate::{AtomicFile, Encoding, Error, Existing, IdMap, Source, TableWriter};

/// A vector of finite numbers for each id.
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    ids: IdMap,
    table: Dense,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Table,
    Word2Vec,
    NumPy,
    Parquet,
}

impl Format {
    fn of(name: &str) -> Self {
        match name.to_lowercase().rsplit_once('.') {
            Some((_, "w2v" | "vec" | "emb")) => Self::Word2Vec,
            Some((_, "npy")) => Self::NumPy,
            Some((_, "parquet")) => Self::Parquet,
            _ => Self::Table,
        }
    }
}

impl Vectors {
    /// From a row for each id, of numbers no larger than 1e18, whose squares then cannot overflow.
    pub fn new(ids: IdMap, table: Dense) -> Result<Self, Error> {
        if ids.len() != table.rows() {
            return Err(Error::Invalid(format!("there are {} ids for {} vectors", ids.len(), table.rows())));
        }
        match table.iter().position(|row| !row.iter().copied().all(is_usable)) {
            Some(row) => Err(Error::Invalid(format!(
                "the vector of {} is not within ±1e18",
                quoted(ids.id(row as u32))
            ))),
            None => Ok(Self { ids, table }),
        }
    }

    /// The ids.
    pub fn ids(&self) -> &IdMap {
        &self.ids
    }

    /// A row for each id.
    pub fn table(&self) -> &Dense {
        &self.table
    }

    /// The ids and the table.
    pub fn into_parts(self) -> (IdMap, Dense) {
        (self.ids, self.table)
    }

    /// With the vectors of `fresh`, which are as wide, in place of its own or after them.
    pub(crate) fn overlaid(&self, fresh: &Self) -> Self {
        let (mut ids, mut values, width) =
            (self.ids.clone(), self.table.values().to_vec(), self.table.width());
        for (id, vector) in fresh.ids.iter().zip(fresh.table.iter()) {
            let row = ids.intern(id).expect("the id is valid") as usize;
            values.resize(ids.len() * width, 0.0);
            values[row * width..][..width].copy_from_slice(vector);
        }
        Self { ids, table: Dense::new(values, width).expect("the rows are whole") }
    }

    /// Reads any format that [`write`](Self::write) writes. The rows of a `.npy` file that has no ids beside
    /// it are numbered from 0.
    pub fn read(source: &Source, encoding: Option<Encoding>) -> Result<Self, Error> {
        let parts = match source.as_path().map(|path| (Format::of(&path.to_string_lossy()), path)) {
            Some((Format::NumPy, path)) => numpy::read(path)?,
            _ => table::read(source, encoding)?,
        };
        Self::of_parts(source, parts)
    }

    /// Those of an open table.
    pub(crate) fn of_table(source: &Source, input: Input, layout: &Layout) -> Result<Self, Error> {
        Self::of_parts(source, table::read_rows(source, input, layout, None)?)
    }

    fn of_parts(source: &Source, (ids, values, width): Parts) -> Result<Self, Error> {
        if values.is_empty() {
            return Err(Error::in_file(source, "there are no vectors"));
        }
        let table = Dense::new(values, width).map_err(|error| Error::in_file(source, error))?;
        Self::new(ids, table).map_err(|error| Error::in_file(source, error))
    }

    /// The ids and numbers of a file whose name shows a format other than a table, and whether its rows are only numbered. NumPy's
    /// may have NaN for a missing value.
    pub(crate) fn read_unless_table(
        source: &Source,
        encoding: Option<Encoding>,
    ) -> Result<Option<(IdMap, Dense, bool)>, Error> {
        match source.as_path().map(|path| (Format::of(&path.to_string_lossy()), path)) {
            None | Some((Format::Table | Format::Parquet, _)) => Ok(None),
            Some((Format::Word2Vec, _)) => {
                Self::read(source, encoding).map(|own| Some((own.ids, own.table, false)))
            }
            Some((Format::NumPy, path)) => {
                let (ids, values, width) = numpy::read(path)?;
                if values.is_empty() || values.iter().any(|&value| !is_usable(value) && !value.is_nan()) {
                    return Err(Error::in_file(source, "there must be numbers, all within ±1e18"));
                }
                let table = Dense::new(values, width).map_err(|error| Error::in_file(source, error))?;
                Ok(Some((ids, table, !numpy::ids_paths(path).iter().any(|list| list.exists()))))
            }
        }
    }

    /// Fails as [`write`](Self::write) would for these ids, and leaves nothing behind. Call it before a long job.
    pub fn check(path: impl AsRef<Path>, ids: &IdMap) -> Result<(), Error> {
        let (path, name) = (path.as_ref(), path.as_ref().to_string_lossy());
        AtomicFile::check(path)?;
        Existing::require(path, "file of vectors", holds_vectors)?;
        let (unfit, why) = match Format::of(&name) {
            Format::Word2Vec => (
                ids.iter().find(|id| id.contains(char::is_whitespace) || id.starts_with('"')),
                "word2vec text",
            ),
            Format::NumPy => return numpy::check_ids(path),
            Format::Parquet => return Ok(()),
            Format::Table => {
                return TableWriter::check(path).map_err(|_| {
                    let formats = ".tsv, .csv or .jsonl (each with or without .gz), .w2v, .npy or .parquet";
                    Error::Invalid(format!(
                        "cannot tell the format of {}; end its name in {formats}",
                        one_line(&name)
                    ))
                });
            }
        };
        unfit.map_or(Ok(()), |id| {
            Err(Error::Invalid(format!("{why} cannot hold the id {}; write .tsv or .parquet", quoted(id))))
        })
    }

    /// Writes the format that the extension names, whole or not at all, with every digit needed to read the same
    /// numbers back. It replaces only an empty file or other vectors.
    ///
    /// - `.tsv` has no header: the id, then the numbers. `.csv` and `.jsonl` name the columns.
    /// - `.w2v` is word2vec's text format, which cannot hold an id with a blank.
    /// - `.npy` is a `float32` matrix. The ids go to `NAME.ids.txt`, one on each line, or if one has a line break to
    ///   `NAME.ids.json`.
    /// - `.parquet` has the columns `id` and `vector`.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        Self::check(path, &self.ids)?;
        match Format::of(&path.to_string_lossy()) {
            Format::Table => text::write_table(self, Some(path)),
            Format::Word2Vec => AtomicFile::fill(path, |file| text::write_word2vec(self, file))?.commit(),
            Format::NumPy => numpy::write(self, path),
            Format::Parquet => AtomicFile::fill(path, |file| Ok(parquet::write(self, file)?))?.commit(),
        }
    }

    /// Writes tab-separated rows to standard output.
    pub fn print(&self) -> Result<(), Error> {
        text::write_table(self, None)
    }
}

/// The ids, the numbers row by row, and the width.
type Parts = (IdMap, Vec<f32>, usize);

fn push_id(ids: &mut IdMap, id: &str) -> Result<(), Error> {
    let next = ids.len() as u32;
    if ids.intern(id)? == next {
        Ok(())
    } else {
        Err(Error::Invalid(format!("the id {} stands twice", quoted(id))))
    }
}
