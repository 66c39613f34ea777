//! Gradient boosting of oblivious [`Trees`] for ranking. The loss is the cross-entropy between a softmax over each user's
//! candidates and an even share for each hit.

use std::ops::Range;

use gnn_graph::Seed;
use gnn_recommend::{Tree, Trees};
use rayon::prelude::*;

const MOST_TREES: usize = 400;
/// Trees without a better held-out loss before stopping.
const PATIENCE: usize = 30;
const LEARNING_RATE: f64 = 0.1;
/// The L2 penalty on a leaf's value.
const PENALTY: f64 = 10.0;
/// A feature's thresholds are so many quantiles of the hits, and as many of all rows.
const QUANTILES: usize = 24;
const BINS: usize = 2 * QUANTILES + 1;
/// Past the first candidates, one miss in `STRIDE` stands for them all.
const FIRST: usize = 30;
const STRIDE: usize = 5;

/// One user's candidates, the likeliest first.
pub struct Case {
    /// Each feature's values for the candidates.
    pub features: Vec<Vec<f32>>,
    /// Whether the user went on to choose each. At least one is true.
    pub hits: Vec<bool>,
}

/// Fits `count` trees.
pub fn fit(cases: &[&Case], count: usize, seed: Seed) -> Trees {
    let mut booster = Booster::new(cases, seed);
    Trees((0..count).map(|_| booster.grow()).collect())
}

/// Fits the number of trees that gives the least loss on the `held_out` cases.
pub fn fit_until_best(cases: &[&Case], held_out: &[&Case], seed: Seed) -> Trees {
    let (mut booster, mut held_out) = (Booster::new(cases, seed), Rows::sampled(held_out));
    let (mut trees, mut best) = (Trees::default(), (held_out.loss(), 0));
    while trees.0.len() < MOST_TREES.min(best.1 + PATIENCE) {
        let tree = Trees(vec![booster.grow()]);
        let gains = tree.predict(&held_out.features);
        held_out.scores.iter_mut().zip(gains).for_each(|(score, gain)| *score += gain);
        trees.0.extend(tree.0);
        let loss = held_out.loss();
        if loss < best.0 {
            best = (loss, trees.0.len());
        }
    }
    trees.0.truncate(best.1);
    trees
}

/// The candidates of several users together.
#[derive(Default)]
struct Rows {
    features: Vec<Vec<f32>>,
    hits: Vec<bool>,
    users: Vec<Range<usize>>,
    /// Each starts at the logarithm of the number of candidates that its row stands for.
    scores: Vec<f32>,
}

impl Rows {
    fn sampled(cases: &[&Case]) -> Self {
        let width = cases.first().map_or(0, |case| case.features.len());
        let mut rows = Self { features: vec![Vec::new(); width], ..Self::default() };
        for (number, Case { features, hits }) in cases.iter().enumerate() {
            let is_sure = |at: usize| at < FIRST || hits[at];
            let kept =
                Vec::from_iter((0..hits.len()).filter(|&at| is_sure(at) || (at + number) % STRIDE == 0));
            for (all, own) in rows.features.iter_mut().zip(features) {
                all.extend(kept.iter().map(|&at| own[at]));
            }
            rows.users.push(rows.hits.len()..rows.hits.len() + kept.len());
            rows.hits.extend(kept.iter().map(|&at| hits[at]));
            rows.scores.extend(kept.iter().map(|&at| if is_sure(at) { 0.0 } else { (STRIDE as f32).ln() }));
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

    fn loss(&self) -> f64 {
        let hits = self.users.iter().flat_map(|user| self.softmax(user)).filter(|row| row.1 > 0.0);
        hits.map(|(probability, target, weight)| f64::from(-weight * target * probability.ln())).sum()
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
        let mut histograms = vec![[Sums::default(); BINS]; count];
        for ((&bin, &leaf), &row) in self.bins.iter().zip(leaves).zip(derivatives) {
            histograms[usize::from(leaf)][usize::from(bin)].add(row.map(f64::from));
        }
        let mut gains = vec![0.0; self.thresholds.len()];
        for histogram in &histograms {
            let (mut below, mut above) = (Sums::default(), Sums::default());
            histogram.iter().for_each(|bin| above.add(bin.0));
            for (gain, bin) in gains.iter_mut().zip(histogram) {
                below.add(bin.0);
                above.add(bin.0.map(|sum| -sum));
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
    fn add(&mut self, [first, second]: [f64; 2]) {
        self.0 = [self.0[0] + first, self.0[1] + second];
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
    fn new(cases: &[&Case], seed: Seed) -> Self {
        let mut rows = Rows::sampled(cases);
        let values = std::mem::take(&mut rows.features);
        Self {
            features: values.par_iter().map(|values| Binned::new(values, &rows.hits)).collect(),
            rows,
            seed,
        }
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
        leaves
            .iter()
            .zip(&derivatives)
            .for_each(|(&leaf, row)| sums[usize::from(leaf)].add(row.map(f64::from)));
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
        let case = Case { features: vec![vec![0.0, 1.0, 0.0, 0.0]], hits: vec![false, true, false, false] };
        let scores = fit(&[&case; 100], 1, Seed::new(1)).predict(&[vec![0.0, 1.0]]);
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
            let features = vec![(0..130).map(|at| f32::from(at < 10)).collect()];
            Case { features, hits: (0..130).map(|at| at == hit).collect() }
        };
        let cases = Vec::from_iter((0..2400).map(case));
        let scores = fit(&Vec::from_iter(&cases), 100, Seed::new(1)).predict(&[vec![0.0, 1.0]]);
        assert!((scores[1] - scores[0] - 12.0_f32.ln()).abs() < 0.05, "{scores:?}");
    }

    #[test]
    fn noise_gets_few_trees() {
        let case = |user: u64| {
            let value = |feature: u64, at: u64| (Seed::new(user).at(feature).at(at).value() % 1000) as f32;
            let features = (0..6).map(|feature| (0..20).map(|at| value(feature, at)).collect()).collect();
            Case { features, hits: (0..20).map(|at| at == user % 20).collect() }
        };
        let cases = Vec::from_iter((0..1000).map(case));
        let cases = Vec::from_iter(&cases);
        assert!(fit_until_best(&cases[..500], &cases[500..], Seed::new(1)).0.len() < 20);
    }
}
