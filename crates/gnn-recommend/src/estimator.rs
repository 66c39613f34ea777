//! Models that are computed in closed form, or by a solver of their own.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gnn_data::Interactions;
use gnn_graph::{Csr, Pattern, Seed};

use crate::{Error, Scorer};

/// A model's hyperparameters, by name.
pub type Values = BTreeMap<String, f64>;

/// A model with its settings. Jobs choose those on validation data, and test, compare, blend, save and update what it fits.
pub trait Estimator {
    /// What `--model` calls it.
    const NAME: &'static str;
    /// What it is, in a few words.
    const SUMMARY: &'static str;
    /// Its settings, in the order in which they are chosen.
    const HYPERPARAMETERS: &'static [Hyperparameter] = &[];
    /// What it makes of the data, and what its scores allow.
    const TRAITS: Traits = Traits::USUAL;

    /// `values` has each of its hyperparameters, within its range.
    fn new(values: &Values) -> Self;

    /// Learns from `data`. The result must not depend on the number of threads.
    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error>;
}

/// What a job has to know of an [`Estimator`]. Write only what differs, and end with `..Traits::USUAL`.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Whether the settings `weighted` and `decay` apply.
    pub takes_weights: bool,
    /// Whether a pair weighs by its number of events, unless it is `weighted`. Its scorer has to
    /// [say the same](crate::StoredScorer::counts_events).
    pub counts_events: bool,
    /// Whether it reads [`TrainingData::interactions`], for their times and order.
    pub reads_sequences: bool,
    /// Whether it cannot do without times or an order. It is then validated and tested on the latest rows, unless a job has another split.
    pub needs_times: bool,
    /// Whether it ranks by an inner product alone, as approximate search needs.
    pub scores_by_vectors: bool,
    /// Whether it serves what no other part of a blend does, so that it stays even under a short budget.
    pub is_essential: bool,
}

impl Traits {
    /// Only `takes_weights`.
    pub const USUAL: Self = Self {
        takes_weights: true,
        counts_events: false,
        reads_sequences: false,
        needs_times: false,
        scores_by_vectors: false,
        is_essential: false,
    };
    /// Those of a model that learns from [times](TrainingData::timed), and not from weights.
    pub const OF_TIME: Self =
        Self { takes_weights: false, reads_sequences: true, needs_times: true, ..Self::USUAL };
}

/// The index in a grid that suits some interactions, and the values that are given or come before.
pub type Start = fn(&Pattern, &Values) -> usize;

/// A setting, and the values worth trying.
#[derive(Debug)]
#[non_exhaustive]
pub struct Hyperparameter {
    /// Its flag has hyphens for its underscores.
    pub name: &'static str,
    /// What a user may give.
    pub range: RangeInclusive<f64>,
    /// Ascending.
    pub grid: &'static [f64],
    /// Its default, and where a search begins.
    pub start: Start,
    /// Whether every run chooses it on validation data, and not only a tuning.
    pub is_validated: bool,
}

impl Hyperparameter {
    /// One that every run chooses.
    pub const fn validated(
        name: &'static str,
        range: RangeInclusive<f64>,
        grid: &'static [f64],
        start: Start,
    ) -> Self {
        Self { name, range, grid, start, is_validated: true }
    }

    /// One that stays at its start, except in a tuning.
    pub const fn fixed(
        name: &'static str,
        range: RangeInclusive<f64>,
        grid: &'static [f64],
        start: Start,
    ) -> Self {
        Self { name, range, grid, start, is_validated: false }
    }
}

/// What an [`Estimator`] learns from. Several fits with different settings may get the same one in turn.
#[non_exhaustive]
pub struct TrainingData<'a> {
    /// Users × items.
    pub seen: &'a Pattern,
    /// The same with weights above 0.
    pub weights: Csr,
    /// Whether those come from the settings `weighted` or `decay`.
    pub is_weighted: bool,
    /// The same with their times, or [stand-ins](Interactions::timed), for a model that [asks for them](Traits::reads_sequences).
    pub interactions: Option<Arc<Interactions>>,
    /// The source of every random choice.
    pub seed: Seed,
    /// Whether a fit must have the bits that it would have without the fits before it.
    pub is_independent: bool,
    /// For one fit. See [`has_time_for`](Self::has_time_for).
    pub seconds_allowed: f64,
    /// Whether the job can do without a fit that takes longer.
    pub is_optional: bool,
    lacked_time: AtomicBool,
    cache: Option<Arc<dyn Any + Send + Sync>>,
}

impl<'a> TrainingData<'a> {
    /// `weights` has one for each entry of `seen`, unless all are 1.
    pub fn new(seen: &'a Pattern, weights: Option<Vec<f32>>, seed: Seed) -> Self {
        let weights = Csr::on(seen, weights);
        Self {
            seen,
            weights,
            is_weighted: false,
            interactions: None,
            seed,
            is_independent: false,
            seconds_allowed: f64::INFINITY,
            is_optional: false,
            lacked_time: AtomicBool::new(false),
            cache: None,
        }
    }

    /// The [`interactions`](Self::interactions). Fails unless they have times.
    pub fn timed(&self) -> Result<Arc<Interactions>, Error> {
        let rows = self.interactions.clone().filter(|rows| rows.times().is_some());
        rows.ok_or_else(|| {
            Error::Mismatch(
                "this model needs times; name their column with `time_column`, or pass `ordered`".into(),
            )
        })
    }

    /// Whether a fit may take so many `seconds` in all. If not, it has to [do less](Self::do_less).
    pub fn has_time_for(&self, seconds: f64) -> Result<bool, Error> {
        if seconds < self.seconds_allowed { Ok(true) } else { self.do_less().map(|()| false) }
    }

    /// Records that a fit is shortened for lack of time. An optional one fails with [`Error::TooSlow`] instead.
    pub fn do_less(&self) -> Result<(), Error> {
        self.lacked_time.store(true, Ordering::Relaxed);
        if self.is_optional { Err(Error::TooSlow) } else { Ok(()) }
    }

    /// Whether a fit has been told to do less.
    pub fn lacked_time(&self) -> bool {
        self.lacked_time.load(Ordering::Relaxed)
    }

    /// What an earlier fit computed, if it `suits` this one. Otherwise what `compute` gives, which is kept in its place.
    pub fn cached<T: Any + Send + Sync>(
        &mut self,
        suits: impl FnOnce(&T) -> bool,
        compute: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<Arc<T>, Error> {
        let earlier = self.cache.take().and_then(|value| value.downcast::<T>().ok());
        let value = match earlier.filter(|value| suits(value)) {
            Some(value) => value,
            None => Arc::new(compute(self)?),
        };
        self.cache = Some(value.clone());
        Ok(value)
    }
}
