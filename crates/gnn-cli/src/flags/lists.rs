//! Ranked lists as rows.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, ItemTable};
use serde_json::json;

use crate::WrongCall;
use crate::output::Rows;

#[derive(Args)]
pub struct ListOutput {
    /// The length of a list
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Add a column of titles, for a model that was trained with --items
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

    pub fn open<'a>(
        &self,
        header: [&'static str; 4],
        catalogue: Option<&'a ItemTable>,
        json: bool,
    ) -> Result<ListWriter<'a>> {
        let titles = catalogue.filter(|_| self.titles);
        if self.titles && titles.is_none() {
            return Err(WrongCall(
                "--titles needs a list of items, from a model trained with --items FILE".into(),
            )
            .into());
        }
        let columns: Vec<&str> = header.into_iter().chain(titles.map(|_| "title")).collect();
        if json && self.out.is_some() {
            return Err(
                WrongCall("--json prints the lists; for a file, use --out FILE.jsonl alone".into()).into()
            );
        }
        Ok(ListWriter { rows: Rows::open(&columns, self.out.as_deref(), json, json!({}))?, titles })
    }
}

impl ListWriter<'_> {
    pub fn list<'i>(&mut self, owner: &str, list: impl Iterator<Item = (&'i str, f32)>) -> Result<()> {
        for (rank, (id, score)) in (1..).zip(list) {
            let title = self.titles.and_then(|titles| titles.title(id)).map_or(Cell::Empty, Cell::Text);
            let cells = [Cell::Text(owner), Cell::Integer(rank), Cell::Text(id), Cell::Real(score), title];
            self.rows.row(&cells[..4 + usize::from(self.titles.is_some())])?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.rows.finish()
    }
}
