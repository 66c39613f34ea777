use rayon::prelude::*;

use super::simd::vectorised;

const CHUNK: usize = 1 << 15;

/// The numbers of one Adam step (Kingma and Ba, 2015), with PyTorch's constants.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate over the first moment's bias correction.
    pub rate: f32,
    /// One over the root of the second moment's bias correction.
    pub spread_correction: f32,
}

impl AdamStep {
    /// The decay of the gradient's mean.
    pub const BETA_1: f32 = 0.9;
    /// The decay of the gradient's mean square.
    pub const BETA_2: f32 = 0.999;
    /// Added to the root of the mean square.
    pub const EPSILON: f32 = 1e-8;

    /// Step number `step`, counted from 1.
    pub fn new(learning_rate: f32, step: u64) -> Self {
        let correction = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
        Self {
            rate: (f64::from(learning_rate) / correction(Self::BETA_1)) as f32,
            spread_correction: correction(Self::BETA_2).sqrt().recip() as f32,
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

#[inline(always)]
fn update(step: AdamStep, weights: &mut [f32], means: &mut [f32], squares: &mut [f32], gradient: &[f32]) {
    // Moments of rows without a gradient decay into subnormal numbers, which some processors handle slowly.
    let flushed = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
    for (((weight, mean), square), &gradient) in weights.iter_mut().zip(means).zip(squares).zip(gradient) {
        *mean = flushed(AdamStep::BETA_1 * *mean + (1.0 - AdamStep::BETA_1) * gradient);
        *square = flushed(AdamStep::BETA_2 * *square + (1.0 - AdamStep::BETA_2) * gradient * gradient);
        *weight -= step.rate * *mean / (square.sqrt() * step.spread_correction + AdamStep::EPSILON);
    }
}

/// `average += rate · (weights − average)`, in place.
pub fn move_towards(average: &mut [f32], weights: &[f32], rate: f32) {
    assert_eq!(average.len(), weights.len());
    average.par_chunks_mut(CHUNK).zip(weights.par_chunks(CHUNK)).for_each(|(average, weights)| {
        vectorised!(|_| for (average, weight) in average.iter_mut().zip(weights) {
            *average += rate * (weight - *average);
        })
    });
}
