use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use flate2::read::MultiGzDecoder;
use sha2::{Digest, Sha256};

use super::{Kind, PublicFile, PublicSet, Use};
use crate::error::{listed, one_line, quoted};
use crate::{Encoding, Error};

/// Where public sets are kept: `FOLDER/NAME/FILE`. A file may be gzipped, with `.gz` after its name.
#[derive(Clone, Debug)]
pub struct DataFolder {
    path: PathBuf,
    compares_checksums: bool,
}

impl DataFolder {
    /// This folder, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), compares_checksums: true }
    }

    /// For tests, whose files are made up.
    pub fn without_checksums(self) -> Self {
        Self { compares_checksums: false, ..self }
    }

    /// The folder that `GNN_DATA` names, or else `gnn/datasets` in the platform's cache folder.
    pub fn usual() -> Result<Self, Error> {
        if let Some(path) = std::env::var_os("GNN_DATA").filter(|path| !path.is_empty()) {
            return Ok(Self::new(path));
        }
        let platform = etcetera::base_strategy::choose_native_strategy().map_err(|_| {
            Error::Invalid("there is no home folder; set GNN_DATA to a folder for public data".into())
        })?;
        Ok(Self::new(platform.cache_dir().join("gnn").join("datasets")))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file is here with the right size. Its checksum is compared when it is used or fetched.
    pub fn has(&self, set: &PublicSet, file: &PublicFile) -> bool {
        self.find(set, file).is_ok()
    }

    /// The set's own folder. Fails with the remedy unless every file is here and has its checksum.
    pub fn whole(&self, set: &PublicSet) -> Result<PathBuf, Error> {
        set.files.iter().try_for_each(|file| self.path_of(set, file).map(drop))?;
        Ok(self.path.join(set.name))
    }

    /// The file that `@name` or `@name/file` stands for.
    pub(crate) fn locate(&self, set: &'static PublicSet, name: Option<&str>) -> Result<Located, Error> {
        let Some(name) = name else { return self.locate_for(set, Use::Data) };
        let file =
            set.files.iter().find(|file| file.name == name.trim_end_matches(".gz")).ok_or_else(|| {
                Error::Invalid(format!(
                    "@{} has no file {}; it has {}",
                    set.name,
                    quoted(name),
                    file_names(set)
                ))
            })?;
        Ok(Located { path: self.path_of(set, file)?, set, file, choice: None })
    }

    fn locate_for(&self, set: &'static PublicSet, wanted: Use) -> Result<Located, Error> {
        let file = set.files.iter().find(|file| file.uses.contains(&wanted)).ok_or_else(|| {
            let what = ["rows", "labels", "features", "items"][wanted as usize];
            Error::Invalid(match set.kind {
                Kind::Graphs => format!("@{0} is a set of graphs; try `{1}`", set.name, set.example),
                _ => format!("@{} has no file of {what}; it has {}", set.name, file_names(set)),
            })
        })?;
        Ok(Located { path: self.path_of(set, file)?, set, file, choice: Some(self.clone()) })
    }

    /// The plain and the gzipped place of a file.
    pub(super) fn places(&self, set: &PublicSet, file: &PublicFile) -> [PathBuf; 2] {
        ["", ".gz"].map(|ending| self.path.join(set.name).join(format!("{}{ending}", file.name)))
    }

    #[cfg(feature = "fetch")]
    pub(super) fn is_sound(&self, set: &PublicSet, file: &PublicFile) -> bool {
        self.find(set, file).is_ok_and(|path| has_checksum(&path, file).unwrap_or(false))
    }

    fn path_of(&self, set: &PublicSet, file: &PublicFile) -> Result<PathBuf, Error> {
        let path = self.find(set, file)?;
        if self.compares_checksums
            && !has_checksum(&path, file).map_err(|cause| Error::reading(path.display(), cause))?
        {
            return Err(self.lacks(set, file, "is damaged or altered: it has the wrong checksum"));
        }
        Ok(path)
    }

    fn find(&self, set: &PublicSet, file: &PublicFile) -> Result<PathBuf, Error> {
        let [plain, gzipped] = self.places(set, file);
        match plain.metadata() {
            Ok(found) if found.len() == file.bytes => Ok(plain),
            Ok(_) => Err(self.lacks(set, file, "is damaged")),
            Err(_) if gzipped.is_file() => Ok(gzipped),
            Err(_) => Err(self.lacks(set, file, "is missing")),
        }
    }

    /// An error that says how to get a file.
    pub(super) fn lacks(&self, set: &PublicSet, file: &PublicFile, problem: &str) -> Error {
        let [plain, gzipped] = self.places(set, file);
        let path = if !plain.exists() && gzipped.exists() { gzipped } else { plain };
        let remedy = match set.is_downloadable() {
            true => format!("run `gnn datasets fetch {}`", set.name),
            false => format!(
                "the terms of {} forbid mirrors, so put its files there yourself, from {}",
                set.name,
                set.source()
            ),
        };
        Error::Invalid(format!("{} {problem}; {remedy}", one_line(&path.to_string_lossy())))
    }
}

/// Fails only if the file cannot be opened; one that cannot be unzipped is damaged.
fn has_checksum(path: &Path, file: &PublicFile) -> io::Result<bool> {
    let (opened, mut hash) = (File::open(path)?, Sha256::new());
    let input: Box<dyn Read> =
        if path.ends_with(file.name) { Box::new(opened) } else { Box::new(MultiGzDecoder::new(opened)) };
    let is_read = io::copy(&mut input.take(file.bytes + 1), &mut hash).is_ok();
    Ok(is_read && format!("{:x}", hash.finalize()) == file.sha256)
}

fn file_names(set: &PublicSet) -> String {
    listed(set.files.iter().map(PublicFile::name))
}

/// A public set's file on disk. Displays as `@name/file`.
#[derive(Clone)]
pub(crate) struct Located {
    pub path: PathBuf,
    set: &'static PublicSet,
    file: &'static PublicFile,
    /// Where to look for another file of the set, unless this one was named.
    choice: Option<DataFolder>,
}

impl Located {
    pub fn for_use(&self, wanted: Use) -> Result<Self, Error> {
        self.choice.as_ref().map_or_else(|| Ok(self.clone()), |folder| folder.locate_for(self.set, wanted))
    }

    pub fn is_lists(&self) -> bool {
        self.file.is_lists
    }

    pub fn is_graph(&self) -> bool {
        self.set.kind == Kind::Graph && self.file.uses.contains(&Use::Data)
    }

    pub fn encoding(&self) -> Option<Encoding> {
        self.file.is_latin1.then(|| "latin1".parse().ok()).flatten()
    }
}

impl fmt::Display for Located {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "@{}/{}", self.set.name, self.file.name)
    }
}
