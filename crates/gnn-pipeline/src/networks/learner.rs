//! The learners that a job may use, for nodes and for whole graphs alike.

use std::borrow::Cow;
use std::sync::OnceLock;

use gnn_data::GraphSet;
use gnn_embed::tabular::{
    Boosted, Fitted, Linear, columns_of, pooled, telling_columns, with_neighbour_means,
};
use gnn_graph::{Examples, FeatureMatrix, Graph, Multigraph, Watch};
use gnn_models::Scaling;
use gnn_models::networks::{
    GraphModel, Graphs, History, NodeModel, Nodes, ResolvedNetwork, Run, Scaler, fit_nodes,
};

use super::recalled::{Recalled, positions};
use super::timing::TRAINING;
use crate::Error;

/// The numbers in the table that trees read, and the most features that go into it.
const TABLE_NUMBERS: usize = 100_000_000;
/// Nodes get as many features as keep their training rows to so many numbers, within this range.
const TRAINING_NUMBERS: usize = 200_000;
const NODE_COLUMNS: [usize; 2] = [64, 512];
const MOST_GRAPH_COLUMNS: usize = 256;

/// What is to be labelled.
#[allow(clippy::large_enum_variant)]
pub(super) enum Subject<'a> {
    Nodes {
        graph: Cow<'a, Graph>,
        relations: Option<Multigraph>,
        features: Cow<'a, FeatureMatrix>,
        /// Otherwise `features` has a column for each node.
        has_features: bool,
        /// A hash of each node's id and features, by which a model knows it again.
        keys: Vec<u64>,
        positions: OnceLock<FeatureMatrix>,
    },
    Graphs {
        set: &'a GraphSet,
        features: FeatureMatrix,
        is_one_hot: Vec<bool>,
        pooled: OnceLock<FeatureMatrix>,
    },
}

/// How to make a learner.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub(super) enum Recipe {
    Network(ResolvedNetwork),
    /// With its penalty, unless validation is to choose that.
    Linear(Option<f32>),
    /// The same on the nodes' positions in the graph.
    Positions(Option<f32>),
    /// With the most rounds.
    Trees(usize),
}

#[allow(clippy::large_enum_variant)]
pub(super) enum Learner {
    OfNodes(ResolvedNetwork, Scaler, NodeModel),
    OfGraphs(ResolvedNetwork, Scaler, GraphModel),
    Linear(Linear),
    Recalled(Recalled),
    /// With the features that they read.
    Trees(Vec<u32>, Boosted),
}

/// What came of a recipe.
pub(super) struct Attempt {
    pub learner: Learner,
    /// The recipe with all that validation chose, for another training without it.
    pub settled: Recipe,
    pub history: History,
    /// The multiply-adds of a learner that is no network.
    pub work: f64,
}

impl<'a> Subject<'a> {
    pub fn of_graphs(set: &'a GraphSet, names: &[String]) -> Result<Self, Error> {
        let is_one_hot = names.iter().map(|name| !GraphSet::is_attribute(name)).collect();
        Ok(Self::Graphs { set, features: set.features(names)?, is_one_hot, pooled: OnceLock::new() })
    }

    /// A row for each node or graph.
    fn table(&self) -> &FeatureMatrix {
        match self {
            Self::Nodes { features, .. } => features,
            Self::Graphs { set, features, is_one_hot, pooled: table } => {
                // Threads that race here each make the table, since one that waited could be needed to finish it.
                table.get().unwrap_or_else(|| {
                    let made = pooled(set.union(), set.members(), features, is_one_hot);
                    table.get_or_init(|| made)
                })
            }
        }
    }

    /// The features of all nodes.
    pub fn features(&self) -> &FeatureMatrix {
        match self {
            Self::Nodes { features, .. } => features,
            Self::Graphs { features, .. } => features,
        }
    }

    fn telling_columns(&self, examples: &Examples) -> Vec<u32> {
        let most = match self {
            Self::Nodes { has_features: false, .. } => return Vec::new(),
            Self::Nodes { graph, relations, .. } => {
                let copies = 3 + relations.as_ref().map_or(0, Multigraph::relations);
                (TABLE_NUMBERS / copies / graph.nodes()).clamp(
                    1,
                    (TRAINING_NUMBERS / examples.train.len()).clamp(NODE_COLUMNS[0], NODE_COLUMNS[1]),
                )
            }
            Self::Graphs { .. } => MOST_GRAPH_COLUMNS,
        };
        telling_columns(self.table(), examples, most)
    }

    /// What trees read, given the features that were kept.
    fn columns(&self, kept: &[u32]) -> Vec<Vec<f32>> {
        match self {
            Self::Nodes { graph, relations, features, .. } => {
                with_neighbour_means(columns_of(features, kept), graph, relations.as_ref())
            }
            Self::Graphs { .. } => columns_of(self.table(), kept),
        }
    }

    /// The nodes as a network takes them.
    pub fn nodes<'s>(&'s self, config: &ResolvedNetwork, scaler: &'s Scaler) -> Result<Nodes<'s>, Error> {
        match self {
            Self::Nodes { features, .. } if features.width() != config.inputs() => Err(unfit()),
            Self::Nodes { graph, features, keys, .. } if config.relations() == 0 => {
                Ok(Nodes::new(graph, features, scaler).with_keys(keys))
            }
            Self::Nodes { relations: Some(typed), features, keys, .. }
                if typed.relations() == config.relations() =>
            {
                Ok(Nodes::typed(typed, features, scaler).with_keys(keys))
            }
            _ => Err(unfit()),
        }
    }

    fn graphs<'s>(&'s self, scaler: &'s Scaler) -> Result<Graphs<'s>, Error> {
        match self {
            Self::Graphs { set, features, .. } if features.width() == scaler.shifts.len() => {
                Ok(Graphs::new(set.union(), set.members(), features, scaler))
            }
            _ => Err(unfit()),
        }
    }
}

/// Only a damaged file can cause this.
pub(super) fn unfit() -> Error {
    gnn_graph::Error::Input("the parts of the saved model do not fit each other; train it again".into())
        .into()
}

impl Recipe {
    /// Trees do no more rounds than so many multiply-adds allow.
    pub fn fit(
        &self,
        subject: &Subject,
        examples: Examples,
        allowance: f64,
        run: Run,
    ) -> Result<Attempt, Error> {
        let attempt =
            |learner, settled, work| Attempt { learner, settled, history: History::default(), work };
        match self {
            Self::Network(config) => fit_network(config, subject, examples, run),
            &Self::Linear(penalty) => {
                let Fitted { learner, setting, work } =
                    Linear::fit(subject.table(), &examples, penalty, run.seed, run.watch());
                Ok(attempt(Learner::Linear(learner), Self::Linear(Some(setting)), work))
            }
            &Self::Positions(penalty) => {
                let Subject::Nodes { graph, keys, positions: table, .. } = subject else {
                    return Err(unfit());
                };
                // As in `table`, no thread waits here.
                let table = match table.get() {
                    Some(table) => table,
                    None => {
                        let watch = Watch {
                            deadline: run.deadline.share(TRAINING),
                            progress: &|_| (run.progress)(0.0),
                            ..run.watch()
                        };
                        positions(graph, watch).map(|made| table.get_or_init(|| made))?
                    }
                };
                let Fitted { learner, setting, work } =
                    Linear::fit(table, &examples, penalty, run.seed, run.watch());
                let outputs = learner.outputs(table, &Vec::from_iter(0..keys.len() as u32));
                let recalled = Recalled { keys: keys.clone(), outputs: [outputs, examples.prior()].concat() };
                Ok(attempt(Learner::Recalled(recalled), Self::Positions(Some(setting)), work))
            }
            &Self::Trees(rounds) => {
                let kept = subject.telling_columns(&examples);
                let columns = subject.columns(&kept);
                let rounds =
                    rounds.min((allowance / Boosted::round_work(columns.len(), &examples)) as usize).max(1);
                let Fitted { learner, setting, work } =
                    Boosted::fit(&columns, &examples, rounds, run.seed, run.watch())?;
                Ok(attempt(Learner::Trees(kept, learner), Self::Trees(setting), work))
            }
        }
    }
}

fn fit_network(
    config: &ResolvedNetwork,
    subject: &Subject,
    examples: Examples,
    run: Run,
) -> Result<Attempt, Error> {
    let (learner, history) = match subject {
        Subject::Nodes { features, .. } => {
            let scaler = Scaler::fit(config.scaling(), features);
            let (model, history) = fit_nodes(config, &subject.nodes(config, &scaler)?, examples, run)
                .map_err(Error::of_settings)?;
            (Learner::OfNodes(config.clone(), scaler, model), history)
        }
        Subject::Graphs { features, is_one_hot, .. } => {
            let mut scaler = Scaler::fit(Scaling::Standard, features);
            // The sum of a one-hot column is a count, which scaling would only hide.
            for column in (0..is_one_hot.len()).filter(|&column| is_one_hot[column]) {
                (scaler.shifts[column], scaler.factors[column]) = (0.0, 1.0);
            }
            let (model, history) = GraphModel::fit(config, &subject.graphs(&scaler)?, examples, run)
                .map_err(Error::of_settings)?;
            (Learner::OfGraphs(config.clone(), scaler, model), history)
        }
    };
    Ok(Attempt {
        learner,
        settled: Recipe::Network(config.with_epochs(history.best_epoch)),
        history,
        work: 0.0,
    })
}

impl Learner {
    /// Whether what it has learnt holds for the graph of training alone.
    pub fn is_transductive(&self) -> bool {
        match self {
            Self::OfNodes(config, ..) => config.reads_labels(),
            own => matches!(own, Self::Recalled(_)),
        }
    }

    /// The nodes that it cannot place, although it knows the graph.
    pub fn strangers(&self, subject: &Subject) -> Vec<usize> {
        match (self, subject) {
            (Self::Recalled(recalled), Subject::Nodes { graph, keys, .. }) => recalled.strangers(graph, keys),
            _ => Vec::new(),
        }
    }

    /// Whether it has learnt for one graph alone, and this is another.
    pub fn misses(&self, subject: &Subject) -> bool {
        match (self, subject) {
            (Self::Recalled(recalled), Subject::Nodes { keys, .. }) => recalled.misses(keys),
            (Self::OfNodes(config, scaler, model), _) if config.reads_labels() => {
                subject.nodes(config, scaler).is_ok_and(|nodes| model.misses_labels(&nodes))
            }
            _ => false,
        }
    }

    /// A row for every node or graph.
    pub fn outputs(&self, subject: &Subject) -> Result<Vec<f32>, Error> {
        let all = Vec::from_iter(match subject {
            Subject::Nodes { graph, .. } => 0..graph.nodes() as u32,
            Subject::Graphs { set, .. } => 0..set.members().rows() as u32,
        });
        match self {
            Self::OfNodes(config, scaler, model) => {
                Ok(model.outputs(&subject.nodes(config, scaler)?)?.values().to_vec())
            }
            Self::OfGraphs(_, scaler, model) => Ok(model.logits(&subject.graphs(scaler)?, &all)?),
            Self::Linear(linear) if linear.0.rows() == subject.table().width() + 1 => {
                Ok(linear.outputs(subject.table(), &all))
            }
            Self::Recalled(recalled) if let Subject::Nodes { graph, keys, .. } = subject => {
                Ok(recalled.outputs(graph, keys))
            }
            Self::Linear(_) | Self::Recalled(_) => Err(unfit()),
            Self::Trees(kept, trees) => {
                let columns = subject.columns(kept);
                trees.fits(columns.len()).then(|| trees.outputs(&columns, &all)).ok_or_else(unfit)
            }
        }
    }
}
