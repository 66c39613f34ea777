use std::sync::Arc;

use gnn_graph::kernels::{Rows, Triples};
use gnn_graph::{Pattern, Seed, draw_untaken};
use rand::seq::IndexedRandom;

use super::{Batch, Sampler};
use crate::ops::bpr_loss;
use crate::settings::Recipe;

/// BPR as LightGCN's authors sample it: a uniform user, one of that user's items and one unseen item. An
/// epoch has as many triples as there are training rows.
pub(super) struct Bpr<'a> {
    seen: &'a Pattern,
    /// The users who have both a seen and an unseen item.
    users: Vec<u32>,
    batch: usize,
    seed: Seed,
}

impl<'a> Bpr<'a> {
    pub fn new(recipe: &Recipe, seen: &'a Pattern, seed: Seed) -> Self {
        let has_both = |&user: &u32| (1..seen.columns()).contains(&seen.row(user as usize).len());
        Self { seen, users: (0..seen.rows() as u32).filter(has_both).collect(), batch: recipe.batch, seed }
    }
}

impl Sampler for Bpr<'_> {
    fn batch(&mut self, epoch: u64, step: usize) -> Option<Batch> {
        let (seen, first_item) = (self.seen, self.seen.rows() as u32);
        let mut random = self.seed.at(epoch).at(step as u64).random();
        let draw = |_| {
            let &user = self.users.choose(&mut random)?;
            let items = seen.row(user as usize);
            let (liked, other) =
                (items.choose(&mut random)?, draw_untaken(seen.columns(), items, &mut random)?);
            Some([user, first_item + liked, first_item + other])
        };
        let examples = self.batch.min(seen.entries() - step * self.batch);
        let mut triples: Vec<[u32; 3]> = (0..examples).map(draw).collect::<Option<_>>()?;

        let rows = Rows::collect(seen.rows() + seen.columns(), triples.as_flattened().iter().copied());
        rows.renumber(triples.as_flattened_mut());
        let triples = Triples::new(rows.members().len(), triples);
        Some(Batch { rows: Arc::new(rows), examples, loss: Box::new(|vectors| bpr_loss(vectors, triples)) })
    }

    fn skipped_users(&self) -> usize {
        (0..self.seen.rows()).filter(|&user| self.seen.row(user).len() == self.seen.columns()).count()
    }

    fn hopeless_loss(&self) -> f32 {
        // Guessing scores ln 2.
        10.0 * std::f32::consts::LN_2
    }
}
