//! What the commands and the server share in answering a question that is put in a user's own ids.

use std::sync::Arc;

use gnn_data::{Condition, IdMap};
use gnn_graph::kernels::Screen;
use gnn_graph::relations::ITEMS;
use gnn_graph::{Item, User};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Explanation, Filter, HistoryExplanation, Model};

/// Whom a question is about.
pub enum Subject {
    /// One of the model's users.
    User(User),
    /// A new user with these items.
    History(Vec<Item>),
}

/// The reasons for a score. They serialise as the object that `gnn explain --json` prints.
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

/// What a condition makes of a model's items.
pub struct Sifted<'a> {
    /// For each item, whether it is ruled out.
    pub failing: Arc<[bool]>,
    /// The ids of the table's rows that fail for want of a clear number or date.
    pub unclear: Vec<&'a str>,
}

impl Model {
    /// The items among these ids that it knows, and the other ids. Blanks around an id do not count, nor do empty ids.
    #[doc(hidden)]
    pub fn find_items<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> (Vec<Item>, Vec<&'a str>) {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for id in ids.into_iter().map(str::trim).filter(|id| !id.is_empty()) {
            self.item(id).map_or_else(|_| unknown.push(id), |item| known.push(item));
        }
        (known, unknown)
    }

    /// Tests the catalogue. `fresh` has the ids of a table that was laid over it; what is stored of any other item is stale.
    #[doc(hidden)]
    pub fn sift(&self, condition: &Condition, fresh: Option<&IdMap>) -> Result<Sifted<'_>, Error> {
        let no_table =
            || Error::Mismatch("`where` needs the items' attributes; give them with --items FILE".into());
        let table = self.catalogue().ok_or_else(no_table)?;
        let verdicts = condition.test(table)?;
        let row =
            |id: &str| table.ids().index(id).filter(|_| fresh.is_none_or(|fresh| fresh.index(id).is_some()));
        let fails = |id: &str| row(id).is_none_or(|row| verdicts[row as usize] != Some(true));
        let unclear = table.ids().iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_none());
        Ok(Sifted {
            failing: self.items.iter().map(fails).collect(),
            unclear: unclear.map(|(id, _)| id).collect(),
        })
    }

    /// The fullest reasons that it has, with at most `most` items of the history, or neighbours under each relation.
    #[doc(hidden)]
    pub fn reasons(&self, subject: Subject, item: Item, most: Option<usize>) -> Result<Reasons, Error> {
        if let Subject::User(user) = subject {
            self.require_likes(user)?;
        }
        let (user, parts) = match subject {
            Subject::User(user) if self.has_aspects() => {
                return self.explain(user, item, most.unwrap_or(3)).map(Reasons::ByAspect);
            }
            Subject::User(user) => {
                (self.users.id(user.0), self.explain_by_history(user, item, most.unwrap_or(5))?)
            }
            Subject::History(items) => {
                ("new", self.newcomers(&[items])?.explain(User(0), item, most.unwrap_or(5))?)
            }
        };
        let (id, title) = self.named(ITEMS, item.0);
        Ok(Reasons::ByHistory {
            parts,
            user: json!({ "id": user }),
            item: json!({ "id": id, "title": title }),
        })
    }

    /// Does now what the first lists would otherwise wait for. Worthwhile before many single queries.
    #[doc(hidden)]
    pub fn warm_up(&self) -> Result<(), Error> {
        if let Some(tables) = self.vectors() {
            tables.screen_for(Screen::WORTHWHILE);
        }
        let first = Vec::from_iter(self.known_users().take(1));
        self.recommend(&first, 1, &Filter::new().approximate(true)).map(drop)
    }
}
