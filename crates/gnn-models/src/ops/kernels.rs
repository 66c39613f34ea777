//! What a backend has to supply.

use std::sync::Arc;

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, TensorMetadata, backend_extension};
use gnn_kernels::{self as kernels, AdamStep, Mask, Pointwise, Reduction, Rows};

use super::cpu::Host;
use super::edge_gradients::spread;
use super::interact::InteractKernels;
use super::normalise::NormKernels;
use super::products::ProductKernels;
use super::{Objective, Propagation, SparseMatrix};

/// The fused kernels, on `f32` tensors without gradients.
pub(crate) trait Kernels: EdgeKernels + InteractKernels + NormKernels + ProductKernels {
    fn sparse_product(matrix: &SparseMatrix, table: FloatTensor<Self>) -> FloatTensor<Self>;

    fn propagate(plan: &Propagation, table: FloatTensor<Self>) -> FloatTensor<Self>;

    /// The gradient for the whole table, from that for the plan's rows.
    fn propagate_back(plan: &Propagation, gradient: FloatTensor<Self>) -> FloatTensor<Self>;

    /// The table with zeros below it, up to so many `rows`.
    fn padded(table: FloatTensor<Self>, rows: usize) -> FloatTensor<Self> {
        let [own, width] = table.shape().dims();
        let zeros = Self::float_zeros([rows - own, width].into(), &table.device(), table.dtype().into());
        Self::float_cat(vec![table, zeros], 0)
    }

    /// `to[row] += scale · uses(row) · from[row]`.
    fn add_scaled_rows(
        to: FloatTensor<Self>,
        scale: f32,
        from: FloatTensor<Self>,
        rows: &Arc<Rows>,
    ) -> FloatTensor<Self>;

    /// The loss, of shape [1], and its gradient, which shares nearly all of its work.
    fn ranking_loss(
        objective: &Objective,
        vectors: FloatTensor<Self>,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);

    /// Likewise.
    fn cross_entropy(
        logits: FloatTensor<Self>,
        truth: FloatTensor<Self>,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);

    /// `table` times the single number in `factor`.
    fn scale(table: FloatTensor<Self>, factor: FloatTensor<Self>) -> FloatTensor<Self>;

    /// The same numbers in memory of their own, if reading them would need a copy anyway.
    fn unshared(table: FloatTensor<Self>) -> FloatTensor<Self> {
        table
    }

    /// Updates weights, means and mean squares.
    fn adam(
        state: [FloatTensor<Self>; 3],
        gradient: FloatTensor<Self>,
        step: AdamStep,
    ) -> [FloatTensor<Self>; 3];
}

/// The kernels of [message passing](super::edges). Those that make a table of edge values take no transposed matrix.
pub(crate) trait EdgeKernels: Backend {
    fn masked_product(
        matrix: &SparseMatrix,
        mask: Mask,
        heads: usize,
        table: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn weighted_product(
        matrix: &SparseMatrix,
        weights: FloatTensor<Self>,
        table: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn edge_scores(
        matrix: &SparseMatrix,
        left: FloatTensor<Self>,
        right: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn edge_dots(
        matrix: &SparseMatrix,
        heads: usize,
        left: FloatTensor<Self>,
        right: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn edge_softmax(matrix: &SparseMatrix, scores: FloatTensor<Self>) -> FloatTensor<Self>;

    fn edge_softmax_back(
        matrix: &SparseMatrix,
        result: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    fn reduce_edges(
        matrix: &SparseMatrix,
        reduction: Reduction,
        values: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    /// The gradient for the values of a [`Reduction::Max`].
    fn largest_back(
        matrix: &SparseMatrix,
        values: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let largest = spread::<Self>(matrix, Self::reduce_edges(matrix, Reduction::Max, values.clone()));
        let is_largest =
            Self::float_add_scalar(Self::float_sign(Self::float_sub(values, largest)), 1.0.into());
        let ties = Self::reduce_edges(matrix, Reduction::Sum, is_largest.clone());
        Self::float_mul(is_largest, spread::<Self>(matrix, Self::float_div(gradient, ties)))
    }

    fn pointwise(function: Pointwise, input: FloatTensor<Self>) -> FloatTensor<Self>;

    fn pointwise_back(
        function: Pointwise,
        input: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
    ) -> FloatTensor<Self>;
}

/// Routes the operations that have no gradient to the tensors' backend.
#[backend_extension(Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait InPlace: Backend {
    fn adam(
        weights: FloatTensor<Self>,
        means: FloatTensor<Self>,
        squares: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        step: AdamStep,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);

    fn moments(table: FloatTensor<Self>) -> (FloatTensor<Self>, FloatTensor<Self>);

    fn unshared(table: FloatTensor<Self>) -> FloatTensor<Self>;
}

impl<B: Kernels> InPlace for B {
    fn adam(
        weights: FloatTensor<B>,
        means: FloatTensor<B>,
        squares: FloatTensor<B>,
        gradient: FloatTensor<B>,
        step: AdamStep,
    ) -> (FloatTensor<B>, FloatTensor<B>, FloatTensor<B>) {
        <B as Kernels>::adam([weights, means, squares], gradient, step).into()
    }

    fn moments(table: FloatTensor<B>) -> (FloatTensor<B>, FloatTensor<B>) {
        <B as NormKernels>::moments(table).into()
    }

    fn unshared(table: FloatTensor<B>) -> FloatTensor<B> {
        <B as Kernels>::unshared(table)
    }
}

/// The same for what only tensors in main memory can do.
#[backend_extension(Flex, NdArray: cfg(feature = "ndarray"))]
pub(crate) trait InMainMemory: Backend {
    fn packed_adam(
        weights: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        step: AdamStep,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}

impl<B: Host> InMainMemory for B {
    fn packed_adam(
        weights: FloatTensor<B>,
        moments: FloatTensor<B>,
        gradient: FloatTensor<B>,
        step: AdamStep,
    ) -> (FloatTensor<B>, FloatTensor<B>) {
        let [mut weights, mut moments, gradient] = [weights, moments, gradient].map(B::row_major);
        kernels::packed_adam(
            step,
            B::values_mut(&mut weights),
            B::values_mut(&mut moments),
            B::values(&gradient),
        );
        (weights, moments)
    }
}
