//! Which items a list may hold.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use gnn_data::{Condition, Encoding, read_ids};
use gnn_recommend::{ListOptions, Model};
use gnn_serve::Server;

use super::{Items, Shaping, Users, source};
use crate::UsageError;
use crate::console::Console;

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
    shaping: Shaping,
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    pub users: Users,
}

impl Filters {
    pub fn paths(&self) -> Vec<Option<&PathBuf>> {
        self.allow
            .iter()
            .chain(&self.deny)
            .chain(self.items.paths())
            .chain(self.users.path())
            .map(Some)
            .collect()
    }

    pub fn are_given(&self) -> bool {
        !self.conditions.is_empty()
            || self.shaping.options() != ListOptions::default()
            || !self.paths().is_empty()
    }

    /// Makes these hold for every list of a server, which reads the files itself.
    pub fn pass_to(&self, server: Server, encoding: Option<Encoding>) -> Server {
        let server = self.users.pass_to(self.items.pass_to(server));
        let server = super::sources::given_folder().into_iter().fold(server, Server::data_folder);
        let server = self.allow.iter().fold(server, |server, path| server.allow(path, encoding));
        let server = self.deny.iter().fold(server, |server, path| server.deny(path, encoding));
        self.shaping.pass_to(self.conditions.iter().cloned().fold(server, Server::condition))
    }

    /// The model with any fresh item table, and the filters. `encoding` is that of the lists of ids.
    pub fn read(
        &self,
        model: Arc<Model>,
        encoding: Option<Encoding>,
        console: Console,
    ) -> Result<(Arc<Model>, ListOptions)> {
        let model = self.items.lay_over(model, console)?;
        let model = match self.users.read(&model, console)? {
            Some(table) => Arc::unwrap_or_clone(model).with_user_table(table).into(),
            None => model,
        };
        if !self.conditions.is_empty() && model.catalogue().is_none() {
            let why = "--where needs the items' attributes; give them with --items FILE";
            return Err(UsageError(why.into()).into());
        }
        let ids = |path: &PathBuf| read_ids(&source(path)?, encoding);
        self.shaping.warn_unused(console);
        let mut options = self.shaping.options();
        options.allow = self.allow.as_ref().map(ids).transpose()?;
        options.deny = self.deny.as_ref().map(ids).transpose()?.unwrap_or_default();
        options.conditions = self.conditions.iter().map(Condition::to_string).collect();
        Ok((model, options))
    }
}
