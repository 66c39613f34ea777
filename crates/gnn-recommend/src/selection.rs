//! Which items the filters of a request leave.

use std::sync::Arc;

use gnn_data::{Condition, counted};

use crate::catalogue::{Fallback, column_of};
use crate::item_cache::locked;
use crate::{Error, Filter, ListOptions, Model, Notices};

/// The most conditions whose results a model caches, at a byte for each item.
const CACHED: usize = 64;

/// Filters that have been applied to a model's items once, for [many requests](crate::Request::within) to share.
#[derive(Clone, Debug)]
pub struct ItemMask {
    /// Empty if no item is.
    excluded: Arc<[bool]>,
    conditions: Vec<Arc<Tested>>,
}

/// What a condition makes of a model's items.
#[derive(Debug)]
pub(crate) struct Tested {
    failing: Arc<[bool]>,
    /// The name of the column that it tests.
    column: Option<String>,
    fallback: Option<Fallback>,
    warnings: Vec<String>,
}

impl Model {
    /// The items that pass `allow`, `deny` and the conditions of these options.
    pub fn item_mask(&self, options: &ListOptions) -> Result<(ItemMask, Notices), Error> {
        let mut notices = Notices::default();
        let excluded = self.filter(options, None, &mut notices)?.excluded(self.items.len());
        if !excluded.is_empty() && !excluded.contains(&false) {
            notices.warnings.push("no item passes the filters".into());
        }
        Ok((ItemMask { excluded: excluded.into(), conditions: self.test_all(options)? }, notices))
    }

    /// The [filter](Self::filter), with the options that say how a list is searched for.
    pub(crate) fn list_filter(
        &self,
        options: &ListOptions,
        mask: Option<&ItemMask>,
        notices: &mut Notices,
    ) -> Result<Filter, Error> {
        let approximate = options.approximate.unwrap_or(false);
        if approximate && self.index.is_none() {
            self.check_index()?;
            let problem = "the model has no index; train, update or serve it with `approximate`";
            return Err(Error::Mismatch(problem.into()));
        }
        let filter = self.filter(options, mask, notices)?.approximate(approximate);
        Ok(filter.include_seen(options.include_seen.unwrap_or(self.repeats())))
    }

    pub(crate) fn filter(
        &self,
        options: &ListOptions,
        mask: Option<&ItemMask>,
        notices: &mut Notices,
    ) -> Result<Filter, Error> {
        let mut find = |origin, ids: &[String]| {
            let (known, unknown) = self.find_items(origin, ids, &mut notices.warnings);
            notices.unknown_in_filters.extend(unknown);
            known
        };
        let mut filter = match &options.allow {
            Some(ids) => Filter::new().allow(find("the allow list", ids)),
            None => Filter::new(),
        };
        filter = filter.deny(find("the deny list", &options.deny));
        if let Some(mask) = mask.filter(|mask| !mask.excluded.is_empty()) {
            filter = filter.deny_marked(mask.excluded.clone());
        }

        let conditions = self.test_all(options)?;
        let in_force = conditions.iter().chain(mask.into_iter().flat_map(|mask| &mask.conditions));
        let columns = Vec::from_iter(in_force.filter_map(|condition| condition.column.as_deref()));
        for condition in &conditions {
            if let Some(fallback) = &condition.fallback {
                fallback.check(&columns)?;
            }
            notices.warnings.extend_from_slice(&condition.warnings);
            filter = filter.deny_marked(condition.failing.clone());
        }
        let passes = |item: usize| conditions.iter().all(|condition| !condition.failing[item]);
        if !conditions.is_empty() && !(0..self.items.len()).any(passes) {
            notices
                .warnings
                .push(format!("no item of the model passes {}", options.conditions.join(" and ")));
        }
        Ok(filter)
    }

    fn test_all(&self, options: &ListOptions) -> Result<Vec<Arc<Tested>>, Error> {
        options.conditions.iter().map(|text| self.test_cached(text)).collect()
    }

    fn test_cached(&self, text: &str) -> Result<Arc<Tested>, Error> {
        let lock = || locked(&self.item_cache().conditions);
        if let Some(tested) = lock().get(text) {
            return Ok(tested.clone());
        }
        let tested = Arc::new(self.test(&text.parse()?)?);
        let mut cache = lock();
        if cache.len() >= CACHED {
            cache.clear();
        }
        cache.insert(text.into(), tested.clone());
        Ok(tested)
    }

    fn test(&self, condition: &Condition) -> Result<Tested, Error> {
        let no_table =
            || Error::Mismatch("`where` needs the items' attributes; give them with `items`".into());
        let table = self.catalogue().ok_or_else(no_table)?;
        let verdicts = condition.test(table)?;
        // What is stored of an item that a fresh table lacks is stale.
        let is_current = |id: &str| self.fresh_items().is_none_or(|fresh| fresh.ids().index(id).is_some());
        let passes = |id: &str| {
            is_current(id) && table.ids().index(id).is_some_and(|row| verdicts[row as usize] == Some(true))
        };

        let fallback = self.overlay.as_ref().and_then(|overlay| overlay.fallback(condition));
        let mut warnings = Vec::from_iter(fallback.as_ref().map(Fallback::warning));
        let mut unclear = table.ids().iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_none());
        if let Some((id, _)) = unclear.next() {
            let items = counted(1 + unclear.count(), "item");
            warnings.push(format!(
                "{condition} leaves out {items} without a clear number or date, such as {id:?}"
            ));
        }
        if condition.is_exclusion() && !verdicts.contains(&Some(false)) {
            warnings.push(format!("{condition} leaves out nothing, since no item has that value"));
        }
        Ok(Tested {
            failing: self.items.iter().map(|id| !passes(id)).collect(),
            column: column_of(condition, table).map(|column| table.columns()[column].to_lowercase()),
            fallback,
            warnings,
        })
    }
}
