use burn::backend::TensorMetadata;
use burn::backend::tensor::FloatTensor;
use gnn_kernels::{self as kernels, Buffer, EdgeValues, Mask, Pointwise, Reduction};

use super::{Host, width};
use crate::ops::SparseMatrix;
use crate::ops::kernels::EdgeKernels;

/// The table of this shape that `kernel` fills from the inputs' numbers.
fn run<B: Host, const N: usize>(
    [rows, width]: [usize; 2],
    inputs: [FloatTensor<B>; N],
    kernel: impl FnOnce([&[f32]; N], &mut [f32]),
) -> FloatTensor<B> {
    let (inputs, mut out) = (inputs.map(B::row_major), Buffer::scratch(rows * width));
    kernel(inputs.each_ref().map(B::values), &mut out);
    B::wrap(out, &[rows, width])
}

fn in_order<'a>(matrix: &'a SparseMatrix, values: &'a [f32]) -> EdgeValues<'a> {
    EdgeValues { values, order: matrix.order().map(|order| order.positions.targets()) }
}

impl<B: Host> EdgeKernels for B {
    fn masked_product(
        matrix: &SparseMatrix,
        mask: Mask,
        heads: usize,
        table: FloatTensor<B>,
    ) -> FloatTensor<B> {
        run::<B, _>([matrix.csr().rows(), width(&table)], [table], |[table], out| {
            kernels::masked_product(matrix.csr(), matrix.is_transposed, mask, heads, table, out)
        })
    }

    fn weighted_product(
        matrix: &SparseMatrix,
        weights: FloatTensor<B>,
        table: FloatTensor<B>,
    ) -> FloatTensor<B> {
        let heads = width(&weights);
        run::<B, _>([matrix.csr().rows(), width(&table)], [weights, table], |[weights, table], out| {
            kernels::weighted_product(matrix.csr(), in_order(matrix, weights), heads, table, out)
        })
    }

    fn edge_scores(matrix: &SparseMatrix, left: FloatTensor<B>, right: FloatTensor<B>) -> FloatTensor<B> {
        let heads = width(&left);
        run::<B, _>([matrix.csr().entries(), heads], [left, right], |[left, right], out| {
            kernels::edge_scores(matrix.csr(), left, right, heads, out)
        })
    }

    fn edge_dots(
        matrix: &SparseMatrix,
        heads: usize,
        left: FloatTensor<B>,
        right: FloatTensor<B>,
    ) -> FloatTensor<B> {
        run::<B, _>([matrix.csr().entries(), heads], [left, right], |[left, right], out| {
            kernels::edge_dots(matrix.csr(), left, right, heads, out)
        })
    }

    fn edge_softmax(matrix: &SparseMatrix, scores: FloatTensor<B>) -> FloatTensor<B> {
        let heads = width(&scores);
        run::<B, _>(scores.shape().dims(), [scores], |[scores], out| {
            kernels::edge_softmax(matrix.csr(), scores, heads, out)
        })
    }

    fn edge_softmax_back(
        matrix: &SparseMatrix,
        result: FloatTensor<B>,
        gradient: FloatTensor<B>,
    ) -> FloatTensor<B> {
        let heads = width(&result);
        run::<B, _>(result.shape().dims(), [result, gradient], |[result, gradient], out| {
            kernels::edge_softmax_back(matrix.csr(), result, gradient, heads, out)
        })
    }

    fn reduce_edges(matrix: &SparseMatrix, reduction: Reduction, values: FloatTensor<B>) -> FloatTensor<B> {
        let heads = width(&values);
        run::<B, _>([matrix.csr().rows(), heads], [values], |[values], out| {
            kernels::reduce_edges(matrix.csr(), reduction, in_order(matrix, values), heads, out)
        })
    }

    fn largest_back(
        matrix: &SparseMatrix,
        values: FloatTensor<B>,
        gradient: FloatTensor<B>,
    ) -> FloatTensor<B> {
        let heads = width(&values);
        run::<B, _>(values.shape().dims(), [values, gradient], |[values, gradient], out| {
            kernels::largest_back(matrix.csr(), values, gradient, heads, out)
        })
    }

    fn pointwise(function: Pointwise, input: FloatTensor<B>) -> FloatTensor<B> {
        run::<B, _>(input.shape().dims(), [input], |[input], out| kernels::pointwise(function, input, out))
    }

    fn pointwise_back(
        function: Pointwise,
        input: FloatTensor<B>,
        gradient: FloatTensor<B>,
    ) -> FloatTensor<B> {
        run::<B, _>(input.shape().dims(), [input, gradient], |[input, gradient], out| {
            kernels::pointwise_back(function, input, gradient, out)
        })
    }
}
