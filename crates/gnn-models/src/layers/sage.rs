use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::linear::add_bias;
use super::{Adjacency, Aggregation, Init, Input};

/// GraphSAGE (Hamilton et al., 2017): a node's own row times W₁, plus the mean of its neighbours' times W₂, plus b.
#[derive(Module, Debug)]
pub struct Sage {
    own: Param<Tensor<2>>,
    neighbours: Param<Tensor<2>>,
    bias: Option<Param<Tensor<2>>>,
}

impl Sage {
    /// A layer with a bias.
    pub fn new(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self {
            own: init.weight(inputs, outputs),
            neighbours: init.weight(inputs, outputs),
            bias: init.bias(outputs),
        }
    }

    /// A row for each node.
    pub fn forward(&self, adjacency: &Adjacency, input: impl Into<Input>) -> Tensor<2> {
        let input = input.into();
        let aggregated = input.between(adjacency.matrix(Aggregation::Mean, false), self.neighbours.val());
        add_bias(input.first_times(adjacency.targets(), self.own.val()) + aggregated, &self.bias)
    }
}
