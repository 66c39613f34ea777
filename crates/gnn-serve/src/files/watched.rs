//! When a changed file is ready to be read, and how it came.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::writers::{Change, Writers};

/// A file that cannot be read so soon after a change is most likely in the middle of one.
const GRACE: Duration = Duration::from_secs(1);
/// A refusal may have had a passing cause, such as a lack of memory or the state of another file.
const RETRY: Duration = Duration::from_secs(30);
/// A change that is still unread so long after it could have been is reported.
const PATIENCE: Duration = Duration::from_secs(10);

/// Differs whenever the contents may.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// A copy may keep the size and the time of modification, but not these.
    #[cfg(unix)]
    node: (u64, i64, i64),
}

impl Stamp {
    /// `None` but for a regular file: a pipe can be read only once.
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let facts = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
        Some(Self {
            bytes: facts.len(),
            modified: facts.modified().ok(),
            #[cfg(unix)]
            node: (facts.ino(), facts.ctime(), facts.ctime_nsec()),
        })
    }

    /// Whether at most its permissions, owner or links have changed.
    fn has_contents_of(self, other: Self) -> bool {
        #[cfg(unix)]
        if self.node.0 != other.node.0 {
            return false;
        }
        (self.bytes, self.modified) == (other.bytes, other.modified)
    }

    /// For where the system tells of no renaming. A file that is removed and created again may also have another inode, but the
    /// last thing that happened to it is a write.
    #[cfg(unix)]
    fn looks_renamed_over(self, old: Self) -> bool {
        let (inode, seconds, nanoseconds) = self.node;
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        inode != old.node.0 && self.modified.is_some_and(|modified| modified < changed)
    }

    #[cfg(not(unix))]
    fn looks_renamed_over(self, _: Self) -> bool {
        false
    }
}

#[derive(PartialEq)]
pub enum State {
    /// Unchanged, or still changing.
    Waiting,
    Ready,
    /// Left open, or changing all the time.
    Restless,
}

pub struct Watched {
    pub path: PathBuf,
    /// How long it has to stay the same before it is read.
    rest: Duration,
    writers: Writers,
    /// Where the path last led, through any links.
    target: PathBuf,
    is_link: bool,
    seen: Option<Stamp>,
    /// The file as it was when it took the old one's place in one step, unless it has been written to since.
    swapped_in: Option<Stamp>,
    changed: Instant,
    /// The first change since it was last read.
    unread_since: Option<Instant>,
    /// When to read it next.
    due: Option<Instant>,
}

impl Watched {
    /// To be called before the first reading, so that no change after that is missed.
    pub fn new(path: PathBuf, rest: Duration) -> Self {
        let mut writers = Writers::default();
        let target = path.canonicalize().unwrap_or_default();
        writers.news(&target);
        Self {
            seen: Stamp::of(&path),
            is_link: path.is_symlink(),
            path,
            rest,
            writers,
            target,
            swapped_in: None,
            changed: Instant::now(),
            unread_since: None,
            due: None,
        }
    }

    pub fn look(&mut self) -> State {
        let is_relinked = self.follow_links();
        // In this order, a write between the two is in the next look's news.
        let (news, stamp) = (self.writers.news(&self.target), Stamp::of(&self.path));
        let is_swapped = match news {
            _ if is_relinked => !self.writers.are_at_work(),
            Some(change) => change == Change::MovedIn,
            None => stamp.zip(self.seen).is_some_and(|(new, old)| new.looks_renamed_over(old)),
        };
        if is_swapped || news.is_some() {
            self.swapped_in = stamp.filter(|_| is_swapped);
        }
        if stamp != self.seen || (stamp.is_some() && news.is_some()) {
            let now = Instant::now();
            let rest = if news == Some(Change::MovedIn) { Duration::ZERO } else { self.rest };
            (self.seen, self.changed, self.due) = (stamp, now, now.checked_add(rest));
            self.unread_since.get_or_insert(now);
        } else if !self.writers.are_at_work() && self.due.is_some_and(|due| due <= Instant::now()) {
            return State::Ready;
        }
        let is_late =
            self.unread_since.is_some_and(|since| since.elapsed() > self.rest.saturating_add(PATIENCE));
        if is_late { State::Restless } else { State::Waiting }
    }

    /// Whether a link has been pointed from one file to another, and not just been removed or left dangling for a writer.
    fn follow_links(&mut self) -> bool {
        let Ok(target) = self.path.canonicalize() else { return false };
        let was_link = std::mem::replace(&mut self.is_link, self.path.is_symlink());
        let old = std::mem::replace(&mut self.target, target);
        old != self.target && self.seen.is_some() && (self.is_link || !was_link)
    }

    /// Whether it was renamed into place, or a link was pointed at it, and it has not been written to since.
    pub fn came_whole(&self) -> bool {
        self.swapped_in.zip(self.seen).is_some_and(|(then, now)| now.has_contents_of(then))
    }

    /// Whether a failed reading, begun at `begun`, was too early to count. If so, there will be another.
    pub fn excuses(&mut self, begun: Instant) -> bool {
        let is_early = begun < self.changed + GRACE;
        if is_early {
            self.due = Some(self.changed + GRACE);
        }
        is_early
    }

    /// Notes that it has been read as it was at the last look.
    pub fn done(&mut self, is_refused: bool) {
        (self.due, self.unread_since) = (is_refused.then(|| Instant::now() + RETRY), None);
    }
}
