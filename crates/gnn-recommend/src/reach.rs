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
    sums: Vec<f32>,
    is_reached: Vec<bool>,
    reached: Vec<u32>,
}

impl<'a> Reach<'a> {
    /// `None` unless these users reach few items, or there is only one, for whom a tile's lanes would go to waste.
    pub fn new((scorer, history): Neighbourhood<'a>, users: &[User]) -> Option<Self> {
        let touched =
            users.iter().flat_map(|user| history.row_entries(user.index())).filter(|entry| entry.1 != 0.0);
        let terms: usize = touched.map(|(item, _)| scorer.weights.span(item as usize).len()).sum();
        let items = scorer.bias.len();
        (users.len() == 1 || terms * SPARSE < items * Tile::lanes_for(users.len())).then(|| Self {
            scorer,
            history,
            sums: scorer.bias.to_vec(),
            is_reached: vec![false; items],
            reached: Vec::new(),
        })
    }

    /// Turns to this user. The sums have the bits of those over all items.
    pub fn score(&mut self, user: User) {
        let (bias, sums, is_reached) = (&self.scorer.bias, &mut self.sums[..], &mut self.is_reached[..]);
        for item in self.reached.drain(..).map(|item| item as usize) {
            (sums[item], is_reached[item]) = (bias[item], false);
        }
        for (touched, strength) in self.history.row_entries(user.index()).filter(|entry| entry.1 != 0.0) {
            let mut count = self.reached.len();
            self.reached.resize(count + self.scorer.weights.span(touched as usize).len(), 0);
            let reached = &mut self.reached[..];
            // A branch on whether an item is new would often be mispredicted.
            for (item, weight) in self.scorer.weights.row_entries(touched as usize) {
                sums[item as usize] += strength * weight;
                reached[count] = item;
                count += usize::from(!std::mem::replace(&mut is_reached[item as usize], true));
            }
            self.reached.truncate(count);
        }
    }

    fn scored(&self, item: u32) -> (u32, f32) {
        (item, self.sums[item as usize])
    }

    /// The best `k` items that are neither `hidden`, which rise, nor `excluded`.
    pub fn best(&self, k: usize, hidden: &[u32], excluded: &[bool]) -> Vec<(u32, f32)> {
        let is_allowed = |item: &u32| excluded.get(*item as usize) != Some(&true);
        let others =
            self.scorer.by_bias().iter().map(|other| other.0).filter(|&item| !self.is_reached[item as usize]);
        let others = others.filter(|item| is_allowed(item) && hidden.binary_search(item).is_err()).take(k);
        let candidates = self.reached.iter().copied().filter(is_allowed).chain(others);
        let mut best = Vec::from_iter(candidates.map(|item| self.scored(item)).filter(is_listable));
        let keep = |best: &mut Vec<_>, count: usize| {
            if count < best.len() {
                best.select_nth_unstable_by(count, TopK::best_first);
                best.truncate(count);
            }
        };
        // Looking for an item among the hidden ones costs more than ranking it.
        keep(&mut best, k.saturating_add(hidden.len()));
        best.retain(|item| hidden.binary_search(&item.0).is_err());
        keep(&mut best, k);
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
