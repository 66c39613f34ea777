//! Gradient boosting of oblivious [`Trees`] for ranking. The loss is the cross-entropy between a softmax over each user's
//! candidates and an even share for each hit.
//!
//! All users of one period meet the same few hits, so trees that may split anywhere learn those items by heart. Two things prevent
//! that: each feature is tried at only one random threshold (Geurts et al., 2006), and some may move the score in only one direction.

use std::ops::Range;

use gnn_graph::Seed;
use gnn_kernels::map_blocks;
use gnn_recommend::{Tree, Trees};
use rand::RngExt;
use rand::seq::index::sample;
use rayon::prelude::*;

const LEARNING_RATE: f64 = 0.1;
/// The L2 penalty on a leaf's value.
const PENALTY: f64 = 10.0;
/// A feature's thresholds are so many quantiles of the hits, and as many of all rows.
const QUANTILES: usize = 24;
/// A split is chosen among one feature in so many.
const FEATURES_PER_DRAW: usize = 4;
/// A tree chooses its splits on at most so many rows, and its leaves on all.
const SPLIT_ROWS: usize = 100_000;
/// Past the first candidates, one miss in `STRIDE` stands for them all.
const FIRST: usize = 30;
const STRIDE: usize = 5;
/// The rows that a thread takes at a time.
const BLOCK: usize = 1 << 14;

/// A sample of one user's candidates.
pub struct Case {
    features: Vec<Vec<f32>>,
    hits: Vec<bool>,
    /// The logarithm of the number of candidates that each stands for.
    offsets: Vec<f32>,
    weight: f32,
}

impl Case {
    /// From each feature's values for the candidates, the likeliest first, and whether the user went on to choose each. There must
    /// be a hit. The user's `number` decides which misses are sampled, and their loss is multiplied by `weight`.
    pub fn new(features: &[Vec<f32>], hits: &[bool], number: usize, weight: f32) -> Self {
        let is_sure = |at: usize| at < FIRST || hits[at];
        let kept =
            Vec::from_iter((0..hits.len()).filter(|&at| is_sure(at) || (at + number).is_multiple_of(STRIDE)));
        Self {
            features: features.iter().map(|values| kept.iter().map(|&at| values[at]).collect()).collect(),
            hits: kept.iter().map(|&at| hits[at]).collect(),
            offsets: kept.iter().map(|&at| if is_sure(at) { 0.0 } else { (STRIDE as f32).ln() }).collect(),
            weight,
        }
    }
}

/// Fits trees to one or more cases in random order, while it `wants_more` than the number so far. The score only rises with a feature
/// whose direction is 1, and only falls with one whose direction is -1.
pub fn fit(
    cases: &[Case],
    directions: &[i8],
    wants_more: impl Fn(usize) -> bool + Send,
    seed: Seed,
) -> Trees {
    let mut rows = Rows::new(cases);
    let binned = |(feature, &direction): (usize, &i8)| {
        let values = Vec::from_iter(cases.iter().flat_map(|case| &case.features[feature]).copied());
        Binned::new(&values, &rows.hits, direction)
    };
    let booster = Booster { features: directions.par_iter().enumerate().map(binned).collect() };
    let grow = |tree| booster.grow(&rows.derivatives(), rows.scores.par_iter_mut(), seed.at(tree as u64));
    // On one of the pool's own threads, a small parallel loop needs no hand-over.
    rayon::scope(move |_| Trees((0..).take_while(|&grown| wants_more(grown)).map(grow).collect()))
}

/// The candidates of several users together.
#[derive(Default)]
struct Rows {
    hits: Vec<bool>,
    /// Each user's rows and weight.
    users: Vec<(Range<usize>, f32)>,
    scores: Vec<f32>,
}

impl Rows {
    fn new(cases: &[Case]) -> Self {
        let mut rows = Self::default();
        for Case { hits, offsets, weight, .. } in cases {
            rows.users.push((rows.hits.len()..rows.hits.len() + hits.len(), *weight));
            rows.hits.extend(hits);
            rows.scores.extend(offsets);
        }
        rows
    }

    /// The loss's first and second derivative by each row's score.
    fn derivatives(&self) -> Vec<[f32; 2]> {
        let mut all = vec![[0.0; 2]; self.scores.len()];
        let mut rest = &mut all[..];
        let users = Vec::from_iter(
            self.users.iter().filter_map(|user| Some((user, rest.split_off_mut(..user.0.len())?))),
        );
        users.into_par_iter().with_min_len(64).for_each(|((rows, weight), derivatives)| {
            let (scores, hits) = (&self.scores[rows.clone()], &self.hits[rows.clone()]);
            let highest = scores.iter().copied().fold(f32::MIN, f32::max);
            derivatives.iter_mut().zip(scores).for_each(|(row, score)| row[0] = (score - highest).exp());
            let sum: f32 = derivatives.iter().map(|row| row[0]).sum();
            let count = hits.iter().filter(|&&hit| hit).count() as f32;
            for (row, &hit) in derivatives.iter_mut().zip(hits) {
                let (p, target) = (row[0] / sum, f32::from(hit) / count);
                *row = [weight * (p - target), weight * p * (1.0 - p)];
            }
        });
        all
    }
}

/// One feature, with each row's number of thresholds below its value.
pub(crate) struct Binned {
    thresholds: Vec<f32>,
    bins: Vec<u8>,
    direction: f64,
}

impl Binned {
    /// The quantiles of all rows alone would be coarse just where the few hits are.
    pub fn new(values: &[f32], hits: &[bool], direction: i8) -> Self {
        let of_hits = values.iter().zip(hits).filter(|row| *row.1).map(|row| *row.0).collect();
        let quantiles = |mut values: Vec<f32>| {
            values.sort_unstable_by(f32::total_cmp);
            (0..QUANTILES).filter_map(move |at| values.get(at * values.len() / QUANTILES).copied())
        };
        let mut thresholds = Vec::from_iter(quantiles(values.into()).chain(quantiles(of_hits)));
        thresholds.sort_unstable_by(f32::total_cmp);
        thresholds.dedup();
        let highest = values.iter().copied().fold(f32::MIN, f32::max);
        thresholds.truncate(thresholds.partition_point(|&other| other < highest).max(1));
        let bins =
            values.iter().map(|value| thresholds.partition_point(|other| other < value) as u8).collect();
        Self { thresholds, bins, direction: direction.into() }
    }

    /// The gain from splitting every leaf of some rows at the threshold with this number.
    fn gain(&self, threshold: u8, rows: Range<usize>, derivatives: &[[f32; 2]], leaves: &[u8]) -> f64 {
        let sums = summed_in_blocks(rows, |rows| {
            // Most rows share a few leaves, so two sets of sums let one addition start before the last has ended.
            let mut sums = [[[0.0_f32; 2]; Tree::LEAVES]; 2];
            let rows = self.bins[rows.clone()].iter().zip(&leaves[rows.clone()]).zip(&derivatives[rows]);
            for (at, ((&bin, &leaf), row)) in rows.enumerate() {
                let sum = &mut sums[at % 2][usize::from(2 * leaf + u8::from(bin > threshold)) % Tree::LEAVES];
                *sum = [sum[0] + row[0], sum[1] + row[1]];
            }
            std::array::from_fn(|side| Sums::default().with(sums[0][side]).with(sums[1][side]))
        });
        let of_leaf = |leaf: usize| {
            let (below, above) = (sums[2 * leaf], sums[2 * leaf + 1]);
            if self.direction * (above.step() - below.step()) < 0.0 {
                below.with(above.0).gain()
            } else {
                below.gain() + above.gain()
            }
        };
        (0..Tree::LEAVES / 2).map(of_leaf).sum()
    }
}

/// The derivatives of some rows, summed.
#[derive(Clone, Copy, Default)]
struct Sums([f64; 2]);

impl Sums {
    fn with(self, [first, second]: [impl Into<f64>; 2]) -> Self {
        Self([self.0[0] + first.into(), self.0[1] + second.into()])
    }

    /// Newton's step for a leaf with these rows.
    fn step(self) -> f64 {
        -self.0[0] / (self.0[1] + PENALTY)
    }

    fn gain(self) -> f64 {
        -self.0[0] * self.step()
    }
}

/// Each leaf's sums over some rows, from those of their blocks.
fn summed_in_blocks(
    rows: Range<usize>,
    of_block: impl Fn(Range<usize>) -> [Sums; Tree::LEAVES] + Sync,
) -> [Sums; Tree::LEAVES] {
    if rows.len() <= BLOCK {
        return of_block(rows);
    }
    let blocks = map_blocks(rows, BLOCK, of_block);
    std::array::from_fn(|leaf| blocks.iter().fold(Sums::default(), |sum, own| sum.with(own[leaf].0)))
}

/// Grows trees on the same rows, for any loss.
pub(crate) struct Booster {
    pub features: Vec<Binned>,
}

impl Booster {
    /// The next tree, from the loss's first and second derivative at each row. It is added to the rows' `scores`.
    pub fn grow<'a>(
        &self,
        derivatives: &[[f32; 2]],
        scores: impl IndexedParallelIterator<Item = &'a mut f32>,
        seed: Seed,
    ) -> Tree {
        let mut random = seed.random();
        let (count, mut leaves) = (self.features.len(), vec![0_u8; derivatives.len()]);
        let first = random.random_range(0..=leaves.len().saturating_sub(SPLIT_ROWS));
        let rows = first..leaves.len().min(first + SPLIT_ROWS);
        let splits = std::array::from_fn(|level| {
            let drawn = sample(&mut random, count, count.div_ceil(FEATURES_PER_DRAW)).into_iter();
            let drawn = Vec::from_iter(
                drawn.map(|at| (at, random.random_range(0..self.features[at].thresholds.len() as u8))),
            );
            let gain = |&(at, threshold): &(usize, u8)| {
                self.features[at].gain(threshold, rows.clone(), derivatives, &leaves)
            };
            // Beside its rows, a gain costs as much as about 200 more.
            let gains: Vec<f64> =
                drawn.par_iter().with_min_len(SPLIT_ROWS / (4 * (rows.len() + 200))).map(gain).collect();
            let best = drawn.into_iter().zip(gains).max_by(|one, other| one.1.total_cmp(&other.1));
            let (feature, threshold) = best.expect("there is a feature").0;
            for (leaf, &bin) in leaves.iter_mut().zip(&self.features[feature].bins) {
                *leaf |= u8::from(bin > threshold) << level;
            }
            (feature, self.features[feature].thresholds[usize::from(threshold)])
        });
        let sums = summed_in_blocks(0..leaves.len(), |rows| {
            let mut sums = [Sums::default(); Tree::LEAVES];
            for (&leaf, &row) in leaves[rows.clone()].iter().zip(&derivatives[rows]) {
                sums[usize::from(leaf)] = sums[usize::from(leaf)].with(row);
            }
            sums
        });
        let values = steps(&sums, splits.map(|split| self.features[split.0].direction))
            .map(|step| (LEARNING_RATE * step) as f32);
        scores.zip(leaves).with_min_len(BLOCK).for_each(|(score, leaf)| *score += values[usize::from(leaf)]);
        Tree { splits, leaves: values }
    }
}

/// The steps nearest to Newton's that keep to each level's direction, by Hildreth's method: two leaves that differ in one level
/// push each other as hard as that needs.
fn steps(sums: &[Sums; Tree::LEAVES], directions: [f64; Tree::DEPTH]) -> [f64; Tree::LEAVES] {
    const SWEEPS: usize = 500;
    // A rare leaf of hits has little curvature, and an unbounded step would overshoot.
    let (mut steps, ease) =
        (sums.map(|sums| sums.step().clamp(-4.0, 4.0)), sums.map(|sums| 1.0 / (sums.0[1] + PENALTY)));
    let levels = (0..Tree::DEPTH).filter(|&level| directions[level] != 0.0);
    let pairs = levels.flat_map(|level| {
        (0..Tree::LEAVES)
            .filter(move |low| low >> level & 1 == 0)
            .map(move |low| (low, low | 1 << level, level))
    });
    let mut pairs =
        Vec::from_iter(pairs.map(
            |(low, high, level)| {
                if directions[level] > 0.0 { (low, high, 0.0) } else { (high, low, 0.0) }
            },
        ));
    for _ in 0..SWEEPS {
        let before = steps;
        for (less, more, push) in &mut pairs {
            let change = ((steps[*less] - steps[*more]) / (ease[*less] + ease[*more])).max(-*push);
            *push += change;
            steps[*less] -= change * ease[*less];
            steps[*more] += change * ease[*more];
        }
        if steps.iter().zip(before).all(|(now, before)| (now - before).abs() < 1e-9) {
            break;
        }
    }
    // The method only approaches the bounds.
    pairs.iter().for_each(|&(less, more, _)| steps[more] = steps[more].max(steps[less]));
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_tree_takes_newtons_step() {
        // Each of 100 users has a hit with the value 1, and three misses with 0. All start at a probability of 1/4.
        let case = |user| Case::new(&[vec![0.0, 1.0, 0.0, 0.0]], &[false, true, false, false], user, 1.0);
        let scores = fit(&Vec::from_iter((0..100).map(case)), &[0], |grown| grown < 1, Seed::new(1))
            .predict(&[vec![0.0, 1.0]]);
        let wanted = [-75.0 / (300.0 * 3.0 / 16.0 + PENALTY), 75.0 / (100.0 * 3.0 / 16.0 + PENALTY)];
        for (score, step) in scores.into_iter().zip(wanted) {
            assert!((f64::from(score) - LEARNING_RATE * step).abs() < 1e-6, "{score}");
        }
    }

    #[test]
    fn a_score_never_moves_against_its_direction() {
        // Hits are likeliest at the middle one of three values.
        let values = [vec![0.0, 1.0, 2.0]];
        let case = |user: usize| {
            Case::new(&values, &[0, 1, 2].map(|at| at == [0, 1, 1, 1, 1, 2, 2][user % 7]), user, 1.0)
        };
        let cases = Vec::from_iter((0..700).map(case));
        let [free, rising] = [0, 1]
            .map(|direction| fit(&cases, &[direction], |grown| grown < 100, Seed::new(1)).predict(&values));
        assert!((free[1] - free[2] - 2.0_f32.ln()).abs() < 0.02, "{free:?}");
        assert!(rising[1] <= rising[2] && (rising[1] - rising[0] - 3.0_f32.ln()).abs() < 0.1, "{rising:?}");
    }

    #[test]
    fn the_scores_approach_the_true_log_odds_in_spite_of_sampled_misses() {
        // Of 130 candidates, the ten with the value 1 are the first ones, and together get half of the hits.
        let case = |user: usize| {
            let hit = if user.is_multiple_of(2) { user / 2 % 10 } else { 10 + user / 2 % 120 };
            let hits = Vec::from_iter((0..130).map(|at| at == hit));
            Case::new(&[(0..130).map(|at| f32::from(at < 10)).collect()], &hits, user / 240, 1.0)
        };
        let scores = fit(&Vec::from_iter((0..2400).map(case)), &[0], |grown| grown < 100, Seed::new(1))
            .predict(&[vec![0.0, 1.0]]);
        assert!((scores[1] - scores[0] - 12.0_f32.ln()).abs() < 0.05, "{scores:?}");
    }
}
