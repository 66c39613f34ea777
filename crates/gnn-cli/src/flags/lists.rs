//! Where ranked lists go: a table on standard output or in a file, or one JSON object.

use std::io::{BufWriter, Stdout, Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, ItemTable, TableWriter};
use serde_json::json;

use crate::WrongCall;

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
    sink: Sink,
    header: [&'static str; 4],
    titles: Option<&'a ItemTable>,
}

enum Sink {
    Table(TableWriter),
    /// Streamed, because all users' lists may not fit in memory.
    Json {
        out: BufWriter<Stdout>,
        separator: &'static str,
    },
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
        let sink = match (&self.out, json) {
            (Some(_), true) => {
                return Err(WrongCall(
                    "--json prints the lists; for a file, use --out FILE.jsonl alone".into(),
                )
                .into());
            }
            (Some(path), false) => Sink::Table(TableWriter::to_file(path, &columns)?),
            (None, false) => Sink::Table(TableWriter::to_stdout(&columns)?),
            (None, true) => {
                let mut out = BufWriter::new(stdout());
                write!(out, r#"{{"rows":["#)?;
                Sink::Json { out, separator: "" }
            }
        };
        Ok(ListWriter { sink, header, titles })
    }
}

impl ListWriter<'_> {
    pub fn list<'i>(&mut self, owner: &str, list: impl Iterator<Item = (&'i str, f32)>) -> Result<()> {
        for (rank, (id, score)) in (1..).zip(list) {
            let title = self.titles.map(|titles| titles.title(id));
            match &mut self.sink {
                Sink::Table(table) => {
                    let title_cell = title.flatten().map_or(Cell::Empty, Cell::Text);
                    let cells = [
                        Cell::Text(owner),
                        Cell::Integer(rank),
                        Cell::Text(id),
                        Cell::Real(score),
                        title_cell,
                    ];
                    table.row(&cells[..4 + usize::from(title.is_some())])?;
                }
                Sink::Json { out, separator } => {
                    let [owner_key, _, id_key, _] = self.header;
                    let (owner, id, score) = (json!(owner), json!(id), serde_json::to_string(&score)?);
                    write!(
                        out,
                        r#"{separator}{{"{owner_key}":{owner},"rank":{rank},"{id_key}":{id},"score":{score}"#
                    )?;
                    if let Some(title) = title {
                        write!(out, r#","title":{}"#, json!(title))?;
                    }
                    write!(out, "}}")?;
                    *separator = ",";
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.sink {
            Sink::Table(table) => table.finish()?,
            Sink::Json { mut out, .. } => writeln!(out, "]}}").and_then(|()| out.flush())?,
        }
        Ok(())
    }
}
