use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// A buffered file that appears complete or not at all.
///
/// Bytes go to a temporary file in the same folder, which [`commit`](Self::commit) renames into place and
/// which is removed if the value is dropped first. An existing file keeps its permissions, a symbolic link
/// keeps pointing at the file, and a device or a pipe is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: BufWriter<File>,
    /// The temporary file and the path that it replaces; `None` for a device or a pipe.
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Starts a file. Fails if the path is a folder or a read-only file, or if its folder is missing or
    /// cannot be written to.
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
    let existing = match fs::metadata(path) {
        Ok(found) => Some(found),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if path.as_os_str().is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the file name is empty"));
    }
    if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder; name a file in it"));
    }
    // A rename would succeed on a file that its permissions protect.
    let is_denied = || {
        File::options().write(true).open(path).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    if existing.as_ref().is_some_and(|found| found.permissions().readonly() || is_denied()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }

    // Unlike `canonicalize`, this follows a link to a file that is yet to be made. A loop failed above.
    let mut target = path.to_owned();
    while let Ok(next) = fs::read_link(&target) {
        target = folder_of(&target).join(next);
    }
    let folder = folder_of(&target);
    if !folder.is_dir() {
        return Err(io::Error::new(ErrorKind::NotFound, "its folder does not exist"));
    }
    // Opened here because tempfile's own files are private to their owner, whatever the umask.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".gnn-")
        .suffix(".tmp")
        .make_in(folder, |path| File::create_new(path))
        .map_err(|error| io::Error::new(error.kind(), format!("no file can be made in its folder: {error}")))?
        .into_parts();
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    Ok((file, temporary, target))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
