use rayon::prelude::*;

use super::simd::vectorised;

const CHUNK: usize = 1 << 15;

/// The numbers of one Adam step (Kingma and Ba, 2015).
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate over the first moment's bias correction.
    pub rate: f32,
    /// One over the root of the second moment's bias correction.
    pub spread_correction: f32,
    /// β₁ and β₂, the decays of the gradient's mean and mean square.
    pub decays: [f32; 2],
    /// The gradient is taken as if `l2`/2 · ‖weights‖² were part of the loss.
    pub l2: f32,
}

impl AdamStep {
    /// The paper's decays, which are PyTorch's too.
    pub const USUAL_DECAYS: [f32; 2] = [0.9, 0.999];
    /// Added to the root of the mean square.
    pub const EPSILON: f32 = 1e-8;

    /// Step number `step`, counted from 1.
    pub fn new(learning_rate: f32, decays: [f32; 2], step: u64) -> Self {
        let correction = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
        Self {
            rate: (f64::from(learning_rate) / correction(decays[0])) as f32,
            spread_correction: correction(decays[1]).sqrt().recip() as f32,
            decays,
            l2: 0.0,
        }
    }
}

/// Updates the weights and both moments in place, in one pass.
pub fn adam(step: AdamStep, weights: &mut [f32], means: &mut [f32], squares: &mut [f32], gradient: &[f32]) {
    assert!([means.len(), squares.len(), gradient.len()] == [weights.len(); 3]);
    (
        weights.par_chunks_mut(CHUNK),
        means.par_chunks_mut(CHUNK),
        squares.par_chunks_mut(CHUNK),
        gradient.par_chunks(CHUNK),
    )
        .into_par_iter()
        .for_each(|(weights, means, squares, gradient)| {
            vectorised!(|_| update(step, weights, means, squares, gradient))
        });
}

/// The same for moments that are stored by [`pack_moments`].
pub fn packed_adam(step: AdamStep, weights: &mut [f32], moments: &mut [f32], gradient: &[f32]) {
    assert!([moments.len(), gradient.len()] == [weights.len(); 2]);
    (weights.par_chunks_mut(CHUNK), moments.par_chunks_mut(CHUNK), gradient.par_chunks(CHUNK))
        .into_par_iter()
        .for_each(|(weights, moments, gradient)| {
            vectorised!(
                |_| for ((weight, packed), &gradient) in weights.iter_mut().zip(moments).zip(gradient) {
                    *packed = pack_moments(update_one(step, weight, unpack_moments(*packed), gradient));
                }
            )
        });
}

/// A mean and a mean square in the room of one number, each rounded to the upper half of its bits (bfloat16).
///
/// That keeps about two digits, so the moments must decay by far more than 1% in a step.
#[inline(always)]
pub fn pack_moments(moments: [f32; 2]) -> f32 {
    let upper = |moment: f32| moment.to_bits().wrapping_add(0x8000) >> 16;
    f32::from_bits(upper(moments[0]) << 16 | upper(moments[1]))
}

/// The mean and the mean square, which pack to the same bits again.
#[inline(always)]
pub fn unpack_moments(packed: f32) -> [f32; 2] {
    [f32::from_bits(packed.to_bits() & 0xffff_0000), f32::from_bits(packed.to_bits() << 16)]
}

#[inline(always)]
fn update(step: AdamStep, weights: &mut [f32], means: &mut [f32], squares: &mut [f32], gradient: &[f32]) {
    for (((weight, mean), square), &gradient) in weights.iter_mut().zip(means).zip(squares).zip(gradient) {
        [*mean, *square] = update_one(step, weight, [*mean, *square], gradient);
    }
}

/// Moves the weight, and gives its new moments.
#[inline(always)]
fn update_one(step: AdamStep, weight: &mut f32, [mean, square]: [f32; 2], gradient: f32) -> [f32; 2] {
    // Moments of rows without a gradient decay into subnormal numbers, which some processors handle slowly.
    let flushed = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
    let ([mean_decay, square_decay], gradient) = (step.decays, gradient + step.l2 * *weight);
    let mean = flushed(mean_decay * mean + (1.0 - mean_decay) * gradient);
    let square = flushed(square_decay * square + (1.0 - square_decay) * gradient * gradient);
    *weight -= step.rate * mean / (square.sqrt() * step.spread_correction + AdamStep::EPSILON);
    [mean, square]
}
