//! When a changed file is ready to be read.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::writers::Writers;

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
    seen: Option<Stamp>,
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
        writers.are_at_work(&path);
        Self {
            seen: Stamp::of(&path),
            path,
            rest,
            writers,
            changed: Instant::now(),
            unread_since: None,
            due: None,
        }
    }

    pub fn look(&mut self) -> State {
        let (stamp, is_open) = (Stamp::of(&self.path), self.writers.are_at_work(&self.path));
        if stamp != self.seen {
            let now = Instant::now();
            let rest = if self.writers.was_moved_in() { Duration::ZERO } else { self.rest };
            (self.seen, self.changed, self.due) = (stamp, now, now.checked_add(rest));
            self.unread_since.get_or_insert(now);
        } else if !is_open && self.due.is_some_and(|due| due <= Instant::now()) {
            return State::Ready;
        }
        let is_late =
            self.unread_since.is_some_and(|since| since.elapsed() > self.rest.saturating_add(PATIENCE));
        if is_late { State::Restless } else { State::Waiting }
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
