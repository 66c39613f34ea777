//! Where examples and negatives are drawn from.

use gnn_graph::relations::RelationGraph;
use gnn_graph::{Pattern, Random, draw_untaken};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Sampling;

/// By popularity, an item is drawn in proportion to its number of users to this power.
pub(crate) const POPULARITY_EXPONENT: f64 = 0.75;
/// After so many draws that the user has touched, a negative is uniform.
const ATTEMPTS: usize = 8;

/// The training rows.
pub(crate) struct Source<'a> {
    pub seen: &'a Pattern,
    /// The rows of the table of vectors.
    pub nodes: usize,
    /// Whether an item without users can be listed, and so must not be trained as a negative alone.
    spares_new_items: bool,
    sampling: Sampling,
    /// From 0, the running total of the rows' weights, if they have any.
    row_totals: Option<Vec<f64>>,
    /// The running total of the items' weights as negatives.
    item_totals: Vec<f64>,
    /// The negatives at equal steps through that weight, which shorten a search. The steps are a power of two, to be exact.
    signposts: Vec<u32>,
}

fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    values
        .map(|value| {
            total += value;
            total
        })
        .collect()
}

fn signposts(totals: &[f64]) -> Vec<u32> {
    let (steps, mut item) = (totals.len().next_power_of_two(), 0);
    let Some((whole, earlier)) = totals.split_last() else { return Vec::new() };
    let at = |step: usize| {
        let point = step as f64 / steps as f64 * whole;
        item += earlier[item..].iter().take_while(|&&total| total <= point).count();
        item as u32
    };
    (0..=steps).map(at).collect()
}

impl<'a> Source<'a> {
    pub fn new(seen: &'a Pattern, weights: Option<&[f32]>, sampling: Sampling) -> Self {
        let exponent = if sampling == Sampling::Uniform { 0.0 } else { POPULARITY_EXPONENT };
        let as_negative = |count: u32| if count == 0 { 0.0 } else { f64::from(count).powf(exponent) };
        let item_totals = running_totals(seen.column_counts().into_iter().map(as_negative));
        Self {
            signposts: signposts(&item_totals),
            row_totals: weights
                .map(|weights| running_totals([0.0].iter().chain(weights).map(|&weight| weight.into()))),
            item_totals,
            nodes: seen.rows() + seen.columns(),
            spares_new_items: false,
            seen,
            sampling,
        }
    }

    /// The same within a typed graph.
    pub fn among(self, graph: &RelationGraph) -> Self {
        Self { nodes: graph.nodes(), spares_new_items: true, ..self }
    }

    pub fn is_weighted(&self) -> bool {
        self.row_totals.is_some()
    }

    /// Shows each entry once, or with weights about in proportion to its own, as often in all as there are rows.
    pub fn for_epoch(&self, random: &mut Random, mut take: impl FnMut(usize)) {
        let Some(totals) = &self.row_totals else { return (0..self.seen.entries()).for_each(take) };
        let (rows, shift) = (self.seen.entries(), random.random::<f64>());
        let before = |total: f64| ((total / totals[rows] * rows as f64 + shift) as usize).min(rows);
        for (entry, totals) in totals.windows(2).enumerate() {
            (before(totals[0])..before(totals[1])).for_each(|_| take(entry));
        }
    }

    /// One of a user's items, by weight.
    pub fn liked(&self, user: u32, random: &mut Random) -> Option<u32> {
        let (items, span) = (self.seen.row(user as usize), self.seen.span(user as usize));
        let Some(totals) = &self.row_totals else { return items.choose(random).copied() };
        let point = totals[span.start] + random.random::<f64>() * (totals[span.end] - totals[span.start]);
        items.get(totals[span].partition_point(|&total| total <= point).saturating_sub(1)).copied()
    }

    /// The negative at a share, below 1, of the way through all that may be drawn. `batch` has users and items.
    pub fn item_at(&self, share: f64, batch: &[[u32; 2]]) -> u32 {
        if self.sampling == Sampling::InBatch {
            return batch[((share * batch.len() as f64) as usize).min(batch.len() - 1)][1];
        }
        let (totals, steps) = (&self.item_totals, self.signposts.len() - 1);
        let (point, step) =
            (share * totals[totals.len() - 1], ((share * steps as f64) as usize).min(steps - 1));
        let [first, last] = [step, step + 1].map(|step| self.signposts[step]);
        first + totals[first as usize..last as usize].partition_point(|&total| total <= point) as u32
    }

    /// Every item that may be drawn.
    pub fn negatives(&self) -> impl Iterator<Item = u32> {
        let before = std::iter::once(&0.0).chain(&self.item_totals);
        (0..)
            .zip(self.item_totals.iter().zip(before))
            .filter(|(_, (total, before))| total > before)
            .map(|item| item.0)
    }

    /// Appends a negative from each of so many equal slices of the total weight, which varies less than independent draws.
    pub fn draw_spread(&self, count: usize, batch: &[[u32; 2]], random: &mut Random, items: &mut Vec<u32>) {
        let share = |slice: usize| (slice as f64 + f64::from(random.random::<f32>())) / count as f64;
        items.extend((0..count).map(share).map(|share| self.item_at(share, batch)));
    }

    /// A negative that the user has not touched, if there is one.
    pub fn unseen(&self, user: u32, batch: &[[u32; 2]], random: &mut Random) -> Option<u32> {
        let attempts =
            if self.sampling == Sampling::Uniform && !self.spares_new_items { 0 } else { ATTEMPTS };
        let drawn = (0..attempts)
            .map(|_| self.item_at(random.random(), batch))
            .find(|&item| !self.seen.contains(user, item));
        drawn.or_else(|| draw_untaken(self.seen.columns(), self.seen.row(user as usize), random))
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Seed;

    use super::*;

    /// User 0 has the items 0 and 1, sixteen more have item 2, and one has item 3. No one has item 4.
    fn seen() -> Pattern {
        Pattern::from_pairs(
            (18, 5),
            [(0, 0), (0, 1), (17, 3)].into_iter().chain((1..17).map(|user| (user, 2))),
        )
        .unwrap()
    }

    fn shares(mut draw: impl FnMut(&mut Random) -> Option<u32>) -> [f64; 5] {
        let (mut shares, random) = ([0.0; 5], &mut Seed::new(1).random());
        (0..20_000).for_each(|_| shares[draw(random).unwrap() as usize] += 1.0 / 20_000.0);
        shares
    }

    #[track_caller]
    fn assert_near(found: [f64; 5], expected: [f64; 5]) {
        let is_near = |(found, expected): (&f64, f64)| {
            (found - expected).abs() < 0.015 && (expected > 0.0 || *found == 0.0)
        };
        assert!(found.iter().zip(expected).all(is_near), "{found:?}");
    }

    #[test]
    fn negatives_follow_their_distribution_and_are_never_the_users_own() {
        let (seen, batch) = (seen(), [[0, 0], [1, 2], [17, 3], [17, 3], [17, 3]]);
        let drawn = |sampling| {
            let source = Source::new(&seen, None, sampling);
            shares(|random| source.unseen(0, &batch, random))
        };
        assert_near(drawn(Sampling::Uniform), [0.0, 0.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0]);
        assert_near(drawn(Sampling::Popularity), [0.0, 0.0, 8.0 / 9.0, 1.0 / 9.0, 0.0]);
        assert_near(drawn(Sampling::InBatch), [0.0, 0.0, 0.25, 0.75, 0.0]);
    }

    #[test]
    fn signposts_lead_to_the_item_that_a_plain_search_finds() {
        let pairs = (0..37).flat_map(|item| (0..item * item % 11 * (item % 3)).map(move |user| (user, item)));
        let seen = Pattern::from_pairs((30, 40), pairs).unwrap();
        let source = Source::new(&seen, None, Sampling::Popularity);
        let totals = &source.item_totals;
        for share in (0..4096).map(|step| f64::from(step) / 4096.0) {
            let item = totals.iter().position(|&total| total > share * totals[39]).unwrap();
            assert_eq!(source.item_at(share, &[]) as usize, item, "{share}");
        }
    }

    #[test]
    fn rows_are_drawn_by_their_weights() {
        let (seen, mut weights) = (seen(), vec![1.0; 19]);
        (weights[0], weights[1], weights[18]) = (0.5, 1.5, 20.0);
        let source = Source::new(&seen, Some(&weights), Sampling::Uniform);
        assert_near(shares(|random| source.liked(0, random)), [0.25, 0.75, 0.0, 0.0, 0.0]);
        let mut counts = [0; 5];
        source.for_epoch(&mut Seed::new(1).random(), |entry| counts[seen.indices()[entry] as usize] += 1);
        assert_eq!((counts[0] + counts[1], counts[2], counts[3]), (1, 8, 10));
    }
}
