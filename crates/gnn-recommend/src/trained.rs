//! A scorer with what it was trained on, which is all that it needs to score other users.

use gnn_data::{InteractionWeighting, Interactions};
use gnn_graph::{Pattern, User};
use gnn_kernels::BLOCK;
use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::fold_in::FoldedIn;
use crate::scorers::Ranking;
use crate::{Candidates, Cohort, Error, FoldIn, FoldInContext, Model, Ranker, Recommender, Scorer};

/// A model without its ids.
#[derive(Clone, Copy)]
pub struct Trained<'a> {
    /// What gives the scores.
    pub scorer: &'a Scorer,
    /// Its settings. A blend's have an object for each part, in their order.
    pub settings: &'a Map<String, Value>,
    /// The rows that it has learnt from.
    pub rows: &'a Interactions,
}

/// A model as it scores the users of a [`Cohort`].
pub struct CohortScores<'a> {
    /// The whole model.
    pub model: &'a dyn Recommender,
    /// Each part of a blend, or else itself.
    pub parts: Vec<&'a dyn Recommender>,
    /// What the users have liked.
    pub seen: &'a Pattern,
    ranking: Option<Ranking<'a>>,
}

impl CohortScores<'_> {
    /// What a [`Ranker`]'s trees see for each of these users; nothing for any other model.
    pub fn candidates(&self, users: &[User]) -> Vec<Candidates> {
        let Some(ranking) = &self.ranking else { return Vec::new() };
        users.par_chunks(BLOCK).flat_map_iter(|users| ranking.candidates(users)).collect()
    }
}

impl Model {
    /// Itself without its ids.
    pub fn trained(&self) -> Trained<'_> {
        Trained { scorer: &self.scorer, settings: &self.settings, rows: &self.interactions }
    }
}

impl<'a> Trained<'a> {
    /// Shows `work` its scores for a cohort. Fails for new users, unless it takes histories.
    pub fn for_cohort<T>(self, cohort: &Cohort, work: impl FnOnce(CohortScores) -> T) -> Result<T, Error> {
        let Some(histories) = &cohort.histories else {
            return Ok(work(CohortScores {
                model: self.scorer.recommender(),
                parts: self.scorer.parts().into_iter().map(|part| part.0.recommender()).collect(),
                seen: self.rows.pattern(),
                ranking: self.scorer.downcast().map(Ranker::own),
            }));
        };
        let fold_ins = self.fold_ins()?;
        let folded = FoldedIn::new(self, &fold_ins, histories, histories)?;
        let (model, parts, ranking) = (folded.recommender(), folded.parts(), folded.ranking());
        Ok(work(CohortScores { model, parts, seen: histories.pattern(), ranking }))
    }

    /// The name and the settings of each part of a blend, or else `name` and its own.
    pub(crate) fn parts(self, name: &'a str) -> Vec<(&'a str, &'a Map<String, Value>)> {
        let parts = self.settings.iter().filter_map(|(name, part)| Some((&**name, part.as_object()?)));
        let parts = parts.filter(|_| self.scorer.blend().is_some());
        parts.chain(std::iter::repeat((name, self.settings))).take(self.scorer.parts().len()).collect()
    }

    /// How each part weighs its rows.
    pub(crate) fn weightings(self) -> Vec<InteractionWeighting> {
        let parts = self.scorer.parts().into_iter().zip(self.parts(""));
        parts
            .map(|((scorer, _), (_, settings))| InteractionWeighting::of(settings, scorer.counts_events()))
            .collect()
    }

    /// Prepares each part for new users.
    pub(crate) fn fold_ins(self) -> Result<Vec<Box<dyn FoldIn>>, Error> {
        let parts = self.scorer.parts().into_iter().zip(self.parts("")).zip(self.weightings());
        let prepared = parts.map(|(((scorer, _), (_, settings)), weighting)| {
            scorer.0.clone().fold_in(&FoldInContext { settings, rows: self.rows, weighting })
        });
        prepared.collect()
    }
}
