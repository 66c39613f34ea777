use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_graph::kernels::Rows;

use crate::LayerWeights;
use crate::ops::{SparseMatrix, gather, penalise_rows, propagate, sparse_product};
use crate::settings::Recipe;
use crate::training::normal_table;

/// The standard deviation of the first weights, as in the authors' code.
const INITIAL_SPREAD: f32 = 0.1;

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
    pub fn new(recipe: &Recipe, nodes: usize, seed: Seed, device: &Device) -> Self {
        let levels = 1..=recipe.layers + 1;
        let fixed_weights: Vec<f32> = match recipe.layer_weights {
            LayerWeights::Uniform | LayerWeights::Learnt => {
                levels.map(|_| 1.0 / (recipe.layers + 1) as f32).collect()
            }
            LayerWeights::Harmonic => levels.map(|level| 1.0 / level as f32).collect(),
        };
        let learnt = recipe.layer_weights == LayerWeights::Learnt;
        Self {
            table: Param::from_tensor(normal_table(nodes, recipe.dim, INITIAL_SPREAD, seed, device)),
            layer_logits: learnt.then(|| Param::from_tensor(Tensor::zeros([recipe.layers + 1], device))),
            fixed_weights,
        }
    }

    /// The given rows of E. Each use of a row of E₀ costs `l2`/2 times its squared length.
    pub fn forward(&self, graph: &SparseMatrix, rows: &Arc<Rows>, l2: f32) -> Tensor<2> {
        let mut layer = self.table.val();
        if l2 > 0.0 {
            layer = penalise_rows(layer, rows, l2);
        }
        let Some(logits) = &self.layer_logits else {
            return propagate(graph, &self.fixed_weights, layer, rows);
        };
        let weights = softmax(logits.val(), 0);
        let weighted = |level: usize, layer: &Tensor<2>| {
            // Spreading the weight in two steps keeps its gradient's sum in a fixed order at any thread count.
            let per_column =
                weights.clone().narrow(0, level, 1).unsqueeze::<2>().expand([1, layer.dims()[1]]);
            gather(graph, layer.clone(), rows) * per_column
        };
        (1..self.fixed_weights.len()).fold(weighted(0, &layer), |sum, level| {
            layer = sparse_product(graph, layer.clone());
            sum + weighted(level, &layer)
        })
    }
}
