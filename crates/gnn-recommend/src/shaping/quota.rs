//! Limits on the items of a list that share a value.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use gnn_graph::Item;

use crate::Error;
use crate::attribute_values::Column;

/// The most items of a list that may have any one value in a column of the item table. As text it is `COLUMN=N`.
///
/// An item with several values counts towards each, and one with a blank cell towards none. Letter case plays no part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    pub(super) column: String,
    pub(super) most: usize,
}

impl FromStr for Quota {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let quota = text.rsplit_once('=').and_then(|(column, most)| {
            Some(Self { column: column.trim().into(), most: most.trim().parse().ok()? })
        });
        let problem =
            || format!("{text:?} is not a quota such as brand=2: a column, and a whole number above 0");
        Ok(quota
            .filter(|quota| quota.most > 0 && !quota.column.is_empty())
            .ok_or_else(|| gnn_data::Error::Invalid(problem()))?)
    }
}

impl fmt::Display for Quota {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.column, self.most)
    }
}

/// What one list has used up so far.
pub(super) struct Tally<'a> {
    quotas: &'a [(Arc<Column>, usize)],
    listed: HashSet<u32>,
    /// By the position of a quota, and a value of its column.
    counts: HashMap<(usize, u32), usize>,
}

impl<'a> Tally<'a> {
    pub fn new(quotas: &'a [(Arc<Column>, usize)]) -> Self {
        Self { quotas, listed: HashSet::new(), counts: HashMap::new() }
    }

    fn keys(&self, item: Item) -> impl Iterator<Item = (usize, u32)> + use<'a> {
        let quotas = self.quotas.iter().enumerate();
        quotas.flat_map(move |(at, (column, _))| column.values_of(item).iter().map(move |&value| (at, value)))
    }

    pub fn add(&mut self, item: Item) {
        self.listed.insert(item.0);
        self.keys(item).for_each(|key| *self.counts.entry(key).or_default() += 1);
    }

    pub fn admits(&self, item: Item) -> bool {
        !self.listed.contains(&item.0)
            && self
                .keys(item)
                .all(|key| self.counts.get(&key).is_none_or(|&count| count < self.quotas[key.0].1))
    }

    /// For each of so many items, whether it is not admitted. This is quicker than asking for each.
    pub fn barred(&self, items: usize) -> Arc<[bool]> {
        let mut barred = vec![false; items];
        self.listed.iter().for_each(|&item| barred[item as usize] = true);
        for (at, (column, most)) in self.quotas.iter().enumerate() {
            let mut is_full = vec![false; column.values()];
            for ((_, value), count) in self.counts.iter().filter(|(key, _)| key.0 == at) {
                is_full[*value as usize] = count >= most;
            }
            for (item, barred) in (0..).zip(&mut barred) {
                *barred |= column.values_of(Item(item)).iter().any(|&value| is_full[value as usize]);
            }
        }
        barred.into()
    }
}
