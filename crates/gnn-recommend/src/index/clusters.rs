//! Groups items whose scores are alike for every query, by two levels of k-means.

use gnn_graph::Seed;
use gnn_kernels::{BLOCK, DotScorer, inner_product, with_best_instructions};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::DotProduct;

/// Centroids are fitted on so many items for each, in so many rounds.
const SAMPLE: usize = 64;
const ROUNDS: usize = 7;

/// The items as points: each one's embedding, and then its bias times `lift`.
pub(super) struct Points<'a> {
    pub tables: &'a DotProduct,
    pub lift: f32,
}

impl Points<'_> {
    fn width(&self) -> usize {
        self.tables.item_vectors().width() + 1
    }

    fn of(&self, items: &[u32]) -> Vec<f32> {
        let mut points = Vec::with_capacity(items.len() * self.width());
        for item in items.iter().map(|&item| item as usize) {
            points.extend(self.tables.item_vectors().row(item));
            points.push(self.lift * self.tables.bias()[item]);
        }
        points
    }

    /// Clusters of about `size` items, each in the order given.
    pub fn clusters(&self, items: &[u32], size: usize, seed: Seed) -> Vec<Vec<u32>> {
        let coarse = self.k_means(items, (items.len() / size).isqrt(), seed.named("coarse"));
        let fine =
            |(at, items): (usize, &Vec<u32>)| self.k_means(items, items.len() / size, seed.at(at as u64));
        coarse.par_iter().enumerate().flat_map_iter(fine).collect()
    }

    /// The mean of some items' points, and their mean squared distance from it.
    pub fn centroid(&self, items: &[u32]) -> (Vec<f32>, f32) {
        let (points, mut mean) = (self.of(items), vec![0.0; self.width()]);
        for point in points.chunks_exact(self.width()) {
            mean.iter_mut().zip(point).for_each(|(mean, value)| *mean += value / items.len() as f32);
        }
        let squares = points.iter().zip(mean.iter().cycle()).map(|(value, mean)| (value - mean).powi(2));
        let variance = squares.sum::<f32>() / items.len() as f32;
        (mean, variance)
    }

    /// At most `count` clusters, none of them empty.
    fn k_means(&self, items: &[u32], count: usize, seed: Seed) -> Vec<Vec<u32>> {
        let (count, random) = (count.max(1), &mut seed.random());
        let sample = Vec::from_iter(items.sample(random, SAMPLE * count).copied());
        let mut centroids = self.of(&sample[..count.min(sample.len())]);
        for _ in 0..ROUNDS {
            let clusters = self.assign(&sample, &centroids);
            centroids = clusters.par_iter().flat_map_iter(|items| self.centroid(items).0).collect();
        }
        self.assign(items, &centroids)
    }

    /// The items by their nearest centroid.
    fn assign(&self, items: &[u32], centroids: &[f32]) -> Vec<Vec<u32>> {
        let rows = centroids.chunks_exact(self.width());
        let bias = Vec::from_iter(rows.map(|row| -0.5 * inner_product(row, row)));
        let nearest = |items: &[u32]| {
            let (mut best, mut nearest) = ([f32::NEG_INFINITY; BLOCK], [0; BLOCK]);
            let scorer = DotScorer::new(self.of(items).chunks_exact(self.width()), self.width());
            scorer.scan(centroids, &bias, &mut |tile| {
                with_best_instructions(
                    #[inline(always)]
                    || {
                        for (at, scores) in
                            (tile.first_item as u32..).zip(tile.scores.chunks_exact(tile.lanes))
                        {
                            for ((best, nearest), &score) in best.iter_mut().zip(&mut nearest).zip(scores) {
                                *nearest = if score > *best { at } else { *nearest };
                                *best = if score > *best { score } else { *best };
                            }
                        }
                    },
                )
            });
            nearest.into_iter().take(items.len())
        };
        let nearest: Vec<u32> = items.par_chunks(BLOCK).flat_map_iter(nearest).collect();
        let mut clusters = vec![Vec::new(); bias.len()];
        items.iter().zip(nearest).for_each(|(&item, at)| clusters[at as usize].push(item));
        clusters.retain(|items| !items.is_empty());
        clusters
    }
}
