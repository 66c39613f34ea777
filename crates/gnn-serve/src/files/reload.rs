//! Takes in changed files beside the running questions, which keep the snapshot that they began with.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use gnn_data::Source;

use super::watched::{State, Watched};
use super::{Contents, Role, Rules, doubts};
use crate::shared::{Shared, locked};
use crate::snapshot::Snapshot;
use crate::{Error, Event};

/// Looking works on every kind of file system, and costs next to nothing.
const INTERVAL: Duration = Duration::from_millis(100);

pub struct Reloader {
    files: Vec<(Role, Source, Watched)>,
    rules: Rules,
}

impl Reloader {
    /// Reads the files for the first time, and gives what is odd about them. Those of text have to rest for `settle`
    /// before they are read again, since nothing in them shows that they are whole. A model has a checksum.
    pub fn open(
        model: PathBuf,
        texts: Vec<(Role, PathBuf)>,
        rules: Rules,
        settle: Duration,
    ) -> Result<(Self, Snapshot, Vec<String>), Error> {
        let mut files =
            vec![(Role::Model, Source::path(&model), Watched::new(model.clone(), Duration::ZERO))];
        for (role, path) in texts {
            let source = rules.source(&path)?;
            let watched = Watched::new(source.file().map_or(path, PathBuf::from), settle);
            files.push((role, source, watched));
        }
        let mut contents = Contents::of_model(&model, &rules)?;
        for (role, source, _) in &files[1..] {
            contents = contents.with(role, source, &rules)?;
        }
        let (snapshot, warnings) = Snapshot::new(contents, &rules, 1)?;
        Ok((Self { files, rules }, snapshot, warnings))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.files.iter().map(|(role, ..)| role.name())
    }

    /// Goes on until the other end of `stop` is dropped.
    pub fn run(mut self, shared: &Shared, stop: &Receiver<()>) {
        while stop.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            for (role, source, file) in &mut self.files {
                match file.look() {
                    State::Waiting => {}
                    State::Ready => reload(shared, role, source, file, &self.rules),
                    State::Restless => {
                        let reason = "is still open for writing, or changes more often than --settle";
                        refuse(shared, role, format!("{} {reason}", file.path.display()))
                    }
                }
            }
        }
    }
}

fn reload(shared: &Shared, role: &Role, source: &Source, file: &mut Watched, rules: &Rules) {
    let (old, begun) = (shared.snapshot.load_full(), Instant::now());
    let read = || {
        let contents = old.contents.clone().with(role, source, rules).map_err(|error| error.to_string())?;
        let doubt = doubts::of_contents(&contents, &old.contents, role, rules).or_else(|| {
            (!file.came_whole()).then(|| doubts::of_writing(&contents, &old.contents, role, source))?
        });
        match doubt {
            Some(doubt) => Err(format!("{}: {doubt}", file.path.display())),
            None => Snapshot::new(contents, rules, old.generation + 1).map_err(|error| error.to_string()),
        }
    };
    let outcome = catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(format!("{} could not be taken in", file.path.display())));
    // What was read of a file that changed meanwhile tells nothing.
    if file.look() != State::Ready || (outcome.is_err() && file.excuses(begun)) {
        return;
    }
    file.done(outcome.is_err());
    match outcome {
        Ok((snapshot, warnings)) => {
            shared.metrics.serve(&snapshot);
            shared.metrics.reload(role.name(), false);
            locked(&shared.stale).remove(role.name());
            shared.snapshot.store(snapshot.into());
            (shared.observer)(&Event::Reloaded(file.path.clone()));
            warnings.into_iter().for_each(|warning| (shared.observer)(&Event::Warning(warning)));
        }
        Err(reason) => refuse(shared, role, reason),
    }
}

/// Tells of a reason once, however often it comes up.
fn refuse(shared: &Shared, role: &Role, reason: String) {
    if locked(&shared.stale).get(role.name()) != Some(&reason) {
        shared.metrics.reload(role.name(), true);
        locked(&shared.stale).insert(role.name(), reason.clone());
        (shared.observer)(&Event::Refused(reason));
    }
}
