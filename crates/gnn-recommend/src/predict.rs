//! A rating or a score for given pairs.

use gnn_data::{Dataset, Pairs};
use gnn_graph::{Item, User};
use rayon::prelude::*;

use crate::ratings::RatingScorer;
use crate::{Error, Model, RatingEvaluation};

/// What a model says of a user and an item.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The rating, or a ranking model's score. For an unknown user or item, a rating comes from the biases that are known, and
    /// there is no score.
    pub value: Option<f32>,
    /// Whether the model has learnt about the user.
    pub knows_user: bool,
    /// Whether it has learnt about the item.
    pub knows_item: bool,
}

impl Model {
    pub(crate) fn rater(&self) -> Option<&RatingScorer> {
        self.scorer.downcast()
    }

    /// The lowest and the highest rating that it predicts; `None` for a ranking model.
    pub fn rating_scale(&self) -> Option<(f32, f32)> {
        self.rater().map(|rater| (rater.scale.least, rater.scale.most))
    }

    /// Whether its predictions depend on their time.
    pub fn uses_times(&self) -> bool {
        self.rater().is_some_and(RatingScorer::uses_times)
    }

    /// For these ids at a time in Unix seconds, or without one at the end of the training rows' time.
    pub fn predict(&self, user: &str, item: &str, time: Option<i64>) -> Prediction {
        self.predict_for(self.known_user(user), &[(self.item(item).ok(), time)])[0]
    }

    /// The same for each row of `pairs`, in parallel.
    pub fn predict_pairs(&self, pairs: &Pairs) -> Vec<Prediction> {
        let (rows, items) =
            (pairs.pairs(), Vec::from_iter(pairs.items().iter().map(|id| self.item(id).ok())));
        // Some models score all items to score one, so each user is asked once.
        let mut order = Vec::from_iter(0..rows.len());
        order.par_sort_unstable_by_key(|&row| rows[row].0);
        let of_user = |own: &[usize]| {
            let ask = |&row: &usize| (items[rows[row].1 as usize], pairs.times().map(|times| times[row]));
            self.predict_for(
                self.known_user(pairs.users().id(rows[own[0]].0)),
                &Vec::from_iter(own.iter().map(ask)),
            )
        };
        let by_user: Vec<Prediction> =
            order.par_chunk_by(|&one, &other| rows[one].0 == rows[other].0).flat_map_iter(of_user).collect();
        let mut predictions = by_user.clone();
        order.into_iter().zip(by_user).for_each(|(row, prediction)| predictions[row] = prediction);
        predictions
    }

    /// How far its ratings are from those of `test`, whose ids are matched to its own by text.
    pub fn evaluate_ratings(&self, test: &Dataset) -> Result<RatingEvaluation, Error> {
        let ranks =
            || Error::Mismatch(format!("this `{}` model ranks items, and predicts no ratings", self.name));
        self.rater().ok_or_else(ranks)?.evaluate_by_id(
            test,
            [&self.users, &self.items],
            self.interactions.pattern(),
        )
    }

    fn predict_for(&self, user: Option<User>, asked: &[(Option<Item>, Option<i64>)]) -> Vec<Prediction> {
        let known = || Vec::from_iter(asked.iter().filter_map(|(item, _)| *item));
        let scores = user
            .filter(|_| self.rater().is_none())
            .map(|user| self.recommender().score_items(user, &known()));
        let mut scores = scores.into_iter().flatten();
        let predict = |&(item, time): &(Option<Item>, Option<i64>)| Prediction {
            value: match self.rater() {
                Some(rater) => Some(rater.rate(user.map(|user| user.0), item.map(|item| item.0), time)),
                None => item.and_then(|_| scores.next()),
            },
            knows_user: user.is_some(),
            knows_item: item.is_some(),
        };
        asked.iter().map(predict).collect()
    }
}
