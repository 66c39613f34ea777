//! Keeps the checkpoint that a fresh start replaces.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gnn_data::AtomicFile;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Format, check_save, header_of};
use crate::Error;

/// What the headers of a training's and a tuning's checkpoints say of their work.
#[derive(Deserialize)]
struct Progress {
    identity: Value,
    trials: Vec<IgnoredAny>,
    #[serde(default)]
    steps: BTreeMap<String, u64>,
}

impl Progress {
    /// `None` unless the file is whole, since a damaged one holds no work.
    fn of(path: &Path, kind: &'static str) -> Option<Self> {
        header_of(path, Format { kind, version: u32::MAX, command: "" })
    }

    fn work(&self) -> (usize, u128) {
        (self.trials.len(), self.steps.values().map(|&steps| u128::from(steps)).sum())
    }
}

/// Keeps the checkpoint at `path` as `PATH.previous` too, and returns that name; `None` if there is no checkpoint.
///
/// An earlier one there stays if it is further on in the same job, so that a second restart does not lose it.
pub fn keep_previous(path: &Path, kind: &'static str) -> Result<Option<PathBuf>, Error> {
    let Some(current) = Progress::of(path, kind) else { return Ok(None) };
    let previous = path.with_added_extension("previous");
    check_save(&previous, kind)?;
    let is_ahead = |kept: Progress| kept.identity == current.identity && kept.work() >= current.work();
    if Progress::of(&previous, kind).is_some_and(is_ahead) {
        return Ok(Some(previous));
    }
    // A second name costs no space, and leaves the checkpoint in place should the new run fail at once.
    fs::remove_file(&previous).ok();
    if path.canonicalize().and_then(|file| fs::hard_link(file, &previous)).is_err() {
        let mut copy = AtomicFile::create(&previous)?;
        let copied = File::open(path).and_then(|mut file| io::copy(&mut file, &mut copy));
        copied.map_err(|cause| Error::Io { path: previous.clone(), cause })?;
        copy.commit()?;
    }
    Ok(Some(previous))
}
