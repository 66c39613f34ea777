//! Learning the labels of nodes.

use burn::tensor::{Device, Tensor};
use gnn_graph::{Csr, FeatureMatrix, Graph, Multigraph, Seed};
use rand::RngExt;

use super::field::{Incoming, ReceptiveField};
use super::fit::{TrainingTask, ValidationScore, share_of, shuffled};
use super::label_input::Shown;
use super::network::Network;
use super::targets::{loss, truth};
use super::{Examples, History, KnownLabels, NodeModel, ResolvedNetwork, Run, Scaler};
use crate::layers::{Input, Noise};
use crate::training::to_table;
use crate::{Error, ops};

/// With mini-batches, this many validation nodes are enough to choose an epoch.
const MOST_VALIDATED: usize = 10_000;
/// A step shows up to this share of the training labels, and learns from the others.
const MOST_SHOWN: f64 = 0.9;

/// A graph and its features, ready for networks.
pub struct Nodes<'a> {
    pub(super) incoming: Incoming<'a>,
    pub(super) features: &'a FeatureMatrix,
    pub(super) scaler: &'a Scaler,
    /// Empty if the nodes' positions stand for their keys.
    keys: &'a [u64],
}

/// Some nodes, with all that a network needs for them.
pub(super) struct View {
    pub field: ReceptiveField,
    input: Input,
}

impl View {
    pub fn forward(&self, network: &Network, shown: Option<Shown>, noise: &mut Noise) -> Tensor<2> {
        network.forward(&self.field, self.input.clone(), shown, noise, &mut |_| {})
    }
}

impl<'a> Nodes<'a> {
    /// `features` has a row for each node.
    pub fn new(graph: &'a Graph, features: &'a FeatureMatrix, scaler: &'a Scaler) -> Self {
        Self { incoming: Incoming::new(graph), features, scaler, keys: &[] }
    }

    /// The same for `rgcn`, which needs the edges' relations.
    pub fn typed(graph: &'a Multigraph, features: &'a FeatureMatrix, scaler: &'a Scaler) -> Self {
        Self { incoming: Incoming::typed(graph), features, scaler, keys: &[] }
    }

    /// With a hash of each node, by which a network that reads labels knows the nodes again.
    #[must_use]
    pub fn with_keys(self, keys: &'a [u64]) -> Self {
        Self { keys, ..self }
    }

    pub(super) fn key(&self, node: u32) -> u64 {
        self.keys.get(node as usize).copied().unwrap_or(node.into())
    }

    /// With a seed, the neighbours are a sample. Without, the centres' results are those of the whole graph.
    pub(super) fn view(&self, shape: &Shape, centres: &[u32], sample: Option<Seed>, device: &Device) -> View {
        let Shape { rounds, narrows, .. } = *shape;
        let field = match sample {
            Some(seed) => self.incoming.around(centres, &shape.fanouts, rounds, narrows, seed),
            None if shape.needs_all || centres.len() == self.features.rows() => self.incoming.whole(centres),
            None => self.incoming.around(centres, &vec![usize::MAX; rounds], rounds, narrows, Seed::new(0)),
        };
        View { input: self.scaler.rows(self.features, &field.nodes, device), field }
    }
}

/// What decides a network's field.
pub(super) struct Shape {
    rounds: usize,
    narrows: bool,
    /// PairNorm's means, and degrees after dropout, depend on nodes that send the centres no message.
    needs_all: bool,
    fanouts: Vec<usize>,
}

impl Shape {
    pub fn of(network: &Network, in_training: bool) -> Self {
        let design = &network.design;
        let needs_all = design.pair_norm || (in_training && design.node_dropout + design.edge_dropout > 0.0);
        Self {
            rounds: network.rounds(),
            narrows: network.narrows(),
            needs_all,
            fanouts: design.neighbors.0.clone(),
        }
    }
}

struct NodeLesson<'a> {
    nodes: &'a Nodes<'a>,
    examples: Examples<'a>,
    shape: Shape,
    device: Device,
    batch: usize,
    /// Without mini-batches: the training nodes with their labels, and the validation nodes.
    full: Option<((View, Tensor<2>), Option<View>)>,
    /// Nodes × outputs, for a network that reads the training labels.
    labels: Option<Csr>,
    valid: Vec<u32>,
    seed: Seed,
}

impl TrainingTask<Network> for NodeLesson<'_> {
    type Batch = (Option<(View, Tensor<2>)>, Seed);

    fn steps(&self) -> usize {
        if self.batch == 0 { 1 } else { self.examples.train.len().div_ceil(self.batch) }
    }

    fn order(&self, seed: Seed) -> Vec<u32> {
        if self.batch == 0 { Vec::new() } else { shuffled(self.examples.train.to_vec(), seed) }
    }

    fn batch(&self, order: &[u32], step: usize, seed: Seed) -> Result<Self::Batch, Error> {
        let members = share_of(order, step, self.steps());
        let view = || self.nodes.view(&self.shape, members, Some(seed), &self.device);
        Ok(((self.batch > 0).then(|| (view(), truth(&self.examples, members, &self.device))), seed))
    }

    fn loss(&self, network: &Network, (batch, seed): Self::Batch, noise: &mut Noise) -> Tensor<1> {
        let (view, truth) =
            batch.as_ref().or(self.full.as_ref().map(|full| &full.0)).expect("one of them is there");
        let Some(labels) = &self.labels else {
            return loss(self.examples.targets, view.forward(network, None, noise), truth.clone());
        };
        // The share varies from step to step, so that the network also serves a graph without any known label.
        let (seed, centres) = (seed.named("labels"), &view.field.nodes[..view.field.centres]);
        let share = seed.random().random_range(0.0..MOST_SHOWN);
        let is_drawn = |node: u32| (seed.at(node.into()).value() as f64) < share * u64::MAX as f64;
        let is_asked = |&at: &u32| at == 0 || !is_drawn(centres[at as usize]);
        let asked = Vec::from_iter((0..centres.len() as u32).filter(is_asked));
        let is_shown = |node| is_drawn(node) && node != centres[0];
        let outputs = view.forward(network, Some(Shown { labels, is_shown: &is_shown }), noise);
        let [outputs, truth] = [outputs, truth.clone()].map(|rows| ops::select(rows, asked.iter().copied()));
        loss(self.examples.targets, outputs, truth)
    }

    fn validate(&self, network: &Network) -> Result<Option<ValidationScore>, Error> {
        if self.valid.is_empty() {
            return Ok(None);
        }
        let (mut logits, shown) =
            (Vec::new(), self.labels.as_ref().map(|labels| Shown { labels, is_shown: &|_| true }));
        let mut add = |view: &View| {
            to_table(view.forward(network, shown, &mut Noise::off()))
                .map(|table| logits.extend_from_slice(table.values()))
        };
        match &self.full {
            Some((_, view)) => view.iter().try_for_each(&mut add)?,
            None => {
                for (at, members) in (0..).zip(self.valid.chunks(self.batch)) {
                    add(&self.nodes.view(
                        &self.shape,
                        members,
                        Some(self.seed.at(at)),
                        &self.device.clone().inner(),
                    ))?;
                }
            }
        }
        Ok(Some(self.examples.score(&self.valid, &logits).into()))
    }
}

/// Trains a network on the labels of some nodes, of which there must be one.
pub fn fit_nodes(
    config: &ResolvedNetwork,
    nodes: &Nodes,
    examples: Examples,
    run: Run,
) -> Result<(NodeModel, History), Error> {
    let (mut init, device) = run.init()?;
    let (network, seed) = (Network::new(config, &mut init), run.seed.named("validation"));
    let (design, shape, mut valid) =
        (network.design.clone(), Shape::of(&network, true), examples.valid.to_vec());
    if design.batch > 0 {
        valid = shuffled(valid, seed);
        valid.truncate(MOST_VALIDATED);
    }
    let full = (design.batch == 0).then(|| {
        let validation = || nodes.view(&Shape::of(&network, false), &valid, None, &device.clone().inner());
        let training = nodes.view(&shape, examples.train, None, &device);
        ((training, truth(&examples, examples.train, &device)), (!valid.is_empty()).then(validation))
    });
    let known = if design.label_input { KnownLabels::of(nodes, &examples) } else { KnownLabels::default() };
    let labels = design.label_input.then(|| known.among(nodes, examples.outputs())).flatten();
    let (l2, task) = (
        network.l2(),
        NodeLesson { nodes, examples, shape, device, batch: design.batch, full, labels, valid, seed },
    );
    let (network, history) = run.fit(network, &design, &l2, &task)?;
    Ok((NodeModel { network, known, device: task.device.inner() }, history))
}
