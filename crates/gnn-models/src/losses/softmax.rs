use std::sync::Arc;

use gnn_graph::kernels::{Contrast, Rows};
use gnn_graph::{Pattern, Random, Seed};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Batch, Sampler};
use crate::ops::softmax_loss;
use crate::settings::Recipe;

/// An item is drawn as a negative in proportion to its number of users to this power.
const POPULARITY_EXPONENT: f64 = 0.75;

/// The users who share negatives: few enough that there are groups for all threads, and so many that gathering
/// the negatives costs little.
pub(crate) fn group_size(users: usize) -> usize {
    (users / 16).clamp(128, 1024).next_multiple_of(64)
}

/// The sampled softmax: an epoch visits every training row once, against negatives drawn by popularity.
pub(super) struct Softmax<'a> {
    seen: &'a Pattern,
    /// The running total of the items' weights as negatives.
    cumulative: Vec<f64>,
    /// The (user, item node) pairs in the order of `shuffled_for`.
    pairs: Vec<[u32; 2]>,
    shuffled_for: Option<u64>,
    batch: usize,
    negatives: usize,
    temperature: f32,
    seed: Seed,
}

impl<'a> Softmax<'a> {
    pub fn new(recipe: &Recipe, seen: &'a Pattern, seed: Seed) -> Self {
        let mut total = 0.0;
        let cumulative = seen.column_counts().into_iter().map(|count| {
            total += f64::from(count).powf(POPULARITY_EXPONENT);
            total
        });
        Self {
            seen,
            cumulative: cumulative.collect(),
            pairs: Vec::with_capacity(seen.entries()),
            shuffled_for: None,
            batch: recipe.batch,
            negatives: recipe.negatives,
            temperature: recipe.temperature as f32,
            seed,
        }
    }

    fn shuffle_for(&mut self, epoch: u64) {
        if self.shuffled_for.replace(epoch) != Some(epoch) {
            let first_item = self.seen.rows() as u32;
            self.pairs.clear();
            self.seen.pairs().for_each(|(user, item)| self.pairs.push([user, first_item + item]));
            self.pairs.shuffle(&mut self.seed.named("order").at(epoch).random());
        }
    }

    /// One draw from each equal slice of the total weight, which varies less than independent draws.
    fn draw_negatives(&self, random: &mut Random, nodes: &mut Vec<u32>) {
        let total = self.cumulative[self.cumulative.len() - 1];
        nodes.extend((0..self.negatives).map(|slice| {
            let point = (slice as f64 + f64::from(random.random::<f32>())) / self.negatives as f64 * total;
            (self.seen.rows() + self.cumulative.partition_point(|&sum| sum <= point)) as u32
        }));
    }
}

impl Sampler for Softmax<'_> {
    fn batch(&mut self, epoch: u64, step: usize) -> Option<Batch> {
        self.shuffle_for(epoch);
        let mut pairs = self.pairs.chunks(self.batch).nth(step)?.to_vec();
        let mut is_present = vec![false; self.seen.rows()];
        let users = pairs
            .iter()
            .filter(|[user, _]| !std::mem::replace(&mut is_present[*user as usize], true))
            .count();

        let group_size = group_size(users);
        let (mut negatives, mut random) = (Vec::new(), self.seed.at(epoch).at(step as u64).random());
        (0..users.div_ceil(group_size)).for_each(|_| self.draw_negatives(&mut random, &mut negatives));

        let nodes = self.seen.rows() + self.seen.columns();
        let rows = Rows::collect(nodes, pairs.as_flattened().iter().chain(&negatives).copied());
        rows.renumber(pairs.as_flattened_mut());
        rows.renumber(&mut negatives);
        let contrast = Contrast::new(rows.members().len(), users, &pairs, group_size, negatives);
        let temperature = self.temperature;
        let loss = Box::new(move |vectors| softmax_loss(vectors, contrast, temperature));
        Some(Batch { rows: Arc::new(rows), examples: pairs.len(), loss })
    }
}
