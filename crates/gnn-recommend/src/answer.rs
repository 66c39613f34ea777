//! Answers a [`Request`].

use gnn_data::counted;
use gnn_graph::{Item, User};
use gnn_kernels::QuantizedPrefilter;
use serde::Serialize;

use crate::{Error, Filter, List, ListOptions, Model, NewUsers, Query, Request};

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
    /// The items' ids and scores, best first.
    pub items: Vec<(&'a str, f32)>,
    /// Whether these are just the popular items, because the model knows no item that the user likes.
    pub is_popular: bool,
}

/// What was odd about a request that could still be answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Notices {
    /// The ids that were skipped in each history. A dataset has one entry for all its users.
    pub unknown_in_histories: Vec<Vec<String>>,
    /// The ids that were skipped in `allow` and `deny`.
    pub unknown_in_filters: Vec<String>,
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
    /// The index of each user, new user or item that gets a list.
    subjects: Vec<u32>,
    newcomers: Option<NewUsers<'a>>,
    filter: Filter,
    k: usize,
}

impl Model {
    /// The lists that `gnn recommend`, `gnn similar --item` and the server give. Many users in one request share a pass over the
    /// items, and each gets the list that they would get alone.
    pub fn query(&self, request: &Request) -> Result<Lists<'_>, Error> {
        let (resolved, notices) = Resolved::new(self, request)?;
        Ok(Lists { lists: resolved.lists(&resolved.subjects)?, notices })
    }

    /// The same lists in batches of about a million items, each computed when it is asked for. A wrong request fails at once.
    pub fn query_batches<'a>(
        &'a self,
        request: &Request,
    ) -> Result<(impl Iterator<Item = Result<Vec<RankedList<'a>>, Error>>, Notices), Error> {
        let (resolved, notices) = Resolved::new(self, request)?;
        let size = (BATCH_ITEMS / resolved.k.max(1)).max(1);
        let batches = (0..resolved.subjects.len()).step_by(size).map(move |start| {
            let rest = &resolved.subjects[start..];
            resolved.lists(&rest[..size.min(rest.len())])
        });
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

    /// The known items among these ids, and the other ids, of which a warning tells. Blanks around an id and empty ids do not count.
    pub(crate) fn find_items(
        &self,
        origin: &str,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
        warnings: &mut Vec<String>,
    ) -> (Vec<Item>, Vec<String>) {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for id in ids {
            match (id.as_ref().trim(), self.item(id.as_ref().trim())) {
                ("", _) => {}
                (_, Ok(item)) => known.push(item),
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
}

impl<'a, 'r> Resolved<'a, 'r> {
    fn new(model: &'a Model, request: &'r Request) -> Result<(Self, Notices), Error> {
        let Request { query, options, mask } = request;
        let approximate = options.approximate.unwrap_or(false);
        if approximate && model.index.is_none() {
            model.check_index()?;
            let problem = "the model has no index; train, update or serve it with `approximate`";
            return Err(Error::Mismatch(problem.into()));
        }
        let mut notices = Notices::default();
        let filter = model.filter(options, mask.as_ref(), &mut notices)?.approximate(approximate);
        let filter = filter.include_seen(options.include_seen.unwrap_or(model.repeats()));

        let newcomers = new_users(model, query, &mut notices)?;
        let subjects = subjects(model, query)?;
        if let Some(newcomers) = &newcomers
            && let without @ 1.. = subjects.iter().filter(|&&user| !newcomers.has_history(User(user))).count()
        {
            let users = counted(without, "user");
            notices
                .warnings
                .push(format!("no known item in the history of {users}, so popular items are listed"));
        }
        if matches!(query, Query::BoughtTogether(_)) && model.orders().is_none() {
            let warning =
                "the model's data had no column of orders, so all items of a user count as one basket";
            notices.warnings.push(warning.into());
        }
        let k = options.k.unwrap_or(ListOptions::K).min(model.items.len());
        Ok((Self { model, query, subjects, newcomers, filter, k }, notices))
    }

    fn lists(&self, subjects: &[u32]) -> Result<Vec<RankedList<'a>>, Error> {
        let &Self { model, k, ref filter, .. } = self;
        let users = Vec::from_iter(subjects.iter().copied().map(User));
        let items = subjects.iter().copied().map(Item);
        let lists: Result<Vec<List>, Error> = match (self.query, &self.newcomers) {
            (Query::SimilarItems(_), _) => {
                items.map(|item| model.similar_items_among(item, k, filter)).collect()
            }
            (Query::BoughtTogether(_), _) => {
                items.map(|item| model.bought_together(item, k, filter)).collect()
            }
            (Query::UsersWithHistories(given), Some(continued)) => {
                // Without a further item, the vector that the user was trained to is the better one.
                let list = |&user: &User| match &given[user.index()] {
                    (id, items) if items.iter().all(|item| model.item(item.trim()).is_err()) => {
                        model.recommend(&[model.user(id.trim())?], k, filter)
                    }
                    _ => continued.recommend(&[user], k, filter),
                };
                users.iter().map(|user| Ok(list(user)?.remove(0))).collect()
            }
            (_, Some(newcomers)) => newcomers.recommend(&users, k, filter),
            (_, None) => model.recommend(&users, k, filter),
        };
        let in_ids = |(&subject, list): (&u32, List)| RankedList {
            id: self.id(subject),
            items: list.into_iter().map(|(item, score)| (model.items.id(item.0), score)).collect(),
            is_popular: self.gets_popular(subject),
        };
        Ok(subjects.iter().zip(lists?).map(in_ids).collect())
    }

    fn id(&self, subject: u32) -> String {
        match self.query {
            Query::Users(_) | Query::All => self.model.users.id(subject).into(),
            Query::Histories(_) => subject.to_string(),
            Query::UsersWithHistories(users) => users[subject as usize].0.trim().into(),
            Query::Interactions(data) => data.users().id(subject).into(),
            Query::SimilarItems(_) | Query::BoughtTogether(_) => self.model.items.id(subject).into(),
        }
    }

    fn gets_popular(&self, subject: u32) -> bool {
        match (self.query, &self.newcomers) {
            (Query::SimilarItems(_) | Query::BoughtTogether(_), _) => false,
            (_, Some(newcomers)) => !newcomers.has_history(User(subject)),
            (_, None) => !self.model.knows_user(User(subject)) && self.model.rater().is_none(),
        }
    }
}

fn subjects(model: &Model, query: &Query) -> Result<Vec<u32>, Error> {
    match query {
        Query::Users(ids) => ids.iter().map(|id| Ok(model.user(id.trim())?.0)).collect(),
        Query::All => Ok(model.customers().map(|user| user.0).collect()),
        Query::Histories(histories) => Ok((0..histories.len() as u32).collect()),
        Query::UsersWithHistories(users) => Ok((0..users.len() as u32).collect()),
        Query::Interactions(data) => Ok((0..data.users().len() as u32).collect()),
        Query::SimilarItems(ids) | Query::BoughtTogether(ids) => {
            ids.iter().map(|id| Ok(model.item(id.trim())?.0)).collect()
        }
    }
}

fn new_users<'a>(
    model: &'a Model,
    query: &Query,
    notices: &mut Notices,
) -> Result<Option<NewUsers<'a>>, Error> {
    let Notices { unknown_in_histories, warnings, .. } = notices;
    match query {
        Query::Histories(histories) => {
            let known: Vec<_>;
            (known, *unknown_in_histories) =
                histories.iter().map(|ids| model.find_items("the history", ids, warnings)).unzip();
            model.newcomers(&known).map(Some)
        }
        Query::UsersWithHistories(users) => {
            let mut continued = Vec::new();
            for (user, ids) in users {
                let (known, unknown) = model.find_items("the history", ids, warnings);
                unknown_in_histories.push(unknown);
                continued.push((model.user(user.trim())?, known));
            }
            model.continued(&continued).map(Some)
        }
        Query::Interactions(data) => {
            let (_, unknown) = model.find_items(data.summary().source(), data.items().iter(), warnings);
            unknown_in_histories.push(unknown);
            model.newcomers_of(data).map(Some)
        }
        _ => Ok(None),
    }
}
