//! Makes the writers of one file take turns.

use std::cell::RefCell;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use super::atomic::{folder_of, is_stream, no_file_in_folder, target_of};
use crate::Error;

thread_local! {
    static HELD: RefCell<Vec<Weak<LockFile>>> = const { RefCell::new(Vec::new()) };
}

/// The sole right to write a file, until the value is dropped or the process ends. Readers never wait.
///
/// Take it before reading a file that is to be changed. Saving a model takes it too, which the thread that holds
/// it may do again.
///
/// The lock is on `.NAME.gnn-lock` beside the file, since the file itself may be missing and is replaced by
/// renaming. That one is removed on release or, after a kill, by the next writer.
#[derive(Debug)]
#[must_use = "the lock is released when dropped"]
pub struct WriteLock {
    _held: Option<Rc<LockFile>>,
}

#[derive(Debug)]
struct LockFile {
    path: PathBuf,
    _file: File,
}

impl WriteLock {
    /// Waits until no other thread or process holds the lock, and calls `on_wait` first if one does. Fails if the
    /// file's folder is missing or cannot be written to. A device or a pipe is not locked.
    pub fn acquire(path: impl AsRef<Path>, on_wait: impl FnOnce()) -> Result<WriteLock, Error> {
        let path = path.as_ref();
        let held = (!is_stream(path)).then(|| hold(path, on_wait)).transpose();
        Ok(Self { _held: held.map_err(|cause| Error::writing(path.display(), cause))? })
    }
}

fn hold(path: &Path, on_wait: impl FnOnce()) -> io::Result<Rc<LockFile>> {
    let target = target_of(path)?;
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    // A file's name has at most 255 bytes.
    let name = format!(".{}.gnn-lock", &name[..name.floor_char_boundary(240)]);
    let path = folder_of(&target).canonicalize()?.join(name);

    let own = HELD.with_borrow_mut(|held| {
        held.retain(|lock| lock.strong_count() > 0);
        held.iter().filter_map(Weak::upgrade).find(|lock| lock.path == path)
    });
    if let Some(own) = own {
        return Ok(own);
    }
    let lock = Rc::new(LockFile { _file: lock(&path, on_wait)?, path });
    HELD.with_borrow_mut(|held| held.push(Rc::downgrade(&lock)));
    Ok(lock)
}

fn lock(path: &Path, on_wait: impl FnOnce()) -> io::Result<File> {
    let mut on_wait = Some(on_wait);
    loop {
        let Some(file) = open(path)? else { continue };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                if let Some(on_wait) = on_wait.take() {
                    on_wait();
                }
                match file.lock() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    locked => locked?,
                }
            }
            // A file system without locks can still be written to.
            Err(TryLockError::Error(error)) if error.kind() == ErrorKind::Unsupported => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
        if is_at(&file, path)? {
            return Ok(file);
        }
    }
}

/// `None` if another writer has just made or removed the file.
fn open(path: &Path) -> io::Result<Option<File>> {
    let opened = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => create(path),
        Ok(found) if !found.is_file() => Err(io::Error::other(format!("{} is in the way", path.display()))),
        // Only a network's file system needs the right to write for a lock.
        _ => File::options().write(true).open(path).or_else(|_| File::open(path)),
    };
    match opened {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(error) if error.kind() == ErrorKind::NotFound && folder_of(path).is_dir() => Ok(None),
        opened => opened.map(Some),
    }
}

/// The file gets its name only once other users can open it, whatever the umask.
fn create(path: &Path) -> io::Result<File> {
    let folder = folder_of(path);
    let file = tempfile::Builder::new().prefix(".gnn-").suffix(".tmp").tempfile_in(folder);
    let file = file.map_err(no_file_in_folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = 0o644 | (fs::metadata(folder)?.permissions().mode() & 0o022);
        // This fails on file systems that have no modes.
        file.as_file().set_permissions(fs::Permissions::from_mode(mode)).ok();
    }
    match file.persist_noclobber(path) {
        // Some file systems can neither link a file nor rename it without replacing.
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => File::create_new(path),
        made => Ok(made?),
    }
}

/// Whether the earlier holder has not removed the file, which would make a lock on it worthless.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let own = file.metadata()?;
    Ok(fs::symlink_metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == (own.dev(), own.ino())))
}

/// Elsewhere a waiting writer could not tell, so the file is never removed.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // Removed while still locked, so that no other writer holds it.
        if cfg!(unix) {
            fs::remove_file(&self.path).ok();
        }
    }
}
