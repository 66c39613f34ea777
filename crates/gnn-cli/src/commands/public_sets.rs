//! `gnn datasets list` and `fetch`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gnn_data::{DataFolder, Fetcher, PublicFile, PublicSet};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::UsageError;
use crate::console::{Console, counted};
use crate::flags::{Common, data_folder};
use crate::tables::aligned;

/// Show the public datasets with their licences, and which of them are here
#[derive(Args)]
#[command(after_help = "Example:  gnn datasets list gowalla")]
pub struct List {
    /// Show all about these sets: credit, source, files and an example
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

/// Download public datasets, which are then at hand as @NAME
#[derive(Args)]
#[command(after_help = "Example:  gnn datasets fetch gowalla && gnn train @gowalla --test @gowalla/test.txt")]
pub struct Fetch {
    /// Sets that `gnn datasets list` names
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    names: Vec<String>,
    /// Every set that may be downloaded
    #[arg(long)]
    all: bool,
    /// Download from URL/NAME/FILE, and not from the sources (default: $GNN_DATA_MIRROR)
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
    /// Give up on a server that is silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

impl List {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, folder, sets) = (common.console(), data_folder()?, chosen(&self.names)?);
        if common.json {
            return print_json(&folder, sets.iter().map(|set| facts(set, &folder)), console);
        } else if !self.names.is_empty() {
            return Ok(
                console.print(Vec::from_iter(sets.iter().map(|set| details(set, &folder))).join("\n\n"))?
            );
        }
        let header = ["name", "size", "state", "holds", "licence"].map(String::from);
        let rows = sets.iter().map(|set| {
            let size = DecimalBytes(set.bytes()).to_string();
            [set.name(), &size, state(set, &folder), set.summary(), set.licence()].map(String::from)
        });
        console.print(aligned([header].into_iter().chain(rows).map(Vec::from)))?;
        console.note(format_args!(
            "Sets are kept in {}; `gnn datasets list NAME` gives credit and files. @shop and @karate are built in.",
            folder.path().display()
        ));
        Ok(())
    }
}

impl Fetch {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, folder, mut sets) = (common.console(), data_folder()?, chosen(&self.names)?);
        let mut fetcher = Fetcher::new(folder.clone()).timeout(Duration::from_secs(self.timeout));
        let from_environment = || std::env::var_os("GNN_DATA_MIRROR").filter(|address| !address.is_empty());
        if let Some(mirror) = self.mirror.clone().map(Into::into).or_else(from_environment) {
            fetcher =
                fetcher.mirror(&mirror.to_string_lossy()).map_err(|error| UsageError(error.to_string()))?;
        }
        for set in sets.extract_if(.., |set| self.all && !set.is_downloadable()) {
            if folder.whole(set).is_err() {
                console.warn(format_args!("{} has to be got by hand, from {}", set.name(), set.source()));
            }
        }

        let mut reports = Vec::new();
        for set in sets {
            let files = download(&fetcher, set, console)?;
            let (new, all) = (files.len(), counted(set.files().len(), "file"));
            console.note(format_args!("{}: fetched {new} of {all}; all have the right checksum", set.name()));
            if !common.json {
                console.print(format_args!("{}\n", details(set, &folder)))?;
            }
            let mut report = facts(set, &folder);
            report["fetched"] = files.into_iter().map(PublicFile::name).collect();
            reports.push(report);
        }
        if common.json { print_json(&folder, reports.into_iter(), console) } else { Ok(()) }
    }
}

/// The sets of these names, or all.
fn chosen(names: &[String]) -> Result<Vec<&'static PublicSet>, UsageError> {
    if names.is_empty() {
        return Ok(PublicSet::all().iter().collect());
    }
    names.iter().map(|name| PublicSet::find(name).map_err(|error| UsageError(error.to_string()))).collect()
}

fn download(fetcher: &Fetcher, set: &PublicSet, console: Console) -> Result<Vec<&'static PublicFile>> {
    let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
    bar.set_style(ProgressStyle::with_template(
        "{bar:24} {decimal_bytes} of {decimal_total_bytes}, about {eta} left | {wide_msg}",
    )?);
    let fetched = fetcher.fetch(set, |file, done| {
        if done == 0 {
            bar.reset();
            bar.set_length(file.bytes());
            bar.set_message(format!("{}/{}", set.name(), file.name()));
        }
        bar.set_position(done);
    });
    bar.finish_and_clear();
    Ok(fetched?)
}

fn state(set: &PublicSet, folder: &DataFolder) -> &'static str {
    match set.files().iter().filter(|file| folder.has(set, file)).count() {
        0 if set.is_downloadable() => "not fetched",
        0 => "get by hand",
        count if count < set.files().len() => "incomplete",
        _ => "here",
    }
}

fn details(set: &PublicSet, folder: &DataFolder) -> String {
    let files = Vec::from_iter(set.files().iter().map(PublicFile::name)).join(", ");
    let place = format!("{} ({})", folder.path().join(set.name()).display(), state(set, folder));
    let rows = [
        ["name", set.name()],
        ["holds", set.summary()],
        ["licence", set.licence()],
        ["credit", set.credit()],
        ["source", &set.source()],
        ["folder", &place],
        ["files", &files],
        ["example", set.example()],
    ];
    aligned(rows.map(|row| row.map(String::from).into()))
}

fn facts(set: &PublicSet, folder: &DataFolder) -> Value {
    let file =
        |file: &PublicFile| json!({ "name": file.name(), "bytes": file.bytes(), "sha256": file.sha256() });
    json!({
        "name": set.name(),
        "kind": set.kind(),
        "summary": set.summary(),
        "licence": set.licence(),
        "credit": set.credit(),
        "source": set.source(),
        "downloadable": set.is_downloadable(),
        "state": state(set, folder),
        "bytes": set.bytes(),
        "files": Value::from_iter(set.files().iter().map(file)),
        "example": set.example(),
    })
}

fn print_json(folder: &DataFolder, sets: impl Iterator<Item = Value>, console: Console) -> Result<()> {
    console
        .print_json(&json!({ "folder": folder.path().to_string_lossy(), "datasets": Value::from_iter(sets) }))
}
