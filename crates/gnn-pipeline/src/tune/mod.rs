//! A search for settings on validation rows, within a budget.

mod networks;
mod space;
mod trial;

use std::path::Path;
use std::time::{Duration, Instant};

use gnn_data::{AtomicFile, Dataset};
use gnn_recommend::archive::{Archive, Format, Writer};
pub use networks::NetworkData;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use space::Space;
use trial::Bench;

use crate::checkpoint::Identity;
use crate::error::{refuse_if, refuse_setting_if};
use crate::inputs::Loaded;
use crate::models::Method;
use crate::partition::Partition;
use crate::search::{highest, with_temperature};
use crate::session::Session;
use crate::training_set::TrainingSet;
use crate::{Error, Inputs, Job, Observer};

pub(crate) const FORMAT: Format = Format { kind: "tuning", version: 2, command: "tune" };

/// When a search ends. Both limits count what was done before a resume.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Budget {
    time: Duration,
    trials: usize,
}

impl Budget {
    /// No work starts after this time, but the first trial gets a score in any case.
    pub fn new(time: Duration) -> Self {
        Self { time, trials: usize::MAX }
    }

    /// At most this many trials. A search that this ends gives the same result on any run.
    pub fn trials(self, trials: usize) -> Self {
        Self { trials, ..self }
    }
}

/// What [`Job::tune`] found. It serialises as the object that `gnn tune --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The model's name.
    pub model: String,
    /// The settings that were given, and those of the best trial.
    pub settings: Map<String, Value>,
    /// That trial's validation score: the mean of Recall@20 and NDCG@20, or on a graph the accuracy, R² or AUC.
    pub score: f64,
    /// Every trial. The first has what a plain run would choose.
    pub trials: Vec<Trial>,
    /// Whether the observer ended the search.
    pub interrupted: bool,
    /// All that `gnn train --config` needs for that trial: the model, its settings, and the rules that say which rows count.
    #[serde(skip)]
    pub config: Map<String, Value>,
}

/// One trial of a [`Tuning`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The settings that the search varies.
    pub settings: Map<String, Value>,
    /// The validation scores in the course of training; none if it diverged.
    pub scores: Vec<f64>,
    /// Whether it was given up early, because it diverged or fell behind.
    pub dropped: bool,
    /// Its wall-clock time.
    pub seconds: f64,
}

impl Trial {
    /// The best of its scores, or 0.
    pub fn score(&self) -> f64 {
        highest(&self.scores).max(0.0)
    }
}

#[derive(Serialize, Deserialize)]
struct State {
    identity: Identity,
    trials: Vec<Trial>,
}

impl Job {
    /// Searches the settings that are not given. It sees the validation rows that [`run`](Self::run) would, and no test row.
    /// With a [`checkpoint`](Self::checkpoint) it keeps each finished trial, and can [`resume`](Self::resume).
    pub fn tune(
        &self,
        inputs: impl Into<Inputs>,
        budget: Budget,
        observer: &mut dyn Observer,
    ) -> Result<Tuning, Error> {
        self.check_tuning(budget)?;
        self.checkpoint.as_ref().map(AtomicFile::check).transpose()?;
        let Loaded { job, data, .. } = inputs.into().load(self, std::slice::from_ref(self), observer)?;
        // The inputs may have added rows, relations and settings.
        job.check_tuning(budget)?;
        job.as_checkpointed().search(data, budget, observer)
    }

    fn search(&self, data: Dataset, budget: Budget, observer: &mut dyn Observer) -> Result<Tuning, Error> {
        let rules = data.rules().settings();
        let (source, job) = (data.summary().source().to_owned(), Self { checkpoint: None, ..self.clone() });
        let training_set = TrainingSet::new(data, self, observer)?;
        let rows = Partition::new(self, &training_set, self.seed, 0)?.validation(self)?;
        let rows =
            rows.ok_or_else(|| Error::about(&source, "there are too few rows to compare settings on"))?;
        let identity = Identity::of(self, &[training_set.all.pattern(), rows.train()], &training_set);
        let mut state = self.start_tuning(identity, observer)?;
        let save = |state: &State| {
            self.checkpoint.iter().try_for_each(|path| Writer::default().save(path, FORMAT, state))
        };
        save(&state)?;

        let spent = Duration::try_from_secs_f64(state.trials.iter().map(|trial| trial.seconds).sum())
            .unwrap_or(Duration::MAX);
        let (started, left) = (Instant::now(), budget.time.saturating_sub(spent));
        let mut session = Session::new(&job, &training_set, observer, 0);
        session.values = rows.values();
        // The result pins every setting, so a search that began below a plain run's choices could end below them.
        let start = match (state.trials.first(), self.kind.method) {
            (Some(first), _) => first.settings.clone(),
            (None, Method::Classical(model)) => {
                let data = &mut session.training_data(rows.train());
                model.choose(&mut session, data, &rows)?.0.given()
            }
            (None, _) => with_temperature(&mut session, self.with_preset(), &rows)?.given(),
        };
        let (space, mut lead) = (Space::of(self, rows.train(), start)?, started.elapsed().as_secs_f64());
        let mut bench = Bench::new(&rows, || started.elapsed() >= left);
        while state.trials.is_empty()
            || (state.trials.len() < budget.trials && started.elapsed() < left && !session.stopped)
        {
            let Some(settings) = space.propose(&state.trials, self.seed.named("tuning")) else {
                session.observer.note("every setting near the best has been tried");
                break;
            };
            let (mut attempt, is_whole) = bench.run(&mut session, settings, &state.trials)?;
            attempt.seconds += std::mem::take(&mut lead);
            if is_whole || state.trials.iter().all(|earlier| earlier.score() < attempt.score()) {
                let verdict = if attempt.dropped { ", dropped" } else { "" };
                let settings =
                    Vec::from_iter(attempt.settings.iter().map(|(name, value)| format!("{name} {value}")))
                        .join(", ");
                session.observer.note(&format!(
                    "trial {}: {:.4}{verdict} ({settings})",
                    state.trials.len() + 1,
                    attempt.score()
                ));
                state.trials.push(attempt);
            }
            if !is_whole {
                break;
            }
            save(&state)?;
        }
        let best = space::best(&state.trials).filter(|best| !best.scores.is_empty()).ok_or(Error::Stopped)?;
        let (mut settings, score) = (self.settings.given(), best.score());
        settings.extend(best.settings.clone());
        let mut config = Map::from_iter([("model".to_owned(), self.kind.name().into())]);
        config.extend(settings.clone().into_iter().chain(rules));
        config.extend(self.repeat.then(|| ("repeat".into(), true.into())));
        Ok(Tuning {
            model: self.kind.name().into(),
            settings,
            score,
            trials: state.trials,
            interrupted: session.stopped,
            config,
        })
    }

    /// Fails as [`tune`](Self::tune) would for these options, before any data is read.
    pub fn check_tuning(&self, budget: Budget) -> Result<(), Error> {
        Self { checkpoint: None, resume: false, ..self.clone() }.check()?;
        refuse_if(
            self.kind.predicts_ratings(),
            "tuning is for ranking models; training a model of ratings chooses the penalty and the epochs itself",
        )?;
        refuse_if(
            self.kind.is_blend(),
            "tune the parts of a blend one by one; it chooses their weights itself",
        )?;
        let has_settings =
            !matches!(self.kind.method, Method::Classical(model) if model.hyperparameters.is_empty());
        refuse_if(!has_settings, format!("{} has no setting to tune", self.kind.name()))?;
        refuse_if(
            self.epochs.is_some() || self.runs.or(self.folds).is_some(),
            "a tuning has no `epochs`, `runs` or `folds`",
        )?;
        self.check_resume()?;
        refuse_setting_if(budget.trials == 0, "trials", "must be above 0")?;
        refuse_setting_if(budget.time.is_zero(), "budget", "must be above 0")
    }

    /// The checkpoint's trials if the job resumes. Any other file in its place is an error.
    fn start_tuning(&self, identity: Identity, observer: &mut dyn Observer) -> Result<State, Error> {
        let open = |path: &Path| Archive::open::<State>(path, FORMAT).map(|(_, state)| state);
        match self.checkpoint.as_deref() {
            Some(path) if self.resume => {
                let state = open(path)?;
                return identity.require(&state.identity, path).map(|()| state);
            }
            Some(path) if path.metadata().is_ok_and(|file| file.len() > 0) => {
                open(path)?;
                observer.note("starting afresh, which replaces the checkpoint; `resume` would go on from it");
            }
            _ => {}
        }
        Ok(State { identity, trials: Vec::new() })
    }
}
