//! How likely a user is to take one of their own items again.

use gnn_data::Interactions;
use gnn_graph::Csr;
use rayon::prelude::*;

use crate::Clock;
use crate::clock::extent;

/// Weighs a pair by its recent events, and by whether its item is due again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repeats {
    /// The half-life of an event, as an [age](Clock::age).
    pub fade: f32,
    /// The share of its weight that a pair lacks just after an event. That loss halves with every half of the item's usual interval.
    pub wait: f32,
}

/// What [`Repeats`] needs to know of all users.
#[derive(Debug)]
pub struct Intervals {
    clock: Clock,
    /// For each item, the mean days between a user's events with it, or 0.
    days: Vec<f32>,
}

impl Intervals {
    /// Of rows that have times.
    pub fn new(rows: &Interactions) -> Self {
        let (clock, mut sums) = (Clock::new(rows), vec![(0.0, 0.0_f32); rows.pattern().columns()]);
        for repeats in rows.repeats().chunk_by(|one, next| one.0 == next.0) {
            let entry = repeats[0].0;
            let (first, last, count) = extent(clock.events(rows, entry));
            let sum = &mut sums[rows.pattern().indices()[entry] as usize];
            *sum = (sum.0 + first - last, sum.1 + count - 1.0);
        }
        Self { clock, days: sums.into_iter().map(|(days, repeats)| days / repeats.max(1.0)).collect() }
    }
}

impl Repeats {
    /// Each pair's weight, above 0.
    pub(crate) fn weights(self, rows: &Interactions, Intervals { clock, days }: &Intervals) -> Csr {
        let weight = |(entry, &item): (usize, &u32)| {
            let (events, interval) = (clock.events(rows, entry), days[item as usize]);
            let since = events.clone().last().unwrap_or_default();
            let early = if interval > 0.0 { (-2.0 * since / interval).exp2() } else { 0.0 };
            let recent = events.map(|days| clock.freshness(days, self.fade)).sum::<f32>();
            (recent * (1.0 - self.wait * early)).max(1e-6)
        };
        let items = rows.pattern().indices().par_iter().with_min_len(1 << 12);
        rows.pattern().with_values(items.enumerate().map(weight).collect())
    }
}

#[cfg(test)]
mod tests {
    use gnn_data::{Dataset, ReadOptions, Source};

    use super::*;

    #[test]
    fn a_pair_has_its_worked_weight() {
        // Milk is bought every 10 days. Ann had it 10 and 0 days ago, and Bob 5 days ago, with a pen.
        let text = "user,item,date\nann,milk,2024-01-01\nbob,milk,2024-01-06\nbob,pen,2024-01-06\nann,milk,2024-01-11";
        let data = Dataset::read(&Source::bytes("rows.csv", text.into()), &ReadOptions::default()).unwrap();
        let rows = data.interactions();
        let weights = Repeats { fade: 0.25, wait: 0.8 }.weights(rows, &Intervals::new(rows));
        let wanted = [(1.0 + 0.125) * 0.2, 0.5 * 0.6, 0.5];
        assert!(
            weights.values().iter().zip(wanted).all(|(one, other)| (one - other).abs() < 1e-6),
            "{weights:?}"
        );
    }
}
