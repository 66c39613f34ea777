//! NGCF (Wang et al., 2019).

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_kernels::Pointwise;

use super::{Encode, Encoder, Layers, Pass};
use crate::config::{ResolvedConfig, batch_for};
use crate::layers::Init;
use crate::ops::{gather, interact, pointwise, propagate, sparse_product, unit_rows};
use crate::{Loss, Settings};

/// NGCF (Wang et al., 2019).
pub const NGCF: Encoder = Encoder {
    name: "ngcf",
    summary: "a graph network with weights in each layer",
    settings: &["layers", "dropout", "node_dropout"],
    layers: Layers::Concatenated,
    defaults: |_, loss, seen| {
        let base = Settings::default().dim(64).layers(3).dropout(0.1);
        match loss {
            Loss::Softmax => base.lr(0.01),
            // The paper's settings.
            Loss::Bpr => base.batch(batch_for(seen, 4096, 1024)).lr(1e-4).l2(1e-5),
            _ => base.lr(0.003).l2(1e-4),
        }
    },
    width: |config| config.dim * (config.layers + 1),
    build: |build| Ok(Box::new(Ngcf::new(build.config, build.nodes, build.seed, build.device))),
    ..Encoder::USUAL
};

/// NGCF (Wang et al., 2019): E′ = LeakyReLU((Â + I) E W₁ + (Â E ⊙ E) W₂). A node's vector is its row of E₀ beside its row of
/// each later layer at the length 1.
#[derive(Module, Debug)]
pub(crate) struct Ngcf {
    table: Param<Tensor<2>>,
    /// W₁ above W₂, for each layer.
    layers: Vec<Param<Tensor<2>>>,
    dropout: f64,
}

impl Ngcf {
    pub fn new(config: &ResolvedConfig, nodes: usize, seed: Seed, device: &Device) -> Self {
        let (mut init, dim) = (Init::new(seed, device), config.dim);
        Self {
            // Its authors give users and items a table each.
            table: init.glorot([nodes, dim], nodes / 2 + dim),
            layers: (0..config.layers).map(|_| init.glorot([2 * dim, dim], 2 * dim)).collect(),
            dropout: config.dropout,
        }
    }
}

impl Encode for Ngcf {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (Pass { graph, rows, .. }, mut noise) = (pass, pass.masks());
        let mut next = |aggregated, own, weights: &Param<Tensor<2>>| {
            noise.dropout(
                pointwise(Pointwise::Rectify(0.2), interact(aggregated, own, weights.val())),
                self.dropout,
            )
        };
        let mut layer = pass.penalised(self.table.val());
        let mut of_rows = gather(graph, layer.clone(), rows);
        let mut parts = vec![of_rows.clone()];
        for (depth, weights) in (1..).zip(&self.layers) {
            if depth == self.layers.len() {
                of_rows = next(propagate(graph, &[0.0, 1.0], layer.clone(), rows), of_rows, weights);
            } else {
                layer = next(sparse_product(graph, layer.clone()), layer, weights);
                of_rows = gather(graph, layer.clone(), rows);
            }
            parts.push(unit_rows(of_rows.clone()));
        }
        Tensor::cat(parts, 1)
    }
}
