//! The container of model files and checkpoints: safetensors, with a versioned header and a checksum.

pub(crate) mod contents;
mod header;
mod previous;
mod replace;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gnn_data::{AtomicFile, WriteLock};
use gnn_graph::Pattern;
use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use header::header_of;
pub use previous::keep_previous;
pub use replace::check_save;

use crate::{Error, Table};

const _: () = assert!(cfg!(target_endian = "little"), "safetensors is little-endian, and is used in place");

/// The only metadata key: safetensors keeps several in a random order, which would vary the file's bytes.
const HEADER_KEY: &str = "gnn";
/// What follows the 8 bytes of the index's length.
const SIGNATURE: &[u8] = br#"{"__metadata__":{"gnn":"#;
/// The file's last tensor: the CRC-32 of every byte before it.
const CHECKSUM: &str = "checksum";

/// What an archive holds, and the newest version of that layout.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Such as `model`.
    pub kind: &'static str,
    /// Raised whenever an older reader would misread the file.
    pub version: u32,
    /// The command that writes such files.
    pub command: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    kind: String,
    version: u32,
    #[serde(flatten)]
    header: T,
}

impl Format {
    /// Fails with the reason unless a file with this envelope can be read.
    fn check<T>(self, found: &Envelope<T>) -> Result<(), String> {
        let Self { kind, version: known, .. } = self;
        if found.kind != kind {
            Err(format!("this is a gnn {} file, not a {kind}", found.kind.escape_debug()))
        } else if found.version > known {
            Err(format!(
                "{kind} format {} is newer than this gnn reads ({known}); upgrade gnn",
                found.version
            ))
        } else {
            Ok(())
        }
    }
}

/// A type of number that an archive can hold.
pub trait Element: bytemuck::Pod {
    /// Its name in safetensors.
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}
elements!(u8 => U8, u32 => U32, u64 => U64, i64 => I64, f32 => F32);

#[derive(PartialEq)]
struct Entry<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

/// Collects tensors, borrowed where possible, and writes them as one file.
#[derive(Default, PartialEq)]
pub struct Writer<'a>(BTreeMap<String, Entry<'a>>);

impl<'a> Writer<'a> {
    /// Adds a list of numbers.
    pub fn list<T: Element>(&mut self, name: impl Into<String>, values: impl Into<Cow<'a, [T]>>) {
        let values = values.into();
        let shape = vec![values.len()];
        let bytes = match values {
            Cow::Borrowed(values) => Cow::Borrowed(bytemuck::cast_slice(values)),
            Cow::Owned(values) => Cow::Owned(bytemuck::cast_slice(&values).to_vec()),
        };
        self.0.insert(name.into(), Entry { dtype: T::DTYPE, shape, bytes });
    }

    /// Adds the starts of a sparse matrix's rows, in 64 bits on any machine.
    pub fn offsets(&mut self, name: impl Into<String>, offsets: &[usize]) {
        self.list(name, Vec::from_iter(offsets.iter().map(|&offset| offset as u64)));
    }

    /// The bytes of all that has been added.
    pub fn bytes(&self) -> u64 {
        self.0.values().map(|entry| entry.bytes.len() as u64).sum()
    }

    /// Adds a table.
    pub fn table(&mut self, name: impl Into<String>, table: &'a Table) {
        let (shape, bytes) = (vec![table.rows(), table.width()], bytemuck::cast_slice(table.values()).into());
        self.0.insert(name.into(), Entry { dtype: Dtype::F32, shape, bytes });
    }

    /// Adds texts, as `NAME.text`, their UTF-8 bytes in a row, and `NAME.ends`, where each one ends.
    pub fn texts<'t>(&mut self, name: &str, texts: impl Iterator<Item = &'t str>) {
        let (mut text, mut ends) = (Vec::new(), Vec::new());
        for next in texts {
            text.extend_from_slice(next.as_bytes());
            ends.push(text.len() as u64);
        }
        self.list(format!("{name}.text"), text);
        self.list(format!("{name}.ends"), ends);
    }

    /// Writes the file. It waits for the holder of the path's [`WriteLock`], and replaces only an archive of the same kind,
    /// which stays whole until the new file is complete and on disk.
    pub fn save(self, path: &Path, format: Format, header: impl Serialize) -> Result<(), Error> {
        let _lock = WriteLock::acquire(path, || {})?;
        replace::require_kind(path, format.kind)?;
        let mut file = AtomicFile::create(path)?;
        let envelope = Envelope { kind: format.kind.into(), version: format.version, header };
        self.write(&mut file, envelope).map_err(|cause| Error::Io { path: path.into(), cause })?;
        Ok(file.commit()?)
    }

    fn write(self, file: &mut impl Write, envelope: impl Serialize) -> std::io::Result<()> {
        let mut entries: Vec<(String, Entry)> = self.0.into_iter().collect();
        // Wider numbers first keeps every tensor aligned, with no gaps, which safetensors forbids.
        entries.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.dtype.bitsize()));
        let mut end = 0;
        let mut place = |dtype, shape, bytes: usize| {
            end += bytes;
            TensorInfo { dtype, shape, data_offsets: (end - bytes, end) }
        };
        let mut infos: Vec<_> = (entries.iter())
            .map(|(name, entry)| (name.clone(), place(entry.dtype, entry.shape.clone(), entry.bytes.len())))
            .collect();
        infos.push((CHECKSUM.into(), place(Dtype::U8, vec![4], 4)));
        let header = HashMap::from([(HEADER_KEY.into(), serde_json::to_string(&envelope)?)]);
        let mut index =
            serde_json::to_vec(&Metadata::new(Some(header), infos).map_err(std::io::Error::other)?)?;
        index.resize(index.len().next_multiple_of(8), b' ');

        let mut checksum = crc32fast::Hasher::new();
        let length = (index.len() as u64).to_le_bytes();
        for bytes in [&length[..], &index].into_iter().chain(entries.iter().map(|(_, entry)| &*entry.bytes)) {
            checksum.update(bytes);
            file.write_all(bytes)?;
        }
        file.write_all(&checksum.finalize().to_le_bytes())
    }
}

/// An archive whose checksum holds.
pub struct Archive {
    path: PathBuf,
    kind: &'static str,
    version: u32,
    bytes: Arc<Mmap>,
    data_start: usize,
    index: Metadata,
}

/// Whether these first bytes of a file are an archive's.
pub fn starts_like_archive(bytes: &[u8]) -> bool {
    bytes.get(8..).is_some_and(|index| index.starts_with(SIGNATURE))
}

impl Archive {
    /// Reads and checks a file, and returns it with its header.
    pub fn open<H: DeserializeOwned>(path: &Path, format: Format) -> Result<(Self, H), Error> {
        Self::open_by(contents::in_memory, path, format)
    }

    pub(crate) fn open_by<H: DeserializeOwned>(
        copy: contents::Copier,
        path: &Path,
        format: Format,
    ) -> Result<(Self, H), Error> {
        let kind = format.kind;
        let bad = |reason: String| Error::BadFile { path: path.into(), reason };
        let failed = |cause| Error::Io { path: path.into(), cause };
        let (file, start) = contents::open(path).map_err(failed)?;
        if start.is_empty() {
            return Err(bad(format!("the file is empty, not a gnn {kind}")));
        } else if !starts_like_archive(&start) {
            return Err(bad(format!("not a gnn {kind} file; `gnn {}` writes those", format.command)));
        }
        let bytes = copy(file).map_err(failed)?;
        let (index_length, index) = SafeTensors::read_metadata(&bytes).map_err(|cause| {
            bad(format!("the {kind} file is truncated or corrupt ({cause}); copy or train it again"))
        })?;
        let header =
            index.metadata().as_ref().and_then(|keys| keys.get(HEADER_KEY)).cloned().unwrap_or_default();
        let archive = Self {
            path: path.into(),
            kind,
            version: 0,
            bytes: Arc::new(bytes),
            data_start: 8 + index_length,
            index,
        };

        let (summed, checksum) = archive.bytes.split_at(archive.bytes.len() - 4);
        if contents::checksum(summed).to_le_bytes() != checksum {
            return Err(archive.corrupt("its checksum does not match"));
        }
        let found: Envelope<()> = serde_json::from_str(&header).map_err(|cause| archive.corrupt(cause))?;
        format.check(&found).map_err(bad)?;
        let envelope: Envelope<H> = serde_json::from_str(&header).map_err(|cause| archive.corrupt(cause))?;
        Ok((Self { version: found.version, ..archive }, envelope.header))
    }

    /// The error for contents that do not make sense.
    pub fn corrupt(&self, cause: impl std::fmt::Display) -> Error {
        self.refusal(format!("the {} file is corrupt ({cause}); copy or train it again", self.kind))
    }

    pub(crate) fn refusal(&self, reason: String) -> Error {
        Error::BadFile { path: self.path.clone(), reason }
    }

    /// The version of its layout.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Whether there is a tensor of this name.
    pub fn has(&self, name: &str) -> bool {
        self.index.info(name).is_some()
    }

    /// A tensor's numbers.
    pub fn list<T: Element>(&self, name: &str) -> Result<&[T], Error> {
        let (_, place) = self.find(name, T::DTYPE)?;
        bytemuck::try_cast_slice(&self.bytes[place])
            .map_err(|_| self.corrupt(format!("{name} is misaligned")))
    }

    /// What [`Writer::offsets`] added.
    pub fn offsets(&self, name: &str) -> Result<Vec<usize>, Error> {
        Ok(self.list::<u64>(name)?.iter().map(|&offset| offset as usize).collect())
    }

    /// A sparse matrix without values, from the tensors of its rows' starts and of its columns.
    pub(crate) fn pattern(
        &self,
        shape: (usize, usize),
        offsets: &str,
        columns: &str,
    ) -> Result<Pattern, Error> {
        let (offsets, columns) = (self.offsets(offsets)?, self.list::<u32>(columns)?);
        Ok(Pattern::from_parts(shape, offsets, columns.to_vec(), vec![(); columns.len()])?)
    }

    /// A table, without a copy.
    pub fn table(&self, name: &str) -> Result<Table, Error> {
        self.list::<f32>(name)?;
        match self.find(name, Dtype::F32)? {
            (&[rows, width], place) => {
                Table::new(ByteRange { bytes: self.bytes.clone(), place }, rows, width)
            }
            _ => Err(self.corrupt(format!("{name} is not a table"))),
        }
    }

    /// Every table whose name starts with `prefix`, by the rest of its name.
    pub fn tables(&self, prefix: &str) -> Result<BTreeMap<String, Table>, Error> {
        let named = |name: &String| self.table(name).map(|table| (name[prefix.len()..].to_owned(), table));
        self.index.offset_keys().iter().filter(|name| name.starts_with(prefix)).map(named).collect()
    }

    /// What [`Writer::texts`] added.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>, Error> {
        let text =
            str::from_utf8(self.list(&format!("{name}.text"))?).map_err(|cause| self.corrupt(cause))?;
        let mut start = 0;
        let cut = |&end: &u64| text.get(std::mem::replace(&mut start, end as usize)..end as usize);
        let texts: Option<_> = self.list::<u64>(&format!("{name}.ends"))?.iter().map(cut).collect();
        texts.ok_or_else(|| self.corrupt(format!("{name} is cut at the wrong places")))
    }

    fn find(&self, name: &str, dtype: Dtype) -> Result<(&[usize], Range<usize>), Error> {
        let info = self.index.info(name).filter(|info| info.dtype == dtype);
        let info = info.ok_or_else(|| self.corrupt(format!("{name} is missing")))?;
        Ok((&info.shape, self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1))
    }
}

/// A stretch of an archive that has been checked to be aligned for its numbers.
struct ByteRange {
    bytes: Arc<Mmap>,
    place: Range<usize>,
}

impl<T: Element> AsRef<[T]> for ByteRange {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.place.clone()])
    }
}
