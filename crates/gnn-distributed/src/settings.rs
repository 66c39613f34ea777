//! The models that train in partitions. Nothing is held out there, so the defaults follow the size of the data alone.

use gnn_graph::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A model and its settings, which have the names of the flags of `gnn train`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename_all = "lowercase")]
pub enum Settings {
    /// Implicit alternating least squares.
    Als(AlsSettings),
    /// LightGCN with the sampled softmax.
    LightGcn(LightGcnSettings),
}

/// Those of [`Als`](gnn_embed::recommenders::als::Als).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlsSettings {
    /// The embedding dimension.
    pub dim: usize,
    /// How often both sides are solved for.
    pub sweeps: usize,
    /// What an observed pair counts beside an unobserved one.
    pub confidence: Option<f64>,
    /// The penalty on the embeddings' squares.
    pub l2: Option<f64>,
}

/// Those of LightGCN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LightGcnSettings {
    /// The embedding dimension.
    pub dim: usize,
    /// The steps, each of which passes over all interactions.
    pub epochs: u64,
    /// The first learning rate, which falls to zero.
    pub lr: f64,
    /// The softmax's τ.
    pub temperature: Option<f64>,
    /// The weight of popularity in a score.
    pub popularity: f64,
    /// The negatives that a group of users shares.
    pub train_negatives: usize,
}

impl Default for AlsSettings {
    fn default() -> Self {
        Self { dim: 64, sweeps: 8, confidence: None, l2: None }
    }
}

impl Default for LightGcnSettings {
    fn default() -> Self {
        Self { dim: 128, epochs: 70, lr: 0.025, temperature: None, popularity: 0.8, train_negatives: 1024 }
    }
}

impl Settings {
    /// Fails for a setting that is out of its range.
    pub fn check(&self) -> Result<(), Error> {
        let if_given = |name, value: Option<f64>, range| {
            value.map_or(Ok(()), |value| Error::check_range(name, value, range))
        };
        match self {
            Self::Als(als) => {
                Error::check_range("dim", als.dim, 1..=4096)?;
                Error::check_range("sweeps", als.sweeps, 1..=1000)?;
                if_given("confidence", als.confidence, 1.0..=1e6)?;
                if_given("l2", als.l2, 1e-6..=1e9)
            }
            Self::LightGcn(graph) => {
                Error::check_range("dim", graph.dim, 1..=4096)?;
                Error::check_range("epochs", graph.epochs, 1..=1 << 30)?;
                Error::check_range("lr", graph.lr, 1e-9..=10.0)?;
                Error::check_range("popularity", graph.popularity, -10.0..=10.0)?;
                Error::check_range("train_negatives", graph.train_negatives, 1..=32_768)?;
                if_given("temperature", graph.temperature, 0.01..=100.0)
            }
        }
    }

    /// The number of rounds that training takes.
    pub fn rounds(&self) -> u64 {
        match self {
            Self::Als(als) => 2 + 2 * als.sweeps as u64,
            Self::LightGcn(graph) => 3 + 3 * graph.epochs,
        }
    }

    /// As a model keeps them.
    pub(crate) fn to_map(&self) -> Map<String, Value> {
        let mut settings = serde_json::json!(self).as_object().cloned().unwrap_or_default();
        settings.shift_remove("model");
        settings
    }
}
