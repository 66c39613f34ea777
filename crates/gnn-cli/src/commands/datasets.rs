use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use gnn_data::{Cell, Existing, ItemTable, Shop, TableWriter};
use serde_json::json;

use super::public_sets::{Fetch, List};
use crate::UsageError;
use crate::console::counted;
use crate::flags::{Common, check_paths};

#[derive(Subcommand)]
pub enum Datasets {
    List(List),
    Fetch(Fetch),
    Generate(Generate),
}

impl Datasets {
    pub fn run(&self, common: &Common) -> Result<()> {
        match self {
            Self::List(command) => command.run(common),
            Self::Fetch(command) => command.run(common),
            Self::Generate(command) => command.run(common),
        }
    }
}

/// Write a synthetic shop like @shop, at any size
#[derive(Args)]
#[command(
    after_help = "Example:  gnn datasets generate --users 500 --items 200 --interactions 8000 --out synthetic.csv"
)]
pub struct Generate {
    /// The number of users
    #[arg(long, value_name = "N")]
    users: usize,
    /// The number of items
    #[arg(long, value_name = "N")]
    items: usize,
    /// The number of distinct (user, item) pairs
    #[arg(long, value_name = "N")]
    interactions: usize,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE", required_if_eq("json", "true"))]
    out: Option<PathBuf>,
    /// Also write the items' titles, brands and categories, for `gnn train --items`
    #[arg(long, value_name = "FILE")]
    items_out: Option<PathBuf>,
}

impl Generate {
    fn run(&self, common: &Common) -> Result<()> {
        let Self { users, items, interactions, .. } = *self;
        check_paths(&[], &[self.out.as_ref(), self.items_out.as_ref()])?;
        [&self.out, &self.items_out].into_iter().flatten().try_for_each(|path| require_synthetic(path))?;
        let shop = Shop::new(users, items, interactions, common.seed())
            .map_err(|error| UsageError(error.to_string()))?;
        let mut table = match &self.out {
            Some(path) => TableWriter::to_file(path, &Shop::HEADER)?,
            None => TableWriter::to_stdout(&Shop::HEADER)?,
        };
        if let Some(path) = &self.items_out {
            write_catalogue(path, &shop.catalogue())?;
        }
        shop.write_interactions(&mut table)?;
        table.finish()?;

        common.console().note(format_args!("wrote {}", counted(interactions, "synthetic interaction")));
        if common.json {
            common
                .console()
                .print_json(&json!({ "users": users, "items": items, "interactions": interactions }))?;
        }
        Ok(())
    }
}

/// Real data may well have the same header, but its first row hardly has an id such as `sku-0017`.
fn require_synthetic(path: &Path) -> Result<(), gnn_data::Error> {
    let has_id = |line: &str| {
        let mut numbers = line.split(['\t', ',', '"']).filter_map(|field| field.strip_prefix("sku-"));
        numbers.any(|number| number.len() >= 4 && number.parse::<u32>().is_ok())
    };
    let is_binary =
        |file: &Existing| [&b"PAR1"[..], b"\x93NUMPY"].iter().any(|magic| file.start().starts_with(magic));
    Existing::require(path, "synthetic data", |file| {
        is_binary(file) || file.text().is_some_and(|text| text.lines().take(2).any(has_id))
    })
}

fn write_catalogue(path: &Path, catalogue: &ItemTable) -> Result<()> {
    let header: Vec<&str> =
        ["item"].into_iter().chain(catalogue.columns().iter().map(String::as_str)).collect();
    let mut table = TableWriter::to_file(path, &header)?;
    for (row, id) in (0..).zip(catalogue.ids().iter()) {
        let values = (0..catalogue.columns().len()).map(|column| catalogue.value(row, column));
        table.row(&[id].into_iter().chain(values).map(Cell::Text).collect::<Vec<_>>())?;
    }
    Ok(table.finish()?)
}
