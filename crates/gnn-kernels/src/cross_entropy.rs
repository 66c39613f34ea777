//! The loss of a classifier with a softmax.

use rayon::prelude::*;

use super::simd::{exp_in_place, vectorised};

/// About so many numbers in a task.
const CHUNK: usize = 1 << 12;

/// Returns the mean over the rows of −Σ `truth` · ln softmax(`logits`), and writes its gradient.
pub fn cross_entropy(logits: &[f32], truth: &[f32], width: usize, gradient: &mut [f32]) -> f32 {
    assert_eq!((truth.len(), gradient.len()), (logits.len(), logits.len()));
    let (size, share) = (CHUNK.next_multiple_of(width), width as f32 / logits.len() as f32);
    let of_chunk = |(logits, truth, gradient): (&[f32], &[f32], &mut [f32])| {
        let mut loss = 0.0;
        for (logits, shifted) in logits.chunks_exact(width).zip(gradient.chunks_exact_mut(width)) {
            let peak = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            shifted.iter_mut().zip(logits).for_each(|(shifted, logit)| *shifted = logit - peak);
        }
        gradient.iter().zip(truth).for_each(|(shifted, truth)| loss -= f64::from(truth * shifted));
        // Rows are often shorter than a vector.
        vectorised!(|simd| exp_in_place(simd, gradient));
        for (odds, truth) in gradient.chunks_exact_mut(width).zip(truth.chunks_exact(width)) {
            let (sum, weight) = (odds.iter().sum::<f32>(), truth.iter().sum::<f32>());
            loss += f64::from(weight * sum.ln());
            odds.iter_mut()
                .zip(truth)
                .for_each(|(odds, truth)| *odds = share * (*odds * (weight / sum) - truth));
        }
        loss
    };
    let chunks = (logits.par_chunks(size), truth.par_chunks(size), gradient.par_chunks_mut(size));
    let losses: Vec<f64> = chunks.into_par_iter().map(of_chunk).collect();
    losses.iter().sum::<f64>() as f32 * share
}
