//! The best users for an item.

use gnn_graph::{Item, User};
use gnn_kernels::{BLOCK, TopK, inner_product};
use rayon::prelude::*;

use crate::answer::find;
use crate::cached_scores::CachedScores;
use crate::error::require;
use crate::{Error, ListOptions, Model, Notices, Recommender};

/// So many items have every user's score in memory at once.
const ITEMS_AT_ONCE: usize = 32;

/// The users that a request lets into its lists.
pub(crate) struct Audience<'a> {
    model: &'a Model,
    users: Vec<User>,
    include_seen: bool,
}

impl<'a> Audience<'a> {
    pub fn new(model: &'a Model, options: &ListOptions, notices: &mut Notices) -> Result<Self, Error> {
        let for_items = [
            ("where", !options.conditions.is_empty()),
            ("approximate", options.approximate == Some(true)),
            ("max_per", !options.max_per.is_empty()),
            ("diversity", options.diversity.is_some()),
            ("new_share", options.new_share.is_some()),
        ];
        for (name, is_given) in for_items {
            require(!is_given, &format!("`{name}` is for lists of items, and an audience is one of users"))?;
        }
        let mut is_open = vec![options.allow.is_none(); model.users.len()];
        let allowed = options.allow.as_deref().unwrap_or_default();
        for (origin, ids, opens) in
            [("the allow list", allowed, true), ("the deny list", &options.deny, false)]
        {
            let (known, unknown) = find(origin, ids, |id| model.user(id), &mut notices.warnings);
            known.iter().for_each(|user| is_open[user.index()] = opens);
            notices.unknown_in_filters.extend(unknown);
        }
        let users =
            model.customers().filter(|&user| is_open[user.index()] && model.knows_user(user)).collect();
        Ok(Self { model, users, include_seen: options.include_seen.unwrap_or(model.repeats()) })
    }

    /// The indices and scores of the best `k` users for each item.
    pub fn lists(&self, items: &[Item], k: usize) -> Vec<Vec<(u32, f32)>> {
        let list = |(item, scores): (&Item, Vec<f32>)| {
            let scored = self.users.iter().map(|user| user.0).zip(scores);
            let mut list = Vec::from_iter(
                scored.filter(|&(user, score)| score.is_finite() && self.may_get(user, *item)),
            );
            if k < list.len() {
                list.select_nth_unstable_by(k, TopK::best_first);
                list.truncate(k);
                list.shrink_to_fit();
            }
            list.sort_unstable_by(TopK::best_first);
            if let Some(rater) = self.model.rater() {
                list.iter_mut().for_each(|(_, score)| *score = rater.scale.clip(*score));
            }
            list
        };
        items.chunks(ITEMS_AT_ONCE).flat_map(|items| items.iter().zip(self.scores(items)).map(list)).collect()
    }

    fn may_get(&self, user: u32, Item(item): Item) -> bool {
        let disliked = self.model.interactions.disliked();
        (self.include_seen || !self.model.seen().contains(user, item))
            && !disliked.is_some_and(|disliked| disliked.contains(user, item))
    }

    /// For each item, each user's score. Vectors and neighbours give it without the scores of all other items.
    fn scores(&self, items: &[Item]) -> Vec<Vec<f32>> {
        let scorer = self.model.scorer.searched();
        let for_users = |score: &(dyn Fn(usize) -> f32 + Sync)| {
            self.users.par_iter().with_min_len(1 << 14).map(|user| score(user.index())).collect()
        };
        if let Some(tables) = scorer.as_dot_product() {
            let of_item = |item: &Item| {
                let (vector, bias) = (tables.item_vectors().row(item.index()), tables.bias()[item.index()]);
                for_users(&|user| {
                    let own = tables.user_vectors().row(user);
                    // This part of a distance is the same for all of one user's items, so their scores leave it out.
                    let offset = if scorer.ranks_by_distance() { inner_product(own, own) / 2.0 } else { 0.0 };
                    inner_product(own, vector) + bias - offset
                })
            };
            items.iter().map(of_item).collect()
        } else if let Some((neighbours, history)) = scorer.as_neighbourhood() {
            let of_item = |item: &Item| {
                let all = &neighbours.weights;
                let weight = |from: u32| all.position(from, item.0).map_or(0.0, |at| all.values()[at]);
                let weights = Vec::from_iter((0..all.rows() as u32).map(weight));
                let add = |sum: f32, (from, strength): (u32, f32)| sum + strength * weights[from as usize];
                for_users(&|user| history.row_entries(user).fold(neighbours.bias[item.index()], add))
            };
            items.iter().map(of_item).collect()
        } else {
            let of_block = |users: &[User]| {
                let block = CachedScores::new(scorer.recommender(), users);
                Vec::from_iter(users.iter().flat_map(|&user| block.score_items(user, items)))
            };
            let by_user: Vec<f32> = self.users.par_chunks(BLOCK).flat_map_iter(of_block).collect();
            (0..items.len())
                .map(|at| by_user.iter().skip(at).step_by(items.len()).copied().collect())
                .collect()
        }
    }
}
