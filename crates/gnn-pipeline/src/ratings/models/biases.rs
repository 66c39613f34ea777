//! r̂ = μ + bᵤ + bᵢ, by alternating least squares.

use gnn_embed::ratings::Biases;
use gnn_recommend::ratings::{Factors, Predictor};
use serde_json::json;

use super::{Learner, Rater, if_finite};
use crate::Error;

pub const BIASES: Rater = Rater {
    name: "biases",
    summary: "the mean, plus a bias for the user and the item",
    settings: &[&["user_bias_l2", "item_bias_l2", "sweeps"]],
    defaults: || {
        let Biases { user_l2, item_l2, sweeps } = Biases::default();
        json!({ "user_bias_l2": user_l2, "item_bias_l2": item_l2, "sweeps": sweeps })
    },
    check: |_| Ok(()),
    needs_times: |_| None,
    takes_times: false,
    without_times: None,
    epochs: 0,
    epochs_for_few_rows: 0,
    early_stopping: None,
    start: |config, ratings, _, _| {
        let [user_l2, item_l2, sweeps] = config.numbers(["user_bias_l2", "item_bias_l2", "sweeps"]);
        Ok(Box::new(Biases { user_l2, item_l2, sweeps: sweeps as usize }.fit(&ratings)))
    },
};

impl Learner for Factors {
    fn epoch(&mut self) -> Result<Option<f32>, Error> {
        Ok(None)
    }

    fn predictor(&self) -> Result<Option<Predictor>, Error> {
        Ok(if_finite(self.clone()))
    }
}
