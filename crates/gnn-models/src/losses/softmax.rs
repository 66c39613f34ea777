use std::sync::Arc;

use gnn_graph::{Random, Seed};
use gnn_kernels::scattered_room;
use gnn_kernels::{Contrast, Rows};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::sampled::Examples;
use super::{Batch, Sampler, SamplerState, Source};
use crate::HardNegatives;
use crate::config::ResolvedConfig;
use crate::ops::softmax_loss;

const SIGNPOST: usize = 16;

/// The users who share negatives: few enough that there are groups for all threads, and so many that gathering
/// the negatives costs little.
pub(crate) fn group_size(users: usize) -> usize {
    (users / 16).clamp(128, 1024).next_multiple_of(64)
}

/// The sampled softmax: an epoch visits every training row once, against negatives that many users share.
pub(super) struct Softmax<'a> {
    source: Source<'a>,
    /// The rows' entries in the order of `shuffled_for`. Their pairs would take twice the memory.
    order: Vec<u32>,
    /// The user of every entry whose position is a multiple of [`SIGNPOST`].
    signposts: Vec<u32>,
    shuffled_for: Option<u64>,
    config: ResolvedConfig,
    seed: Seed,
}

impl<'a> Softmax<'a> {
    pub fn new(config: &ResolvedConfig, source: Source<'a>, seed: Seed) -> Self {
        Self {
            order: scattered_room(source.seen.entries()),
            signposts: source.seen.pairs().step_by(SIGNPOST).map(|(user, _)| user).collect(),
            shuffled_for: None,
            config: config.clone(),
            source,
            seed,
        }
    }

    fn shuffle_for(&mut self, epoch: u64) {
        if self.shuffled_for.replace(epoch) != Some(epoch) {
            let random = &mut self.seed.named("order").at(epoch).random();
            self.order.clear();
            self.source.for_epoch(random, |entry| self.order.push(entry as u32));
            self.order.shuffle(random);
        }
    }

    fn pairs_at(&self, entries: &[u32]) -> Vec<[u32; 2]> {
        let (ends, items) = (&self.source.seen.offsets()[1..], self.source.seen.indices());
        let start = |&entry: &u32| [self.signposts[entry as usize / SIGNPOST], items[entry as usize]];
        // Two passes, so that many reads wait for memory at once.
        let mut pairs: Vec<[u32; 2]> = entries.par_iter().with_min_len(1 << 12).map(start).collect();
        pairs.par_iter_mut().zip(entries).with_min_len(1 << 12).for_each(|([user, _], &entry)| {
            *user += ends[*user as usize..].iter().take_while(|&&end| end <= entry as usize).count() as u32;
        });
        pairs
    }

    /// The first of the pairs, each with a hard negative of its own.
    fn draw_hard(
        &self,
        pairs: &[[u32; 2]],
        share: f64,
        sampler_state: &SamplerState,
        random: &mut Random,
    ) -> Examples {
        let is_perturbed = self.config.hard_negatives == HardNegatives::Perturbed;
        let with_negative = |&pair: &[u32; 2]| match is_perturbed {
            true => Some((pair, self.source.unseen(pair[0], pairs, random)?)),
            false => Some((pair, sampler_state.hard_negative(self.source.seen, pair[0], random)?)),
        };
        let (pairs, negatives): (Vec<_>, _) =
            pairs[..(share * pairs.len() as f64) as usize].iter().filter_map(with_negative).unzip();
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
        self.shuffle_for(epoch);
        let (seen, config, seed) =
            (self.source.seen, self.config.clone(), self.seed.at(epoch).at(step as u64));
        let mut pairs = self.pairs_at(self.order.chunks(config.batch).nth(step)?);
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
        let contrast = Contrast::new(rows.members().len(), users, &pairs, group_size, negatives);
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
    fn each_entry_leads_to_its_pair_past_users_without_rows() {
        let pairs = (0..90).flat_map(|user| (0..user * 7 % 40 * (user % 3)).map(move |item| (user, item)));
        let seen = Pattern::from_pairs((95, 80), pairs.clone()).unwrap();
        let sampler = Softmax::new(
            &ResolvedConfig::default(),
            Source::new(&seen, None, Sampling::Uniform),
            Seed::new(1),
        );
        let found = sampler.pairs_at(&Vec::from_iter(0..seen.entries() as u32));
        assert_eq!(found, Vec::from_iter(pairs.map(<[u32; 2]>::from)));
    }
}
