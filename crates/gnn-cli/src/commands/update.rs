use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_data::{Overlap, read_user_ids};
use gnn_pipeline::{Changes, Update as Revision};
use gnn_recommend::Model;

use super::info;
use crate::console::counted;
use crate::flags::{Common, Items, Reading, RelationFiles, Users, check_paths, open_model, source, sources};
use crate::progress::Watcher;
use crate::{host, saving};

/// Take new rows, users and items into a model without starting over, or remove users from it
#[derive(Args)]
#[command(group(ArgGroup::new("change").required(true).multiple(true).args(["data", "remove_user", "remove_users", "restore_user", "items", "item_vectors", "users", "relation", "approximate"])))]
#[command(override_usage = "gnn update MODEL [DATA...] --out MODEL [OPTIONS]")]
#[command(after_help = "Example:  gnn update shop.gnn today.csv --out shop.gnn")]
pub struct Update {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The new interactions, or - for standard input
    data: Vec<PathBuf>,
    /// Save the result here; it may be MODEL itself, which stays whole unless all goes well
    #[arg(long, value_name = "MODEL", required = true)]
    out: Option<PathBuf>,
    /// Remove these users' ids, rows, orders, relations and vectors
    #[arg(long, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    remove_user: Vec<String>,
    /// The same for the users in this file, which has an id on each line
    #[arg(long, value_name = "FILE")]
    remove_users: Option<PathBuf>,
    /// Let the rows of a removed user count again, however old they are; repeatable
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    restore_user: Vec<String>,
    /// Whether rows that may be stored ones again are further rows (add) or the same (replace)
    #[arg(long, value_name = "HOW", requires = "data")]
    overlap: Option<Overlap>,
    /// Count the rows of DATA even if a file with just the same rows was applied before
    #[arg(long, requires = "data")]
    reapply: bool,
    /// Train for this many epochs (default: by the share of new rows)
    #[arg(long, value_name = "N")]
    epochs: Option<u64>,
    /// Build an index for approximate search, and save it with the model (default: if it had one)
    #[arg(long)]
    approximate: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    users: Users,
    #[command(flatten)]
    relations: RelationFiles,
}

impl Update {
    pub fn run(&self, common: &Common) -> Result<()> {
        let mut console = common.console();
        let inputs =
            self.data.iter().chain(&self.remove_users).chain(self.items.paths()).chain(self.users.path());
        check_paths(&Vec::from_iter(inputs.chain(self.relations.paths()).map(Some)), &[self.out.as_ref()])?;
        self.out.as_ref().map(Model::check_save).transpose()?;
        // Held from before the model is read, so that no other writer's change is lost.
        let _turn = self.out.as_ref().map(|out| saving::lock(out, console)).transpose()?;
        let old = open_model(&self.model)?;

        let mut update = Revision::default()
            .seed(common.seed())
            .backend(common.backend)
            .index(self.approximate)
            .reapply(self.reapply)
            .relations(self.relations.read()?)
            .restore_users(&self.restore_user);
        if let Some(epochs) = self.epochs {
            update = update.epochs(epochs);
        }
        if let Some(overlap) = self.overlap {
            update = update.overlap(overlap);
        }
        if let Some(table) = self.items.read(&old, None, console)? {
            update = update.catalogue(table);
        }
        if let Some(table) = self.users.read(&old, console)? {
            update = update.users(table);
        }
        if !self.data.is_empty() {
            update =
                update.rows(self.reading.reader(&old)?.interactions(&sources(&self.data)?, &mut console)?);
        }
        if let Some(path) = &self.remove_users {
            update = update.remove_users(read_user_ids(&source(path)?, self.reading.text.encoding)?);
        }
        let (model, changes) =
            update.remove_users(&self.remove_user).run(&old, &mut Watcher::start(console)?)?;
        host::check_stop()?;
        if let Some(out) = &self.out {
            model.save(out)?;
            console.note(format_args!("saved {}", out.display()));
        }
        if common.json {
            let mut object = serde_json::to_value(&changes)?;
            object["index"] = info::index(&model);
            host::keep(|outcome| outcome.model = Some(model));
            return console.print_json(&object);
        }
        Ok(console.print(text(&changes))?)
    }
}

fn text(changes: &Changes) -> String {
    if changes.unchanged {
        return "The model has all of this already, so nothing changed.".into();
    }
    let course = if changes.epochs > 0 {
        format!(": {}", counted(changes.epochs as usize, "epoch"))
    } else {
        String::new()
    };
    format!(
        "Added {}, {} and {}. Removed {} and {}.\nUpdated in {:.1} s{course}.",
        counted(changes.new_interactions, "interaction"),
        counted(changes.new_users, "user"),
        counted(changes.new_items, "item"),
        counted(changes.removed_interactions, "interaction"),
        counted(changes.removed_users, "user"),
        changes.seconds
    )
}
