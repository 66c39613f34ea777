//! Personalised PageRank on the user-item graph, as a recommender.

use std::sync::Arc;

use gnn_graph::{Csr, Item, Pattern, User};
use gnn_kernels::{Lanes, PANEL, panel_product};

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{Error, FoldIn, FoldInContext, Histories, Recommender, Scores};

/// The error of the scores, as a share of their size, at which iteration stops.
const TOLERANCE: f64 = 1e-5;

/// Scores an item by its PageRank, for walks that jump back to the user. It has no trained weights, and each user
/// costs a few passes over all interactions.
#[derive(Clone, Debug, PartialEq)]
pub struct PageRankScorer {
    by_user: Pattern,
    by_item: Pattern,
    /// One over each user's and each item's degree.
    shares: [Vec<f32>; 2],
    damping: f32,
}

impl PageRankScorer {
    /// `damping` is the chance that a walk goes on, from 0.01 to 0.99.
    pub fn new(seen: Pattern, damping: f32) -> Result<Self, Error> {
        require((0.01..=0.99).contains(&damping), "the damping is not between 0.01 and 0.99")?;
        let by_item = seen.transposed();
        let shares = [&seen, &by_item]
            .map(|side| (0..side.rows()).map(|row| (side.row(row).len().max(1) as f32).recip()).collect());
        Ok(Self { by_user: seen, by_item, shares, damping })
    }

    /// The chance that a walk goes on.
    pub fn damping(&self) -> f32 {
        self.damping
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        Ok(Self::new(file.seen().clone(), file.number("damping")?)?.into())
    }

    /// The items' scores x solve x = b + d²·Sx, where b comes from the first step and S is two steps. S has its
    /// eigenvalues in [0, 1], so Chebyshev's iteration (Saad, 2003, section 12.3) needs a fraction of the passes
    /// that power iteration would. Everything is held divided by the item's degree.
    fn solve<V>(&self, history: &Csr<V>, users: &[User]) -> Vec<Lanes<f32>> {
        let ([of_user, of_item], d) = (&self.shares, f64::from(self.damping));
        let (centre, radius) = (1.0 - d * d / 2.0, d * d / 2.0);
        let mut first = Lanes::panel(self.items());
        for (lane, user) in users.iter().enumerate() {
            let own = history.row(user.index());
            for item in own.iter().map(|&item| item as usize) {
                first[item].0[lane] = ((1.0 - d) * d) as f32 * (own.len() as f32).recip() * of_item[item];
            }
        }
        let mut current: Vec<_> = first.iter().map(|&first| first * centre.recip() as f32).collect();
        let (mut before, mut at_users) = (Lanes::panel(self.items()), Lanes::panel(self.users()));
        let mut ratio = radius / centre;
        // One more than the bound asks for, since unseen items have only the small part of the scores.
        for _ in 0..((2.0 / TOLERANCE).ln() / (centre / radius).acosh()).ceil() as usize {
            let next_ratio = (2.0 * centre / radius - ratio).recip();
            let (momentum, pace, twice) =
                ((next_ratio * ratio) as f32, (2.0 * next_ratio / radius) as f32, (d * d) as f32);
            panel_product(
                &self.by_user,
                &current,
                &mut at_users,
                |_, _, _| 1.0,
                |user, sum, _| sum * of_user[user],
            );
            panel_product(
                &self.by_item,
                &at_users,
                &mut before,
                |_, _, _| 1.0,
                |item, sum, before| {
                    let rest = first[item] + sum * (twice * of_item[item]) - current[item];
                    current[item] + (current[item] - before) * momentum + rest * pace
                },
            );
            std::mem::swap(&mut before, &mut current);
            ratio = next_ratio;
        }
        current
    }

    /// The scores of users with these histories.
    fn score_histories<V>(&self, history: &Csr<V>, users: &[User], scores: &mut Scores) {
        let panels: Vec<_> = users.chunks(PANEL).map(|users| self.solve(history, users)).collect();
        let mut all = Vec::with_capacity(self.items() * users.len());
        for item in 0..self.items() {
            let degree = self.by_item.row(item).len() as f32;
            let score = |share: f32| if degree > 0.0 { (share * degree).max(0.0) } else { f32::NEG_INFINITY };
            all.extend(panels.iter().flat_map(|panel| panel[item].0).take(users.len()).map(score));
        }
        scores.push(&all);
    }
}

impl Recommender for PageRankScorer {
    fn users(&self) -> usize {
        self.by_user.rows()
    }

    fn items(&self) -> usize {
        self.by_item.rows()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_histories(&self.by_user, users, scores);
    }
}

impl StoredScorer for PageRankScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.list("damping", vec![self.damping]);
        "pagerank"
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        Ok(Box::new(self))
    }

    fn knows(&self, item: Item) -> bool {
        !self.by_item.row(item.index()).is_empty()
    }
}

impl FoldIn for Arc<PageRankScorer> {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        Ok(Box::new(ForHistories { scorer: self, history: histories.into_weights() }))
    }

    /// Walks are symmetric up to the degrees, so one pass back from the item gives every part.
    fn contributions(&self, history: &Csr, item: Item) -> Result<Option<Vec<f32>>, Error> {
        let own = Vec::from_iter(history.row(0).iter().copied().map(Item));
        let back = ForHistories { scorer: self, history: super::only(item, self.items()) }
            .score_items(User(0), &own);
        let degree = |item: Item| self.by_item.row(item.index()).len() as f32;
        let share = degree(item) / own.len() as f32;
        Ok(Some(
            own.iter().zip(back).map(|(&own, back)| share * back.max(0.0) / degree(own).max(1.0)).collect(),
        ))
    }
}

/// The scorer for users with other histories.
struct ForHistories<'a> {
    scorer: &'a PageRankScorer,
    history: Csr,
}

impl Recommender for ForHistories<'_> {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.scorer.score_histories(&self.history, users, scores);
    }
}
