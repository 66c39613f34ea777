use std::sync::Arc;

use gnn_graph::{Random, Seed};
use gnn_kernels::{Contrast, Rows};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::sampled::Examples;
use super::{Batch, Sampler, SamplerState, Source};
use crate::HardNegatives;
use crate::config::LARGE_GRAPH;
use crate::config::ResolvedConfig;
use crate::ops::softmax_loss;

/// Smaller batches come from a shuffle.
const LEAST_DEALT: usize = 1 << 15;
const ROUNDS_AT_ONCE: usize = 1 << 13;
/// With so many items for each user, an estimated gradient costs about 1% of the recall, and saves little beside propagation.
const DENSE: usize = 48;

/// The users who share negatives: few enough that there are groups for all threads, and so many that gathering
/// the negatives costs little.
pub(crate) fn group_size(users: usize) -> usize {
    (users / 16).clamp(128, 1024).next_multiple_of(64)
}

/// The sampled softmax: an epoch visits every training row once, against negatives that many users share.
pub(super) struct Softmax<'a> {
    source: Source<'a>,
    /// The entries of the epoch `listed_for`, unless they are all rows in their own order.
    entries: Vec<u32>,
    listed_for: Option<u64>,
    config: ResolvedConfig,
    seed: Seed,
}

impl<'a> Softmax<'a> {
    pub fn new(config: &ResolvedConfig, source: Source<'a>, seed: Seed) -> Self {
        Self { entries: Vec::new(), listed_for: None, config: config.clone(), source, seed }
    }

    fn pairs_of(&mut self, epoch: u64, step: usize) -> Vec<[u32; 2]> {
        let (seen, seed) = (self.source.seen, self.seed.named("order").at(epoch));
        let is_shuffled = self.config.batch < LEAST_DEALT;
        if (is_shuffled || self.source.is_weighted()) && self.listed_for.replace(epoch) != Some(epoch) {
            let random = &mut seed.random();
            self.entries.clear();
            self.source.for_epoch(random, |entry| self.entries.push(entry as u32));
            if is_shuffled {
                self.entries.shuffle(random);
            }
        }
        if !is_shuffled {
            return self.dealt(seed, step);
        }
        let user_of = |entry: u32| seen.offsets()[1..].partition_point(|&end| end <= entry as usize) as u32;
        let entries = self.entries[step * self.config.batch..].iter().take(self.config.batch);
        entries.map(|&entry| [user_of(entry), seen.indices()[entry as usize]]).collect()
    }

    /// A step's pairs when the entries are dealt out to the epoch's batches like cards, each round from a random batch on.
    /// Unlike a shuffle, that reads memory in order and on all threads.
    fn dealt(&self, seed: Seed, step: usize) -> Vec<[u32; 2]> {
        let seen = self.source.seen;
        let (ends, steps) = (&seen.offsets()[1..], seen.entries().div_ceil(self.config.batch));
        let place =
            |round: usize| round * steps + (seed.at(round as u64).value() as u32 as usize + step) % steps;
        // The last round may not reach this batch.
        let whole = seen.entries() / steps;
        let mut pairs = vec![[0; 2]; whole + usize::from(place(whole) < seen.entries())];
        pairs.par_chunks_mut(ROUNDS_AT_ONCE).enumerate().for_each(|(chunk, pairs)| {
            let mut user = None;
            for (pair, place) in pairs.iter_mut().zip((chunk * ROUNDS_AT_ONCE..).map(place)) {
                let entry = self.entries.get(place).map_or(place, |&entry| entry as usize);
                let user = user.get_or_insert_with(|| ends.partition_point(|&end| end <= entry));
                *user += ends[*user..].iter().take_while(|&&end| end <= entry).count();
                *pair = [*user as u32, seen.indices()[entry]];
            }
        });
        pairs
    }

    /// Some pairs at even distances, each with a hard negative of its own.
    fn draw_hard(
        &self,
        pairs: &[[u32; 2]],
        share: f64,
        sampler_state: &SamplerState,
        random: &mut Random,
    ) -> Examples {
        let count = (share * pairs.len() as f64) as usize;
        let offset = random.random_range(0..pairs.len());
        let is_perturbed = self.config.hard_negatives == HardNegatives::Perturbed;
        let with_negative = |&pair: &[u32; 2]| match is_perturbed {
            true => Some((pair, self.source.unseen(pair[0], pairs, random)?)),
            false => Some((pair, sampler_state.hard_negative(self.source.seen, pair[0], random)?)),
        };
        let (pairs, negatives): (Vec<_>, _) = (0..count)
            .map(|nth| &pairs[(nth * pairs.len() + offset) / count])
            .filter_map(with_negative)
            .unzip();
        let perturbed = (0..pairs.len() as u32).filter(|_| is_perturbed).collect();
        Examples {
            sharpness: sampler_state.sharpness_of(pairs.iter().map(|pair| pair[0])),
            pairs,
            negatives,
            perturbed,
            nodes: Vec::new(),
        }
    }
}

impl Sampler for Softmax<'_> {
    fn batch(&mut self, epoch: u64, step: usize, sampler_state: &SamplerState) -> Option<Batch> {
        let mut pairs = self.pairs_of(epoch, step);
        let (seen, config, seed) =
            (self.source.seen, self.config.clone(), self.seed.at(epoch).at(step as u64));
        let mut is_present = vec![false; seen.rows()];
        let users = pairs
            .iter()
            .filter(|[user, _]| !std::mem::replace(&mut is_present[*user as usize], true))
            .count();

        let (group_size, mut negatives, random) = (group_size(users), Vec::new(), &mut seed.random());
        (0..users.div_ceil(group_size))
            .for_each(|_| self.source.draw_spread(config.train_negatives, &pairs, random, &mut negatives));
        let mut hard = self.draw_hard(&pairs, config.hard_share_in(epoch), sampler_state, random);

        let items = pairs.iter_mut().chain(&mut hard.pairs).map(|pair| &mut pair[1]);
        items.chain(&mut negatives).chain(&mut hard.negatives).for_each(|item| *item += seen.rows() as u32);
        let used = pairs.as_flattened().iter().chain(&negatives).chain(&hard.negatives);
        let rows = Rows::collect(self.source.nodes, used.copied());
        for nodes in
            [pairs.as_flattened_mut(), &mut negatives, hard.pairs.as_flattened_mut(), &mut hard.negatives]
        {
            rows.renumber(nodes);
        }
        // A small graph trains in seconds either way, so it does not pay for the estimate with recall.
        let is_exact = seen.entries() >= DENSE * seen.rows() || seen.rows() + seen.columns() < LARGE_GRAPH;
        let contrast =
            Contrast::new(rows.members().len(), users, &pairs, group_size, negatives).exact(is_exact);
        let contrast =
            contrast.sharpened(sampler_state.sharpness_of(rows.members()[..users].iter().copied()));
        let hard_share = hard.pairs.len() as f64 / pairs.len() as f64;
        Some(Batch {
            rows: Arc::new(rows),
            sequences: None,
            pairs,
            loss: Box::new(move |vectors, _| {
                let temperature = config.temperature as f32;
                if hard.pairs.is_empty() {
                    return softmax_loss(vectors, contrast, temperature);
                }
                let with_perturbed = hard.perturb(vectors.clone(), seed.named("perturbed"));
                softmax_loss(vectors, contrast, temperature)
                    + hard.loss(&config, with_perturbed, None) * hard_share
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;
    use crate::Sampling;

    #[test]
    fn an_epoch_has_each_pair_once_in_batches_that_change_with_the_epoch() {
        // Some users have no rows.
        let pairs = (0..9000).flat_map(|user| (0..user * 7 % 40 * (user % 3)).map(move |item| [user, item]));
        let seen = Pattern::from_pairs((9005, 80), pairs.clone().map(Into::into)).unwrap();
        let even = vec![2.0; seen.entries()];
        for (steps, weights) in [(1, None), (2, None), (3, None), (300, None), (3, Some(&even[..]))] {
            let config =
                ResolvedConfig { batch: seen.entries().div_ceil(steps), ..ResolvedConfig::default() };
            let steps = seen.entries().div_ceil(config.batch);
            let mut sampler =
                Softmax::new(&config, Source::new(&seen, weights, Sampling::Uniform), Seed::new(1));
            let batches = Vec::from_iter((0..steps).map(|step| sampler.pairs_of(0, step)));
            assert!(batches.iter().all(|batch| (1..=config.batch).contains(&batch.len())));
            assert_eq!(batches[0].is_sorted(), steps <= 3);
            assert_eq!(batches[0] == sampler.pairs_of(1, 0), steps == 1);
            let mut all = batches.concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(pairs.clone()));
        }
    }

    #[test]
    fn the_gradient_is_estimated_on_large_sparse_graphs_alone() {
        // Along an exact gradient g the loss rises by ‖g‖². Noise adds to the length, but not to the rise.
        let rise_over_square = |(each, nodes): (usize, usize)| {
            let pairs =
                (0..2048).flat_map(|user| (0..each as u32).map(move |at| (user, (user + 7 * at) % 600)));
            let seen = Pattern::from_pairs((2048, nodes - 2048), pairs).unwrap();
            let config = ResolvedConfig {
                batch: seen.entries(),
                train_negatives: 256,
                temperature: 0.2,
                ..ResolvedConfig::default()
            };
            let mut sampler =
                Softmax::new(&config, Source::new(&seen, None, Sampling::Uniform), Seed::new(1));
            let rows = sampler.batch(0, 0, &SamplerState::default()).unwrap().rows.members().len();
            let mut loss =
                |vectors| (sampler.batch(0, 0, &SamplerState::default()).unwrap().loss)(vectors, None);
            let device = crate::Backend::Flex.device().unwrap();
            let vectors = crate::layers::Init::new(Seed::new(2), &device.autodiff()).weight(rows, 16).val();
            let gradient = vectors.grad(&loss(vectors.clone()).backward()).unwrap();
            let square: f32 = (gradient.clone() * gradient.clone()).sum().into_scalar();
            let [above, below] = [0.005, -0.005].map(|rise| {
                loss(vectors.clone().inner() + gradient.clone() * (rise / square)).into_scalar::<f32>()
            });
            (above - below) / 0.01
        };
        let shapes = [(DENSE - 1, LARGE_GRAPH), (DENSE, LARGE_GRAPH), (DENSE - 1, LARGE_GRAPH - 1)];
        let [sparse, exact @ ..] = shapes.map(rise_over_square);
        assert!(sparse < 0.95 && exact.iter().all(|ratio| (ratio - 1.0).abs() < 0.01), "{sparse}, {exact:?}");
    }
}
