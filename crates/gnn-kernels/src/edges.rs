//! Tables with a row for each entry of a sparse matrix, and a column for each attention head.

use std::ops::Range;

use super::product::{TASK, entries_and_rows, for_row_runs};
use super::simd::{dot, exp_in_place, vectorised};
use crate::Csr;

/// Such a table, for a matrix or for its transpose.
#[derive(Clone, Copy, Debug)]
pub struct EdgeValues<'a> {
    /// The numbers.
    pub values: &'a [f32],
    /// For each entry, its row among them; `None` if that is its own position.
    pub order: Option<&'a [u32]>,
}

impl<'a> EdgeValues<'a> {
    #[inline(always)]
    pub(super) fn of(self, entry: usize, heads: usize) -> &'a [f32] {
        let row = match self.order {
            Some(order) => order[entry] as usize,
            None => entry,
        };
        &self.values[row * heads..][..heads]
    }
}

/// How the entries of a row become one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The largest; 0 if there is none.
    Max,
}

/// Compiles the body for the usual numbers of heads as constants, which turns its inner loops into one instruction.
macro_rules! for_heads {
    ($heads:ident, |$simd:pat_param| $body:expr) => {
        vectorised!(|$simd| match $heads {
            1 => {
                let $heads = 1;
                $body
            }
            8 => {
                let $heads = 8;
                $body
            }
            _ => $body,
        })
    };
}

type Work<'a> = &'a (dyn Fn(Range<usize>, &mut [f32]) + Sync);

/// Runs `work` on runs of rows in parallel, each with its entries' part of `out`. An entry takes `cost` multiply-adds.
fn for_entry_runs(offsets: &[usize], out: &mut [f32], heads: usize, cost: usize, work: Work) {
    fn halve(offsets: &[usize], run: Range<usize>, out: &mut [f32], heads: usize, most: usize, work: Work) {
        if run.len() <= 1 || out.len() <= most {
            return work(run, out);
        }
        let middle = run.start + run.len() / 2;
        let (first, second) = out.split_at_mut((offsets[middle] - offsets[run.start]) * heads);
        rayon::join(
            || halve(offsets, run.start..middle, first, heads, most, work),
            || halve(offsets, middle..run.end, second, heads, most, work),
        );
    }
    assert_eq!(out.len(), offsets[offsets.len() - 1] * heads);
    halve(offsets, 0..offsets.len() - 1, out, heads, TASK * heads / cost.max(32), work);
}

/// A row's numbers among those of a run.
#[inline(always)]
fn within(offsets: &[usize], run: &Range<usize>, row: usize, heads: usize) -> Range<usize> {
    (offsets[row] - offsets[run.start]) * heads..(offsets[row + 1] - offsets[run.start]) * heads
}

/// `out[(i, j), h] = left[i, h] + right[j, h]`.
pub fn edge_scores(matrix: &Csr, left: &[f32], right: &[f32], heads: usize, out: &mut [f32]) {
    assert_eq!((left.len(), right.len()), (matrix.rows() * heads, matrix.columns() * heads));
    let (offsets, columns) = (matrix.offsets(), matrix.indices());
    for_entry_runs(offsets, out, heads, heads, &|run, out| {
        for_heads!(heads, |_| for row in run.clone() {
            let (left, out) = (&left[row * heads..][..heads], &mut out[within(offsets, &run, row, heads)]);
            for (out, &column) in out.chunks_exact_mut(heads).zip(&columns[offsets[row]..]) {
                let right = &right[column as usize * heads..][..heads];
                for head in 0..heads {
                    out[head] = left[head] + right[head];
                }
            }
        })
    });
}

/// `out[(i, j), h] = Σ left[i, c] · right[j, c]` over the columns c with c mod `heads` = h.
pub fn edge_dots(matrix: &Csr, left: &[f32], right: &[f32], heads: usize, out: &mut [f32]) {
    let (offsets, columns, width) = (matrix.offsets(), matrix.indices(), left.len() / matrix.rows());
    assert!(width.is_multiple_of(heads) && right.len() == matrix.columns() * width);
    for_entry_runs(offsets, out, heads, width, &|run, out| {
        vectorised!(|simd| for row in run.clone() {
            let (left, out) = (&left[row * width..][..width], &mut out[within(offsets, &run, row, heads)]);
            for (out, &column) in out.chunks_exact_mut(heads).zip(&columns[offsets[row]..]) {
                let right = &right[column as usize * width..][..width];
                match heads {
                    1 => out[0] = dot(simd, left, right),
                    8 => {
                        let mut sums = [0.0; 8];
                        add_products(&mut sums, left, right);
                        out.copy_from_slice(&sums);
                    }
                    _ => {
                        out.fill(0.0);
                        add_products(out, left, right);
                    }
                }
            }
        })
    });
}

#[inline(always)]
fn add_products(sums: &mut [f32], left: &[f32], right: &[f32]) {
    let heads = sums.len();
    for (left, right) in left.chunks_exact(heads).zip(right.chunks_exact(heads)) {
        for head in 0..heads {
            sums[head] += left[head] * right[head];
        }
    }
}

/// The softmax of each head's scores over the entries of each row.
pub fn edge_softmax(matrix: &Csr, scores: &[f32], heads: usize, out: &mut [f32]) {
    let offsets = matrix.offsets();
    for_entry_runs(offsets, out, heads, 8 * heads, &|run, out| {
        let (scores, mut of_row) = (&scores[offsets[run.start] * heads..][..out.len()], vec![0.0; heads]);
        for_heads!(heads, |simd| {
            let of_row = &mut of_row[..heads];
            for row in run.clone() {
                let span = within(offsets, &run, row, heads);
                let scores = scores[span.clone()].chunks_exact(heads);
                reduce(Reduction::Max, of_row, scores.clone());
                for (out, scores) in out[span].chunks_exact_mut(heads).zip(scores) {
                    for head in 0..heads {
                        out[head] = scores[head] - of_row[head];
                    }
                }
            }
            // Rows are short, so the exponentials of the whole run fill the vectors better.
            exp_in_place(simd, out);
            for row in run.clone() {
                let out = &mut out[within(offsets, &run, row, heads)];
                reduce(Reduction::Sum, of_row, out.chunks_exact(heads));
                for out in out.chunks_exact_mut(heads) {
                    for head in 0..heads {
                        out[head] /= of_row[head];
                    }
                }
            }
        })
    });
}

/// The gradient for the scores of [`edge_softmax`], from its result and that result's gradient.
pub fn edge_softmax_back(matrix: &Csr, result: &[f32], gradient: &[f32], heads: usize, out: &mut [f32]) {
    let offsets = matrix.offsets();
    for_entry_runs(offsets, out, heads, 4 * heads, &|run, out| {
        let [result, gradient] =
            [result, gradient].map(|all| &all[offsets[run.start] * heads..][..out.len()]);
        let mut means = vec![0.0; heads];
        for_heads!(heads, |_| for row in run.clone() {
            let (span, means) = (within(offsets, &run, row, heads), &mut means[..heads]);
            let (result, gradient) = (&result[span.clone()], &gradient[span.clone()]);
            means.fill(0.0);
            add_products(means, result, gradient);
            let given = result.chunks_exact(heads).zip(gradient.chunks_exact(heads));
            for (out, (result, gradient)) in out[span].chunks_exact_mut(heads).zip(given) {
                for head in 0..heads {
                    out[head] = result[head] * (gradient[head] - means[head]);
                }
            }
        })
    });
}

/// `out[i, h]` = the reduction of `values[(i, j), h]` over the entries of row i.
pub fn reduce_edges(matrix: &Csr, reduction: Reduction, values: EdgeValues, heads: usize, out: &mut [f32]) {
    assert_eq!((values.values.len(), out.len()), (matrix.entries() * heads, matrix.rows() * heads));
    let offsets = matrix.offsets();
    for_row_runs(out, heads, &entries_and_rows(offsets), &|run, out| {
        for_heads!(heads, |_| for (row, out) in run.clone().zip(out.chunks_exact_mut(heads)) {
            let rows = (offsets[row]..offsets[row + 1]).map(
                #[inline(always)]
                |entry| values.of(entry, heads),
            );
            reduce(reduction, out, rows);
        })
    });
}

/// The gradient for the values of a [`Reduction::Max`], from that for its result. Values that tie share it equally.
pub fn largest_back(matrix: &Csr, values: &[f32], gradient: &[f32], heads: usize, out: &mut [f32]) {
    let offsets = matrix.offsets();
    for_entry_runs(offsets, out, heads, 4 * heads, &|run, out| {
        let values = &values[offsets[run.start] * heads..][..out.len()];
        let (mut largest, mut shares) = (vec![0.0; heads], vec![0.0; heads]);
        for_heads!(heads, |_| for row in run.clone().filter(|&row| offsets[row] < offsets[row + 1]) {
            let span = within(offsets, &run, row, heads);
            let (largest, shares) = (&mut largest[..heads], &mut shares[..heads]);
            let (values, gradient) =
                (values[span.clone()].chunks_exact(heads), &gradient[row * heads..][..heads]);
            reduce(Reduction::Max, largest, values.clone());
            shares.fill(0.0);
            for values in values.clone() {
                for head in 0..heads {
                    shares[head] += f32::from(values[head] == largest[head]);
                }
            }
            for head in 0..heads {
                shares[head] = gradient[head] / shares[head];
            }
            for (out, values) in out[span].chunks_exact_mut(heads).zip(values) {
                for head in 0..heads {
                    out[head] = shares[head] * f32::from(values[head] == largest[head]);
                }
            }
        })
    });
}

#[inline(always)]
fn reduce<'a>(reduction: Reduction, out: &mut [f32], mut rows: impl Iterator<Item = &'a [f32]>) {
    let Some(first) = rows.next() else { return out.fill(0.0) };
    out.copy_from_slice(first);
    for row in rows {
        for (out, &value) in out.iter_mut().zip(row) {
            *out = match reduction {
                Reduction::Sum => *out + value,
                Reduction::Max => std::hint::select_unpredictable(value > *out, value, *out),
            };
        }
    }
}
