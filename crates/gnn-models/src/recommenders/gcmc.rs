//! GC-MC (van den Berg et al., 2017), for ranking.

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::relations::{ITEMS, RelationGraph, TO_ITEMS, TO_USERS, USERS};
use gnn_graph::{Csr, Seed};

use super::typed::node_table;
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::config::ResolvedConfig;
use crate::gcmc::encode;
use crate::layers::Init;
use crate::ops::select;
use crate::{Error, Settings};

/// GC-MC (van den Berg et al., 2017), for ranking.
pub const GCMC: Encoder = Encoder {
    name: "gcmc",
    summary: "a graph auto-encoder with side relations as features",
    settings: &["relation", "attributes", "hidden", "dropout", "node_dropout"],
    graph: GraphUse::Messages,
    keeps_sides_apart: true,
    defaults: |_, loss, seen| typed::defaults(loss, seen).lr(0.02).hidden(128).dropout(0.3),
    // Its dropout holds it back already.
    for_few_rows: Some(|_| Settings::default()),
    memory: |config, sizes| sizes.nodes * 64 * config.hidden as u64 + 2 * sizes.graph,
    build: |build| Ok(Box::new(Gcmc::new(build.config, build.graph(), build.seed, build.device)?)),
    ..Encoder::USUAL
};

/// GC-MC (van den Berg, Kipf and Welling, 2017) with "touched" as the one level of rating. A node's vector is W h + W₂ f,
/// where h = ReLU(the mean message of those that it has met) and f = ReLU(W₁ x) for its side relations x. A score is uᵀ Q v.
/// The ReLUs leak, as in the model of ratings.
#[derive(Module, Debug)]
pub(crate) struct Gcmc {
    /// What each node sends, which for an attribute is its row of W₁.
    table: Param<Tensor<2>>,
    /// W above W₂.
    dense: Param<Tensor<2>>,
    /// Q.
    form: Param<Tensor<2>>,
    /// The x of each user and item: the mean of each relation.
    #[module(skip)]
    features: Arc<Csr>,
    dropout: f64,
}

impl Gcmc {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let features = graph.side_edge_types().filter(|(_, edge_type)| edge_type.from <= ITEMS).flat_map(
            |(_, edge_type)| {
                let [from, to] =
                    [edge_type.from, edge_type.to].map(|of_type| graph.span(of_type).start as u32);
                let share = |row: u32| (edge_type.pairs.row(row as usize).len() as f32).recip();
                edge_type.pairs.pairs().map(move |(row, column)| (from + row, to + column, share(row)))
            },
        );
        Ok(Self {
            table: node_table(graph, config.hidden, 0.1, seed, device),
            dense: Init::new(seed, device).weight(2 * config.hidden, config.dim),
            form: Param::from_tensor(Tensor::eye(config.dim, device)),
            features: Csr::from_triplets((graph.span(ITEMS).end, graph.nodes()), features)?.into(),
            dropout: config.dropout,
        })
    }
}

impl Encode for Gcmc {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (graph, mut noise) = (pass.relations(), pass.masks());
        let users = graph.span(USERS).len();
        // Each node has a row for h and then one for f.
        let row = |row: usize| {
            let (node, is_h) = (row / 2, row.is_multiple_of(2));
            let (at, own, first) =
                if node < users { (TO_ITEMS, node, users) } else { (TO_USERS, node - users, 0) };
            let (pairs, weights) = (&graph.edge_types()[at].pairs, graph.weights(at));
            let met = if is_h { pairs.span(own) } else { 0..0 };
            let weight = move |entry: usize| weights.map_or(1.0, |weights| weights[entry]);
            let total = weights.map_or(met.len() as f32, |weights| weights[met.clone()].iter().sum());
            let messages =
                met.map(move |entry| (first as u32 + pairs.indices()[entry], weight(entry) / total));
            messages.chain(self.features.row_entries(node).filter(move |_| !is_h))
        };
        let aggregated = Csr::from_rows(graph.nodes(), (0..2 * graph.span(ITEMS).end).map(row));
        let weights = [pass.penalised(self.table.val()), self.dense.val(), self.form.val()];
        let [_, items, users] =
            encode(weights, aggregated, users, |hidden| noise.dropout(hidden, self.dropout));
        select(Tensor::cat(vec![users, items], 0), pass.rows.members().iter().copied())
    }
}
