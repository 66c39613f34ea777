//! Ranked lists as rows.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, ItemTable, TableWriter};
use serde_json::{Value, json};

use crate::UsageError;
use crate::output::Rows;

#[derive(Args)]
pub struct ListOutput {
    /// The length of a list
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz, or to .parquet or .npy
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Add a column of titles, from --items now or in training (default: on a terminal and in --json)
    #[arg(long)]
    titles: bool,
}

/// Writes rows of (id, rank, id, score), with the second id's title if asked for.
pub struct ListWriter<'a> {
    rows: Rows,
    titles: Option<&'a ItemTable>,
}

impl ListOutput {
    pub fn k(&self) -> usize {
        self.k as usize
    }

    /// Fails, before any work, unless lists with this header can be written.
    pub fn check(&self, header: [&str; 4]) -> Result<()> {
        Ok(self.out.iter().try_for_each(|path| TableWriter::check_for(path, &header))?)
    }

    pub fn open<'a>(
        &self,
        header: [&'static str; 4],
        catalogue: Option<&'a ItemTable>,
        json: bool,
    ) -> Result<ListWriter<'a>> {
        self.open_with(header, None, catalogue, json, json!({}))
    }

    /// The same with a column that marks each list, and further keys for `--json`.
    pub fn open_with<'a>(
        &self,
        header: [&'static str; 4],
        mark: Option<&'static str>,
        catalogue: Option<&'a ItemTable>,
        json: bool,
        facts: Value,
    ) -> Result<ListWriter<'a>> {
        // Scripts count on a table's columns, so there titles have to be asked for.
        let is_free = self.out.is_none() && (json || stdout().is_terminal());
        let titles = catalogue.filter(|table| self.titles || (is_free && table.has_titles()));
        if self.titles && titles.is_none() {
            return Err(UsageError(
                "--titles needs a list of items, from a model trained with --items FILE".into(),
            )
            .into());
        }
        let columns: Vec<&str> = header.into_iter().chain(mark).chain(titles.map(|_| "title")).collect();
        if json && self.out.is_some() && !crate::host::is_present() {
            return Err(
                UsageError("--json prints the lists; for a file, use --out FILE.jsonl alone".into()).into()
            );
        }
        Ok(ListWriter { rows: Rows::open(&columns, self.out.as_deref(), json, facts)?, titles })
    }
}

impl ListWriter<'_> {
    pub fn list<'i>(&mut self, owner: &str, list: impl Iterator<Item = (&'i str, f32)>) -> Result<()> {
        self.marked_list(owner, None, list)
    }

    pub fn marked_list<'i>(
        &mut self,
        owner: &str,
        mark: Option<&str>,
        list: impl Iterator<Item = (&'i str, f32)>,
    ) -> Result<()> {
        let mut cells = Vec::new();
        for (rank, (id, score)) in (1..).zip(list) {
            let title = self.titles.map(|titles| titles.title(id).map_or(Cell::Empty, Cell::Text));
            cells.clear();
            cells.extend([Cell::Text(owner), Cell::Integer(rank), Cell::Text(id), Cell::Real(score)]);
            cells.extend(mark.map(Cell::Text).into_iter().chain(title));
            self.rows.row(&cells)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.rows.finish()
    }
}
