//! The cosines of some users with all negatives of their group. On x86 they are products of 8-bit codes, which are four to ten
//! times as fast, and off by about 0.003.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod vnni;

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
    Avx2(avx2::Negatives),
    #[cfg(target_arch = "x86_64")]
    Vnni(vnni::Negatives),
}

impl Logits {
    /// `negatives` are unit vectors, and a multiple of 32 of them. The `width` is a multiple of 4.
    pub fn new(negatives: &[f32], width: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(coded) = vnni::Negatives::new(negatives, width) {
            return Self { width, negatives: Negatives::Vnni(coded) };
        } else if let Some(coded) = avx2::Negatives::new(negatives, width) {
            return Self { width, negatives: Negatives::Avx2(coded) };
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
            Negatives::Avx2(coded) => coded.fill(users, width, factor, out),
            #[cfg(target_arch = "x86_64")]
            Negatives::Vnni(coded) => coded.fill(users, width, factor, out),
        }
    }
}

/// Rounds a unit vector to whole numbers up to `most`, of about this `length`, and returns what one of them stands for.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn code(vector: &[f32], length: f32, most: f32, codes: &mut [i8]) -> f32 {
    // Positive numbers are in the order of their bits.
    let peak = f32::from_bits(vector.iter().map(|value| value.to_bits() & 0x7fff_ffff).max().unwrap_or(0));
    let scale = length.min(most / peak);
    for at in 0..codes.len().min(vector.len()) {
        // Adding 1.5 · 2^23 rounds to a whole number, and leaves it in the low bits.
        codes[at] = (vector[at] * scale + 12_582_912.0).to_bits() as i8;
    }
    // A vector that has diverged must still give a loss that is no number.
    scale.recip() + 0.0 * peak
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
