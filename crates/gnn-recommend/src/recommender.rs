use std::sync::Arc;

use gnn_graph::{Item, User};
use gnn_kernels::{BLOCK, DotScorer, QuantizedPrefilter, Tile};

use crate::error::require;
use crate::lazy_cache::LazyCache;
use crate::reach::Neighbourhood;
use crate::{Error, List, Table};

/// Anything that scores items for users. Higher is better; minus infinity means "never".
///
/// Callers pass only indices below [`users`](Self::users) and [`items`](Self::items).
pub trait Recommender: Send + Sync {
    /// The number of users.
    fn users(&self) -> usize;

    /// The number of items.
    fn items(&self) -> usize;

    /// Gives `scores` every item's score for a block of users, in the order of the items.
    fn score_block(&self, users: &[User], scores: &mut Scores);

    /// One user's scores for some items, equal to those of [`score_block`](Self::score_block).
    /// Override it if that can be done without scoring every item.
    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        let mut all = Vec::with_capacity(self.items());
        let mut keep = |tile: Tile| all.extend(tile.scores.iter().step_by(tile.lanes));
        self.score_block(&[user], &mut Scores::new(1, &mut keep));
        items.iter().map(|item| all.get(item.index()).copied().unwrap_or(f32::NEG_INFINITY)).collect()
    }

    /// The two tables, if the scores are exactly theirs. Lists are then found faster.
    fn as_dot_product(&self) -> Option<&DotProduct> {
        None
    }

    /// For each of a block of users, some items with their scores that outrank all others, if those are quick to find. A list that
    /// they fill needs no other score.
    fn leading_items(&self, _users: &[User]) -> Option<Vec<List>> {
        None
    }

    /// The neighbours and the histories, if the scores are exactly theirs.
    fn as_neighbourhood(&self) -> Option<Neighbourhood<'_>> {
        None
    }
}

/// Takes in the scores of a block of users, some items at a time, so that users × items never exists.
pub struct Scores<'a> {
    users: usize,
    next_item: usize,
    receive: &'a mut dyn FnMut(Tile),
}

impl<'a> Scores<'a> {
    pub(crate) fn new(users: usize, receive: &'a mut dyn FnMut(Tile)) -> Self {
        Self { users, next_item: 0, receive }
    }

    /// Takes the scores of the next items: for each item in turn, one score for each user of the block.
    pub fn push(&mut self, scores: &[f32]) {
        let lanes = Tile::lanes_for(self.users);
        let mut padded = Vec::new();
        for items in scores.chunks(self.users * Tile::ITEMS) {
            padded.clear();
            for item in items.chunks_exact(self.users) {
                padded.extend_from_slice(item);
                padded.resize(padded.len().next_multiple_of(lanes), 0.0);
            }
            (self.receive)(Tile { first_item: self.next_item, lanes, scores: &mut padded });
            self.next_item += items.len() / self.users;
        }
    }
}

/// A recommender whose score is a user's vector · an item's vector + that item's bias.
#[derive(Clone, Debug, PartialEq)]
pub struct DotProduct {
    users: Table,
    items: Table,
    bias: Arc<[f32]>,
    prefilter: LazyCache<Option<QuantizedPrefilter>>,
}

impl DotProduct {
    /// From equally wide tables with a row for each user and each item, and a bias for each item.
    pub fn new(users: Table, items: Table, bias: Vec<f32>) -> Result<Self, Error> {
        require(users.width() == items.width(), "the user and item vectors differ in width")?;
        require(bias.len() == items.rows(), "there is not one bias for each item")?;
        Ok(Self { users, items, bias: bias.into(), prefilter: LazyCache::default() })
    }

    /// Gives each of so many users the items' totals as scores, and never lists an item whose total is 0.
    pub fn of_totals(users: usize, totals: &[f32]) -> Result<Self, Error> {
        let bias = totals.iter().map(|&total| if total == 0.0 { f32::NEG_INFINITY } else { total });
        Self::new(Table::new([], users, 0)?, Table::new([], totals.len(), 0)?, bias.collect())
    }

    /// The same items, without a copy, for other users.
    pub(crate) fn with_users(&self, users: Table) -> Result<Self, Error> {
        require(users.width() == self.items.width(), "the user and item vectors differ in width")?;
        Ok(Self { users, ..self.clone() })
    }

    /// The same with so many items in all, of which the further ones are never listed.
    pub(crate) fn grown(&self, items: usize) -> Self {
        let mut bias = self.bias.to_vec();
        bias.resize(items, f32::NEG_INFINITY);
        let items = self.items.grown(items, &vec![0.0; self.items.width()]);
        Self { users: self.users.clone(), items, bias: bias.into(), prefilter: LazyCache::default() }
    }

    /// The users' vectors.
    pub fn user_vectors(&self) -> &Table {
        &self.users
    }

    /// The items' vectors.
    pub fn item_vectors(&self) -> &Table {
        &self.items
    }

    /// The items' biases.
    pub fn bias(&self) -> &[f32] {
        &self.bias
    }

    /// Whether the scores are more than the biases.
    pub(crate) fn has_vectors(&self) -> bool {
        self.items.width() > 0
    }

    /// The items' prefilter, once this call and those before it have had enough users to repay its making.
    pub(crate) fn prefilter_for(&self, users: usize) -> Option<&QuantizedPrefilter> {
        // A call for one user reads the whole table, as one for a block does.
        let demand = users.next_multiple_of(BLOCK);
        let make = || QuantizedPrefilter::new(self.items.values(), &self.bias, self.items.width());
        self.prefilter.after(demand, QuantizedPrefilter::WORTHWHILE, make)?.as_ref()
    }

    /// Scores a block, and lets `add` change each tile on its way.
    pub(crate) fn score_block_plus(
        &self,
        users: &[User],
        scores: &mut Scores,
        mut add: impl FnMut(&mut Tile),
    ) {
        self.scorer(users).scan(self.items.values(), &self.bias, &mut |mut tile| {
            add(&mut tile);
            (scores.receive)(tile);
        });
    }

    fn scorer(&self, users: &[User]) -> DotScorer {
        DotScorer::new(users.iter().map(|user| self.users.row(user.index())), self.users.width())
    }
}

impl Recommender for DotProduct {
    fn users(&self) -> usize {
        self.users.rows()
    }

    fn items(&self) -> usize {
        self.items.rows()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.scorer(users).scan(self.items.values(), &self.bias, scores.receive);
    }

    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        let vectors = self.items.gathered(items.iter().map(|item| item.index()));
        let bias: Vec<f32> = items.iter().map(|item| self.bias[item.index()]).collect();
        let mut scores = Vec::with_capacity(items.len());
        self.scorer(&[user])
            .scan(&vectors, &bias, &mut |tile| scores.extend(tile.scores.iter().step_by(tile.lanes)));
        scores
    }

    fn as_dot_product(&self) -> Option<&DotProduct> {
        Some(self)
    }
}
