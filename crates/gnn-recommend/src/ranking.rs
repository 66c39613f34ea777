//! The best items for users, after filters.

use std::sync::Arc;

use gnn_graph::{Item, Pattern, User};
use gnn_kernels::{BLOCK, QuantizedPrefilter, Tile, TopK};
use rayon::prelude::*;

use crate::error::require;
use crate::reach::Reach;
use crate::{Error, Recommender, Scores};

/// Items and their scores, best first.
pub type List = Vec<(Item, f32)>;

/// Which items a list may hold. Filters act before the cut at k, so a list is full while enough items are left.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    allowed: Option<Vec<Item>>,
    denied: Vec<Item>,
    marked: Vec<Arc<[bool]>>,
    pub(crate) include_seen: bool,
    pub(crate) approximate: bool,
}

impl Filter {
    /// Every item that the user has not touched.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these items, and those of earlier calls.
    #[must_use]
    pub fn allow(mut self, items: impl IntoIterator<Item = Item>) -> Self {
        self.allowed.get_or_insert_default().extend(items);
        self
    }

    /// Never these items, even if they are allowed.
    #[must_use]
    pub fn deny(mut self, items: impl IntoIterator<Item = Item>) -> Self {
        self.denied.extend(items);
        self
    }

    /// The same for the items that are marked here, in their order. Many filters can share the marks.
    pub(crate) fn deny_marked(mut self, marks: Arc<[bool]>) -> Self {
        self.marked.push(marks);
        self
    }

    /// Whether items that the user has touched may be listed too.
    #[must_use]
    pub fn include_seen(self, include_seen: bool) -> Self {
        Self { include_seen, ..self }
    }

    /// Whether a model's [index](crate::Model::with_index), if it has one, is searched in place of all items.
    #[must_use]
    pub fn approximate(self, approximate: bool) -> Self {
        Self { approximate, ..self }
    }

    /// For each item, whether it is ruled out for everyone; empty if none is.
    pub(crate) fn excluded(&self, items: usize) -> Vec<bool> {
        if self.allowed.is_none() && self.denied.is_empty() && self.marked.is_empty() {
            return Vec::new();
        }
        let mut excluded = vec![self.allowed.is_some(); items];
        let allowed = self.allowed.iter().flatten().map(|item| (item, false));
        for (item, is_barred) in allowed.chain(self.denied.iter().map(|item| (item, true))) {
            if let Some(excluded) = excluded.get_mut(item.index()) {
                *excluded = is_barred;
            }
        }
        for marks in &self.marked {
            excluded.iter_mut().zip(&**marks).for_each(|(excluded, mark)| *excluded |= mark);
        }
        excluded
    }
}

/// The best `k` items for each of `users`. `seen` holds what each user has touched.
///
/// Time is users × items × the cost of a score, in parallel; memory is the lists and a tile per thread,
/// and after many users or a few calls a byte for each number of the item vectors, which the recommender keeps.
pub fn top_k(
    recommender: &dyn Recommender,
    seen: &Pattern,
    users: &[User],
    k: usize,
    filter: &Filter,
) -> Result<Vec<List>, Error> {
    require(
        users.iter().all(|user| user.index() < recommender.users()),
        "a user index is past the last user",
    )?;
    let seen = (!filter.include_seen).then_some(seen);
    Ok(best_items(recommender, seen, users, k, &filter.excluded(recommender.items())))
}

/// The same for users in range, with the [excluded](Filter::excluded) items.
pub(crate) fn best_items(
    recommender: &dyn Recommender,
    seen: Option<&Pattern>,
    users: &[User],
    k: usize,
    excluded: &[bool],
) -> Vec<List> {
    let tables = recommender.as_dot_product();
    let tables = tables.filter(|tables| QuantizedPrefilter::helps(tables.items(), users.len().min(BLOCK), k));
    let prefilter = tables.and_then(|tables| tables.prefilter_for(users.len()));
    let screened = |users: &[User]| {
        let (prefilter, tables) = prefilter.zip(tables)?;
        let queries = Vec::from_iter(users.iter().map(|user| tables.user_vectors().row(user.index())));
        let is_seen = |query: usize, item| seen.is_some_and(|seen| seen.contains(users[query].0, item));
        prefilter.top_k((tables.item_vectors().values(), tables.bias()), &queries, k, excluded, is_seen)
    };
    let scored_in_full = |users: &[User]| {
        let mut best = TopK::new(users.len(), k);
        scan_block(recommender, seen, users, &mut |tile| {
            let excluded = excluded.get(tile.first_item..).unwrap_or_default();
            for (scores, _) in
                tile.scores.chunks_exact_mut(tile.lanes).zip(excluded).filter(|(_, excluded)| **excluded)
            {
                scores.fill(f32::NEG_INFINITY);
            }
            best.offer(tile);
        });
        best
    };
    let within_reach = |users: &[User]| {
        let mut reach = Reach::new(recommender.as_neighbourhood()?, users)?;
        let best = |&user: &User| {
            reach.score(user);
            reach.best(k, seen.map_or(&[], |seen| seen.row(user.index())), excluded)
        };
        Some(users.iter().map(best).collect())
    };
    let among_leading = |users: &[User]| {
        let best = |(user, leading): (&User, List)| {
            let is_open = |&(item, _): &(u32, f32)| !is_hidden(seen, excluded, *user, item);
            let list = best_of(leading.into_iter().map(|(item, score)| (item.0, score)).filter(is_open), k);
            (list.len() == k).then(|| list.into_iter().map(|(item, score)| (item.0, score)).collect())
        };
        users.iter().zip(recommender.leading_items(users)?).map(best).collect()
    };
    let rank_block = |users: &[User]| {
        let lists: Vec<Vec<_>> = within_reach(users)
            .or_else(|| among_leading(users))
            .unwrap_or_else(|| screened(users).unwrap_or_else(|| scored_in_full(users)).finish());
        lists.into_iter().map(|list| list.into_iter().map(|(item, score)| (Item(item), score)).collect())
    };
    // A single block stays on the calling thread, so a one-off query starts no thread pool.
    if users.len() <= BLOCK {
        users.chunks(BLOCK).flat_map(rank_block).collect()
    } else {
        users.par_chunks(BLOCK).with_max_len(1).flat_map_iter(rank_block).collect()
    }
}

/// Whether a user's list must leave this item out.
pub(crate) fn is_hidden(seen: Option<&Pattern>, excluded: &[bool], user: User, item: u32) -> bool {
    excluded.get(item as usize) == Some(&true) || seen.is_some_and(|seen| seen.contains(user.0, item))
}

/// The best `k` of a few scored items, in the order of every list.
pub(crate) fn best_of(scores: impl IntoIterator<Item = (u32, f32)>, k: usize) -> List {
    let mut scores = Vec::from_iter(scores);
    scores.sort_unstable_by(TopK::best_first);
    scores.into_iter().take(k).map(|(item, score)| (Item(item), score)).collect()
}

/// Shows `receive` the scores of a block of users, with those of seen items at minus infinity.
pub(crate) fn scan_block(
    recommender: &dyn Recommender,
    seen: Option<&Pattern>,
    users: &[User],
    receive: &mut dyn FnMut(&mut Tile),
) {
    let mut hidden: Vec<(u32, u32)> = Vec::new();
    if let Some(seen) = seen {
        for (lane, user) in (0..).zip(users) {
            hidden.extend(seen.row(user.index()).iter().map(|&item| (item, lane)));
        }
    }
    hidden.sort_unstable_by_key(|&(item, _)| item);
    let mut hidden = hidden.into_iter().peekable();
    let mut hide_and_pass_on = |mut tile: Tile| {
        let end = tile.first_item + tile.scores.len() / tile.lanes;
        while let Some((item, lane)) = hidden.next_if(|&(item, _)| (item as usize) < end) {
            tile.scores[(item as usize - tile.first_item) * tile.lanes + lane as usize] = f32::NEG_INFINITY;
        }
        receive(&mut tile);
    };
    recommender.score_block(users, &mut Scores::new(users.len(), &mut hide_and_pass_on));
}
