//! The table of items.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, IdMap, ItemOptions, ItemTable};
use gnn_recommend::Model;

use super::source;
use crate::console::{Console, counted};

#[derive(Args)]
#[command(next_help_heading = "Items and relations")]
pub struct Items {
    /// A table of the items' titles and attributes, which a saved model keeps; later it is laid over that one
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// That table's columns in order, such as item,title,_,genre
    #[arg(long, value_name = "NAMES", requires = "items")]
    items_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "items")]
    items_encoding: Option<Encoding>,
}

impl Items {
    pub fn path(&self) -> Option<&PathBuf> {
        self.items.as_ref()
    }

    pub fn options(&self) -> ItemOptions {
        let options = self.items_columns.iter().fold(ItemOptions::default(), ItemOptions::columns);
        self.items_encoding.into_iter().fold(options, ItemOptions::encoding)
    }

    /// The model with this table, if one is given, laid over its own, and the table's ids.
    pub fn lay_over(&self, model: Model, console: Console) -> Result<(Model, Option<IdMap>)> {
        let Some(fresh) = self.read(&[model.items()], console)? else { return Ok((model, None)) };
        let ids = fresh.ids().clone();
        Ok((overlaid(model, fresh), Some(ids)))
    }

    /// Warns if it lacks any of the `expected` items.
    pub fn read(&self, expected: &[&IdMap], console: Console) -> Result<Option<ItemTable>> {
        let Some(path) = &self.items else { return Ok(None) };
        let table = ItemTable::read(&source(path)?, &self.options())?;
        let (file, rows, columns) =
            (path.display(), counted(table.ids().len(), "item"), table.columns().join(", "));
        console.note(format_args!("{file}: {rows}, with {columns}"));
        let mut missing =
            expected.iter().flat_map(|ids| ids.iter()).filter(|id| table.ids().index(id).is_none());
        if let Some(first) = missing.next() {
            let count = 1 + missing.count();
            let hint = if expected.iter().all(|ids| ids.len() == count) {
                "; if another column has the ids, name it with --items-columns"
            } else {
                ""
            };
            console.warn(format_args!(
                "{file} lacks {} of the data, such as {first:?}{hint}",
                counted(count, "item")
            ));
        }
        Ok(Some(table))
    }
}

/// The model with `fresh` laid over any table of its own.
pub fn overlaid(model: Model, fresh: ItemTable) -> Model {
    let both = model.catalogue().map(|stored| stored.overlaid(&fresh));
    model.with_catalogue(both.unwrap_or(fresh))
}
