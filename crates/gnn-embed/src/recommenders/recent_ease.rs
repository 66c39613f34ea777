//! [`Ease`] among the items that are in most demand now. Those get most of the next interactions, and so few need only one small
//! system, however large the catalogue is.

use gnn_graph::Csr;
use gnn_recommend::{
    Clock, Error, Estimator, Hyperparameter, NeighbourScorer, Scorer, TrainingData, Traits, Values,
};

use super::ease::Ease;

const ITEMS: usize = 3072;
/// The half-life of an event in an item's demand, as a share of all events.
const FADE: f32 = 0.3;

/// Scores those items from the ones among them in a user's history, of which the latest count most.
#[derive(Clone, Copy, Debug)]
pub struct RecentEase {
    /// What weighs the pairs of items.
    pub ease: Ease,
    /// The half-life of an item's weight in a user's history, in places from its end.
    pub recency: f32,
}

impl Estimator for RecentEase {
    const NAME: &str = "recent-ease";
    const SUMMARY: &str = "ease on the items in most demand now";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated(
            "recency",
            0.01..=1e6,
            &[1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 1e5],
            |_, _| 4,
        ),
        Hyperparameter::fixed("l2", 1e-3..=1e9, &[40.0, 80.0, 160.0, 320.0, 640.0, 1300.0, 2600.0], |_, _| 3),
        Hyperparameter::fixed("neighbors", 1.0..=1e5, &[50.0, 100.0, 200.0, 400.0, 800.0], |_, _| 3),
    ];
    const TRAITS: Traits = Traits::OF_TIME;

    fn new(values: &Values) -> Self {
        let ease =
            Ease { l2: values["l2"], neighbours: values["neighbors"] as usize, beta: 0.3, dropout: 0.0 };
        Self { ease, recency: values["recency"] as f32 }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let rows = data.timed()?;
        let weights = data.cached(
            |earlier: &(Ease, Csr)| earlier.0 == self.ease,
            |data| {
                let demand = Clock::new(&rows).demand(&rows, FADE);
                let mut items =
                    Vec::from_iter((0..demand.len() as u32).filter(|&item| demand[item as usize] > 0.0));
                items.sort_by(|&one, &other| demand[other as usize].total_cmp(&demand[one as usize]));
                items.truncate(ITEMS);
                Ok((self.ease, self.ease.weights_among(&data.weights, &items)?))
            },
        )?;
        let sequence = |user| rows.sequence(user).into_iter().map(|event| event.0.0);
        Ok(NeighbourScorer::by_recency(data.seen, sequence, self.recency, weights.1.clone())?.into())
    }
}
