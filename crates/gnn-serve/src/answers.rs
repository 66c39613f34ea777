//! From questions to JSON, through the model's general interface.

use gnn_graph::{Item, User};
use gnn_recommend::{Fallback, Model, Query, RankedList, Request, Subject};
use serde::Serialize;
use serde_json::json;

use crate::metrics::Metrics;
use crate::problem::{INTERNAL, Problem, UNKNOWN_USER};
use crate::question::{Endpoint, Question};
use crate::snapshot::Snapshot;

pub type Answer = Result<Vec<u8>, Problem>;

#[derive(Serialize)]
struct ListedItem<'a> {
    item: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
}

#[derive(Default, Serialize)]
struct ItemList<'a> {
    items: Vec<ListedItem<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    popular: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fallback: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    by_attributes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown_items: Option<&'a [String]>,
}

#[derive(Serialize)]
struct ListedUser<'a> {
    user: &'a str,
    score: f32,
}

#[derive(Serialize)]
struct UserList<'a> {
    users: Vec<ListedUser<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    unknown_users: &'a [String],
}

impl<'a> ItemList<'a> {
    fn new(model: &'a Model, items: impl Iterator<Item = (&'a str, Option<f32>)>) -> Self {
        let title = |item| model.catalogue().and_then(|table| table.title(item));
        let items = items.map(|(item, score)| ListedItem { item, score, title: title(item) });
        Self { items: items.collect(), ..Self::default() }
    }

    fn scored(model: &'a Model, list: &RankedList<'a>, unknown: &'a [String]) -> Self {
        let items = list.items.iter().map(|&(item, score)| (item, Some(score)));
        Self {
            popular: list.is_popular.then_some(true),
            fallback: list.is_fallback,
            by_attributes: list.is_by_attributes,
            unknown_items: (!unknown.is_empty()).then_some(unknown),
            ..Self::new(model, items)
        }
    }

    /// Those that the question asks for, and how many there are.
    fn part(model: &'a Model, items: &[Item], question: &Question) -> Self {
        let first = items
            .iter()
            .skip(question.from.map_or(0, |from| from - 1))
            .take(question.k())
            .map(|item| (model.items().id(item.0), None));
        Self { total: Some(items.len()), ..Self::new(model, first) }
    }
}

fn to_json(answer: &impl Serialize) -> Answer {
    serde_json::to_vec(answer).map_err(|cause| INTERNAL.because(cause))
}

/// Whether [`answer`] takes both in one pass over the model, which costs little more than a pass for one.
pub fn go_together(one: (Endpoint, &Question), other: (Endpoint, &Question)) -> bool {
    (one.0, other.0) == (Endpoint::Recommend, Endpoint::Recommend)
        && [one.1, other.1].iter().all(|question| question.user.is_none() || question.history.is_none())
        && one.1.user.is_some() == other.1.user.is_some()
        && one.1.list == other.1.list
}

/// An answer for each of the questions, which are one, or else [go together](go_together).
pub fn answer(
    snapshot: &Snapshot,
    metrics: &Metrics,
    endpoint: Endpoint,
    questions: &[&Question],
) -> Vec<Answer> {
    let (model, question) = (snapshot.model(), questions[0]);
    vec![match endpoint {
        Endpoint::Recommend => {
            let lists = if question.history.is_some() { for_histories } else { for_users };
            return lists(snapshot, metrics, questions)
                .unwrap_or_else(|problem| vec![Err(problem); questions.len()]);
        }
        Endpoint::Similar if question.user.is_some() => similar_users(model, question),
        Endpoint::Similar => similar_items(snapshot, metrics, question),
        Endpoint::Audience => audience(model, metrics, question),
        Endpoint::Explain => explain(model, question),
        Endpoint::History => history(model, question),
        Endpoint::Items => search(model, question),
        Endpoint::Attributes => attributes(model, question),
    }]
}

fn user(model: &Model, question: &Question) -> Result<User, gnn_recommend::Error> {
    model.user(question.user.as_deref().unwrap_or_default().trim())
}

/// An unknown user fails alone, and not with the others of the pass.
fn for_users(
    snapshot: &Snapshot,
    metrics: &Metrics,
    questions: &[&Question],
) -> Result<Vec<Answer>, Problem> {
    let users = questions.iter().filter_map(|question| question.user.clone()).collect();
    let mut options = questions[0].list.clone();
    let fallback = options.fallback.replace(Fallback::Popular).or(snapshot.defaults.fallback);
    let found = snapshot.query(Query::Users(users), &options)?;
    let answer = |list: &RankedList| {
        if list.is_fallback && fallback.unwrap_or_default() == Fallback::Error {
            let error = gnn_recommend::Error::UnknownUser(list.id.clone());
            let hint = "a history describes a new user, and `fallback=popular` serves any";
            return Err(UNKNOWN_USER.because(format_args!("{error}; {hint}")));
        }
        metrics.list(Endpoint::Recommend, list, questions[0].k());
        to_json(&ItemList::scored(snapshot.model(), list, &found.notices.unknown_in_filters))
    };
    Ok(found.lists.iter().map(answer).collect())
}

fn for_histories(
    snapshot: &Snapshot,
    metrics: &Metrics,
    questions: &[&Question],
) -> Result<Vec<Answer>, Problem> {
    let histories = questions.iter().map(|question| question.history.clone().unwrap_or_default());
    let query = match &questions[0].user {
        Some(user) => Query::UsersWithHistories(histories.map(|items| (user.clone(), items)).collect()),
        None => Query::Histories(histories.collect()),
    };
    let found = snapshot.query(query, &questions[0].list)?;
    let answer = |(list, unknown): (&RankedList, &Vec<String>)| {
        metrics.list(Endpoint::Recommend, list, questions[0].k());
        let unknown = [&unknown[..], &found.notices.unknown_in_filters].concat();
        to_json(&ItemList {
            popular: Some(list.is_popular),
            unknown_items: Some(&unknown),
            ..ItemList::scored(snapshot.model(), list, &[])
        })
    };
    Ok(found.lists.iter().zip(&found.notices.unknown_in_histories).map(answer).collect())
}

fn similar_items(snapshot: &Snapshot, metrics: &Metrics, question: &Question) -> Answer {
    let query = if question.by.is_some() { Query::BoughtTogether } else { Query::SimilarItems };
    let found = snapshot.query(query(vec![question.item.clone().unwrap_or_default()]), &question.list)?;
    metrics.list(Endpoint::Similar, &found.lists[0], question.k());
    to_json(&ItemList::scored(snapshot.model(), &found.lists[0], &found.notices.unknown_in_filters))
}

/// The server's own filters and defaults are for lists of items, so they play no part.
fn audience(model: &Model, metrics: &Metrics, question: &Question) -> Answer {
    let query = Query::Audience(Vec::from_iter(question.item.clone()));
    let found = model.query(&Request::new(query, question.list.clone()))?;
    metrics.list(Endpoint::Audience, &found.lists[0], question.k());
    let users = found.lists[0].items.iter().map(|&(user, score)| ListedUser { user, score }).collect();
    to_json(&UserList { users, unknown_users: &found.notices.unknown_in_filters })
}

fn similar_users(model: &Model, question: &Question) -> Answer {
    let users = model.similar_users(user(model, question)?, question.k())?.into_iter();
    let users = users.map(|(user, score)| ListedUser { user: model.users().id(user.0), score }).collect();
    to_json(&UserList { users, unknown_users: &[] })
}

fn explain(model: &Model, question: &Question) -> Answer {
    let subject = Subject::new(question.user.as_deref(), question.history.as_deref());
    to_json(&model.reasons(subject, question.item.as_deref().unwrap_or_default(), question.list.k)?)
}

/// The newest first, if there are times or an order.
fn history(model: &Model, question: &Question) -> Answer {
    let (rows, user) = (model.interactions(), user(model, question)?);
    let mut items = Vec::from_iter(rows.sequence(user).into_iter().map(|event| event.0));
    if rows.is_sequential() {
        items.reverse();
    }
    let mut listed = std::collections::HashSet::new();
    items.retain(|item| listed.insert(item.0));
    to_json(&ItemList::part(model, &items, question))
}

fn search(model: &Model, question: &Question) -> Answer {
    to_json(&ItemList::part(model, &model.search(&question.q, &question.list)?, question))
}

fn attributes(model: &Model, question: &Question) -> Answer {
    to_json(
        &json!({ "attributes": model.attributes(question.column.as_deref(), &question.q, &question.list)? }),
    )
}
