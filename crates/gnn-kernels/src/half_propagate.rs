//! Propagation with the layers in between in 16 bits. Gathering a node's neighbours is bound by memory, so half the bytes take about
//! half the time. Sums stay in 32 bits, and each stored number is within 0.4% of its value.

use pulp::Simd;

use super::Buffer;
use super::product::{Entries, entries_and_rows, for_row_runs};
use super::simd::{WIDEST, add_scaled, load, prefetch, store, vectorised};
use crate::Csr;

/// A smaller table stays in the caches as it is.
const FEWEST_NUMBERS: usize = 1 << 21;

/// Whether [`sum_of_powers`] takes such a table, and pays for a batch of so many of its rows.
pub(super) fn suits(nodes: usize, width: usize, weights: &[f32], batch_rows: usize) -> bool {
    width.is_multiple_of(2 * WIDEST)
        && nodes * width >= FEWEST_NUMBERS
        && weights.len() > 2
        && 2 * batch_rows > nodes
}

/// The `rows` of Σ `weights[k]` · `graph`ᵏ · X, by Horner's rule. `source` gives a row of X, or nothing for zeros.
pub(super) fn sum_of_powers<'a>(
    graph: &Csr,
    weights: &[f32],
    width: usize,
    source: impl Fn(usize) -> &'a [f32] + Sync,
    rows: Option<&[u32]>,
    out: &mut [f32],
) {
    let (entries, half) = (Entries::of(graph), width / 2);
    let cost = entries_and_rows(entries.offsets);
    let layer = |weight: f32, earlier: &[f32], out: &mut [f32]| {
        for_row_runs(out, half, &cost, &|run, out| {
            let mut sum = Buffer::scratch(width);
            vectorised!(|simd| for (row, out) in run.zip(out.chunks_exact_mut(half)) {
                prefetch(out);
                next_row(simd, entries, row, earlier, (weight, source(row)), &mut sum);
                pack(&sum, out);
            })
        });
    };
    // Until the last layer, `out` is free to hold every other one.
    let (mut own, size) = (Buffer::scratch(graph.rows() * half), graph.rows() * half);
    let mut spare = (out.len() < size).then(|| Buffer::scratch(size));
    let borrowed = spare.as_deref_mut().unwrap_or_else(|| &mut out[..size]);
    let (mut earlier, mut next) =
        if weights.len().is_multiple_of(2) { (borrowed, &mut *own) } else { (&mut *own, borrowed) };
    for (step, &weight) in weights[1..].iter().rev().enumerate() {
        layer(weight, if step == 0 { &[] } else { earlier }, next);
        (earlier, next) = (next, earlier);
    }

    let row_at = |at: usize| rows.map_or(at, |rows| rows[at] as usize);
    for_row_runs(out, width, &|run| cost(row_at(run.start)..row_at(run.end - 1) + 1), &|run, out| {
        vectorised!(|simd| for (row, out) in run.map(row_at).zip(out.chunks_exact_mut(width)) {
            prefetch(out);
            next_row(simd, entries, row, &own, (weights[0], source(row)), out);
        })
    });
}

/// `out` = a row of the graph times the packed table, if there is one, plus a multiple of the `added` row, if there is one.
#[inline(always)]
fn next_row<S: Simd>(
    simd: S,
    entries: Entries,
    row: usize,
    table: &[f32],
    (weight, added): (f32, &[f32]),
    out: &mut [f32],
) {
    prefetch(added);
    if table.is_empty() {
        out.fill(0.0);
    } else {
        sum_packed_rows(simd, out, entries, row, table);
    }
    add_scaled(simd, out, weight, added);
}

/// A word has the upper half of a number from the second half of the row as its lower half. Its upper half is chosen so that the whole
/// word is nearest to the number from the first half of the row, which then needs no unpacking.
#[inline(always)]
fn pack(row: &[f32], words: &mut [f32]) {
    let (firsts, seconds) = row.split_at(words.len());
    for at in 0..words.len().min(firsts.len()).min(seconds.len()) {
        let lower = seconds[at].to_bits().wrapping_add(0x8000) >> 16;
        // A zero must not become a subnormal number, which some processors multiply slowly.
        let (sign, size) =
            (firsts[at].to_bits() & 0x8000_0000, (firsts[at].to_bits() & 0x7fff_ffff).max(TINY));
        words[at] = f32::from_bits(sign | (size - lower + 0x8000) & 0xffff_0000 | lower);
    }
}

/// The bits of 2⁻⁸⁰.
const TINY: u32 = (127 - 80) << 23;

#[inline(always)]
fn sum_packed_rows<S: Simd>(simd: S, out: &mut [f32], entries: Entries, row: usize, table: &[f32]) {
    let (half, mut at) = (out.len() / 2, 0);
    macro_rules! blocks_of {
        ($vectors:literal) => {
            while half - at >= $vectors * S::F32_LANES {
                let [mut firsts, mut seconds] = [[simd.splat_f32s(0.0); $vectors]; 2];
                let fetch = move |later: u32| {
                    prefetch(&table[later as usize * half + at..][..$vectors * S::F32_LANES])
                };
                for (row, weight) in entries.row_announcing(row, fetch) {
                    let (weight, words) =
                        (simd.splat_f32s(weight), load::<S, $vectors>(table, row as usize * half + at));
                    for vector in 0..$vectors {
                        let lower =
                            simd.mul_u32s(simd.transmute_u32s_f32s(words[vector]), simd.splat_u32s(1 << 16));
                        firsts[vector] = simd.mul_add_e_f32s(weight, words[vector], firsts[vector]);
                        seconds[vector] =
                            simd.mul_add_e_f32s(weight, simd.transmute_f32s_u32s(lower), seconds[vector]);
                    }
                }
                store::<S, $vectors>(out, at, firsts);
                store::<S, $vectors>(out, half + at, seconds);
                at += $vectors * S::F32_LANES;
            }
        };
    }
    blocks_of!(4);
    blocks_of!(2);
    blocks_of!(1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_near_that_of_exact_products() {
        let (nodes, noise) = (300, |at: usize| (at as f32 * 12.9898).sin());
        let edges = (0..6 * nodes).map(|at| ((at % 290) as u32, (at * at % 293) as u32, 0.2 * noise(at)));
        let graph = Csr::from_triplets((nodes, nodes), edges).unwrap();
        for (width, layers, step) in [(32, 2, 1), (96, 3, 1), (128, 3, 3), (224, 4, 1)] {
            // Every seventh row is zero.
            let table =
                Vec::from_iter((0..nodes * width).map(|at| noise(at) * f32::from(at / width % 7 > 0)));
            let weights = Vec::from_iter((0..=layers).map(|layer| 1.0 + layer as f32));
            let mut exact = vec![0.0; table.len()];
            for weight in weights.iter().rev() {
                exact = graph.multiply(&exact, width).unwrap();
                exact.iter_mut().zip(&table).for_each(|(sum, value)| *sum += weight * value);
            }
            let rows = Vec::from_iter((0..nodes as u32).step_by(step));
            let mut found = vec![f32::NAN; rows.len() * width];
            let source = |row: usize| &table[row * width..][..if row.is_multiple_of(7) { 0 } else { width }];
            sum_of_powers(&graph, &weights, width, source, Some(&rows), &mut found);
            let exact = exact.chunks(width).step_by(step).flatten();
            let squares = exact.zip(found).map(|(exact, found)| [(exact - found).powi(2), exact * exact]);
            let [error, size] = squares.fold([0.0; 2], |sum, next| [sum[0] + next[0], sum[1] + next[1]]);
            assert!((error / size).sqrt() < 0.002, "{width}: {}", (error / size).sqrt());
        }
    }
}
