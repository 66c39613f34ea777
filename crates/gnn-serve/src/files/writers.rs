//! Whether a program has written to a file and not yet closed it. Only Linux tells, and only of its own machine's programs.

#[cfg(target_os = "linux")]
pub use linux::Writers;

#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub struct Writers(());

#[cfg(not(target_os = "linux"))]
impl Writers {
    pub fn are_at_work(&mut self, _: &std::path::Path) -> bool {
        false
    }

    pub fn was_moved_in(&self) -> bool {
        false
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    pub struct Writers {
        /// `None` if the system has no more of these.
        events: Option<OwnedFd>,
        /// The watch is on the folder, since the file may be replaced.
        folder: Option<i32>,
        /// The file's last event.
        last: ReadFlags,
    }

    impl Default for Writers {
        fn default() -> Self {
            Self {
                events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
                folder: None,
                last: ReadFlags::empty(),
            }
        }
    }

    impl Writers {
        /// Knows of the writes since its first call.
        pub fn are_at_work(&mut self, path: &Path) -> bool {
            // A link may lead elsewhere than at the last call.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
            let (Some(events), Some(folder), Some(name)) = (&self.events, path.parent(), path.file_name())
            else {
                return false;
            };
            let ends =
                WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::MOVED_FROM | WatchFlags::DELETE;
            let folder =
                inotify::add_watch(events, folder, WatchFlags::MODIFY | WatchFlags::EXCL_UNLINK | ends).ok();
            if folder != self.folder {
                if let Some(old) = self.folder {
                    inotify::remove_watch(events, old).ok();
                }
                (self.folder, self.last) = (folder, ReadFlags::empty());
            }
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut reader = inotify::Reader::new(events, &mut buffer);
            while let Ok(event) = reader.next() {
                let is_ours = Some(event.wd()) == folder
                    && event.file_name().is_some_and(|own| own.to_bytes() == name.as_bytes());
                if is_ours || event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                    self.last = event.events();
                }
            }
            self.last.contains(ReadFlags::MODIFY)
        }

        /// Whether it came by renaming and, as of the last look, has not been written to since.
        pub fn was_moved_in(&self) -> bool {
            self.last.contains(ReadFlags::MOVED_TO)
        }
    }
}
