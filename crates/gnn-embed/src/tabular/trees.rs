//! The ranker's [boosted trees](crate::boosting), with a tree for each output in every round.

use gnn_graph::{Dense, Error, Examples, Seed, Targets, Watch};
use gnn_kernels::map_parts;
use gnn_recommend::{Tree, Trees};
use rayon::prelude::*;

use super::{Fitted, affordable};
use crate::boosting::{Binned, Booster};

/// Training stops after so many rounds without a gain on validation.
const PATIENCE: usize = 60;
/// The ranker's penalty on a leaf suits its many rows. Fewer examples than this count as if there were so many.
const FEWEST_ROWS: f32 = 4000.0;
/// The examples that a thread takes at a time.
const BLOCK: usize = 4096;
/// A stored tree: its output, then each level's feature and threshold, then its leaves.
const STORED: usize = 1 + 2 * Tree::DEPTH + Tree::LEAVES;

/// A sum of trees for each output.
#[derive(Clone, Debug)]
pub struct Boosted(pub(crate) Vec<Trees>);

impl Boosted {
    /// Grows up to so many `rounds`, or until the deadline, and keeps the number that is best on validation. `columns` has each feature's values.
    pub fn fit(
        columns: &[Vec<f32>],
        examples: &Examples,
        rounds: usize,
        seed: Seed,
        watch: Watch,
    ) -> Result<Fitted<Self, usize>, Error> {
        let (width, prior) = (examples.outputs(), examples.prior());
        let [train, valid] = [examples.train, examples.valid].map(|all| affordable(all, columns.len(), seed));
        let is_hit =
            |&member: &u32| examples.targets == Targets::Multiple && examples.labels.contains(member, 0);
        let hits = Vec::from_iter(train.iter().map(is_hit));
        let binned = |column: &Vec<f32>| Binned::new(&pick(column, &train), &hits, 0);
        let booster = Booster { features: columns.par_iter().map(binned).collect() };
        let held_out = Vec::from_iter(columns.iter().map(|column| pick(column, &valid)));
        let (mut scores, mut validated) = (prior.repeat(train.len()), prior.repeat(valid.len()));
        let constant = |&value: &f32| Trees(vec![Tree { splits: [(0, 0.0); _], leaves: [value; _] }]);
        let mut sums = Vec::from_iter(prior.iter().map(constant));
        let (mut best, mut grown) = ((f64::INFINITY, rounds), 0);
        while grown < rounds.min(best.1 + PATIENCE) && (grown == 0 || !watch.is_out_of_time()) {
            let derivatives = derivatives(examples, &train, &scores);
            for (output, sum) in sums.iter_mut().enumerate() {
                let (own, seed) = (
                    scores[output..].par_iter_mut().step_by(width),
                    seed.at((grown * width + output) as u64),
                );
                let mut tree = Trees(vec![booster.grow(&derivatives[output], own, seed)]);
                let own = validated.iter_mut().skip(output).step_by(width);
                own.zip(tree.predict(&held_out)).for_each(|(score, step)| *score += step);
                sum.0.append(&mut tree.0);
            }
            grown += 1;
            let [loss, _] = examples.score(&valid, &validated);
            if loss < best.0 {
                best = (loss, grown);
            }
            (watch.progress)(grown as f64 / rounds as f64)?;
        }
        sums.iter_mut().for_each(|sum| sum.0.truncate(1 + best.1));
        let work = grown as f64 * Self::round_work(columns.len(), examples);
        Ok(Fitted { learner: Self(sums), setting: best.1.min(grown), work })
    }

    /// The multiply-adds that take about as long as a round.
    pub fn round_work(columns: usize, examples: &Examples) -> f64 {
        let rows = examples.train.len().min(super::MOST_NUMBERS / columns.max(100));
        40.0 * (rows * (columns + 16) * examples.outputs()) as f64
    }

    /// The outputs of these rows, one after another.
    pub fn outputs(&self, columns: &[Vec<f32>], rows: &[u32]) -> Vec<f32> {
        let of_block = |rows: &[u32]| {
            let block = Vec::from_iter(columns.iter().map(|column| pick(column, rows)));
            let sums = Vec::from_iter(self.0.iter().map(|sum| sum.predict(&block)));
            Vec::from_iter((0..rows.len()).flat_map(|row| sums.iter().map(move |sum| sum[row])))
        };
        rows.par_chunks(512).flat_map_iter(of_block).collect()
    }

    /// Whether it reads only so many features.
    pub fn fits(&self, features: usize) -> bool {
        self.0.iter().flat_map(|sum| &sum.0).flat_map(|tree| tree.splits).all(|split| split.0 < features)
    }

    /// A row for each tree.
    pub fn to_table(&self) -> Dense {
        let trees =
            self.0.iter().enumerate().flat_map(|(output, sum)| sum.0.iter().map(move |tree| (output, tree)));
        let row = |(output, tree): (usize, &Tree)| {
            let splits = tree.splits.into_iter().flat_map(|(feature, threshold)| [feature as f32, threshold]);
            [output as f32].into_iter().chain(splits).chain(tree.leaves)
        };
        Dense::new(trees.flat_map(row).collect(), STORED).expect("they are whole rows")
    }

    /// The trees of such a table; `None` unless they fit so many outputs.
    pub fn from_table(values: &[f32], outputs: usize) -> Option<Self> {
        let (mut sums, (rows, [])) = (vec![Trees::default(); outputs], values.as_chunks::<STORED>()) else {
            return None;
        };
        for row in rows {
            let splits = std::array::from_fn(|level| (row[1 + 2 * level] as usize, row[2 + 2 * level]));
            let tree = Tree { splits, leaves: *row.last_chunk()? };
            sums.get_mut(row[0] as usize)?.0.push(tree);
        }
        Some(Self(sums))
    }
}

fn pick(column: &[f32], rows: &[u32]) -> Vec<f32> {
    rows.iter().map(|&row| column[row as usize]).collect()
}

/// For each output, the first and second derivative of each member's loss.
fn derivatives(examples: &Examples, members: &[u32], scores: &[f32]) -> Vec<Vec<[f32; 2]>> {
    let (width, scale) = (examples.outputs(), (FEWEST_ROWS / members.len() as f32).clamp(1.0, 10.0));
    let of_block = |(members, scores): (&[u32], &[f32])| {
        let (mut all, mut expected) = (vec![Vec::with_capacity(members.len()); width], vec![0.0; width]);
        for (row, (&member, scores)) in members.iter().zip(scores.chunks_exact(width)).enumerate() {
            let weight = scale * examples.weight(member);
            expected.copy_from_slice(scores);
            examples.targets.expect(&mut expected);
            for (own, &mean) in all.iter_mut().zip(&expected) {
                let variance = if examples.targets == Targets::Numeric { 1.0 } else { mean * (1.0 - mean) };
                own.push([weight * mean, weight * variance]);
            }
            examples.truth(member).for_each(|(output, truth)| all[output][row][0] -= weight * truth);
        }
        all
    };
    let blocks = map_parts(members.chunks(BLOCK).zip(scores.chunks(BLOCK * width)).collect(), of_block);
    (0..width).map(|output| Vec::from_iter(blocks.iter().map(|block| &block[output][..])).concat()).collect()
}
