//! Graph convolutional matrix completion. An epoch is one step on all ratings.

use gnn_models::gcmc::{Gcmc, GcmcTrainer};
use gnn_recommend::ratings::Predictor;
use serde_json::json;

use super::{EarlyStopping, Learner, Rater};
use crate::Error;

pub const GCMC: Rater = Rater {
    name: "gcmc",
    summary: "a graph network with a relation for each level of rating",
    settings: &[&["dim", "lr", "dropout", "epochs"]],
    defaults: || json!({ "dim": 75, "lr": 0.02, "dropout": 0.7 }),
    check: |_| Ok(()),
    needs_times: |_| None,
    takes_times: false,
    without_times: None,
    epochs: 750,
    // It overfits few rows sooner.
    epochs_for_few_rows: 200,
    // Its error often rests or rises for some hundred epochs, and then falls again.
    early_stopping: Some(EarlyStopping { interval: 50, patience: 6, most_epochs: 1500 }),
    start: |config, ratings, seed, backend| {
        let [dim, lr, dropout] = config.numbers(["dim", "lr", "dropout"]);
        Ok(Box::new(Gcmc { dim: dim as usize, lr: lr as f32, dropout }.start(ratings, seed, backend)?))
    },
};

impl Learner for GcmcTrainer {
    fn epoch(&mut self) -> Result<Option<f32>, Error> {
        GcmcTrainer::epoch(self);
        Ok(None)
    }

    fn predictor(&self) -> Result<Option<Predictor>, Error> {
        Ok(self.levels()?.map(|levels| Predictor::Levels(levels.into())))
    }
}
