//! Which items a list may hold.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use gnn_data::{Condition, Encoding, ItemTable, read_ids};
use gnn_graph::Item;
use gnn_recommend::{Filter, Model};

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
        let no_table =
            || WrongCall("--where needs the items' attributes; give them with --items FILE".into());
        let table = model.catalogue().ok_or_else(no_table)?;
        let passes = self.passing(table, console)?;
        // What is stored of an item that the fresh table lacks is stale.
        let row = |id| {
            table.ids().index(id).filter(|_| fresh.as_ref().is_none_or(|fresh| fresh.index(id).is_some()))
        };
        let fails = |item: &Item| row(model.items().id(item.0)).is_none_or(|row| !passes[row as usize]);
        let failing = Vec::from_iter((0..model.items().len() as u32).map(Item).filter(fails));
        if failing.len() == model.items().len() {
            console.warn("no item of the model passes --where");
        }
        Ok((model, filter.deny(failing)))
    }

    fn passing(&self, table: &ItemTable, console: Console) -> Result<Vec<bool>> {
        let mut passes = vec![true; table.ids().len()];
        for condition in &self.conditions {
            let verdicts = condition.test(table)?;
            if let Some(row) = verdicts.iter().position(Option::is_none) {
                let (count, id) =
                    (verdicts.iter().filter(|verdict| verdict.is_none()).count(), table.ids().id(row as u32));
                console.warn(format_args!(
                    "--where {condition} leaves out {} without a clear number or date there, such as {id:?}",
                    counted(count, "item")
                ));
            }
            passes.iter_mut().zip(verdicts).for_each(|(passes, verdict)| *passes &= verdict == Some(true));
        }
        Ok(passes)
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
    let (mut known, mut unknown) = (Vec::new(), Vec::new());
    for id in ids.map(str::trim).filter(|id| !id.is_empty()) {
        model.item(id).map_or_else(|_| unknown.push(id), |item| known.push(item));
    }
    if !unknown.is_empty() {
        let some = Vec::from_iter(unknown.iter().take(5).map(|id| format!("{id:?}"))).join(", ");
        console.warn(format_args!(
            "{origin}: the model does not know {}, such as {some}",
            counted(unknown.len(), "id")
        ));
    }
    (known, unknown)
}
