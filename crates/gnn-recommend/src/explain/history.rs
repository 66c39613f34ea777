//! Why any ranking model gives a user and an item their score, by the items of that user's history.

use std::borrow::Cow;

use gnn_data::Interactions;
use gnn_graph::relations::ITEMS;
use gnn_graph::{Csr, Item, User};
use serde::Serialize;

use super::remarks::remarks;
use crate::error::require_id;
use crate::{Error, Model, Ranker, Recommender, SequenceScorer};

/// A score by its sources. The parts of the whole history, `bias` and `rest` sum to it. It serialises as the object that
/// `gnn explain --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HistoryExplanation {
    /// As in a list.
    pub score: f32,
    /// The items with the largest parts.
    pub history: Vec<HistoryPart>,
    /// The number of other items in the history.
    pub others: usize,
    /// The sum of their parts.
    pub of_others: f32,
    /// What the item gets whatever the history, such as for its popularity.
    pub bias: f32,
    /// What the history does not account for: how far the user's vector is from a linear map of the history, and any
    /// network or trees on top.
    pub rest: f32,
    /// For `auto`, what the times say, such as that the item is rising or that the user buys it every 3 weeks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

/// What one item of a history adds to a score.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HistoryPart {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: Option<String>,
    /// Its part of the score.
    pub part: f32,
}

impl Model {
    /// The `most` items of the user's history that speak most for this item. Fails for a model that does not read histories.
    pub fn explain_by_history(
        &self,
        user: User,
        item: Item,
        most: usize,
    ) -> Result<HistoryExplanation, Error> {
        require_id(user.index(), self.users.len())?;
        let parts = Vec::from_iter(self.scorer.parts().into_iter().map(|(part, _)| part.recommender()));
        self.split_score(self.recommender(), &parts, [&self.interactions; 2], user, item, most)
    }

    /// `whole` and `rankers` give the scores of the model and of each of its parts for the users of `rows`. `timeline` has the same
    /// pairs in their order.
    pub(crate) fn split_score(
        &self,
        whole: &dyn Recommender,
        rankers: &[&dyn Recommender],
        [rows, timeline]: [&Interactions; 2],
        user: User,
        item: Item,
        most: usize,
    ) -> Result<HistoryExplanation, Error> {
        require_id(item.index(), self.items.len())?;
        let (blend, refusal) = (self.scorer.blend(), || Error::NoReasons(self.name.clone()));
        if self.rater().is_some() {
            return Err(refusal());
        }
        let (seen, span) = (rows.pattern(), rows.pattern().span(user.index()));
        let (mut parts, mut bias) = (vec![0.0; span.len()], 0.0);
        let sources = self
            .scorer
            .parts()
            .into_iter()
            .zip(rankers)
            .zip(self.fold_ins()?)
            .zip(self.trained().weightings());
        for ((((scorer, weight), ranker), fold_in), weighting) in sources {
            let (floor, factor) = blend.map_or((0.0, 1.0), |blend| blend.scale_of(*ranker, seen, user));
            // Neighbours carry their own weights of the history, which may depend on its order.
            let weights = match ranker.as_neighbourhood() {
                Some((_, history)) => Some(Cow::Borrowed(history.values())),
                None => weighting.weights(rows).map(Cow::Owned),
            };
            let history = span
                .clone()
                .map(|entry| (seen.indices()[entry], weights.as_ref().map_or(1.0, |weights| weights[entry])));
            let own = match scorer.downcast::<SequenceScorer>() {
                Some(network) => Some(network.occlusions(timeline, user, item)?),
                None => {
                    fold_in.contributions(&Csr::from_rows(seen.columns(), [history].into_iter()), item)?
                }
            };
            // A part of a blend may have nothing to tell.
            let own = own.or(blend.map(|_| Vec::new())).ok_or_else(refusal)?;
            parts.iter_mut().zip(own).for_each(|(sum, part)| *sum += weight * factor * part);
            bias +=
                weight * factor * (scorer.tables().map_or(0.0, |tables| tables.bias()[item.index()]) - floor);
        }
        let score = whole.score_items(user, &[item])[0];
        let rest = score - bias - parts.iter().sum::<f32>();
        let mut parts = Vec::from_iter(seen.row(user.index()).iter().zip(parts));
        parts.sort_by(|one, other| other.1.total_cmp(&one.1));
        let others = parts.split_off(most.min(parts.len()));
        let named = |(&item, part): (&u32, f32)| {
            let (id, title) = self.named(ITEMS, item);
            HistoryPart { id, title, part }
        };
        let of_others = others.iter().fold(0.0, |sum, other| sum + other.1);
        let clock = self.scorer.downcast().map(Ranker::clock).filter(|_| self.interactions.times().is_some());
        Ok(HistoryExplanation {
            score,
            history: parts.into_iter().map(named).collect(),
            others: others.len(),
            of_others,
            bias,
            rest,
            remarks: clock
                .map(|clock| remarks(clock, &self.interactions, rows, user, item))
                .unwrap_or_default(),
        })
    }
}
