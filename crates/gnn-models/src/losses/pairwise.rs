use std::sync::Arc;

use gnn_graph::Seed;
use gnn_kernels::{Rows, Triples};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::sampled::Examples;
use super::{Batch, Sampler, SamplerState, Source};
use crate::config::ResolvedConfig;
use crate::ops::bpr_loss;
use crate::{HardNegatives, Loss, Sampling};

/// Examples as LightGCN's authors draw them: a uniform user, one of that user's items and some unseen items. An epoch has
/// as many as there are training rows.
pub(super) struct Pairwise<'a> {
    source: Source<'a>,
    /// The users who have both a seen and an unseen item.
    users: Vec<u32>,
    config: ResolvedConfig,
    seed: Seed,
}

impl<'a> Pairwise<'a> {
    pub fn new(config: &ResolvedConfig, source: Source<'a>, seed: Seed) -> Self {
        let seen = source.seen;
        let has_both = |&user: &u32| (1..seen.columns()).contains(&seen.row(user as usize).len());
        Self {
            users: (0..seen.rows() as u32).filter(has_both).collect(),
            config: config.clone(),
            source,
            seed,
        }
    }

    /// With the indices of users and items.
    fn draw(
        &self,
        count: usize,
        hard_share: f64,
        sampler_state: &SamplerState,
        seed: Seed,
    ) -> Option<Examples> {
        let (Self { source, config, .. }, mut examples, random) =
            (self, Examples::default(), &mut seed.random());
        let Examples { pairs, negatives, perturbed, .. } = &mut examples;
        for at in 0..count {
            let &user = self.users.choose(random)?;
            pairs.push([user, source.liked(user, random)?]);
            // Negatives from the batch have to wait for all of it.
            let ready = match config.sampling {
                Sampling::InBatch if at + 1 < count => 0..0,
                Sampling::InBatch => 0..count,
                _ => at..at + 1,
            };
            for user in ready.flat_map(|at| std::iter::repeat_n(pairs[at][0], config.train_negatives)) {
                negatives.push(source.unseen(user, pairs, random)?);
            }
        }
        for (at, &[user, _]) in (0..).zip(&*pairs) {
            if hard_share == 0.0 || !random.random_bool(hard_share) {
                continue;
            } else if config.hard_negatives == HardNegatives::Perturbed {
                perturbed.push(at);
            } else if let Some(item) = sampler_state.hard_negative(source.seen, user, random) {
                negatives[at as usize * config.train_negatives] = item;
            }
        }
        Some(examples)
    }
}

impl Sampler for Pairwise<'_> {
    fn batch(&mut self, epoch: u64, step: usize, sampler_state: &SamplerState) -> Option<Batch> {
        let (seen, config, seed) =
            (self.source.seen, self.config.clone(), self.seed.at(epoch).at(step as u64));
        let count = config.batch.min(seen.entries() - step * config.batch);
        let mut examples = self.draw(count, config.hard_share_in(epoch), sampler_state, seed)?;
        examples.sharpness = sampler_state.sharpness_of(examples.pairs.iter().map(|pair| pair[0]));

        let Examples { pairs, negatives, .. } = &mut examples;
        pairs
            .iter_mut()
            .map(|pair| &mut pair[1])
            .chain(&mut *negatives)
            .for_each(|item| *item += seen.rows() as u32);
        let rows = Rows::collect(self.source.nodes, pairs.as_flattened().iter().chain(&*negatives).copied());
        rows.renumber(pairs.as_flattened_mut());
        rows.renumber(negatives);
        examples.nodes = rows.members().to_vec();
        Some(Batch {
            sequences: None,
            rows: Arc::new(rows),
            pairs: examples.pairs.clone(),
            loss: Box::new(move |vectors, network| {
                let vectors = examples.perturb(vectors, seed.named("perturbed"));
                if config.loss == Loss::Bpr && network.is_none() {
                    let triples = Triples::new(vectors.dims()[0], examples.triples());
                    return bpr_loss(vectors, triples);
                }
                examples.loss(&config, vectors, network)
            }),
        })
    }

    fn skipped_users(&self) -> usize {
        let seen = self.source.seen;
        (0..seen.rows()).filter(|&user| seen.row(user).len() == seen.columns()).count()
    }
}
