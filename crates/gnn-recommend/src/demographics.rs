//! A first list for a user without any like, from what users with the same attributes have liked.

use gnn_data::{IdMap, ItemTable, Vectoriser};
use gnn_graph::{Csr, Pattern};
use rayon::prelude::*;

use crate::error::require;
use crate::lazy_cache::LazyCache;
use crate::ranking::best_of;
use crate::{Error, Filter, List, Model};

/// Added to an item's likes in a group and to those that chance would give it, so that a few likes say little.
const PRIOR: f32 = 5.0;
/// Only so many features count, from the most common one on, which bounds the work for a column of text.
const MOST_FEATURES: usize = 4096;

/// The users' attributes.
#[derive(Debug, PartialEq)]
pub(crate) struct Demographics {
    table: ItemTable,
    groups: LazyCache<Groups>,
}

/// What the users with each feature have liked.
struct Groups {
    vectoriser: Vectoriser,
    /// Features × items.
    likes: Csr,
    /// Each item's share of the likes of all users with any feature.
    shares: Vec<f32>,
}

impl Groups {
    fn new(table: &ItemTable, users: &IdMap, seen: &Pattern) -> Result<Self, Error> {
        let vectoriser = Vectoriser::fit(table, Some(table.columns()))?;
        let features = vectoriser.transform(table, users);
        let members = features.transposed();
        let mut sizes = Vec::from_iter((0..members.rows()).map(|feature| members.row(feature).len()));
        sizes.sort_unstable_by(|one, other| other.cmp(one));
        let too_few = sizes.get(MOST_FEATURES).copied().unwrap_or(0);
        let likes_of = |users: &[u32]| {
            let mut items = Vec::from_iter(users.iter().flat_map(|&user| seen.row(user as usize)).copied());
            items.sort_unstable();
            Vec::from_iter(items.chunk_by(u32::eq).map(|same| (same[0], same.len() as f32)))
        };
        let groups = (0..members.rows()).into_par_iter().map(|feature| members.row(feature));
        let rows: Vec<_> =
            groups.map(|users| likes_of(if users.len() > too_few { users } else { &[] })).collect();

        let all = likes_of(&Vec::from_iter(
            (0..users.len() as u32).filter(|&user| !features.row(user as usize).is_empty()),
        ));
        let (total, mut shares) =
            (all.iter().map(|entry| f64::from(entry.1)).sum::<f64>(), vec![0.0; seen.columns()]);
        all.into_iter().for_each(|(item, likes)| shares[item as usize] = likes / total as f32);
        Ok(Self { vectoriser, likes: Csr::from_lists(seen.columns(), rows), shares })
    }

    /// For each item, how many times as often as all users those with these features like it: the mean over the features.
    fn lifts(&self, features: impl Iterator<Item = (u32, f32)>) -> Vec<f32> {
        let (mut lifts, mut total) = (vec![0.0; self.shares.len()], 0.0);
        for (feature, weight) in features.filter(|entry| !self.likes.row(entry.0 as usize).is_empty()) {
            let likes = self.likes.row_entries(feature as usize);
            let size: f32 = likes.clone().map(|entry| entry.1).sum();
            let unit = |share: f32| weight / (size * share + PRIOR);
            lifts.iter_mut().zip(&self.shares).for_each(|(sum, &share)| *sum += PRIOR * unit(share));
            likes.for_each(|(item, count)| lifts[item as usize] += count * unit(self.shares[item as usize]));
            total += weight;
        }
        lifts.into_iter().map(|sum| sum / total).collect()
    }
}

impl Model {
    /// Keeps the users' attributes, in place of any that it had. A user whom only these describe then gets a list that fits them.
    /// The rows of users who were removed are left out.
    #[must_use]
    pub fn with_user_table(self, mut table: ItemTable) -> Self {
        let is_kept = |id: &str| !self.provenance.has_removed(id) || self.users.index(id).is_some();
        if !table.ids().iter().all(is_kept) {
            table = table.select(table.columns(), is_kept);
        }
        Self { demographics: Some(Demographics { table, groups: LazyCache::default() }.into()), ..self }
    }

    /// Those attributes.
    pub fn user_table(&self) -> Option<&ItemTable> {
        self.demographics.as_ref().map(|demographics| &demographics.table)
    }

    /// Their row in that table, unless it says nothing that other users have shown to matter.
    pub(crate) fn described_user(&self, id: &str) -> Result<Option<u32>, Error> {
        let Some(row) = self.user_table().and_then(|table| table.ids().index(id)) else { return Ok(None) };
        let (groups, features) = self.features_of(row)?;
        Ok(features
            .indices()
            .iter()
            .any(|&feature| !groups.likes.row(feature as usize).is_empty())
            .then_some(row))
    }

    /// The list of the user in that row. An item's score is its popularity, times its lift among users with those attributes.
    pub(crate) fn list_by_attributes(&self, row: u32, k: usize, filter: &Filter) -> Result<List, Error> {
        let (groups, features) = self.features_of(row)?;
        let (lifts, excluded) = (groups.lifts(features.row_entries(0)), filter.excluded(self.items.len()));
        let scores = (0..)
            .zip(self.popular()?.bias().iter().zip(lifts))
            .map(|(item, (popularity, lift))| (item, popularity * lift));
        Ok(best_of(
            scores.filter(|&(item, score)| score.is_finite() && excluded.get(item as usize) != Some(&true)),
            k,
        ))
    }

    fn features_of(&self, row: u32) -> Result<(&Groups, Csr), Error> {
        let Demographics { table, groups } = self.demographics.as_deref().expect("the row is of its table");
        let groups = match groups.get() {
            Some(groups) => groups,
            None => groups.keep(Groups::new(table, &self.users, self.seen())?),
        };
        let mut user = IdMap::new();
        user.push_stored(table.ids().id(row))?;
        Ok((groups, groups.vectoriser.transform(table, &user)))
    }
}

/// What a model of the `known` users keeps of a table of attributes: the columns that sort them into groups, and not their names,
/// addresses or codes. If it has a `stored` table, that is this one's columns laid over it.
pub fn user_table(table: &ItemTable, known: &IdMap, stored: Option<&ItemTable>) -> Result<ItemTable, Error> {
    if let Some(stored) = stored {
        let (fresh, columns) = (table.select(stored.columns(), |_| true), stored.columns().join(", "));
        require(
            !fresh.columns().is_empty(),
            &format!("the users have none of the model's attributes: {columns}"),
        )?;
        return Ok(stored.overlaid(&fresh));
    }
    require(
        table.ids().iter().any(|id| known.index(id).is_some()),
        "none of the users has interactions, so nothing shows what their attributes mean; if another column has the ids, name it with `users_columns`",
    )?;
    let vectoriser = Vectoriser::of_groups(table);
    require(
        vectoriser.features() > 0,
        &format!("no column sorts the users into groups, so they give {vectoriser}"),
    )?;
    Ok(table.select(&vectoriser.columns(), |_| true))
}
