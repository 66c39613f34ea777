//! What any model should beat.

use gnn_data::{InteractionWeighting, Interactions};
use gnn_graph::{Csr, Seed};
use gnn_recommend::{
    DotProduct, Error, Estimator, Hyperparameter, NeighbourScorer, PageRankScorer, Scorer, TrainingData,
    Traits, TrendScorer, Values,
};

/// Scores an item by the sum of its weights.
#[derive(Clone, Copy, Debug)]
pub struct Popular;

impl Estimator for Popular {
    const NAME: &str = "popular";
    const SUMMARY: &str = "the items with the most users";

    fn new(_: &Values) -> Self {
        Self
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        Ok(DotProduct::of_totals(data.seen.rows(), &data.weights.sums()[1])?.into())
    }
}

/// Scores an item by its number of recent events. Equal counts go to the item with more users in all.
#[derive(Clone, Copy, Debug)]
pub struct RecentlyPopular {
    /// The share of all events, from the last one back, that counts as recent.
    pub recent: f64,
}

impl Estimator for RecentlyPopular {
    const NAME: &str = "recently-popular";
    const SUMMARY: &str = "the items with the most recent rows";
    const HYPERPARAMETERS: &[Hyperparameter] = &[Hyperparameter::validated(
        "recent",
        0.0..=1.0,
        &[0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0],
        |_, _| 3,
    )];
    const TRAITS: Traits = Traits::OF_TIME;

    fn new(values: &Values) -> Self {
        Self { recent: values["recent"] }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        Ok(TrendScorer(self.scores(&*data.timed()?)?).into())
    }
}

impl RecentlyPopular {
    /// Its scores for these interactions.
    pub fn scores(&self, rows: &Interactions) -> Result<DotProduct, Error> {
        let seen = rows.pattern();
        let mut times = Vec::from_iter((0..rows.len()).flat_map(|entry| rows.times_of(entry)));
        let older = (((1.0 - self.recent) * times.len() as f64) as usize).min(times.len().saturating_sub(1));
        let since = if times.is_empty() { 0 } else { *times.select_nth_unstable(older).1 };
        let mut totals = Vec::from_iter(
            seen.column_counts().into_iter().map(|users| users as f32 / (seen.rows() + 1) as f32),
        );
        for (entry, &item) in seen.indices().iter().enumerate() {
            totals[item as usize] += rows.times_of(entry).filter(|&time| time >= since).count() as f32;
        }
        DotProduct::of_totals(seen.rows(), &totals)
    }
}

/// Scores a user's own items by their weights, and the rest far lower, by their numbers of users.
#[derive(Clone, Copy, Debug)]
pub struct Again;

impl Estimator for Again {
    const NAME: &str = "again";
    const SUMMARY: &str = "for repeat purchases: the user's own most frequent items";
    const TRAITS: Traits = Traits { counts_events: true, ..Traits::USUAL };

    fn new(_: &Values) -> Self {
        Self
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let items = data.seen.columns();
        let identity = Csr::from_rows(items, (0..items as u32).map(|item| [(item, 1.0)].into_iter()));
        Ok(NeighbourScorer::new(data.weights.clone(), identity)?.counting_events(true).into())
    }
}

impl Again {
    /// Its scores for these interactions, by their numbers of events.
    pub fn scores(rows: &Interactions) -> Result<Scorer, Error> {
        let weights = InteractionWeighting::of(&Default::default(), true).weights(rows);
        Self.fit(&mut TrainingData::new(rows.pattern(), weights, Seed::new(0)))
    }
}

/// Personalised PageRank on the user-item graph.
#[derive(Clone, Copy, Debug)]
pub struct Ppr {
    /// The chance that a walk goes on.
    pub damping: f32,
}

impl Estimator for Ppr {
    const NAME: &str = "ppr";
    const SUMMARY: &str = "personalised PageRank on the user-item graph";
    /// Short walks ranked best on rows held out of three public training sets, and are the quickest.
    const HYPERPARAMETERS: &[Hyperparameter] =
        &[Hyperparameter::fixed("damping", 0.01..=0.99, &[0.02, 0.1, 0.3, 0.5, 0.7, 0.85], |_, _| 1)];
    const TRAITS: Traits = Traits { takes_weights: false, ..Traits::USUAL };

    fn new(values: &Values) -> Self {
        Self { damping: values["damping"] as f32 }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        Ok(PageRankScorer::new(data.seen.clone(), self.damping)?.into())
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;

    #[test]
    fn the_last_tenth_outranks_all_earlier_rows() {
        // Twelve early users have item 0, six have item 1, and the last two have item 2.
        let pairs = (0..20).map(|user| (user, u32::from(user >= 12) + u32::from(user >= 18)));
        let rows = Interactions::new(Pattern::from_pairs((20, 4), pairs).unwrap())
            .with_times((0..20).collect())
            .unwrap();
        let expected = [12.0 / 21.0, 6.0 / 21.0, 2.0 / 21.0 + 1.0 + 1.0, f32::NEG_INFINITY];
        assert_eq!(RecentlyPopular { recent: 0.1 }.scores(&rows).unwrap().bias(), expected);
    }
}
