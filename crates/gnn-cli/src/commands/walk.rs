use std::io::{Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{AtomicFile, Cell, IdMap, push_id_line, write_id_lines};
use gnn_embed::Walks;
use rayon::prelude::*;
use serde_json::json;

use crate::console::counted;
use crate::flags::{Common, GraphInput, MetaPath, find_nodes};
use crate::host;
use crate::output::Rows;

/// Nodes of the walks that are made at once.
const BLOCK: usize = 1 << 20;

/// Write random walks, one on each line, with tabs between the ids
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(override_usage = "gnn walk EDGES [OPTIONS]")]
#[command(after_help = "Example:  gnn walk edges.csv --length 20 --out walks.txt")]
pub struct Walk {
    /// Walks from each node
    #[arg(long, value_name = "N", default_value_t = 10)]
    walks: usize,
    /// Nodes in a walk; one that meets a dead end is shorter
    #[arg(long, value_name = "N", default_value_t = 80)]
    length: usize,
    /// node2vec's return parameter; a small one keeps going back
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    p: f64,
    /// node2vec's in-out parameter; below 1 walks outward, above 1 stays near
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    q: f64,
    /// The chance at each step of a jump back to the start
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    restart: f64,
    /// Start from these nodes only
    #[arg(long, value_name = "ID", num_args = 1..)]
    from: Vec<String>,
    /// Make only the I-th of N equal parts of the walks, as in 2/8
    #[arg(long, value_name = "I/N", value_parser = parse_part)]
    part: Option<(u32, u32)>,
    /// Write to a .tsv or .txt file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    meta_path: MetaPath,
    #[command(flatten)]
    input: GraphInput,
}

fn parse_part(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, parts)| part.parse().ok().zip(parts.parse().ok()));
    numbers.filter(|&(part, parts)| (1..=parts).contains(&part)).ok_or("expected I/N, with I from 1 to N")
}

impl Walk {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        self.out.as_ref().map(AtomicFile::check).transpose()?;
        let data = self.input.read(&[], &[self.out.as_ref()], self.meta_path.is_given(), console)?;
        let walker = self.meta_path.walker(&data)?.second_order(self.p, self.q)?.restart(self.restart)?;
        let mut walks = Walks::new(walker, self.walks, self.length, common.seed())?;
        if !self.from.is_empty() {
            walks = walks.only_from(find_nodes(&self.from, data.ids())?);
        }

        let (part, parts) = self.part.unwrap_or((1, 1));
        let end_of = |part: u32| (walks.count() as u128 * u128::from(part) / u128::from(parts)) as usize;
        let own = end_of(part - 1)..end_of(part);
        if host::is_present() && self.out.is_none() {
            return as_rows(&walks, own, data.ids());
        }

        let as_json = common.json && self.out.is_none();
        let line = |walk: &mut Vec<u32>, number: usize| {
            walks.make(number, walk);
            let (ids, mut text) =
                (walk.iter().map(|&node| data.ids().id(node)), String::with_capacity(8 * walk.len()));
            if as_json {
                return format!(
                    "{}{}",
                    if number == own.start { "" } else { "," },
                    json!(ids.collect::<Vec<_>>())
                );
            }
            push_id_line(&mut text, ids);
            text
        };
        let lines = |numbers: Range<usize>| {
            numbers.into_par_iter().map_init(Vec::new, line).collect::<Vec<_>>().concat()
        };
        let in_block = BLOCK.div_ceil(self.length);
        let blocks = own.clone().step_by(in_block).map(|first| lines(first..own.end.min(first + in_block)));
        if as_json {
            write!(stdout(), r#"{{"count":{},"walks":["#, own.len())?;
        }
        write_id_lines(self.out.as_deref(), blocks)?;
        match &self.out {
            None if as_json => console.print("]}")?,
            None => {}
            Some(_) if common.json => console.print_json(&json!({ "count": own.len() }))?,
            Some(path) => {
                console.note(format_args!("wrote {} to {}", counted(own.len(), "walk"), path.display()))
            }
        }
        Ok(())
    }
}

/// A row for each node of these walks.
fn as_rows(walks: &Walks, numbers: Range<usize>, ids: &IdMap) -> Result<()> {
    let (mut rows, mut walk) = (Rows::open(&["walk", "node"], None, true, json!({}))?, Vec::new());
    for number in numbers {
        walks.make(number, &mut walk);
        walk.iter()
            .try_for_each(|&node| rows.row(&[Cell::Integer(number as i64), Cell::Text(ids.id(node))]))?;
    }
    rows.finish()
}
