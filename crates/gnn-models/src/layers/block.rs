use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::{Adjacency, Aggregation, Init};
use crate::ops;

/// The layer of the deep networks: a node's own row times W₀, plus its neighbours' rows under each relation r, aggregated, times Wᵣ.
/// With several relations it is R-GCN's (Schlichtkrull et al., 2018).
#[derive(Module, Debug)]
pub(crate) struct Block {
    own: Param<Tensor<2>>,
    /// Each relation's weights, one above the other.
    neighbours: Param<Tensor<2>>,
    #[module(skip)]
    aggregation: Aggregation,
}

impl Block {
    pub fn new(width: usize, relations: usize, aggregation: Aggregation, init: &mut Init) -> Self {
        let neighbours = init.glorot([relations * width, width], 2 * width);
        Self { own: init.weight(width, width), neighbours, aggregation }
    }

    pub fn forward(&self, adjacency: &Adjacency, input: Tensor<2>) -> Tensor<2> {
        let (sources, width) = (input.clone(), self.neighbours.dims()[0]);
        let aggregated = match adjacency.by_relation() {
            Some(means) => ops::sparse_product(means, sources).reshape([adjacency.targets(), width]),
            None => {
                adjacency.aggregate(self.aggregation, self.aggregation == Aggregation::Symmetric, sources)
            }
        };
        ops::two_products([aggregated, self.neighbours.val()], [adjacency.of_targets(input), self.own.val()])
    }
}

/// Each row with the mean 0 and the variance 1.
pub(crate) fn layer_norm(table: Tensor<2>) -> Tensor<2> {
    let centred = table.clone() - table.mean_dim(1);
    centred.clone() * ((centred.clone() * centred).mean_dim(1) + 1e-5).sqrt().recip()
}
