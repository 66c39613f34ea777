//! The kernels of `gnn-graph`, for any backend whose tensors are slices in main memory.

mod bytes;
mod edges;
mod flex;
mod interact;
#[cfg(feature = "ndarray")]
mod ndarray;
mod normalise;
mod products;

use std::sync::Arc;

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, TensorMetadata};
use gnn_kernels::{self as kernels, AdamStep, Buffer, Rows};

pub(super) use bytes::into_bytes;

use super::kernels::Kernels;
use super::{Objective, Propagation, SparseMatrix};

/// A backend whose `f32` tensors can be seen as row-major slices.
pub(crate) trait Host: Backend {
    /// The same numbers, laid out so that [`Self::values`] works.
    fn row_major(tensor: FloatTensor<Self>) -> FloatTensor<Self>;

    fn values(tensor: &FloatTensor<Self>) -> &[f32];

    /// Copies first if the memory is shared.
    fn values_mut(tensor: &mut FloatTensor<Self>) -> &mut [f32];

    fn wrap(values: Buffer, shape: &[usize]) -> FloatTensor<Self>;
}

fn width(table: &impl TensorMetadata) -> usize {
    table.shape()[1]
}

impl<B: Host> Kernels for B {
    fn sparse_product(matrix: &SparseMatrix, table: FloatTensor<B>) -> FloatTensor<B> {
        let (rows, width, table) = (matrix.csr().rows(), width(&table), B::row_major(table));
        let mut product = Buffer::scratch(rows * width);
        kernels::sparse_product(matrix.csr(), B::values(&table), width, &mut product);
        B::wrap(product, &[rows, width])
    }

    fn propagate(plan: &Propagation, table: FloatTensor<B>) -> FloatTensor<B> {
        let (rows, width, table) = (plan.rows.members().len(), width(&table), B::row_major(table));
        let mut vectors = Buffer::scratch(rows * width);
        kernels::propagate(
            plan.graph.csr(),
            &plan.weights,
            B::values(&table),
            width,
            &plan.rows,
            &mut vectors,
        );
        B::wrap(vectors, &[rows, width])
    }

    fn propagate_back(plan: &Propagation, gradient: FloatTensor<B>) -> FloatTensor<B> {
        let transpose = plan.graph.transposed();
        let (graph, width, gradient) = (transpose.csr(), width(&gradient), B::row_major(gradient));
        let whole = kernels::propagate_back(graph, &plan.weights, B::values(&gradient), width, &plan.rows);
        B::wrap(whole, &[graph.rows(), width])
    }

    fn padded(table: FloatTensor<B>, rows: usize) -> FloatTensor<B> {
        let (width, table) = (width(&table), B::row_major(table));
        B::wrap(Buffer::padded(B::values(&table), rows * width), &[rows, width])
    }

    fn add_scaled_rows(
        to: FloatTensor<B>,
        scale: f32,
        from: FloatTensor<B>,
        rows: &Arc<Rows>,
    ) -> FloatTensor<B> {
        let (width, mut to, from) = (width(&to), B::row_major(to), B::row_major(from));
        kernels::add_scaled_rows(B::values_mut(&mut to), scale, B::values(&from), rows, width);
        to
    }

    fn ranking_loss(objective: &Objective, vectors: FloatTensor<B>) -> (FloatTensor<B>, FloatTensor<B>) {
        let (rows, width, mut vectors) = (vectors.shape()[0], width(&vectors), B::row_major(vectors));
        let mut gradient = Buffer::scratch(rows * width);
        let loss = match objective {
            Objective::Bpr(batch) => kernels::bpr(B::values(&vectors), width, batch, &mut gradient),
            Objective::Softmax { batch, temperature } => {
                kernels::softmax(B::values_mut(&mut vectors), width, batch, *temperature, &mut gradient)
            }
        };
        (B::wrap(Buffer::from_slice(&[loss]), &[1]), B::wrap(gradient, &[rows, width]))
    }

    fn cross_entropy(logits: FloatTensor<B>, truth: FloatTensor<B>) -> (FloatTensor<B>, FloatTensor<B>) {
        let ([rows, width], [logits, truth]) = (logits.shape().dims(), [logits, truth].map(B::row_major));
        let mut gradient = Buffer::scratch(rows * width);
        let loss = kernels::cross_entropy(B::values(&logits), B::values(&truth), width, &mut gradient);
        (B::wrap(Buffer::from_slice(&[loss]), &[1]), B::wrap(gradient, &[rows, width]))
    }

    fn scale(table: FloatTensor<B>, factor: FloatTensor<B>) -> FloatTensor<B> {
        let factor = B::values(&B::row_major(factor))[0];
        // The usual case: the loss is the root of the graph.
        if factor == 1.0 { table } else { B::float_mul_scalar(table, factor.into()) }
    }

    fn unshared(table: FloatTensor<B>) -> FloatTensor<B> {
        let table = B::row_major(table);
        B::wrap(Buffer::from_slice(B::values(&table)), &table.shape())
    }

    fn adam(state: [FloatTensor<B>; 3], gradient: FloatTensor<B>, step: AdamStep) -> [FloatTensor<B>; 3] {
        let mut state = state.map(B::row_major);
        let [weights, means, squares] = state.each_mut().map(B::values_mut);
        kernels::adam(step, weights, means, squares, B::values(&B::row_major(gradient)));
        state
    }
}
