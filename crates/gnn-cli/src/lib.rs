//! The `gnn` program: flags in, text out. The Python package runs the same commands as their [`host`]. Nothing here is stable.

mod argv;
mod commands;
mod config;
mod console;
mod flags;
pub mod host;
mod output;
mod progress;
mod saving;
mod spelling;
mod tables;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use gnn_pipeline::Backend;

use commands::{
    audience, classify, classify_graphs, cluster, compare, completions, datasets, edge_features, embed,
    evaluate, explain, export, info, link, predict, probe, rank, recommend, serve, similar, spectrum, train,
    tune, update, walk,
};
use console::Console;
use flags::Common;

/// Graph learning and recommendation: from a file of who touched what, or any graph, to results in your own ids.
#[derive(Parser)]
#[command(name = "gnn", version = version(), max_term_width = 110)]
#[command(after_help = "Try it on embedded data:  gnn train @shop    or    gnn classify @karate")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Info(info::Info),
    Train(Box<train::Train>),
    Compare(Box<compare::Compare>),
    Tune(Box<tune::Tune>),
    Update(Box<update::Update>),
    Recommend(Box<recommend::Recommend>),
    Predict(predict::Predict),
    Similar(Box<similar::Similar>),
    Audience(audience::Audience),
    Explain(explain::Explain),
    Evaluate(evaluate::Evaluate),
    Export(export::Export),
    Serve(Box<serve::Serve>),
    Classify(Box<classify::Classify>),
    Link(Box<link::Link>),
    ClassifyGraphs(Box<classify_graphs::ClassifyGraphs>),
    Embed(Box<embed::Embed>),
    Walk(walk::Walk),
    Probe(probe::Probe),
    Cluster(cluster::Cluster),
    EdgeFeatures(edge_features::EdgeFeatures),
    Rank(rank::Rank),
    Spectrum(spectrum::Spectrum),
    /// Public and synthetic data
    #[command(subcommand)]
    Datasets(datasets::Datasets),
    Completions(completions::Completions),
}

/// A mistake in the call itself, which ends with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(String);

fn version() -> String {
    let backends: Vec<String> = Backend::ALL.iter().map(Backend::to_string).collect();
    format!("{} (backends: {})", env!("CARGO_PKG_VERSION"), backends.join(", "))
}

/// The readers turn Parquet's and Arrow's assertions on a damaged file into an error of one line.
fn silence_readers() {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic
            .location()
            .is_some_and(|place| ["parquet-", "arrow-"].iter().any(|name| place.file().contains(name)))
        {
            report_panic(panic);
        }
    }));
}

/// Runs the program with this command line, and gives its exit status.
pub fn main(call: Vec<OsString>) -> u8 {
    silence_readers();
    match config::parse(call).and_then(start_threads).and_then(run) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            Console::error(&error);
            let wrong_options = matches!(
                error.downcast_ref(),
                Some(gnn_pipeline::Error::Options(_) | gnn_pipeline::Error::Setting { .. })
            ) || matches!(error.downcast_ref(), Some(gnn_graph::Error::Setting { .. }));
            if wrong_options || error.is::<UsageError>() { 2 } else { 1 }
        }
    }
}

fn start_threads(cli: Cli) -> anyhow::Result<Cli> {
    if let Some(threads) = cli.common.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    Ok(cli)
}

fn run(Cli { command, common }: Cli) -> anyhow::Result<()> {
    common.set_paths();
    common.check_report(matches!(
        command,
        Command::Train(_) | Command::Compare(_) | Command::Embed(_) | Command::Classify(_)
    ))?;
    match command {
        Command::Info(command) => command.run(&common),
        Command::Train(command) => command.run(&common),
        Command::Compare(command) => command.run(&common),
        Command::Tune(command) => command.run(&common),
        Command::Update(command) => command.run(&common),
        Command::Export(command) => command.run(&common),
        Command::Recommend(command) => command.run(&common),
        Command::Serve(command) => command.run(&common),
        Command::Predict(command) => command.run(&common),
        Command::Similar(command) => command.run(&common),
        Command::Audience(command) => command.run(&common),
        Command::Explain(command) => command.run(&common),
        Command::Evaluate(command) => command.run(&common),
        Command::Classify(command) => command.run(&common),
        Command::Link(command) => command.run(&common),
        Command::ClassifyGraphs(command) => command.run(&common),
        Command::Embed(command) => command.run(&common),
        Command::Walk(command) => command.run(&common),
        Command::Probe(command) => command.run(&common),
        Command::Cluster(command) => command.run(&common),
        Command::EdgeFeatures(command) => command.run(&common),
        Command::Rank(command) => command.run(&common),
        Command::Spectrum(command) => command.run(&common),
        Command::Datasets(command) => command.run(&common),
        Command::Completions(command) => command.run(&common),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(gnn_data::Error::is_closed_pipe)
        || error
            .downcast_ref()
            .is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
