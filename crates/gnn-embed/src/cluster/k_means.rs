use gnn_graph::{Random, Seed};
use gnn_kernels::{BLOCK, DotScorer, with_best_instructions};
use rand::RngExt;
use rayon::prelude::*;

use super::{Clusters, squared_distance};
use crate::{Dense, Error, Pooling};

const MOST_ROUNDS: usize = 300;
/// A round that lowers the inertia by a smaller share is the last.
const LEAST_GAIN: f64 = 1e-6;

/// Lloyd's algorithm from greedy k-means++ starts (Arthur and Vassilvitskii, 2007).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct KMeans {
    clusters: usize,
    restarts: usize,
    seed: Seed,
}

impl KMeans {
    /// Looks for so many clusters. Fewer come back only if there are fewer distinct vectors.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, restarts: 5, seed: Seed::new(1) }
    }

    /// The number of starts, of which the lowest inertia wins; 5 by default.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The source of the starts.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// Clusters the rows, in time rows × clusters × columns for each round.
    pub fn run(&self, vectors: &Dense) -> Result<Clusters, Error> {
        Error::check_range("k", self.clusters, 1..=vectors.rows())?;
        Error::check_range("restarts", self.restarts, 1..=1000)?;
        // Distances from inner products lose their digits far from the origin.
        let (mut points, mean) = (vectors.clone(), Pooling::Mean.apply(vectors));
        points.values_mut().iter_mut().zip(mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);
        let (width, blocks) = (points.width(), points.values().par_chunks(BLOCK * points.width()));
        let scorers: Vec<_> = blocks.map(|block| DotScorer::new(block.chunks_exact(width), width)).collect();
        let runs = (0..self.restarts)
            .map(|run| settle(&points, &scorers, self.start(&points, self.seed.at(run as u64).random())));
        let (inertia, of_row) = runs.min_by(|left, right| left.0.total_cmp(&right.0)).unwrap_or_default();
        Ok(Clusters {
            inertia: Some(inertia),
            ..Clusters::renumbered(of_row.into_iter().map(Some).collect())
        })
    }

    /// Each centre is the best of a few points, drawn by their squared distance from those chosen before.
    fn start(&self, points: &Dense, mut random: Random) -> Dense {
        let mut centres = Dense::zeros(self.clusters, points.width());
        let (mut squares, mut candidates) =
            (vec![f32::INFINITY; points.rows()], vec![random.random_range(0..points.rows())]);
        for cluster in 0..self.clusters {
            let (tried, count) = (squares_with(points, &squares, &candidates), candidates.len());
            let of = |candidate: usize| tried[candidate..].iter().step_by(count).copied();
            let totals = (0..count).map(|candidate| (of(candidate).map(f64::from).sum::<f64>(), candidate));
            let (total, best) = totals.min_by(|left, right| left.0.total_cmp(&right.0)).unwrap_or_default();
            centres.row_mut(cluster).copy_from_slice(points.row(candidates[best]));
            if cluster + 1 == self.clusters {
                break;
            }
            squares = of(best).collect();
            let draw = |_| {
                let mut left = random.random::<f64>() * total;
                let passes = |&square: &f32| {
                    left -= f64::from(square);
                    left < 0.0
                };
                squares.iter().position(passes).unwrap_or(0)
            };
            candidates = (0..2 + (self.clusters as f64).ln() as usize).map(draw).collect();
        }
        centres
    }
}

/// For each point and each candidate in turn, the squared distance to the nearest centre if that one joined them.
fn squares_with(points: &Dense, known: &[f32], candidates: &[usize]) -> Vec<f32> {
    const ROWS: usize = 1024;
    let mut squares = vec![0.0; known.len() * candidates.len()];
    squares.par_chunks_mut(ROWS * candidates.len()).enumerate().for_each(|(block, squares)| {
        with_best_instructions(
            #[inline(always)]
            || {
                for (row, squares) in (block * ROWS..).zip(squares.chunks_exact_mut(candidates.len())) {
                    for (square, &candidate) in squares.iter_mut().zip(candidates) {
                        *square = squared_distance(points.row(row), points.row(candidate)).min(known[row]);
                    }
                }
            },
        )
    });
    squares
}

/// The inertia and the clusters that these centres lead to.
fn settle(points: &Dense, scorers: &[DotScorer], mut centres: Dense) -> (f64, Vec<u32>) {
    let (mut inertia, mut round) = (f64::INFINITY, 0);
    loop {
        let (of_row, mut squares): (Vec<u32>, Vec<f32>) =
            assign(points, scorers, &centres).into_iter().unzip();
        let before = std::mem::replace(&mut inertia, squares.iter().map(|&square| f64::from(square)).sum());
        if inertia >= before * (1.0 - LEAST_GAIN) || round == MOST_ROUNDS {
            return (inertia, of_row);
        }
        let (mut sums, mut counts) =
            (Dense::<f64>::zeros(centres.rows(), centres.width()), vec![0usize; centres.rows()]);
        for (point, &cluster) in points.iter().zip(&of_row) {
            sums.row_mut(cluster as usize)
                .iter_mut()
                .zip(point)
                .for_each(|(sum, &value)| *sum += f64::from(value));
            counts[cluster as usize] += 1;
        }
        for (cluster, count) in counts.into_iter().enumerate() {
            if count > 0 {
                centres
                    .row_mut(cluster)
                    .iter_mut()
                    .zip(sums.row(cluster))
                    .for_each(|(to, sum)| *to = (sum / count as f64) as f32);
            } else if let Some(farthest) =
                (0..squares.len()).max_by(|&a, &b| squares[a].total_cmp(&squares[b]))
            {
                centres.row_mut(cluster).copy_from_slice(points.row(farthest));
                squares[farthest] = 0.0;
            }
        }
        round += 1;
    }
}

/// Each point's nearest centre, which has the largest point · centre − ½‖centre‖², and the squared distance.
/// Each of `scorers` has a block of the points.
fn assign(points: &Dense, scorers: &[DotScorer], centres: &Dense) -> Vec<(u32, f32)> {
    let bias: Vec<f32> =
        centres.iter().map(|centre| -0.5 * centre.iter().map(|value| value * value).sum::<f32>()).collect();
    let width = points.width();
    let blocks = points.values().par_chunks(BLOCK * width).zip(scorers).flat_map_iter(|(block, scorer)| {
        let (mut nearest, mut best) = ([0; BLOCK], [f32::NEG_INFINITY; BLOCK]);
        scorer.scan(centres.values(), &bias, &mut |tile| {
            for (centre, scores) in (tile.first_item as u32..).zip(tile.scores.chunks_exact(tile.lanes)) {
                for ((nearest, best), &score) in nearest.iter_mut().zip(&mut best).zip(scores) {
                    (*nearest, *best) = if score > *best { (centre, score) } else { (*nearest, *best) };
                }
            }
        });
        block
            .chunks_exact(width)
            .zip(nearest)
            .map(|(point, centre)| (centre, squared_distance(point, centres.row(centre as usize))))
    });
    blocks.collect()
}
