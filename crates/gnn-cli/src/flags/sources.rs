//! What a path, `-` or `@name` stands for.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gnn_data::{DataFolder, Error, PublicSet, Source};
use gnn_recommend::Model;

use crate::host;

thread_local! {
    /// `--data-dir`, which holds for the whole command.
    pub(super) static DATA_FOLDER: RefCell<Option<DataFolder>> = const { RefCell::new(None) };
}

pub(super) fn given_folder() -> Option<DataFolder> {
    DATA_FOLDER.with_borrow(Clone::clone)
}

pub fn data_folder() -> Result<DataFolder, Error> {
    given_folder().map_or_else(DataFolder::usual, Ok)
}

pub fn source(argument: &Path) -> Result<Source, Error> {
    match (host::table(argument), given_folder()) {
        (Some(table), _) => Ok(table),
        (_, Some(folder)) => Source::parse_in(argument.as_os_str(), &folder),
        _ => Source::parse(argument.as_os_str()),
    }
}

pub fn is_model(argument: &Path) -> bool {
    host::model(argument).is_some() || Model::is_model_file(argument)
}

/// The model that the host holds under this name, or else the file.
pub fn open_model(argument: &Path) -> Result<Arc<Model>, gnn_recommend::Error> {
    host::model(argument).map_or_else(|| Model::load(argument).map(Arc::new), Ok)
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
