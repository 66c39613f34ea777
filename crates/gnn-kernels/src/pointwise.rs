//! Activations and dropout.

use rayon::prelude::*;

use super::simd::{exp_in_place, vectorised};

/// Numbers in a task. Its two or three passes stay in the second-level cache.
const CHUNK: usize = 1 << 15;

/// A dropout mask that is a function of the place. It is never stored, a backward pass finds it again in any order,
/// and every backend has the same one.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// What makes this mask differ from others.
    pub key: u32,
    /// A place whose hash is lower is dropped.
    pub threshold: u32,
    /// What the kept numbers are multiplied by, so that the mean stays.
    pub scale: f32,
}

impl Mask {
    /// The odd numbers that spread a row and a column over 32 bits.
    pub const STRIDES: [u32; 2] = [0x9e37_79b1, 0x85eb_ca77];
    /// The multipliers of Wellons's `lowbias32` hash.
    pub const MIXERS: [u32; 2] = [0x7feb_352d, 0x846c_a68b];

    /// Drops a `share` below 1.
    pub fn new(share: f64, key: u32) -> Self {
        Self { key, threshold: (share * 2f64.powi(32)) as u32, scale: (1.0 / (1.0 - share)) as f32 }
    }

    /// `scale` at a place that is kept, and otherwise 0.
    #[inline(always)]
    pub fn factor(self, row: u32, column: u32) -> f32 {
        let place = row.wrapping_mul(Self::STRIDES[0]).wrapping_add(column.wrapping_mul(Self::STRIDES[1]));
        let mut hash = place.wrapping_add(self.key);
        hash = (hash ^ (hash >> 16)).wrapping_mul(Self::MIXERS[0]);
        hash = (hash ^ (hash >> 15)).wrapping_mul(Self::MIXERS[1]);
        // A branch here would be mispredicted half of the time.
        f32::from_bits(std::hint::select_unpredictable(hash >= self.threshold, self.scale.to_bits(), 0))
    }
}

/// A function of one number.
#[derive(Clone, Copy, Debug)]
pub enum Pointwise {
    /// x above zero, and otherwise this slope times x.
    Rectify(f32),
    /// x above zero, and otherwise eˣ − 1.
    Elu,
    /// −ln(1 + e⁻ˣ).
    LogSigmoid,
    /// x times the mask's factor for its position, as a column of row 0.
    Dropout(Mask),
}

/// `out = function(input)`.
pub fn pointwise(function: Pointwise, input: &[f32], out: &mut [f32]) {
    assert_eq!(input.len(), out.len());
    (input.par_chunks(CHUNK), out.par_chunks_mut(CHUNK)).into_par_iter().enumerate().for_each(
        |(chunk, (input, out))| {
            vectorised!(|simd| match function {
                Pointwise::Rectify(slope) => {
                    for (out, &x) in out.iter_mut().zip(input) {
                        *out = x * if x > 0.0 { 1.0 } else { slope };
                    }
                }
                Pointwise::Elu => {
                    exp_of_negatives(simd, input, out);
                    for (out, &x) in out.iter_mut().zip(input) {
                        *out = if x <= 0.0 { *out - 1.0 } else { x };
                    }
                }
                Pointwise::LogSigmoid => {
                    exp_of_minus_sizes(simd, input, out);
                    for (out, &x) in out.iter_mut().zip(input) {
                        *out = if x > 0.0 { 0.0 } else { x } - ln_1p(*out);
                    }
                }
                Pointwise::Dropout(mask) => {
                    for (at, (out, &x)) in out.iter_mut().zip(input).enumerate() {
                        *out = x * mask.factor(0, ((chunk * CHUNK) as u32).wrapping_add(at as u32));
                    }
                }
            })
        },
    );
}

/// `out = gradient ⊙ function′(input)`.
pub fn pointwise_back(function: Pointwise, input: &[f32], gradient: &[f32], out: &mut [f32]) {
    if let Pointwise::Dropout(_) = function {
        return pointwise(function, gradient, out);
    }
    assert_eq!((input.len(), gradient.len()), (out.len(), out.len()));
    (input.par_chunks(CHUNK), gradient.par_chunks(CHUNK), out.par_chunks_mut(CHUNK))
        .into_par_iter()
        .for_each(|(input, gradient, out)| {
            vectorised!(|simd| if let Pointwise::Rectify(slope) = function {
                for ((out, &x), &gradient) in out.iter_mut().zip(input).zip(gradient) {
                    *out = gradient * if x > 0.0 { 1.0 } else { slope };
                }
            } else if let Pointwise::LogSigmoid = function {
                exp_of_minus_sizes(simd, input, out);
                for ((out, &x), &gradient) in out.iter_mut().zip(input).zip(gradient) {
                    *out = gradient * if x > 0.0 { *out } else { 1.0 } / (1.0 + *out);
                }
            } else {
                exp_of_negatives(simd, input, out);
                for (out, &gradient) in out.iter_mut().zip(gradient) {
                    *out *= gradient;
                }
            })
        });
}

/// ln(1 + x) for x from 0 to 1, by the series of 2 artanh(x / (2 + x)). Unlike the library's, it vectorises.
#[inline(always)]
fn ln_1p(x: f32) -> f32 {
    let z = x / (2.0 + x);
    let mut series = 0.0;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (z * z) + 2.0 / odd;
    }
    z * series
}

/// `out = exp(−|input|)`.
#[inline(always)]
fn exp_of_minus_sizes<S: pulp::Simd>(simd: S, input: &[f32], out: &mut [f32]) {
    for (out, &x) in out.iter_mut().zip(input) {
        *out = -x.abs();
    }
    exp_in_place(simd, out);
}

/// `out = exp(min(input, 0))`.
#[inline(always)]
fn exp_of_negatives<S: pulp::Simd>(simd: S, input: &[f32], out: &mut [f32]) {
    for (out, &x) in out.iter_mut().zip(input) {
        *out = if x < 0.0 { x } else { 0.0 };
    }
    exp_in_place(simd, out);
}
