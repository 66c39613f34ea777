//! What any model should beat.

use gnn_data::{InteractionWeighting, Interactions};
use gnn_graph::{Csr, Pattern};
use gnn_recommend::{
    DotProduct, Error, Estimator, Hyperparameter, Intervals, NeighbourScorer, PageRankScorer, Repeats,
    Scorer, TrainingData, Traits, TrendScorer, Values,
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
    const TRAITS: Traits = Traits { is_essential: true, ..Traits::OF_TIME };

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
        let mut times = Vec::from_iter(rows.occasions().map(|(_, time)| time));
        let older = (((1.0 - self.recent) * times.len() as f64) as usize).min(times.len().saturating_sub(1));
        let since = if times.is_empty() { 0 } else { *times.select_nth_unstable(older).1 };
        let mut recent = vec![0_usize; seen.columns()];
        for (entry, _) in rows.occasions().filter(|&(_, time)| time >= since) {
            recent[seen.indices()[entry] as usize] += 1;
        }
        let total = |(recent, users)| recent as f32 + users as f32 / (seen.rows() + 1) as f32;
        let totals = Vec::from_iter(recent.into_iter().zip(seen.column_counts()).map(total));
        DotProduct::of_totals(seen.rows(), &totals)
    }
}

/// Scores a user's own items by their weights, and the rest far lower, by their numbers of users. With times, and unless the job
/// has weights of its own, those are the weights of [`Repeats`].
#[derive(Clone, Copy, Debug)]
pub struct Again(pub Repeats);

impl Estimator for Again {
    const NAME: &str = "again";
    const SUMMARY: &str = "for repeat purchases: the user's own frequent and recent items";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("fade", 1e-4..=1e6, &[0.02, 0.05, 0.1, 0.3, 1.0, 100.0], |_, _| 3),
        Hyperparameter::validated("wait", 0.0..=1.0, &[0.0, 0.25, 0.5, 0.75, 1.0], |_, _| 0),
    ];
    const TRAITS: Traits =
        Traits { counts_events: true, reads_sequences: true, is_essential: true, ..Traits::USUAL };

    fn new(values: &Values) -> Self {
        Self(Repeats { fade: values["fade"] as f32, wait: values["wait"] as f32 })
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let scorer = match data.timed().ok().filter(|_| !data.is_weighted) {
            Some(rows) => {
                let intervals = data.cached(|_| true, |_| Ok(Intervals::new(&rows)))?;
                NeighbourScorer::by_repeats(&rows, self.0, &intervals, identity(data.seen))
            }
            None => NeighbourScorer::new(data.weights.clone(), identity(data.seen)),
        };
        Ok(scorer?.counting_events(true).into())
    }
}

impl Again {
    /// Its scores for these interactions, with its hyperparameters at their starts.
    pub fn scores(rows: &Interactions) -> Result<Scorer, Error> {
        let (rows, repeats) = (&*rows.timed(), Repeats { fade: 0.3, wait: 0.0 });
        let scorer = if rows.times().is_some() {
            NeighbourScorer::by_repeats(rows, repeats, &Intervals::new(rows), identity(rows.pattern()))
        } else {
            let weights = InteractionWeighting::of(&Default::default(), true).weights(rows);
            NeighbourScorer::new(Csr::on(rows.pattern(), weights), identity(rows.pattern()))
        };
        Ok(scorer?.counting_events(true).into())
    }
}

/// Each item as its own only neighbour.
fn identity(seen: &Pattern) -> Csr {
    Csr::from_rows(seen.columns(), (0..seen.columns() as u32).map(|item| [(item, 1.0)].into_iter()))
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
