//! What any model should beat.

use gnn_graph::Csr;
use gnn_recommend::{
    DotProduct, Error, Estimator, Hyperparameter, NeighbourScorer, PageRankScorer, Scorer, TrainingData,
    Traits, Values,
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
