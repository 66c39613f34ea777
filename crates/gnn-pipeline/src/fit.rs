//! From rows to a fitted model: decide how long and with what to train, then train on any superset of the rows.

use std::ops::Range;
use std::time::Instant;

use gnn_data::Interactions;
use gnn_graph::Pattern;
use gnn_graph::memory::machine_memory;
use gnn_models::recommenders::Layers;
use gnn_models::{Loss, Settings, Snapshot, Trainer, Weights};
use gnn_recommend::{Aspects, ContentMap, DotProduct, Scorer, Trained};
use serde_json::{Map, Value};

use crate::blend::Mixture;
use crate::classical::Classical;
use crate::content::{CAUTIOUS, Mixer};
use crate::folds::folds;
use crate::models::Method;
use crate::parts::Validated;
use crate::search::{is_brief, refit_steps, search};
use crate::session::Session;
use crate::training_set::TrainingSet;
use crate::validation::Validation;
use crate::{Error, Job};

/// Up to so many rows, a model that cannot be validated is held back from learning them by heart.
pub(crate) const FEW_ROWS: usize = 5000;

/// An update leaves a batch of up to so many rows as it is.
const LEAST_CUT_BATCH: usize = 4096;

/// How a run's final models are made.
pub(crate) enum Plan {
    Classical(Classical, Box<Settings>),
    Blend(Mixture),
    Neural(Box<Training>),
    /// Without validation rows, the choices wait for the first fit, whose rows the session then has to hold.
    Open,
}

pub(crate) struct Training {
    settings: Settings,
    start: Option<Snapshot>,
    length: Length,
    /// Whether it has the batches and the spectral start of a brief search.
    is_brief: bool,
    /// The weights that the previous fit ended with, in case the next is stopped before it gets as far.
    previous: Option<Snapshot>,
    first_fit_steps: Option<u64>,
}

#[derive(Clone, Copy)]
enum Length {
    /// At a constant learning rate, so that a longer job passes through the end of a shorter one.
    Epochs(u64),
    /// On from the best state on the validation rows, with the learning rate falling to zero in the end.
    Refit,
    /// For data too small to validate on.
    Fixed { is_small: bool },
    /// So many steps from the start, of which the last are `cooling`.
    Again { steps: u64, cooling: u64 },
    /// So many epochs more for the weights of a finished model, which has done `done`.
    Further { done: u64, epochs: u64 },
}

impl Length {
    /// Lets the learning rate fall to zero by the end of these steps.
    fn cool(self, trainer: &mut Trainer, Range { start, end }: Range<u64>, is_brief: bool) {
        let from = match self {
            Self::Epochs(_) => return,
            Self::Again { cooling, .. } => end - cooling,
            // From a third of the rate, which moves the new rows and leaves the rest in place.
            Self::Further { .. } => end.saturating_sub((end - start).saturating_mul(3)),
            Self::Refit if is_brief => start,
            Self::Refit | Self::Fixed { .. } => start.midpoint(end),
        };
        trainer.linear_decay(from..end);
    }
}

pub(crate) struct Fitted {
    pub scorer: Scorer,
    pub weights: Weights,
    pub aspects: Option<Aspects>,
    /// One for each part.
    pub maps: Vec<Option<ContentMap>>,
    pub settings: Map<String, Value>,
    pub epochs: u64,
    pub steps: u64,
    pub skipped_users: usize,
}

impl Plan {
    /// Fails if fitting `rows` would pass the machine's memory or the backend's limits.
    pub fn check_fits(job: &Job, training_set: &TrainingSet, rows: &Pattern) -> Result<(), Error> {
        Self::check_fits_beside(job, training_set, rows, 0)
    }

    /// The same while so many more `bytes` are in use.
    pub fn check_fits_beside(
        job: &Job,
        training_set: &TrainingSet,
        rows: &Pattern,
        bytes: u64,
    ) -> Result<(), Error> {
        let Method::Neural(_) = job.kind.method else {
            return job
                .parts()?
                .iter()
                .try_for_each(|part| Self::check_fits_beside(part, training_set, rows, bytes));
        };
        // The job itself holds the rows with their values, and a selection of them, which has values only if they count.
        let (all, size) = (&training_set.all, |is_there: bool, size: u64| u64::from(is_there) * size);
        let values = size(all.times().is_some(), 8)
            + size(all.ratings().is_some(), 4)
            + size(all.counts().is_some(), 4);
        let of_a_row = if job.weighs_rows() || job.repeat { 32 } else { 9 + values };
        let (settings, side) = (job.with_preset(), training_set.graph_for(job));
        let footprint = Trainer::footprint(&settings, rows, side, job.backend).map_err(Error::of_settings)?;
        let needed = footprint.total
            + size(job.checkpoint.is_some(), footprint.snapshot())
            + of_a_row * rows.entries() as u64
            + all.log_bytes()
            + bytes;
        match machine_memory() {
            Some(available) if needed > available => Err(Error::Memory { needed, available }),
            _ => Ok(()),
        }
    }

    /// Makes the choices that the job leaves open. `fits` is the number of models that will follow. `validated` gets the
    /// model of those choices that has not learnt from the validation rows.
    pub fn choose(
        session: &mut Session,
        validation: Option<&Validation>,
        fits: u64,
        validated: Option<&mut Validated>,
    ) -> Result<Self, Error> {
        let settings = session.job.with_preset();
        let (settings, start, length) = match (session.job.kind.method, session.job.epochs, validation) {
            (Method::Classical(model), _, None) if model.left_open(&settings).next().is_none() => {
                return Ok(Self::Classical(model, settings.into()));
            }
            (Method::Blend { .. } | Method::Classical(_), _, None) => return Ok(Self::Open),
            (Method::Blend { .. }, _, Some(rows)) => {
                return Mixture::choose(session, rows, fits).map(Self::Blend);
            }
            (Method::Classical(model), _, Some(rows)) => {
                let data = &mut session.training_data(rows.train());
                // A choice needs two fits.
                data.seconds_allowed =
                    validated.as_ref().map_or(session.deadline.left() / 2.0, |own| own.seconds_allowed);
                data.is_optional = validated.as_ref().is_none_or(|own| own.is_optional);
                let (settings, seconds) = match model.choose(session, data, rows) {
                    Err(Error::Recommend(gnn_recommend::Error::TooSlow)) if validated.is_none() => {
                        session
                            .observer
                            .note("`budget` leaves no time to choose settings, so the defaults are used");
                        (model.filled(&settings, rows.train())?, 0.0)
                    }
                    chosen => chosen?,
                };
                if let Some(validated) = validated.filter(|_| !session.stopped) {
                    // This fit may find most of its work in the cache, which later ones will not.
                    validated.add(seconds, || model.fit(data, &settings))?;
                }
                return Ok(Self::Classical(model, settings.into()));
            }
            (_, Some(epochs), _) => (settings, None, Length::Epochs(epochs)),
            (_, None, Some(rows)) => {
                let (settings, best) = search(session, settings, rows, fits)?;
                if let Some(validated) = validated.filter(|_| !session.stopped) {
                    validated.add(0.0, || {
                        let scorer =
                            session.trainer("validated", &settings, rows.train(), Some(&best))?.scorer()?;
                        Ok(Mixer::apply(session, scorer, rows.train(), &settings)?.0)
                    })?;
                }
                (settings, Some(best), Length::Refit)
            }
            (_, None, None) => {
                session.observer.note("too few rows to validate on, so training follows a fixed schedule");
                let all = session.training_set.all.pattern();
                // A checkpoint of format 1 goes on with the defaults that it began with.
                let is_small = all.entries() <= FEW_ROWS && !session.job.is_format_1;
                let mut settings = if is_small { settings.for_few_rows(all) } else { settings };
                if session.training_set.content.is_some() && !settings.given().contains_key("content") {
                    settings = settings.content(CAUTIOUS);
                }
                (settings, None, Length::Fixed { is_small })
            }
        };
        let is_brief = start.is_some() && is_brief(session);
        Ok(Self::Neural(Box::new(Training {
            settings,
            start,
            length,
            is_brief,
            previous: None,
            first_fit_steps: None,
        })))
    }

    /// Makes those choices by cross-validation on `folds` of `rows`, if there are any.
    pub fn choose_by_folds(
        session: &mut Session,
        rows: &Pattern,
        folds: &[Validation],
    ) -> Result<Self, Error> {
        let settings = session.job.with_preset();
        Ok(match session.job.kind.method {
            Method::Blend { .. } => Self::Blend(Mixture::choose_by_folds(session, rows, folds)?),
            Method::Classical(model) if folds.is_empty() => {
                if model.left_open(&settings).next().is_some() {
                    session.observer.note("too few rows to validate on, so the default settings are used");
                }
                Self::Classical(model, settings.into())
            }
            Method::Classical(model) => {
                Self::Classical(model, model.choose_by_folds(session, rows, folds)?.into())
            }
            _ => Self::choose(session, None, 0, None)?,
        })
    }

    /// Those of one model, as far as they are given or chosen.
    pub fn settings(&self) -> Map<String, Value> {
        match self {
            Self::Classical(_, settings) => settings.given(),
            Self::Neural(training) => training.settings.given(),
            Self::Blend(_) | Self::Open => Map::new(),
        }
    }

    /// Goes on from the weights of a model that has done so many epochs.
    pub fn warm_start(settings: Settings, start: Snapshot, done: u64, epochs: u64) -> Self {
        Self::Neural(Box::new(Training {
            settings,
            start: Some(start),
            length: Length::Further { done, epochs },
            is_brief: false,
            previous: None,
            first_fit_steps: None,
        }))
    }

    /// Lets the next fit forget all rows, and take the course of the first one.
    pub fn start_over(&mut self) {
        match self {
            Self::Classical(..) | Self::Open => {}
            Self::Blend(mixture) => mixture.parts.iter_mut().for_each(|part| part.1.start_over()),
            Self::Neural(training) => {
                (training.start, training.previous) = (None, None);
                if let (Some(steps), Length::Refit) = (training.first_fit_steps, training.length) {
                    // About the share of all steps over which a refit cools.
                    let cooling = if training.is_brief { steps / 2 } else { steps / 5 };
                    training.length = Length::Again { steps, cooling };
                }
            }
        }
    }

    /// Does `work` without the vectors of a model that has learnt from `rows`, if one propagation gives them again. That takes a
    /// table off the peak of another fit.
    pub fn without_vectors<T>(
        &mut self,
        session: &mut Session,
        (fitted, rows): (&mut Fitted, &Interactions),
        work: impl FnOnce(&mut Self, &mut Session, &Fitted) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let is_propagated =
            session.job.kind.encoder().is_some_and(|encoder| encoder.layers == Layers::Propagated);
        let settings = match self {
            Self::Neural(training) if is_propagated => training.settings.clone(),
            _ => return work(self, session, fitted),
        };
        fitted.scorer = DotProduct::of_totals(0, &[])?.into();
        let result = work(self, session, fitted)?;
        self.start_over();
        session.learn_from(rows);
        let weights = Snapshot::new(fitted.steps, fitted.weights.clone());
        let scorer = session.trainer("vectors", &settings, rows.pattern(), Some(&weights))?.scorer()?;
        fitted.scorer = Mixer::apply(session, scorer, rows.pattern(), &settings)?.0;
        Ok(result)
    }

    /// Fits `rows`, with `fits_left` more to come. A stopped session takes no steps, and gives the best model
    /// so far with the graph of `rows`.
    pub fn fit(
        &mut self,
        session: &mut Session,
        stage: &str,
        rows: &Pattern,
        fits_left: u64,
    ) -> Result<Fitted, Error> {
        match self {
            Self::Open => {
                *self = Self::choose_by_folds(session, rows, &folds(session))?;
                self.fit(session, stage, rows, fits_left)
            }
            Self::Neural(training) => training.fit(session, stage, rows, fits_left),
            Self::Blend(mixture) => mixture.fit(session, stage, rows, fits_left),
            Self::Classical(model, settings) => {
                let settings = model.filled(settings, rows)?;
                let data = &mut session.training_data(rows);
                data.seconds_allowed = session.deadline.left();
                let scorer = model.fit(data, &settings)?;
                if data.lacked_time() {
                    session
                        .observer
                        .note(&format!("{stage}: `budget` shortened the fit of {}", session.job.kind.name()));
                }
                let (weights, settings) = (Weights::default(), settings.given());
                Ok(Fitted {
                    scorer,
                    weights,
                    aspects: None,
                    maps: vec![None],
                    settings,
                    epochs: 0,
                    steps: 0,
                    skipped_users: 0,
                })
            }
        }
    }
}

impl Fitted {
    /// `rows` are those that it has learnt from.
    pub fn trained<'a>(&'a self, rows: &'a Interactions) -> Trained<'a> {
        Trained { scorer: &self.scorer, settings: &self.settings, rows }
    }
}

impl Training {
    fn fit(
        &mut self,
        session: &mut Session,
        stage: &str,
        rows: &Pattern,
        fits_left: u64,
    ) -> Result<Fitted, Error> {
        if let (Some(start), Length::Further { done, .. }) = (&mut self.start, self.length) {
            let batch = self.settings.for_rows(rows)?.given()["batch"].as_u64().unwrap_or(1);
            // An update is a few epochs long, and needs more than a step or two in each.
            let batch = batch.min(rows.entries().div_ceil(8).max(LEAST_CUT_BATCH) as u64);
            self.settings = self.settings.clone().batch(batch as usize);
            start.steps = done.saturating_mul((rows.entries() as u64).div_ceil(batch));
        }
        let settings =
            if self.is_brief { self.settings.for_large_graph(rows) } else { self.settings.clone() };
        let mut trainer = session.trainer(stage, &settings, rows, self.start.as_ref())?;
        if self.is_brief && trainer.steps() == 0 {
            trainer.restore(&trainer.spectral_start()?)?;
        }
        let first = self.start.as_ref().map_or(0, |start| start.steps);
        // Its memory is of more use to the last fit.
        self.start.take_if(|_| fits_left == 0);
        let mut last = match self.length {
            Length::Epochs(epochs) => epochs.saturating_mul(trainer.steps_per_epoch()),
            Length::Refit => first + refit_steps(first, &trainer, self.is_brief),
            Length::Again { steps, .. } => steps,
            Length::Further { epochs, .. } => {
                first.saturating_add(epochs.saturating_mul(trainer.steps_per_epoch()))
            }
            Length::Fixed { is_small: true }
                if let Some(steps) = session.job.kind.encoder().and_then(|own| own.steps_for_few_rows) =>
            {
                steps
            }
            Length::Fixed { .. } if trainer.reads_sequences() => 10 * trainer.steps_per_epoch().max(10),
            Length::Fixed { .. } if trainer.objective() == Loss::Bpr => 500,
            Length::Fixed { .. } if trainer.settings().given().contains_key("temperature") => 48,
            Length::Fixed { .. } => 200,
        };
        if trainer.steps() > last {
            let done = trainer.epochs();
            return Err(Error::Resume(format!(
                "the checkpoint is already past `epochs`: it has done {done}"
            )));
        }
        let (began, from, planned) = (Instant::now(), trainer.steps(), last);
        let (is_whole, last) = loop {
            self.length.cool(&mut trainer, first..last, self.is_brief);
            // Under a deadline, the pace so far says where the training and its cooling end.
            let until = if session.deadline.is_set() { last.min(trainer.steps() + 1) } else { last };
            let is_there =
                session.advance(stage, &mut trainer, until, fits_left * (last - first) + last - until)?;
            if !is_there || until == last {
                break (is_there, last);
            }
            last = planned.min(until.saturating_add(session.deadline.steps_left(until - from, began)));
        };
        if is_whole {
            session.save(stage, &trainer)?;
        } else if let Some(previous) = self.previous.take() {
            // Weights that go on from the previous ones are worse than those until the rate has mostly fallen.
            let is_unsettled = self.is_brief && trainer.steps() < last - (last - first) / 4;
            if is_unsettled || previous.steps > trainer.steps() {
                trainer.restore(&previous)?;
            }
        }
        if trainer.steps() == 0 {
            return Err(Error::Stopped);
        }
        trainer.forget_optimiser();
        let (scorer, weights, steps) = (trainer.scorer()?, trainer.weights()?, trainer.steps());
        self.previous = Some(Snapshot::new(steps, weights.clone()));
        self.first_fit_steps.get_or_insert(steps);
        // A fit that was brief or cut short leaves the next one more to gain by going on than by starting again.
        let is_cut_short = session.deadline.is_set() && (last < planned || !is_whole);
        if (self.is_brief || is_cut_short) && self.start.is_some() {
            self.start.clone_from(&self.previous);
        }
        let mut settings = trainer.settings().given();
        settings.retain(|name, _| session.job.kind.has(name));
        let (aspects, epochs, skipped_users) =
            (trainer.aspects()?, trainer.epochs(), trainer.skipped_users());
        drop(trainer);
        let (scorer, map) = Mixer::apply(session, scorer, rows, &self.settings)?;
        Ok(Fitted { scorer, weights, aspects, maps: vec![map], settings, epochs, steps, skipped_users })
    }
}
