//! One step of skip-gram with negative sampling. The nodes of a window share their targets, which turns
//! separate dot products into small matrix products that stay in registers.

use pulp::Simd;

use super::simd::{WIDEST, exp2, vectorised};

/// Output rows in one step: with their changes they fill 12 of AVX2's 16 registers.
pub const TARGETS: usize = 6;
/// [`TARGETS`], padded to a vector.
const PADDED: usize = 8;

/// The output rows that a window's nodes should predict (label 1) or not (label 0).
#[derive(Clone, Copy, Debug, Default)]
pub struct Targets {
    rows: [usize; TARGETS],
    labels: [f32; PADDED],
    rates: [f32; PADDED],
}

impl Targets {
    /// Sets one of the [`TARGETS`]. Those never set have a rate of zero, and no effect.
    #[inline]
    pub fn set(&mut self, target: usize, row: u32, label: f32, rate: f32) {
        (self.rows[target], self.labels[target], self.rates[target]) = (row as usize, label, rate);
    }
}

/// Steps on the logistic loss of every (window row, target) pair, from the scores before the step.
///
/// Both tables start on a cache line, and `width` is a multiple of 16.
pub fn skip_gram_step(
    [inputs, outputs]: [&mut [f32]; 2],
    width: usize,
    window: &[u32],
    targets: &Targets,
    scratch: &mut Vec<[f32; PADDED]>,
) {
    assert!(width.is_multiple_of(WIDEST));
    scratch.resize(window.len().next_multiple_of(WIDEST / PADDED), [0.0; PADDED]);
    vectorised!(|simd| step(simd, [inputs, outputs], width, window, targets, scratch));
}

#[inline(always)]
fn step<S: Simd>(
    simd: S,
    [inputs, outputs]: [&mut [f32]; 2],
    width: usize,
    window: &[u32],
    targets: &Targets,
    gradients: &mut [[f32; PADDED]],
) {
    let (inputs, outputs) = (S::as_mut_simd_f32s(inputs).0, S::as_mut_simd_f32s(outputs).0);
    let (vectors, zero) = (width / S::F32_LANES, simd.splat_f32s(0.0));

    let mut rows = [&outputs[..vectors]; TARGETS];
    for (row, target) in rows.iter_mut().zip(targets.rows) {
        *row = &outputs[target * vectors..][..vectors];
    }
    for (&input, scores) in window.iter().zip(gradients.iter_mut()) {
        let mut sums = [zero; TARGETS];
        for (at, &input) in inputs[input as usize * vectors..][..vectors].iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = simd.mul_add_e_f32s(input, row[at], *sum);
            }
        }
        for (score, sum) in scores.iter_mut().zip(sums) {
            *score = simd.reduce_sum_f32s(sum);
        }
    }

    for score in S::as_mut_simd_f32s(gradients.as_flattened_mut()).0 {
        let one = simd.splat_f32s(1.0);
        let small =
            exp2(simd, simd.mul_f32s(simd.abs_f32s(*score), simd.splat_f32s(-std::f32::consts::LOG2_E)));
        let above = simd.select_f32s(simd.greater_than_f32s(*score, zero), one, small);
        *score = simd.div_f32s(above, simd.add_f32s(one, small));
    }
    for gradient in gradients.iter_mut() {
        for (target, gradient) in gradient.iter_mut().enumerate() {
            *gradient = (targets.labels[target] - *gradient) * targets.rates[target];
        }
    }

    for at in 0..vectors {
        let (mut before, mut changes) = ([zero; TARGETS], [zero; TARGETS]);
        for (before, target) in before.iter_mut().zip(targets.rows) {
            *before = outputs[target * vectors + at];
        }
        for (&input, gradient) in window.iter().zip(gradients.iter()) {
            let input = &mut inputs[input as usize * vectors + at];
            let (old, mut new) = (*input, *input);
            for target in 0..TARGETS {
                let gradient = simd.splat_f32s(gradient[target]);
                changes[target] = simd.mul_add_e_f32s(gradient, old, changes[target]);
                new = simd.mul_add_e_f32s(gradient, before[target], new);
            }
            *input = new;
        }
        for (change, target) in changes.into_iter().zip(targets.rows) {
            let output = &mut outputs[target * vectors + at];
            *output = simd.add_f32s(*output, change);
        }
    }
}
