use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, Dataset, TableWriter, counted};
use gnn_eval::Metrics;
use gnn_graph::User;
use gnn_pipeline::{Group, Standings};
use gnn_recommend::{ListOptions, Model};
use serde_json::json;

use crate::flags::{Common, EvalArgs, Items, Reading, Shaping, check_paths, open_model, source};
use crate::{UsageError, tables};

/// Measure a model on test rows: its lists, or without -k the errors of a model of ratings
#[derive(Args)]
#[command(override_usage = "gnn evaluate MODEL TEST [OPTIONS]")]
#[command(after_help = "Example:  gnn evaluate shop.gnn next-week.csv -k 10")]
pub struct Evaluate {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// Interactions that the model has not learnt from, or - for standard input
    test: PathBuf,
    /// Write each user's figures to a .tsv, .csv or .jsonl file
    #[arg(long, value_name = "FILE")]
    per_user: Option<PathBuf>,
    /// Take the users of this file of interactions as new, and judge their lists
    #[arg(long, value_name = "FILE")]
    histories: Option<PathBuf>,
    /// Take the test users as new, and predict each of their rows from all before it
    #[arg(long, conflicts_with_all = ["histories", "per_user"])]
    every_prefix: bool,
    /// Let touching an item again count (default for a model trained with --repeat)
    #[arg(long)]
    repeat: bool,
    /// Judge only items that are new to the user, whatever the model was trained for
    #[arg(long, conflicts_with = "repeat")]
    no_repeat: bool,
    #[command(flatten)]
    judging: EvalArgs,
    #[command(flatten)]
    shaping: Shaping,
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    reading: Reading,
}

impl Evaluate {
    pub fn run(&self, common: &Common) -> Result<()> {
        let mut console = common.console();
        let protocol = self.judging.protocol(common.seed())?;
        check_paths(
            &Vec::from_iter(
                [&self.model, &self.test]
                    .into_iter()
                    .chain(&self.histories)
                    .chain(self.items.paths())
                    .map(Some),
            ),
            &[self.per_user.as_ref()],
        )?;
        self.per_user.iter().try_for_each(|path| TableWriter::check_for(path, &["user", "held_out"]))?;
        self.shaping.warn_unused(console);
        let shaping = Some(self.shaping.options()).filter(ListOptions::shape_lists);
        if shaping.is_some() && (self.every_prefix || self.histories.is_some()) {
            let why = "shaped lists are judged for known users, so not with --histories or --every-prefix";
            return Err(UsageError(why.into()).into());
        }
        let model = self.items.lay_over(open_model(&self.model)?, console)?;
        let is_about_lists =
            self.judging.is_given() || self.repeat || self.every_prefix || self.histories.is_some();
        if model.rating_scale().is_some() && !is_about_lists && shaping.is_none() {
            return self.of_ratings(&model, common);
        }
        let protocol = if self.repeat || self.no_repeat {
            protocol.repeat(self.repeat)
        } else {
            protocol.for_model(&model)
        };
        let reader = self.reading.reader(&model)?;
        let test = match self.every_prefix {
            true => reader.interactions(&source(&self.test)?, &mut console)?,
            false => reader.test(&source(&self.test)?, &mut console)?,
        };
        let histories = match &self.histories {
            Some(path) => Some(reader.interactions(&source(path)?, &mut console)?),
            None => None,
        };
        let cost = shaping.map(|options| model.shaping_cost(&test, &protocol, &options)).transpose()?;
        cost.iter().flat_map(|cost| &cost.warnings).for_each(|warning| console.warn(warning));
        let (evaluation, standings) = match &histories {
            Some(data) => {
                (model.newcomers_of(data)?.evaluate(data.users(), &test, &protocol)?, Standings::default())
            }
            None if self.every_prefix => Standings::of_prefixes(&model, &test, &protocol)?,
            None => Standings::of(&model, &test, &protocol)?,
        };
        if let Some(path) = &self.per_user {
            let users =
                evaluation.per_user().map(|(user, outcome, metrics)| (user, outcome.held_out(), metrics));
            write_per_user(path, users, &test)?;
        }

        let counts = evaluation.counts();
        let warning = tables::mostly_unknown(counts).filter(|_| standings.new_users.is_none());
        warning.inspect(|warning| console.warn(warning));
        let of_sessions = standings.main().filter(|_| standings.sessions).map(|new| &new.metrics);
        if common.json {
            // The groups go by the model's own users.
            let groups = (histories.is_none() && !self.every_prefix)
                .then(|| Group::of(&evaluation, model.interactions().pattern()));
            let [by_activity, by_popularity] = groups.unwrap_or_default();
            let mut object = json!({
                "model": model.name(),
                "metrics": of_sessions.unwrap_or(evaluation.metrics()),
                "known_metrics": of_sessions.unwrap_or(evaluation.known_metrics()),
                "held_out": counts,
                "known_users": standings.known_users,
                "new_users": standings.new_users,
                "sessions": standings.sessions,
                "rank_histogram": evaluation.histogram(),
                "by_activity": by_activity,
                "by_popularity": by_popularity,
            });
            if let Some(cost) = cost {
                object["shaping"] = json!(cost);
            }
            return console.print_json(&object);
        }
        let mut paragraphs = tables::standings(model.name(), &standings);
        let cost = cost.as_ref().map(tables::shaping_cost);
        if self.every_prefix {
            let (unknown, seen) =
                (counted(counts.unknown_users, "step"), counted(counts.already_seen_rows, "row"));
            let missed = counted(counts.unknown_item_rows, "row");
            paragraphs.push(format!("Counted as misses: {missed} with an unknown item. Left out: {unknown} after unknown items alone, and {seen} whose item is in the prefix."));
        }
        if of_sessions.is_some() {
            paragraphs.push(self.judging.describe(protocol.repeats()));
            paragraphs.extend(cost);
            return Ok(console.print(paragraphs.join("\n\n"))?);
        }
        if paragraphs.is_empty() || tables::known_title(counts).is_some() {
            let mut columns = vec![(model.name(), evaluation.metrics())];
            columns.extend(tables::known_title(counts).map(|title| (title, evaluation.known_metrics())));
            paragraphs.push(format!("For all users:\n{}", tables::metrics(&columns)));
        }
        paragraphs.push(self.judging.footnote(counts, false, protocol.repeats()));
        paragraphs.push(tables::histogram(&evaluation.histogram()));
        paragraphs.extend(cost);
        Ok(console.print(paragraphs.join("\n\n"))?)
    }

    fn of_ratings(&self, model: &Model, common: &Common) -> Result<()> {
        let mut console = common.console();
        let test = self.reading.reader(model)?.test_ratings(&source(&self.test)?, &mut console)?;
        let evaluation = model.evaluate_ratings(&test)?;
        if let Some(path) = &self.per_user {
            let users =
                evaluation.per_user().iter().map(|(user, errors)| (*user, errors.count(), errors.metrics()));
            write_per_user(path, users, &test)?;
        }
        let (metrics, known, counts) =
            (evaluation.metrics(), evaluation.known_metrics(), evaluation.counts());
        tables::mostly_unknown(counts).inspect(|warning| console.warn(warning));
        if common.json {
            return console.print_json(&json!({ "model": model.name(), "metrics": metrics, "known_metrics": known, "held_out": counts }));
        }
        let mut columns = vec![(model.name(), &metrics)];
        columns.extend(tables::known_title(counts).map(|title| (title, &known)));
        Ok(console.print(format_args!("{}\n\n{}", tables::metrics(&columns), tables::rated(counts)))?)
    }
}

/// Each user comes with their number of test rows.
fn write_per_user(
    path: &Path,
    users: impl Iterator<Item = (User, usize, Metrics)>,
    test: &Dataset,
) -> Result<()> {
    let mut users = users.peekable();
    let first = users.peek().map(|(.., metrics)| metrics.clone()).unwrap_or_default();
    let header: Vec<&str> =
        ["user", "held_out"].into_iter().chain(first.iter().map(|(name, _)| name)).collect();
    let mut table = TableWriter::to_file(path, &header)?;
    for (user, rows, metrics) in users {
        let mut cells = vec![Cell::Text(test.users().id(user.0)), Cell::Integer(rows as i64)];
        cells.extend(metrics.iter().map(|(_, value)| Cell::Double(value)));
        table.row(&cells)?;
    }
    Ok(table.finish()?)
}
