//! A Bayesian factorisation machine, by Gibbs sampling. An epoch is one sweep.

use gnn_embed::ratings::Sampler;
use gnn_recommend::ratings::Predictor;
use serde_json::json;

use super::{Learner, Rater, if_finite};
use crate::Error;

pub const BAYESIAN_FM: Rater = Rater {
    name: "bayesian-fm",
    summary: "a factorisation machine, averaged over its posterior",
    settings: &[&["dim", "epochs"]],
    defaults: || json!({ "dim": 16 }),
    check: |_| Ok(()),
    needs_times: |_| None,
    takes_times: true,
    without_times: None,
    epochs: 200,
    epochs_for_few_rows: 200,
    early_stopping: None,
    start: |config, ratings, seed, _| {
        let [dim] = config.numbers(["dim"]);
        Ok(Box::new(Sampler::new(ratings, dim as usize, config.epochs, seed)?))
    },
};

impl Learner for Sampler<'_> {
    fn epoch(&mut self) -> Result<Option<f32>, Error> {
        Ok(Some(self.sweep()?))
    }

    fn predictor(&self) -> Result<Option<Predictor>, Error> {
        Ok(if_finite(self.factors()?))
    }
}
