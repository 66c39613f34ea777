//! The routes that ask the model, and their parameters. Parsing and the OpenAPI description both follow these tables.

use gnn_recommend::ListOptions;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Limits;
use crate::limits::{CONDITION_BYTES, CONDITIONS};
use crate::problem::{INVALID, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endpoint {
    Recommend,
    Similar,
    Audience,
    Explain,
    History,
    Items,
    Attributes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Texts,
    Count,
    Share,
    Flag,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
}

const fn parameter(name: &'static str, kind: Kind, about: &'static str) -> Parameter {
    Parameter { name, kind, about }
}

const USER: Parameter = parameter("user", Kind::Text, "The id of a user that the model has learnt about");
const ITEM: Parameter = parameter("item", Kind::Text, "The id of an item");
const HISTORY: Parameter = parameter(
    "history",
    Kind::Texts,
    "The items of a new user, or with `user` the further items of a known one, such as a cart",
);
const K: Parameter = parameter("k", Kind::Count, "The length of the list; 10 by default");
const ALLOW: Parameter = parameter("allow", Kind::Texts, "List only these items");
const DENY: Parameter = parameter("deny", Kind::Texts, "Never list these items");
const WHERE: Parameter = parameter(
    "where",
    Kind::Texts,
    "Conditions on attributes, such as `brand=Acme` or `stock>0`; all must hold",
);
const INCLUDE_SEEN: Parameter = parameter(
    "include_seen",
    Kind::Flag,
    "Also list what the user has touched; the default of a model trained with --repeat",
);
const APPROXIMATE: Parameter = parameter(
    "approximate",
    Kind::Flag,
    "Search the model's index; the default of a server started with --approximate",
);
const MAX_PER: Parameter = parameter(
    "max_per",
    Kind::Texts,
    "Quotas such as `brand=2`: at most so many items with any one value of that attribute",
);
const DIVERSITY: Parameter = parameter(
    "diversity",
    Kind::Share,
    "How much it counts against an item that it is like one higher in the list",
);
const NEW_SHARE: Parameter =
    parameter("new_share", Kind::Share, "The share of the places that is kept for new items");
const NEW_BELOW: Parameter =
    parameter("new_below", Kind::Count, "An item is new while it has fewer users than this; 3 by default");
const FALLBACK: Parameter = parameter("fallback", Kind::Text, "What an unknown `user` gets");
const ALLOW_USERS: Parameter = parameter("allow", Kind::Texts, "List only these users");
const DENY_USERS: Parameter = parameter("deny", Kind::Texts, "Never list these users");
const INCLUDE_OWNERS: Parameter = parameter(
    "include_seen",
    Kind::Flag,
    "Also list users who have touched the item; the default of a model trained with --repeat",
);
const FROM: Parameter =
    parameter("from", Kind::Count, "The position of the first item to list; 1 by default");
const COLUMN: Parameter = parameter("column", Kind::Text, "Only the attribute of this name");
const PART: Parameter = parameter("q", Kind::Text, "Only the values that hold this text");
const BY: Parameter = parameter("by", Kind::Text, "`basket` for what is bought together with `item`");
const PARTS: Parameter = parameter(
    "k",
    Kind::Count,
    "The items of the history to name (5 by default), or the neighbours under each relation (3)",
);
const WORDS: Parameter =
    parameter("q", Kind::Text, "Words of the title or id, in any letter case, with or without accents");

impl Endpoint {
    pub const ALL: [Self; 7] = [
        Self::Recommend,
        Self::Similar,
        Self::Audience,
        Self::Explain,
        Self::History,
        Self::Items,
        Self::Attributes,
    ];

    pub fn path(self) -> &'static str {
        match self {
            Self::Recommend => "/v1/recommend",
            Self::Similar => "/v1/similar",
            Self::Audience => "/v1/audience",
            Self::Explain => "/v1/explain",
            Self::History => "/v1/history",
            Self::Items => "/v1/items",
            Self::Attributes => "/v1/attributes",
        }
    }

    pub fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Recommend => &[
                USER,
                HISTORY,
                K,
                ALLOW,
                DENY,
                WHERE,
                INCLUDE_SEEN,
                APPROXIMATE,
                MAX_PER,
                DIVERSITY,
                NEW_SHARE,
                NEW_BELOW,
                FALLBACK,
            ],
            Self::Similar => {
                &[ITEM, USER, BY, K, ALLOW, DENY, WHERE, MAX_PER, DIVERSITY, NEW_SHARE, NEW_BELOW]
            }
            Self::Audience => &[ITEM, K, ALLOW_USERS, DENY_USERS, INCLUDE_OWNERS],
            Self::Explain => &[USER, HISTORY, ITEM, PARTS],
            Self::History => &[USER, K, FROM],
            Self::Items => &[WORDS, K, ALLOW, DENY, WHERE],
            Self::Attributes => &[COLUMN, PART, K, ALLOW, DENY, WHERE],
        }
    }

    fn parameter(self, name: &str) -> Result<Parameter, Problem> {
        self.parameters().iter().copied().find(|parameter| parameter.name == name).ok_or_else(|| {
            let known = Vec::from_iter(self.parameters().iter().map(|parameter| parameter.name)).join(", ");
            INVALID.because(format_args!("{} has no parameter {name:?}, only {known}", self.path()))
        })
    }
}

impl Parameter {
    /// The value in the one form that [`Question`] reads. A URL has only texts, and in JSON an id may be a whole number.
    fn read(self, value: Value) -> Result<Value, Problem> {
        let text = |value: Value| match value {
            Value::String(_) => Some(value),
            Value::Number(number) if !number.is_f64() => Some(number.to_string().into()),
            _ => None,
        };
        let (read, wanted) = match (self.kind, value) {
            (Kind::Text, value) => (text(value), "a text"),
            (Kind::Texts, Value::Array(values)) => {
                (values.into_iter().map(text).collect(), "a list of texts")
            }
            (Kind::Texts, value) => (text(value).map(|text| Value::Array(vec![text])), "a list of texts"),
            (Kind::Count, value) => {
                let count = value.as_u64().or_else(|| value.as_str()?.parse().ok());
                (count.filter(|&count| count > 0).map(Value::from), "a whole number above 0")
            }
            (Kind::Share, value) => {
                let share = value.as_f64().or_else(|| value.as_str()?.parse().ok());
                (share.filter(|share| (0.0..=1.0).contains(share)).map(Value::from), "a number from 0 to 1")
            }
            (Kind::Flag, value) => {
                let flag = value.as_bool().or_else(|| match value.as_str()? {
                    "true" | "True" | "1" | "" => Some(true),
                    "false" | "False" | "0" => Some(false),
                    _ => None,
                });
                (flag.map(Value::from), "true or false")
            }
        };
        read.ok_or_else(|| INVALID.because(format_args!("`{}` must be {wanted}", self.name)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Question {
    pub user: Option<String>,
    pub history: Option<Vec<String>>,
    pub item: Option<String>,
    pub by: Option<String>,
    pub q: String,
    pub column: Option<String>,
    pub from: Option<usize>,
    #[serde(flatten)]
    pub list: ListOptions,
}

impl Question {
    /// A list is a parameter that is repeated, since an id may hold any separator.
    pub fn from_query(endpoint: Endpoint, query: &str, limits: &Limits) -> Result<Self, Problem> {
        let mut values = Map::new();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            if endpoint.parameter(&name)?.kind == Kind::Texts {
                if let Value::Array(list) = values.entry(name).or_insert(Value::Array(Vec::new())) {
                    list.push(value.into());
                }
            } else if values.insert(name.to_string(), value.into()).is_some() {
                return Err(INVALID.because(format_args!("`{name}` is given twice")));
            }
        }
        Self::checked(endpoint, values, limits)
    }

    pub fn from_json(endpoint: Endpoint, body: &[u8], limits: &Limits) -> Result<Self, Problem> {
        let values = serde_json::from_slice(body)
            .map_err(|cause| INVALID.because(format_args!("the body is not a JSON object: {cause}")))?;
        Self::checked(endpoint, values, limits)
    }

    fn checked(endpoint: Endpoint, mut values: Map<String, Value>, limits: &Limits) -> Result<Self, Problem> {
        values.retain(|_, value| !value.is_null());
        for (name, value) in &mut values {
            *value = endpoint.parameter(name)?.read(value.take())?;
        }
        let mut question: Self =
            serde_json::from_value(values.into()).map_err(|cause| INVALID.because(cause))?;
        let list = &question.list;
        let longest_condition = list.conditions.iter().map(String::len).max();
        for (what, found, most) in [
            ("`k`", list.k.unwrap_or(0), limits.k),
            ("the length of `history`", question.history.as_ref().map_or(0, Vec::len), limits.history),
            ("the number of conditions in `where`", list.conditions.len(), CONDITIONS),
            ("the length of a condition in `where`", longest_condition.unwrap_or(0), CONDITION_BYTES),
            ("the number of quotas in `max_per`", list.max_per.len(), CONDITIONS),
        ] {
            if found > most {
                return Err(INVALID.because(format_args!("{what} is {found}, and may be at most {most}")));
            }
        }
        if let Some(flaw) = question.flaw(endpoint) {
            return Err(INVALID.because(flaw));
        }
        if endpoint != Endpoint::Explain {
            question.list.k.get_or_insert(limits.k.min(ListOptions::K));
        }
        Ok(question)
    }

    fn flaw(&self, endpoint: Endpoint) -> Option<&'static str> {
        let Self { user, history, item, by, list, .. } = self;
        let is_for_items = by.is_some()
            || list.allow.is_some()
            || !list.deny.is_empty()
            || !list.conditions.is_empty()
            || list.shape_lists();
        Some(match endpoint {
            Endpoint::Recommend | Endpoint::Explain if user.is_none() && history.is_none() => {
                "give either `user` or `history`, or both"
            }
            Endpoint::Explain | Endpoint::Audience if item.is_none() => "give `item`",
            Endpoint::History if user.is_none() => "give `user`",
            Endpoint::Similar if user.is_some() == item.is_some() => "give either `item` or `user`",
            Endpoint::Similar if user.is_some() && is_for_items => "`by` and filters go with `item`",
            _ if by.as_ref().is_some_and(|by| by != "basket") => "`by` must be `basket`, or be left out",
            _ => return None,
        })
    }

    pub fn k(&self) -> usize {
        self.list.k.unwrap_or_default()
    }
}
