use std::arch::x86_64::{__m256, __m256i};

use bytemuck::cast;
use pulp::x86::V3;

use super::super::simd::run_with;
use super::{CHAINS, GROUP, Loops, Passed, Queries, STRIP, Scales};

impl Loops for V3 {
    fn bound(
        &self,
        codes: &[[u8; 2 * STRIP]],
        strip: &Scales,
        queries: &Queries,
        thresholds: &[f32],
        passed: &mut [Passed],
    ) -> usize {
        let bound = if queries.count == 1 { bound::<1> } else { bound::<GROUP> };
        bound(*self, codes, strip, queries, thresholds, passed)
    }

    fn dots(
        &self,
        starts: [f32; CHAINS],
        left: &[&[f32]; CHAINS],
        right: &[&[f32]; CHAINS],
    ) -> [f32; CHAINS] {
        let simd = *self;
        run_with(
            simd,
            #[inline(always)]
            || {
                let width = left[0].len();
                assert!(left.iter().chain(right).all(|row| row.len() == width));
                let mut sums: __m256 = cast(starts);
                for four in 0..width / 4 {
                    for (left, right) in columns(simd, left, four).into_iter().zip(columns(simd, right, four))
                    {
                        sums = simd.fma._mm256_fmadd_ps(left, right, sums);
                    }
                }
                let mut sums: [f32; CHAINS] = cast(sums);
                for column in width / 4 * 4..width {
                    for chain in 0..CHAINS {
                        sums[chain] = left[chain][column].mul_add(right[chain][column], sums[chain]);
                    }
                }
                sums
            },
        )
    }
}

/// For the first `N` queries of each group.
fn bound<const N: usize>(
    simd: V3,
    codes: &[[u8; 2 * STRIP]],
    strip: &Scales,
    queries: &Queries,
    thresholds: &[f32],
    passed: &mut [Passed],
) -> usize {
    run_with(
        simd,
        #[inline(always)]
        || {
            let mut count = 0;
            for (group, query_codes) in queries.codes.chunks_exact(codes.len()).enumerate() {
                let sums = sums::<N>(simd, codes, query_codes, &queries.starts.as_chunks().0[group]);
                for (query, sums) in (group * GROUP..).zip(sums) {
                    let items = beating(simd, sums, strip, queries.scales[query], thresholds[query]);
                    // No branch, since it could not be predicted.
                    passed[count] = Passed { query: query as u32, items };
                    count += usize::from(items != 0);
                }
            }
            count
        },
    )
}

/// Four columns of eight rows, each as a vector.
#[inline(always)]
fn columns(V3 { avx, .. }: V3, rows: &[&[f32]; CHAINS], four: usize) -> [__m256; 4] {
    let mut pairs = [avx._mm256_setzero_ps(); 4];
    for (row, pair) in pairs.iter_mut().enumerate() {
        let (low, high) = (rows[row].as_chunks::<4>().0[four], rows[row + 4].as_chunks::<4>().0[four]);
        *pair = avx._mm256_set_m128(cast(high), cast(low));
    }
    let [a, b, c, d] = pairs;
    let (low_ab, low_cd) = (avx._mm256_unpacklo_ps(a, b), avx._mm256_unpacklo_ps(c, d));
    let (high_ab, high_cd) = (avx._mm256_unpackhi_ps(a, b), avx._mm256_unpackhi_ps(c, d));
    [
        avx._mm256_shuffle_ps::<0x44>(low_ab, low_cd),
        avx._mm256_shuffle_ps::<0xee>(low_ab, low_cd),
        avx._mm256_shuffle_ps::<0x44>(high_ab, high_cd),
        avx._mm256_shuffle_ps::<0xee>(high_ab, high_cd),
    ]
}

/// The products of a strip's codes with those of the first `N` queries of a group.
#[inline(always)]
pub(crate) fn sums<const N: usize>(
    V3 { avx, avx2, .. }: V3,
    items: &[[u8; 2 * STRIP]],
    queries: &[[i32; GROUP]],
    starts: &[i16; GROUP],
) -> [[__m256i; 2]; N] {
    let mut sums = [[avx._mm256_setzero_si256(); 2]; N];
    for (sums, &start) in sums.iter_mut().zip(starts) {
        *sums = [avx._mm256_set1_epi16(start); 2];
    }
    for (&items, queries) in items.iter().zip(queries) {
        let items: [__m256i; 2] = cast(items);
        for (sums, &query) in sums.iter_mut().zip(queries) {
            for (sum, items) in sums.iter_mut().zip(items) {
                let products = avx2._mm256_maddubs_epi16(items, avx._mm256_set1_epi32(query));
                *sum = avx2._mm256_add_epi16(*sum, products);
            }
        }
    }
    sums
}

/// A bit for each item of the strip whose bound is above the threshold.
#[inline(always)]
fn beating(simd: V3, [first, second]: [__m256i; 2], strip: &Scales, scale: f32, threshold: f32) -> u32 {
    const GREATER: i32 = std::arch::x86_64::_CMP_GT_OQ;
    let V3 { avx, avx2, fma, .. } = simd;
    // Where a sum is read with its neighbour still below it, that can only raise the bound.
    let sums = [avx2._mm256_slli_epi32::<16>(first), first, avx2._mm256_slli_epi32::<16>(second), second];
    let (scales, biases): ([__m256; 4], [__m256; 4]) = (cast(strip.scales), cast(strip.biases));
    let mut bits = 0;
    for quarter in 0..4 {
        let scaled = avx._mm256_mul_ps(avx._mm256_cvtepi32_ps(sums[quarter]), scales[quarter]);
        let bounds = fma._mm256_fmadd_ps(scaled, avx._mm256_set1_ps(scale), biases[quarter]);
        let above = avx._mm256_cmp_ps::<GREATER>(bounds, avx._mm256_set1_ps(threshold));
        bits |= (avx._mm256_movemask_ps(above) as u32) << (8 * quarter);
    }
    bits
}
