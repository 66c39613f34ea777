use std::path::Path;

use gnn_data::{IdMap, NodeData, Part};
use gnn_eval::Metrics;
use gnn_models::networks::{NodeModel, Nodes};
use gnn_models::{Backend, Depth};
use gnn_recommend::Table;

use super::Predictions;
use super::goal::Truth;
use super::learner::Learner;
use super::schema::{Columns, Schema};
use super::splits::labelled;
use super::stored::{OF_NODES, Stored};
use crate::Error;
use crate::error::refuse_if;

/// Labels the nodes of the graph that it learnt from, or of any other with the same features.
///
/// One that learnt without features knows its nodes by id, and labels new ones through their neighbours.
pub struct NodeClassifier(pub(super) Stored);

impl NodeClassifier {
    /// Reads what [`save`](Self::save) wrote, to run on a backend.
    pub fn open(path: impl AsRef<Path>, backend: Backend) -> Result<Self, Error> {
        Stored::open(path.as_ref(), OF_NODES, backend).map(Self)
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(gnn_recommend::archive::check_save(path.as_ref(), OF_NODES.kind)?)
    }

    /// Writes the file whole or not at all. It replaces only an empty file or a classifier of nodes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.0.save(path.as_ref(), OF_NODES)
    }

    /// The model's name, such as `gcn`.
    pub fn name(&self) -> String {
        self.0.name.clone()
    }

    /// The names of the labels that it gives; none for a regression.
    pub fn classes(&self) -> &IdMap {
        &self.0.classes
    }

    /// Labels for every node. The data's own labels are not used.
    pub fn predict(&self, data: &NodeData) -> Result<Predictions, Error> {
        self.0.predictor.predict(&self.0.schema.subject(data, self.0.is_auto())?, self.0.width())
    }

    /// Signs that the data is not of the kind that it learnt from, each with a file's name.
    pub fn warnings(&self, data: &NodeData) -> Vec<String> {
        let (Schema { columns, names, directed, .. }, [edges, features, _]) =
            (&self.0.schema, data.sources());
        let with = if *directed { "with" } else { "without" };
        let direction = (*directed != data.graph().is_directed())
            .then(|| format!("{edges}: the model learnt from a graph that was read {with} `directed`"));
        let is_unnamed = *columns == Columns::Named
            && !names.is_empty()
            && data.features().is_some()
            && data.feature_names().is_none();
        let order = is_unnamed.then(|| {
            format!(
                "{features}: it has no header, so its columns are taken as the model's, from {:?} on",
                names[0]
            )
        });
        let predictor = &self.0.predictor;
        let is_other = predictor.is_transductive()
            && self.0.schema.subject(data, self.0.is_auto()).is_ok_and(|subject| predictor.misses(&subject));
        let other = is_other.then(|| {
            format!(
                "{edges}: too few nodes of training are here with the same features and edges, so the model does without \
                 their labels, and is less accurate than in its test"
            )
        });
        direction.into_iter().chain(order).chain(other).collect()
    }

    /// How right its `predictions` for this data are, on the test nodes if there is a split and otherwise on all labelled
    /// nodes, and the number of those.
    pub fn evaluate(&self, predictions: &Predictions, data: &NodeData) -> Result<(Metrics, usize), Error> {
        let theirs = self.0.numbers_among(data.classes(), &data.sources()[2])?;
        let nodes = Self::tested_nodes(data);
        refuse_if(
            nodes.is_empty(),
            "no labelled node is there to measure the model on, or none is marked test",
        )?;
        let numbers = if predictions.are_numbers() { data.numbers()? } else { Vec::new() };
        let truth = Truth { labels: data.labels(), targets: predictions.targets, numbers };
        Ok((predictions.judge(&truth, &nodes, |label| theirs[label as usize]).metrics, nodes.len()))
    }

    pub(crate) fn tested_nodes(data: &NodeData) -> Vec<u32> {
        let mut nodes = labelled(data.labels());
        nodes.retain(|&node| data.split().is_none_or(|parts| parts[node as usize] == Some(Part::Test)));
        nodes
    }

    /// Each node's row of the leading network's last hidden layer, or else its logits.
    pub(crate) fn vectors(&self, data: &NodeData) -> Result<Table, Error> {
        self.ask_network(data, NodeModel::vectors).unwrap_or_else(|| {
            let Predictions { outputs, width, .. } = self.predict(data)?;
            Ok(Table::new(outputs, data.ids().len(), width)?)
        })
    }

    /// How different the nodes still are after each layer; for `auto`, of its leading network, if it chose one.
    pub fn smoothness(&self, data: &NodeData) -> Result<Vec<Depth>, Error> {
        self.ask_network(data, NodeModel::smoothness)
            .unwrap_or_else(|| Err(Error::Options("auto chose no network, so there are no layers".into())))
    }

    fn ask_network<T>(
        &self,
        data: &NodeData,
        ask: fn(&NodeModel, &Nodes) -> Result<T, gnn_models::Error>,
    ) -> Option<Result<T, Error>> {
        self.0.predictor.members.iter().filter(|member| member.0.share > 0.0).find_map(|(_, learner)| {
            let Learner::OfNodes(config, scaler, model) = learner else { return None };
            let subject = self.0.schema.subject(data, self.0.is_auto());
            Some(subject.and_then(|subject| Ok(ask(model, &subject.nodes(config, scaler)?)?)))
        })
    }
}
