//! Runs a command within another program, its host, which gives tables and models in memory and gets the results as data.
//!
//! A command does not need to know of this. It gets its inputs from [`source`](crate::flags::source) and
//! [`open_model`](crate::flags::open_model), and gives its results to `Rows` and `Console`, which all turn to the thread's host.

mod columns;
mod flags;
mod listener;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use anyhow::Result;
use clap::{Command, CommandFactory, FromArgMatches};
use gnn_data::arrow_array::RecordBatch;
use gnn_data::{Source, Vectors};
use gnn_pipeline::Observer;
use gnn_recommend::Model;
use gnn_report::Page;
use serde_json::Value;

pub(crate) use columns::Columns;
pub use flags::describe_flags;
pub(crate) use listener::Listener;

use crate::{Cli, UsageError, config};

/// A command line, some of whose paths are the names of things in memory.
#[derive(Default)]
pub struct Call {
    /// The command's name and what follows it.
    pub arguments: Vec<OsString>,
    /// What stands in for files of data.
    pub tables: HashMap<PathBuf, Source>,
    /// What stands in for model files.
    pub models: HashMap<PathBuf, Arc<Model>>,
}

/// Draws the report of a training, which takes a while and so waits until it is wanted.
pub type DrawPage = Box<dyn Fn(&Model) -> Page + Send + Sync>;

/// What a command would have printed, or could have saved.
#[derive(Default)]
pub struct Outcome {
    /// The object of `--json`, without its rows.
    pub facts: Value,
    /// Those rows, unless they went to a file.
    pub rows: Option<RecordBatch>,
    /// Of `embed`.
    pub vectors: Option<Vectors>,
    /// Of `train` and `update`.
    pub model: Option<Model>,
    /// Of `train`.
    pub page: Option<DrawPage>,
}

struct Host {
    call: Call,
    listener: Listener,
    outcome: Outcome,
}

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
    /// Building it takes longer than a short command does.
    static PARSER: RefCell<Command> = RefCell::new(parser());
}

/// The host gets an updated model, so it need not be saved.
fn parser() -> Command {
    Cli::command().mut_subcommand("update", |update| update.mut_arg("out", |out| out.required(false)))
}

/// Runs a command on this thread, with the current pool of threads whatever `--threads` says.
pub fn run(call: Call, observer: impl Observer + Send + 'static) -> Result<Outcome> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(crate::silence_readers);
    let mut cli = parse(&call.arguments)?;
    cli.common.json = true;
    HOST.set(Some(Host { call, listener: Listener::new(observer), outcome: Outcome::default() }));
    let result = crate::run(cli);
    let host = HOST.take().expect("no command takes its host away");
    result.map(|()| host.outcome)
}

fn parse(arguments: &[OsString]) -> Result<Cli> {
    let mut call = Vec::from_iter(["gnn".into()].into_iter().chain(arguments.iter().cloned()));
    let matches = |call: &[OsString]| {
        let matches = PARSER.with_borrow_mut(|parser| parser.try_get_matches_from_mut(call));
        matches.map_err(|error| UsageError(config::problem(&error)))
    };
    let mut given = matches(&call)?;
    if let Some(path) = given.get_one::<PathBuf>("config") {
        config::add_flags(&mut call, path, &given)?;
        given = matches(&call)?;
    }
    Ok(Cli::from_arg_matches(&given)?)
}

fn with<T>(look: impl FnOnce(&mut Host) -> T) -> Option<T> {
    HOST.with_borrow_mut(|host| host.as_mut().map(look))
}

pub(crate) fn is_present() -> bool {
    with(|_| ()).is_some()
}

pub(crate) fn table(name: &Path) -> Option<Source> {
    with(|host| host.call.tables.get(name).cloned())?
}

pub(crate) fn model(name: &Path) -> Option<Arc<Model>> {
    with(|host| host.call.models.get(name).cloned())?
}

/// Gives a result to the host, if there is one.
pub(crate) fn keep(fill: impl FnOnce(&mut Outcome)) {
    with(|host| fill(&mut host.outcome));
}

/// Fails if the host has asked to stop.
pub(crate) fn check_stop() -> Result<(), gnn_graph::Error> {
    let stops = Listener::current().is_some_and(|mut host| host.should_stop());
    if stops { Err(gnn_graph::Error::Stopped) } else { Ok(()) }
}
