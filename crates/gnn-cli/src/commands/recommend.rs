use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_data::{Encoding, Source, read_ids};
use gnn_graph::{Item, User};
use gnn_recommend::{Filter, Model};

use crate::console::{Console, counted};
use crate::flags::{Common, ListOutput, check_paths};

/// Lists are made and written about this many rows at a time, which bounds memory.
const ROWS_AT_ONCE: usize = 1 << 20;

/// List the best items for users
#[derive(Args)]
#[command(group(ArgGroup::new("who").required(true)))]
#[command(override_usage = "gnn recommend MODEL (--user ID... | --all) [OPTIONS]")]
pub struct Recommend {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The users to list items for
    #[arg(long, group = "who", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    user: Vec<String>,
    /// List items for every user
    #[arg(long, group = "who")]
    all: bool,
    #[command(flatten)]
    output: ListOutput,
    /// List only the items in this file, which has an id on each line
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// Never list the items in this file
    #[arg(long, value_name = "FILE")]
    deny: Option<PathBuf>,
    /// The text encoding of those files (default: UTF-8, or what a byte-order mark says)
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// Also list items that the user has touched
    #[arg(long)]
    include_seen: bool,
}

impl Recommend {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(
            &[Some(&self.model), self.allow.as_ref(), self.deny.as_ref()],
            &[self.output.out.as_ref()],
        )?;
        // A long job must survive someone copying a new model over the file.
        let model = if self.all { Model::load(&self.model)? } else { Model::map(&self.model)? };
        let users: Vec<User> = if self.all {
            model.known_users().collect()
        } else {
            self.user.iter().map(|id| model.user(id.trim())).collect::<Result<_, _>>()?
        };
        let mut filter = Filter::new().include_seen(self.include_seen);
        if let Some(path) = &self.allow {
            filter = filter.allow(self.items_in(path, &model, common.console())?);
        }
        if let Some(path) = &self.deny {
            filter = filter.deny(self.items_in(path, &model, common.console())?);
        }

        let k = self.output.k().min(model.items().len());
        let mut writer =
            self.output.open(["user", "rank", "item", "score"], model.catalogue(), common.json)?;
        for users in users.chunks((ROWS_AT_ONCE / k.max(1)).max(1)) {
            for (user, list) in users.iter().zip(model.recommend(users, k, &filter)?) {
                writer.list(
                    model.users().id(user.0),
                    list.iter().map(|&(item, score)| (model.items().id(item.0), score)),
                )?;
            }
        }
        writer.finish()
    }

    fn items_in(&self, path: &Path, model: &Model, console: Console) -> Result<Vec<Item>> {
        let ids = read_ids(&Source::parse(path.as_os_str())?, self.encoding)?;
        let items: Vec<Item> = ids.iter().filter_map(|id| model.item(id).ok()).collect();
        if let Some(unknown) = ids.iter().find(|id| model.item(id).is_err()) {
            let count = counted(ids.len() - items.len(), "id");
            console.warn(format_args!(
                "{}: the model does not know {count}, such as {unknown:?}",
                path.display()
            ));
        }
        Ok(items)
    }
}
