//! The candidates for one list, and the choice among them by maximal marginal relevance (Carbonell and Goldstein, 1998).

use std::collections::VecDeque;

use gnn_graph::Item;

use super::likeness::Likeness;
use super::quota::Tally;
use crate::subjects::{Subject, Subjects};
use crate::{Error, Filter, List};

struct Candidate {
    item: Item,
    score: f32,
    /// The score on a scale on which the pool's lowest is 0 and its highest 1.
    relevance: f32,
    /// Its greatest likeness to an item of the list, and at least 0.
    redundancy: f32,
}

/// The best items for one subject that pass a filter.
pub(super) struct Pool<'a> {
    subjects: &'a Subjects<'a>,
    subject: Subject,
    filter: &'a Filter,
    depth: usize,
    /// The best first.
    candidates: VecDeque<Candidate>,
    /// Whether the ranking may go on after them.
    has_more: bool,
    /// The number of the list's items that their redundancy takes in.
    compared: usize,
}

impl<'a> Pool<'a> {
    /// `best` is the subject's list of at most `depth` items.
    pub fn new(
        subjects: &'a Subjects<'a>,
        subject: Subject,
        filter: &'a Filter,
        depth: usize,
        best: List,
    ) -> Self {
        let [highest, lowest] = [best.first(), best.last()].map(|end| end.map_or(0.0, |end| end.1));
        let span = (highest - lowest).max(f32::MIN_POSITIVE);
        let candidate = |(item, score): (Item, f32)| Candidate {
            item,
            score,
            relevance: (score - lowest) / span,
            redundancy: 0.0,
        };
        let has_more = best.len() == depth;
        Self {
            subjects,
            subject,
            filter,
            depth,
            candidates: best.into_iter().map(candidate).collect(),
            has_more,
            compared: 0,
        }
    }

    /// The next item for `list`, if any is left. `variety` has the weight of redundancy against relevance.
    pub fn take(
        &mut self,
        list: &List,
        tally: &Tally,
        variety: Option<(&Likeness, f32)>,
    ) -> Result<Option<(Item, f32)>, Error> {
        while self.candidates.pop_front_if(|first| !tally.admits(first.item)).is_some() {}
        if self.candidates.is_empty() && self.has_more {
            let Self { subjects, subject, filter, depth, .. } = *self;
            let admitted = filter.clone().deny_marked(tally.barred(subjects.model.items.len()));
            *self = Self::new(
                subjects,
                subject,
                filter,
                depth,
                subjects.best(&[subject], depth, &admitted)?.concat(),
            );
        }
        let at = variety.map_or(0, |(likeness, weight)| {
            self.candidates.retain(|candidate| tally.admits(candidate.item));
            self.compare_with(list, likeness);
            let merit =
                |candidate: &Candidate| (1.0 - weight) * candidate.relevance - weight * candidate.redundancy;
            let merits = self.candidates.iter().map(merit).enumerate();
            merits.reduce(|best, other| if other.1 > best.1 { other } else { best }).map_or(0, |best| best.0)
        });
        Ok(self.candidates.remove(at).map(|chosen| (chosen.item, chosen.score)))
    }

    fn compare_with(&mut self, list: &List, likeness: &Likeness) {
        for &(listed, _) in &list[self.compared..] {
            let like = likeness.to(listed);
            self.candidates.iter_mut().for_each(|own| own.redundancy = own.redundancy.max(like(own.item)));
        }
        self.compared = list.len();
    }
}
