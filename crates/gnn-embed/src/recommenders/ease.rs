//! EASE (Steck, 2019): the item-item matrix B that minimises ‖X − XB‖² + λ‖B‖² with a zero diagonal.
//!
//! A user's errors weigh by the length of their history to the power −β (Park et al., 2025), so that long histories do not
//! decide everything. Dropout with the probability p adds p / (1 − p) times the diagonal of XᵀX to the penalty (Steck, 2020).
//!
//! With P = (XᵀX + λI)⁻¹, B has −Pᵢⱼ / Pⱼⱼ off the diagonal. That is exact for up to 4,096 items. A larger catalogue is cut
//! into groups of similar items, and each group's columns are solved among the 4,096 items nearest to it. Time and memory then
//! grow in proportion to the catalogue.

use std::collections::BinaryHeap;
use std::time::Instant;

use gnn_graph::algebra::last_rows_of_inverse;
use gnn_graph::memory::check_memory;
use gnn_graph::relations::strongest_product;
use gnn_graph::{Csr, Dense, Pattern};
use gnn_recommend::{Error, Estimator, Hyperparameter, NeighbourScorer, Scorer, TrainingData, Values};
use rayon::prelude::*;

use super::{lengths, without_outsized};

/// The items of one dense system.
const BLOCK: usize = 4096;
/// Short of time, systems shrink, down to so many items.
const LEAST_BLOCK: usize = 768;
/// The columns that one system is solved for.
const GROUP: usize = 512;
/// The most similar items of each, which say what is near a group.
const NEAREST: usize = 128;
/// The systems in memory at once, of 75 MB each.
const AT_ONCE: usize = 16;
/// So much dropout keeps any system positive definite in 32 bits.
const LEAST_DROPOUT: f64 = 1e-4;
const PENALTIES: &[f64] = &[10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0, 1300.0, 2600.0, 5000.0];

/// A linear autoencoder on the items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ease {
    /// λ, above 0.
    pub l2: f64,
    /// The weights of largest magnitude that each column of B keeps.
    pub neighbours: usize,
    /// β. With 0, all users weigh alike.
    pub beta: f64,
    /// p, below 1.
    pub dropout: f64,
}

impl Estimator for Ease {
    const NAME: &str = "ease";
    const SUMMARY: &str = "a linear autoencoder on the items";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("l2", 1e-3..=1e9, PENALTIES, start_of_penalty),
        Hyperparameter::fixed(
            "neighbors",
            1.0..=BLOCK as f64,
            &[125.0, 250.0, 500.0, 1000.0, 2000.0],
            |_, _| 2,
        ),
        Hyperparameter::fixed("beta", 0.0..=1.0, &[0.0, 0.15, 0.3, 0.5, 0.7], |_, _| 2),
        Hyperparameter::fixed("dropout", 0.0..=0.99, &[0.0, 0.15, 0.3, 0.5, 0.7], |_, _| 3),
    ];

    fn new(values: &Values) -> Self {
        Self {
            l2: values["l2"],
            neighbours: values["neighbors"] as usize,
            beta: values["beta"],
            dropout: values["dropout"],
        }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let (items, width) = (data.seen.columns(), data.seen.columns().min(BLOCK));
        let bytes = items * (24 * self.neighbours.min(items) + 16 * NEAREST)
            + 48 * data.seen.entries()
            + AT_ONCE.min(rayon::current_num_threads()) * 6 * width * width;
        check_memory(bytes as f64, "lower `neighbors`")?;
        let began = Instant::now();
        let systems = data.cached(|_| true, |data| Ok(Systems::new(&data.weights, BLOCK, GROUP)))?;
        let weights =
            self.weights(&systems, Some((&*data, began)).filter(|_| data.seconds_allowed.is_finite()))?;
        Ok(NeighbourScorer::new(data.weights.clone(), weights)?.into())
    }
}

/// The best penalty is about twice an item's number of users, up to a few hundred.
fn start_of_penalty(seen: &Pattern, _: &Values) -> usize {
    let items = seen.column_counts().into_iter().filter(|&users| users > 0).count();
    let likely = (2.0 * seen.entries() as f64 / items.max(1) as f64).min(300.0);
    PENALTIES.partition_point(|&penalty| penalty <= 1.4 * likely).saturating_sub(1)
}

impl Ease {
    /// The weights among some items alone, in a matrix for all.
    pub(super) fn weights_among(&self, history: &Csr, items: &[u32]) -> Result<Csr, Error> {
        // Two systems, so that two threads share the work.
        let half = items.len().div_ceil(2);
        let blocks = vec![
            Block { items: items.into(), group: half },
            Block { items: items.iter().rev().copied().collect(), group: items.len() - half },
        ];
        let by_user = without_outsized(history);
        let systems =
            Systems { by_item: by_user.transposed(), relative_lengths: relative_lengths(&by_user), blocks };
        self.weights(&systems, None)
    }

    /// `limit` has the data that limits the time of the fit, and the fit's start.
    fn weights(&self, systems: &Systems, limit: Option<(&TrainingData, Instant)>) -> Result<Csr, Error> {
        let mut columns = vec![Vec::new(); systems.by_item.rows()];
        let users = Vec::from_iter(systems.relative_lengths.iter().map(|length| length.powf(-self.beta)));
        // One system for each thread shows the pace soonest.
        let rounds =
            systems.blocks.chunks(limit.map_or(AT_ONCE, |_| rayon::current_num_threads().min(AT_ONCE)));
        let (mut width, mut last_round) = (BLOCK, 0.0);
        for (rounds_left, blocks) in (1..=rounds.len()).rev().zip(rounds) {
            if let Some((data, began)) = limit
                && let (spent, needed) = (began.elapsed().as_secs_f64(), last_round * rounds_left as f64)
                && !data.has_time_for(spent + needed)?
            {
                // A system's time grows with about the square of its items, or faster.
                let share = (data.seconds_allowed - spent).max(0.0) / needed;
                width = ((width as f64 * share.sqrt()) as usize).clamp(LEAST_BLOCK, width);
            }
            let began = Instant::now();
            let solved = blocks.par_iter().map(|block| self.solve(systems, &users, block, width));
            for (block, solved) in blocks.iter().zip(solved.collect::<Result<Vec<_>, _>>()?) {
                block.items.iter().zip(solved).for_each(|(&item, column)| columns[item as usize] = column);
            }
            last_round = began.elapsed().as_secs_f64();
        }
        Ok(Csr::from_lists(columns.len(), columns).transposed())
    }

    /// The entries of each column of the block's group, by rising item, among the block's first `width` items.
    fn solve(
        &self,
        systems: &Systems,
        users: &[f64],
        block: &Block,
        width: usize,
    ) -> Result<Vec<Vec<(u32, f32)>>, Error> {
        if block.group == 0 {
            return Ok(Vec::new());
        }
        // The group comes last, where its columns cost least.
        let items = Vec::from_iter(block.items.iter().take(width.max(block.group)).rev().copied());
        let (mut gram, kept) = (systems.gram(&items, users), 1.0 - self.dropout.max(LEAST_DROPOUT));
        (0..items.len())
            .for_each(|at| gram.row_mut(at)[at] = (f64::from(gram.row(at)[at]) / kept + self.l2) as f32);
        let inverse = last_rows_of_inverse(gram, block.group)?;
        let column = |nth: usize| {
            let (own, row) = (items.len() - 1 - nth, inverse.row(block.group - 1 - nth));
            let others = (0..items.len()).filter(|&other| other != own);
            let mut entries = Vec::from_iter(others.map(|other| (items[other], -row[other] / row[own])));
            entries.retain(|entry| entry.1.is_normal());
            if entries.len() > self.neighbours {
                entries.select_nth_unstable_by(self.neighbours, |one, other| {
                    other.1.abs().total_cmp(&one.1.abs())
                });
                entries.truncate(self.neighbours);
            }
            entries.shrink_to_fit();
            entries.sort_unstable_by_key(|entry| entry.0);
            entries
        };
        Ok((0..block.group).map(column).collect())
    }
}

/// What fits with different settings share.
struct Systems {
    by_item: Csr,
    /// The length of each history over the mean length, so that λ keeps its scale.
    relative_lengths: Vec<f64>,
    blocks: Vec<Block>,
}

/// The items of one system. The first `group` are those whose columns it gives.
struct Block {
    items: Vec<u32>,
    group: usize,
}

impl Systems {
    fn new(history: &Csr, block: usize, group: usize) -> Self {
        let by_user = without_outsized(history);
        let by_item = by_user.transposed();
        let lengths = lengths(&by_item);
        let squared_cosine = |item: usize, other: u32, product: f32| {
            (product / (lengths[item] * lengths[other as usize])).powi(2)
        };
        let similar = strongest_product(&by_item, &by_user, NEAREST, squared_cosine);
        let mut popular =
            Vec::from_iter((0..by_item.rows() as u32).filter(|&item| lengths[item as usize] > 0.0));
        popular.sort_by(|&one, &other| lengths[other as usize].total_cmp(&lengths[one as usize]));
        let blocks = groups(&similar, &popular, group)
            .into_par_iter()
            .map(|group| surround(group, &similar, &popular, block));
        Self { blocks: blocks.collect(), by_item, relative_lengths: relative_lengths(&by_user) }
    }

    /// The upper triangle of XᵀX among these items, with a weight for each of the `users`.
    fn gram(&self, items: &[u32], users: &[f64]) -> Dense {
        let entries = (0..).zip(items).flat_map(|(at, &item)| {
            self.by_item.row_entries(item as usize).map(move |(user, weight)| (user, at, weight))
        });
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|entry| entry.0);
        let mut places = vec![Vec::new(); items.len()];
        entries.iter().enumerate().for_each(|(place, entry)| places[entry.1].push(place));
        let (mut gram, mut sums) = (Dense::zeros(items.len(), items.len()), vec![0.0; items.len()]);
        for (at, places) in places.into_iter().enumerate() {
            for place in places {
                let (user, _, weight) = entries[place];
                let factor = users[user as usize] * f64::from(weight);
                let later = entries[place..].iter().take_while(|other| other.0 == user);
                later.for_each(|other| sums[other.1] += factor * f64::from(other.2));
            }
            // Summing many users in 32 bits would leave the matrix indefinite.
            let row = gram.row_mut(at).iter_mut().zip(&mut sums).skip(at);
            row.for_each(|(cell, sum)| *cell = std::mem::take(sum) as f32);
        }
        gram
    }
}

fn relative_lengths(by_user: &Csr) -> Vec<f64> {
    let mean = by_user.entries() as f64 / by_user.rows() as f64;
    (0..by_user.rows()).map(|user| by_user.span(user).len() as f64 / mean).collect()
}

/// Each group grows by the free item that is most similar to its members in sum, or else by the most popular free one.
fn groups(similar: &Csr, popular: &[u32], size: usize) -> Vec<Vec<u32>> {
    let (mut is_free, mut sums) = (vec![true; similar.rows()], vec![0.0_f32; similar.rows()]);
    let (mut groups, mut seeds) = (Vec::new(), popular.iter().copied());
    for _ in 0..popular.len().div_ceil(size) {
        // Positive floats are in the order of their bits.
        let (mut group, mut nearest) = (Vec::new(), BinaryHeap::<(u32, u32)>::new());
        while group.len() < size
            && let Some(item) = nearest.pop().map(|best| best.1).or_else(|| seeds.next())
        {
            if std::mem::take(&mut is_free[item as usize]) {
                group.push(item);
                for (other, similarity) in
                    similar.row_entries(item as usize).filter(|other| is_free[other.0 as usize])
                {
                    sums[other as usize] += similarity;
                    nearest.push((sums[other as usize].to_bits(), other));
                }
            }
        }
        nearest.into_iter().for_each(|(_, item)| sums[item as usize] = 0.0);
        groups.push(group);
    }
    groups
}

/// A group with the items that are most similar to it in sum, and then the most popular ones.
fn surround(group: Vec<u32>, similar: &Csr, popular: &[u32], size: usize) -> Block {
    let mut sums = std::collections::BTreeMap::from_iter(popular.iter().take(size).map(|&item| (item, 0.0)));
    for (other, similarity) in group.iter().flat_map(|&item| similar.row_entries(item as usize)) {
        *sums.entry(other).or_insert(0.0_f32) += similarity;
    }
    group.iter().for_each(|item| _ = sums.remove(item));
    let mut others = Vec::from_iter(sums);
    others.sort_by(|one, other| other.1.total_cmp(&one.1));
    let items = group.iter().copied().chain(others.into_iter().map(|other| other.0)).take(size).collect();
    Block { items, group: group.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_users_of_dependent_items_need_no_penalty() {
        // Item 0 is the sum of the three others.
        let row = |user: u32| [(user, 0, 1.1), (user, 1 + user % 3, 1.1)];
        let history = Csr::from_triplets((300_000, 4), (0..300_000).flat_map(row)).unwrap();
        let ease = Ease { l2: 1e-3, neighbours: 4, beta: 0.3, dropout: 0.0 };
        let weights = ease.weights(&Systems::new(&history, 4, 4), None).unwrap();
        assert!((1..4).all(|item| (weights.values()[weights.position(item, 0).unwrap()] - 1.0).abs() < 0.01));
    }

    #[test]
    fn a_fit_without_time_gives_up_or_has_smaller_systems() {
        let pairs = (0..1600).flat_map(|user| [0, 1, 7].map(|step| (user, (user + step) % 800)));
        let seen = Pattern::from_pairs((1600, 800), pairs).unwrap();
        let mut data = TrainingData::new(&seen, None, gnn_graph::Seed::new(1));
        let ease = Ease { l2: 1.0, neighbours: 8, beta: 0.0, dropout: 0.0 };
        (data.seconds_allowed, data.is_optional) = (0.0, true);
        assert!(matches!(ease.fit(&mut data), Err(Error::TooSlow)));
        data.is_optional = false;
        let weights = |block, limit| ease.weights(&Systems::new(&data.weights, block, 400), limit).unwrap();
        assert_eq!(weights(800, Some((&data, Instant::now()))), weights(LEAST_BLOCK, None));
    }

    #[test]
    fn blocks_that_hold_whole_communities_give_the_dense_solution() {
        // Four communities of ten items, whose ids are interleaved.
        let row = |user: u32| {
            [0, 1, 3].map(|step| (user, (user / 4 + step * (1 + user / 40)) % 10 * 4 + user % 4, 1.0))
        };
        let history = Csr::from_triplets((80, 40), (0..80).flat_map(row)).unwrap();
        let weights = |block, group| {
            Ease { l2: 2.0, neighbours: 40, beta: 0.3, dropout: 0.2 }
                .weights(&Systems::new(&history, block, group), None)
                .unwrap()
        };
        let (dense, sparse) = (weights(40, 40), weights(14, 10));
        assert_eq!((dense.entries(), dense.indices()), (40 * 9, sparse.indices()));
        let all = Vec::from_iter((0..40).rev());
        let among_all =
            Ease { l2: 2.0, neighbours: 40, beta: 0.3, dropout: 0.2 }.weights_among(&history, &all).unwrap();
        assert!(dense.values().iter().zip(among_all.values()).all(|(one, other)| (one - other).abs() < 1e-6));
        assert!(dense.values().iter().zip(sparse.values()).all(|(one, other)| (one - other).abs() < 1e-6));
    }
}
