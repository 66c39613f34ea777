//! A model's vectors with their ids, for other tools.

use gnn_data::{IdMap, Vectors};
use gnn_graph::{Dense, Item, User};

use crate::error::require;
use crate::{DotProduct, Error, Model, Table};

impl Model {
    /// The vector of each item that it knows, as [`similar_items`](Self::similar_items) compares them. `with_bias` adds the
    /// item's bias as a last column, and needs a model whose scores are then the inner products with the users' vectors.
    pub fn export_items(&self, with_bias: bool) -> Result<Vectors, Error> {
        let tables = self.exported(with_bias)?;
        let rows = (0..self.items.len() as u32).filter(|&item| self.knows_item(Item(item)));
        collect(&self.items, tables.item_vectors(), rows, with_bias.then_some(&|item| tables.bias()[item]))
    }

    /// The same for each user, whose last column is then 1.
    pub fn export_users(&self, with_bias: bool) -> Result<Vectors, Error> {
        let rows = self.known_users().map(|User(user)| user);
        collect(&self.users, self.exported(with_bias)?.user_vectors(), rows, with_bias.then_some(&|_| 1.0))
    }

    fn exported(&self, with_bias: bool) -> Result<&DotProduct, Error> {
        let tables = self.dominant_part().tables().filter(|tables| tables.has_vectors());
        let tables = tables.ok_or_else(|| Error::NoVectors(self.name.clone()))?;
        require(!with_bias || self.vectors().is_some(), &self.no_products("a column for the bias"))?;
        Ok(tables)
    }
}

fn collect(
    ids: &IdMap,
    table: &Table,
    rows: impl Iterator<Item = u32>,
    last: Option<&dyn Fn(usize) -> f32>,
) -> Result<Vectors, Error> {
    let (mut kept, mut values) = (IdMap::new(), Vec::new());
    for row in rows {
        kept.push_stored(ids.id(row))?;
        values.extend(table.row(row as usize).iter().copied().chain(last.map(|last| last(row as usize))));
    }
    let table =
        Dense::new(values, table.width() + usize::from(last.is_some())).expect("the rows are equally wide");
    Ok(Vectors::new(kept, table)?)
}
