//! The softmax's pushes for large batches, from a few of each user's negatives.
//!
//! Every negative is scored, but few have much of the probability. A draw by that probability has the gradient as its mean, and in
//! sparse data far less noise than the user's few liked items bring anyway. It replaces two of the three matrix products.

use std::f32::consts::{LN_2, LOG2_E};
use std::hint::select_unpredictable;

use pulp::Simd;

use super::Contrast;
use super::logits::{Logits, USERS};
use crate::Buffer;
use crate::product::sum_rows;
use crate::simd::{WIDEST, add_scaled, exp2, load, store, vectorised};

/// A batch of fewer users is cheap, and its gradient is exact.
const FEWEST_USERS: usize = 2048;
const FEWEST_NEGATIVES: usize = 256;
/// Users draw negatives in proportion to their pairs: so many in the mean, and at most so many.
const DRAWS: (usize, usize) = (32, 192);
const FEWEST_DRAWS: usize = 8;

pub(super) fn suits(batch: &Contrast, width: usize) -> bool {
    let count = batch.negatives_per_group();
    !batch.is_exact
        && batch.users >= FEWEST_USERS
        && count >= FEWEST_NEGATIVES
        && count.is_multiple_of(2 * WIDEST)
        && width.is_multiple_of(WIDEST)
        && batch.sharpness.is_empty()
}

/// As [`super::push_apart`], in the mean over the draws.
pub(super) fn push_apart(
    units: &[f32],
    width: usize,
    batch: &Contrast,
    group: usize,
    temperature: f32,
    (user_pushes, negative_pushes): (&mut [f32], &mut [f32]),
) -> f64 {
    let (count, negatives) = (batch.negatives_per_group(), batch.negatives_of(group, units, width));
    let (logits, mut rows) = (Logits::new(&negatives, width), Buffer::scratch(USERS * count));
    // The negatives are random, so they can seed the draws.
    let seed =
        batch.negatives[group * count..][..count].iter().fold(0_u32, |seed, &row| seed.rotate_left(5) ^ row);
    let (mut total, mut drawn) = (0.0, Vec::new());
    negative_pushes.fill(0.0);
    for (block, pushes) in user_pushes.chunks_mut(USERS * width).enumerate() {
        let first = group * batch.group_size + block * USERS;
        let users = &units[first * width..][..pushes.len()];
        logits.fill(users, LOG2_E / temperature, &mut rows);
        let each =
            users.chunks_exact(width).zip(pushes.chunks_exact_mut(width)).zip(rows.chunks_exact_mut(count));
        vectorised!(|simd| for (at, ((user, push), row)) in (first..).zip(each) {
            let pairs = batch.partners.span(at).len();
            let draws = (DRAWS.0 * pairs * batch.users).div_ceil(batch.pairs()).clamp(FEWEST_DRAWS, DRAWS.1);
            // Multiples of the golden ratio spread evenly between 0 and 1.
            let offset =
                (seed.wrapping_add(at as u32).wrapping_mul(0x9e37_79b9) >> 8) as f32 / (1 << 24) as f32;
            total += f64::from(pairs as f32 * draw(simd, row, draws, offset, &mut drawn));
            let weight = pairs as f32 / draws as f32;
            sum_rows(simd, push, weight, drawn.iter().map(|&negative| (negative, 1.0)), &negatives);
            for &negative in &drawn {
                add_scaled(simd, &mut negative_pushes[negative as usize * width..][..width], weight, user);
            }
        });
    }
    total
}

/// Systematic sampling by the softmax of a `row` of logits to the base 2: one draw from each of so many equal slices of the
/// probability, at `offset` within it. Returns the natural logarithm of the normaliser.
#[inline(always)]
fn draw<S: Simd>(simd: S, row: &mut [f32], draws: usize, offset: f32, drawn: &mut Vec<u32>) -> f32 {
    let (lanes, vectors) = (S::F32_LANES, row.len() / S::F32_LANES);
    let mut peaks = [simd.splat_f32s(f32::NEG_INFINITY); 2];
    for at in (0..row.len()).step_by(2 * lanes) {
        let [one, other] = load::<S, 2>(row, at);
        peaks = [simd.max_f32s(peaks[0], one), simd.max_f32s(peaks[1], other)];
    }
    let peak = simd.reduce_max_f32s(simd.max_f32s(peaks[0], peaks[1]));
    // Each lane keeps running sums of its own, so the negatives are in the order of their lanes.
    let mut sums = simd.splat_f32s(0.0);
    for at in (0..row.len()).step_by(lanes) {
        sums =
            simd.add_f32s(sums, exp2(simd, simd.sub_f32s(load::<S, 1>(row, at)[0], simd.splat_f32s(peak))));
        store::<S, 1>(row, at, [sums]);
    }
    let (ends, sum) = (&row[row.len() - lanes..], simd.reduce_sum_f32s(sums));
    let (mut lane, mut before) = (0, 0.0);
    let mut targets = [0.0; DRAWS.1];
    drawn.clear();
    for (slice, within_lane) in targets[..draws].iter_mut().enumerate() {
        let target = (slice as f32 + offset) * (sum / draws as f32);
        while lane + 1 < lanes && before + ends[lane] <= target {
            (before, lane) = (before + ends[lane], lane + 1);
        }
        *within_lane = target - before;
        drawn.push(lane as u32);
    }
    // The binary searches advance together, so that none waits for its own last step.
    let mut size = vectors;
    while size > 1 {
        let step = (size / 2 * lanes) as u32;
        for (at, &target) in drawn.iter_mut().zip(&targets) {
            *at += select_unpredictable(row[(*at + step) as usize - lanes] <= target, step, 0);
        }
        size -= size / 2;
    }
    peak * LN_2 + sum.ln()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::normalise_rows;

    fn noise(at: usize) -> f32 {
        ((at as u64 + 1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            >> 40) as f32
            / (1 << 23) as f32
            - 1.0
    }

    #[test]
    fn each_negative_is_drawn_as_often_as_its_probability_says_to_within_one() {
        let (logits, mut drawn) = (Vec::from_iter((0..96).map(|at| 5.0 * noise(at))), Vec::new());
        let sum = logits.iter().map(|logit| logit.exp2()).sum::<f32>();
        for offset in [0.01, 0.5, 0.99] {
            let normaliser = vectorised!(|simd| draw(simd, &mut logits.clone(), DRAWS.1, offset, &mut drawn));
            assert!((normaliser - sum.ln()).abs() < 1e-4);
            for (negative, logit) in (0..).zip(&logits) {
                let count = drawn.iter().filter(|&&own| own == negative).count();
                assert!((count as f32 - DRAWS.1 as f32 * logit.exp2() / sum).abs() < 1.01, "{negative}");
            }
        }
    }

    #[test]
    fn the_pushes_average_to_the_exact_ones() {
        let (users, items, width, rounds) = (70, 256, 48, 400);
        let mut units = Vec::from_iter((0..(users + items) * width).map(noise));
        normalise_rows(&mut units, width);
        let pairs = Vec::from_iter((0..3 * users).map(|at| [(at * at % users) as u32, users as u32]));
        let run = |round: usize, push: super::super::PushApart| {
            // Another order of the same negatives gives other draws.
            let order = Vec::from_iter((0..items).map(|at| (at * (2 * round + 1) + round / 128) % items));
            let batch = Contrast::new(
                users + items,
                users,
                &pairs,
                128,
                order.iter().map(|&at| (users + at) as u32).collect(),
            );
            let (mut of_users, mut of_draws) = (vec![0.0; users * width], vec![0.0; items * width]);
            let loss = push(&units, width, &batch, 0, 0.15, (&mut of_users, &mut of_draws));
            let mut of_items = Vec::from_iter(order.into_iter().zip(of_draws.chunks(width)));
            of_items.sort_by_key(|item| item.0);
            (
                loss,
                Vec::from_iter(of_users.iter().chain(of_items.into_iter().flat_map(|item| item.1)).copied()),
            )
        };
        let (loss, exact) = run(0, super::super::push_apart);
        let mut errors = exact.clone();
        for (rough_loss, pushes) in (0..rounds).map(|round| run(round, push_apart)) {
            assert!((rough_loss / loss - 1.0).abs() < 1e-3, "{rough_loss} against {loss}");
            errors.iter_mut().zip(pushes).for_each(|(error, push)| *error -= push / rounds as f32);
        }
        let length = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
        assert!(length(&errors) < 0.03 * length(&exact), "{} of {}", length(&errors), length(&exact));
    }
}
