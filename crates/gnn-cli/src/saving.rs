//! Saves results without harm to what is already there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gnn_data::{AtomicFile, Existing, WriteLock};
use gnn_recommend::archive::{check_save, keep_previous};

use crate::console::Console;
use crate::host;

/// Waits for any other writer of the file, and says so.
pub fn lock(path: &Path, console: Console) -> Result<WriteLock> {
    let say = || console.note(format_args!("waiting for another gnn to finish with {}", path.display()));
    Ok(WriteLock::acquire(path, say)?)
}

/// Takes a checkpoint of this kind for a whole run. A run that does not resume keeps the old one beside it.
pub fn hold_checkpoint(path: &Path, kind: &'static str, resume: bool, console: Console) -> Result<WriteLock> {
    let lock = lock(path, console)?;
    check_save(path, kind)?;
    if !resume && let Some(kept) = keep_previous(path, kind)? {
        console.note(format_args!("the earlier checkpoint is kept as {}", kept.display()));
    }
    Ok(lock)
}

/// Saves to `path`, or beside it if the work was interrupted and would replace a file. Returns where.
pub fn save(
    path: &Path,
    interrupted: bool,
    console: Console,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    // A job without steps never asks whether to stop, and its host may have moved on.
    let interrupted = interrupted || host::check_stop().is_err();
    let stays = || interrupted && Existing::is_at(path);
    // Asked again under the lock, since its holder may be making the file.
    let _lock = (!stays()).then(|| lock(path, console)).transpose()?;
    if !stays() {
        return write(path).map(|()| path.into());
    }
    let beside = AtomicFile::reserve_beside(path)?;
    write(&beside).inspect_err(|_| drop(fs::remove_file(&beside)))?;
    console.warn(format_args!(
        "{} stays as it was; the partial result is {}",
        path.display(),
        beside.display()
    ));
    Ok(beside)
}
