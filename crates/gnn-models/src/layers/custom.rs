//! Layers from other crates, in the networks that jobs train.

use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::{Adjacency, Init, Input, Noise};

/// One round of message passing, from which a job builds a network as it does from [`Gcn`](super::Gcn). The job adds dropout, ReLU
/// and any normalisation or residual link, and trains and stores the weights.
///
/// `crates/gnn/examples/own_layer.rs` implements one.
pub trait GraphLayer {
    /// The name by which jobs and files know the network.
    const NAME: &str;

    /// The initial weights of a layer with so many input and output dimensions.
    fn weights(inputs: usize, outputs: usize, init: &mut Init) -> Vec<Param<Tensor<2>>>;

    /// A row for each target of `adjacency`, from a row for each of its sources. A job passes only the part of the graph that it needs,
    /// so a target's row must depend on nothing but itself and its neighbours.
    fn forward(weights: &[Tensor<2>], adjacency: &Adjacency, input: Input, noise: &mut Noise) -> Tensor<2>;
}

/// A [`GraphLayer`] as a value. Two are equal if their names are.
#[derive(Clone, Copy, Debug)]
pub struct LayerKind {
    pub(crate) name: &'static str,
    weights: fn(usize, usize, &mut Init) -> Vec<Param<Tensor<2>>>,
    forward: fn(&[Tensor<2>], &Adjacency, Input, &mut Noise) -> Tensor<2>,
}

impl LayerKind {
    pub(crate) fn of<L: GraphLayer>() -> Self {
        Self { name: L::NAME, weights: L::weights, forward: L::forward }
    }
}

impl PartialEq for LayerKind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for LayerKind {}

#[derive(Module, Debug)]
pub(crate) struct Custom {
    weights: Vec<Param<Tensor<2>>>,
    #[module(skip)]
    kind: LayerKind,
}

impl Custom {
    pub fn new(kind: LayerKind, inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self { weights: (kind.weights)(inputs, outputs, init), kind }
    }

    pub fn forward(&self, adjacency: &Adjacency, input: Input, noise: &mut Noise) -> Tensor<2> {
        (self.kind.forward)(&Vec::from_iter(self.weights.iter().map(Param::val)), adjacency, input, noise)
    }
}
