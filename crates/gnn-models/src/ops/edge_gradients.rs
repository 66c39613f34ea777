//! The backward pass of each operation of message passing, in terms of a backend's kernels.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, binary};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, TensorMetadata, backend_extension};
use gnn_kernels::{Pointwise, Reduction};

use super::SparseMatrix;
use super::edges::{Binary, Unary};
use super::gradients::{Saved, record};
use super::kernels::{EdgeKernels, Kernels};

/// Routes the operations to the tensors' backend, with or without autodiff.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait EdgeOperations: Backend {
    fn unary(input: FloatTensor<Self>, operation: Unary) -> FloatTensor<Self>;
    fn binary(left: FloatTensor<Self>, right: FloatTensor<Self>, operation: Binary) -> FloatTensor<Self>;
}

impl<B: Kernels> EdgeOperations for B {
    fn unary(input: FloatTensor<B>, operation: Unary) -> FloatTensor<B> {
        match operation {
            Unary::MaskedProduct { matrix, mask, heads } => B::masked_product(&matrix, mask, heads, input),
            Unary::Softmax(matrix) => B::edge_softmax(&matrix, input),
            Unary::Reduce(matrix, reduction) => B::reduce_edges(&matrix, reduction, input),
            Unary::Pointwise(function) => B::pointwise(function, input),
        }
    }

    fn binary(left: FloatTensor<B>, right: FloatTensor<B>, operation: Binary) -> FloatTensor<B> {
        match operation {
            Binary::Scores(matrix) => B::edge_scores(&matrix, left, right),
            Binary::Dots { matrix, heads } => B::edge_dots(&matrix, heads, left, right),
            Binary::WeightedProduct(matrix) => B::weighted_product(&matrix, left, right),
        }
    }
}

impl<B: Kernels, C: CheckpointStrategy> EdgeOperations for Autodiff<B, C> {
    fn unary(input: FloatTensor<Self>, operation: Unary) -> FloatTensor<Self> {
        record::<B, C>(input, |input| {
            let output = <B as EdgeOperations>::unary(input.clone(), operation.clone());
            let kept = match operation {
                Unary::MaskedProduct { .. } | Unary::Pointwise(Pointwise::Dropout(_)) => None,
                Unary::Softmax(_) => Some(output.clone()),
                Unary::Reduce(..) | Unary::Pointwise(_) => Some(input),
            };
            (output, Saved::Edges(operation, kept))
        })
    }

    fn binary(left: FloatTensor<Self>, right: FloatTensor<Self>, operation: Binary) -> FloatTensor<Self> {
        let ((left, left_node), (right, right_node)) = (left.into_parts(), right.into_parts());
        let output = <B as EdgeOperations>::binary(left.clone(), right.clone(), operation.clone());
        let step = Backward::<B, 2>::prepare::<C>(BinaryBackward, [left_node, right_node]);
        match step.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((operation, left, right), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

/// The gradient for an operation's input, from the tensor that it `kept` and the gradient for its result.
pub(super) fn unary_back<B: Kernels>(
    operation: Unary,
    kept: Option<FloatTensor<B>>,
    incoming: FloatTensor<B>,
) -> FloatTensor<B> {
    match (operation, kept) {
        (Unary::MaskedProduct { matrix, mask, heads }, _) => {
            B::masked_product(&matrix.transposed(), mask, heads, incoming)
        }
        (Unary::Pointwise(dropout), None) => B::pointwise(dropout, incoming),
        (Unary::Pointwise(function), Some(input)) => B::pointwise_back(function, input, incoming),
        (Unary::Softmax(matrix), Some(result)) => B::edge_softmax_back(&matrix, result, incoming),
        (Unary::Reduce(matrix, Reduction::Sum), _) => spread::<B>(&matrix, incoming),
        (Unary::Reduce(matrix, Reduction::Max), Some(values)) => B::largest_back(&matrix, values, incoming),
        (Unary::Softmax(_) | Unary::Reduce(..), None) => unreachable!("these keep a tensor"),
    }
}

/// Gives each entry the values of its row.
pub(super) fn spread<B: EdgeKernels>(matrix: &SparseMatrix, of_rows: FloatTensor<B>) -> FloatTensor<B> {
    let shape = [matrix.csr().columns(), of_rows.shape()[1]];
    let zeros = B::float_zeros(shape.into(), &of_rows.device(), of_rows.dtype().into());
    B::edge_scores(matrix, of_rows, zeros)
}

#[derive(Debug)]
struct BinaryBackward;

impl<B: Kernels> Backward<B, 2> for BinaryBackward {
    type State = (Binary, FloatTensor<B>, FloatTensor<B>);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (operation, left, right) = ops.state;
        let heads = left.shape()[1];
        let for_left = |incoming| match &operation {
            Binary::Scores(matrix) => B::reduce_edges(matrix, Reduction::Sum, incoming),
            Binary::Dots { matrix, .. } => B::weighted_product(matrix, incoming, right),
            Binary::WeightedProduct(matrix) => B::edge_dots(matrix, heads, incoming, right),
        };
        let for_right = |incoming| match &operation {
            Binary::Scores(matrix) => B::reduce_edges(&matrix.transposed(), Reduction::Sum, incoming),
            Binary::Dots { matrix, .. } => B::weighted_product(&matrix.transposed(), incoming, left),
            Binary::WeightedProduct(matrix) => B::weighted_product(&matrix.transposed(), left, incoming),
        };
        binary::<B, _, _>(ops.parents, ops.node, gradients, for_left, for_right);
    }
}
