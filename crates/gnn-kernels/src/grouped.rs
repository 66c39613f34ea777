//! Runs of a table's rows, each times a square of its own.

use std::ops::Range;

use rayon::prelude::*;

use super::Buffer;
use super::dense::{Start, Strided, add_rows, copy_rows, multiply, padded};
use super::simd::WIDEST;

/// Rows in a tile, which stays in the first-level cache.
const TILE: usize = 48;
/// Rows in a task.
const CHUNK: usize = 10 * TILE;

/// The runs, and their squares one above the other.
#[derive(Clone, Copy, Debug)]
pub struct GroupedProduct<'a> {
    /// Together they are all rows.
    pub spans: &'a [Range<usize>],
    /// A row for each input.
    pub squares: &'a [f32],
    /// The columns of the table and the squares.
    pub width: usize,
}

impl GroupedProduct<'_> {
    fn stride(&self) -> usize {
        self.width.next_multiple_of(WIDEST)
    }

    /// Writes the products, or with `is_transposed` those with the transposed squares, which is the table's gradient.
    pub fn apply(&self, table: &[f32], is_transposed: bool, out: &mut [f32]) {
        let (width, stride) = (self.width, self.stride());
        for (span, given) in self.spans.iter().zip(self.squares.chunks_exact(width * width)) {
            let square = padded(width, width, |input, output| {
                given[if is_transposed { output * width + input } else { input * width + output }]
            });
            let numbers = span.start * width..span.end * width;
            let chunks = out[numbers.clone()]
                .par_chunks_mut(CHUNK * width)
                .zip(table[numbers].par_chunks(CHUNK * width));
            chunks.for_each(|(out, table)| {
                let mut result = Buffer::scratch(TILE * stride);
                for (out, values) in out.chunks_mut(TILE * width).zip(table.chunks(TILE * width)) {
                    let result = &mut result[..out.len() / width * stride];
                    multiply(
                        result,
                        Start::Zero,
                        Strided { values, row_step: width, inner_step: 1 },
                        &square,
                        stride,
                    );
                    copy_rows(out, width, result, stride);
                }
            });
        }
    }

    /// The gradient for the squares, from that for the products.
    pub fn of_squares(&self, table: &[f32], gradient: &[f32]) -> Vec<f32> {
        let (width, stride, mut totals) = (self.width, self.stride(), vec![0.0; self.squares.len()]);
        let of_chunk = |(table, gradient): (&[f32], &[f32])| {
            let (mut sum, mut incoming) = (Buffer::zeros(width * stride), Buffer::zeros(TILE * stride));
            for (values, gradient) in table.chunks(TILE * width).zip(gradient.chunks(TILE * width)) {
                let incoming = &mut incoming[..gradient.len() / width * stride];
                copy_rows(incoming, stride, gradient, width);
                multiply(
                    &mut sum,
                    Start::Output,
                    Strided { values, row_step: 1, inner_step: width },
                    incoming,
                    stride,
                );
            }
            sum
        };
        for (span, total) in self.spans.iter().zip(totals.chunks_exact_mut(width * width)) {
            let [table, gradient] = [table, gradient]
                .map(|all| all[span.start * width..span.end * width].par_chunks(CHUNK * width));
            for sum in table.zip(gradient).map(of_chunk).collect::<Vec<_>>() {
                add_rows(total, width, &sum, stride);
            }
        }
        totals
    }
}
