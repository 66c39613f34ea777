use gnn_graph::User;
use gnn_kernels::{DotScorer, inner_product};
use rayon::prelude::*;

use super::{BINS, Calendar, Drift};
use crate::Table;

/// A user's bias, an item's bias and the inner product of their vectors, with what time adds to them.
#[derive(Clone, Debug, PartialEq)]
pub struct Factors {
    /// For each user.
    pub user_bias: Vec<f32>,
    /// For each item.
    pub item_bias: Vec<f32>,
    /// The users' vectors.
    pub users: Table,
    /// The items' vectors.
    pub items: Table,
    /// The terms of timeSVD++.
    pub drift: Option<Drift>,
    /// The terms of each calendar day.
    pub calendar: Option<Calendar>,
}

impl Factors {
    /// Without vectors.
    pub fn of_biases(user_bias: Vec<f32>, item_bias: Vec<f32>) -> Self {
        let [users, items] =
            [&user_bias, &item_bias].map(|bias| Table::new([], bias.len(), 0).expect("it has no columns"));
        Self { user_bias, item_bias, users, items, drift: None, calendar: None }
    }

    pub(super) fn rate(&self, user: usize, item: usize, day: Option<i64>) -> f32 {
        let vector = self.items.row(item);
        self.user_bias[user]
            + self.item_bias[item]
            + inner_product(self.users.row(user), vector)
            + self.drift.as_ref().map_or(0.0, |drift| drift.at(user, item, vector, day))
            + self.calendar.as_ref().zip(day).map_or(0.0, |(calendar, day)| calendar.at(user, item, day))
    }

    pub(super) fn add_block(&self, users: &[User], weight: f32, scores: &mut [f32]) {
        let latest = |user: &User| {
            let (mut bias, mut vector) =
                (self.user_bias[user.index()], self.users.row(user.index()).to_vec());
            if let Some(drift) = &self.drift {
                let distance = drift.distance(user.index(), i64::MAX);
                bias += distance * drift.slopes[user.index()];
                let slopes = drift.vector_slopes.row(user.index());
                vector.iter_mut().zip(slopes).for_each(|(value, slope)| *value += distance * slope);
            }
            (bias, vector)
        };
        let (user_bias, vectors): (Vec<f32>, Vec<Vec<f32>>) = users.iter().map(latest).unzip();
        let mut item_bias = self.item_bias.clone();
        if let Some(drift) = &self.drift {
            let bins = drift.bins.values().iter().skip(drift.timeline.bin(i64::MAX)).step_by(BINS);
            item_bias.iter_mut().zip(bins).for_each(|(bias, bin)| *bias += bin);
        }
        let scorer = DotScorer::new(vectors.iter().map(Vec::as_slice), self.users.width());
        scorer.scan(self.items.values(), &item_bias, &mut |tile| {
            let rows = scores[tile.first_item * users.len()..].chunks_exact_mut(users.len());
            for (scores, products) in rows.zip(tile.scores.chunks_exact(tile.lanes)) {
                for ((score, product), bias) in scores.iter_mut().zip(products).zip(&user_bias) {
                    *score += weight * (product + bias);
                }
            }
        });
    }

    pub(super) fn fits(&self, shape: (usize, usize)) -> bool {
        (self.user_bias.len(), self.item_bias.len()) == shape
            && (self.users.rows(), self.items.rows()) == shape
            && self.users.width() == self.items.width()
            && self.drift.iter().all(|drift| drift.fits(shape, self.items.width()))
            && self.calendar.iter().all(|calendar| calendar.fits(shape))
    }

    /// Whether training has left every lasting number finite.
    pub fn is_finite(&self) -> bool {
        let all = [&self.user_bias[..], &self.item_bias, self.users.values(), self.items.values()];
        // Without an early exit, the loop is vectorised.
        let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
        all.into_iter().all(|values| values.par_chunks(1 << 16).all(is_finite))
    }
}
