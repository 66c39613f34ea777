//! The tables of items and users.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, IdMap, ItemOptions, ItemTable, counted};
use gnn_pipeline::{Inputs, read_item_vectors, read_items, read_users};
use gnn_recommend::Model;
use gnn_serve::Server;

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
    /// Embeddings of the items that were made elsewhere, as further content
    #[arg(long, value_name = "FILE")]
    item_vectors: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Items and relations")]
pub struct Users {
    /// A table of the users' attributes, by which a new user gets a first list; a saved model keeps it too
    #[arg(long, value_name = "FILE")]
    users: Option<PathBuf>,
    /// That table's columns in order, such as user,age,_,city
    #[arg(long, value_name = "NAMES", requires = "users")]
    users_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "users")]
    users_encoding: Option<Encoding>,
}

fn options(columns: &Option<String>, encoding: Option<Encoding>) -> ItemOptions {
    let options = columns.iter().fold(ItemOptions::default(), ItemOptions::columns);
    encoding.into_iter().fold(options, ItemOptions::encoding)
}

impl Items {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.items.iter().chain(&self.item_vectors)
    }

    fn options(&self) -> ItemOptions {
        options(&self.items_columns, self.items_encoding)
    }

    pub fn add_to(&self, mut inputs: Inputs) -> Result<Inputs> {
        if let Some(path) = &self.items {
            inputs = inputs.items(source(path)?).item_options(self.options());
        }
        if let Some(path) = &self.item_vectors {
            inputs = inputs.item_vectors(source(path)?);
        }
        Ok(inputs)
    }

    /// A server reads the files itself.
    pub fn pass_to(&self, server: Server) -> Server {
        let server = self.items.iter().fold(server, |server, path| server.catalogue(path, self.options()));
        self.item_vectors.iter().fold(server, Server::item_vectors)
    }

    /// The model with this table, if one is given, laid over its own.
    pub fn lay_over(&self, model: Arc<Model>, console: Console) -> Result<Arc<Model>> {
        let Some(fresh) = self.read(&model, Some(model.items()), console)?.map(Arc::new) else {
            return Ok(model);
        };
        let model = Arc::unwrap_or_clone(model).with_fresh_items(fresh.clone())?;
        let unknown = Vec::from_iter(fresh.ids().iter().filter(|id| model.item(id).is_err()));
        if let (Some(path), Some(first), Some(_)) = (&self.items, unknown.first(), model.vectoriser()) {
            let (file, items) = (path.display(), counted(unknown.len(), "new item"));
            console.note(format_args!(
                "{file}: the model knows no word or category of {items}, such as {first:?}"
            ));
        }
        Ok(model.into())
    }

    /// The items' table with their vectors, for a saved model.
    pub fn read(
        &self,
        model: &Model,
        expected: Option<&IdMap>,
        mut console: Console,
    ) -> Result<Option<ItemTable>> {
        let mut table = None;
        if let Some(path) = &self.items {
            table = Some(read_items(&source(path)?, &self.options(), expected, &mut console)?);
        }
        let Some(path) = &self.item_vectors else { return Ok(table) };
        let vectors = read_item_vectors(&source(path)?, model.items(), Some(model), &mut console)?;
        Ok(Some(table.unwrap_or_default().with_vectors(vectors)))
    }
}

impl Users {
    pub fn path(&self) -> Option<&PathBuf> {
        self.users.as_ref()
    }

    fn options(&self) -> ItemOptions {
        options(&self.users_columns, self.users_encoding)
    }

    /// For a command whose results the table cannot change. A file of settings that is shared with `train` may name it.
    pub fn warn_unused(&self, console: Console) {
        if self.users.is_some() {
            console.warn("--users has no effect here; it serves the lists of users without a history");
        }
    }

    pub fn add_to(&self, inputs: Inputs) -> Result<Inputs> {
        let Some(path) = &self.users else { return Ok(inputs) };
        Ok(inputs.users(source(path)?).user_options(self.options()))
    }

    pub fn pass_to(&self, server: Server) -> Server {
        self.users.iter().fold(server, |server, path| server.users(path, self.options()))
    }

    /// This table, if one is given, laid over the model's.
    pub fn read(&self, model: &Model, mut console: Console) -> Result<Option<ItemTable>> {
        let Some(path) = &self.users else { return Ok(None) };
        Ok(Some(read_users(
            &source(path)?,
            &self.options(),
            model.users(),
            model.user_table(),
            &mut console,
        )?))
    }
}
