//! Answers a [`Request`].

use std::ops::Range;

use gnn_data::counted;
use gnn_graph::Item;
use gnn_kernels::QuantizedPrefilter;
use serde::Serialize;

use crate::audience::Audience;
use crate::shaping::Shaping;
use crate::subjects::Subjects;
use crate::{Error, Filter, ListOptions, Model, Query, Request};

/// The lists of a batch have about this many items together, which bounds memory.
const BATCH_ITEMS: usize = 1 << 20;

/// The answer to a [`Request`]. Iterating gives its lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lists<'a> {
    /// One for each user, history or item of the query, in order.
    pub lists: Vec<RankedList<'a>>,
    /// What was odd about the request.
    pub notices: Notices,
}

/// The best items for one user, history or item.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedList<'a> {
    /// The id of that user or item, or the position of that history, from 0.
    pub id: String,
    /// The items' ids and scores, best first; for an [audience](Query::Audience), the users'. Diversity and places for new items
    /// change the order, and not the scores.
    pub items: Vec<(&'a str, f32)>,
    /// Whether these are just the popular items, because the model knows no item that the user likes.
    pub is_popular: bool,
    /// Whether the model does not know the user, who has got the [fallback](ListOptions::fallback).
    pub is_fallback: bool,
    /// Whether the user has no interactions, and these items suit the user's attributes.
    pub is_by_attributes: bool,
}

/// What was odd about a request that could still be answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Notices {
    /// The ids that were skipped in each history. A dataset has one entry for all its users.
    pub unknown_in_histories: Vec<Vec<String>>,
    /// The ids that were skipped in `allow` and `deny`.
    pub unknown_in_filters: Vec<String>,
    /// The users who have got the fallback.
    pub unknown_users: Vec<String>,
    /// A line for each thing that may make the lists other than expected, those ids included.
    pub warnings: Vec<String>,
}

impl<'a> IntoIterator for Lists<'a> {
    type Item = RankedList<'a>;
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.lists.into_iter()
    }
}

/// A request whose ids have been looked up.
struct Resolved<'a, 'r> {
    model: &'a Model,
    query: &'r Query,
    subjects: Subjects<'a>,
    listed: Listed<'a>,
    k: usize,
}

/// What the lists hold, and the rules for that.
enum Listed<'a> {
    Items(Filter, Shaping<'a>),
    Users(Audience<'a>),
}

impl Model {
    /// The lists that `gnn recommend`, `similar`, `audience` and the server give. Many users in one request share a pass over the
    /// items, and each gets the list that they would get alone.
    pub fn query(&self, request: &Request) -> Result<Lists<'_>, Error> {
        let (resolved, notices) = Resolved::new(self, request)?;
        Ok(Lists { lists: resolved.lists(0..resolved.subjects.all.len())?, notices })
    }

    /// The same lists in batches of about a million items, each computed when it is asked for. A wrong request fails at once.
    pub fn query_batches<'a>(
        &'a self,
        request: &Request,
    ) -> Result<(impl Iterator<Item = Result<Vec<RankedList<'a>>, Error>>, Notices), Error> {
        let (resolved, notices) = Resolved::new(self, request)?;
        let size = (BATCH_ITEMS / resolved.k.max(1)).max(1);
        let count = resolved.subjects.all.len();
        let batches =
            (0..count).step_by(size).map(move |start| resolved.lists(start..count.min(start + size)));
        Ok((batches, notices))
    }

    /// Does now what the first lists would otherwise wait for. Worthwhile before many single queries.
    pub fn warm_up(&self) -> Result<(), Error> {
        if let Some(tables) = self.vectors() {
            tables.prefilter_for(QuantizedPrefilter::WORTHWHILE);
        }
        let first = Vec::from_iter(self.known_users().take(1));
        self.recommend(&first, 1, &Filter::new().approximate(true)).map(drop)
    }

    /// The known items among these ids, and the other ids.
    pub(crate) fn find_items(
        &self,
        origin: &str,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
        warnings: &mut Vec<String>,
    ) -> (Vec<Item>, Vec<String>) {
        find(origin, ids, |id| self.item(id), warnings)
    }
}

/// What `look_up` knows among these ids, and the other ids, of which a warning tells. Blanks around an id and empty ids do not count.
pub(crate) fn find<T>(
    origin: &str,
    ids: impl IntoIterator<Item = impl AsRef<str>>,
    look_up: impl Fn(&str) -> Result<T, Error>,
    warnings: &mut Vec<String>,
) -> (Vec<T>, Vec<String>) {
    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for id in ids {
        match (id.as_ref().trim(), look_up(id.as_ref().trim())) {
            ("", _) => {}
            (_, Ok(found)) => known.push(found),
            (id, Err(_)) => unknown.push(id.to_owned()),
        }
    }
    if !unknown.is_empty() {
        let count = counted(unknown.len(), "id");
        let some = Vec::from_iter(unknown.iter().take(5).map(|id| format!("{id:?}"))).join(", ");
        warnings.push(format!("{origin}: the model does not know {count}, such as {some}"));
    }
    (known, unknown)
}

impl<'a, 'r> Resolved<'a, 'r> {
    fn new(model: &'a Model, request: &'r Request) -> Result<(Self, Notices), Error> {
        let Request { query, options, mask } = request;
        let (mut notices, k) = (Notices::default(), options.k.unwrap_or(ListOptions::K));
        let (listed, k) = if let Query::Audience(_) = query {
            (Listed::Users(Audience::new(model, options, &mut notices)?), k.min(model.users.len()))
        } else {
            let filter = model.list_filter(options, mask.as_ref(), &mut notices)?;
            (Listed::Items(filter, Shaping::new(model, options, &mut notices)?), k.min(model.items.len()))
        };
        let subjects = Subjects::new(model, query, options.fallback.unwrap_or_default(), &mut notices)?;
        if query.is_by_basket() && model.orders().is_none() {
            let warning =
                "the model's data had no column of orders, so all items of a user count as one basket";
            notices.warnings.push(warning.into());
        }
        Ok((Self { model, query, subjects, listed, k }, notices))
    }

    /// Those at these positions.
    fn lists(&self, places: Range<usize>) -> Result<Vec<RankedList<'a>>, Error> {
        let &Self { model, query, ref subjects, k, .. } = self;
        let lists: Vec<Vec<_>> = match &self.listed {
            Listed::Items(filter, shaping) => {
                let lists = shaping.lists(subjects, &subjects.all[places.clone()], k, filter)?;
                let in_ids = |(item, score): (Item, f32)| (model.items.id(item.0), score);
                lists.into_iter().map(|list| list.into_iter().map(in_ids).collect()).collect()
            }
            Listed::Users(audience) => {
                let lists = audience.lists(&subjects.items(places.clone()), k);
                let in_ids = |(user, score)| (model.users.id(user), score);
                lists.into_iter().map(|list| list.into_iter().map(in_ids).collect()).collect()
            }
        };
        let named = |(at, items): (usize, _)| RankedList {
            id: subjects.id(query, at),
            items,
            is_popular: subjects.gets_popular(subjects.all[at]),
            is_fallback: subjects.all[at].is_fallback,
            is_by_attributes: subjects.all[at].is_by_attributes(),
        };
        Ok(places.zip(lists).map(named).collect())
    }
}
