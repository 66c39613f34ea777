//! Users' lists from the clusters that promise them most.

use std::ops::Range;

use gnn_graph::{Item, Pattern, User};
use gnn_kernels::QuantizedPrefilter;

use crate::ranking::{best_items, best_of, is_hidden};
use crate::{DotProduct, List, Recommender};

/// Clusters with the scores that they promise, best first.
type Clusters = [(Item, f32)];

pub(super) struct Search<'a> {
    /// Clusters × items.
    pub members: &'a Pattern,
    pub tables: &'a DotProduct,
    /// The embeddings in the order of `members`.
    pub prefilter: Option<&'a QuantizedPrefilter>,
    pub seen: Option<&'a Pattern>,
    pub excluded: &'a [bool],
    pub k: usize,
    /// The clusters that every user probes.
    pub probes: usize,
}

impl Search<'_> {
    /// A list that a user's `clusters` do not settle comes from exact search.
    pub fn lists(&self, users: &[User], clusters: &[List]) -> Vec<List> {
        let first = Vec::from_iter(clusters.iter().map(|own| &own[..self.probes.min(own.len())]));
        let settle = |((&user, clusters), found): ((&User, &List), Option<List>)| {
            let found = found.and_then(|list| self.look_further(user, clusters, list));
            found.unwrap_or_else(|| {
                best_items(self.tables, self.seen, &[user], self.k, self.excluded).concat()
            })
        };
        users.iter().zip(clusters).zip(self.probe(users, &first)).map(settle).collect()
    }

    /// Under a strict filter, the search goes on while clusters promise more than the list's last item.
    fn look_further(&self, user: User, clusters: &Clusters, list: List) -> Option<List> {
        let further = clusters.get(self.probes..).unwrap_or_default();
        match further.partition_point(|cluster| list.last().is_some_and(|last| cluster.1 > last.1)) {
            0 => Some(list),
            more if more < further.len() => self.probe(&[user], &[&clusters[..self.probes + more]]).pop()?,
            _ => None,
        }
    }

    /// Each user's list from their own clusters, if those fill it.
    fn probe(&self, users: &[User], clusters: &[&Clusters]) -> Vec<Option<List>> {
        let query = |(user, clusters): (&User, &&Clusters)| {
            let spans = clusters.iter().map(|(cluster, _)| self.members.span(cluster.index()));
            (self.tables.user_vectors().row(user.index()), Vec::from_iter(spans))
        };
        let queries = Vec::from_iter(users.iter().zip(clusters).map(query));
        let items = (self.tables.item_vectors().values(), self.tables.bias());
        let screened = match self.prefilter {
            Some(prefilter) => {
                prefilter.top_k_within(items, &queries, self.k, |at, item| self.hides(users[at], item))
            }
            None => vec![None; users.len()],
        };
        let list = |(at, found): (usize, Option<Vec<_>>)| {
            let found = found.unwrap_or_else(|| self.score_all(users[at], &queries[at].1));
            (found.len() >= self.k).then(|| best_of(found, self.k))
        };
        screened.into_iter().enumerate().map(list).collect()
    }

    fn score_all(&self, user: User, spans: &[Range<usize>]) -> Vec<(u32, f32)> {
        let members = spans.iter().flat_map(|span| &self.members.indices()[span.clone()]).copied();
        let items = Vec::from_iter(members.filter(|&item| !self.hides(user, item)).map(Item));
        items.iter().map(|item| item.0).zip(self.tables.score_items(user, &items)).collect()
    }

    fn hides(&self, user: User, item: u32) -> bool {
        is_hidden(self.seen, self.excluded, user, item)
    }
}
