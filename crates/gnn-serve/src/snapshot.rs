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
    pub defaults: ListOptions,
}

impl Snapshot {
    /// Also gives what is odd about the files.
    pub fn new(contents: Contents, rules: &Rules, generation: u64) -> Result<(Self, Vec<String>), Error> {
        let mut filters = ListOptions::default();
        filters.allow = contents.allow.as_deref().map(Vec::from);
        filters.deny = contents.deny.as_deref().unwrap_or_default().into();
        filters.conditions = rules.conditions.iter().map(ToString::to_string).collect();
        let (mask, notices) = contents.model.item_mask(&filters)?;

        let mut defaults = rules.defaults.clone();
        defaults.approximate = Some(rules.index.is_some());
        // A request for nobody shows whether these files can serve the defaults.
        let trial = contents.model.query(&Request::new(Query::Users(Vec::new()), defaults.clone()))?;

        let mut warnings = [notices.warnings, trial.notices.warnings].concat();
        if let Some(table) = &contents.items {
            let mut lacking = contents.model.items().iter().filter(|id| table.ids().index(id).is_none());
            if let Some(id) = lacking.next() {
                let count = 1 + lacking.count();
                warnings
                    .push(format!("items of the model that the items file lacks: {count}, such as {id:?}"));
            }
        }
        Ok((Self { contents, generation, mask, defaults }, warnings))
    }

    pub fn model(&self) -> &Model {
        &self.contents.model
    }

    /// Asks the model, within the server's own filters and quotas.
    pub fn query(&self, query: Query, options: &ListOptions) -> Result<Lists<'_>, Problem> {
        let (mut options, defaults) = (options.clone(), &self.defaults);
        options.max_per.extend_from_slice(&defaults.max_per);
        options.approximate = options.approximate.or(defaults.approximate);
        options.diversity = options.diversity.or(defaults.diversity);
        options.new_share = options.new_share.or(defaults.new_share);
        options.new_below = options.new_below.or(defaults.new_below);
        options.fallback = options.fallback.or(defaults.fallback);
        Ok(self.model().query(&Request::new(query, options).within(self.mask.clone()))?)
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
            "diversity": self.defaults.diversity.unwrap_or_default(),
            "new_share": self.defaults.new_share.unwrap_or_default(),
            "max_k": limits.k,
            "max_history": limits.history,
            "some_users": Vec::from_iter(model.known_users().take(4).map(|user| model.users().id(user.0))),
        })
    }
}
