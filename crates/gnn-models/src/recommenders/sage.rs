//! GraphSAGE (Hamilton et al., 2017), with weights for each relation.

use std::ops::Range;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::relations::{Block, RelationGraph};
use gnn_graph::{Csr, Seed};

use super::typed::{Hops, near_identities, node_table};
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::config::ResolvedConfig;
use crate::layers::relu;
use crate::ops::{SparseMatrix, select, sparse_product, square, unit_rows};

/// GraphSAGE (Hamilton et al., 2017), with weights for each relation.
pub const SAGE: Encoder = Encoder {
    name: "sage",
    summary: "the mean neighbour under each relation",
    settings: &["relation", "attributes", "fanouts", "dropout", "node_dropout", "layers"],
    graph: GraphUse::Messages,
    defaults: |given, loss, seen| {
        typed::defaults(loss, seen).layers(typed::layers_for(given)).fanouts([20, 10].into()).dropout(0.1)
    },
    // Each layer's inputs, projections and sampled edges, and one layer's messages with their gradients.
    memory: |config, sizes| {
        (6 + 3 * config.layers as u64) * sizes.table + (1 + config.layers as u64) * sizes.graph
    },
    build: |build| Ok(Box::new(Sage::new(build.config, build.graph(), build.seed, build.device))),
    ..Encoder::USUAL
};

/// GraphSAGE (Hamilton et al., 2017) with weights for each type and each relation: a node's own row times W, plus each
/// relation's mean neighbour times its W. Between layers come a ReLU and the length 1.
#[derive(Module, Debug)]
pub(crate) struct Sage {
    table: Param<Tensor<2>>,
    /// For each layer, the squares of the types and then of the relations.
    layers: Vec<Param<Tensor<2>>>,
    #[module(skip)]
    hops: Hops,
    dropout: f64,
}

impl Sage {
    pub fn new(config: &ResolvedConfig, graph: &RelationGraph, seed: Seed, device: &Device) -> Self {
        let (dim, squares) = (config.dim, graph.types().len() + graph.edge_types().len());
        let layer = |depth| Param::from_tensor(near_identities(squares, dim, seed.at(depth), device));
        Self {
            table: node_table(graph, dim, 0.02, seed, device),
            layers: (0..config.layers as u64).map(layer).collect(),
            hops: Hops::new(config, 0.0),
            dropout: config.dropout,
        }
    }
}

fn layer(block: &Block, rows: Tensor<2>, squares: Tensor<2>) -> Tensor<2> {
    let of_type = |(of_type, targets): (usize, Range<usize>)| {
        let own = select(rows.clone(), block.own[targets].iter().copied()).matmul(square(&squares, of_type));
        block.edge_types_of(of_type).fold(own, |sum, at| {
            let (edges, first) = (&block.edges[at], block.source_spans[block.ends[at][1]].start as u32);
            let mean = |row: usize| {
                edges.row(row).iter().map(move |column| (first + column, 1.0 / edges.row(row).len() as f32))
            };
            let means = SparseMatrix::new(Csr::from_rows(block.sources.len(), (0..edges.rows()).map(mean)));
            sum + sparse_product(&means, rows.clone()).matmul(square(&squares, block.target_spans.len() + at))
        })
    };
    Tensor::cat(block.target_types().map(of_type).collect(), 0)
}

impl Encode for Sage {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (blocks, mut noise) = (self.hops.blocks(pass), pass.masks());
        let mut rows = pass.inputs(self.table.val(), &blocks[0].sources);
        for (depth, (block, squares)) in blocks.iter().zip(&self.layers).enumerate() {
            let input = if depth == 0 { rows } else { unit_rows(relu(rows)) };
            rows = layer(block, noise.dropout(input, self.dropout), squares.val());
        }
        rows
    }
}
