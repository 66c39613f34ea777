//! Progress and cancellation, for every long job.

use std::time::Instant;

use crate::{Deadline, Error};

/// The steps of a job that knows only its share done.
const PARTS: u64 = 1_000_000;

/// Where a job stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is going on, such as `temperature 0.12` or `final fit`.
    pub stage: &'a str,
    /// The steps taken, over all stages and runs. A job on a graph counts in millionths of its work.
    pub steps: u64,
    /// The steps expected in all. Early stopping makes this an estimate, which changes.
    pub expected_steps: u64,
    /// The whole epochs of the recommender in training.
    pub epochs: u64,
    /// Its recent loss.
    pub loss: Option<f32>,
}

impl<'a> Progress<'a> {
    /// The progress of a stage, without epochs or a loss.
    pub fn new(stage: &'a str, steps: u64, expected_steps: u64) -> Self {
        Self { stage, steps, expected_steps, epochs: 0, loss: None }
    }

    /// The same, with the state of the model in training.
    #[must_use]
    pub fn training(self, epochs: u64, loss: Option<f32>) -> Self {
        Self { epochs, loss, ..self }
    }

    /// The share of the job that is done, from 0 to 1.
    pub fn share(&self) -> f64 {
        (self.steps as f64 / self.expected_steps.max(1) as f64).min(1.0)
    }
}

/// Follows a job, which prints nothing by itself. `()` does nothing, and a reference to a closure gets the [share done](Progress::share).
pub trait Observer {
    /// Called after each step.
    fn progress(&mut self, _progress: &Progress) {}

    /// Something that the user should know.
    fn note(&mut self, _note: &str) {}

    /// Something that may make the result other than expected.
    fn warn(&mut self, warning: &str) {
        self.note(warning);
    }

    /// Asked between steps. On `true`, a recommender's job ends with the best model so far, and a job on a graph with
    /// [`Error::Stopped`].
    fn should_stop(&mut self) -> bool {
        false
    }
}

impl Observer for () {}

impl<F: Fn(f64) + ?Sized> Observer for &F {
    fn progress(&mut self, progress: &Progress) {
        self(progress.share());
    }
}

impl<O: Observer + ?Sized> Observer for &mut O {
    fn progress(&mut self, progress: &Progress) {
        (**self).progress(progress);
    }

    fn note(&mut self, note: &str) {
        (**self).note(note);
    }

    fn warn(&mut self, warning: &str) {
        (**self).warn(warning);
    }

    fn should_stop(&mut self) -> bool {
        (**self).should_stop()
    }
}

/// How an algorithm tells its caller the share that it has done. An error ends it.
pub type OnShare<'a> = &'a dyn Fn(f64) -> Result<(), Error>;

/// What an algorithm that can be shortened gets from its caller. By default it has all the time, and nobody listens.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// It does less work if that is needed to end by then.
    pub deadline: Deadline,
    /// It calls this between steps.
    pub progress: OnShare<'a>,
    /// It calls this when it does less.
    pub shortened: &'a dyn Fn(),
}

impl Watch<'_> {
    /// Whether further work has to be left out, since the deadline has passed. Ask only if there is some.
    pub fn is_out_of_time(&self) -> bool {
        self.deadline.has_passed().then(self.shortened).is_some()
    }

    /// The same for work that takes so many times as long as that since `began`.
    pub fn lacks_time_for(&self, times: f64, began: Instant) -> bool {
        (!self.deadline.allows(times, began)).then(self.shortened).is_some()
    }
}

impl Default for Watch<'_> {
    fn default() -> Self {
        Self { deadline: Deadline::default(), progress: &|_| Ok(()), shortened: &|| {} }
    }
}

/// Tells an observer the share done, and fails if it asks to stop.
pub fn report_share(observer: &mut dyn Observer, stage: &str, share: f64) -> Result<(), Error> {
    observer.progress(&Progress::new(stage, (share * PARTS as f64).round() as u64, PARTS));
    if observer.should_stop() { Err(Error::Stopped) } else { Ok(()) }
}
