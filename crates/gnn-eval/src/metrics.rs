use serde::{Serialize, Serializer};

use crate::Outcome;
use crate::outcome::ratio;

type AtCutoff = fn(&Outcome, usize) -> f64;

const AT_CUTOFF: [(&str, AtCutoff); 6] = [
    ("recall", Outcome::recall),
    ("ndcg", Outcome::ndcg),
    ("precision", Outcome::precision),
    ("hit", Outcome::hit),
    ("mrr", Outcome::reciprocal_rank),
    ("map", Outcome::average_precision),
];

/// Figures by name, such as `recall@20`, in the order in which they were added. Serialises as a map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics(Vec<(String, f64)>);

impl Metrics {
    /// The mean over users of each of [`Outcome::metrics`].
    pub fn mean_over<'a>(
        outcomes: impl Iterator<Item = &'a Outcome> + Clone,
        cutoffs: &[usize],
        half_life: f64,
    ) -> Self {
        let users = outcomes.clone().count() as f64;
        let mean =
            |metric: &dyn Fn(&Outcome) -> f64| ratio(compensated_sum(outcomes.clone().map(metric)), users);
        let mut metrics = Self::default();
        for &k in cutoffs {
            for (name, metric) in AT_CUTOFF {
                metrics.set(format!("{name}@{k}"), mean(&|outcome| metric(outcome, k)));
            }
        }
        metrics.set("rank_score", mean(&|outcome| outcome.rank_score(half_life)));
        metrics
    }

    /// The mean and the sample standard deviation of each figure over repeated runs; one run deviates by 0.
    pub fn mean_and_deviation(runs: &[&Self]) -> (Self, Self) {
        let (mut means, mut deviations) = (Self::default(), Self::default());
        for (name, _) in runs.iter().take(1).flat_map(|run| run.iter()) {
            let values: Vec<f64> = runs.iter().filter_map(|run| run.get(name)).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let squares = values.iter().map(|value| (value - mean).powi(2)).sum();
            means.set(name, mean);
            deviations.set(name, ratio(squares, values.len() as f64 - 1.0).sqrt());
        }
        (means, deviations)
    }

    /// Adds a figure, or replaces the one of that name.
    pub fn set(&mut self, name: impl Into<String>, value: f64) {
        let name = name.into();
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some(figure) => figure.1 = value,
            None => self.0.push((name, value)),
        }
    }

    /// The figure of that name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.iter().find(|&(known, _)| known == name).map(|(_, value)| value)
    }

    /// Every name and figure.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.iter().map(|(name, value)| (name.as_str(), *value))
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Kahan's sum, so that a hundred users at 0.1 average 0.1 and not 0.0999….
fn compensated_sum(values: impl Iterator<Item = f64>) -> f64 {
    let step = |(sum, lost): (f64, f64), value: f64| {
        let next = sum + (value - lost);
        (next, (next - sum) - (value - lost))
    };
    values.fold((0.0, 0.0), step).0
}
