//! Ranking losses: what each draws for a step, and how it judges the drawn rows' vectors.
//!
//! Users are nodes 0..users and items follow. Draws depend on the seed, the epoch, the step and the [`Outlook`] alone.

pub(crate) mod contrast;
mod outlook;
mod pairwise;
mod sampled;
mod softmax;
mod source;

use std::sync::Arc;

use burn::tensor::Tensor;
use gnn_graph::Seed;
use gnn_kernels::Rows;
pub(crate) use outlook::Outlook;
pub(crate) use softmax::group_size;
pub(crate) use source::Source;

use crate::recipe::Recipe;
use crate::recommenders::PairNetwork;

/// From the vectors of a batch's rows, and the model's own way to score them if it has one, to the mean loss.
type Judge = Box<dyn FnOnce(Tensor<2>, Option<&dyn PairNetwork>) -> Tensor<1>>;

/// One step's examples.
pub(crate) struct Batch {
    /// The nodes whose vectors the loss needs.
    pub rows: Arc<Rows>,
    /// Each example's user and item, as positions among those.
    pub pairs: Vec<[u32; 2]>,
    pub loss: Judge,
}

pub(crate) trait Sampler: Send {
    /// The batch at `step` within `epoch`; `None` if the data allows no example.
    fn batch(&mut self, epoch: u64, step: usize, outlook: &Outlook) -> Option<Batch>;

    /// Users who have rows but yield no example.
    fn skipped_users(&self) -> usize {
        0
    }
}

pub(crate) fn sampler<'a>(recipe: &Recipe, source: Source<'a>, seed: Seed) -> Box<dyn Sampler + 'a> {
    match recipe.shares_negatives() {
        true => Box::new(softmax::Softmax::new(recipe, source, seed)),
        false => Box::new(pairwise::Pairwise::new(recipe, source, seed)),
    }
}
