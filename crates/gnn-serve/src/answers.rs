//! From questions to JSON, through the model's general interface.

use gnn_graph::{Item, User};
use gnn_recommend::{Model, Query, RankedList, Subject};
use serde::Serialize;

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
}

impl<'a> ItemList<'a> {
    fn new(model: &'a Model, items: impl Iterator<Item = (&'a str, Option<f32>)>) -> Self {
        let title = |item| model.catalogue().and_then(|table| table.title(item));
        let items = items.map(|(item, score)| ListedItem { item, score, title: title(item) });
        Self { items: items.collect(), ..Self::default() }
    }

    fn scored(model: &'a Model, list: &RankedList<'a>, unknown: &'a [String]) -> Self {
        let items = list.items.iter().map(|&(item, score)| (item, Some(score)));
        Self { unknown_items: (!unknown.is_empty()).then_some(unknown), ..Self::new(model, items) }
    }

    /// The first `k`, and how many there are.
    fn first(model: &'a Model, items: &[Item], k: usize) -> Self {
        let first = items.iter().take(k).map(|item| (model.items().id(item.0), None));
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
pub fn answer(snapshot: &Snapshot, endpoint: Endpoint, questions: &[&Question]) -> Vec<Answer> {
    let (model, question) = (snapshot.model(), questions[0]);
    vec![match endpoint {
        Endpoint::Recommend => {
            let lists = if question.history.is_some() { for_histories } else { for_users };
            return lists(snapshot, questions).unwrap_or_else(|problem| vec![Err(problem); questions.len()]);
        }
        Endpoint::Similar if question.user.is_some() => similar_users(model, question),
        Endpoint::Similar => similar_items(snapshot, question),
        Endpoint::Explain => explain(model, question),
        Endpoint::History => history(model, question),
        Endpoint::Items => search(model, question),
    }]
}

fn user(model: &Model, question: &Question) -> Result<User, gnn_recommend::Error> {
    model.user(question.user.as_deref().unwrap_or_default().trim())
}

/// An unknown user fails alone, and not with the others of the pass.
fn for_users(snapshot: &Snapshot, questions: &[&Question]) -> Result<Vec<Answer>, Problem> {
    let model = snapshot.model();
    let users = Vec::from_iter(questions.iter().map(|question| user(model, question)));
    let known = questions.iter().zip(&users).filter(|(_, user)| user.is_ok());
    let known = known.filter_map(|(question, _)| question.user.clone()).collect();
    let found = snapshot.query(Query::Users(known), &questions[0].list)?;
    let mut lists = found.lists.iter();
    let answer = |user: Result<User, gnn_recommend::Error>| {
        user.map_err(|error| UNKNOWN_USER.because(format_args!("{error}; a history describes a new user")))?;
        let list = lists.next().expect("each known user has a list");
        to_json(&ItemList::scored(model, list, &found.notices.unknown_in_filters))
    };
    Ok(users.into_iter().map(answer).collect())
}

fn for_histories(snapshot: &Snapshot, questions: &[&Question]) -> Result<Vec<Answer>, Problem> {
    let histories = questions.iter().map(|question| question.history.clone().unwrap_or_default());
    let query = match &questions[0].user {
        Some(user) => Query::UsersWithHistories(histories.map(|items| (user.clone(), items)).collect()),
        None => Query::Histories(histories.collect()),
    };
    let found = snapshot.query(query, &questions[0].list)?;
    let answer = |(list, unknown): (&RankedList, &Vec<String>)| {
        let unknown = [&unknown[..], &found.notices.unknown_in_filters].concat();
        to_json(&ItemList {
            popular: Some(list.is_popular),
            unknown_items: Some(&unknown),
            ..ItemList::scored(snapshot.model(), list, &[])
        })
    };
    Ok(found.lists.iter().zip(&found.notices.unknown_in_histories).map(answer).collect())
}

fn similar_items(snapshot: &Snapshot, question: &Question) -> Answer {
    let query = if question.by.is_some() { Query::BoughtTogether } else { Query::SimilarItems };
    let found = snapshot.query(query(vec![question.item.clone().unwrap_or_default()]), &question.list)?;
    to_json(&ItemList::scored(snapshot.model(), &found.lists[0], &found.notices.unknown_in_filters))
}

fn similar_users(model: &Model, question: &Question) -> Answer {
    let users = model.similar_users(user(model, question)?, question.k())?.into_iter();
    let users = users.map(|(user, score)| ListedUser { user: model.users().id(user.0), score }).collect();
    to_json(&UserList { users })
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
    to_json(&ItemList::first(model, &items, question.k()))
}

/// The items whose id and title hold every word of the text. One whose id is the text comes first, then those that begin with its
/// words, and then those that have them whole.
fn search(model: &Model, question: &Question) -> Answer {
    let (text, wanted) = (question.q.trim(), question.q.to_lowercase());
    let (parts, sought) = (Vec::from_iter(wanted.split_whitespace()), Vec::from_iter(words(&wanted)));
    let placed = |id| {
        let title = model.catalogue().and_then(|table| table.title(id)).unwrap_or_default();
        let name = format!("{title} {id}").to_lowercase();
        parts.iter().all(|part| name.contains(part)).then(|| {
            let begins = words(&name).take(sought.len()).eq(sought.iter().copied());
            let has_whole = sought.iter().all(|&word| words(&name).any(|own| own == word));
            ((!begins, !has_whole), id)
        })
    };
    let mut others = Vec::from_iter(model.items().iter().filter(|&id| id != text).filter_map(placed));
    others.sort_by_key(|found| found.0);
    let ids = std::iter::once(text).chain(others.into_iter().map(|found| found.1));
    let items = Vec::from_iter(ids.filter_map(|id| model.item(id).ok()));
    to_json(&ItemList::first(model, &items, question.k()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}
