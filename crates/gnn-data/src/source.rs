use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::quoted;
use crate::graph::karate_text;
use crate::{Error, ItemTable, Shop};

/// Where data comes from: a file, standard input, memory or an embedded dataset. Displays as its name.
#[derive(Clone)]
pub struct Source(Origin);

#[derive(Clone)]
enum Origin {
    Path(PathBuf),
    StandardInput,
    Bytes(String, Arc<[u8]>),
    Shop,
    Karate,
}

impl Source {
    /// The source that a command-line argument names: a path, `-` for standard input, `@shop` or `@karate`.
    pub fn parse(argument: &OsStr) -> Result<Self, Error> {
        match argument.to_str() {
            Some("-") => Ok(Self(Origin::StandardInput)),
            Some("@shop") => Ok(Self(Origin::Shop)),
            Some("@karate") => Ok(Self(Origin::Karate)),
            Some(name) if name.starts_with('@') => Err(Error::Invalid(format!(
                "there is no dataset {}; the known ones are @shop and @karate (for a file of that name, put ./ before it)",
                quoted(name)
            ))),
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

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.0 {
            Origin::Path(path) if path.is_dir() => {
                return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder; name a file in it"));
            }
            Origin::Path(path) => Box::new(File::open(path)?),
            Origin::StandardInput => Box::new(io::stdin()),
            Origin::Bytes(_, bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            Origin::Shop => Box::new(Cursor::new(Shop::embedded().to_text())),
            Origin::Karate => Box::new(Cursor::new(karate_text())),
        })
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let Origin::Path(path) = &self.0 { Some(path) } else { None }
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
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Source").field(&self.to_string()).finish()
    }
}
