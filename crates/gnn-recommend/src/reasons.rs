//! Why a user and an item get their score, in the user's own ids.

use gnn_graph::User;
use gnn_graph::relations::ITEMS;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Explanation, HistoryExplanation, Model};

/// Whose score is to be explained.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// The id of one of the model's users.
    User(&'a str),
    /// The items of a new user.
    History(&'a [String]),
    /// One of the model's users, with further items that they have just touched.
    UserWithHistory(&'a str, &'a [String]),
}

impl<'a> Subject<'a> {
    /// From whichever of the two are given.
    pub fn new(user: Option<&'a str>, history: Option<&'a [String]>) -> Self {
        match (user, history) {
            (Some(user), Some(history)) => Self::UserWithHistory(user, history),
            (Some(user), None) => Self::User(user),
            (None, history) => Self::History(history.unwrap_or_default()),
        }
    }
}

/// What [`Model::reasons`] found. It serialises as the object that `gnn explain --json` prints.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// The parts of the score.
    #[serde(flatten)]
    pub reasons: Reasons,
    /// For a history, the ids in it that were skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_items: Option<Vec<String>>,
    /// A line that tells of those.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// The parts of a score.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Reasons {
    /// DisenHAN's, for its own users.
    ByAspect(Explanation),
    /// All others.
    ByHistory {
        /// The parts of the score.
        #[serde(flatten)]
        parts: HistoryExplanation,
        /// The user's `id`.
        user: Value,
        /// The item's `id` and `title`.
        item: Value,
    },
}

impl Model {
    /// The fullest reasons that it has, with at most `most` items of the history (by default 5), or neighbours under each relation (3).
    pub fn reasons(&self, subject: Subject, item: &str, most: Option<usize>) -> Result<Explained, Error> {
        let item = self.item(item.trim())?;
        let by_history = |user: &str, parts| {
            let (id, title) = self.named(ITEMS, item.0);
            Reasons::ByHistory {
                parts,
                user: json!({ "id": user }),
                item: json!({ "id": id, "title": title }),
            }
        };
        let mut warnings = Vec::new();
        match subject {
            Subject::User(id) => {
                let user = self.user(id.trim())?;
                self.require_likes(user)?;
                let reasons = if self.has_aspects() {
                    Reasons::ByAspect(self.explain(user, item, most.unwrap_or(3))?)
                } else {
                    by_history(self.users.id(user.0), self.explain_by_history(user, item, most.unwrap_or(5))?)
                };
                Ok(Explained { reasons, unknown_items: None, warnings })
            }
            Subject::UserWithHistory(id, ids) => {
                let (known, unknown) = self.find_items("the history", ids, &mut warnings);
                let reasons = if known.is_empty() {
                    self.reasons(Subject::User(id), self.items.id(item.0), most)?.reasons
                } else {
                    let continued = self.continued(&[(self.user(id.trim())?, known)])?;
                    by_history(id.trim(), continued.explain(User(0), item, most.unwrap_or(5))?)
                };
                Ok(Explained { reasons, unknown_items: Some(unknown), warnings })
            }
            Subject::History(ids) => {
                let (known, unknown) = self.find_items("the history", ids, &mut warnings);
                if known.is_empty() && !unknown.is_empty() {
                    return Err(Error::Mismatch(format!(
                        "the model knows no item of the history {unknown:?}"
                    )));
                }
                let parts = self.newcomers(&[known])?.explain(User(0), item, most.unwrap_or(5))?;
                Ok(Explained { reasons: by_history("new", parts), unknown_items: Some(unknown), warnings })
            }
        }
    }
}
