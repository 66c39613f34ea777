//! Fused operations under burn's autodiff. Layers of your own can be built on them.
//!
//! The functions here are what models call. [`kernels::Kernels`] is what a backend supplies, and
//! [`gradients`] derives every backward pass from those kernels once, for all backends.

mod columns;
mod cpu;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod edge_gradients;
mod edges;
#[cfg(feature = "wgpu")]
pub(crate) mod gpu;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod gradients;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod interact;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod kernels;
mod matrix;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod normalise;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod products;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod route;
mod rows;
#[cfg_attr(feature = "ndarray", allow(deprecated))]
mod transform;

use std::sync::Arc;

use burn::backend::Dispatch;
use burn::tensor::{Device, Tensor, TensorData};
use gnn_kernels::{AdamStep, Buffer, Contrast, Rows, Triples};

pub(crate) use columns::is_on_gpu;
pub use columns::{add_row, add_rows, column_means, column_sums, times_row};
pub use edges::{
    edge_dots, edge_scores, edge_softmax, masked_product, pointwise, segment_max, segment_sum,
    weighted_product,
};
use gradients::Differentiable;
pub use interact::interact;
use kernels::{InMainMemory, InPlace};
pub use matrix::SparseMatrix;
pub use normalise::batch_norm;
pub use products::{product, two_products};
pub use route::Route;
pub(crate) use rows::{runs, square};
pub use rows::{select, selection, squared_lengths, unit_rows};
pub use transform::Transform;

/// The arguments of [`propagate`].
#[derive(Clone, Debug)]
pub(crate) struct Propagation {
    graph: SparseMatrix,
    weights: Vec<f32>,
    rows: Arc<Rows>,
}

/// A ranking loss with its batch.
#[derive(Clone, Debug)]
pub(crate) enum Objective {
    Bpr(Arc<Triples>),
    Softmax { batch: Arc<Contrast>, temperature: f32 },
}

/// A tensor over cache-aligned memory, which a CPU backend uses without a copy.
pub fn tensor<const D: usize>(values: Buffer, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(
        TensorData::from_bytes(cpu::into_bytes(values), shape, burn::tensor::DType::F32),
        device,
    )
}

/// `matrix` · `table`.
pub fn sparse_product(matrix: &SparseMatrix, table: Tensor<2>) -> Tensor<2> {
    Tensor::from_dispatch(<Dispatch as Differentiable>::sparse_product(table.into_dispatch(), matrix.clone()))
}

/// The given rows of Σ `weights[k]` · `graph`ᵏ · `table`. Nothing is kept for the backward pass.
pub fn propagate(graph: &SparseMatrix, weights: &[f32], table: Tensor<2>, rows: &Arc<Rows>) -> Tensor<2> {
    let plan = Propagation { graph: graph.clone(), weights: weights.to_vec(), rows: rows.clone() };
    Tensor::from_dispatch(<Dispatch as Differentiable>::propagate(table.into_dispatch(), plan))
}

/// The given rows of a table that has one for each node of `graph`.
pub fn gather(graph: &SparseMatrix, table: Tensor<2>, rows: &Arc<Rows>) -> Tensor<2> {
    propagate(graph, &[1.0], table, rows)
}

/// The first rows of a table. The backward pass of burn's `narrow` takes several times as long, on one thread.
pub fn first_rows(table: Tensor<2>, rows: usize) -> Tensor<2> {
    if table.dims()[0] == rows {
        return table;
    }
    assert!((1..table.dims()[0]).contains(&rows), "the table does not have {rows} rows");
    Tensor::from_dispatch(<Dispatch as Differentiable>::first_rows(table.into_dispatch(), rows))
}

/// `table` unchanged, with a gradient as if `strength`/2 · ‖row‖² were added to the loss for each use of a row.
///
/// Adding the penalty to the loss itself would cost a second table-sized gradient in every step.
pub fn penalise_rows(table: Tensor<2>, rows: &Arc<Rows>, strength: f32) -> Tensor<2> {
    Tensor::from_dispatch(<Dispatch as Differentiable>::penalise_rows(
        table.into_dispatch(),
        rows.clone(),
        strength,
    ))
}

/// The mean of softplus(u·j − u·i) over triples (u, i, j) of rows.
pub fn bpr_loss(vectors: Tensor<2>, batch: Triples) -> Tensor<1> {
    ranking_loss(vectors, Objective::Bpr(Arc::new(batch)))
}

/// The mean over pairs (u, i) of rows of ln Σⱼ exp(cos(u, j)/τ) − cos(u, i)/τ, over the negatives j.
pub fn softmax_loss(vectors: Tensor<2>, batch: Contrast, temperature: f32) -> Tensor<1> {
    ranking_loss(vectors, Objective::Softmax { batch: Arc::new(batch), temperature })
}

fn ranking_loss(vectors: Tensor<2>, objective: Objective) -> Tensor<1> {
    Tensor::from_dispatch(<Dispatch as Differentiable>::ranking_loss(vectors.into_dispatch(), objective))
}

/// The mean over the rows of −Σ `truth` · ln softmax(`logits`). The truth has the same shape, and gets no gradient.
pub fn cross_entropy(logits: Tensor<2>, truth: Tensor<2>) -> Tensor<1> {
    assert_eq!(logits.dims(), truth.dims(), "each logit needs its truth");
    let [logits, truth] = [logits, truth].map(Tensor::into_dispatch);
    Tensor::from_dispatch(<Dispatch as Differentiable>::cross_entropy(logits, truth))
}

/// One Adam step on (weights, gradient means, gradient mean squares), in place unless a clone is alive.
/// The tensors must not be on an autodiff device.
pub fn adam<const D: usize>(state: [Tensor<D>; 3], gradient: Tensor<D>, step: AdamStep) -> [Tensor<D>; 3] {
    let [weights, means, squares] = state.map(Tensor::into_dispatch);
    let (weights, means, squares) =
        <Dispatch as InPlace>::adam(weights, means, squares, gradient.into_dispatch(), step);
    [weights, means, squares].map(Tensor::from_dispatch)
}

/// The same on (weights, [packed moments](gnn_kernels::pack_moments)), on a CPU backend.
pub(crate) fn packed_adam(state: [Tensor<1>; 2], gradient: Tensor<1>, step: AdamStep) -> [Tensor<1>; 2] {
    let [weights, moments] = state.map(Tensor::into_dispatch);
    let (weights, moments) =
        <Dispatch as InMainMemory>::packed_adam(weights, moments, gradient.into_dispatch(), step);
    [weights, moments].map(Tensor::from_dispatch)
}

/// A tensor to read out while the original lives on. burn's own copy would take one thread and small pages.
pub(crate) fn unshared<const D: usize>(tensor: Tensor<D>) -> Tensor<D> {
    Tensor::from_dispatch(<Dispatch as InPlace>::unshared(tensor.inner().into_dispatch()))
}
