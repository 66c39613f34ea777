//! Sparse × dense products.

use std::ops::Range;

use pulp::Simd;

use super::simd::{load, prefetch, store, vectorised};
use crate::Csr;

/// Multiply-adds in one task: enough to hide the cost of handing it to a thread.
pub(super) const TASK: usize = 1 << 19;
/// A narrower row takes as long as one of this width, which fills a vector.
const NARROWEST: usize = 16;
/// A table of more numbers is mostly outside the caches, so its rows are asked for [`AHEAD`] entries early.
pub(super) const CACHED: usize = 1 << 24;
const AHEAD: usize = 24;

type Cost<'a> = &'a (dyn Fn(Range<usize>) -> usize + Sync);
type Work<'a, T> = &'a (dyn Fn(Range<usize>, &mut [f32]) -> T + Sync);

/// Runs `work` on runs of the rows of `out`, in parallel. A run is halved until its `cost`, in rows read, is
/// small, so a stretch of hubs is shared among threads as evenly as a stretch of leaves.
pub(super) fn for_row_runs(out: &mut [f32], width: usize, cost: Cost, work: Work<()>) {
    sum_over_row_runs(out, width, cost, &|run, out| {
        work(run, out);
        0.0
    });
}

/// As [`for_row_runs`], and adds up what the runs return, in an order that the costs alone decide.
pub(super) fn sum_over_row_runs(out: &mut [f32], width: usize, cost: Cost, work: Work<f64>) -> f64 {
    fn halve(run: Range<usize>, out: &mut [f32], width: usize, cost: Cost, work: Work<f64>) -> f64 {
        if run.len() <= 1 || cost(run.clone()) * width.max(NARROWEST) <= TASK {
            return work(run, out);
        }
        let middle = run.start + run.len() / 2;
        let (first, second) = out.split_at_mut((middle - run.start) * width);
        let (first, second) = rayon::join(
            || halve(run.start..middle, first, width, cost, work),
            || halve(middle..run.end, second, width, cost, work),
        );
        first + second
    }
    if out.is_empty() { 0.0 } else { halve(0..out.len() / width, out, width, cost, work) }
}

/// The cost of a run of the rows that `offsets` describes: its entries, and the rows written.
pub(super) fn entries_and_rows(offsets: &[usize]) -> impl Fn(Range<usize>) -> usize + Sync {
    move |run| offsets[run.end] - offsets[run.start] + run.len()
}

/// `out = scale · Σ weight · table[row]` over the terms. The sum stays in registers until it is complete.
#[inline(always)]
pub(super) fn sum_rows<S: Simd>(
    simd: S,
    out: &mut [f32],
    scale: f32,
    terms: impl Iterator<Item = (u32, f32)> + Clone,
    table: &[f32],
) {
    let width = out.len();
    let mut at = 0;
    macro_rules! blocks_of {
        ($vectors:literal) => {
            while width - at >= $vectors * S::F32_LANES {
                let mut sums = [simd.splat_f32s(0.0); $vectors];
                for (row, weight) in terms.clone() {
                    let weight = simd.splat_f32s(weight);
                    let values = load::<S, $vectors>(table, row as usize * width + at);
                    for (sum, value) in sums.iter_mut().zip(values) {
                        *sum = simd.mul_add_e_f32s(weight, value, *sum);
                    }
                }
                for sum in &mut sums {
                    *sum = simd.mul_f32s(*sum, simd.splat_f32s(scale));
                }
                store::<S, $vectors>(out, at, sums);
                at += $vectors * S::F32_LANES;
            }
        };
    }
    blocks_of!(8);
    blocks_of!(4);
    blocks_of!(2);
    blocks_of!(1);
    if at < width {
        let mut sum = simd.splat_f32s(0.0);
        for (row, weight) in terms {
            // A whole vector loads faster than a part. Its spare lanes are never stored.
            let rest = &table[row as usize * width + at..];
            let value = match rest.len() >= S::F32_LANES {
                true => load::<S, 1>(rest, 0)[0],
                false => simd.partial_load_f32s(&rest[..width - at]),
            };
            sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), value, sum);
        }
        simd.partial_store_f32s(&mut out[at..], simd.mul_f32s(sum, simd.splat_f32s(scale)));
    }
}

/// A matrix's arrays, borrowed once so that inner loops do not go through its accessors.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    pub offsets: &'a [usize],
    columns: &'a [u32],
    values: &'a [f32],
}

impl<'a> Entries<'a> {
    pub fn of(matrix: &'a Csr) -> Self {
        Self { offsets: matrix.offsets(), columns: matrix.indices(), values: matrix.values() }
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + 'a {
        let span = self.offsets[row]..self.offsets[row + 1];
        self.columns[span.clone()].iter().copied().zip(self.values[span].iter().copied())
    }

    /// The same, and each entry shows `announce` the column of one that comes soon after, in this row or a later one.
    #[inline(always)]
    pub fn row_announcing(
        self,
        row: usize,
        announce: impl Fn(u32) + Copy + 'a,
    ) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + 'a {
        let own = self.row(row);
        let later = &self.columns[(self.offsets[row] + AHEAD).min(self.columns.len() - own.len())..];
        own.zip(later).map(
            #[inline(always)]
            move |(entry, &later)| {
                announce(later);
                entry
            },
        )
    }

    /// `out` = a row times a table that starts at the row `first`.
    #[inline(always)]
    pub fn multiply_row<S: Simd>(self, simd: S, row: usize, table: &[f32], first: u32, out: &mut [f32]) {
        let (width, within) = (out.len(), move |(column, value): (u32, f32)| (column - first, value));
        if table.len() <= CACHED {
            return sum_rows(simd, out, 1.0, self.row(row).map(within), table);
        }
        let fetch = move |column: u32| {
            let start = column.wrapping_sub(first) as usize * width;
            prefetch(table.get(start..start + width).unwrap_or_default());
        };
        sum_rows(simd, out, 1.0, self.row_announcing(row, fetch).map(within), table);
    }
}

/// `out = matrix · table`, for a table of `width` columns.
pub fn sparse_product(matrix: &Csr, table: &[f32], width: usize, out: &mut [f32]) {
    assert_eq!((table.len(), out.len()), (matrix.columns() * width, matrix.rows() * width));
    let matrix = Entries::of(matrix);
    for_row_runs(out, width, &entries_and_rows(matrix.offsets), &|run, out| {
        vectorised!(|simd| for (row, out) in run.zip(out.chunks_exact_mut(width)) {
            matrix.multiply_row(simd, row, table, 0, out);
        })
    });
}
