//! The cosines of some users with all negatives of their group. On x86 they are products of 8-bit codes, which are four times as
//! fast, and off by about 0.003.

use crate::Buffer;
use crate::dense::{Start, Strided, multiply, padded};

/// The users of one call.
pub(super) const USERS: usize = 16;

pub(super) struct Logits {
    width: usize,
    negatives: Negatives,
}

enum Negatives {
    Transposed(Buffer),
    #[cfg(target_arch = "x86_64")]
    Coded(coded::Negatives),
}

impl Logits {
    /// `negatives` are unit vectors, and a multiple of 32 of them. The `width` is even.
    pub fn new(negatives: &[f32], width: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(coded) = coded::Negatives::new(negatives, width) {
            return Self { width, negatives: Negatives::Coded(coded) };
        }
        let transposed =
            padded(width, negatives.len() / width, |column, row| negatives[row * width + column]);
        Self { width, negatives: Negatives::Transposed(transposed) }
    }

    /// Writes `factor` times the cosines, a row for each of at most [`USERS`] unit vectors. `out` has room for so many.
    pub fn fill(&self, users: &[f32], factor: f32, out: &mut [f32]) {
        let (width, count) = (self.width, out.len() / USERS);
        match &self.negatives {
            Negatives::Transposed(transposed) => {
                let scaled = Vec::from_iter(users.iter().map(|value| value * factor));
                let left = Strided { values: &scaled, row_step: width, inner_step: 1 };
                multiply(&mut out[..users.len() / width * count], Start::Zero, left, transposed, count);
            }
            #[cfg(target_arch = "x86_64")]
            Negatives::Coded(coded) => coded.fill(users, width, factor, out),
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod coded {
    use std::arch::x86_64::{__m128i, __m256};

    use bytemuck::cast;
    use pulp::Arch;
    use pulp::x86::V3;

    use super::USERS;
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

    /// Rounds a unit vector to whole numbers up to `most`, of about this `length`, and returns what one of them stands for.
    #[inline(always)]
    fn code(vector: &[f32], length: f32, most: f32, codes: &mut [i8]) -> f32 {
        // Positive numbers are in the order of their bits.
        let peak =
            f32::from_bits(vector.iter().map(|value| value.to_bits() & 0x7fff_ffff).max().unwrap_or(0));
        let scale = length.min(most / peak);
        for at in 0..codes.len().min(vector.len()) {
            // Adding 1.5 · 2^23 rounds to a whole number, and leaves it in the low bits.
            codes[at] = (vector[at] * scale + 12_582_912.0).to_bits() as i8;
        }
        // A vector that has diverged must still give a loss that is no number.
        scale.recip() + 0.0 * peak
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
                            strip.as_chunks_mut::<2>().0[at % STRIP] =
                                [pair[0] as u8 ^ 128, pair[1] as u8 ^ 128];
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
                                (group * GROUP..USERS).zip(sums(simd, negatives, users, &starts[group]))
                            {
                                let (quarters, mut logits): ([__m128i; 4], _) = (cast(sums), scales);
                                for at in 0..4 {
                                    let sums = simd
                                        .avx
                                        ._mm256_cvtepi32_ps(simd.avx2._mm256_cvtepi16_epi32(quarters[at]));
                                    let scale = simd
                                        .avx
                                        ._mm256_mul_ps(scales[at], simd.avx._mm256_set1_ps(units[user]));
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::normalise_rows;

    #[test]
    fn cosines_are_near_the_exact_ones_even_at_the_extremes() {
        for width in [16, 128, 1024] {
            // One column alone, all columns alike, the opposite of each, zeros, and noise.
            let value = |at: usize| match (at / width % 16, at % width) {
                (row @ 0..2, column) => f32::from(column == 3) * (1.0 - 2.0 * row as f32),
                (row @ 2..4, _) => 5.0 - 2.0 * row as f32,
                (4, _) => 0.0,
                _ => (at as f32 * 12.9898).sin().powi(3),
            };
            let mut units = Vec::from_iter((0..64 * width).map(value));
            normalise_rows(&mut units, width);
            let mut found = vec![f32::NAN; USERS * 64];
            Logits::new(&units, width).fill(&units[..13 * width], 2.0, &mut found);
            for (user, row) in units.chunks(width).zip(found.chunks(64)).take(13) {
                for (negative, logit) in units.chunks(width).zip(row) {
                    let cosine: f32 = user.iter().zip(negative).map(|(one, other)| one * other).sum();
                    assert!(
                        (logit / 2.0 - cosine).abs() < 0.012 + 0.002 * (width as f32).sqrt() * cosine.abs(),
                        "{width}: {logit}, {cosine}"
                    );
                }
            }
        }
    }
}
