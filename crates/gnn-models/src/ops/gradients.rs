//! The backward pass of each fused operation, in terms of a backend's kernels.

use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, TensorMetadata, backend_extension};
use gnn_kernels::Rows;

use super::edge_gradients::unary_back;
use super::edges::Unary;
use super::kernels::Kernels;
use super::{Objective, Propagation, SparseMatrix};

/// Routes the differentiable operations to the tensor's backend, with or without autodiff.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait Differentiable: Backend {
    fn sparse_product(table: FloatTensor<Self>, matrix: SparseMatrix) -> FloatTensor<Self>;
    fn propagate(table: FloatTensor<Self>, plan: Propagation) -> FloatTensor<Self>;
    fn first_rows(table: FloatTensor<Self>, rows: usize) -> FloatTensor<Self>;
    fn penalise_rows(table: FloatTensor<Self>, rows: Arc<Rows>, strength: f32) -> FloatTensor<Self>;
    fn ranking_loss(vectors: FloatTensor<Self>, objective: Objective) -> FloatTensor<Self>;
    fn cross_entropy(logits: FloatTensor<Self>, truth: FloatTensor<Self>) -> FloatTensor<Self>;
}

impl<B: Kernels> Differentiable for B {
    fn sparse_product(table: FloatTensor<B>, matrix: SparseMatrix) -> FloatTensor<B> {
        <B as Kernels>::sparse_product(&matrix, table)
    }

    fn propagate(table: FloatTensor<B>, plan: Propagation) -> FloatTensor<B> {
        <B as Kernels>::propagate(&plan, table)
    }

    fn first_rows(table: FloatTensor<B>, rows: usize) -> FloatTensor<B> {
        B::float_slice(table, &[(0..rows).into(), (..).into()])
    }

    fn penalise_rows(table: FloatTensor<B>, _: Arc<Rows>, _: f32) -> FloatTensor<B> {
        table
    }

    fn ranking_loss(vectors: FloatTensor<B>, objective: Objective) -> FloatTensor<B> {
        <B as Kernels>::ranking_loss(&objective, vectors).0
    }

    fn cross_entropy(logits: FloatTensor<B>, truth: FloatTensor<B>) -> FloatTensor<B> {
        <B as Kernels>::cross_entropy(logits, truth).0
    }
}

impl<B: Kernels, C: CheckpointStrategy> Differentiable for Autodiff<B, C> {
    fn sparse_product(table: FloatTensor<Self>, matrix: SparseMatrix) -> FloatTensor<Self> {
        record::<B, C>(table, |table| {
            (<B as Kernels>::sparse_product(&matrix, table), Saved::Transpose(matrix.transposed()))
        })
    }

    fn propagate(table: FloatTensor<Self>, plan: Propagation) -> FloatTensor<Self> {
        record::<B, C>(table, |table| (<B as Kernels>::propagate(&plan, table), Saved::Propagation(plan)))
    }

    fn first_rows(table: FloatTensor<Self>, rows: usize) -> FloatTensor<Self> {
        record::<B, C>(table, |table| {
            let all = table.shape()[0];
            (<B as Differentiable>::first_rows(table, rows), Saved::Height(all))
        })
    }

    fn penalise_rows(table: FloatTensor<Self>, rows: Arc<Rows>, strength: f32) -> FloatTensor<Self> {
        record::<B, C>(table, |table| (table.clone(), Saved::Penalty { table, rows, strength }))
    }

    fn ranking_loss(vectors: FloatTensor<Self>, objective: Objective) -> FloatTensor<Self> {
        record::<B, C>(vectors, |vectors| {
            let (loss, gradient) = <B as Kernels>::ranking_loss(&objective, vectors);
            (loss, Saved::LossGradient(gradient))
        })
    }

    fn cross_entropy(logits: FloatTensor<Self>, truth: FloatTensor<Self>) -> FloatTensor<Self> {
        record::<B, C>(logits, |logits| {
            let (loss, gradient) = <B as Kernels>::cross_entropy(logits, truth.into_parts().0);
            (loss, Saved::LossGradient(gradient))
        })
    }
}

/// What an operation keeps for its backward pass.
#[derive(Clone, Debug)]
pub(super) enum Saved<T> {
    Transpose(SparseMatrix),
    Propagation(Propagation),
    Height(usize),
    Penalty { table: T, rows: Arc<Rows>, strength: f32 },
    LossGradient(T),
    Edges(Unary, Option<T>),
}

#[derive(Debug)]
struct FusedBackward;

impl<B: Kernels> Backward<B, 1> for FusedBackward {
    type State = Saved<FloatTensor<B>>;

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, gradients, |incoming| match ops.state {
            Saved::Transpose(transpose) => <B as Kernels>::sparse_product(&transpose, incoming),
            Saved::Propagation(plan) => B::propagate_back(&plan, incoming),
            Saved::Height(rows) => B::padded(incoming, rows),
            Saved::Penalty { table, rows, strength } => B::add_scaled_rows(incoming, strength, table, &rows),
            Saved::LossGradient(gradient) => B::scale(gradient, incoming),
            Saved::Edges(operation, kept) => unary_back::<B>(operation, kept, incoming),
        });
    }
}

/// Runs `forward` and enters it in the autodiff graph.
pub(super) fn record<B: Kernels, C: CheckpointStrategy>(
    input: FloatTensor<Autodiff<B, C>>,
    forward: impl FnOnce(FloatTensor<B>) -> (FloatTensor<B>, Saved<FloatTensor<B>>),
) -> FloatTensor<Autodiff<B, C>> {
    let (input, node) = input.into_parts();
    let (output, saved) = forward(input);
    match Backward::<B, 1>::prepare::<C>(FusedBackward, [node]).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(saved, output),
        OpsKind::UnTracked(operation) => operation.finish(output),
    }
}

/// Hands each input of an operation its gradient, which `back` finds from the saved state and the result's gradient.
pub(super) fn register_all<B: Backend, S, const N: usize>(
    ops: Ops<S, N>,
    gradients: &mut Gradients,
    back: impl FnOnce(S, FloatTensor<B>) -> [FloatTensor<B>; N],
) {
    let incoming = gradients.consume::<B>(&ops.node);
    for (parent, gradient) in ops.parents.into_iter().zip(back(ops.state, incoming)) {
        if let Some(parent) = parent {
            gradients.register::<B>(parent.id, gradient);
        }
    }
}
