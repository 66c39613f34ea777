//! What the models of typed graphs share.

use burn::module::Param;
use burn::tensor::{Device, Tensor};
use gnn_graph::relations::{Block, ITEMS, RelationGraph, TO_USERS};
use gnn_graph::{Csr, Pattern, Seed};

use super::Pass;
use crate::config::{ResolvedConfig, batch_for};
use crate::ops::{SparseMatrix, sparse_product};
use crate::training::normal_table;
use crate::{Error, Loss, Settings};

/// Outside training a node takes this many times the walks along a meta-path.
const MORE_WALKS: usize = 5;

/// A random row for each node.
pub(super) fn node_table(
    graph: &RelationGraph,
    width: usize,
    spread: f32,
    seed: Seed,
    device: &Device,
) -> Param<Tensor<2>> {
    Param::from_tensor(normal_table(graph.nodes(), width, spread, seed.named("table"), device))
}

/// So many squares one above the other, each near twice the identity. A node then starts like its neighbours, which learns
/// sooner and ends higher.
pub(super) fn near_identities(count: usize, size: usize, seed: Seed, device: &Device) -> Tensor<2> {
    let noise = normal_table(count * size, size, 0.1 / (size as f32).sqrt(), seed, device);
    Tensor::<2>::eye(size, device).repeat_dim(0, count) * 2.0 + noise
}

impl<'a> Pass<'a> {
    pub(super) fn relations(&self) -> &'a RelationGraph {
        self.typed.expect("a model of typed graphs is given one")
    }

    /// The walks from each node along a meta-path, and their seed.
    pub(super) fn walks(&self, in_training: usize) -> (usize, Seed) {
        let (walks, seed) = match self.noise {
            Some(seed) => (in_training, seed),
            None => (MORE_WALKS * in_training, Seed::new(0)),
        };
        (walks, seed.named("walks"))
    }

    /// The users among its rows, and the items.
    pub(super) fn sides(&self) -> [&'a [u32]; 2] {
        let (nodes, first_item) = (self.rows.members(), self.relations().span(ITEMS).start);
        nodes.split_at(nodes.partition_point(|&node| (node as usize) < first_item)).into()
    }

    /// These nodes' rows of the table. An item with attributes and no user gets zeros, since its row could not be trained.
    pub(super) fn inputs(&self, table: Tensor<2>, nodes: &[u32]) -> Tensor<2> {
        let (graph, described) = (self.relations(), self.relations().described_items());
        let is_new = |node: usize| {
            let item = node.wrapping_sub(graph.span(ITEMS).start);
            described.get(item) == Some(&true) && graph.edge_types()[TO_USERS].pairs.row(item).is_empty()
        };
        let rows = nodes.iter().map(|&node| (!is_new(node as usize)).then_some((node, 1.0)).into_iter());
        sparse_product(&SparseMatrix::new(Csr::from_rows(graph.nodes(), rows)), self.penalised(table))
    }
}

/// How a model's layers sample their neighbours.
#[derive(Clone, Debug)]
pub(super) struct Hops {
    /// From the last layer back.
    fanouts: Vec<usize>,
    dropout: f64,
}

impl Hops {
    pub fn new(config: &ResolvedConfig, dropout: f64) -> Self {
        Self { fanouts: (0..config.layers).map(|hop| config.fanouts.at(hop)).collect(), dropout }
    }

    /// A block for each layer, whose targets are the next one's sources, and in the end the pass's rows. Outside training
    /// a node aggregates all its neighbours.
    pub fn blocks(&self, pass: Pass) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        for (hop, &fanout) in (0..).zip(&self.fanouts) {
            let targets = blocks.last().map_or(pass.rows.members(), |block| &block.sources);
            blocks.push(match pass.noise {
                Some(seed) => {
                    pass.relations().sample_block(targets, fanout, self.dropout, seed.named("hops").at(hop))
                }
                None => pass.relations().sample_block(targets, usize::MAX, 0.0, Seed::new(0)),
            });
        }
        blocks.reverse();
        blocks
    }
}

/// A step hides its own pairs from the graph, so it must leave most of the rows, however few they are.
pub(super) fn defaults(loss: Loss, seen: &Pattern) -> Settings {
    let base =
        Settings::default().dim(64).batch(seen.entries().div_ceil(8)).lr(0.01).l2(0.0).node_dropout(0.0);
    if loss == Loss::Bce { base.train_negatives(5) } else { base }
}

/// The defaults of a model that hides nothing. With so many steps each epoch is validated.
pub(super) fn small_steps(seen: &Pattern) -> Settings {
    Settings::default().batch(batch_for(seen, 48, 256)).l2(0.0)
}

/// Two, or as many as a given list has counts.
pub(super) fn layers_for(given: &Settings) -> usize {
    let given = given.filled();
    given.aspects.0.0.len().max(given.fanouts.0.len()).max(2)
}

fn divide(counts: &[usize], dim: usize) -> bool {
    counts.iter().all(|&count| dim.is_multiple_of(count))
}

/// The given dimension, or else the least from `usual` on that can be cut into each of these numbers of parts.
pub(super) fn dim_for(given: &Settings, usual: usize, counts: &[usize]) -> usize {
    given.dim.or_else(|| (usual..=4096).find(|&dim| divide(counts, dim))).unwrap_or(usual)
}

pub(super) fn check_divisors(given: &Settings, name: &str, counts: &[usize]) -> Result<(), Error> {
    if divide(counts, dim_for(given, 100, counts)) {
        Ok(())
    } else {
        Err(Error::setting(name, "must divide `dim`"))
    }
}

pub(super) fn largest_divisor(dim: usize, most: usize) -> usize {
    (1..=most).rfind(|&count| dim.is_multiple_of(count)).unwrap_or(1)
}
