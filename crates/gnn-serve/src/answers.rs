//! From questions to JSON, through the model's general interface.

use gnn_graph::{Item, User};
use gnn_recommend::{Model, Reasons, Subject};
use serde::Serialize;

use crate::problem::{INTERNAL, Problem, UNKNOWN_USER, UNSUPPORTED};
use crate::question::{Question, Topic};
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
    unknown_items: Option<Vec<&'a str>>,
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

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    reasons: Reasons,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown_items: Option<Vec<&'a str>>,
}

impl<'a> ItemList<'a> {
    fn new(model: &'a Model, items: impl Iterator<Item = (Item, Option<f32>)>) -> Self {
        let listed = |(item, score): (Item, _)| {
            let item = model.items().id(item.0);
            ListedItem { item, score, title: model.catalogue().and_then(|table| table.title(item)) }
        };
        Self { items: items.map(listed).collect(), ..Self::default() }
    }

    fn scored(model: &'a Model, list: &[(Item, f32)], unknown: &[&'a str]) -> Self {
        let unknown_items = (!unknown.is_empty()).then(|| unknown.to_vec());
        Self { unknown_items, ..Self::new(model, list.iter().map(|&(item, score)| (item, Some(score)))) }
    }

    /// The first `k`, and how many there are.
    fn first(model: &'a Model, items: &[Item], k: usize) -> Self {
        Self { total: Some(items.len()), ..Self::new(model, items.iter().take(k).map(|&item| (item, None))) }
    }
}

fn to_json(answer: &impl Serialize) -> Answer {
    serde_json::to_vec(answer).map_err(|cause| INTERNAL.because(cause))
}

/// Whether [`answer`] takes both in one pass over the model, which costs little more than a pass for one.
pub fn go_together(one: (Topic, &Question), other: (Topic, &Question)) -> bool {
    (one.0, other.0) == (Topic::Recommend, Topic::Recommend)
        && one.1.user.is_some() == other.1.user.is_some()
        && one.1.list == other.1.list
}

/// An answer for each of the questions, which are one, or else [go together](go_together).
pub fn answer(snapshot: &Snapshot, topic: Topic, questions: &[&Question]) -> Vec<Answer> {
    let (model, question) = (snapshot.model(), questions[0]);
    vec![match topic {
        Topic::Recommend => {
            let lists = if question.user.is_some() { for_users } else { for_histories };
            return lists(snapshot, questions).unwrap_or_else(|problem| vec![Err(problem); questions.len()]);
        }
        Topic::Similar if question.user.is_some() => similar_users(model, question),
        Topic::Similar => similar_items(snapshot, question),
        Topic::Explain => explain(model, question),
        Topic::History => history(model, question),
        Topic::Items => search(model, question),
    }]
}

fn user(model: &Model, question: &Question) -> Result<User, gnn_recommend::Error> {
    model.user(question.user.as_deref().unwrap_or_default().trim())
}

fn item(model: &Model, question: &Question) -> Result<Item, gnn_recommend::Error> {
    model.item(question.item.as_deref().unwrap_or_default().trim())
}

fn history_items<'a>(model: &Model, question: &'a Question) -> (Vec<Item>, Vec<&'a str>) {
    model.find_items(question.history.iter().flatten().map(String::as_str))
}

fn for_users(snapshot: &Snapshot, questions: &[&Question]) -> Result<Vec<Answer>, Problem> {
    let (model, (filter, unknown)) = (snapshot.model(), snapshot.filter(&questions[0].list)?);
    let users = Vec::from_iter(questions.iter().map(|question| user(model, question)));
    let known = Vec::from_iter(users.iter().flatten().copied());
    let mut lists = model.recommend(&known, questions[0].k(), &filter)?.into_iter();
    let answer = |user: Result<User, gnn_recommend::Error>| {
        user.map_err(|error| UNKNOWN_USER.because(format_args!("{error}; a history describes a new user")))?;
        to_json(&ItemList::scored(model, &lists.next().unwrap_or_default(), &unknown))
    };
    Ok(users.into_iter().map(answer).collect())
}

fn for_histories(snapshot: &Snapshot, questions: &[&Question]) -> Result<Vec<Answer>, Problem> {
    let (model, (filter, unknown_in_filter)) = (snapshot.model(), snapshot.filter(&questions[0].list)?);
    let (histories, unknown): (Vec<_>, Vec<_>) =
        questions.iter().map(|question| history_items(model, question)).unzip();
    let users = Vec::from_iter((0..histories.len() as u32).map(User));
    let lists = model.newcomers(&histories)?.recommend(&users, questions[0].k(), &filter)?;
    let answer = |at: usize| {
        let (popular, unknown) =
            (Some(histories[at].is_empty()), [&unknown[at][..], &unknown_in_filter[..]].concat());
        to_json(&ItemList {
            popular,
            unknown_items: Some(unknown),
            ..ItemList::scored(model, &lists[at], &[])
        })
    };
    Ok((0..questions.len()).map(answer).collect())
}

fn similar_items(snapshot: &Snapshot, question: &Question) -> Answer {
    let (model, (filter, unknown)) = (snapshot.model(), snapshot.filter(&question.list)?);
    let list = if question.by.is_some() { Model::bought_together } else { Model::similar_items_among };
    to_json(&ItemList::scored(model, &list(model, item(model, question)?, question.k(), &filter)?, &unknown))
}

fn similar_users(model: &Model, question: &Question) -> Answer {
    let users = model.similar_users(user(model, question)?, question.k())?.into_iter();
    let users = users.map(|(user, score)| ListedUser { user: model.users().id(user.0), score }).collect();
    to_json(&UserList { users })
}

fn explain(model: &Model, question: &Question) -> Answer {
    let user = question.user.is_some().then(|| user(model, question)).transpose()?;
    let (item, (history, unknown)) = (item(model, question)?, history_items(model, question));
    if history.is_empty() && !unknown.is_empty() {
        return Err(UNSUPPORTED.because(format_args!("the model knows no item of the history {unknown:?}")));
    }
    let reasons =
        model.reasons(user.map_or(Subject::History(history), Subject::User), item, question.list.k)?;
    to_json(&Explained { reasons, unknown_items: user.is_none().then_some(unknown) })
}

/// The newest first, if there are times.
fn history(model: &Model, question: &Question) -> Answer {
    let (rows, user) = (model.interactions(), user(model, question)?);
    let mut entries = Vec::from_iter(rows.pattern().span(user.index()));
    entries.sort_by_key(|&entry| std::cmp::Reverse(rows.times_of(entry).last()));
    let items = Vec::from_iter(entries.into_iter().map(|entry| Item(rows.pattern().indices()[entry])));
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
    to_json(&ItemList::first(model, &model.find_items(ids).0, question.k()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}
