//! A question to a model, in the user's own ids.

use std::str::FromStr;
use std::sync::Arc;

use gnn_data::Dataset;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::ItemMask;

/// What to ask of [`Model::query`](crate::Model::query). The defaults are those of `gnn recommend`.
///
/// ```
/// use gnn_recommend::Request;
///
/// let built = Request::users(["17"]).k(5).matching("stock>0");
/// let sent = r#"{"query": {"users": ["17"]}, "options": {"k": 5, "where": ["stock>0"]}}"#;
/// assert_eq!(serde_json::from_str::<Request>(sent)?.options, built.options);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Request {
    /// Whom or what the lists are for.
    pub query: Query,
    /// What shapes each of them.
    #[serde(default)]
    pub options: ListOptions,
    #[serde(skip)]
    pub(crate) mask: Option<ItemMask>,
}

/// Whom or what lists are for. Each user, history or item gets one, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Query {
    /// These users. An unknown one is an error, unless there is a [fallback](ListOptions::fallback).
    Users(Vec<String>),
    /// Every user but guests.
    All,
    /// New users, each given by the ids of their items. Unknown items are skipped.
    Histories(Vec<Vec<String>>),
    /// Known users, each with the ids of further items that they have just touched, such as those in a cart. Unknown items are
    /// skipped. An unknown user is an error, or under a [fallback](ListOptions::fallback) is judged by those items alone.
    UsersWithHistories(Vec<(String, Vec<String>)>),
    /// The items that are [most similar](crate::Model::similar_items) to each of these. An unknown one is an error.
    SimilarItems(Vec<String>),
    /// Likewise, the items that are [bought together](crate::Model::bought_together) with each of these.
    BoughtTogether(Vec<String>),
    /// [`SimilarItems`](Self::SimilarItems) for every item.
    AllSimilarItems,
    /// [`BoughtTogether`](Self::BoughtTogether) for every item.
    AllBoughtTogether,
    /// The users whom each of these items suits best, apart from guests and those who disliked it. The lists hold users, and so do
    /// `allow` and `deny`. Of the other options, only `k` and `include_seen` apply. An unknown item is an error.
    Audience(Vec<String>),
    /// The users of a dataset, all taken as new, with the weights and times of their interactions. Serialising it fails.
    #[serde(skip)]
    Interactions(Arc<Dataset>),
}

impl Query {
    pub(crate) fn is_by_basket(&self) -> bool {
        matches!(self, Self::BoughtTogether(_) | Self::AllBoughtTogether)
    }
}

/// What shapes a list, whomever it is for. Filters act before the cut, so a list is full while enough items are left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListOptions {
    /// The length of a list; [`K`](Self::K) by default.
    pub k: Option<usize>,
    /// Only these items are listed.
    pub allow: Option<Vec<String>>,
    /// These are never listed, even if they are allowed.
    pub deny: Vec<String>,
    /// [Conditions](gnn_data::Condition) on attributes, such as `stock>0`, which must all hold.
    #[serde(rename = "where")]
    pub conditions: Vec<String>,
    /// Whether a user's own items are listed too; by default, if the model was [trained for that](crate::Model::repeats).
    pub include_seen: Option<bool>,
    /// Whether the model's [index](crate::Model::with_index) is searched. By default every item is scored.
    pub approximate: Option<bool>,
    /// [Quotas](crate::Quota) such as `brand=2`: a list has at most so many items with any one value of that column.
    pub max_per: Vec<String>,
    /// From 0, the default, to 1: how much it counts against an item that it is like one higher in the list.
    pub diversity: Option<f64>,
    /// From 0, the default, to 1: the share of a list's places that is kept for new items.
    pub new_share: Option<f64>,
    /// An item is new while it has fewer users than this; [`NEW_BELOW`](Self::NEW_BELOW) by default.
    pub new_below: Option<usize>,
    /// What an unknown user gets; an error by default.
    pub fallback: Option<Fallback>,
}

/// What a user gets whom the model does not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fallback {
    /// The whole request fails.
    #[default]
    Error,
    /// The popular items, in a list that is [marked](crate::RankedList::is_fallback).
    Popular,
}

impl FromStr for Fallback {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.to_lowercase().into_deserializer())
    }
}

impl ListOptions {
    /// The default length of a list.
    pub const K: usize = 10;
    /// By default an item is new until it has so many users.
    pub const NEW_BELOW: usize = 3;
}

fn owned(ids: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    ids.into_iter().map(Into::into).collect()
}

impl Request {
    /// Any query, with these options.
    pub fn new(query: Query, options: ListOptions) -> Self {
        Self { query, options, mask: None }
    }

    /// A list for each of these users.
    pub fn users(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Query::Users(owned(ids)), ListOptions::default())
    }

    /// A list for every user but guests.
    pub fn all() -> Self {
        Self::new(Query::All, ListOptions::default())
    }

    /// A list for one new user, who has these items.
    pub fn history(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Query::Histories(vec![owned(items)]), ListOptions::default())
    }

    /// A list for one known user, who has just touched these further items.
    pub fn user_with_history(
        user: impl Into<String>,
        items: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::new(Query::UsersWithHistories(vec![(user.into(), owned(items))]), ListOptions::default())
    }

    /// A list of users for each of these items.
    pub fn audience(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Query::Audience(owned(items)), ListOptions::default())
    }

    /// Sets the length of a list.
    pub fn k(mut self, k: usize) -> Self {
        self.options.k = Some(k);
        self
    }

    /// Lists only these items.
    pub fn allow(mut self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.allow = Some(owned(items));
        self
    }

    /// Never lists these items.
    pub fn deny(mut self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.deny = owned(items);
        self
    }

    /// Adds a condition such as `brand=Acme` or `stock>0`.
    pub fn matching(mut self, condition: impl Into<String>) -> Self {
        self.options.conditions.push(condition.into());
        self
    }

    /// Says whether a user's own items are listed too.
    pub fn include_seen(mut self, include_seen: bool) -> Self {
        self.options.include_seen = Some(include_seen);
        self
    }

    /// Says whether the model's index is searched, which may miss a few items.
    pub fn approximate(mut self, approximate: bool) -> Self {
        self.options.approximate = Some(approximate);
        self
    }

    /// Lists at most so many items with any one value of this column.
    pub fn max_per(mut self, column: &str, most: usize) -> Self {
        self.options.max_per.push(format!("{column}={most}"));
        self
    }

    /// Trades relevance for variety, from 0 to 1.
    pub fn diversity(mut self, diversity: f64) -> Self {
        self.options.diversity = Some(diversity);
        self
    }

    /// Keeps this share of the places for new items.
    pub fn new_share(mut self, share: f64) -> Self {
        self.options.new_share = Some(share);
        self
    }

    /// Counts an item as new while it has fewer users than this.
    pub fn new_below(mut self, users: usize) -> Self {
        self.options.new_below = Some(users);
        self
    }

    /// Says what an unknown user gets.
    pub fn fallback(mut self, fallback: Fallback) -> Self {
        self.options.fallback = Some(fallback);
        self
    }

    /// Keeps the lists within a mask of the same model, which the options can only narrow. The mask is not serialised.
    pub fn within(self, mask: ItemMask) -> Self {
        Self { mask: Some(mask), ..self }
    }
}
