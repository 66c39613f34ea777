//! The bounds with AVX-512, which for many queries has four products to a lane.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{CHAINS, GROUP, Loops, Passed, Queries, STRIP, Scales, WIDEST_ROW, lane_of};
use crate::simd::Vnni;

/// For each half of a strip, the 16-bit lanes of two pairs of columns that make each item's four codes.
const INTERLEAVED: [u16; 2 * STRIP] = {
    let (mut lanes, mut at) = ([0; 2 * STRIP], 0);
    while at < lanes.len() {
        lanes[at] = (lane_of(at / 2) + at % 2 * STRIP) as u16;
        at += 1;
    }
    lanes
};

impl Loops for Vnni {
    fn bound(
        &self,
        codes: &[[u8; 2 * STRIP]],
        strip: &Scales,
        queries: &Queries,
        thresholds: &[f32],
        passed: &mut [Passed],
    ) -> usize {
        let bound = match queries.count {
            1 => bound_one,
            // One group does not repay the interleaving.
            ..=GROUP => return self.avx2().bound(codes, strip, queries, thresholds, passed),
            _ => bound,
        };
        #[allow(unsafe_code)]
        // SAFETY: a `Vnni` exists only where the processor has the instructions.
        unsafe {
            bound(codes, strip, queries, thresholds, passed)
        }
    }

    fn dots(
        &self,
        starts: [f32; CHAINS],
        left: &[&[f32]; CHAINS],
        right: &[&[f32]; CHAINS],
    ) -> [f32; CHAINS] {
        self.avx2().dots(starts, left, right)
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn bound(
    codes: &[[u8; 2 * STRIP]],
    strip: &Scales,
    queries: &Queries,
    thresholds: &[f32],
    passed: &mut [Passed],
) -> usize {
    let (halves, mut items): ([__m512i; 2], _) =
        (cast(INTERLEAVED), [[_mm512_setzero_si512(); 2]; WIDEST_ROW / 4]);
    for (four, pairs) in items.iter_mut().zip(codes.chunks(2)) {
        // A last pair stands twice, against zeros in the queries.
        let (first, second) = (cast(pairs[0]), cast(pairs[pairs.len() - 1]));
        *four = [0, 1].map(|half| _mm512_permutex2var_epi16(first, halves[half], second));
    }
    let mut count = 0;
    for (group, fours) in queries.fours.chunks_exact(codes.len().div_ceil(2)).enumerate() {
        for (query, sums) in (group * GROUP..).zip(sums(&items, fours)) {
            // The start is right in its lower 16 bits, and the scales expect those in the upper half.
            let start = _mm512_set1_epi32(queries.starts[query].into());
            let sums = [_mm512_add_epi32(sums[0], start), _mm512_add_epi32(sums[1], start)];
            let sums = [_mm512_slli_epi32::<16>(sums[0]), _mm512_slli_epi32::<16>(sums[1])];
            let items = beating(sums, strip, queries.scales[query], thresholds[query]);
            passed[count] = Passed { query: query as u32, items };
            count += usize::from(items != 0);
        }
    }
    count
}

/// The same for a single query, with the 16-bit sums of a whole strip in one vector.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn bound_one(
    codes: &[[u8; 2 * STRIP]],
    strip: &Scales,
    queries: &Queries,
    thresholds: &[f32],
    passed: &mut [Passed],
) -> usize {
    let mut sums = _mm512_set1_epi16(queries.starts[0]);
    for (&items, query) in codes.iter().zip(&queries.codes) {
        sums = _mm512_add_epi16(sums, _mm512_maddubs_epi16(cast(items), _mm512_set1_epi32(query[0])));
    }
    // Where a sum is read with its neighbour still below it, that can only raise the bound.
    let lower = _mm512_slli_epi32::<16>(sums);
    let in_order = [_mm512_shuffle_i64x2::<0x44>(lower, sums), _mm512_shuffle_i64x2::<0xee>(lower, sums)];
    let items = beating(in_order, strip, queries.scales[0], thresholds[0]);
    passed[0] = Passed { query: 0, items };
    usize::from(items != 0)
}

/// A bit for each item of the strip whose bound is above the threshold.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn beating(sums: [__m512i; 2], strip: &Scales, scale: f32, threshold: f32) -> u32 {
    let (scales, biases): ([__m512; 2], [__m512; 2]) = (cast(strip.scales), cast(strip.biases));
    let mut bits = 0;
    for half in 0..2 {
        let scaled = _mm512_mul_ps(_mm512_cvtepi32_ps(sums[half]), scales[half]);
        let bounds = _mm512_fmadd_ps(scaled, _mm512_set1_ps(scale), biases[half]);
        bits |= u32::from(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(bounds, _mm512_set1_ps(threshold))) << (16 * half);
    }
    bits
}

/// The products of a strip's codes with those of `N` queries. Both come four columns at a time.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
pub(crate) fn sums<const N: usize>(items: &[[__m512i; 2]], queries: &[[i32; N]]) -> [[__m512i; 2]; N] {
    let mut sums = [[_mm512_setzero_si512(); 2]; N];
    for (items, queries) in items.iter().zip(queries) {
        for at in 0..2 * N {
            let sum = &mut sums[at / 2][at % 2];
            *sum = _mm512_dpbusd_epi32(*sum, items[at % 2], _mm512_set1_epi32(queries[at / 2]));
        }
    }
    sums
}
