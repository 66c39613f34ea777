//! The table of items.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, IdMap, ItemOptions, ItemTable};
use gnn_pipeline::read_items;
use gnn_recommend::Model;

use super::source;
use crate::console::Console;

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

    /// The model with this table, if one is given, laid over its own.
    pub fn lay_over(&self, model: Arc<Model>, console: Console) -> Result<Arc<Model>> {
        Ok(match self.read(Some(model.items()), console)? {
            Some(fresh) => Arc::unwrap_or_clone(model).with_fresh_items(fresh).into(),
            None => model,
        })
    }

    pub fn read(&self, expected: Option<&IdMap>, mut console: Console) -> Result<Option<ItemTable>> {
        let Some(path) = &self.items else { return Ok(None) };
        Ok(Some(read_items(&source(path)?, &self.options(), expected, &mut console)?))
    }
}
