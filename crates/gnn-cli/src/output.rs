//! Where rows of results go: a table on standard output or in a file, or the `rows` of one JSON object.

use std::io::{BufWriter, Stdout, Write, stdout};
use std::path::Path;

use anyhow::Result;
use gnn_data::{Cell, TableWriter};
use serde_json::{Map, Value};

use crate::console::Console;
use crate::host::{self, Columns};

pub struct Rows {
    sink: Sink,
    /// What `--json` prints when the rows go to a file.
    facts: Option<Map<String, Value>>,
}

enum Sink {
    Table(Box<TableWriter>),
    Host(Columns),
    /// Streamed, because the rows may not fit in memory.
    Json {
        out: BufWriter<Stdout>,
        keys: Vec<String>,
        separator: &'static str,
    },
}

impl Rows {
    /// `facts` is an object of further keys for `--json`.
    pub fn open(header: &[&str], out: Option<&Path>, json: bool, facts: Value) -> Result<Self> {
        let facts = facts.as_object().cloned().unwrap_or_default();
        let sink = match out {
            Some(path) => Sink::Table(TableWriter::to_file(path, header)?.into()),
            None if host::is_present() => {
                return Ok(Self { sink: Sink::Host(Columns::new(header)), facts: Some(facts) });
            }
            None if !json => Sink::Table(TableWriter::to_stdout(header)?.into()),
            None => {
                let mut out = BufWriter::new(stdout());
                write!(out, "{{")?;
                facts.iter().try_for_each(|(key, value)| write!(out, r#""{key}":{value},"#))?;
                write!(out, r#""rows":["#)?;
                Sink::Json {
                    out,
                    keys: header.iter().map(|&key| Value::from(key).to_string()).collect(),
                    separator: "",
                }
            }
        };
        Ok(Self { sink, facts: (json && out.is_some()).then_some(facts) })
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        let (out, keys, separator) = match &mut self.sink {
            Sink::Table(table) => return Ok(table.row(cells)?),
            Sink::Host(columns) => return columns.row(cells),
            Sink::Json { out, keys, separator } => (out, keys, separator),
        };
        write!(out, "{}", std::mem::replace(separator, ","))?;
        for (column, (key, &cell)) in keys.iter().zip(cells).enumerate() {
            let value = match cell {
                Cell::Text(text) => serde_json::to_string(text)?,
                Cell::Integer(number) => number.to_string(),
                Cell::Real(number) => serde_json::to_string(&number)?,
                Cell::Double(number) => serde_json::to_string(&number)?,
                _ => "null".into(),
            };
            write!(out, "{}{key}:{value}", if column == 0 { '{' } else { ',' })?;
        }
        Ok(write!(out, "}}")?)
    }

    /// A [`row`](Self::row) for each number below `count`.
    pub fn rows<'a>(&mut self, count: usize, cells: impl Fn(usize) -> Vec<Cell<'a>> + Sync) -> Result<()> {
        match &mut self.sink {
            Sink::Table(table) => Ok(table.rows(count, cells)?),
            _ => (0..count).try_for_each(|row| self.row(&cells(row))),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.sink {
            Sink::Table(table) => table.finish()?,
            Sink::Host(columns) => columns.finish()?,
            Sink::Json { mut out, .. } => writeln!(out, "]}}").and_then(|()| out.flush())?,
        }
        self.facts.iter().try_for_each(|facts| Console { quiet: false }.print_json(facts))
    }
}
