//! Causal attention over packed sequences.
//!
//! The queries of a tile lie in the lanes of a vector, whatever sequences they belong to, so short sequences need no padding.

use std::ops::Range;

use crate::Buffer;
use crate::dense::{Start, Strided, multiply};
use crate::simd::{WIDEST, exp_in_place, vectorised};

/// The queries in a tile.
pub(super) const TILE: usize = WIDEST;

/// Tables have a row of `stride` numbers for each position.
#[derive(Clone, Copy)]
pub(super) struct Attention<'a> {
    /// For each position, the first of its sequence.
    pub starts: &'a [u32],
    pub stride: usize,
    /// What the products of queries and keys are multiplied by.
    pub scale: f32,
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
}

/// The gradients of [`Attention`]'s inputs. All but that of the queries are added to.
pub(super) struct AttentionGradients<'a> {
    pub queries: &'a mut [f32],
    pub keys: &'a mut [f32],
    pub values: &'a mut [f32],
    pub distances: &'a mut [f32],
}

impl Attention<'_> {
    /// Each tile's queries, and the keys that any of them sees.
    fn tiles(self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        (0..self.starts.len()).step_by(TILE).map(move |first| {
            let end = self.starts.len().min(first + TILE);
            (first..end, self.starts[first] as usize..end)
        })
    }

    fn span(self, rows: &Range<usize>) -> Range<usize> {
        rows.start * self.stride..rows.end * self.stride
    }

    /// Writes `scale` times the inner products of the rows of `left` with those of a tile: a row of lanes for each of `left`.
    fn products(self, out: &mut [f32], left: &[f32], tile: &[f32], scale: f32, transposed: &mut [f32]) {
        for (lane, row) in tile.chunks_exact(self.stride).enumerate() {
            for (column, value) in transposed.chunks_exact_mut(TILE).zip(row) {
                column[lane] = scale * value;
            }
        }
        multiply(out, Start::Zero, Strided::rows(left, self.stride), transposed, TILE);
    }

    /// Writes each query's weighted mean of the values, and returns the weights. `distances` has the bias of a key by how far it
    /// lies before the query, with [`TILE`] more numbers on either side.
    pub fn forward(self, distances: &[f32], out: &mut [f32]) -> Buffer {
        let mut all = Buffer::scratch(self.tiles().map(|(_, keys)| keys.len() * TILE).sum());
        let (mut rest, mut transposed) = (&mut *all, Buffer::zeros(self.stride * TILE));
        for (queries, keys) in self.tiles() {
            let weights = rest.split_off_mut(..keys.len() * TILE).expect("there is room for each tile");
            let (own, theirs) = (self.span(&queries), self.span(&keys));
            let tile = &self.queries[own.clone()];
            self.products(weights, &self.keys[theirs.clone()], tile, self.scale, &mut transposed);
            self.softmax(weights, queries, keys, distances);
            let left = Strided::columns(weights, TILE);
            multiply(&mut out[own], Start::Zero, left, &self.values[theirs], self.stride);
        }
        all
    }

    fn softmax(self, scores: &mut [f32], queries: Range<usize>, keys: Range<usize>, distances: &[f32]) {
        let mut starts = [u32::MAX; TILE];
        starts[..queries.len()].copy_from_slice(&self.starts[queries.clone()]);
        let own: [u32; TILE] = std::array::from_fn(|lane| (queries.start + lane) as u32);
        let rows = scores.as_chunks_mut::<TILE>().0;
        let (mut peaks, mut sums) = ([f32::MIN; TILE], [f32::MIN_POSITIVE; TILE]);
        vectorised!(|simd| {
            let sees = |lane: usize, key: usize| (starts[lane] <= key as u32) & (key as u32 <= own[lane]);
            for (key, row) in keys.clone().zip(&mut *rows) {
                let biases = &distances[TILE + queries.start - key..][..TILE];
                for lane in 0..TILE {
                    row[lane] = if sees(lane, key) { row[lane] + biases[lane] } else { f32::MIN };
                    peaks[lane] = if row[lane] > peaks[lane] { row[lane] } else { peaks[lane] };
                }
            }
            for (key, row) in keys.zip(&mut *rows) {
                for lane in 0..TILE {
                    row[lane] -= peaks[lane];
                }
                exp_in_place(simd, row);
                for lane in 0..TILE {
                    // The exponential never quite reaches zero.
                    row[lane] = if sees(lane, key) { row[lane] } else { 0.0 };
                    sums[lane] += row[lane];
                }
            }
            let factors = sums.map(f32::recip);
            for row in rows {
                for lane in 0..TILE {
                    row[lane] *= factors[lane];
                }
            }
        });
    }

    /// From the `weights` that [`forward`](Self::forward) gave, and the gradient of its result.
    pub fn backward(self, mut weights: &[f32], incoming: &[f32], of: AttentionGradients) {
        let (stride, mut transposed, mut slopes) =
            (self.stride, Buffer::zeros(self.stride * TILE), Vec::new());
        for (queries, keys) in self.tiles() {
            let weights = weights.split_off(..keys.len() * TILE).expect("each tile has its weights");
            let (own, theirs) = (self.span(&queries), self.span(&keys));
            let incoming = &incoming[own.clone()];
            multiply(
                &mut of.values[theirs.clone()],
                Start::Output,
                Strided::rows(weights, TILE),
                incoming,
                stride,
            );

            slopes.resize(weights.len(), 0.0);
            self.products(&mut slopes, &self.values[theirs.clone()], incoming, 1.0, &mut transposed);
            let (rows, weights) = (slopes.as_chunks_mut::<TILE>().0, weights.as_chunks::<TILE>().0);
            vectorised!(|_| {
                let mut means = [0.0; TILE];
                for (row, weights) in rows.iter().zip(weights) {
                    for lane in 0..TILE {
                        means[lane] += weights[lane] * row[lane];
                    }
                }
                for (key, (row, weights)) in keys.zip(rows.iter_mut().zip(weights)) {
                    let of_biases = &mut of.distances[TILE + queries.start - key..][..TILE];
                    for lane in 0..TILE {
                        let slope = weights[lane] * (row[lane] - means[lane]);
                        of_biases[lane] += slope;
                        row[lane] = self.scale * slope;
                    }
                }
            });
            let (by_key, by_query) = (Strided::rows(&slopes, TILE), Strided::columns(&slopes, TILE));
            multiply(&mut of.queries[own.clone()], Start::Zero, by_query, &self.keys[theirs.clone()], stride);
            multiply(&mut of.keys[theirs], Start::Output, by_key, &self.queries[own], stride);
        }
    }
}
