use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::graph::karate_text;
use crate::public::{Located, Use};
use crate::{DataFolder, Encoding, Error, ItemTable, PublicSet, Shop};

/// Where data comes from: a file, standard input, memory, or an embedded or public dataset. Displays as its name.
#[derive(Clone)]
pub struct Source(Origin);

#[derive(Clone)]
enum Origin {
    Path(PathBuf),
    StandardInput,
    Bytes(String, Arc<[u8]>),
    Shop,
    Karate,
    Public(Arc<Located>),
}

impl Source {
    /// The source that a command-line argument names: a path, `-` for standard input, `@shop`, `@karate`, or a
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
            _ => Ok(Self::path(argument)),
        }
    }

    /// A file, whatever its name looks like.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(Origin::Path(path.into()))
    }

    /// A file's content held in memory, with the name that messages give it.
    pub fn bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self(Origin::Bytes(name.into(), bytes.into()))
    }

    /// Whether it is an embedded or public dataset that is known to be a graph's edges.
    #[doc(hidden)]
    pub fn is_graph(&self) -> bool {
        self.is_karate() || self.public().is_some_and(Located::is_graph)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.0 {
            Origin::Path(path) if path.is_dir() => {
                return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder; name a file in it"));
            }
            Origin::Path(path) => Box::new(File::open(path)?),
            Origin::Public(file) => Box::new(File::open(&file.path)?),
            Origin::StandardInput => Box::new(io::stdin()),
            Origin::Bytes(_, bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            Origin::Shop => Box::new(Cursor::new(Shop::embedded().to_text())),
            Origin::Karate => Box::new(Cursor::new(karate_text())),
        })
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.0 { Some(path) } else { None }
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
            Origin::Bytes(name, _) => formatter.pad(name),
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
