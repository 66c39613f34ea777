//! One state of the served files. A question sees a single snapshot from start to end.

use gnn_recommend::{ItemMask, ListOptions, Lists, Model, Query, Request};
use serde_json::{Value, json};

use crate::files::{Contents, Rules};
use crate::problem::Problem;
use crate::{Error, Limits};

pub struct Snapshot {
    pub contents: Contents,
    /// Counts from 1.
    pub generation: u64,
    /// What holds for every list.
    mask: ItemMask,
    is_approximate: bool,
}

impl Snapshot {
    /// Also gives what is odd about the files.
    pub fn new(contents: Contents, rules: &Rules, generation: u64) -> Result<(Self, Vec<String>), Error> {
        let mut filters = ListOptions::default();
        filters.allow = contents.allow.as_deref().map(Vec::from);
        filters.deny = contents.deny.as_deref().unwrap_or_default().into();
        filters.conditions = rules.conditions.iter().map(ToString::to_string).collect();
        let (mask, notices) = contents.model.item_mask(&filters)?;

        let mut warnings = notices.warnings;
        if let Some(table) = &contents.items {
            let mut lacking = contents.model.items().iter().filter(|id| table.ids().index(id).is_none());
            if let Some(id) = lacking.next() {
                let count = 1 + lacking.count();
                warnings
                    .push(format!("items of the model that the items file lacks: {count}, such as {id:?}"));
            }
        }
        Ok((Self { contents, generation, mask, is_approximate: rules.index.is_some() }, warnings))
    }

    pub fn model(&self) -> &Model {
        &self.contents.model
    }

    /// Asks the model, within the server's own filters.
    pub fn query(&self, query: Query, options: &ListOptions) -> Result<Lists<'_>, Problem> {
        let request = Request::new(query, options.clone()).within(self.mask.clone());
        Ok(self.model().query(&request.approximate(options.approximate.unwrap_or(self.is_approximate)))?)
    }

    /// The answer of `/v1/model`.
    pub fn description(&self, limits: &Limits) -> Value {
        let model = self.model();
        json!({
            "model": model.name(),
            "generation": self.generation,
            "users": model.users().len(),
            "items": model.items().len(),
            "interactions": model.interactions().len(),
            "item_attributes": model.catalogue().map_or(&[][..], |table| table.columns()),
            "index_recall": model.index_recall(),
            "include_seen": model.repeats(),
            "takes_histories": self.contents.takes_histories,
            "explains": self.contents.explains,
            "max_k": limits.k,
            "some_users": Vec::from_iter(model.known_users().take(4).map(|user| model.users().id(user.0))),
        })
    }
}
