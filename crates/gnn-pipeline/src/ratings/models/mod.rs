//! The models of ratings, each with its settings, defaults and training.

pub mod bayesian_fm;
pub mod biases;
pub mod factorisation;
pub mod gcmc;

use gnn_graph::Seed;
use gnn_models::Backend;
use gnn_recommend::ratings::{Factors, Predictor, Ratings};
use serde_json::{Map, Value};

use super::config::ResolvedConfig;
use crate::Error;

type Given = Map<String, Value>;
type Started<'a> = Result<Box<dyn Learner + 'a>, Error>;

/// A model of ratings.
#[derive(Debug)]
pub(crate) struct Rater {
    pub name: &'static str,
    pub summary: &'static str,
    /// The names of its settings, in groups that models share.
    settings: &'static [&'static [&'static str]],
    /// An object of the settings that have a default.
    pub(super) defaults: fn() -> Value,
    /// Whether the given settings belong together.
    pub check: fn(&Given) -> Result<(), Error>,
    /// What cannot do without times under the given settings, as a message calls it.
    pub needs_times: fn(&Given) -> Option<&'static str>,
    /// Whether it learns from times where there are any, although it does not need them.
    pub takes_times: bool,
    /// The model that takes its place in the default blend, for data without times.
    pub(super) without_times: Option<&'static Self>,
    pub(super) epochs: u64,
    /// For data that is too small to validate on.
    pub(super) epochs_for_few_rows: u64,
    /// `None` if more epochs do no harm.
    pub(super) early_stopping: Option<EarlyStopping>,
    pub(super) start: for<'a> fn(&ResolvedConfig, Ratings<'a>, Seed, Backend) -> Started<'a>,
}

impl Rater {
    pub fn has(&self, setting: &str) -> bool {
        self.settings.iter().any(|group| group.contains(&setting))
    }
}

/// How a model's epochs are chosen on validation rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct EarlyStopping {
    /// The epochs between scores.
    pub interval: u64,
    /// The scores in a row that may fail to be the best.
    pub patience: usize,
    pub most_epochs: u64,
}

/// A model in training.
pub(super) trait Learner {
    /// Returns the loss, if it is known.
    fn epoch(&mut self) -> Result<Option<f32>, Error>;

    /// `None` if training has diverged.
    fn predictor(&self) -> Result<Option<Predictor>, Error>;
}

fn if_finite(factors: Factors) -> Option<Predictor> {
    factors.is_finite().then(|| factors.into())
}
