//! Sums in 16 bits, of two products at a time.

use std::arch::x86_64::{__m128i, __m256};

use bytemuck::cast;
use pulp::Arch;
use pulp::x86::V3;

use super::{USERS, code};
use crate::prefilter::{GROUP, STRIP, avx2::sums};
use crate::simd::{ARCH, run_with};

/// What a user's unit vector is multiplied by, at most. Sums have 16 bits, which bounds the product of both sides' lengths.
const USER_LENGTH: f32 = 125.0;

pub(super) struct Negatives {
    simd: V3,
    /// For each strip and each pair of columns, the negatives' codes plus 128.
    codes: Vec<[u8; 2 * STRIP]>,
    units: Vec<f32>,
}

impl Negatives {
    pub fn new(negatives: &[f32], width: usize) -> Option<Self> {
        let simd = V3::try_new().filter(|_| !matches!(*ARCH, Arch::Scalar))?;
        let rounding = 0.5 * (width as f32).sqrt();
        let length = f32::from(i16::MAX) / (USER_LENGTH + rounding) - rounding - 1.0;
        let (mut codes, mut units) = (vec![[0; 2 * STRIP]; negatives.len() / (2 * STRIP)], Vec::new());
        let mut own = vec![0; width];
        run_with(
            simd,
            #[inline(always)]
            || {
                for (at, negative) in negatives.chunks_exact(width).enumerate() {
                    units.push(code(negative, length, 127.0, &mut own));
                    for (strip, pair) in
                        codes[at / STRIP * width / 2..].iter_mut().zip(own.as_chunks::<2>().0)
                    {
                        strip.as_chunks_mut::<2>().0[at % STRIP] = [pair[0] as u8 ^ 128, pair[1] as u8 ^ 128];
                    }
                }
            },
        );
        Some(Self { simd, codes, units })
    }

    pub fn fill(&self, users: &[f32], width: usize, factor: f32, out: &mut [f32]) {
        let (simd, count, pairs) = (self.simd, self.units.len(), width / 2);
        let (mut codes, mut own) = (vec![[0; GROUP]; USERS.div_ceil(GROUP) * pairs], vec![0; width]);
        let (mut starts, mut units) = ([[0; GROUP]; USERS.div_ceil(GROUP)], [0.0; USERS]);
        run_with(
            simd,
            #[inline(always)]
            || {
                for (at, user) in users.chunks_exact(width).enumerate() {
                    // With codes up to 63, no sum of two products saturates.
                    units[at] = factor * code(user, USER_LENGTH, 63.0, &mut own);
                    starts[at / GROUP][at % GROUP] =
                        (-128 * own.iter().map(|&code| i32::from(code)).sum::<i32>()) as i16;
                    for (group, &[one, other]) in
                        codes[at / GROUP * pairs..].iter_mut().zip(own.as_chunks::<2>().0)
                    {
                        group[at % GROUP] = cast([one, other, one, other]);
                    }
                }
                for (strip, negatives) in self.codes.chunks_exact(pairs).enumerate() {
                    let scales: [__m256; 4] = cast(self.units.as_chunks::<STRIP>().0[strip]);
                    for (group, users) in codes.chunks_exact(pairs).enumerate() {
                        for (user, sums) in
                            (group * GROUP..USERS).zip(sums::<GROUP>(simd, negatives, users, &starts[group]))
                        {
                            let (quarters, mut logits): ([__m128i; 4], _) = (cast(sums), scales);
                            for at in 0..4 {
                                let sums = simd
                                    .avx
                                    ._mm256_cvtepi32_ps(simd.avx2._mm256_cvtepi16_epi32(quarters[at]));
                                let scale =
                                    simd.avx._mm256_mul_ps(scales[at], simd.avx._mm256_set1_ps(units[user]));
                                logits[at] = simd.avx._mm256_mul_ps(sums, scale);
                            }
                            out[user * count..].as_chunks_mut::<STRIP>().0[strip] = cast(logits);
                        }
                    }
                }
            },
        );
    }
}
