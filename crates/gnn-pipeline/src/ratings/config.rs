//! A rating model with its defaults filled in.

use gnn_graph::Seed;
use gnn_models::Backend;
use gnn_recommend::ratings::Ratings;
use serde_json::{Map, Value};

use super::models::{Learner, Rater};
use crate::{Error, Job};

/// A model other than a blend, with every setting filled in.
#[derive(Clone, Debug)]
pub(super) struct ResolvedConfig {
    pub model: &'static Rater,
    /// What reports and model files say: those that it has, without the ones that follow `l2`.
    pub settings: Map<String, Value>,
    /// Whether `l2` is left to validation, and plays a part.
    pub chooses_l2: bool,
    pub epochs: u64,
    /// Whether the epochs are given, or chosen on validation rows.
    pub is_settled: bool,
}

impl ResolvedConfig {
    pub fn new(job: &Job) -> Self {
        let (model, given) = (job.kind.rater().expect("it predicts ratings"), job.settings.given());
        let is_given = |name: &str| given.contains_key(name);
        let chooses_l2 = model.has("l2") && !is_given("l2") && !(is_given("user_l2") && is_given("item_l2"));
        let mut settings = (model.defaults)().as_object().cloned().unwrap_or_default();
        if (model.needs_times)(&given).is_some() {
            settings.insert("time_l2".into(), 0.1.into());
        }
        settings.extend(given);
        let epochs = job.epochs.unwrap_or(model.epochs);
        Self { model, settings, chooses_l2, epochs, is_settled: job.epochs.is_some() }
    }

    /// For few rows and no validation.
    pub fn suit_few_rows(&mut self) {
        self.epochs = self.model.epochs_for_few_rows;
        if self.chooses_l2 {
            self.settings.insert("l2".into(), 0.1.into());
        }
    }

    pub fn needs_times(&self) -> Option<&'static str> {
        (self.model.needs_times)(&self.settings)
    }

    pub fn l2(&self) -> Option<f64> {
        self.number("l2")
    }

    pub fn with_l2(mut self, l2: f64) -> Self {
        self.settings.insert("l2".into(), l2.into());
        self
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.settings.get(name).and_then(Value::as_f64)
    }

    /// Zero for a setting that it lacks.
    pub fn numbers<const N: usize>(&self, names: [&str; N]) -> [f64; N] {
        names.map(|name| self.number(name).unwrap_or_default())
    }

    pub fn start<'a>(
        &self,
        ratings: Ratings<'a>,
        seed: Seed,
        backend: Backend,
    ) -> Result<Box<dyn Learner + 'a>, Error> {
        (self.model.start)(self, ratings, seed.named(self.model.name), backend)
    }

    pub fn diverged(&self, epoch: u64) -> Error {
        let [lr] = self.numbers(["lr"]);
        gnn_models::Error::Diverged { epoch, loss: f32::NAN, lr }.into()
    }
}
