//! The operations of message passing.
//!
//! A table of edge values has a row for each entry of a sparse matrix, of which there must be one, and a column for
//! each attention head. In a table of nodes the heads are interleaved: column c belongs to head c mod heads.

use burn::backend::Dispatch;
use burn::tensor::Tensor;
use gnn_kernels::{Mask, Pointwise, Reduction};

use super::SparseMatrix;
use super::edge_gradients::EdgeOperations;

#[derive(Clone, Debug)]
pub(crate) enum Unary {
    MaskedProduct { matrix: SparseMatrix, mask: Mask, heads: usize },
    Softmax(SparseMatrix),
    Reduce(SparseMatrix, Reduction),
    Pointwise(Pointwise),
}

#[derive(Clone, Debug)]
pub(crate) enum Binary {
    Scores(SparseMatrix),
    Dots { matrix: SparseMatrix, heads: usize },
    WeightedProduct(SparseMatrix),
}

fn unary(input: Tensor<2>, operation: Unary) -> Tensor<2> {
    Tensor::from_dispatch(<Dispatch as EdgeOperations>::unary(input.into_dispatch(), operation))
}

fn binary(left: Tensor<2>, right: Tensor<2>, operation: Binary) -> Tensor<2> {
    let result = <Dispatch as EdgeOperations>::binary(left.into_dispatch(), right.into_dispatch(), operation);
    Tensor::from_dispatch(result)
}

/// `matrix` · `table` after dropout of the matrix's entries, with a mask of its own for each head.
pub fn masked_product(matrix: &SparseMatrix, mask: Mask, heads: usize, table: Tensor<2>) -> Tensor<2> {
    unary(table, Unary::MaskedProduct { matrix: matrix.clone(), mask, heads })
}

/// `targets[i, h] + sources[j, h]` for each entry (i, j).
pub fn edge_scores(matrix: &SparseMatrix, targets: Tensor<2>, sources: Tensor<2>) -> Tensor<2> {
    binary(targets, sources, Binary::Scores(matrix.clone()))
}

/// Each head's inner product of `targets[i]` and `sources[j]` for each entry (i, j).
pub fn edge_dots(matrix: &SparseMatrix, heads: usize, targets: Tensor<2>, sources: Tensor<2>) -> Tensor<2> {
    binary(targets, sources, Binary::Dots { matrix: matrix.clone(), heads })
}

/// The softmax of edge values over each row's entries.
pub fn edge_softmax(matrix: &SparseMatrix, scores: Tensor<2>) -> Tensor<2> {
    unary(scores, Unary::Softmax(matrix.clone()))
}

/// `matrix` · `table`, with each head's edge values in place of the matrix's own.
pub fn weighted_product(matrix: &SparseMatrix, weights: Tensor<2>, table: Tensor<2>) -> Tensor<2> {
    binary(weights, table, Binary::WeightedProduct(matrix.clone()))
}

/// The sum of each row's edge values.
pub fn segment_sum(matrix: &SparseMatrix, values: Tensor<2>) -> Tensor<2> {
    unary(values, Unary::Reduce(matrix.clone(), Reduction::Sum))
}

/// The largest of each row's edge values; 0 if it has none. Values that tie share the gradient equally.
pub fn segment_max(matrix: &SparseMatrix, values: Tensor<2>) -> Tensor<2> {
    unary(values, Unary::Reduce(matrix.clone(), Reduction::Max))
}

/// An activation, or dropout.
pub fn pointwise(function: Pointwise, table: Tensor<2>) -> Tensor<2> {
    unary(table, Unary::Pointwise(function))
}
