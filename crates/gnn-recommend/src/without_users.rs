//! A model that keeps only the items' side, since its users and their rows are too many for one file. It serves histories.

use std::collections::BTreeMap;

use gnn_data::{IdMap, Interactions};
use gnn_graph::{Csr, Pattern};

use crate::{Error, Model, Scorer, Table};

/// The name among its weights of each item's number of users, which stands in for the rows.
const USERS_OF_ITEMS: &str = "users_of_items";

impl Model {
    /// Such a model, whose items had these numbers of users. The scorer must have no users.
    pub fn without_users(name: &str, items: IdMap, counts: Vec<f32>, scorer: Scorer) -> Result<Self, Error> {
        let rows = Interactions::new(Pattern::from_pairs((0, items.len()), std::iter::empty())?);
        let weights = BTreeMap::from([(USERS_OF_ITEMS.into(), Table::new(counts, items.len(), 1)?)]);
        Ok(Self::new(name, IdMap::new(), items, rows, scorer)?.with_weights(weights))
    }

    /// Whether it has the rows that it has learnt from, which an update needs.
    pub fn keeps_rows(&self) -> bool {
        !self.weights.contains_key(USERS_OF_ITEMS)
    }

    /// Each item's popularity: the sum of its rows, weighted as in training.
    pub fn item_totals(&self) -> Vec<f32> {
        match self.weights.get(USERS_OF_ITEMS).filter(|counts| counts.values().len() == self.items.len()) {
            Some(counts) => counts.values().to_vec(),
            None => {
                let weights = self.trained().weightings()[0].weights(&self.interactions);
                let [_, totals] = Csr::on(self.seen(), weights).sums();
                totals
            }
        }
    }
}
