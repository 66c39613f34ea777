use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_graph::User;
use gnn_recommend::{Filter, List, Model, Newcomers};
use serde_json::{Value, json};

use crate::WrongCall;
use crate::console::counted;
use crate::flags::{Common, Filters, ListOutput, Reading, check_paths, known_items};
use crate::indexing;

const HEADER: [&str; 4] = ["user", "rank", "item", "score"];
/// Lists are made and written about this many rows at a time, which bounds memory.
const ROWS_AT_ONCE: usize = 1 << 20;

/// List the best items for users, known or new
#[derive(Args)]
#[command(group(ArgGroup::new("who").required(true)))]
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
    #[arg(long, group = "who")]
    all: bool,
    /// The items of a new user; without any that the model knows, the list has popular items
    #[arg(long, group = "who", value_name = "ID", num_args = 0.., allow_negative_numbers = true)]
    history: Option<Vec<String>>,
    /// A file of interactions, whose users are all taken as new
    #[arg(long, group = "who", value_name = "FILE")]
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
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    reading: Reading,
}

/// Whose lists are wanted.
struct Audience<'a> {
    users: Vec<User>,
    ids: Box<dyn Fn(User) -> &'a str + 'a>,
    newcomers: Option<Newcomers<'a>>,
    /// Further keys for `--json`.
    facts: Value,
}

impl Recommend {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        let inputs = [Some(&self.model), self.histories.as_ref()].into_iter().chain(self.filters.paths());
        check_paths(&Vec::from_iter(inputs), &[self.output.out.as_ref()])?;
        self.output.check(HEADER)?;
        if self.histories.is_none()
            && (self.reading.is_for_interactions() || self.reading.text.shape_a_table())
        {
            return Err(WrongCall("the flags for reading interactions go with --histories".into()).into());
        }
        // A long job must survive someone copying a new model over the file.
        let is_long = self.all || self.histories.is_some();
        let model = if is_long { Model::load(&self.model)? } else { Model::map(&self.model)? };
        let (mut model, filter) = self.filters.read(model, self.reading.text.encoding, console)?;
        if self.approximate && model.index_recall().is_none() {
            model = indexing::build(model, common)?;
            console.note(
                "the index is for this call only; `gnn update MODEL --approximate --out MODEL` keeps one",
            );
        }
        let histories =
            self.histories.as_ref().map(|path| self.reading.read_for(&model, path, console)).transpose()?;
        let audience = match (&self.history, &histories) {
            (Some(ids), _) => of_history(&model, ids, common)?,
            (_, Some(data)) => {
                let (_, unknown) = known_items(data.summary().source(), data.items().iter(), &model, console);
                let (users, facts) =
                    ((0..data.users().len() as u32).map(User).collect(), json!({ "unknown_items": unknown }));
                Audience {
                    users,
                    ids: Box::new(|user| data.users().id(user.0)),
                    newcomers: Some(model.newcomers_of(data)?),
                    facts,
                }
            }
            _ => Audience {
                users: self.users(&model)?,
                ids: Box::new(|user| model.users().id(user.0)),
                newcomers: None,
                facts: json!({}),
            },
        };

        let filter = filter.approximate(self.approximate);
        let filter = filter.include_seen(self.include_seen || (model.repeats() && !self.no_repeat));
        self.write(&model, audience, &filter, common)
    }

    fn users(&self, model: &Model) -> Result<Vec<User>> {
        let named = self.user.iter().map(|id| {
            model.user(id.trim()).map_err(|error| anyhow::anyhow!("{error}; --history describes a new user"))
        });
        if self.all { Ok(model.customers().collect()) } else { named.collect() }
    }

    fn write(
        &self,
        model: &Model,
        Audience { users, ids, newcomers, facts }: Audience,
        filter: &Filter,
        common: &Common,
    ) -> Result<()> {
        let (k, marks) = (self.output.k().min(model.items().len()), self.histories.is_some());
        let has_history = |user: User| newcomers.as_ref().is_none_or(|newcomers| newcomers.has_history(user));
        let without = users.iter().filter(|&&user| !has_history(user)).count();
        if without > 0 {
            common.console().warn(format_args!(
                "no known item in the history of {}, so popular items are listed",
                counted(without, "user")
            ));
        }
        let mut writer = self.output.open_with(
            HEADER,
            marks.then_some("source"),
            model.catalogue(),
            common.json,
            facts,
        )?;
        for users in users.chunks((ROWS_AT_ONCE / k.max(1)).max(1)) {
            let lists: Vec<List> = match &newcomers {
                Some(newcomers) => newcomers.recommend(users, k, filter)?,
                None => model.recommend(users, k, filter)?,
            };
            for (&user, list) in users.iter().zip(lists) {
                let source = marks.then_some(if has_history(user) { "history" } else { "popular" });
                writer.marked_list(
                    ids(user),
                    source,
                    list.iter().map(|&(item, score)| (model.items().id(item.0), score)),
                )?;
            }
        }
        writer.finish()
    }
}

fn of_history<'a>(model: &'a Model, ids: &[String], common: &Common) -> Result<Audience<'a>> {
    let (items, unknown) = known_items("--history", ids.iter().map(String::as_str), model, common.console());
    let (name, facts) = (
        if items.is_empty() { "popular" } else { "new" },
        json!({ "popular": items.is_empty(), "unknown_items": unknown }),
    );
    Ok(Audience {
        users: vec![User(0)],
        ids: Box::new(move |_| name),
        newcomers: Some(model.newcomers(&[items])?),
        facts,
    })
}
