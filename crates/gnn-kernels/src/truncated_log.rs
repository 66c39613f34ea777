//! NetMF's product with ln max(M, 1), of which only a tile exists at a time.

use super::Tile;
use super::dense::{Start, Strided, multiply};
use super::simd::vectorised;

/// `out += ln max(tile, 1)ᵀ · table[the tile's rows]`. `out` has a row for each lane, and `width` is a
/// multiple of 16.
pub fn add_log_product(out: &mut [f32], tile: Tile, table: &[f32], width: usize) {
    vectorised!(|_| for score in tile.scores.iter_mut() {
        *score = ln(if *score > 1.0 { *score } else { 1.0 });
    });
    let rows = &table[tile.first_item * width..][..tile.scores.len() / tile.lanes * width];
    multiply(
        out,
        Start::Output,
        Strided { values: tile.scores, row_step: 1, inner_step: tile.lanes },
        rows,
        width,
    );
}

/// ln x for x ≥ 1, within 2e-7, in steps that vectorise.
#[inline(always)]
fn ln(x: f32) -> f32 {
    // x = 2^exponent · m, with m between √½ and √2.
    let exponent = (x.to_bits() - std::f32::consts::FRAC_1_SQRT_2.to_bits()) >> 23;
    let m = f32::from_bits(x.to_bits() - (exponent << 23));
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as i32 as f32 * std::f32::consts::LN_2 + s * series
}
