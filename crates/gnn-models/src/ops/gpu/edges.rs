//! The kernels of message passing: those with a thread for each entry and head, and what is built from them.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::CubeBackend;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::{Mask, Pointwise, Reduction};

use super::edge_sums::{DeviceEdges, Term, reduce};
use super::launch::{Gpu, bind, group, shape};
use super::pointwise;
use crate::ops::SparseMatrix;
use crate::ops::kernels::EdgeKernels;

/// What the entry (i, j) gets, from a table `of_rows` and up to two others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Formula {
    /// `of_rows[i] + first[j]`.
    Score,
    /// `of_rows[i] · first[j]`, summed over a head's columns.
    Dot,
    /// `exp(first[entry] − of_rows[i])`.
    Exponential,
    /// `first[entry] / of_rows[i]`.
    Share,
    /// `first[entry] · (second[entry] − of_rows[i])`.
    SoftmaxSlope,
}

impl EdgeKernels for CubeBackend {
    fn masked_product(matrix: &SparseMatrix, mask: Mask, heads: usize, table: CubeTensor) -> CubeTensor {
        let table = into_contiguous(table);
        reduce(matrix, Term::Masked, (Some(mask), heads), &table, &table)
    }

    fn weighted_product(matrix: &SparseMatrix, weights: CubeTensor, table: CubeTensor) -> CubeTensor {
        let [weights, table] = [weights, table].map(into_contiguous);
        reduce(matrix, Term::Weighted, (None, shape(&weights).1), &weights, &table)
    }

    fn edge_scores(matrix: &SparseMatrix, left: CubeTensor, right: CubeTensor) -> CubeTensor {
        let [left, right] = [left, right].map(into_contiguous);
        by_entry(matrix, Formula::Score, shape(&left).1, [&left, &right, &right])
    }

    fn edge_dots(matrix: &SparseMatrix, heads: usize, left: CubeTensor, right: CubeTensor) -> CubeTensor {
        let [left, right] = [left, right].map(into_contiguous);
        by_entry(matrix, Formula::Dot, heads, [&left, &right, &right])
    }

    fn edge_softmax(matrix: &SparseMatrix, scores: CubeTensor) -> CubeTensor {
        let (heads, scores) = (shape(&scores).1, into_contiguous(scores));
        let largest = Self::reduce_edges(matrix, Reduction::Max, scores.clone());
        let powers = by_entry(matrix, Formula::Exponential, heads, [&largest, &scores, &scores]);
        let sums = Self::reduce_edges(matrix, Reduction::Sum, powers.clone());
        by_entry(matrix, Formula::Share, heads, [&sums, &powers, &powers])
    }

    fn edge_softmax_back(matrix: &SparseMatrix, result: CubeTensor, gradient: CubeTensor) -> CubeTensor {
        let (heads, [result, gradient]) = (shape(&result).1, [result, gradient].map(into_contiguous));
        let means = reduce(matrix, Term::Product, (None, heads), &result, &gradient);
        by_entry(matrix, Formula::SoftmaxSlope, heads, [&means, &result, &gradient])
    }

    fn reduce_edges(matrix: &SparseMatrix, reduction: Reduction, values: CubeTensor) -> CubeTensor {
        let term = if reduction == Reduction::Max { Term::Largest } else { Term::Value };
        let values = into_contiguous(values);
        reduce(matrix, term, (None, shape(&values).1), &values, &values)
    }

    fn pointwise(function: Pointwise, input: CubeTensor) -> CubeTensor {
        pointwise::apply(function, &into_contiguous(input), None)
    }

    fn pointwise_back(function: Pointwise, input: CubeTensor, gradient: CubeTensor) -> CubeTensor {
        pointwise::apply(function, &into_contiguous(input), Some(&into_contiguous(gradient)))
    }
}

fn by_entry(matrix: &SparseMatrix, formula: Formula, heads: usize, tables: [&CubeTensor; 3]) -> CubeTensor {
    let (gpu, width, count) = (Gpu::of(tables[0]), shape(tables[0]).1, matrix.csr().entries());
    let (out, [of_rows, first, second]) = (gpu.table(count, heads), tables.map(bind));
    by_entry_kernel::launch(
        &gpu.client,
        gpu.groups(count * heads),
        group(),
        bind(&DeviceEdges::of(matrix, &gpu).entries),
        of_rows,
        first,
        second,
        bind(&out),
        count * heads,
        width,
        heads,
        formula,
    );
    out
}

#[cube(launch)]
fn by_entry_kernel(
    entries: &[u32],
    of_rows: &[f32],
    first: &[f32],
    second: &[f32],
    out: &mut [f32],
    threads: usize,
    width: usize,
    heads: usize,
    #[comptime] formula: Formula,
) {
    if ABSOLUTE_POS < threads {
        let (entry, head) = (ABSOLUTE_POS / heads, ABSOLUTE_POS % heads);
        let row = entries[3 * entry] as usize * width + head;
        let source = entries[3 * entry + 1] as usize * width + head;
        if comptime!(formula == Formula::Score) {
            out[ABSOLUTE_POS] = of_rows[row] + first[source];
        } else if comptime!(formula == Formula::Dot) {
            let mut sum = 0.0f32;
            for column in 0..width / heads {
                sum += of_rows[row + column * heads] * first[source + column * heads];
            }
            out[ABSOLUTE_POS] = sum;
        } else if comptime!(formula == Formula::Exponential) {
            out[ABSOLUTE_POS] = (first[ABSOLUTE_POS] - of_rows[row]).exp();
        } else if comptime!(formula == Formula::Share) {
            out[ABSOLUTE_POS] = first[ABSOLUTE_POS] / of_rows[row];
        } else {
            out[ABSOLUTE_POS] = first[ABSOLUTE_POS] * (second[ABSOLUTE_POS] - of_rows[row]);
        }
    }
}
