//! Sparse × dense products whose entries have a weight for each attention head.
//!
//! Heads are interleaved: column c of a table belongs to head c mod `heads`. An entry's weights then line up with
//! the lanes of a vector, however narrow a head is.

use super::product::{entries_and_rows, for_row_runs, sum_rows};
use super::simd::vectorised;
use super::{EdgeValues, Mask};
use crate::Csr;

const LANES: usize = 8;
type Lanes = [f32; LANES];

#[derive(Clone, Copy)]
struct Entry {
    row: u32,
    column: u32,
    position: usize,
}

trait Weights: Copy + Sync {
    fn of_head(self, entry: Entry, heads: usize, head: usize) -> f32;

    /// The weights of `HEADS` heads, repeated to fill the lanes.
    fn lanes<const HEADS: usize>(self, entry: Entry) -> Lanes;
}

impl Weights for EdgeValues<'_> {
    #[inline(always)]
    fn of_head(self, entry: Entry, heads: usize, head: usize) -> f32 {
        self.of(entry.position, heads)[head]
    }

    #[inline(always)]
    fn lanes<const HEADS: usize>(self, entry: Entry) -> Lanes {
        let (weights, mut lanes) = (self.of(entry.position, HEADS), [0.0; LANES]);
        for (lane, weight) in lanes.iter_mut().enumerate() {
            *weight = weights[lane % HEADS];
        }
        lanes
    }
}

#[derive(Clone, Copy)]
struct Masked<'a, const TRANSPOSED: bool> {
    values: &'a [f32],
    mask: Mask,
}

impl<const TRANSPOSED: bool> Masked<'_, TRANSPOSED> {
    #[inline(always)]
    fn factor(self, Entry { row, column, .. }: Entry, heads: usize, head: usize) -> f32 {
        let (row, column) = if TRANSPOSED { (column, row) } else { (row, column) };
        self.mask.factor(row, column.wrapping_mul(heads as u32).wrapping_add(head as u32))
    }
}

impl<const TRANSPOSED: bool> Weights for Masked<'_, TRANSPOSED> {
    #[inline(always)]
    fn of_head(self, entry: Entry, heads: usize, head: usize) -> f32 {
        self.values[entry.position] * self.factor(entry, heads, head)
    }

    #[inline(always)]
    fn lanes<const HEADS: usize>(self, entry: Entry) -> Lanes {
        let mut lanes = [self.values[entry.position]; LANES];
        for (lane, weight) in lanes.iter_mut().enumerate() {
            *weight *= self.factor(entry, HEADS, lane % HEADS);
        }
        lanes
    }
}

/// `out[i, c] = Σⱼ weights[(i, j), c mod heads] · table[j, c]` over the entries of `matrix`, whose values are unused.
pub fn weighted_product(matrix: &Csr, weights: EdgeValues, heads: usize, table: &[f32], out: &mut [f32]) {
    assert_eq!(weights.values.len(), matrix.entries() * heads);
    product(matrix, weights, heads, table, out);
}

/// `out = (matrix ⊙ mask) · table`, with a mask for each head. If `is_transposed`, the mask is too.
pub fn masked_product(
    matrix: &Csr,
    is_transposed: bool,
    mask: Mask,
    heads: usize,
    table: &[f32],
    out: &mut [f32],
) {
    let values = matrix.values();
    if is_transposed {
        product(matrix, Masked::<true> { values, mask }, heads, table, out);
    } else {
        product(matrix, Masked::<false> { values, mask }, heads, table, out);
    }
}

fn product(matrix: &Csr, weights: impl Weights, heads: usize, table: &[f32], out: &mut [f32]) {
    let (offsets, columns, width) = (matrix.offsets(), matrix.indices(), out.len() / matrix.rows());
    assert!(width.is_multiple_of(heads) && table.len() == matrix.columns() * width);
    for_row_runs(out, width, &entries_and_rows(offsets), &|run, out| {
        vectorised!(|simd| for (row, out) in run.zip(out.chunks_exact_mut(width)) {
            let span = offsets[row]..offsets[row + 1];
            let entries = span.clone().zip(&columns[span]).map(
                #[inline(always)]
                |(position, &column)| Entry { row: row as u32, column, position },
            );
            match (heads, width % LANES) {
                (1, _) => {
                    let terms = entries.map(
                        #[inline(always)]
                        |entry| (entry.column, weights.of_head(entry, 1, 0)),
                    );
                    sum_rows(simd, out, 1.0, terms, table);
                }
                (2, 0) => sum_lanes::<2>(out, entries, weights, table),
                (4, 0) => sum_lanes::<4>(out, entries, weights, table),
                (8, 0) => sum_lanes::<8>(out, entries, weights, table),
                _ => sum_singly(out, entries, weights, heads, table),
            }
        })
    });
}

#[inline(always)]
fn sum_lanes<const HEADS: usize>(
    out: &mut [f32],
    entries: impl Iterator<Item = Entry> + Clone,
    weights: impl Weights,
    table: &[f32],
) {
    let (out, table) = (out.as_chunks_mut::<LANES>().0, table.as_chunks::<LANES>().0);
    let (width, mut at) = (out.len(), 0);
    macro_rules! blocks_of {
        ($vectors:literal) => {
            while width - at >= $vectors {
                let mut sums = [[0.0; LANES]; $vectors];
                for entry in entries.clone() {
                    let weights = weights.lanes::<HEADS>(entry);
                    let values = &table[entry.column as usize * width + at..][..$vectors];
                    for vector in 0..$vectors {
                        for lane in 0..LANES {
                            sums[vector][lane] += weights[lane] * values[vector][lane];
                        }
                    }
                }
                out[at..][..$vectors].copy_from_slice(&sums);
                at += $vectors;
            }
        };
    }
    blocks_of!(8);
    blocks_of!(4);
    blocks_of!(1);
}

#[inline(always)]
fn sum_singly(
    out: &mut [f32],
    entries: impl Iterator<Item = Entry>,
    weights: impl Weights,
    heads: usize,
    table: &[f32],
) {
    out.fill(0.0);
    for entry in entries {
        let values = &table[entry.column as usize * out.len()..][..out.len()];
        for head in 0..heads {
            let weight = weights.of_head(entry, heads, head);
            for column in (head..out.len()).step_by(heads) {
                out[column] += weight * values[column];
            }
        }
    }
}
