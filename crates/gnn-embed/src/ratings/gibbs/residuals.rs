//! Each rating's residual, in blocks of users that are visited side by side.

use std::ops::Range;

use gnn_graph::Pattern;
use gnn_recommend::ratings::{Ratings, day_of};
use rayon::prelude::*;

use super::chains::Chains;
use super::column::Evidence;
use super::{DAYS, ITEMS, NODES, USERS};

/// A smaller block is not worth a task.
const FEWEST_RATINGS: usize = 1 << 14;
/// Each block has sums of its own for all items or days, and must have so many ratings for each to be worth them.
const RATINGS_PER_SUM: usize = 2;

/// One factor of the users, the items and the days.
pub(super) type Factor<'a> = [&'a [Chains]; 3];

pub(super) struct Residuals<'a> {
    pattern: &'a Pattern,
    blocks: Vec<Block>,
}

struct Block {
    users: Range<usize>,
    /// Each rating's position among the days.
    day_at: Vec<u32>,
    residuals: Vec<Chains>,
    evidence: Vec<Evidence>,
}

impl Block {
    /// Visits each rating with its user, item and day.
    #[inline(always)]
    fn visit(&mut self, pattern: &Pattern, mut visit: impl FnMut([usize; 3], &mut Chains)) {
        let first = pattern.offsets()[self.users.start];
        for user in self.users.clone() {
            let (items, start) = (pattern.row(user), pattern.span(user).start - first);
            let ratings = self.day_at[start..].iter().zip(&mut self.residuals[start..]);
            for (&item, (&day, residual)) in items.iter().zip(ratings) {
                visit([user, item as usize, day as usize], residual);
            }
        }
    }
}

/// What multiplies a field's number in a rating with these nodes.
#[inline(always)]
fn coefficient<const FIELD: usize>(factor: Factor, nodes: [usize; 3]) -> Chains {
    let (one, other) = ((FIELD + 1) % 3, (FIELD + 2) % 3);
    factor[one][nodes[one]] + factor[other][nodes[other]]
}

impl<'a> Residuals<'a> {
    /// Those of the predictions that `predict` makes for a user, an item and a position among the `days`.
    pub fn new(ratings: &Ratings<'a>, days: &[i64], predict: impl Fn([usize; 3]) -> Chains + Sync) -> Self {
        let pattern = ratings.pattern;
        let least = FEWEST_RATINGS.max(RATINGS_PER_SUM * pattern.columns().max(days.len()));
        // A power of two divides evenly among most numbers of threads.
        let count = 1 << (pattern.entries() / least).max(1).ilog2();
        let first_user = |block: usize| match block < count {
            true => pattern.offsets().partition_point(|&start| start < block * pattern.entries() / count),
            false => pattern.rows(),
        };
        let day_at = |entry: usize| {
            ratings.times.map_or(0, |times| days.partition_point(|&day| day < day_of(times[entry])) as u32)
        };
        let block = |at: usize| {
            let users = first_user(at)..first_user(at + 1);
            let entries = pattern.offsets()[users.start]..pattern.offsets()[users.end];
            let mut block = Block {
                users,
                day_at: entries.clone().map(day_at).collect(),
                residuals: entries.map(|entry| Chains::all(ratings.standard(entry))).collect(),
                evidence: Vec::new(),
            };
            block.visit(pattern, |nodes, residual| *residual -= predict(nodes));
            block
        };
        Self { pattern, blocks: (0..count).into_par_iter().map(block).collect() }
    }

    pub fn squares(&self) -> Chains {
        let of_block = |block: &Block| Chains::sum(block.residuals.iter().map(|&own| own * own));
        Chains::sum(self.blocks.par_iter().map(of_block).collect::<Vec<_>>().into_iter())
    }

    /// Takes in the `changes` of the field `DRAWN` in one factor, and in the same pass gathers the evidence on the field `NEXT` in another.
    pub fn advance<const DRAWN: usize, const NEXT: usize>(
        &mut self,
        (drawn, changes): (Factor, &[Chains]),
        next: Factor,
    ) -> Vec<Evidence> {
        let pattern = self.pattern;
        self.blocks.par_iter_mut().with_max_len(1).for_each(|block| {
            // With lengths that are known to be equal, one check of bounds serves all of a node's numbers.
            let next = [
                &next[USERS][..drawn[USERS].len()],
                &next[ITEMS][..drawn[ITEMS].len()],
                &next[DAYS][..drawn[DAYS].len()],
            ];
            let changes = &changes[..drawn[DRAWN].len()];
            let own = if NEXT == USERS { block.users.clone() } else { 0..next[NEXT].len() };
            let mut evidence = std::mem::take(&mut block.evidence);
            evidence.clear();
            evidence.resize(own.len(), Evidence::default());
            let sums = &mut evidence[..own.len()];
            block.visit(pattern, move |nodes, residual| {
                *residual -= coefficient::<DRAWN>(drawn, nodes) * changes[nodes[DRAWN]];
                let weight = coefficient::<NEXT>(next, nodes);
                sums[nodes[NEXT] - own.start] +=
                    Evidence { weight: weight * weight, pull: weight * *residual };
            });
            block.evidence = evidence;
        });
        if NEXT == USERS {
            return Vec::from_iter(self.blocks.iter().map(|block| &block.evidence[..])).concat();
        }
        let mut totals = vec![Evidence::default(); next[NEXT].len()];
        totals.par_chunks_mut(NODES).enumerate().for_each(|(chunk, totals)| {
            for block in &self.blocks {
                totals.iter_mut().zip(&block.evidence[chunk * NODES..]).for_each(|(sum, &own)| *sum += own);
            }
        });
        totals
    }
}

#[cfg(test)]
mod tests {
    use gnn_recommend::ratings::Scale;

    use super::*;

    #[test]
    fn blocks_give_the_evidence_of_one_plain_pass() {
        // The first and the last users have no ratings.
        let pairs =
            (1..3000_u32).flat_map(|user| (0..user % 50).map(move |nth| (user, (user + 7 * nth) % 400)));
        let pattern = Pattern::from_pairs((3002, 400), pairs).unwrap();
        let values = Vec::from_iter((0..pattern.entries()).map(|entry| (entry % 5) as f32));
        let times = Vec::from_iter((0..pattern.entries()).map(|entry| (entry % 3) as i64 * 86_400));
        let ratings =
            Ratings { pattern: &pattern, values: &values, times: Some(&times), scale: Scale::of(&values) };
        let numbers =
            |count: usize| Vec::from_iter((0..count).map(|node| Chains::all((node % 7) as f32 / 7.0)));
        let (users, items, days) = (numbers(3002), numbers(400), numbers(3));
        let factor: Factor = [&users, &items, &days];

        let mut residuals = Residuals::new(&ratings, &[0, 1, 2], |[user, ..]| users[user]);
        assert_eq!(residuals.blocks.len(), 4);
        let of_items = residuals.advance::<USERS, ITEMS>((factor, &users), factor);
        let of_users = residuals.advance::<DAYS, USERS>((factor, &[Chains::default(); 3]), factor);
        let mut expected = [vec![0.0; 3002], vec![0.0; 400]];
        for user in 0..3002 {
            for (entry, &item) in pattern.span(user).zip(pattern.row(user)) {
                let [own, other, day] =
                    [users[user], items[item as usize], days[entry % 3]].map(Chains::mean);
                let residual = ratings.standard(entry) - own - (other + day) * own;
                expected[USERS][user] += (other + day) * residual;
                expected[ITEMS][item as usize] += (own + day) * residual;
            }
        }
        for (found, expected) in [of_users, of_items].iter().zip(expected) {
            assert_eq!(found.len(), expected.len());
            found
                .iter()
                .zip(expected)
                .for_each(|(found, sum)| assert!((found.pull.mean() - sum).abs() < 1e-2));
        }
    }
}
