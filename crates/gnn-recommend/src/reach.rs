//! Lists and ranks from neighbours, for histories that reach few of the items. The others differ only in their bias, whose order
//! is known, so the time follows a user's neighbours and not the catalogue.

use gnn_graph::{Csr, Item, User};
use gnn_kernels::{Tile, TopK};

use crate::NeighbourScorer;

/// A scorer, and the histories of its users.
pub type Neighbourhood<'a> = (&'a NeighbourScorer, &'a Csr);

/// With more scores than this for each term, few items are reached.
const SPARSE: usize = 8;

/// The scores of one user at a time.
pub(crate) struct Reach<'a> {
    scorer: &'a NeighbourScorer,
    history: &'a Csr,
    /// NaN for an item that is not reached.
    sums: Vec<f32>,
    reached: Vec<u32>,
}

impl<'a> Reach<'a> {
    /// `None` unless these users reach few items.
    pub fn new((scorer, history): Neighbourhood<'a>, users: &[User]) -> Option<Self> {
        let touched =
            users.iter().flat_map(|user| history.row_entries(user.index())).filter(|entry| entry.1 != 0.0);
        let terms: usize = touched.map(|(item, _)| scorer.weights.span(item as usize).len()).sum();
        let items = scorer.bias.len();
        (terms * SPARSE < items * Tile::lanes_for(users.len())).then(|| Self {
            scorer,
            history,
            sums: vec![f32::NAN; items],
            reached: Vec::new(),
        })
    }

    /// Turns to this user. The sums have the bits of those over all items.
    pub fn score(&mut self, user: User) {
        self.reached.drain(..).for_each(|item| self.sums[item as usize] = f32::NAN);
        for (touched, strength) in self.history.row_entries(user.index()).filter(|entry| entry.1 != 0.0) {
            for (item, weight) in self.scorer.weights.row_entries(touched as usize) {
                let sum = &mut self.sums[item as usize];
                if sum.is_nan() {
                    *sum = self.scorer.bias[item as usize];
                    self.reached.push(item);
                }
                *sum += strength * weight;
            }
        }
    }

    fn is_reached(&self, item: u32) -> bool {
        !self.sums[item as usize].is_nan()
    }

    fn scored(&self, item: u32) -> (u32, f32) {
        (item, if self.is_reached(item) { self.sums[item as usize] } else { self.scorer.bias[item as usize] })
    }

    /// The best `k` items that are neither `hidden`, which rise, nor `excluded`.
    pub fn best(&self, k: usize, hidden: &[u32], excluded: &[bool]) -> Vec<(u32, f32)> {
        let is_open =
            |item: &u32| excluded.get(*item as usize) != Some(&true) && hidden.binary_search(item).is_err();
        let others = self.scorer.by_bias().iter().map(|other| other.0).filter(|&item| !self.is_reached(item));
        let candidates = self.reached.iter().copied().filter(is_open).chain(others.filter(is_open).take(k));
        let mut best = Vec::from_iter(candidates.map(|item| self.scored(item)).filter(is_listable));
        if k < best.len() {
            best.select_nth_unstable_by(k, TopK::best_first);
            best.truncate(k);
        }
        best.sort_unstable_by(TopK::best_first);
        best
    }

    /// The ranks, from 1 and rising, of those `targets` that have a score, among the items that are not `hidden`.
    pub fn ranks(&self, targets: &[Item], hidden: &[u32]) -> Vec<u32> {
        let mut targets = Vec::from_iter(targets.iter().map(|item| self.scored(item.0)).filter(is_listable));
        targets.sort_unstable_by(TopK::best_first);
        // Every item is first counted at its bias. This corrects that, from each target on.
        let mut changes = vec![0_i64; targets.len() + 1];
        let mut count = |item: (u32, f32), change: i64| {
            changes[targets.partition_point(|target| TopK::best_first(target, &item).is_le())] += change;
        };
        let at_bias = |item: u32| (item, self.scorer.bias[item as usize]);
        hidden.iter().for_each(|&item| count(at_bias(item), -1));
        for &item in self.reached.iter().filter(|item| hidden.binary_search(item).is_err()) {
            count(at_bias(item), -1);
            count(self.scored(item), 1);
        }
        let rank = |correction: &mut i64, (target, change): (&(u32, f32), i64)| {
            *correction += change;
            let by_bias =
                self.scorer.by_bias().partition_point(|other| TopK::best_first(other, target).is_lt());
            Some((1 + by_bias as i64 + *correction) as u32)
        };
        targets.iter().zip(changes).scan(0, rank).collect()
    }
}

fn is_listable(&(_, score): &(u32, f32)) -> bool {
    score > f32::NEG_INFINITY
}

#[cfg(test)]
mod tests {
    use gnn_graph::{Pattern, Seed};
    use rand::RngExt;

    use super::*;
    use crate::Recommender;

    #[test]
    fn lists_and_ranks_are_those_of_sorting_every_score() {
        let (mut random, items) = (Seed::new(1).random(), 400);
        let mut matrix = |rows: usize, each: usize| {
            let pairs = Vec::from_iter(
                (0..rows * each).map(|at| ((at / each) as u32, random.random_range(0..items))),
            );
            let pattern = Pattern::from_pairs((rows, items as usize), pairs.into_iter()).unwrap();
            Csr::on(&pattern, Some((0..pattern.entries()).map(|at| (1 + at % 3) as f32).collect()))
        };
        let scorer = NeighbourScorer::new(matrix(100, 6), matrix(items as usize, 5)).unwrap();
        let (users, all) = (Vec::from_iter((0..100).map(User)), Vec::from_iter((0..items).map(Item)));
        let (mut reach, excluded) = (Reach::new((&scorer, &scorer.history), &users).unwrap(), [true; 50]);
        for user in users {
            let hidden = scorer.history.row(user.index());
            let mut sorted = Vec::from_iter((0..).zip(scorer.score_items(user, &all)).filter(is_listable));
            sorted.retain(|item| !hidden.contains(&item.0));
            sorted.sort_by(TopK::best_first);
            reach.score(user);
            let targets =
                Vec::from_iter(all.iter().copied().step_by(7).filter(|item| !hidden.contains(&item.0)));
            let ranks = (1..).zip(&sorted).filter(|(_, item)| item.0 % 7 == 0).map(|(rank, _)| rank);
            assert_eq!(reach.ranks(&targets, hidden), Vec::from_iter(ranks));
            sorted.retain(|item| item.0 >= 50);
            assert_eq!(reach.best(60, hidden, &excluded), sorted[..60]);
        }
    }
}
