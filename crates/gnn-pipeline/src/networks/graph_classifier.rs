use std::path::Path;

use gnn_data::{GraphSet, IdMap};
use gnn_eval::Metrics;
use gnn_models::Backend;
use gnn_models::networks::{GraphModel, Graphs};

use super::Predictions;
use super::splits::labelled;
use super::stored::{Description, OF_GRAPHS};
use crate::Error;

/// Labels whole graphs whose nodes have the labels or attributes that it learnt from.
pub struct GraphClassifier {
    pub(super) description: Description,
    pub(super) model: GraphModel,
}

impl GraphClassifier {
    /// Reads what [`save`](Self::save) wrote, to run on a backend.
    pub fn open(path: impl AsRef<Path>, backend: Backend) -> Result<Self, Error> {
        let restore = |config: &_, weights: &_| GraphModel::restore(config, weights, backend);
        Description::open(path.as_ref(), OF_GRAPHS, restore)
            .map(|(description, model)| Self { description, model })
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(gnn_recommend::archive::check_save(path.as_ref(), OF_GRAPHS.kind)?)
    }

    /// Writes the file whole or not at all. It replaces only an empty file or a classifier of graphs.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.description.save(path.as_ref(), OF_GRAPHS, &self.model.weights()?)
    }

    /// The model's name, such as `gin`.
    pub fn name(&self) -> String {
        self.description.config.architecture.to_string()
    }

    /// The names of the labels that it gives.
    pub fn classes(&self) -> &IdMap {
        &self.description.classes
    }

    /// A label for every graph. A node label that training never met counts as none; it is an error if all are such.
    pub fn predict(&self, set: &GraphSet) -> Result<Predictions, Error> {
        let Description { names, scaler, classes, targets, .. } = &self.description;
        let (features, all) = (set.features(names)?, Vec::from_iter(0..set.members().rows() as u32));
        let logits = self.model.logits(&Graphs::new(set.union(), set.members(), &features, scaler), &all)?;
        Ok(Predictions::new(logits, classes.len(), *targets)?)
    }

    /// Signs that the graphs are not of the kind that it learnt from, each with their folder's name.
    pub fn warnings(&self, set: &GraphSet) -> Vec<String> {
        let (strangers, nodes) = (set.strangers(&self.description.names), set.union().nodes());
        let warning =
            || format!("{}: {strangers} of {nodes} nodes have a label that training never met", set.folder());
        Vec::from_iter((strangers > 0).then(warning))
    }

    /// How right its `predictions` for these graphs are; empty if they have no labels.
    pub fn evaluate(&self, predictions: &Predictions, set: &GraphSet) -> Result<Metrics, Error> {
        let numbers = self.description.numbers_among(set.classes(), set.folder())?;
        Ok(predictions.judge(set.labels(), &labelled(set.labels()), |label| numbers[label as usize]))
    }
}
