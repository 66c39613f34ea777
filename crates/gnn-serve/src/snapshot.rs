//! One state of the served files. A question sees a single snapshot from start to end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use gnn_data::Condition;
use gnn_recommend::{Filter, Model};
use serde_json::{Value, json};

use crate::files::{Contents, Rules};
use crate::problem::{INVALID, Problem, UNSUPPORTED};
use crate::question::ListOptions;
use crate::shared::locked;
use crate::{Error, Limits};

/// So many conditions' verdicts are remembered, at a byte for each item.
const REMEMBERED: usize = 64;

pub struct Snapshot {
    pub contents: Contents,
    /// Counts from 1.
    pub generation: u64,
    /// What holds for every list.
    standing: Filter,
    is_approximate: bool,
    verdicts: Mutex<HashMap<String, Arc<[bool]>>>,
}

impl Snapshot {
    /// Also gives what is odd about the files.
    pub fn new(contents: Contents, rules: &Rules, generation: u64) -> Result<(Self, Vec<String>), Error> {
        let (model, mut filter, mut warnings) = (&contents.model, Filter::new(), Vec::new());
        let mut tell = |what: &str, ids: &[&str]| {
            warnings.extend(ids.first().map(|id| format!("{what}: {}, such as {id:?}", ids.len())));
        };
        if let Some(table) = &contents.items {
            let lacking = Vec::from_iter(model.items().iter().filter(|id| table.ids().index(id).is_none()));
            tell("items of the model that the items file lacks", &lacking);
        }
        for (ids, allows) in [(&contents.allow, true), (&contents.deny, false)] {
            let Some(ids) = ids else { continue };
            let (items, unknown) = model.find_items(ids.iter().map(String::as_str));
            tell("ids in a filter file that the model does not know", &unknown);
            filter = if allows { filter.allow(items) } else { filter.deny(items) };
        }
        for condition in &rules.conditions {
            let sifted = model.sift(condition, contents.fresh_ids())?;
            tell(&format!("items without a clear number or date for {condition}"), &sifted.unclear);
            filter = filter.deny_marked(sifted.failing);
        }
        // As marks, they cost a request one pass, and its own `allow` narrows them instead of adding to them.
        let (barred, mut standing) = (filter.barred(model.items().len()), Filter::new());
        if !barred.is_empty() {
            warnings
                .extend((!barred.contains(&false)).then(|| "no item passes the server's filters".to_owned()));
            standing = standing.deny_marked(barred.into());
        }
        let (is_approximate, verdicts) = (rules.index.is_some(), Mutex::default());
        Ok((Self { contents, generation, standing, is_approximate, verdicts }, warnings))
    }

    pub fn model(&self) -> &Model {
        &self.contents.model
    }

    /// The filter of a request, and the ids in it that the model does not know.
    pub fn filter<'a>(&self, options: &'a ListOptions) -> Result<(Filter, Vec<&'a str>), Problem> {
        let (model, approximate) = (self.model(), options.approximate.unwrap_or(self.is_approximate));
        if approximate && model.index_recall().is_none() {
            model.check_index()?;
            return Err(UNSUPPORTED.because("the model has no index; start the server with --approximate"));
        }
        let (allowed, unknown) = model.find_items(options.allow.iter().flatten().map(String::as_str));
        let (denied, also_unknown) = model.find_items(options.deny.iter().map(String::as_str));
        let mut filter = self.standing.clone().deny(denied).approximate(approximate);
        if options.allow.is_some() {
            filter = filter.allow(allowed);
        }
        for condition in &options.conditions {
            filter = filter.deny_marked(self.failing(condition)?);
        }
        Ok((
            filter.include_seen(options.include_seen.unwrap_or(model.repeats())),
            [unknown, also_unknown].concat(),
        ))
    }

    fn failing(&self, text: &str) -> Result<Arc<[bool]>, Problem> {
        if let Some(failing) = locked(&self.verdicts).get(text) {
            return Ok(failing.clone());
        }
        let condition = text.parse::<Condition>().map_err(|cause| INVALID.because(cause))?;
        let failing = self.model().sift(&condition, self.contents.fresh_ids())?.failing;
        let mut verdicts = locked(&self.verdicts);
        if verdicts.len() >= REMEMBERED {
            verdicts.clear();
        }
        verdicts.insert(text.into(), failing.clone());
        Ok(failing)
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
