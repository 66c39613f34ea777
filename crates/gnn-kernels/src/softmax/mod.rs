//! The sampled softmax on cosines.
//!
//! The normaliser depends on the user alone, so it is computed once for each distinct user of a batch and
//! weighted by that user's number of pairs. Logits exist one tile at a time.

mod logits;
mod resampled;

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use crate::dense::{Start, Strided, multiply, normalise_rows};
use crate::product::{entries_and_rows, for_row_runs, sum_over_row_runs, sum_rows};
use crate::simd::{WIDEST, add_scaled, dot, exp2, load, prefetch, store, vectorised};
use crate::{BLOCK, Buffer, Links};

/// The pushes on all groups' negatives would be as large as the users' table, so only so many exist at a time.
pub const GROUPS_IN_A_CHUNK: usize = 256;

/// Pairs to pull together and negatives to push away, as rows of one table whose first rows are the users.
///
/// Each group of consecutive users has negatives of its own. That costs no more than one shared set, and
/// gives many more items a gradient in every step.
#[derive(Clone, Debug)]
pub struct Contrast {
    users: usize,
    group_size: usize,
    partners: Links,
    negatives: Vec<u32>,
    draws: Links,
    sharpness: Vec<f32>,
    is_exact: bool,
}

impl Contrast {
    /// (user, item) `pairs` over a table of `rows` vectors, of which the first `users` are users. `negatives`
    /// holds equally many items for each group of `group_size` users, one group after another.
    pub fn new(
        rows: usize,
        users: usize,
        pairs: &[[u32; 2]],
        group_size: usize,
        negatives: Vec<u32>,
    ) -> Self {
        assert!(
            users > 0 && !negatives.is_empty() && negatives.len().is_multiple_of(users.div_ceil(group_size))
        );
        let both_ways = pairs.iter().flat_map(|&[user, item]| [(user, item), (item, user)]);
        let (partners, draws) = rayon::join(
            || Links::group(rows, both_ways),
            || Links::group(rows, negatives.iter().copied().zip(0..)),
        );
        Self { users, group_size, partners, negatives, draws, sharpness: Vec::new(), is_exact: false }
    }

    /// Whether the gradient must be exact even in a large batch, where it is otherwise estimated from a few negatives.
    #[must_use]
    pub fn exact(self, is_exact: bool) -> Self {
        Self { is_exact, ..self }
    }

    /// Divides each user's temperature by a factor between 0 and 3. An empty list leaves them equal.
    #[must_use]
    pub fn sharpened(self, sharpness: Vec<f32>) -> Self {
        assert!(sharpness.is_empty() || sharpness.len() == self.users);
        Self { sharpness, ..self }
    }

    /// That factor for a row; 1 for an item.
    #[inline(always)]
    pub fn sharpness(&self, row: usize) -> f32 {
        self.sharpness.get(row).copied().unwrap_or(1.0)
    }

    /// The number of users.
    pub fn users(&self) -> usize {
        self.users
    }

    /// The users in a group; the last group may have fewer.
    pub fn group_size(&self) -> usize {
        self.group_size
    }

    /// The number of pairs.
    pub fn pairs(&self) -> usize {
        self.partners.targets().len() / 2
    }

    /// For each row, the rows that it is paired with.
    pub fn partners(&self) -> &Links {
        &self.partners
    }

    /// The negatives of all groups.
    pub fn negatives(&self) -> &[u32] {
        &self.negatives
    }

    /// The number of negatives of each group.
    pub fn negatives_per_group(&self) -> usize {
        self.negatives.len() / self.users.div_ceil(self.group_size)
    }

    /// For each row, its positions among the negatives.
    pub fn draws(&self) -> &Links {
        &self.draws
    }

    /// A copy of the rows of a group's negatives.
    fn negatives_of(&self, group: usize, table: &[f32], width: usize) -> Buffer {
        let count = self.negatives_per_group();
        let mut negatives = Buffer::scratch(count * width);
        for (&row, copy) in self.negatives[group * count..].iter().zip(negatives.chunks_exact_mut(width)) {
            copy.copy_from_slice(&table[row as usize * width..][..width]);
        }
        negatives
    }
}

/// Returns the mean over pairs (u, i) of ln Σⱼ exp(cos(u, j)/τ) − cos(u, i)/τ, where j runs over the negatives
/// of u's group, and writes its gradient. `vectors` is used as scratch space, which saves a table of memory.
/// For thousands of users, the gradient is a random estimate that depends on the batch alone.
pub fn softmax(
    vectors: &mut [f32],
    width: usize,
    batch: &Contrast,
    temperature: f32,
    gradient: &mut [f32],
) -> f32 {
    let rows = batch.partners.offsets().len() - 1;
    assert_eq!((vectors.len(), gradient.len()), (rows * width, rows * width));
    let padded = width.next_multiple_of(WIDEST);
    let inverse_lengths = normalise_rows(vectors, width);
    // A longer vector has the logits of a lower temperature.
    for (unit, sharpness) in vectors.chunks_exact_mut(width).zip(&batch.sharpness) {
        unit.iter_mut().for_each(|value| *value *= sharpness);
    }
    let widened = (padded > width).then(|| pad_rows(vectors, width, padded));
    let units = widened.as_deref().unwrap_or(vectors);

    let push_apart: PushApart =
        if resampled::suits(batch, width) { resampled::push_apart } else { push_apart };
    // Until its gradient is known, a row holds the pushes on it, but for those of the last chunk on negatives.
    let (of_users, of_items) = gradient.split_at_mut(batch.users * width);
    let (groups, per_group) = (batch.users.div_ceil(batch.group_size), batch.negatives_per_group());
    let mut negative_pushes = Buffer::scratch(groups.min(GROUPS_IN_A_CHUNK) * per_group * padded);
    let (mut normalisers, mut first_draw) = (Vec::<f64>::with_capacity(groups), 0);
    for of_wave in of_users.chunks_mut(GROUPS_IN_A_CHUNK * batch.group_size * width) {
        let first_group = normalisers.len();
        if first_group > 0 {
            let draws = first_draw..first_group * per_group;
            first_draw = draws.end;
            keep_pushes(of_items, width, batch, draws, &negative_pushes);
        }
        let pushes = (of_wave.par_chunks_mut(batch.group_size * width))
            .zip(negative_pushes.par_chunks_mut(per_group * padded));
        normalisers.par_extend(
            (pushes.enumerate().with_max_len(1))
                .map(|(at, pushes)| push_apart(units, width, batch, first_group + at, temperature, pushes)),
        );
    }

    let share = 1.0 / (temperature * batch.pairs() as f32);
    let cosines =
        sum_over_row_runs(gradient, width, &entries_and_rows(batch.partners.offsets()), &|run, gradient| {
            let mut slope = Buffer::scratch(padded);
            let mut cosines = 0.0;
            vectorised!(|simd| for (row, gradient) in run.zip(gradient.chunks_exact_mut(width)) {
                let unit = &units[row * padded..][..padded];
                for &partner in batch.partners.of((row + 2).min(rows - 1)).iter().take(8) {
                    prefetch(&units[partner as usize * padded..][..padded]);
                }
                sum_rows(
                    simd,
                    &mut slope,
                    -1.0,
                    batch.partners.of(row).iter().map(|&partner| (partner, 1.0)),
                    units,
                );
                if row < batch.users {
                    cosines -= f64::from(dot(simd, unit, &slope));
                }
                if row < batch.users || first_draw > 0 {
                    add_scaled(simd, &mut slope[..width], 1.0, gradient);
                }
                for draw in
                    batch.draws.of(row).iter().filter_map(|&draw| (draw as usize).checked_sub(first_draw))
                {
                    add_scaled(simd, &mut slope, 1.0, &negative_pushes[draw * padded..][..padded]);
                }
                // Through the scaling to unit length, only the part across the vector counts.
                let length = batch.sharpness(row);
                let (along, scale) =
                    (dot(simd, unit, &slope) / (length * length), share * inverse_lengths[row] * length);
                for ((gradient, slope), unit) in gradient.iter_mut().zip(&*slope).zip(unit) {
                    *gradient = scale * (slope - along * unit);
                }
            });
            cosines
        });
    let pulled = cosines / f64::from(temperature);
    ((normalisers.iter().sum::<f64>() - pulled) / batch.pairs() as f64) as f32
}

/// Adds a whole chunk's `pushes`, which belong to these draws, to their items. The first chunk starts from zero.
fn keep_pushes(of_items: &mut [f32], width: usize, batch: &Contrast, draws: Range<usize>, pushes: &[f32]) {
    let padded = pushes.len() / draws.len();
    for_row_runs(of_items, width, &|run| run.len(), &|run, of_items| {
        vectorised!(|simd| for (item, sum) in run.zip(of_items.chunks_exact_mut(width)) {
            if draws.start == 0 {
                sum.fill(0.0);
            }
            let all = batch.draws.of(batch.users + item);
            let [start, end] =
                [draws.start, draws.end].map(|at| all.partition_point(|&draw| (draw as usize) < at));
            for &draw in &all[start..end] {
                add_scaled(simd, sum, 1.0, &pushes[(draw as usize - draws.start) * padded..][..width]);
            }
        })
    });
}

fn pad_rows(table: &[f32], width: usize, padded: usize) -> Buffer {
    let mut widened = Buffer::scratch(table.len() / width * padded);
    widened.par_chunks_mut(padded).zip(table.par_chunks(width)).with_min_len(1024).for_each(|(to, from)| {
        to[..width].copy_from_slice(from);
        to[width..].fill(0.0);
    });
    widened
}

type PushApart = fn(&[f32], usize, &Contrast, usize, f32, (&mut [f32], &mut [f32])) -> f64;

/// One group's users against its negatives. Returns the weighted sum of their log-normalisers, and writes
/// τ times its gradient for the users' and the negatives' unit vectors. Only the users' pushes are not padded.
fn push_apart(
    units: &[f32],
    unpadded: usize,
    batch: &Contrast,
    group: usize,
    temperature: f32,
    (user_pushes, negative_pushes): (&mut [f32], &mut [f32]),
) -> f64 {
    let (count, width) = (batch.negatives_per_group(), unpadded.next_multiple_of(WIDEST));
    let negatives = batch.negatives_of(group, units, width);
    let mut transposed = Buffer::zeros(width * BLOCK);
    let mut weighted = Buffer::scratch(BLOCK * width);
    let mut tile = Buffer::scratch(count * BLOCK);
    let mut pushes = Buffer::scratch(BLOCK * width);
    let mut total = 0.0;
    for (block, user_pushes) in user_pushes.chunks_mut(BLOCK * unpadded).enumerate() {
        let pushes = &mut pushes[..user_pushes.len() / unpadded * width];
        let first = group * batch.group_size + block * BLOCK;
        let users = &units[first * width..][..pushes.len()];
        for (lane, user) in users.chunks_exact(width).enumerate() {
            for (column, value) in user.iter().enumerate() {
                transposed[column * BLOCK + lane] = value * (LOG2_E / temperature);
            }
        }
        let left = Strided { values: &negatives, row_step: width, inner_step: 1 };
        multiply(&mut tile, Start::Zero, left, &transposed, BLOCK);
        let (peaks, sums) = vectorised!(|simd| exponentiate(simd, &mut tile));

        // Slices of the negatives that fit the first-level cache.
        for (part, (tile, negatives)) in
            tile.chunks(BLOCK * BLOCK).zip(negatives.chunks(BLOCK * width)).enumerate()
        {
            let start = if part == 0 { Start::Zero } else { Start::Output };
            multiply(
                pushes,
                start,
                Strided { values: tile, row_step: 1, inner_step: BLOCK },
                negatives,
                width,
            );
        }
        let weighted = &mut weighted[..users.len()];
        let rows = users
            .chunks_exact(width)
            .zip(weighted.chunks_exact_mut(width))
            .zip(user_pushes.chunks_exact_mut(unpadded).zip(pushes.chunks_exact(width)));
        for (lane, ((user, weighted), (scaled, push))) in rows.enumerate() {
            let pairs = batch.partners.span(first + lane).len() as f32;
            total += f64::from(pairs * (peaks[lane] * LN_2 + sums[lane].ln()));
            let weight = pairs / sums[lane];
            scaled.iter_mut().zip(push).for_each(|(scaled, push)| *scaled = push * weight);
            weighted.iter_mut().zip(user).for_each(|(weighted, user)| *weighted = weight * user);
        }
        let start = if block == 0 { Start::Zero } else { Start::Output };
        multiply(
            negative_pushes,
            start,
            Strided { values: &tile, row_step: BLOCK, inner_step: 1 },
            weighted,
            width,
        );
    }
    total
}

/// Replaces each logit x by 2^(x − its lane's largest), and returns those peaks and the lanes' sums.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, tile: &mut [f32]) -> ([f32; BLOCK], [f32; BLOCK]) {
    const N: usize = 4;
    let (mut all_peaks, mut all_sums) = ([0.0; BLOCK], [0.0; BLOCK]);
    for lane in (0..BLOCK).step_by(N * S::F32_LANES) {
        let mut peaks = [simd.splat_f32s(f32::NEG_INFINITY); N];
        for row in tile.chunks_exact(BLOCK) {
            for (peak, logit) in peaks.iter_mut().zip(load::<S, N>(row, lane)) {
                *peak = simd.max_f32s(*peak, logit);
            }
        }
        let mut sums = [simd.splat_f32s(0.0); N];
        for row in tile.chunks_exact_mut(BLOCK) {
            let mut values = load::<S, N>(row, lane);
            for at in 0..N {
                values[at] = exp2(simd, simd.sub_f32s(values[at], peaks[at]));
                sums[at] = simd.add_f32s(sums[at], values[at]);
            }
            store::<S, N>(row, lane, values);
        }
        store::<S, N>(&mut all_peaks, lane, peaks);
        store::<S, N>(&mut all_sums, lane, sums);
    }
    (all_peaks, all_sums)
}
