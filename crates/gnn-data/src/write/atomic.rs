use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::access;
use crate::Error;

/// A buffered file that appears complete or not at all.
///
/// Bytes go to a temporary file in the same folder, which [`commit`](Self::commit) renames into place and
/// which is removed if the value is dropped first. An existing file keeps its owner, group and mode, a
/// symbolic link keeps pointing at the file, and a device or a pipe is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: BufWriter<File>,
    /// The temporary file and the path that it replaces; `None` for a device or a pipe.
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file. Fails if the path is a folder or a read-only file, if its folder is missing or
    /// cannot be written to, or if the file's owner or group cannot be kept and could then not read it.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let opened = if is_stream(path) {
            OpenOptions::new().append(true).open(path).map(|file| (file, None))
        } else {
            stage(path).map(|(file, temporary, target)| (file, Some((temporary, target))))
        };
        let (file, rename) = opened.map_err(|cause| Error::writing(path.display(), cause))?;
        Ok(Self { path: path.into(), file: BufWriter::with_capacity(1 << 16, file), rename })
    }

    /// Fails as [`create`](Self::create) would and leaves nothing behind. Call it before a long job.
    pub fn check(path: impl AsRef<Path>) -> Result<(), Error> {
        // Opening a pipe would wait for its reader and then hand it an end of file.
        if is_stream(path.as_ref()) { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Takes the first free name of `NAME.partial.EXT`, `NAME.partial-2.EXT` and so on, for unfinished work that must
    /// not replace the file at `path`. It makes an empty file there, which is as private as that one.
    pub fn reserve_beside(path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        let path = path.as_ref();
        let old = fs::metadata(path).map_err(|cause| Error::reading(path.display(), cause))?;
        let mut number = 0;
        loop {
            number += 1;
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(if number == 1 { ".partial".into() } else { format!(".partial-{number}") });
            let beside = path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default());
            match access::create(&beside, true) {
                Ok(file) => {
                    // Otherwise it stays private, which harms nobody here.
                    access::inherit(&file, &old, folder_of(path)).ok();
                    return Ok(beside);
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(Error::writing(beside.display(), cause)),
            }
        }
    }

    /// A file that `write` has filled, ready to commit.
    pub(crate) fn fill(path: &Path, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<Self, Error> {
        let mut file = Self::create(path)?;
        write(&mut file).map_err(|cause| Error::writing(path.display(), cause))?;
        Ok(file)
    }

    /// Flushes, syncs and renames the file into place.
    pub fn commit(self) -> Result<(), Error> {
        let Self { path, file, rename } = self;
        let commit = || {
            let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
            let Some((temporary, target)) = rename else { return Ok(()) };
            file.sync_all()?;
            drop(file);
            temporary.persist(&target)?;
            // Makes the rename durable where the system can sync a folder. The file is whole either way.
            let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
            Ok(())
        };
        commit().map_err(|cause| Error::writing(path.display(), cause))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Whether the path is a device, a pipe or an open descriptor, none of which may be renamed over.
pub(super) fn is_stream(path: &Path) -> bool {
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name));
    fs::metadata(path).is_ok_and(|found| !found.is_dir() && (is_descriptor || !found.is_file()))
}

fn stage(path: &Path) -> io::Result<(File, TempPath, PathBuf)> {
    let (target, existing) = (target_of(path)?, fs::metadata(path).ok());
    // A rename would succeed on a file that its permissions protect.
    let is_denied = || {
        File::options().write(true).open(path).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    if existing.as_ref().is_some_and(|found| found.permissions().readonly() || is_denied()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    // Opened here because tempfile's own files are private to their owner, whatever the umask.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".gnn-")
        .suffix(".tmp")
        .make_in(folder_of(&target), |path| access::create(path, existing.is_some()))
        .map_err(no_file_in_folder)?
        .into_parts();
    if let Some(existing) = existing {
        access::inherit(&file, &existing, folder_of(&target))?;
    }
    Ok((file, temporary, target))
}

/// The file that writing to `path` makes or replaces, past any symbolic links.
pub(super) fn target_of(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    if path.as_os_str().is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the file name is empty"));
    }
    if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder; name a file in it"));
    }
    // Unlike `canonicalize`, this follows a link to a file that is yet to be made. A loop failed above.
    let mut target = path.to_owned();
    while let Ok(next) = fs::read_link(&target) {
        target = folder_of(&target).join(next);
    }
    if !folder_of(&target).is_dir() {
        return Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist"));
    }
    Ok(target)
}

pub(super) fn no_file_in_folder(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("no file can be made in its folder: {error}"))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
