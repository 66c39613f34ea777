//! Ranking losses: what each draws for a step, and how it judges the drawn rows' vectors.
//!
//! Users are nodes 0..users and items follow. Draws depend on the seed, the epoch and the step alone.

mod bpr;
mod softmax;

use std::sync::Arc;

use burn::tensor::Tensor;
use gnn_graph::kernels::Rows;
use gnn_graph::{Pattern, Seed};

pub(crate) use softmax::group_size;

use crate::Loss;
use crate::settings::Recipe;

/// One step's examples.
pub(crate) struct Batch {
    /// The nodes whose vectors the loss needs.
    pub rows: Arc<Rows>,
    pub examples: usize,
    /// From those vectors to the mean loss.
    pub loss: Box<dyn FnOnce(Tensor<2>) -> Tensor<1>>,
}

pub(crate) trait Sampler: Send {
    /// The batch at `step` within `epoch`; `None` if the data allows no example.
    fn batch(&mut self, epoch: u64, step: usize) -> Option<Batch>;

    /// Users who have rows but yield no example.
    fn skipped_users(&self) -> usize {
        0
    }

    /// A mean loss that only a diverging run reaches.
    fn hopeless_loss(&self) -> f32 {
        f32::INFINITY
    }
}

pub(crate) fn sampler<'a>(recipe: &Recipe, seen: &'a Pattern, seed: Seed) -> Box<dyn Sampler + 'a> {
    match recipe.loss {
        Loss::Bpr => Box::new(bpr::Bpr::new(recipe, seen, seed)),
        Loss::Softmax => Box::new(softmax::Softmax::new(recipe, seen, seed)),
    }
}
