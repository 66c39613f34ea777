use burn::module::{Module, Param};
use burn::tensor::{Tensor, TensorData};
use gnn_kernels::Pointwise;

use super::linear::add_bias;
use super::{Adjacency, Aggregation, Init, Input, Noise, first_rows};
use crate::ops::{self, SparseMatrix};

/// Graph attention (Veličković et al., 2018). Each head gives node i the sum of αᵢⱼ W xⱼ over its neighbours and
/// itself, where α is the softmax over j of LeakyReLU(a₁·W xᵢ + a₂·W xⱼ). The weights of edges are not used.
#[derive(Module, Debug)]
pub struct Gat {
    /// Column c belongs to head c mod heads.
    weight: Param<Tensor<2>>,
    /// a₁, with a column for each head.
    target: Param<Tensor<2>>,
    /// a₂.
    source: Param<Tensor<2>>,
    bias: Option<Param<Tensor<2>>>,
    averages: bool,
    dropout: f64,
}

/// A [`Gat`]'s weights α on one graph.
#[derive(Clone, Debug)]
pub struct Attention {
    matrix: SparseMatrix,
    weights: Tensor<2>,
}

impl Attention {
    /// The source and the target of each edge, self-loops included.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.matrix.csr().pairs().map(|(target, source)| (source, target))
    }

    /// A row for each of those edges and a column for each head. A target's weights sum to 1.
    pub fn weights(&self) -> Tensor<2> {
        self.weights.clone()
    }
}

impl Gat {
    /// A layer whose output is one head's `width` columns after another's, plus a bias.
    pub fn concatenating(inputs: usize, width: usize, heads: usize, init: &mut Init) -> Self {
        Self {
            weight: init.glorot([inputs, width * heads], inputs + width),
            target: init.glorot([width, heads], width + 1),
            source: init.glorot([width, heads], width + 1),
            bias: init.bias(width * heads),
            averages: false,
            dropout: 0.0,
        }
    }

    /// A layer whose output is the mean of its heads, plus a bias.
    pub fn averaging(inputs: usize, width: usize, heads: usize, init: &mut Init) -> Self {
        Self { averages: true, bias: init.bias(width), ..Self::concatenating(inputs, width, heads, init) }
    }

    /// In training, drops this share of α and of the messages W xⱼ. Dropout of the input is the caller's.
    #[must_use]
    pub fn dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }

    /// A row for each node.
    pub fn forward(&self, adjacency: &Adjacency, input: impl Into<Input>, noise: &mut Noise) -> Tensor<2> {
        let ([width, heads], nodes) = (self.target.dims(), adjacency.targets());
        let messages = input.into().times(self.weight.val(), heads);
        let Attention { matrix, weights } = self.attend(adjacency, &messages);
        let (weights, messages) =
            (noise.dropout(weights, self.dropout), noise.dropout(messages, self.dropout));
        let sums = ops::weighted_product(&matrix, weights, messages);
        let joined = match (heads, self.averages) {
            (1, _) => sums,
            (_, true) => sums.reshape([nodes * width, heads]).mean_dim(1).reshape([nodes, width]),
            (_, false) => sums.reshape([nodes, width, heads]).swap_dims(1, 2).reshape([nodes, width * heads]),
        };
        add_bias(joined, &self.bias)
    }

    /// How much each node listens to each neighbour.
    pub fn attention(&self, adjacency: &Adjacency, input: impl Into<Input>) -> Attention {
        self.attend(adjacency, &input.into().times(self.weight.val(), self.target.dims()[1]))
    }

    fn attend(&self, adjacency: &Adjacency, messages: &Tensor<2>) -> Attention {
        let ([width, heads], matrix) = (self.target.dims(), adjacency.matrix(Aggregation::Sum, true).clone());
        // With each number of a in the column of its head, one product scores all heads.
        let is_own = (0..width * heads * heads).map(|at| f32::from(at / heads % heads == at % heads));
        let is_own = Tensor::<2>::from_data(
            TensorData::new(is_own.collect(), [width * heads, heads]),
            &messages.device(),
        );
        let by_head = |a: &Param<Tensor<2>>| is_own.clone() * a.val().reshape([width * heads, 1]);
        let targets = first_rows(messages.clone(), adjacency.targets()).matmul(by_head(&self.target));
        let scores = ops::edge_scores(&matrix, targets, messages.clone().matmul(by_head(&self.source)));
        Attention {
            weights: ops::edge_softmax(&matrix, ops::pointwise(Pointwise::Rectify(0.2), scores)),
            matrix,
        }
    }
}
