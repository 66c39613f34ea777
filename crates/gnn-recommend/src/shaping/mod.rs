//! Turns a ranking into a list that is fit to send: with quotas, variety, and places for new items.
//!
//! A list is filled place by place from a pool of the best items. A pool that runs dry is filled again with the best items that
//! the quotas still admit, so a list is short only if no such item is left.

mod cost;
mod likeness;
mod pool;
mod quota;

use std::sync::Arc;

pub use cost::ShapingCost;
use gnn_data::counted;
use gnn_graph::Item;
use likeness::Likeness;
use pool::Pool;
pub use quota::Quota;
use quota::Tally;
use rayon::prelude::*;

use crate::attribute_values::Column;
use crate::subjects::{Subject, Subjects};
use crate::{Error, Filter, List, ListOptions, Model, Notices};

/// A pool has so many items, or twice the list's if that is more.
const SMALLEST_POOL: usize = 100;
/// The pools that are held at once have about this many items together.
const POOLED_ITEMS: usize = 1 << 20;

/// The options of a request that look at a list as a whole.
pub(crate) struct Shaping<'a> {
    model: &'a Model,
    /// Each column with its most items for one value.
    quotas: Vec<(Arc<Column>, usize)>,
    diversity: f32,
    new_share: f64,
    new_below: usize,
}

impl ListOptions {
    /// Whether they ask for more than the best `k` items that pass the filters.
    pub fn shape_lists(&self) -> bool {
        !self.max_per.is_empty() || self.diversity.is_some() || self.new_share.is_some()
    }
}

impl<'a> Shaping<'a> {
    pub fn new(model: &'a Model, options: &ListOptions, notices: &mut Notices) -> Result<Self, Error> {
        let [diversity, new_share] = [options.diversity, options.new_share].map(Option::unwrap_or_default);
        gnn_graph::Error::check_range("diversity", diversity, 0.0..=1.0)?;
        gnn_graph::Error::check_range("new_share", new_share, 0.0..=1.0)?;
        let new_below = options.new_below.unwrap_or(ListOptions::NEW_BELOW);
        if new_below == 0 {
            return Err(gnn_graph::Error::setting("new_below", "must be at least 1").into());
        }
        let quota = |text: &String| {
            let Quota { column, most } = text.parse()?;
            Ok((model.column(model.find_column(&column)?)?, most))
        };
        let quotas = options.max_per.iter().map(quota).collect::<Result<_, Error>>()?;
        let shaping = Self { model, quotas, diversity: diversity as f32, new_share, new_below };
        if new_share > 0.0 && !shaping.items().any(|item| shaping.is_new(item) && model.knows_item(item)) {
            let users = counted(new_below, "user");
            notices.warnings.push(format!(
                "`new_share` has no effect, since no item has fewer than {users}; `new_below` sets that number"
            ));
        }
        Ok(shaping)
    }

    fn items(&self) -> impl Iterator<Item = Item> + use<> {
        (0..self.model.items.len() as u32).map(Item)
    }

    fn is_new(&self, item: Item) -> bool {
        (self.model.popularity()[item.index()] as usize) < self.new_below
    }

    /// A list of at most `k` items for each of `some`.
    pub fn lists(
        &self,
        subjects: &Subjects,
        some: &[Subject],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        if self.quotas.is_empty() && self.diversity == 0.0 && self.new_share == 0.0 {
            return subjects.best(some, k, filter);
        }
        let depth = SMALLEST_POOL.max(2 * k).min(self.model.items.len()).max(1);
        let likeness = (self.diversity > 0.0).then(|| Likeness::of(self.model));
        let only_new = (self.new_share > 0.0)
            .then(|| filter.clone().deny_marked(self.items().map(|item| !self.is_new(item)).collect()));
        let mut lists = Vec::with_capacity(some.len());
        for some in some.chunks((POOLED_ITEMS / depth).max(1)) {
            let pools = |filter| {
                let pool = |(&subject, best)| Pool::new(subjects, subject, filter, depth, best);
                Ok::<_, Error>(Vec::from_iter(some.iter().zip(subjects.best(some, depth, filter)?).map(pool)))
            };
            let mut new = only_new.as_ref().map(pools).transpose()?.into_iter().flatten();
            let both = Vec::from_iter(pools(filter)?.into_iter().map(|all| (all, new.next())));
            let filled = both.into_par_iter().map(|(all, new)| self.fill(all, new, k, likeness.as_ref()));
            lists.extend(filled.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(lists)
    }

    /// A place goes to a new item if the list so far would otherwise have less than its share of them, to the nearest whole item.
    fn fill<'p>(
        &self,
        mut all: Pool<'p>,
        mut new: Option<Pool<'p>>,
        k: usize,
        likeness: Option<&Likeness>,
    ) -> Result<List, Error> {
        let (mut list, mut tally, mut new_items) = (List::new(), Tally::new(&self.quotas), 0);
        let variety = likeness.map(|likeness| (likeness, self.diversity));
        while list.len() < k {
            // A half that has lost its last bit still rounds up.
            let due = (self.new_share * (list.len() + 1) as f64 + 1e-9).round() as usize;
            let pools = new.iter_mut().filter(|_| new_items < due).chain([&mut all]);
            let next = pools.filter_map(|pool| pool.take(&list, &tally, variety).transpose()).next();
            let Some((item, score)) = next.transpose()? else { break };
            new_items += usize::from(new.is_some() && self.is_new(item));
            tally.add(item);
            list.push((item, score));
        }
        Ok(list)
    }
}
