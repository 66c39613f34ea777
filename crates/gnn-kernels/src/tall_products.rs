//! The sum of a few tall tables, each times its weights, a tile of rows at a time.

use rayon::prelude::*;

use super::Buffer;
use super::dense::{Start, Strided, add_rows, copy_rows, multiply, padded};
use super::simd::WIDEST;

/// Rows in a tile, which stays in the first-level cache.
const TILE: usize = 48;
/// Rows in a task.
const CHUNK: usize = 20 * TILE;

/// Σ `tables[i]` · `weights[i]`.
#[derive(Clone, Copy, Debug)]
pub struct TallProducts<'a, const N: usize> {
    /// With equally many rows.
    pub tables: [&'a [f32]; N],
    /// A row for each column of the table.
    pub weights: [&'a [f32]; N],
    /// The columns of the weights and of the result.
    pub width: usize,
}

impl<const N: usize> TallProducts<'_, N> {
    fn inputs(&self) -> [usize; N] {
        self.weights.map(|weights| weights.len() / self.width)
    }

    /// Writes the sum.
    pub fn forward(&self, out: &mut [f32]) {
        let (width, stride, inputs) = (self.width, self.width.next_multiple_of(WIDEST), self.inputs());
        let weights: [_; N] = std::array::from_fn(|at| {
            padded(inputs[at], width, |row, column| self.weights[at][row * width + column])
        });
        out.par_chunks_mut(CHUNK * width).enumerate().for_each(|(chunk, out)| {
            let mut sums = Buffer::scratch(TILE * stride);
            for (first, out) in (chunk * CHUNK..).step_by(TILE).zip(out.chunks_mut(TILE * width)) {
                let sums = &mut sums[..out.len() / width * stride];
                for at in 0..N {
                    let start = if at == 0 { Start::Zero } else { Start::Output };
                    let rows = Strided::rows(&self.tables[at][first * inputs[at]..], inputs[at]);
                    multiply(sums, start, rows, &weights[at], stride);
                }
                copy_rows(out, width, sums, stride);
            }
        });
    }

    /// From the sum's gradient, returns that of one table's weights. It writes that of the table too, unless `out` is empty.
    pub fn back(&self, which: usize, gradient: &[f32], out: &mut [f32]) -> Vec<f32> {
        let (width, inputs, weights) = (self.width, self.inputs()[which], self.weights[which]);
        let [stride, long] = [width, inputs].map(|columns| columns.next_multiple_of(WIDEST));
        let transposed = padded(width, inputs, |row, column| weights[column * width + row]);
        let of_chunk = |(out, table, gradient): (&mut [f32], &[f32], &[f32])| {
            let (mut sum, mut incoming) = (Buffer::zeros(inputs * stride), Buffer::zeros(TILE * stride));
            let (mut result, mut outs) = (Buffer::scratch(TILE * long), out.chunks_mut(TILE * inputs));
            for (table, gradient) in table.chunks(TILE * inputs).zip(gradient.chunks(TILE * width)) {
                let rows = gradient.len() / width;
                let (incoming, result) = (&mut incoming[..rows * stride], &mut result[..rows * long]);
                copy_rows(incoming, stride, gradient, width);
                multiply(&mut sum, Start::Output, Strided::columns(table, inputs), incoming, stride);
                if let Some(out) = outs.next() {
                    multiply(result, Start::Zero, Strided::rows(incoming, stride), &transposed, long);
                    copy_rows(out, inputs, result, long);
                }
            }
            sum
        };
        let mut outs = Vec::from_iter(out.chunks_mut(CHUNK * inputs));
        outs.resize_with(gradient.len().div_ceil(CHUNK * width), Default::default);
        let chunks =
            (outs, self.tables[which].par_chunks(CHUNK * inputs), gradient.par_chunks(CHUNK * width));
        let mut total = vec![0.0; weights.len()];
        for sum in chunks.into_par_iter().map(of_chunk).collect::<Vec<_>>() {
            add_rows(&mut total, width, &sum, stride);
        }
        total
    }
}
