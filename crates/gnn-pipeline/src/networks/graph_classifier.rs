use std::path::Path;

use gnn_data::{GraphSet, IdMap};
use gnn_eval::Metrics;
use gnn_models::Backend;

use super::Predictions;
use super::goal::Truth;
use super::learner::Subject;
use super::splits::labelled;
use super::stored::{OF_GRAPHS, Stored};
use crate::Error;

/// Labels whole graphs whose nodes have the labels or attributes that it learnt from.
pub struct GraphClassifier(pub(super) Stored);

impl GraphClassifier {
    /// Reads what [`save`](Self::save) wrote, to run on a backend.
    pub fn open(path: impl AsRef<Path>, backend: Backend) -> Result<Self, Error> {
        Stored::open(path.as_ref(), OF_GRAPHS, backend).map(Self)
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(gnn_recommend::archive::check_save(path.as_ref(), OF_GRAPHS.kind)?)
    }

    /// Writes the file whole or not at all. It replaces only an empty file or a classifier of graphs.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.0.save(path.as_ref(), OF_GRAPHS)
    }

    /// The model's name, such as `gin`.
    pub fn name(&self) -> String {
        self.0.name.clone()
    }

    /// The names of the labels that it gives; none for a regression.
    pub fn classes(&self) -> &IdMap {
        &self.0.classes
    }

    /// A label for every graph. A node label that training never met counts as none; it is an error if all are such.
    pub fn predict(&self, set: &GraphSet) -> Result<Predictions, Error> {
        self.0.predictor.predict(&Subject::of_graphs(set, &self.0.schema.names)?, self.0.width())
    }

    /// Signs that the graphs are not of the kind that it learnt from, each with their folder's name.
    pub fn warnings(&self, set: &GraphSet) -> Vec<String> {
        let (strangers, nodes) = (set.strangers(&self.0.schema.names), set.union().nodes());
        let warning =
            || format!("{}: {strangers} of {nodes} nodes have a label that training never met", set.folder());
        Vec::from_iter((strangers > 0).then(warning))
    }

    /// How right its `predictions` for these graphs are; empty if they have no labels.
    pub fn evaluate(&self, predictions: &Predictions, set: &GraphSet) -> Result<Metrics, Error> {
        let theirs = self.0.numbers_among(set.classes(), set.folder())?;
        let numbers = if predictions.are_numbers() { set.numbers()? } else { Vec::new() };
        let truth = Truth { labels: set.labels(), targets: predictions.targets, numbers };
        Ok(predictions.judge(&truth, &labelled(set.labels()), |label| theirs[label as usize]).metrics)
    }
}
