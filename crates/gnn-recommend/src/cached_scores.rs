use gnn_graph::{Item, User};

use crate::{Recommender, Scores};

/// One block's scores, kept for a recommender that cannot score a few items without scoring them all.
pub(crate) struct CachedScores<'a> {
    of: &'a dyn Recommender,
    users: &'a [User],
    /// For each item, a score for each user.
    pub scores: Vec<f32>,
}

impl<'a> CachedScores<'a> {
    /// Gives `work` a recommender that answers quickly for this block of users, and for no other.
    pub fn with<T>(
        of: &'a dyn Recommender,
        users: &'a [User],
        work: impl FnOnce(&dyn Recommender) -> T,
    ) -> T {
        if of.as_dot_product().is_some() { work(of) } else { work(&Self::new(of, users)) }
    }

    pub fn new(of: &'a dyn Recommender, users: &'a [User]) -> Self {
        let mut scores = Vec::with_capacity(of.items() * users.len());
        of.score_block(
            users,
            &mut Scores::new(users.len(), &mut |tile| {
                tile.scores
                    .chunks_exact(tile.lanes)
                    .for_each(|item| scores.extend_from_slice(&item[..users.len()]));
            }),
        );
        Self { of, users, scores }
    }
}

impl Recommender for CachedScores<'_> {
    fn users(&self) -> usize {
        self.of.users()
    }

    fn items(&self) -> usize {
        self.of.items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        assert_eq!(users, self.users);
        scores.push(&self.scores);
    }

    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        let lane = self.users.iter().position(|&known| known == user).expect("the user is in the block");
        let score = |item: &Item| self.scores.get(item.index() * self.users.len() + lane).copied();
        items.iter().map(|item| score(item).unwrap_or(f32::NEG_INFINITY)).collect()
    }
}
