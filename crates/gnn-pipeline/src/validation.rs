//! The score by which settings are chosen.

use std::sync::Arc;

use gnn_data::Interactions;
use gnn_eval::Outcome;
use gnn_graph::{Item, Pattern, Seed, User};
use gnn_models::Backend;
use gnn_recommend::{Filter, HeldOut, List, Recommender, top_k};

use crate::{Error, Job};

/// The length of the lists that validation judges.
pub(crate) const CUTOFF: usize = 20;

/// Rows to learn from, and rows to judge the result by.
#[derive(Clone)]
pub(crate) struct Validation {
    pub train: Pattern,
    /// Those rows with their times and amounts, for a job that weighs them.
    pub values: Option<Arc<Interactions>>,
    pub held_out: HeldOut,
    /// What lists leave out, unless that is `train`.
    hidden: Option<Pattern>,
}

/// The mean of one list's Recall@20 and NDCG@20.
pub(crate) fn list_score(list: impl Iterator<Item = Item>, held: &[Item]) -> f64 {
    let outcome = Outcome::of_list(&Vec::from_iter(list), held);
    (outcome.recall(CUTOFF) + outcome.ndcg(CUTOFF)) / 2.0
}

impl Validation {
    pub fn new(rows: Interactions, held_out: HeldOut, job: &Job) -> Self {
        let train = rows.pattern().clone();
        // Only the judged users' pairs, since all users' would be a second copy of the training rows.
        let hidden = (job.repeat || rows.disliked().is_some()).then(|| {
            let sources = Vec::from_iter((!job.repeat).then_some(&train).into_iter().chain(rows.disliked()));
            let of_user = |User(user)| {
                sources.iter().flat_map(move |pairs| pairs.row(user as usize)).map(move |&item| (user, item))
            };
            let pairs = Vec::from_iter(held_out.rankable().flat_map(|case| of_user(case.0)));
            Pattern::from_pairs((train.rows(), train.columns()), pairs.into_iter())
                .expect("the shapes are equal")
        });
        Self { train, values: job.weighs_rows().then(|| rows.into()), held_out, hidden }
    }

    /// What the lists of the judged users leave out.
    pub fn hidden(&self) -> &Pattern {
        self.hidden.as_ref().unwrap_or(&self.train)
    }

    /// Each user with the held-out items that can be ranked.
    pub fn cases(&self) -> impl Iterator<Item = (User, &[Item])> {
        self.held_out.rankable()
    }

    /// The same with at most so many users.
    pub fn sample(&self, users: usize, seed: Seed) -> Self {
        Self { held_out: self.held_out.sample(users, seed.named("fewer users")), ..self.clone() }
    }

    /// The mean [`list_score`] of the users.
    pub fn score(&self, model: &dyn Recommender, backend: Backend) -> Result<f64, Error> {
        let users: Vec<User> = self.cases().map(|(user, _)| user).collect();
        let judge = |(list, (_, held)): (List, (User, &[Item]))| {
            list_score(list.into_iter().map(|(item, _)| item), held)
        };
        let lists = match model.as_dot_product() {
            Some(tables) => backend.top_k(tables, self.hidden(), &users, CUTOFF)?,
            None => top_k(model, self.hidden(), &users, CUTOFF, &Filter::new())?,
        };
        Ok(lists.into_iter().zip(self.cases()).map(judge).sum::<f64>() / users.len().max(1) as f64)
    }
}
