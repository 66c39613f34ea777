//! NGCF's messages, `[aggregated + own | aggregated ⊙ own] · weights`. The bracket exists one tile at a time.

use rayon::prelude::*;

use super::Buffer;
use super::dense::{Start, Strided, add_rows, copy_rows, multiply, padded};
use super::simd::{WIDEST, with_best_instructions};

/// Rows in a tile, which stays in the first-level cache at 64 columns.
const TILE: usize = 48;
/// Rows in a task.
const CHUNK: usize = 40 * TILE;

/// Two tables of the same shape, and weights with two rows for each of their columns.
#[derive(Clone, Copy, Debug)]
pub struct Interaction<'a> {
    /// The weighted sum of each node's neighbours.
    pub aggregated: &'a [f32],
    /// Its own row.
    pub own: &'a [f32],
    /// W₁ above W₂, both square.
    pub weights: &'a [f32],
    /// The columns of all three.
    pub width: usize,
}

impl Interaction<'_> {
    /// Fills `mixed` with the bracket's rows from `first` on.
    fn mix(&self, first: usize, mixed: &mut [f32]) {
        let width = self.width;
        let [aggregated, own] =
            [self.aggregated, self.own].map(|table| table[first * width..].chunks_exact(width));
        with_best_instructions(
            #[inline(always)]
            || {
                for ((mixed, aggregated), own) in mixed.chunks_exact_mut(2 * width).zip(aggregated).zip(own) {
                    let (sums, products) = mixed.split_at_mut(width);
                    for at in 0..width {
                        (sums[at], products[at]) = (aggregated[at] + own[at], aggregated[at] * own[at]);
                    }
                }
            },
        );
    }

    /// Writes the messages.
    pub fn forward(&self, out: &mut [f32]) {
        let (width, stride) = (self.width, self.width.next_multiple_of(WIDEST));
        assert_eq!(
            [self.aggregated.len(), self.own.len(), self.weights.len()],
            [out.len(), out.len(), 2 * width * width]
        );
        let weights = padded(2 * width, width, |row, column| self.weights[row * width + column]);
        out.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, out)| {
            let (mut mixed, mut result) = (Buffer::scratch(TILE * 2 * width), Buffer::scratch(TILE * stride));
            for (first, out) in (chunk * CHUNK..).step_by(TILE).zip(out.chunks_mut(TILE * width)) {
                let (mixed, result) =
                    (&mut mixed[..2 * out.len()], &mut result[..out.len() / width * stride]);
                self.mix(first, mixed);
                let left = Strided { values: mixed, row_step: 2 * width, inner_step: 1 };
                multiply(result, Start::Zero, left, &weights, stride);
                copy_rows(out, width, result, stride);
            }
        });
    }

    /// From the messages' gradient, writes those of `aggregated` and `own`, and returns that of the weights.
    pub fn back(&self, gradient: &[f32], of_aggregated: &mut [f32], of_own: &mut [f32]) -> Vec<f32> {
        let width = self.width;
        let [stride, wide] = [width, 2 * width].map(|columns| columns.next_multiple_of(WIDEST));
        let turned = padded(width, 2 * width, |row, column| self.weights[column * width + row]);
        let chunks = of_aggregated.par_chunks_mut(CHUNK * width).zip(of_own.par_chunks_mut(CHUNK * width));
        let of_chunk = |(chunk, (of_aggregated, of_own)): (usize, (&mut [f32], &mut [f32]))| {
            let [mut mixed, mut incoming, mut of_mixed] =
                [2 * width, stride, wide].map(|row| Buffer::zeros(TILE * row));
            let mut of_weights = Buffer::zeros(2 * width * stride);
            let tiles = of_aggregated.chunks_mut(TILE * width).zip(of_own.chunks_mut(TILE * width));
            for (first, (of_aggregated, of_own)) in (chunk * CHUNK..).step_by(TILE).zip(tiles) {
                let rows = of_own.len() / width;
                let (mixed, incoming) = (&mut mixed[..rows * 2 * width], &mut incoming[..rows * stride]);
                copy_rows(incoming, stride, &gradient[first * width..], width);
                self.mix(first, mixed);
                let left = Strided { values: mixed, row_step: 1, inner_step: 2 * width };
                multiply(&mut of_weights, Start::Output, left, incoming, stride);
                let left = Strided { values: incoming, row_step: stride, inner_step: 1 };
                multiply(&mut of_mixed[..rows * wide], Start::Zero, left, &turned, wide);
                self.unmix(first, of_mixed.chunks_exact(wide), self.own, of_aggregated);
                self.unmix(first, of_mixed.chunks_exact(wide), self.aggregated, of_own);
            }
            of_weights
        };
        let mut total = vec![0.0; 2 * width * width];
        for part in chunks.enumerate().map(of_chunk).collect::<Vec<_>>() {
            add_rows(&mut total, width, &part, stride);
        }
        total
    }

    /// The gradient of one table, from the bracket's and the `other` table.
    fn unmix(&self, first: usize, of_mixed: std::slice::ChunksExact<f32>, other: &[f32], out: &mut [f32]) {
        let (width, other) = (self.width, other[first * self.width..].chunks_exact(self.width));
        with_best_instructions(
            #[inline(always)]
            || {
                for ((out, of_mixed), other) in out.chunks_exact_mut(width).zip(of_mixed).zip(other) {
                    let (of_sums, of_products) = of_mixed[..2 * width].split_at(width);
                    for at in 0..width {
                        out[at] = of_sums[at] + of_products[at] * other[at];
                    }
                }
            },
        );
    }
}
