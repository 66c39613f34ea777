//! Small dense products. Each result is summed in the order of the inner index whatever the shapes, so a
//! score has the same bits whether it is computed alone or in a block; a general BLAS does not promise that.

use pulp::Simd;
use rayon::prelude::*;

use super::Buffer;
use super::simd::{WIDEST, dot, load, store, vectorised};

/// Queries scored together: 64 of 64 columns stay in the first-level cache while the items stream past.
pub const BLOCK: usize = 64;

/// A matrix whose element (i, k) is `values[i * row_step + k * inner_step]`.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    pub values: &'a [f32],
    pub row_step: usize,
    pub inner_step: usize,
}

impl<'a> Strided<'a> {
    /// A row-major table of this width.
    pub fn rows(values: &'a [f32], width: usize) -> Self {
        Self { values, row_step: width, inner_step: 1 }
    }

    /// Its transpose.
    pub fn columns(values: &'a [f32], width: usize) -> Self {
        Self { values, row_step: 1, inner_step: width }
    }
}

/// What the sums of a product start from.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    Zero,
    Output,
    RowBias(&'a [f32]),
}

/// `out = start + left · right`. `right` and `out` are row-major with `width` columns, a multiple of [`WIDEST`].
pub(super) fn multiply(out: &mut [f32], start: Start, left: Strided, right: &[f32], width: usize) {
    let product = Product::checked(out, start, left, right, width);
    vectorised!(|simd| product.run(simd));
}

/// A table of this shape, with zeros up to a whole number of vectors in each row.
pub(super) fn padded(rows: usize, width: usize, number: impl Fn(usize, usize) -> f32) -> Buffer {
    let stride = width.next_multiple_of(WIDEST);
    let mut table = Buffer::zeros(rows * stride);
    for (row, values) in table.chunks_exact_mut(stride).enumerate() {
        values[..width].iter_mut().enumerate().for_each(|(column, value)| *value = number(row, column));
    }
    table
}

/// Copies rows into a padded table or out of one, as far as both have rows and columns.
#[inline]
pub(super) fn copy_rows(to: &mut [f32], to_width: usize, from: &[f32], from_width: usize) {
    let width = to_width.min(from_width);
    for (to, from) in to.chunks_exact_mut(to_width).zip(from.chunks_exact(from_width)) {
        to[..width].copy_from_slice(&from[..width]);
    }
}

/// The same, but adds them.
#[inline]
pub(super) fn add_rows(to: &mut [f32], to_width: usize, from: &[f32], from_width: usize) {
    for (to, from) in to.chunks_exact_mut(to_width).zip(from.chunks_exact(from_width)) {
        to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
    }
}

struct Product<'a> {
    out: &'a mut [f32],
    start: Start<'a>,
    left: Strided<'a>,
    right: &'a [f32],
    width: usize,
}

impl<'a> Product<'a> {
    fn checked(
        out: &'a mut [f32],
        start: Start<'a>,
        left: Strided<'a>,
        right: &'a [f32],
        width: usize,
    ) -> Self {
        let (rows, inner) = (out.len() / width, right.len() / width);
        assert!(width.is_multiple_of(WIDEST) && rows * width == out.len() && inner * width == right.len());
        if rows > 0 && inner > 0 {
            let ends = [(rows, left.row_step), (inner, left.inner_step)]
                .map(|(count, step)| (count - 1).saturating_mul(step));
            assert!(ends[0].saturating_add(ends[1]) < left.values.len());
        }
        Self { out, start, left, right, width }
    }

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let mut column = 0;
        if S::REGISTER_COUNT >= 32 {
            column = self.strips::<S, 4>(simd, column);
        }
        column = self.strips::<S, 2>(simd, column);
        self.strips::<S, 1>(simd, column);
    }

    /// Fills strips of `N` vectors from `column` on, and returns the first column left over.
    #[inline(always)]
    fn strips<S: Simd, const N: usize>(&mut self, simd: S, mut column: usize) -> usize {
        while self.width - column >= N * S::F32_LANES {
            let row = self.blocks::<S, 6, N>(simd, 0, column);
            let row = self.blocks::<S, 4, N>(simd, row, column);
            self.blocks::<S, 1, N>(simd, row, column);
            column += N * S::F32_LANES;
        }
        column
    }

    /// Fills blocks of `R` rows by `N` vectors, each held in registers, and returns the first row left over.
    #[inline(always)]
    fn blocks<S: Simd, const R: usize, const N: usize>(
        &mut self,
        simd: S,
        from: usize,
        column: usize,
    ) -> usize {
        let Self { left, width, .. } = *self;
        let mut first = from;
        while (first + R) * width <= self.out.len() {
            let mut sums = [[simd.splat_f32s(0.0); N]; R];
            for (row, sums) in (first..).zip(&mut sums) {
                match self.start {
                    Start::Zero => {}
                    Start::Output => *sums = load::<S, N>(self.out, row * width + column),
                    Start::RowBias(bias) => *sums = [simd.splat_f32s(bias[row]); N],
                }
            }
            for (inner, right) in self.right.chunks_exact(width).enumerate() {
                let right = load::<S, N>(right, column);
                for (row, sums) in (first..).zip(&mut sums) {
                    #[allow(unsafe_code)]
                    // SAFETY: `checked` tested the offset of the last row and inner index, the largest.
                    // A check here would cost more than the arithmetic.
                    let value =
                        unsafe { *left.values.get_unchecked(row * left.row_step + inner * left.inner_step) };
                    for (sum, right) in sums.iter_mut().zip(right) {
                        *sum = simd.mul_add_e_f32s(simd.splat_f32s(value), right, *sum);
                    }
                }
            }
            for (row, sums) in (first..).zip(sums) {
                store::<S, N>(self.out, row * width + column, sums);
            }
            first += R;
        }
        first
    }
}

/// Scores of consecutive items for a block of queries: item-major, with one lane for each query.
#[derive(Debug)]
pub struct Tile<'a> {
    /// The index of the item in the first row.
    pub first_item: usize,
    /// The length of a row. Lanes past the block's queries hold nothing of use.
    pub lanes: usize,
    /// The scores, which the receiver may overwrite.
    pub scores: &'a mut [f32],
}

impl Tile<'_> {
    /// Items in a full tile: a multiple of every register block's height that fits the first-level cache.
    pub const ITEMS: usize = 96;

    /// The lanes of a tile for so many queries.
    pub fn lanes_for(queries: usize) -> usize {
        queries.max(1).next_multiple_of(WIDEST)
    }
}

/// A row for each of the queries' `width` columns, with a lane for each query.
pub(super) fn transposed_queries<'a>(
    queries: impl ExactSizeIterator<Item = &'a [f32]>,
    width: usize,
) -> Buffer {
    let lanes = Tile::lanes_for(queries.len());
    let mut transposed = Buffer::zeros(width * lanes);
    for (lane, query) in queries.enumerate() {
        for (column, &value) in query.iter().enumerate() {
            transposed[column * lanes + lane] = value;
        }
    }
    transposed
}

/// Inner products of up to [`BLOCK`] queries with the rows of a table.
#[derive(Debug)]
pub struct DotScorer {
    transposed: Buffer,
    lanes: usize,
}

impl DotScorer {
    /// Prepares queries of `width` numbers each.
    pub fn new<'a>(queries: impl ExactSizeIterator<Item = &'a [f32]>, width: usize) -> Self {
        Self { lanes: Tile::lanes_for(queries.len()), transposed: transposed_queries(queries, width) }
    }

    /// Hands `bias[item] + query · table[item]` to `visit`, a tile at a time, in the order of the items.
    pub fn scan(&self, table: &[f32], bias: &[f32], visit: &mut dyn FnMut(Tile)) {
        let (lanes, width) = (self.lanes, self.transposed.len() / self.lanes);
        let mut scores = Buffer::scratch(Tile::ITEMS * lanes);
        for (first_item, bias) in (0..).step_by(Tile::ITEMS).zip(bias.chunks(Tile::ITEMS)) {
            let scores = &mut scores[..bias.len() * lanes];
            let items = Strided { values: &table[first_item * width..], row_step: width, inner_step: 1 };
            multiply(scores, Start::RowBias(bias), items, &self.transposed, lanes);
            visit(Tile { first_item, lanes, scores });
        }
    }
}

/// One over a row's length; zero for a row of zeros, and not a number if the length overflows.
#[inline(always)]
fn inverse_length<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let square = dot(simd, row, row);
    if square < f32::MIN_POSITIVE { 0.0 } else { square.sqrt() / square }
}

/// Scales each row to unit length, leaves rows of zeros as they are, and returns the factors.
pub fn normalise_rows(table: &mut [f32], width: usize) -> Vec<f32> {
    const CHUNK: usize = 1024;
    let mut scales = vec![0.0; table.len() / width];
    table.par_chunks_mut(CHUNK * width).zip(scales.par_chunks_mut(CHUNK)).for_each(|(rows, scales)| {
        vectorised!(|simd| for (row, scale) in rows.chunks_exact_mut(width).zip(scales) {
            *scale = inverse_length(simd, row);
            for value in row {
                *value *= *scale;
            }
        })
    });
    scales
}

/// Adds so much of `towards` to the direction of `vector`, which keeps its length.
pub fn turn(vector: &mut [f32], towards: &[f32], weight: f32) {
    let length = |vector: &[f32]| crate::inner_product(vector, vector).sqrt();
    if weight > 0.0 {
        let before = length(vector);
        vector.iter_mut().zip(towards).for_each(|(value, other)| *value += weight * before * other);
        let factor = before / length(vector).max(1e-12);
        vector.iter_mut().for_each(|value| *value *= factor);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_turned_vector_keeps_its_length() {
        let mut vector = [2.0, 0.0];
        super::turn(&mut vector, &[0.0, 1.0], 0.75);
        assert!((vector[0] - 1.6).abs() + (vector[1] - 1.2).abs() < 1e-6, "{vector:?}");
    }
}
