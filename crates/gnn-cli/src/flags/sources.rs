//! What a path, `-` or `@name` stands for.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gnn_data::{DataFolder, Error, PublicSet, Source};

/// `--data-dir`, which like the thread pool holds for the whole process.
pub(super) static DATA_FOLDER: OnceLock<DataFolder> = OnceLock::new();

pub fn data_folder() -> Result<DataFolder, Error> {
    DATA_FOLDER.get().cloned().map_or_else(DataFolder::usual, Ok)
}

pub fn source(argument: &Path) -> Result<Source, Error> {
    match DATA_FOLDER.get() {
        Some(folder) => Source::parse_in(argument.as_os_str(), folder),
        None => Source::parse(argument.as_os_str()),
    }
}

/// One table in these files.
pub fn sources(arguments: &[PathBuf]) -> Result<Source, Error> {
    Ok(Source::several(arguments.iter().map(|argument| source(argument)).collect::<Result<Vec<_>, _>>()?))
}

/// A folder, or that of a public set. A folder that is really called `@name` is meant itself.
pub fn source_folder(argument: &Path) -> Result<PathBuf, Error> {
    match argument.to_str().filter(|name| name.starts_with('@') && !argument.exists()) {
        Some(name) => data_folder()?.whole(PublicSet::find(name)?),
        None => Ok(argument.into()),
    }
}
