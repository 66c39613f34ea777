//! One block of a [transformer](super::Transformer), on a few hundred positions whose tables stay in the cache.

use super::attention::{Attention, AttentionGradients, TILE};
use crate::dense::{Start, Strided, multiply, padded};
use crate::simd::{WIDEST, add_scaled, dot, vectorised};
use crate::{Buffer, Mask};

/// The positions whose products for a weight's gradient fit the first-level cache.
const SLICE: usize = 64;

/// A block's weights, or their gradients, with zeros up to a whole number of vectors in each direction.
#[derive(Debug)]
pub(super) struct Block {
    width: usize,
    /// Wq, Wv, W₁ and W₂.
    pub squares: [Buffer; 4],
    pub bias: Buffer,
    /// With [`TILE`] zeros on either side.
    pub distances: Vec<f32>,
}

/// The positions of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Positions<'a> {
    /// For each, the first of its sequence.
    pub starts: &'a [u32],
    /// Where they begin in the batch.
    pub first: usize,
    /// The dropout of the attention and of the feed-forward network, in training.
    pub masks: Option<&'a [Mask; 2]>,
}

/// What the backward pass needs.
#[derive(Debug)]
pub(super) struct BlockTape {
    attended: Normalised,
    queries: Buffer,
    values: Buffer,
    weights: Buffer,
    fed: Normalised,
    hidden: Buffer,
}

/// Rows with a root mean square of 1, and the factors that gave them that.
#[derive(Debug)]
struct Normalised {
    rows: Buffer,
    factors: Vec<f32>,
}

impl Block {
    /// `weights` has 4 · `width` + 1 rows.
    pub fn new(width: usize, weights: &[f32], distances: &[f32]) -> Self {
        let square = |at: usize| {
            let number =
                |row, column| if row < width { weights[(at * width + row) * width + column] } else { 0.0 };
            padded(width.next_multiple_of(WIDEST), width, number)
        };
        Self {
            width,
            squares: [0, 1, 2, 3].map(square),
            bias: padded(1, width, |_, column| weights[4 * width * width + column]),
            distances: [&[0.0; TILE], distances, &[0.0; TILE]].concat(),
        }
    }

    fn stride(&self) -> usize {
        self.bias.len()
    }

    pub fn transposed_squares(&self) -> [Buffer; 4] {
        let stride = self.stride();
        self.squares
            .each_ref()
            .map(|square| padded(stride, stride, |row, column| square[column * stride + row]))
    }

    fn attention<'a>(&self, at: Positions<'a>, [queries, keys, values]: [&'a [f32]; 3]) -> Attention<'a> {
        let scale = (self.width as f32).sqrt().recip();
        Attention { starts: at.starts, stride: self.stride(), scale, queries, keys, values }
    }

    pub fn forward(&self, at: Positions, state: &mut [f32]) -> BlockTape {
        let [to_queries, to_values, expand, contract] = &self.squares;
        let attended = self.normalised(state);
        let [queries, values] = [to_queries, to_values].map(|square| self.times(&attended.rows, square));
        let mut change = Buffer::scratch(state.len());
        let weights =
            self.attention(at, [&queries, &attended.rows, &values]).forward(&self.distances, &mut change);
        self.add_dropped(at, 0, &change, state);

        let fed = self.normalised(state);
        let mut hidden = self.times(&fed.rows, expand);
        vectorised!(|_| for row in hidden.chunks_exact_mut(self.stride()) {
            row.iter_mut().zip(&*self.bias).for_each(|(value, bias)| *value = (*value + bias).max(0.0));
        });
        self.add_dropped(at, 1, &self.times(&hidden, contract), state);
        BlockTape { attended, queries, values, weights, fed, hidden }
    }

    /// Turns the gradient of the block's result into that of its input, and returns those of its weights.
    pub fn backward(
        &self,
        at: Positions,
        tape: &BlockTape,
        transposed: &[Buffer; 4],
        slope: &mut [f32],
    ) -> Self {
        let (BlockTape { attended, queries, values, weights, fed, hidden }, stride) = (tape, self.stride());
        let [to_queries, to_values, expand, contract] = transposed;
        let mut of_change = Buffer::zeros(slope.len());
        self.add_dropped(at, 1, slope, &mut of_change);
        let (of_contract, mut of_hidden) =
            (self.of_square(hidden, &of_change), self.times(&of_change, contract));
        let mut bias = Buffer::zeros(stride);
        vectorised!(|simd| for (slopes, row) in
            of_hidden.chunks_exact_mut(stride).zip(hidden.chunks_exact(stride))
        {
            slopes
                .iter_mut()
                .zip(row)
                .for_each(|(slope, &value)| *slope = if value > 0.0 { *slope } else { 0.0 });
            add_scaled(simd, &mut bias, 1.0, slopes);
        });
        self.add_through(fed, &self.times(&of_hidden, expand), slope);

        of_change.fill(0.0);
        self.add_dropped(at, 0, slope, &mut of_change);
        let [mut of_keys, mut of_values] = [(); 2].map(|()| Buffer::zeros(slope.len()));
        let (mut of_queries, mut distances) = (Buffer::scratch(slope.len()), vec![0.0; self.distances.len()]);
        let of = AttentionGradients {
            queries: &mut of_queries,
            keys: &mut of_keys,
            values: &mut of_values,
            distances: &mut distances,
        };
        self.attention(at, [queries, &attended.rows, values]).backward(weights, &of_change, of);
        for (slopes, square) in [(&of_queries, to_queries), (&of_values, to_values)] {
            multiply(&mut of_keys, Start::Output, Strided::rows(slopes, stride), square, stride);
        }
        self.add_through(attended, &of_keys, slope);

        let [first, second] = [&of_queries, &of_values].map(|slopes| self.of_square(&attended.rows, slopes));
        let squares = [first, second, self.of_square(&fed.rows, &of_hidden), of_contract];
        Self { width: self.width, squares, bias, distances }
    }

    fn times(&self, table: &[f32], square: &[f32]) -> Buffer {
        let (mut product, stride) = (Buffer::scratch(table.len()), self.stride());
        for (product, rows) in product.chunks_mut(48 * stride).zip(table.chunks(48 * stride)) {
            multiply(product, Start::Zero, Strided::rows(rows, stride), square, stride);
        }
        product
    }

    /// The gradient of a square, from what it multiplied and the gradient of the product.
    fn of_square(&self, inputs: &[f32], slopes: &[f32]) -> Buffer {
        let stride = self.stride();
        let mut sum = Buffer::zeros(stride * stride);
        for (inputs, slopes) in inputs.chunks(SLICE * stride).zip(slopes.chunks(SLICE * stride)) {
            multiply(&mut sum, Start::Output, Strided::columns(inputs, stride), slopes, stride);
        }
        sum
    }

    fn normalised(&self, table: &[f32]) -> Normalised {
        let (mut rows, mut factors) = (Buffer::from_slice(table), Vec::new());
        vectorised!(|simd| for row in rows.chunks_exact_mut(self.stride()) {
            let factor = (self.width as f32 / (dot(simd, row, row) + 1e-20)).sqrt();
            row.iter_mut().for_each(|value| *value *= factor);
            factors.push(factor);
        });
        Normalised { rows, factors }
    }

    /// Adds to `sum` the gradient of a normalisation's input, for which only the part across each row counts.
    fn add_through(&self, Normalised { rows, factors }: &Normalised, slopes: &[f32], sum: &mut [f32]) {
        let stride = self.stride();
        let each =
            rows.chunks_exact(stride).zip(slopes.chunks_exact(stride)).zip(sum.chunks_exact_mut(stride));
        vectorised!(|simd| for (((row, slope), sum), &factor) in each.zip(factors) {
            add_scaled(simd, sum, factor, slope);
            add_scaled(simd, sum, -factor * dot(simd, row, slope) / self.width as f32, row);
        });
    }

    /// Adds `table` to `sum`, after the dropout of one of the block's two halves.
    fn add_dropped(&self, at: Positions, half: usize, table: &[f32], sum: &mut [f32]) {
        let Some(mask) = at.masks.map(|masks| masks[half]) else {
            return vectorised!(|simd| add_scaled(simd, sum, 1.0, table));
        };
        let rows = table.chunks_exact(self.stride()).zip(sum.chunks_exact_mut(self.stride()));
        vectorised!(|_| for (position, (row, sum)) in (at.first..).zip(rows) {
            let first = (position * self.width) as u32;
            for column in 0..sum.len().min(row.len()) {
                sum[column] += row[column] * mask.factor(0, first.wrapping_add(column as u32));
            }
        });
    }
}
