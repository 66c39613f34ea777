//! A linear model from a user's earlier items to the next one.
//!
//! Cᵢⱼ sums over the times that j came d places after i in a history, each with the weight 2^(−(d − 1) / span). The reverse order
//! counts too, times `backward`. Each pair also weighs 2^(−age / fade), where an event's age is the share of all
//! events that are newer. With n as the items' numbers of events, weighted likewise, the weights are Bᵢⱼ = Cᵢⱼ / ((nᵢ + λ) · nⱼ^balance): the
//! ridge regression of TALE (Park et al., 2025), with its Gram matrix cut down to the diagonal, which makes the cost linear.

use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, User};
use gnn_kernels::TopK;
use gnn_recommend::{
    Clock, Error, Estimator, Hyperparameter, NeighbourScorer, Scorer, TrainingData, Traits, Values,
};
use rayon::prelude::*;

/// λ, which discounts what followed a rare item.
const SHRINK: f32 = 20.0;
/// Items further apart than so many half-lives do not count.
const HALF_LIVES: f32 = 4.0;
/// Stands between two histories.
const END: u32 = u32::MAX;

/// Scores what has followed a user's latest items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transitions {
    /// The half-life of a pair's weight, in places between its items.
    pub span: f32,
    /// The weight of a pair in the reverse order.
    pub backward: f32,
    /// The power of the next item's number of events that its weights are divided by.
    pub balance: f32,
    /// The half-life of an event, as a share of all events.
    pub fade: f32,
    /// The next items that each item keeps.
    pub neighbours: usize,
    /// The half-life of an item's weight in a user's history, in places from its end.
    pub recency: f32,
}

impl Estimator for Transitions {
    const NAME: &str = "transitions";
    const SUMMARY: &str = "what has followed a user's latest items";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("recency", 0.01..=1e6, &[0.5, 1.0, 2.0, 4.0, 10.0, 30.0, 100.0], |_, _| 3),
        Hyperparameter::validated("fade", 1e-4..=1e6, &[0.02, 0.05, 0.1, 0.3, 1.0, 100.0], |_, _| 3),
        Hyperparameter::validated("span", 0.01..=100.0, &[0.5, 1.0, 2.0, 4.0, 8.0], |_, _| 3),
        Hyperparameter::validated("backward", 0.0..=1.0, &[0.0, 0.25, 0.5, 1.0], |_, _| 2),
        Hyperparameter::validated("balance", 0.0..=1.0, &[0.0, 0.15, 0.3, 0.5, 0.7], |_, _| 1),
        Hyperparameter::fixed("neighbors", 1.0..=1e5, &[25.0, 50.0, 100.0, 200.0, 400.0], |_, _| 2),
    ];
    const TRAITS: Traits = Traits::OF_TIME;

    fn new(values: &Values) -> Self {
        let [span, backward, balance, fade, recency] =
            ["span", "backward", "balance", "fade", "recency"].map(|name| values[name] as f32);
        Self { span, backward, balance, fade, recency, neighbours: values["neighbors"] as usize }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let (rows, items) = (data.timed()?, data.seen.columns());
        check_memory(24.0 * (items * self.neighbours.min(items)) as f64, "lower `neighbors`")?;
        let events = data.cached(
            |_| true,
            |data| {
                let clock = Clock::new(&rows);
                let age = |time: Option<i64>| time.map_or(1.0, |time| clock.age(clock.days_since(time)));
                let sequence = |user| {
                    let events = rows.sequence(User(user)).into_iter();
                    events.map(|(item, time)| (item.0, age(time))).chain([(END, 1.0)])
                };
                let users = (0..data.seen.rows() as u32).into_par_iter();
                Ok(Events::new(users.flat_map_iter(sequence).collect(), items))
            },
        )?;
        let sequences = Vec::from_iter(events.items.split(|&item| item == END));
        let sequence = |user: User| sequences[user.index()].iter().copied();
        Ok(NeighbourScorer::by_recency(data.seen, sequence, self.recency, self.weights(&events))?.into())
    }
}

/// All histories, one after another.
struct Events {
    items: Vec<u32>,
    /// Where each item stands in them, with the age of that event.
    places: Vec<Vec<(usize, f32)>>,
}

impl Events {
    /// From each event's item and age.
    fn new(events: Vec<(u32, f32)>, items: usize) -> Self {
        let mut places = vec![Vec::new(); items];
        for (place, &(item, age)) in events.iter().enumerate().filter(|event| event.1.0 != END) {
            places[item as usize].push((place, age));
        }
        Self { items: events.iter().map(|event| event.0).collect(), places }
    }
}

impl Transitions {
    /// Never 0, so that old pairs still order what new ones say nothing about.
    fn freshness(&self, age: f32) -> f32 {
        (-age / self.fade).exp2().max(1e-3)
    }

    fn weights(&self, Events { items, places }: &Events) -> Csr {
        let reach = (HALF_LIVES * self.span).ceil() as usize;
        let forward = Vec::from_iter((0..reach).map(|gap| (-(gap as f32) / self.span).exp2()));
        let backward = Vec::from_iter(
            forward.iter().map(|weight| weight * self.backward).filter(|&weight| weight > 0.0),
        );
        let count = |own: &Vec<(usize, f32)>| own.iter().map(|event| self.freshness(event.1)).sum();
        let counts: Vec<f32> = places.par_iter().with_min_len(256).map(count).collect();
        let discounts = Vec::from_iter(counts.iter().map(|count| count.max(1.0).powf(-self.balance)));
        let of_item = |sums: &mut Vec<f32>, (item, own): (usize, &Vec<(usize, f32)>)| {
            let mut next = Vec::new();
            for &(place, age) in own {
                let freshness = self.freshness(age);
                let later = items[place + 1..].iter().take_while(|&&other| other != END).zip(&forward);
                let earlier = items[..place].iter().rev().take_while(|&&other| other != END).zip(&backward);
                for (&other, weight) in later.chain(earlier).filter(|pair| *pair.0 as usize != item) {
                    if sums[other as usize] == 0.0 {
                        next.push((other, 0.0));
                    }
                    sums[other as usize] += weight * freshness;
                }
            }
            for (other, weight) in &mut next {
                let sum = std::mem::take(&mut sums[*other as usize]);
                *weight = sum * discounts[*other as usize] / (counts[item] + SHRINK);
            }
            if next.len() > self.neighbours {
                next.select_nth_unstable_by(self.neighbours, TopK::best_first);
                next.truncate(self.neighbours);
            }
            next.shrink_to_fit();
            next.sort_unstable_by_key(|entry| entry.0);
            next
        };
        let rows =
            places.par_iter().enumerate().with_min_len(64).map_init(|| vec![0.0; places.len()], of_item);
        let rows: Vec<_> = rows.collect();
        Csr::from_fn((rows.len(), rows.len()), |item| rows[item].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_are_those_of_the_formula() {
        let model =
            Transitions { span: 1.0, backward: 0.5, balance: 1.0, fade: 1.0, neighbours: 9, recency: 1.0 };
        let weights = model
            .weights(&Events::new([0, 1, 2, END, 1, 0, END, 0, 0, END].map(|item| (item, 0.0)).into(), 3));
        // Item 0 has four events. Item 1, with two, follows it once and precedes it once. Item 2, with one, comes two places later.
        let wanted = [(1, (1.0 + 0.5) / 2.0 / 24.0), (2, 0.5 / 24.0)];
        assert_eq!(Vec::from_iter(weights.row_entries(0)), wanted);
        assert_eq!(Vec::from_iter(weights.row_entries(2)), [(0, 0.25 / 4.0 / 21.0), (1, 0.5 / 2.0 / 21.0)]);
    }
}
