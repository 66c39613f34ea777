//! The best users for an item.

use gnn_graph::{Item, User};
use gnn_kernels::{BLOCK, TopK, inner_product};
use rayon::prelude::*;

use crate::answer::find;
use crate::cached_scores::CachedScores;
use crate::error::require;
use crate::{DotProduct, Error, ListOptions, Model, Notices, Recommender, Table};

/// So many items have every user's score in memory at once.
const ITEMS_AT_ONCE: usize = 32;
/// At most so many items tell how a user's scores are spread.
const SAMPLED_ITEMS: usize = 1024;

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

    /// For each item, each user's score.
    fn scores(&self, items: &[Item]) -> Vec<Vec<f32>> {
        let (model, scorer) = (self.model, self.model.scorer.searched());
        let for_users = |score: &(dyn Fn(User) -> f32 + Sync)| {
            self.users.par_iter().with_min_len(1 << 14).map(|&user| score(user)).collect()
        };
        if let Some(tables) = scorer.as_dot_product().filter(|_| model.rater().is_none()) {
            let spreads = model.spreads(tables);
            let of_item = |item: &Item| {
                let (vector, bias) = (tables.item_vectors().row(item.index()), tables.bias()[item.index()]);
                let score =
                    |user: User| inner_product(tables.user_vectors().row(user.index()), vector) + bias;
                for_users(&|user| model.affinity(user, score(user), spreads[user.index()]))
            };
            items.iter().map(of_item).collect()
        } else if let Some((neighbours, history)) = scorer.as_neighbourhood() {
            // A sum over a history has one scale for all users, and grows with their activity.
            let of_item = |item: &Item| {
                let all = &neighbours.weights;
                let weight = |from: u32| all.position(from, item.0).map_or(0.0, |at| all.values()[at]);
                let weights = Vec::from_iter((0..all.rows() as u32).map(weight));
                let add = |sum: f32, (from, strength): (u32, f32)| sum + strength * weights[from as usize];
                for_users(&|user| history.row_entries(user.index()).fold(neighbours.bias[item.index()], add))
            };
            items.iter().map(of_item).collect()
        } else {
            let of_block = |users: &[User]| {
                let block = CachedScores::new(scorer.recommender(), users);
                let of_user = |(&user, spread): (&User, Spread)| {
                    block
                        .score_items(user, items)
                        .into_iter()
                        .map(move |score| model.affinity(user, score, spread))
                };
                Vec::from_iter(
                    users.iter().zip(Spread::of_block(&block.scores, users.len())).flat_map(of_user),
                )
            };
            let by_user: Vec<f32> = self.users.par_chunks(BLOCK).flat_map_iter(of_block).collect();
            (0..items.len())
                .map(|at| by_user.iter().skip(at).step_by(items.len()).copied().collect())
                .collect()
        }
    }
}

/// The mean and the standard deviation of one user's scores.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    mean: f32,
    deviation: f32,
}

impl Spread {
    /// `scores` has, for each item, a score for each of so many users.
    fn of_block(scores: &[f32], users: usize) -> Vec<Self> {
        let mut sums = vec![[0.0_f64; 3]; users];
        for item in scores.chunks_exact(users) {
            for ([count, sum, squares], &score) in sums.iter_mut().zip(item).filter(|own| own.1.is_finite()) {
                (*count, *sum, *squares) =
                    (*count + 1.0, *sum + f64::from(score), *squares + f64::from(score).powi(2));
            }
        }
        let spread = |[count, sum, squares]: [f64; 3]| {
            let mean = sum / count;
            Self { mean: mean as f32, deviation: (squares / count - mean * mean).max(0.0).sqrt() as f32 }
        };
        sums.into_iter().map(spread).collect()
    }
}

impl Model {
    /// A score in a form that compares between users, as a predicted rating does already. Most losses leave each user's scale free,
    /// and ignore that a busy user is likelier to take any item.
    fn affinity(&self, user: User, score: f32, Spread { mean, deviation }: Spread) -> f32 {
        if self.rater().is_some() {
            return score;
        }
        let standard = if deviation > 0.0 { (score - mean) / deviation } else { 0.0 };
        standard + (self.seen().row(user.index()).len() as f32).ln()
    }

    /// Each user's, over evenly spaced items.
    fn spreads(&self, tables: &DotProduct) -> &[Spread] {
        let cache = &self.item_cache().spreads;
        cache.get_or_make(|| {
            let known = Vec::from_iter((0..tables.items()).filter(|&item| tables.bias()[item].is_finite()));
            let sample = || known.iter().copied().step_by(known.len().div_ceil(SAMPLED_ITEMS).max(1));
            let vectors = tables.item_vectors().gathered(sample());
            let sampled =
                Table::new(vectors, sample().count(), tables.item_vectors().width()).and_then(|items| {
                    DotProduct::new(
                        tables.user_vectors().clone(),
                        items,
                        sample().map(|item| tables.bias()[item]).collect(),
                    )
                });
            let sampled = sampled.expect("the sample's vectors are as wide as the users'");
            let of_block =
                |users: &[User]| Spread::of_block(&CachedScores::new(&sampled, users).scores, users.len());
            let users = Vec::from_iter((0..tables.users() as u32).map(User));
            users.par_chunks(BLOCK).flat_map_iter(of_block).collect()
        })
    }
}
