use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use clap::{ArgGroup, Args};
use gnn_pipeline::build_index;
use gnn_recommend::{Error, Fallback, Model, Query, Request};
use serde_json::json;

use crate::UsageError;
use crate::console::Console;
use crate::flags::{Common, Filters, ListOutput, Reading, check_paths, open_model, source};

const HEADER: [&str; 4] = ["user", "rank", "item", "score"];

/// List the best items for users, known or new
#[derive(Args)]
#[command(group(ArgGroup::new("who").required(true).multiple(true)))]
#[command(
    override_usage = "gnn recommend MODEL (--user ID... | --all | --history ID... | --histories FILE) [OPTIONS]"
)]
#[command(after_help = "Example:  gnn recommend shop.gnn --user 17 -k 10")]
pub struct Recommend {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The users to list items for
    #[arg(long, group = "who", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    user: Vec<String>,
    /// List items for every user but guests
    #[arg(long, group = "who", conflicts_with_all = ["user", "history", "histories"])]
    all: bool,
    /// The items of a new user, the oldest first, or with --user the further items of a known one, such as a cart
    #[arg(long, group = "who", value_name = "ID", num_args = 0.., allow_negative_numbers = true)]
    history: Option<Vec<String>>,
    /// A file of interactions, whose users are all taken as new
    #[arg(long, group = "who", value_name = "FILE", conflicts_with_all = ["user", "history"])]
    histories: Option<PathBuf>,
    #[command(flatten)]
    output: ListOutput,
    /// Also list items that the user has touched (default for a model trained with --repeat)
    #[arg(long, visible_alias = "repeat")]
    include_seen: bool,
    /// Leave those out, whatever the model was trained for
    #[arg(long, conflicts_with = "include_seen")]
    no_repeat: bool,
    /// Search an index, which may miss a few items
    #[arg(long)]
    approximate: bool,
    /// Score every item, which is the default
    #[arg(long, conflicts_with = "approximate")]
    exact: bool,
    /// What an unknown user gets: popular, which adds a column that marks such lists, or error (the default)
    #[arg(long, value_name = "NAME")]
    fallback: Option<Fallback>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    reading: Reading,
}

impl Recommend {
    pub fn run(&self, common: &Common) -> Result<()> {
        let mut console = common.console();
        let inputs = [Some(&self.model), self.histories.as_ref()].into_iter().chain(self.filters.paths());
        check_paths(&Vec::from_iter(inputs), &[self.output.out.as_ref()])?;
        self.output.check(HEADER)?;
        if self.histories.is_none()
            && (self.reading.is_for_interactions() || self.reading.text.shape_a_table())
        {
            return Err(UsageError("the flags for reading interactions go with --histories".into()).into());
        }
        let model = open_model(&self.model)?;
        let (mut model, mut options) = self.filters.read(model, self.reading.text.encoding, console)?;
        if self.approximate && model.index_recall().is_none() {
            model = build_index(Arc::unwrap_or_clone(model), common.seed(), &mut console)?.into();
            console.note(
                "the index is for this call only; `gnn update MODEL --approximate --out MODEL` keeps one",
            );
        }
        options.include_seen = (self.include_seen || self.no_repeat).then_some(self.include_seen);
        options.fallback = self.fallback;
        let request = Request::new(self.query(&model, console)?, options);
        self.write(&model, &request.k(self.output.k()).approximate(self.approximate), common)
    }

    fn query(&self, model: &Model, mut console: Console) -> Result<Query> {
        Ok(match (&self.history, &self.histories) {
            (Some(items), _) if self.user.is_empty() => Query::Histories(vec![items.clone()]),
            (Some(items), _) => {
                Query::UsersWithHistories(self.user.iter().map(|id| (id.clone(), items.clone())).collect())
            }
            (_, Some(path)) => Query::Interactions(
                self.reading.reader(model)?.interactions(&source(path)?, &mut console)?.into(),
            ),
            _ if self.all && !model.keeps_rows() => {
                return Err(
                    UsageError("this model keeps no users; give their rows as --histories".into()).into()
                );
            }
            _ if self.all => Query::All,
            _ => Query::Users(self.user.clone()),
        })
    }

    fn write(&self, model: &Model, request: &Request, common: &Common) -> Result<()> {
        let (batches, notices) = model.query_batches(request).map_err(|error| match error {
            Error::UnknownUser(_) => {
                let advice = format!(
                    "{error}; --history alone describes a new user, and --fallback popular serves any"
                );
                anyhow!(error).context(advice)
            }
            _ => error.into(),
        })?;
        notices.warnings.iter().for_each(|warning| common.console().warn(warning));
        let mut batches = batches.peekable();
        let mut facts = json!({});
        if self.history.is_some() {
            facts["popular"] = matches!(batches.peek(), Some(Ok(lists)) if lists[0].is_popular).into();
        }
        if let Some(unknown) = notices.unknown_in_histories.first() {
            facts["unknown_items"] = json!(unknown);
        }
        let falls_back = self.fallback == Some(Fallback::Popular);
        if falls_back {
            facts["unknown_users"] = json!(notices.unknown_users);
        }

        let mark = (falls_back || self.histories.is_some()).then_some("source");
        let are_new = self.user.is_empty() && !self.all;
        let mut writer = self.output.open_with(HEADER, mark, model.catalogue(), common.json, facts)?;
        for batch in batches {
            for list in batch? {
                let or_popular = |name| if list.is_popular { "popular" } else { name };
                let user = if self.history.is_some() && are_new { or_popular("new") } else { &list.id };
                let known = if list.is_by_attributes { "attributes" } else { "model" };
                let source = or_popular(if are_new || list.is_fallback { "history" } else { known });
                writer.marked_list(user, mark.map(|_| source), list.items.iter().copied())?;
            }
        }
        writer.finish()
    }
}
