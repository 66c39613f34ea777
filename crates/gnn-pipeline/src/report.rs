use gnn_data::{ReadSummary, SplitMethod};
use gnn_eval::Metrics;
use gnn_graph::Seed;
use gnn_models::LayerWeights;
use gnn_recommend::HeldOutCounts;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::details::Details;
use crate::{Standings, TemporalHoldout};

/// What a job did and measured. It serialises as the object that `gnn train --json` prints.
///
/// Over several runs or folds, metrics are means and seconds are sums; the rest describes the first, whose
/// model is the one returned.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The model's name.
    pub model: String,
    /// Its settings, with defaults and choices filled in.
    pub settings: Map<String, Value>,
    /// How rows were held out.
    pub split: SplitMethod,
    /// Quality on the test rows. Empty if there were none, or the job was stopped. Rows of unknown items count as misses. So do those
    /// of unknown users, unless the job has chosen a cut in time by itself, or they are [`sessions`](Standings::sessions).
    pub metrics: Metrics,
    /// The sample standard deviations, if runs or folds were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub std: Option<Metrics>,
    /// Quality without the test rows whose user or item has no training row.
    pub known_metrics: Metrics,
    /// A baseline on the same rows: popularity; with repeats the model `again`; for ratings plain biases.
    pub baseline: Baseline,
    /// How many test rows there were of each kind.
    pub held_out: HeldOutCounts,
    /// A ranking's quality for known and for new users apart, beside all baselines.
    #[serde(flatten)]
    pub standings: Standings,
    /// Quality on the newest rows, if the job asks for it and the data allows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest: Option<TemporalHoldout>,
    /// The number of evaluations behind the means.
    pub evaluations: usize,
    /// The model's whole epochs.
    pub epochs: u64,
    /// The model's steps.
    pub steps: u64,
    /// Users that the loss could not use, because they have touched every item.
    pub skipped_users: usize,
    /// The learning curves from which the temperature or the penalty, and the epochs, were chosen.
    pub validation: Vec<ValidationCurve>,
    /// Whether the job was stopped early.
    pub interrupted: bool,
    /// Wall-clock times.
    pub seconds: Seconds,
    /// How the interactions were read.
    pub data: ReadSummary,
    #[serde(skip)]
    pub(crate) details: Details,
}

impl Report {
    /// What the model file says of its training.
    pub(crate) fn model_settings(&self, seed: Seed) -> Map<String, Value> {
        let course = [("epochs", self.epochs), ("steps", self.steps), ("seed", seed.value())];
        let course =
            course.into_iter().filter(|_| self.steps > 0).map(|(name, value)| (name.into(), value.into()));
        self.settings.clone().into_iter().chain(course).collect()
    }
}

/// A simple model to compare with.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Baseline {
    /// Its name.
    pub model: String,
    /// Its quality.
    pub metrics: Metrics,
    /// On the newest rows, the same without those of unknown users and items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_metrics: Option<Metrics>,
}

/// Wall-clock seconds by kind of work.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Reading the inputs.
    pub read: f64,
    /// Splitting, validating, fitting and refitting.
    pub train: f64,
    /// Ranking the test rows, for the baseline too.
    pub evaluate: f64,
}

/// One learning curve on the validation rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValidationCurve {
    /// The softmax's temperature; `None` for a loss without one.
    pub temperature: Option<f64>,
    /// LightGCN's layer weights, if they are not the default or the given ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layer_weights: Option<LayerWeights>,
    /// The L2 penalty of a model of ratings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l2: Option<f64>,
    /// The steps between scores.
    pub interval: u64,
    /// The mean of Recall@20 and NDCG@20, or for ratings the RMSE, after each interval.
    pub scores: Vec<f64>,
}
