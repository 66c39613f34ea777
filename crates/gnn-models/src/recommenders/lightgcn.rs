//! LightGCN (He et al., 2020).

use burn::module::{Module, Param};
use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;

use super::{Encode, Encoder, Layers, Pass};
use crate::config::ResolvedConfig;
use crate::losses::contrast::perturbed;
use crate::ops::{gather, propagate, sparse_product, times_row};
use crate::training::normal_table;
use crate::{LayerWeights, Settings};

/// The standard deviation of the first weights, as in the authors' code.
pub(crate) const INITIAL_SPREAD: f32 = 0.1;

/// LightGCN (He et al., 2020).
pub const LIGHTGCN: Encoder = Encoder {
    name: "lightgcn",
    summary: "embeddings smoothed over the user-item graph",
    settings: &["layers", "layer_weights", "node_dropout", "relation", "relation_weight"],
    layers: Layers::Propagated,
    defaults: |given, _, _| {
        let has_contrast = given.contrast > Some(0.0) && given.layers != Some(0);
        Settings::default().layers(3).layer_weights(if has_contrast {
            LayerWeights::Propagated
        } else {
            LayerWeights::Uniform
        })
    },
    build: |build| Ok(Box::new(LightGcn::new(build.config, build.nodes, build.seed, build.device))),
    ..Encoder::USUAL
};

/// The same, which leaves any relations aside.
pub const LIGHTGCN_PLAIN: Encoder = Encoder {
    name: "lightgcn-plain",
    summary: "lightgcn without relations, to compare with",
    settings: &["layers", "layer_weights", "node_dropout"],
    ..LIGHTGCN
};

/// The same without layers.
pub const MF: Encoder = Encoder {
    name: "mf",
    summary: "matrix factorisation: the same embeddings without the graph",
    settings: &[],
    preset: |settings| settings.layers(0),
    ..LIGHTGCN
};

/// LightGCN (He et al., 2020): E = Σₖ wₖ Âᵏ E₀, with a row of E₀ for each user and each item.
#[derive(Module, Debug)]
pub(crate) struct LightGcn {
    table: Param<Tensor<2>>,
    /// Learnt layer weights are the softmax of these, so they stay positive and sum to 1.
    layer_logits: Option<Param<Tensor<1>>>,
    #[module(skip)]
    fixed_weights: Vec<f32>,
}

impl LightGcn {
    pub fn new(config: &ResolvedConfig, nodes: usize, seed: Seed, device: &Device) -> Self {
        let levels = 1..=config.layers + 1;
        let fixed_weights: Vec<f32> = match config.layer_weights {
            LayerWeights::Uniform | LayerWeights::Learnt => {
                levels.map(|_| 1.0 / (config.layers + 1) as f32).collect()
            }
            LayerWeights::Propagated => {
                levels.map(|level| f32::from(level > 1) / config.layers as f32).collect()
            }
            LayerWeights::Harmonic => levels.map(|level| 1.0 / level as f32).collect(),
        };
        let learnt = config.layer_weights == LayerWeights::Learnt;
        Self {
            table: Param::from_tensor(normal_table(nodes, config.dim, INITIAL_SPREAD, seed, device)),
            layer_logits: learnt.then(|| Param::from_tensor(Tensor::zeros([config.layers + 1], device))),
            fixed_weights,
        }
    }

    /// The pass's rows of each layer, after `change`.
    fn each_layer(&self, pass: Pass, change: impl Fn(Tensor<2>, u64) -> Tensor<2>) -> Vec<Tensor<2>> {
        let mut layer = pass.penalised(self.table.val());
        let of_level = |level| {
            if level > 0 {
                layer = change(sparse_product(pass.graph, layer.clone()), level);
            }
            gather(pass.graph, layer.clone(), pass.rows)
        };
        (0..self.fixed_weights.len() as u64).map(of_level).collect()
    }

    fn weighted_sum(&self, layers: Vec<Tensor<2>>) -> Tensor<2> {
        let learnt = self.layer_logits.as_ref().map(|logits| softmax(logits.val(), 0));
        let weighted = |(level, layer): (usize, Tensor<2>)| match learnt.clone() {
            // Spreading the weight in two steps keeps its gradient's sum in a fixed order at any thread count.
            Some(weights) => {
                let weight = weights.narrow(0, level, 1).unsqueeze::<2>().expand([1, layer.dims()[1]]);
                times_row(layer, weight)
            }
            None => layer * self.fixed_weights[level],
        };
        layers.into_iter().enumerate().map(weighted).reduce(|sum, term| sum + term).expect("layer 0 is there")
    }
}

impl Encode for LightGcn {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        match self.layer_logits {
            Some(_) => self.weighted_sum(self.each_layer(pass, |layer, _| layer)),
            None => propagate(pass.graph, &self.fixed_weights, pass.penalised(self.table.val()), pass.rows),
        }
    }

    /// XSimGCL: each layer gets noise and passes it on, and the result is contrasted with layer 1.
    fn views(&self, pass: Pass, size: f32) -> Option<[Tensor<2>; 2]> {
        let seed = pass.noise.filter(|_| self.fixed_weights.len() > 1)?;
        let layers = self.each_layer(pass, |layer, level| perturbed(layer, size, seed.at(level)));
        let first = layers[1].clone();
        Some([self.weighted_sum(layers), first])
    }
}
