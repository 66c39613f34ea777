//! Several trainings: side by side where that pays, under one share done.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gnn_eval::Metrics;
use gnn_graph::{Deadline, Observer, Seed, report_share};
use gnn_models::Backend;
use gnn_models::networks::Run;

use crate::Error;

/// The memory that trainings may take side by side.
const SHARED_BYTES: f64 = 1e9;
const PARTS: f64 = 1e6;
/// A model below these is near chance.
const USEFUL_AUC: f64 = 0.6;
const USEFUL_R2: f64 = 0.05;

/// The progress of one of so many equal parts of a run.
pub(super) fn part_of(
    run: Run,
    part: usize,
    parts: usize,
) -> impl Fn(f64) -> Result<(), gnn_graph::Error> + Sync {
    move |share| (run.progress)((part as f64 + share) / parts as f64)
}

/// What `fit` gives, unless it gives up for lack of time, and whether the deadline of the `run` cut it short.
pub(super) fn within_time<T>(
    run: Run,
    fit: impl FnOnce(Run) -> Result<T, Error>,
) -> Result<(Option<T>, bool), Error> {
    let is_shortened = AtomicBool::new(false);
    let shortened = || {
        is_shortened.store(true, Relaxed);
        (run.shortened)();
    };
    let fitted = match fit(Run { shortened: &shortened, ..run }) {
        Err(Error::Graph(gnn_graph::Error::TooSlow)) => {
            shortened();
            None
        }
        fitted => Some(fitted?),
    };
    Ok((fitted, is_shortened.into_inner()))
}

/// Adds up the progress of a job's trainings.
pub(super) struct Meter<'a> {
    /// With the parts that are done, under one lock, so that the share that it gets never falls.
    observer: Mutex<(&'a mut (dyn Observer + Send), u64)>,
    backend: Backend,
    trainings: usize,
    is_shortened: AtomicBool,
}

impl<'a> Meter<'a> {
    pub fn new(observer: &'a mut (dyn Observer + Send), backend: Backend, trainings: usize) -> Self {
        Self { observer: Mutex::new((observer, 0)), backend, trainings, is_shortened: AtomicBool::new(false) }
    }

    /// Does one of the trainings.
    pub fn train<T: Send>(
        &self,
        seed: Seed,
        deadline: Deadline,
        fit: impl FnOnce(Run) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let own = AtomicU64::new(0);
        let progress = |share: f64| {
            let parts = (share * PARTS) as u64;
            let (observer, done) = &mut *self.observer();
            *done += parts.saturating_sub(own.swap(parts, Relaxed));
            report_share(observer, "training", *done as f64 / PARTS / self.trainings as f64)
        };
        let shortened = &|| self.is_shortened.store(true, Relaxed);
        // On one of the pool's own threads, a small parallel loop needs no hand-over.
        let result = rayon::scope(|_| {
            fit(Run { backend: self.backend, deadline, progress: &progress, shortened, ..Run::new(seed) })
        })?;
        progress(1.0)?;
        Ok(result)
    }

    /// Trains the final model, unless it would have less than the `seconds` that it took in a test, or gives up. The tested model
    /// should then be kept.
    pub fn final_fit<T: Send>(
        &self,
        seed: Seed,
        deadline: Deadline,
        seconds: f64,
        fit: impl FnOnce(Run) -> Result<T, Error> + Send,
    ) -> Result<Option<T>, Error> {
        match (deadline.left() > seconds).then(|| self.train(seed, deadline, fit)) {
            None | Some(Err(Error::Graph(gnn_graph::Error::TooSlow))) => {
                self.observer()
                    .0
                    .note("`budget` leaves no time for a final fit, so the model of the first test is kept");
                Ok(None)
            }
            Some(fitted) => {
                if self.is_shortened.load(Relaxed) {
                    self.observer().0.note("`budget` shortened the final fit");
                }
                fitted.map(Some)
            }
        }
    }

    /// Reports that all is done, also if a training was left out.
    pub fn finish(&self) -> Result<(), Error> {
        Ok(report_share(self.observer().0, "training", 1.0)?)
    }

    /// Tells the observer if a deadline has cut the tests' trainings, as a warning if their `metrics` are poor.
    pub fn after_tests(&self, metrics: &Metrics) {
        let is_below = |name, least: f64| metrics.get(name).is_some_and(|own| own < least);
        if !self.is_shortened.swap(false, Relaxed) {
            return;
        }
        if is_below("auc", USEFUL_AUC) || is_below("r2", USEFUL_R2) {
            self.observer()
                .0
                .warn("`budget` shortened the training, and the model is hardly better than chance");
        } else {
            self.observer().0.note("`budget` shortened the training");
        }
    }

    fn observer(&self) -> MutexGuard<'_, (&'a mut (dyn Observer + Send), u64)> {
        self.observer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The results of `test(0..count)`, each of which needs so many bytes and gets its share of the time until the `deadline`.
    ///
    /// A small network's operations are too short to share among threads, so each thread takes whole tests. It does so in
    /// a pool of its own, since burn holds a lock during a backward pass and a stolen test would wait behind it.
    pub fn each<T: Send>(
        &self,
        count: usize,
        bytes: f64,
        deadline: Deadline,
        test: impl Fn(usize, Deadline) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let threads = rayon::current_num_threads();
        let workers = threads.min(count).min((SHARED_BYTES / bytes) as usize);
        let pools =
            (0..workers).map(|_| rayon::ThreadPoolBuilder::new().num_threads(threads / workers).build().ok());
        let test =
            |at: usize, workers: usize| test(at, deadline.share(1.0 / (count - at).div_ceil(workers) as f64));
        let is_worthwhile = workers > 1 && matches!(self.backend.adapter(), Ok(None));
        let Some(pools) = is_worthwhile.then(|| pools.collect::<Option<Vec<_>>>()).flatten() else {
            return (0..count).map(|at| test(at, 1)).collect();
        };
        let next = AtomicUsize::new(0);
        let work = || {
            let mine = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < count);
            Vec::from_iter(mine.map(|at| (at, test(at, workers).inspect_err(|_| next.store(count, Relaxed)))))
        };
        let mut results: Vec<_> = std::thread::scope(|scope| {
            let workers = Vec::from_iter(pools.iter().map(|pool| scope.spawn(|| pool.install(work))));
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}
