//! The groups into which the columns of an item table sort the items.

use gnn_graph::Pattern;

use super::Relation;
use super::attributes::word_for;
use crate::{IdMap, ItemTable};

impl ItemTable {
    /// The names of the columns that [sort items into groups](Relation::of_attributes).
    pub fn grouping_columns(&self) -> Vec<String> {
        let column =
            |relation: Relation| self.columns().iter().find(|name| word_for(name) == relation.name());
        Relation::of_attributes(self).into_iter().filter_map(column).cloned().collect()
    }

    /// These `items` × the [values](Relation::of_column) of a column. One that is missing or blank has none.
    pub fn groups(&self, column: &str, items: &IdMap) -> Pattern {
        let (mut pairs, mut values) = (Vec::new(), 0);
        if let Ok(Relation { ids, pairs: own, .. }) = Relation::of_column(self, column) {
            pairs.extend(own.pairs().filter_map(|(row, value)| Some((items.index(ids[0].id(row))?, value))));
            values = ids[1].len();
        }
        Pattern::from_pairs((items.len(), values), pairs.into_iter()).expect("each id has an index")
    }
}
