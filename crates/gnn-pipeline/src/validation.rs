//! The score by which settings are chosen.

use std::sync::Arc;

use gnn_data::Interactions;
use gnn_eval::Outcome;
use gnn_graph::{Item, Pattern, Seed, User};
use gnn_models::{Backend, Settings};
use gnn_recommend::{Cohort, CohortScores, Filter, List, Scorer, Trained, top_k};
use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::{Error, Job};

/// The length of the lists that validation judges.
pub(crate) const CUTOFF: usize = 20;

/// Rows to learn from, and rows to judge the result by.
#[derive(Clone)]
pub(crate) struct Validation {
    /// They have their times and amounts only if the job weighs them.
    rows: Arc<Interactions>,
    has_values: bool,
    /// Settings are chosen on the first.
    pub cohorts: Vec<Cohort>,
    /// The same with more users, if a ranker wants those.
    wider: Option<Vec<Cohort>>,
    /// What its lists leave out, unless that is just the training rows.
    hidden: Option<Pattern>,
}

/// The mean of one list's Recall@20 and NDCG@20.
pub(crate) fn list_score(list: impl Iterator<Item = Item>, held: &[Item]) -> f64 {
    let outcome = Outcome::of_list(&Vec::from_iter(list), held);
    (outcome.recall(CUTOFF) + outcome.ndcg(CUTOFF)) / 2.0
}

impl Validation {
    pub fn new(rows: Interactions, cohorts: Vec<Cohort>, job: &Job) -> Self {
        let Cohort { held_out, histories, .. } = &cohorts[0];
        let own = histories.as_deref().unwrap_or(&rows);
        // Only the judged users' pairs, since all users' would be a second copy of the training rows.
        let hidden = (job.repeat || own.disliked().is_some() || histories.is_some()).then(|| {
            let seen = own.pattern();
            let sources = Vec::from_iter((!job.repeat).then_some(seen).into_iter().chain(own.disliked()));
            let of_user = |User(user)| {
                sources.iter().flat_map(move |pairs| pairs.row(user as usize)).map(move |&item| (user, item))
            };
            let pairs = Vec::from_iter(held_out.rankable().flat_map(|case| of_user(case.0)));
            Pattern::from_pairs((seen.rows(), seen.columns()), pairs.into_iter())
                .expect("the shapes are equal")
        });
        let has_values = job.weighs_rows();
        let rows = if has_values { rows } else { Interactions::new(rows.pattern().clone()) };
        Self { rows: rows.into(), has_values, cohorts, wider: None, hidden }
    }

    pub fn widened(self, wider: Option<Vec<Cohort>>) -> Self {
        Self { wider, ..self }
    }

    /// The users that a ranker learns from.
    pub fn for_ranker(&self) -> &[Cohort] {
        self.wider.as_ref().unwrap_or(&self.cohorts)
    }

    pub fn train(&self) -> &Pattern {
        self.rows.pattern()
    }

    /// Those rows with their times and amounts, for a job that weighs them.
    pub fn values(&self) -> Option<Arc<Interactions>> {
        self.has_values.then(|| self.rows.clone())
    }

    /// A scorer that has learnt from them.
    pub fn trained<'a>(&'a self, scorer: &'a Scorer, settings: &'a Map<String, Value>) -> Trained<'a> {
        Trained { scorer, settings, rows: &self.rows }
    }

    /// What the lists of the judged users leave out.
    pub fn hidden(&self) -> &Pattern {
        self.hidden.as_ref().unwrap_or(self.train())
    }

    /// Each user with the held-out items that can be ranked.
    pub fn cases(&self) -> impl Iterator<Item = (User, &[Item])> {
        self.cohorts[0].held_out.rankable()
    }

    /// The same with at most so many users.
    pub fn sample(&self, users: usize, seed: Seed) -> Self {
        let cohorts = vec![self.cohorts[0].sample(users, seed.named("fewer users"))];
        Self { rows: self.rows.clone(), cohorts, wider: None, hidden: self.hidden.clone(), ..*self }
    }

    /// The mean [`list_score`] of the users.
    pub fn score(&self, scorer: &Scorer, settings: &Settings, backend: Backend) -> Result<f64, Error> {
        let users: Vec<User> = self.cases().map(|(user, _)| user).collect();
        let judge = |(list, (_, held)): (List, (User, &[Item]))| {
            list_score(list.into_iter().map(|(item, _)| item), held)
        };
        let best = |CohortScores { model, .. }: CohortScores| {
            Ok::<_, Error>(match model.as_dot_product() {
                Some(tables) => backend.top_k(tables, self.hidden(), &users, CUTOFF)?,
                None => top_k(model, self.hidden(), &users, CUTOFF, &Filter::new())?,
            })
        };
        let lists = self.trained(scorer, &settings.given()).for_cohort(&self.cohorts[0], best)??;
        let scores: Vec<f64> =
            lists.into_par_iter().zip(Vec::from_iter(self.cases())).with_min_len(256).map(judge).collect();
        Ok(scores.iter().sum::<f64>() / users.len().max(1) as f64)
    }
}
