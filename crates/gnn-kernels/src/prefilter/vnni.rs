//! The bounds for many queries, with four products to a lane.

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
        // One group does not repay the interleaving.
        if queries.count <= GROUP {
            return self.avx2().bound(codes, strip, queries, thresholds, passed);
        }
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
    let (scales, biases): ([__m512; 2], [__m512; 2]) = (cast(strip.scales), cast(strip.biases));
    let mut count = 0;
    for (group, fours) in queries.fours.chunks_exact(codes.len().div_ceil(2)).enumerate() {
        for (query, sums) in (group * GROUP..).zip(sums(&items, fours)) {
            let (start, mut items) = (_mm512_set1_epi32(queries.starts[query].into()), 0);
            for half in 0..2 {
                // The start is right in its lower 16 bits, and the scales expect those in the upper half.
                let sum = _mm512_cvtepi32_ps(_mm512_slli_epi32::<16>(_mm512_add_epi32(sums[half], start)));
                let scaled = _mm512_mul_ps(sum, scales[half]);
                let bounds = _mm512_fmadd_ps(scaled, _mm512_set1_ps(queries.scales[query]), biases[half]);
                let above = _mm512_cmp_ps_mask::<_CMP_GT_OQ>(bounds, _mm512_set1_ps(thresholds[query]));
                items |= u32::from(above) << (16 * half);
            }
            passed[count] = Passed { query: query as u32, items };
            count += usize::from(items != 0);
        }
    }
    count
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
