//! Which items a list may hold.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use gnn_data::{Condition, Encoding, read_ids};
use gnn_graph::Item;
use gnn_recommend::{Filter, Model, Sifted};
use gnn_serve::Server;

use super::{Items, source};
use crate::WrongCall;
use crate::console::{Console, counted};

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// List only the items in this file, which has an id on each line
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// Never list the items in this file
    #[arg(long, value_name = "FILE")]
    deny: Option<PathBuf>,
    /// List only items whose attribute fits, as in brand=Acme, 'stock>0' or 'color!=red|blue'; repeatable, and all must hold
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
    #[command(flatten)]
    items: Items,
}

impl Filters {
    pub fn paths(&self) -> [Option<&PathBuf>; 3] {
        [self.allow.as_ref(), self.deny.as_ref(), self.items.path()]
    }

    pub fn are_given(&self) -> bool {
        !self.conditions.is_empty() || self.paths().iter().any(Option::is_some)
    }

    /// Makes these hold for every list of a server, which reads the files itself.
    pub fn pass_to(&self, server: Server, encoding: Option<Encoding>) -> Server {
        let server = self
            .items
            .path()
            .into_iter()
            .fold(server, |server, path| server.catalogue(path, self.items.options()));
        let server = super::sources::DATA_FOLDER.get().cloned().into_iter().fold(server, Server::data_folder);
        let server = self.allow.iter().fold(server, |server, path| server.allow(path, encoding));
        let server = self.deny.iter().fold(server, |server, path| server.deny(path, encoding));
        self.conditions.iter().cloned().fold(server, Server::condition)
    }

    /// The model with any fresh item table, and the filter. `encoding` is that of the lists of ids.
    pub fn read(
        &self,
        model: Model,
        encoding: Option<Encoding>,
        console: Console,
    ) -> Result<(Model, Filter)> {
        let ((model, fresh), mut filter) = (self.items.lay_over(model, console)?, Filter::new());
        if let Some(path) = &self.allow {
            filter = filter.allow(items_in(path, encoding, &model, console)?);
        }
        if let Some(path) = &self.deny {
            filter = filter.deny(items_in(path, encoding, &model, console)?);
        }
        if self.conditions.is_empty() {
            return Ok((model, filter));
        }
        if model.catalogue().is_none() {
            return Err(
                WrongCall("--where needs the items' attributes; give them with --items FILE".into()).into()
            );
        }
        let mut passing = Filter::new();
        for condition in &self.conditions {
            let Sifted { failing, unclear } = model.sift(condition, fresh.as_ref())?;
            if let Some(id) = unclear.first() {
                console.warn(format_args!(
                    "--where {condition} leaves out {} without a clear number or date there, such as {id:?}",
                    counted(unclear.len(), "item")
                ));
            }
            (filter, passing) = (filter.deny_marked(failing.clone()), passing.deny_marked(failing));
        }
        if !passing.barred(model.items().len()).contains(&false) {
            console.warn("no item of the model passes --where");
        }
        Ok((model, filter))
    }
}

fn items_in(path: &Path, encoding: Option<Encoding>, model: &Model, console: Console) -> Result<Vec<Item>> {
    let ids = read_ids(&source(path)?, encoding)?;
    Ok(known_items(&path.display().to_string(), ids.iter().map(String::as_str), model, console).0)
}

/// The items that the model knows, and the other ids, of which a warning tells.
pub fn known_items<'a>(
    origin: &str,
    ids: impl Iterator<Item = &'a str>,
    model: &Model,
    console: Console,
) -> (Vec<Item>, Vec<&'a str>) {
    let (known, unknown) = model.find_items(ids);
    if !unknown.is_empty() {
        let some = Vec::from_iter(unknown.iter().take(5).map(|id| format!("{id:?}"))).join(", ");
        console.warn(format_args!(
            "{origin}: the model does not know {}, such as {some}",
            counted(unknown.len(), "id")
        ));
    }
    (known, unknown)
}
