//! Gradient boosting of oblivious [`Trees`] for ranking. The loss is the cross-entropy between a softmax over each user's
//! candidates and an even share for each hit.

use std::ops::Range;

use gnn_graph::Seed;
use gnn_recommend::{Tree, Trees};
use rayon::prelude::*;

const LEARNING_RATE: f64 = 0.1;
/// The L2 penalty on a leaf's value.
const PENALTY: f64 = 10.0;
/// A feature's thresholds are so many quantiles of the hits, and as many of all rows.
const QUANTILES: usize = 24;
const BINS: usize = (2 * QUANTILES + 1).next_power_of_two();
/// Past the first candidates, one miss in `STRIDE` stands for them all.
const FIRST: usize = 30;
const STRIDE: usize = 5;

/// A sample of one user's candidates.
pub struct Case {
    features: Vec<Vec<f32>>,
    hits: Vec<bool>,
    /// The logarithm of the number of candidates that each stands for.
    offsets: Vec<f32>,
}

impl Case {
    /// From each feature's values for the candidates, the likeliest first, and whether the user went on to choose each. There must
    /// be a hit. The user's `number` decides which misses are sampled.
    pub fn new(features: &[Vec<f32>], hits: &[bool], number: usize) -> Self {
        let is_sure = |at: usize| at < FIRST || hits[at];
        let kept =
            Vec::from_iter((0..hits.len()).filter(|&at| is_sure(at) || (at + number).is_multiple_of(STRIDE)));
        Self {
            features: features.iter().map(|values| kept.iter().map(|&at| values[at]).collect()).collect(),
            hits: kept.iter().map(|&at| hits[at]).collect(),
            offsets: kept.iter().map(|&at| if is_sure(at) { 0.0 } else { (STRIDE as f32).ln() }).collect(),
        }
    }
}

/// Fits `count` trees to one or more cases.
pub fn fit(cases: &[Case], count: usize, seed: Seed) -> Trees {
    let mut booster = Booster::new(cases, seed);
    Trees((0..count).map(|_| booster.grow()).collect())
}

/// The candidates of several users together.
#[derive(Default)]
struct Rows {
    hits: Vec<bool>,
    users: Vec<Range<usize>>,
    scores: Vec<f32>,
}

impl Rows {
    fn new(cases: &[Case]) -> Self {
        let mut rows = Self::default();
        for Case { hits, offsets, .. } in cases {
            rows.users.push(rows.hits.len()..rows.hits.len() + hits.len());
            rows.hits.extend(hits);
            rows.scores.extend(offsets);
        }
        rows
    }

    /// For each row of a user: its probability, its target, and the user's weight, which grows with the evidence.
    fn softmax(&self, user: &Range<usize>) -> impl Iterator<Item = (f32, f32, f32)> {
        let (scores, hits) = (&self.scores[user.clone()], &self.hits[user.clone()]);
        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
        let powers = Vec::from_iter(scores.iter().map(|score| (score - highest).exp()));
        let (sum, count) = (powers.iter().sum::<f32>(), hits.iter().filter(|&&hit| hit).count() as f32);
        powers
            .into_iter()
            .zip(hits)
            .map(move |(power, &hit)| (power / sum, f32::from(hit) / count, count.sqrt()))
    }

    /// The loss's first and second derivative by each row's score.
    fn derivatives(&self) -> Vec<[f32; 2]> {
        let rows = self.users.par_iter().flat_map_iter(|user| self.softmax(user));
        rows.map(|(p, target, weight)| [weight * (p - target), weight * p * (1.0 - p)]).collect()
    }
}

/// One feature, with each row's number of thresholds below its value.
struct Binned {
    thresholds: Vec<f32>,
    bins: Vec<u8>,
}

impl Binned {
    /// The quantiles of all rows alone would be coarse just where the few hits are.
    fn new(values: &[f32], hits: &[bool]) -> Self {
        let of_hits = values.iter().zip(hits).filter(|row| *row.1).map(|row| *row.0).collect();
        let quantiles = |mut values: Vec<f32>| {
            values.sort_unstable_by(f32::total_cmp);
            (0..QUANTILES).map(move |at| values[at * values.len() / QUANTILES])
        };
        let mut thresholds = Vec::from_iter(quantiles(values.into()).chain(quantiles(of_hits)));
        thresholds.sort_unstable_by(f32::total_cmp);
        thresholds.dedup();
        let bins =
            values.iter().map(|value| thresholds.partition_point(|other| other < value) as u8).collect();
        Self { thresholds, bins }
    }

    /// The gain and the threshold's number, for the best split of all `count` leaves at once.
    fn best_split(&self, derivatives: &[[f32; 2]], leaves: &[u8], count: usize) -> (f64, usize) {
        let mut histograms = vec![[[0.0_f32; 2]; BINS]; count];
        for ((&bin, &leaf), &row) in self.bins.iter().zip(leaves).zip(derivatives) {
            let sums = &mut histograms[usize::from(leaf)][usize::from(bin) % BINS];
            *sums = [sums[0] + row[0], sums[1] + row[1]];
        }
        let mut gains = vec![0.0; self.thresholds.len()];
        for histogram in &histograms {
            let (mut below, mut above) = (Sums::default(), Sums::default());
            histogram.iter().for_each(|bin| above.add(*bin));
            for (gain, bin) in gains.iter_mut().zip(histogram) {
                below.add(*bin);
                above.add(bin.map(|sum| -sum));
                *gain += below.gain() + above.gain();
            }
        }
        gains
            .into_iter()
            .zip(0..)
            .max_by(|one, other| one.0.total_cmp(&other.0))
            .expect("there is a threshold")
    }
}

/// The derivatives of some rows, summed.
#[derive(Clone, Copy, Default)]
struct Sums([f64; 2]);

impl Sums {
    fn add(&mut self, [first, second]: [f32; 2]) {
        self.0 = [self.0[0] + f64::from(first), self.0[1] + f64::from(second)];
    }

    /// Newton's step for a leaf with these rows.
    fn step(self) -> f64 {
        -self.0[0] / (self.0[1] + PENALTY)
    }

    fn gain(self) -> f64 {
        -self.0[0] * self.step()
    }
}

struct Booster {
    rows: Rows,
    features: Vec<Binned>,
    seed: Seed,
}

impl Booster {
    fn new(cases: &[Case], seed: Seed) -> Self {
        let rows = Rows::new(cases);
        let binned = |feature: usize| {
            Binned::new(
                &Vec::from_iter(cases.iter().flat_map(|case| &case.features[feature]).copied()),
                &rows.hits,
            )
        };
        Self { features: (0..cases[0].features.len()).into_par_iter().map(binned).collect(), rows, seed }
    }

    fn grow(&mut self) -> Tree {
        let derivatives = self.rows.derivatives();
        let mut leaves = vec![0_u8; derivatives.len()];
        let splits = std::array::from_fn(|level| {
            let best = |feature: usize| {
                (self.features[feature].best_split(&derivatives, &leaves, 1 << level), feature)
            };
            let all: Vec<_> = self.draw_features().into_par_iter().map(best).collect();
            self.seed = self.seed.at(0);
            let ((_, bin), feature) = all
                .into_iter()
                .max_by(|one, other| one.0.0.total_cmp(&other.0.0))
                .expect("there is a feature");
            for (leaf, &own) in leaves.iter_mut().zip(&self.features[feature].bins) {
                *leaf |= u8::from(usize::from(own) > bin) << level;
            }
            (feature, self.features[feature].thresholds[bin])
        });
        let mut sums = [Sums::default(); Tree::LEAVES];
        leaves.iter().zip(&derivatives).for_each(|(&leaf, row)| sums[usize::from(leaf)].add(*row));
        // A rare leaf of hits has little curvature, and an unbounded step would overshoot.
        let values = sums.map(|sums| (LEARNING_RATE * sums.step().clamp(-4.0, 4.0)) as f32);
        self.rows.scores.iter_mut().zip(leaves).for_each(|(score, leaf)| *score += values[usize::from(leaf)]);
        Tree { splits, leaves: values }
    }

    /// A random half, which halves the work and makes the trees less alike.
    fn draw_features(&self) -> Vec<usize> {
        let mut features = Vec::from_iter(0..self.features.len());
        features.sort_by_key(|&feature| self.seed.at(1 + feature as u64).value());
        features.truncate(features.len().div_ceil(2));
        features
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_tree_takes_newtons_step() {
        // Each of 100 users has a hit with the value 1, and three misses with 0. All start at a probability of 1/4.
        let case = |user| Case::new(&[vec![0.0, 1.0, 0.0, 0.0]], &[false, true, false, false], user);
        let scores = fit(&Vec::from_iter((0..100).map(case)), 1, Seed::new(1)).predict(&[vec![0.0, 1.0]]);
        let wanted = [-75.0 / (300.0 * 3.0 / 16.0 + PENALTY), 75.0 / (100.0 * 3.0 / 16.0 + PENALTY)];
        for (score, step) in scores.into_iter().zip(wanted) {
            assert!((f64::from(score) - LEARNING_RATE * step).abs() < 1e-6, "{score}");
        }
    }

    #[test]
    fn the_scores_approach_the_true_log_odds_in_spite_of_sampled_misses() {
        // Of 130 candidates, the ten with the value 1 are the first ones, and together get half of the hits.
        let case = |user: usize| {
            let hit = if user.is_multiple_of(2) { user / 2 % 10 } else { 10 + user / 2 % 120 };
            let hits = Vec::from_iter((0..130).map(|at| at == hit));
            Case::new(&[(0..130).map(|at| f32::from(at < 10)).collect()], &hits, user / 240)
        };
        let scores = fit(&Vec::from_iter((0..2400).map(case)), 100, Seed::new(1)).predict(&[vec![0.0, 1.0]]);
        assert!((scores[1] - scores[0] - 12.0_f32.ln()).abs() < 0.05, "{scores:?}");
    }
}
