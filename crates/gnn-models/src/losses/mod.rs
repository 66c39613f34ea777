//! Ranking losses: what each draws for a step, and how it judges the drawn rows' vectors.
//!
//! Users are nodes 0..users and items follow. Draws depend on the seed, the epoch, the step and the [`SamplerState`] alone.

pub(crate) mod contrast;
mod next_item;
mod pairwise;
mod sampled;
mod sampler_state;
mod softmax;
mod source;

use std::sync::Arc;

use burn::tensor::Tensor;
use gnn_graph::Seed;
use gnn_kernels::Rows;
use gnn_recommend::Sequences;
pub(crate) use next_item::NextItem;
pub(crate) use sampler_state::SamplerState;
pub(crate) use softmax::group_size;
pub(crate) use source::{POPULARITY_EXPONENT, Source};

use crate::config::ResolvedConfig;
use crate::recommenders::PairNetwork;

/// From the vectors of a batch's rows, and the model's own way to score them if it has one, to the mean loss.
type Evaluator = Box<dyn FnOnce(Tensor<2>, Option<&dyn PairNetwork>) -> Tensor<1> + Send>;

/// One step's examples.
pub(crate) struct Batch {
    /// The nodes whose vectors the loss needs.
    pub rows: Arc<Rows>,
    /// For a model of sequences, its inputs. Their items are positions among the rows, and a vector for each input comes before those.
    pub sequences: Option<Sequences>,
    /// Each example's user and item, as positions among those.
    pub pairs: Vec<[u32; 2]>,
    pub loss: Evaluator,
}

pub(crate) trait Sampler: Send {
    /// The batch at `step` within `epoch`; `None` if the data allows no example.
    fn batch(&mut self, epoch: u64, step: usize, sampler_state: &SamplerState) -> Option<Batch>;

    /// Users who have rows but yield no example.
    fn skipped_users(&self) -> usize {
        0
    }
}

pub(crate) fn sampler<'a>(config: &ResolvedConfig, source: Source<'a>, seed: Seed) -> Box<dyn Sampler + 'a> {
    match config.shares_negatives() {
        true => Box::new(softmax::Softmax::new(config, source, seed)),
        false => Box::new(pairwise::Pairwise::new(config, source, seed)),
    }
}
