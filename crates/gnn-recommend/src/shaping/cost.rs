//! What shaping the lists costs in recall, and what it buys.

use gnn_data::Dataset;
use gnn_eval::{Metrics, Outcome, coverage, mean_and_interval};
use gnn_graph::Item;
use rayon::prelude::*;
use serde::Serialize;

use super::{Likeness, Shaping};
use crate::error::require;
use crate::held_out::Case;
use crate::subjects::{Subject, Subjects};
use crate::{Error, ListOptions, Model, Notices, Protocol};

/// The lists that some options give, beside the plain ones, for the known users of some test rows.
///
/// At each cutoff k, the metrics are `recall@k`, `ndcg@k`, `coverage@k`, `diversity@k`, which is one minus the mean cosine between
/// two items of a list, and `new@k`, the share of places with a new item. Rows of unknown items count as misses.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ShapingCost {
    /// The number of users.
    pub users: usize,
    /// Without quotas, diversity or places for new items.
    pub plain: Metrics,
    /// With them.
    pub shaped: Metrics,
    /// The mean loss of recall at the first cutoff.
    pub recall_lost: f64,
    /// Half the width of its 95% confidence interval.
    pub interval: f64,
    /// What was odd about the options.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Model {
    /// Judges the very lists that [`query`](Self::query) gives under these options, whose lengths are the protocol's cutoffs.
    pub fn shaping_cost(
        &self,
        test: &Dataset,
        protocol: &Protocol,
        options: &ListOptions,
    ) -> Result<ShapingCost, Error> {
        protocol.check()?;
        require(
            protocol.negatives.is_none(),
            "lists are shaped among all items, so `negatives` does not apply",
        )?;
        let repeat = protocol.for_model(self).repeats();
        let cases = self.held_out(test, repeat)?.of_known_users().cases;
        if cases.is_empty() {
            return Err(Error::NothingHeldOut(
                "shaped lists are judged for known users, and the test has none".into(),
            ));
        }
        let users = Vec::from_iter(cases.iter().filter_map(|case| case.user).map(Subject::of_user));

        let mut notices = Notices::default();
        let filter = self.list_filter(options, None, &mut notices)?.include_seen(repeat);
        let shaped = Shaping::new(self, options, &mut notices)?;
        let plain = Shaping { quotas: Vec::new(), diversity: 0.0, new_share: 0.0, ..shaped };
        let mut cost =
            ShapingCost { users: users.len(), warnings: notices.warnings, ..ShapingCost::default() };
        for (nth, &k) in protocol.cutoffs.iter().enumerate() {
            let recalls = |shaping: &Shaping, metrics: &mut Metrics| {
                let lists = shaping.lists(&Subjects::none(self), &users, k.min(self.items.len()), &filter)?;
                let lists =
                    Vec::from_iter(lists.iter().map(|list| list.iter().map(|listed| listed.0).collect()));
                Ok::<_, Error>(shaping.judge(&lists, &cases, k, metrics))
            };
            let (before, after) = (recalls(&plain, &mut cost.plain)?, recalls(&shaped, &mut cost.shaped)?);
            if nth == 0 {
                let losses = Vec::from_iter(before.iter().zip(after).map(|(before, after)| before - after));
                (cost.recall_lost, cost.interval) = mean_and_interval(&losses);
            }
        }
        Ok(cost)
    }
}

impl Shaping<'_> {
    /// Adds the metrics at `k`, and gives each user's recall.
    fn judge(&self, lists: &[Vec<Item>], cases: &[Case], k: usize, metrics: &mut Metrics) -> Vec<f64> {
        let outcome = |(list, case): (&Vec<Item>, &Case)| {
            let found = Outcome::of_list(list, &case.items);
            Outcome::new(found.ranks().into(), found.held_out() - found.ranks().len() + case.unknown)
        };
        let outcomes = Vec::from_iter(lists.iter().zip(cases).map(outcome));
        let recalls = Vec::from_iter(outcomes.iter().map(|outcome| outcome.recall(k)));
        let ndcgs = Vec::from_iter(outcomes.iter().map(|outcome| outcome.ndcg(k)));
        let likeness = Likeness::of(self.model);
        let diversities: Vec<f64> = lists.par_iter().map(|list| likeness.diversity(list)).collect();
        let listed = || lists.iter().flatten().copied();
        let new = listed().filter(|&item| self.is_new(item)).count();
        for (name, value) in [
            ("recall", mean_and_interval(&recalls).0),
            ("ndcg", mean_and_interval(&ndcgs).0),
            ("coverage", coverage(listed().map(|item| item.index()), self.model.items.len())),
            ("diversity", mean_and_interval(&diversities).0),
            ("new", new as f64 / listed().count().max(1) as f64),
        ] {
            metrics.set(format!("{name}@{k}"), value);
        }
        recalls
    }
}
