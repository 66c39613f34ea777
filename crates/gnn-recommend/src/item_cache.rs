//! What requests need to know of a model's items, worked out once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gnn_data::Baskets;
use gnn_graph::Pattern;

use crate::Model;
use crate::attribute_values::Column;
use crate::audience::Spread;
use crate::lazy_cache::LazyCache;
use crate::selection::Tested;

/// A model gets a new one whenever its items or their table change.
#[derive(Default)]
pub(crate) struct ItemCache {
    /// By their text.
    pub conditions: Mutex<HashMap<String, Arc<Tested>>>,
    /// By their position in the item table.
    pub columns: Mutex<HashMap<usize, Arc<Column>>>,
    /// Of each user's scores.
    pub spreads: LazyCache<Vec<Spread>>,
    popularity: LazyCache<Vec<u32>>,
    users: LazyCache<Pattern>,
    baskets: LazyCache<Pattern>,
}

/// A panic cannot leave a cache half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Model {
    pub(crate) fn item_cache(&self) -> &ItemCache {
        self.conditions.get_or_make(ItemCache::default)
    }

    /// Each item's number of users.
    pub(crate) fn popularity(&self) -> &[u32] {
        let cache = &self.item_cache().popularity;
        cache.get_or_make(|| self.seen().column_counts())
    }

    /// Items × users.
    pub(crate) fn users_of_items(&self) -> &Pattern {
        let cache = &self.item_cache().users;
        cache.get_or_make(|| self.seen().transposed())
    }

    /// Baskets × items, and its transpose. Without orders, each user has one basket.
    pub(crate) fn baskets_both_ways(&self) -> [&Pattern; 2] {
        let Some(baskets) = self.baskets.as_ref().map(Baskets::items) else {
            return [self.seen(), self.users_of_items()];
        };
        let cache = &self.item_cache().baskets;
        [baskets, cache.get_or_make(|| baskets.transposed())]
    }
}
