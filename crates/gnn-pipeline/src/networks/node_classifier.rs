use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use gnn_data::{IdMap, NodeData, Part};
use gnn_eval::Metrics;
use gnn_graph::{Csr, FeatureMatrix};
use gnn_models::networks::{NodeModel, Nodes};
use gnn_models::{Backend, Depth};
use gnn_recommend::Table;

use super::Predictions;
use super::splits::labelled;
use super::stored::{Columns, Description, OF_NODES};
use crate::Error;
use crate::error::refuse_if;

/// Labels the nodes of the graph that it learnt from, or of any other with the same features.
///
/// One that learnt without features knows its nodes by id, and labels new ones through their neighbours.
pub struct NodeClassifier {
    pub(super) description: Description,
    pub(super) model: NodeModel,
}

impl NodeClassifier {
    /// Reads what [`save`](Self::save) wrote, to run on a backend.
    pub fn open(path: impl AsRef<Path>, backend: Backend) -> Result<Self, Error> {
        let restore = |config: &_, weights: &_| NodeModel::restore(config, weights, backend);
        Description::open(path.as_ref(), OF_NODES, restore)
            .map(|(description, model)| Self { description, model })
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(gnn_recommend::archive::check_save(path.as_ref(), OF_NODES.kind)?)
    }

    /// Writes the file whole or not at all. It replaces only an empty file or a classifier of nodes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.description.save(path.as_ref(), OF_NODES, &self.model.weights()?)
    }

    /// The model's name, such as `gcn`.
    pub fn name(&self) -> String {
        self.description.config.architecture.to_string()
    }

    /// The names of the labels that it gives.
    pub fn classes(&self) -> &IdMap {
        &self.description.classes
    }

    /// Labels for every node. The data's own labels are not used.
    pub fn predict(&self, data: &NodeData) -> Result<Predictions, Error> {
        let Description { scaler, classes, targets, .. } = &self.description;
        let logits = self.model.outputs(&Nodes::new(data.graph(), &*self.features(data)?, scaler))?;
        Ok(Predictions::new(logits.values().to_vec(), classes.len(), *targets)?)
    }

    /// Signs that the data is not of the kind that it learnt from, each with a file's name.
    pub fn warnings(&self, data: &NodeData) -> Vec<String> {
        let (Description { columns, names, directed, .. }, [edges, features, _]) =
            (&self.description, data.sources());
        let with = if *directed { "with" } else { "without" };
        let direction = (*directed != data.graph().is_directed())
            .then(|| format!("{edges}: the model learnt from a graph that was read {with} `directed`"));
        let is_unnamed =
            *columns == Columns::Named && data.features().is_some() && data.feature_names().is_none();
        let order = is_unnamed.then(|| {
            format!(
                "{features}: it has no header, so its columns are taken as the model's, from {:?} on",
                names[0]
            )
        });
        direction.into_iter().chain(order).collect()
    }

    /// How right its `predictions` for this data are, on the test nodes if there is a split and otherwise on all labelled
    /// nodes, and the number of those.
    pub fn evaluate(&self, predictions: &Predictions, data: &NodeData) -> Result<(Metrics, usize), Error> {
        let numbers = self.description.numbers_among(data.classes(), &data.sources()[2])?;
        let nodes = Self::tested_nodes(data);
        refuse_if(
            nodes.is_empty(),
            "no labelled node is there to measure the model on, or none is marked test",
        )?;
        Ok((predictions.judge(data.labels(), &nodes, |label| numbers[label as usize]), nodes.len()))
    }

    pub(crate) fn tested_nodes(data: &NodeData) -> Vec<u32> {
        let mut nodes = labelled(data.labels());
        nodes.retain(|&node| data.split().is_none_or(|parts| parts[node as usize] == Some(Part::Test)));
        nodes
    }

    /// Each node's row of the last hidden layer, or else its logits.
    pub(crate) fn vectors(&self, data: &NodeData) -> Result<Table, Error> {
        Ok(self.model.vectors(&Nodes::new(data.graph(), &*self.features(data)?, &self.description.scaler))?)
    }

    /// How different the nodes still are after each layer.
    pub fn smoothness(&self, data: &NodeData) -> Result<Vec<Depth>, Error> {
        Ok(self.model.smoothness(&Nodes::new(
            data.graph(),
            &*self.features(data)?,
            &self.description.scaler,
        ))?)
    }

    /// The data's features as the columns of training.
    fn features<'a>(&self, data: &'a NodeData) -> Result<Cow<'a, FeatureMatrix>, Error> {
        let (Description { columns, names, config, .. }, [edges, file, _]) =
            (&self.description, data.sources());
        let (width, places) =
            (config.inputs(), HashMap::<_, _>::from_iter(names.iter().map(String::as_str).zip(0u32..)));
        let features = match (columns, data.features()) {
            (Columns::Nodes, Some(_)) => {
                return Err(Error::about(file, "the model learnt without features; leave out `features`"));
            }
            (Columns::Nodes, None) => {
                let own = Csr::from_rows(
                    width,
                    data.ids().iter().map(|id| places.get(id).map(|&column| (column, 1.0)).into_iter()),
                );
                if own.entries() == 0 {
                    return Err(Error::about(
                        edges,
                        "the model learnt without features, so it knows nodes only by id, and none of these",
                    ));
                }
                return Ok(Cow::Owned(FeatureMatrix::Sparse(own)));
            }
            (_, None) => {
                return Err(Error::about(
                    edges,
                    format!("the model needs {width} features for each node; give them with `features`"),
                ));
            }
            (_, Some(features)) => features,
        };
        let Some(theirs) =
            data.feature_names().filter(|theirs| *columns == Columns::Named && theirs != names)
        else {
            let problem = || {
                Error::about(
                    file,
                    format!("the model learnt from {width} features, and this has {}", features.width()),
                )
            };
            return (features.width() == width).then_some(Cow::Borrowed(features)).ok_or_else(problem);
        };
        let targets = Vec::from_iter(theirs.iter().map(|name| places.get(&**name).copied()));
        let mut uses = vec![0; width];
        targets.iter().flatten().for_each(|&column| uses[column as usize] += 1);
        if let Some(column) = uses.iter().position(|&uses| uses != 1) {
            return Err(Error::about(
                file,
                format!("the model needs exactly one column {:?}", names[column]),
            ));
        }
        let row = |node| {
            let mut row = Vec::from_iter(
                features.row(node).filter_map(|(column, value)| Some((targets[column as usize]?, value))),
            );
            row.sort_unstable_by_key(|entry| entry.0);
            row.into_iter()
        };
        Ok(Cow::Owned(FeatureMatrix::Sparse(Csr::from_rows(width, (0..features.rows()).map(row))).compact()))
    }
}

/// The data's features, or without any a column for each node.
pub(super) fn features_or_identity(data: &NodeData) -> Cow<'_, FeatureMatrix> {
    let nodes = data.ids().len();
    let identity = || {
        FeatureMatrix::Sparse(Csr::from_rows(
            nodes,
            (0..nodes as u32).map(|node| std::iter::once((node, 1.0))),
        ))
    };
    data.features().map_or_else(|| Cow::Owned(identity()), Cow::Borrowed)
}
