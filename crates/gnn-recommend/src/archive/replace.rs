//! An archive replaces only one of its own kind.

use std::path::Path;

use gnn_data::{AtomicFile, Existing};

use super::{SIGNATURE, starts_like_archive};
use crate::{Error, Model};

impl Model {
    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    ///
    /// A model replaces only a model, whole or damaged, or an empty file.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        check_save(path.as_ref(), "model")
    }
}

/// Fails unless an archive of this [kind](super::Format::kind) can be written to `path`.
pub fn check_save(path: &Path, kind: &str) -> Result<(), Error> {
    AtomicFile::check(path)?;
    require_kind(path, kind)
}

pub(super) fn require_kind(path: &Path, kind: &str) -> Result<(), Error> {
    Ok(Existing::require(path, kind, |file| may_be(kind, file.start()))?)
}

/// Reads the kind off the first bytes, which a file that was cut short still has.
fn may_be(kind: &str, start: &[u8]) -> bool {
    let Some((length, index)) = start.split_first_chunk::<8>() else { return start.ends_with(&[0]) };
    if !starts_like_archive(start) {
        return length.ends_with(&[0; 4]) && SIGNATURE.starts_with(index);
    }
    let own = format!(r#"{kind}\""#);
    let found = index[SIGNATURE.len()..].strip_prefix(br#""{\"kind\":\""#);
    found.is_none_or(|found| found.iter().zip(own.as_bytes()).all(|(found, own)| found == own))
}
