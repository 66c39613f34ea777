//! Takes a trainer's steps, with progress, checkpoints and stopping.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gnn_data::{InteractionWeighting, Interactions};
use gnn_graph::{Deadline, Pattern, Seed};
use gnn_kernels::release_free_memory;
use gnn_models::{Settings, Snapshot, Trainer};
use gnn_recommend::{Clock, Sequences, TrainingData};

use crate::checkpoint::Checkpoint;
use crate::details::Curves;
use crate::training_set::TrainingSet;
use crate::{Error, Job, Observer, Progress};

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(60);
/// The half-life of the popularity in the score of `auto`'s graph model, as a share of all events.
const TREND: f32 = 0.1;

/// One job's state, over all of its runs.
pub(crate) struct Session<'a> {
    pub job: &'a Job,
    pub training_set: &'a TrainingSet,
    pub observer: &'a mut dyn Observer,
    /// The seed and state of the current run.
    pub seed: Seed,
    pub checkpoint: Checkpoint,
    pub stopped: bool,
    /// That of the current stage.
    pub deadline: Deadline,
    pub curves: Curves,
    /// The rows of the current stage with their times and amounts, if the job weighs them.
    pub values: Option<Arc<Interactions>>,
    runs_left: u64,
    steps_before_run: u64,
    steps: u64,
    saved: Instant,
}

impl<'a> Session<'a> {
    pub fn new(
        job: &'a Job,
        training_set: &'a TrainingSet,
        observer: &'a mut dyn Observer,
        runs: usize,
    ) -> Self {
        let (checkpoint, saved, runs_left) = (Checkpoint::default(), Instant::now(), runs as u64);
        Self {
            job,
            training_set,
            observer,
            seed: job.seed,
            checkpoint,
            stopped: false,
            deadline: Deadline::default(),
            curves: Curves::default(),
            values: None,
            runs_left,
            steps_before_run: 0,
            steps: 0,
            saved,
        }
    }

    pub fn start_run(&mut self, seed: Seed, checkpoint: Checkpoint) {
        (self.seed, self.checkpoint, self.steps_before_run) = (seed, checkpoint, self.steps);
        self.runs_left -= 1;
    }

    /// Lets `work` see this run as that of a blend's part, which has its own `deadline`.
    pub fn as_part<T>(&mut self, job: &Job, deadline: Deadline, work: impl FnOnce(&mut Session) -> T) -> T {
        let has_checkpoint = job.checkpoint.is_some();
        let mut part = Session {
            job,
            observer: &mut *self.observer,
            checkpoint: if has_checkpoint {
                std::mem::take(&mut self.checkpoint)
            } else {
                Checkpoint::default()
            },
            curves: std::mem::take(&mut self.curves),
            values: self.values.clone(),
            deadline,
            ..*self
        };
        let result = work(&mut part);
        (self.stopped, self.steps, self.curves) = (part.stopped, part.steps, part.curves);
        if has_checkpoint {
            self.checkpoint = part.checkpoint;
        }
        result
    }

    /// Says which rows the next fits learn from.
    pub fn learn_from(&mut self, rows: &Interactions) {
        self.values = self.job.weighs_rows().then(|| rows.clone().into());
    }

    /// The weight of each of those rows, if the job has weights.
    pub fn weights(&self) -> Option<Vec<f32>> {
        self.job.weighting().weights(self.values.as_ref()?)
    }

    /// Those rows, as a classical model takes them.
    pub fn training_data<'r>(&self, rows: &'r Pattern) -> TrainingData<'r> {
        let mut data = TrainingData::new(rows, self.weights(), self.seed.named("training"));
        data.is_weighted = !InteractionWeighting::of(&self.job.settings.given(), false).is_even();
        let values = self.values.clone().filter(|_| self.job.kind.traits().reads_sequences);
        data.interactions =
            values.map(|rows| if rows.is_ordered() { rows.timed().into_owned().into() } else { rows });
        data
    }

    /// A trainer at the stage's own snapshot if there is one, or else at `start`, or else at random weights.
    pub fn trainer<'r>(
        &self,
        stage: &str,
        settings: &Settings,
        rows: &'r Pattern,
        start: Option<&Snapshot>,
    ) -> Result<Trainer<'r>, Error> {
        let (weights, seed) = (self.weights(), self.seed.named("training"));
        let side = self.training_set.graph_beside(self.job, rows);
        let trainer = match self.values.as_ref().filter(|_| self.job.kind.traits().reads_sequences) {
            Some(values) => {
                Trainer::sequential(settings, rows, Sequences::of(values), seed, self.job.backend)
            }
            None => {
                Trainer::typed(settings, rows, weights.as_deref(), side.as_deref(), seed, self.job.backend)
            }
        };
        let mut trainer = trainer.map_err(Error::of_settings)?;
        if let Some(values) =
            self.values.as_ref().filter(|rows| self.job.serves_ranker && rows.is_sequential())
        {
            let values = &*values.timed();
            trainer.follow_demand(Clock::new(values).demand(values, TREND));
        }
        if let Some(snapshot) = self.checkpoint.snapshots.get(stage).or(start) {
            trainer.restore(snapshot)?;
        }
        release_free_memory();
        Ok(trainer)
    }

    /// Steps until the trainer has taken `until`, and returns false if stopped or out of time before. The run is expected to
    /// need `later` more steps afterwards.
    pub fn advance(
        &mut self,
        stage: &str,
        trainer: &mut Trainer,
        until: u64,
        later: u64,
    ) -> Result<bool, Error> {
        while trainer.steps() < until {
            if self.stopped || (self.deadline.has_passed() && trainer.steps() > 0) {
                return Ok(false);
            }
            self.stopped = self.observer.should_stop();
            if self.stopped || self.saved.elapsed() > BETWEEN_CHECKPOINTS {
                self.save(stage, trainer)?;
                continue;
            }
            let earlier = trainer.loss();
            trainer.step()?;
            self.steps += 1;
            if let Some(loss) = trainer.loss().filter(|&loss| Some(loss) != earlier) {
                let epochs = trainer.steps() as f64 / trainer.steps_per_epoch() as f64;
                self.curves.add_loss(self.job.kind.name(), stage, epochs, loss);
            }
            let in_run = self.steps - self.steps_before_run + (until - trainer.steps()) + later;
            let expected_steps = self.steps_before_run + in_run.saturating_mul(1 + self.runs_left);
            let progress = Progress::new(stage, self.steps, expected_steps);
            self.observer.progress(&progress.training(trainer.epochs(), trainer.loss()));
        }
        Ok(true)
    }

    /// Writes the checkpoint, if the job has one, with the trainer as the stage's snapshot.
    pub fn save(&mut self, stage: &str, trainer: &Trainer) -> Result<(), Error> {
        if let Some(path) = &self.job.checkpoint {
            self.checkpoint.snapshots.remove(stage);
            self.checkpoint.snapshots.insert(stage.into(), trainer.snapshot()?);
            self.checkpoint.save(path)?;
        }
        self.saved = Instant::now();
        Ok(())
    }
}
