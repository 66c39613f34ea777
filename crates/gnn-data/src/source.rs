use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::graph::karate_text;
use crate::public::{Located, Use};
use crate::{DataFolder, Encoding, Error, ItemTable, PublicSet, Shop};

/// Where data comes from: a file or a folder of files, standard input, memory, or an embedded or public dataset. Displays as its name.
#[derive(Clone)]
pub struct Source(Origin);

#[derive(Clone)]
enum Origin {
    Path(PathBuf),
    Sheet(PathBuf, String),
    StandardInput,
    Bytes(String, Arc<[u8]>),
    Batches(String, SchemaRef, Arc<[RecordBatch]>),
    /// None of which has several itself.
    Several(Arc<[Source]>),
    Shop,
    Karate,
    Public(Arc<Located>),
}

impl Source {
    /// The source that a command-line argument names: a path, `FILE.xlsx#SHEET`, `-` for standard input, `@shop`, `@karate`, or a
    /// [public set](PublicSet) in the [usual folder](DataFolder::usual).
    ///
    /// `@name/file` is one file of a set, and `@name` is the one that its reader wants: the interactions or edges,
    /// the labels, the features or the items. Either brings the layout and encoding that the file needs.
    pub fn parse(argument: &OsStr) -> Result<Self, Error> {
        Self::parse_with(argument, DataFolder::usual)
    }

    /// The same with public sets in this folder.
    pub fn parse_in(argument: &OsStr, folder: &DataFolder) -> Result<Self, Error> {
        Self::parse_with(argument, || Ok(folder.clone()))
    }

    fn parse_with(
        argument: &OsStr,
        folder: impl FnOnce() -> Result<DataFolder, Error>,
    ) -> Result<Self, Error> {
        match argument.to_str() {
            Some("-") => Ok(Self(Origin::StandardInput)),
            Some("@shop") => Ok(Self(Origin::Shop)),
            Some("@karate") => Ok(Self(Origin::Karate)),
            Some(name) if name.starts_with('@') => {
                let (name, file) =
                    name.split_once('/').map_or((name, None), |(name, file)| (name, Some(file)));
                let set = PublicSet::find(name).map_err(|error| {
                    Error::Invalid(format!("{error} (for a file of that name, put ./ before it)"))
                })?;
                Ok(Self(Origin::Public(folder()?.locate(set, file)?.into())))
            }
            Some(name)
                if let Some(at) = name.to_ascii_lowercase().find(".xlsx#")
                    && !Path::new(name).exists() =>
            {
                let (file, sheet) = name.split_at(at + ".xlsx".len());
                Ok(Self(Origin::Sheet(file.into(), sheet[1..].into())))
            }
            _ => Ok(Self::path(argument)),
        }
    }

    /// A file, whatever its name looks like, or a folder whose files are the parts of one table. A folder in it such as
    /// `date=2024-01-05` gives its rows that column.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(Origin::Path(path.into()))
    }

    /// A file's content held in memory, with the name that messages give it.
    pub fn bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self(Origin::Bytes(name.into(), bytes.into()))
    }

    /// A typed table in memory, with the name that messages give it. Every batch must have the columns of the `schema`.
    pub fn batches(name: impl Into<String>, schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self(Origin::Batches(name.into(), schema, batches.into()))
    }

    /// One table that is stored in these sources, in this order. Their columns are matched by name.
    pub fn several(sources: impl IntoIterator<Item = Self>) -> Self {
        let mut members = Vec::from_iter(sources.into_iter().flat_map(|source| source.members().to_vec()));
        if members.len() == 1 { members.remove(0) } else { Self(Origin::Several(members.into())) }
    }

    /// Whether it is an embedded or public dataset that is known to be a graph's edges, or a file in a format for graphs.
    pub fn is_graph(&self) -> bool {
        self.is_karate() || self.public().is_some_and(Located::is_graph) || self.is_graph_file()
    }

    fn is_graph_file(&self) -> bool {
        crate::graph::may_be_document(self) || crate::sparse_matrix::is_npz(self)
    }

    /// The file or folder on disk that it names, which for a worksheet is the workbook.
    pub fn file(&self) -> Option<&Path> {
        if let Origin::Path(path) | Origin::Sheet(path, _) = &self.0 { Some(path) } else { None }
    }

    /// Whether a single file ends where a row does, as one that a failed export left rarely does.
    pub fn ends_with_whole_row(&self) -> io::Result<bool> {
        crate::table::ends_with_whole_row(self.open()?)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.0 {
            Origin::Path(path) | Origin::Sheet(path, _) => Box::new(File::open(path)?),
            Origin::Batches(..) | Origin::Several(_) => return Err(io::Error::other("it is no single file")),
            Origin::Public(file) => Box::new(File::open(&file.path)?),
            Origin::StandardInput => Box::new(io::stdin()),
            Origin::Bytes(_, bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            Origin::Shop => Box::new(Cursor::new(Shop::embedded().to_text())),
            Origin::Karate => Box::new(Cursor::new(karate_text())),
        })
    }

    /// Does the work of reading it, on a thread of the pool unless it is small. A caller that worked beside the pool's threads would
    /// be one too many for the cores, and a small job must not start them.
    pub(crate) fn reading<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if self.is_small() { work() } else { rayon::scope(|_| work()) }
    }

    fn is_small(&self) -> bool {
        const BYTES: u64 = 1 << 20;
        const ROWS: usize = 1 << 16;
        let is_small = |path: &Path| path.metadata().is_ok_and(|own| own.is_file() && own.len() < BYTES);
        match &self.0 {
            Origin::Path(path) | Origin::Sheet(path, _) => is_small(path),
            Origin::Public(file) => is_small(&file.path),
            Origin::Bytes(_, bytes) => (bytes.len() as u64) < BYTES,
            Origin::Batches(.., batches) => batches.iter().map(RecordBatch::num_rows).sum::<usize>() < ROWS,
            Origin::Several(members) => members.iter().all(Self::is_small),
            Origin::Shop | Origin::Karate => true,
            Origin::StandardInput => false,
        }
    }

    /// A pipe cannot.
    pub(crate) fn can_be_read_again(&self) -> bool {
        self.members().iter().all(|member| {
            !matches!(member.0, Origin::StandardInput)
                && member.file().is_none_or(|path| path.is_file() || path.is_dir())
        })
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.0 { Some(path) } else { None }
    }

    pub(crate) fn as_batches(&self) -> Option<(&SchemaRef, &Arc<[RecordBatch]>)> {
        if let Origin::Batches(_, schema, batches) = &self.0 { Some((schema, batches)) } else { None }
    }

    pub(crate) fn sheet(&self) -> Option<&str> {
        if let Origin::Sheet(_, sheet) = &self.0 { Some(sheet) } else { None }
    }

    /// Those of [several](Self::several), or else the source itself.
    pub(crate) fn members(&self) -> &[Self] {
        if let Origin::Several(members) = &self.0 { members } else { std::slice::from_ref(self) }
    }

    fn public(&self) -> Option<&Located> {
        if let Origin::Public(file) = &self.0 { Some(file) } else { None }
    }

    /// The file that a public set has for this use, if the source is a whole set, and otherwise the source itself.
    pub(crate) fn for_use(&self, wanted: Use) -> Result<Self, Error> {
        self.public()
            .map_or_else(|| Ok(self.clone()), |file| Ok(Self(Origin::Public(file.for_use(wanted)?.into()))))
    }

    pub(crate) fn is_lists(&self) -> bool {
        self.public().is_some_and(Located::is_lists)
    }

    pub(crate) fn encoding(&self) -> Option<Encoding> {
        self.public()?.encoding()
    }

    pub(crate) fn is_karate(&self) -> bool {
        matches!(self.0, Origin::Karate)
    }

    /// The item table that comes with an embedded dataset.
    pub(crate) fn catalogue(&self) -> Option<ItemTable> {
        matches!(self.0, Origin::Shop).then(|| Shop::embedded().catalogue())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Path(path) => path.display().fmt(formatter),
            Origin::StandardInput => formatter.pad("standard input"),
            Origin::Sheet(path, sheet) => write!(formatter, "{}#{sheet}", path.display()),
            Origin::Bytes(name, _) | Origin::Batches(name, ..) => formatter.pad(name),
            Origin::Several(members) => match &members[..] {
                [] => formatter.pad("no file"),
                [first, more @ ..] => write!(formatter, "{first} and {} more", more.len()),
            },
            Origin::Shop => formatter.pad("@shop"),
            Origin::Karate => formatter.pad("@karate"),
            Origin::Public(file) => file.fmt(formatter),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Source").field(&self.to_string()).finish()
    }
}
