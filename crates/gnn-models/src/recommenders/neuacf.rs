//! NeuACF (Han et al., 2018).

use burn::module::{Module, Param};
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_graph::relations::{ITEMS, MetaPath, RelationGraph, USERS};

use super::paths::{Entries, round_trip_fault, starting_at, weigh_for_each};
use super::typed::node_table;
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::Error;
use crate::config::ResolvedConfig;
use crate::layers::{Init, Linear, relu};
use crate::ops::{SparseMatrix, add_rows, select, sparse_product};
use crate::training::normal_table;

const JUDGE_WIDTH: usize = 16;

/// NeuACF (Han et al., 2018).
pub const NEUACF: Encoder = Encoder {
    name: "neuacf",
    summary: "a network on each node's similarities along meta-paths",
    settings: &["relation", "attributes", "meta_paths", "neighbors", "hidden", "dropout"],
    graph: GraphUse::Typed,
    keeps_sides_apart: true,
    defaults: |_, loss, seen| typed::defaults(loss, seen).lr(0.02).hidden(128).neighbors(50).dropout(0.1),
    path_fault: |path, graph| {
        let is_symmetric = || path.as_path().is_some_and(|path| path.is_symmetric(graph));
        round_trip_fault(path, graph)
            .or_else(|| (!is_symmetric()).then(|| "must come back the way it went".into()))
    },
    // For each path the hidden layer's weights with their moments, its sums, and the inputs both ways.
    memory: |config, sizes| {
        let kept = sizes.users.max(sizes.items).min(config.neighbors as u64);
        sizes.nodes * sizes.paths * (44 * config.hidden as u64 + 24 * kept)
    },
    build: |build| Ok(Box::new(NeuAcf::new(build.config, build.graph(), build.seed, build.device)?)),
    ..Encoder::USUAL
};

/// NeuACF (Han et al., 2018), for users and for items. Along each symmetric meta-path, a node's row s of PathSim is the fixed
/// input of a network, z = ReLU(s W₁ + b₁) W₂ + b₂. The node's vector is Σ β z, where β is the softmax over its paths of
/// q·σ(W z + b).
#[derive(Module, Debug)]
pub(crate) struct NeuAcf {
    /// Each node's row of every path's W₁, side by side.
    table: Param<Tensor<2>>,
    sides: Vec<Side>,
    dropout: f64,
}

#[derive(Module, Debug)]
struct Side {
    /// Each path's PathSim, one above the other. A column is a node's part of a row of the table.
    #[module(skip)]
    inputs: SparseMatrix,
    /// Each path's b₁, W₂ and b₂.
    first_biases: Param<Tensor<3>>,
    weights: Param<Tensor<3>>,
    biases: Param<Tensor<3>>,
    judge: Linear,
    /// q.
    verdict: Linear,
}

impl NeuAcf {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let paths = |of_type| starting_at(of_type, config, graph, MetaPath::symmetric);
        let (paths, init) = ([paths(USERS)?, paths(ITEMS)?], &mut Init::new(seed, device));
        let (parts, &ResolvedConfig { dim, hidden, .. }) =
            (paths[USERS].len().max(paths[ITEMS].len()), config);
        let side = |(of_type, paths): (usize, &Vec<MetaPath>)| {
            let (first, mut inputs) = (graph.span(of_type).start, Entries::default());
            for (part, path) in paths.iter().enumerate() {
                let similar = path.path_sim(graph, config.neighbors);
                // A constant that W₁ could absorb, which lets all paths learn at one pace.
                let scale = (similar.rows() as f64
                    / similar.values().iter().map(|&s| f64::from(s)).sum::<f64>())
                    as f32;
                let entry = |(node, value): (u32, f32)| {
                    (((first + node as usize) * parts + part) as u32, scale * value)
                };
                (0..similar.rows()).for_each(|node| inputs.push_row(similar.row_entries(node).map(entry)));
            }
            let weights = normal_table(
                paths.len() * hidden,
                dim,
                (hidden as f32).powf(-0.5),
                seed.at(of_type as u64),
                device,
            );
            Side {
                inputs: inputs.into_matrix(graph.nodes() * parts),
                first_biases: Param::from_tensor(Tensor::zeros([paths.len(), 1, hidden], device)),
                weights: Param::from_tensor(weights.reshape([paths.len(), hidden, dim])),
                biases: Param::from_tensor(Tensor::zeros([paths.len(), 1, dim], device)),
                judge: Linear::new(dim, JUDGE_WIDTH, init),
                verdict: Linear::new(JUDGE_WIDTH, 1, init).bias(false),
            }
        };
        Ok(Self {
            sides: paths.iter().enumerate().map(side).collect(),
            table: node_table(graph, parts * hidden, 0.3, seed, device),
            dropout: config.dropout,
        })
    }
}

impl Encode for NeuAcf {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (table, mut noise) = (pass.penalised(self.table.val()), pass.masks());
        let of_side = |side: &Side| {
            let [paths, hidden, dim] = side.weights.dims().map(|count| count as i32);
            let sums = sparse_product(&side.inputs, table.clone().reshape([-1, hidden]));
            let sums =
                add_rows(sums.reshape([paths, -1, hidden]), side.first_biases.val()).reshape([-1, hidden]);
            let active = noise.dropout(relu(sums), self.dropout).reshape([paths, -1, hidden]);
            let views = add_rows(active.matmul(side.weights.val()), side.biases.val()).reshape([-1, dim]);
            let logits = side.verdict.forward(sigmoid(side.judge.forward(views.clone())));
            weigh_for_each(views, logits, paths as usize)
        };
        select(Tensor::cat(self.sides.iter().map(of_side).collect(), 0), pass.rows.members().iter().copied())
    }
}
