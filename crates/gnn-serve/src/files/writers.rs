//! What programs have done to a file. Only Linux tells, and only of its own machine's programs.

#[cfg(target_os = "linux")]
pub use linux::Writers;

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Change {
    /// Renamed into place, and not written to since.
    MovedIn,
    /// Created, written to or taken away.
    InPlace,
}

#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub struct Writers(());

#[cfg(not(target_os = "linux"))]
impl Writers {
    pub fn news(&mut self, _: &std::path::Path) -> Option<Change> {
        None
    }

    pub fn are_at_work(&self) -> bool {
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

    use super::Change;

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
        /// The file's last change since the call before. `path` has no links.
        pub fn news(&mut self, path: &Path) -> Option<Change> {
            let (events, name) = (self.events.as_ref()?, path.file_name()?);
            let writes = WatchFlags::CREATE | WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
            let moves = WatchFlags::MOVED_TO | WatchFlags::MOVED_FROM | WatchFlags::DELETE;
            let folder =
                inotify::add_watch(events, path.parent()?, writes | moves | WatchFlags::EXCL_UNLINK).ok();
            if folder != self.folder {
                if let Some(old) = self.folder {
                    inotify::remove_watch(events, old).ok();
                }
                (self.folder, self.last) = (folder, ReadFlags::empty());
            }
            let (mut buffer, mut news) = ([MaybeUninit::uninit(); 4096], None);
            let mut reader = inotify::Reader::new(events, &mut buffer);
            while let Ok(event) = reader.next() {
                if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                    (self.last, news) = (event.events(), None);
                } else if Some(event.wd()) == folder
                    && event.file_name().is_some_and(|own| own.to_bytes() == name.as_bytes())
                {
                    self.last = event.events();
                    // Closing changes nothing, and some writers close only after they have renamed.
                    if self.last.contains(ReadFlags::MOVED_TO) {
                        news = Some(Change::MovedIn);
                    } else if !self.last.contains(ReadFlags::CLOSE_WRITE) {
                        news = Some(Change::InPlace);
                    }
                }
            }
            news
        }

        /// Whether, as of the last news, a program has written to it and not yet closed it.
        pub fn are_at_work(&self) -> bool {
            self.last.contains(ReadFlags::MODIFY)
        }
    }
}
