use std::io::{Write, stdout};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{AtomicFile, push_id_line, write_id_lines};
use gnn_embed::Walks;
use rayon::prelude::*;
use serde_json::json;

use crate::console::counted;
use crate::flags::{Common, GraphInput, MetaPath, find_nodes};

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
    /// Write to a .tsv or .txt file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    meta_path: MetaPath,
    #[command(flatten)]
    input: GraphInput,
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

        let as_json = common.json && self.out.is_none();
        let line = |walk: &mut Vec<u32>, number: usize| {
            walks.make(number, walk);
            let (ids, mut text) =
                (walk.iter().map(|&node| data.ids().id(node)), String::with_capacity(8 * walk.len()));
            if as_json {
                return format!("{}{}", if number == 0 { "" } else { "," }, json!(ids.collect::<Vec<_>>()));
            }
            push_id_line(&mut text, ids);
            text
        };
        let lines = |numbers: Range<usize>| {
            numbers.into_par_iter().map_init(Vec::new, line).collect::<Vec<_>>().concat()
        };
        let in_block = BLOCK.div_ceil(self.length);
        let blocks = (0..walks.count())
            .step_by(in_block)
            .map(|first| lines(first..walks.count().min(first + in_block)));
        if as_json {
            write!(stdout(), r#"{{"count":{},"walks":["#, walks.count())?;
        }
        write_id_lines(self.out.as_deref(), blocks)?;
        match &self.out {
            None if as_json => console.print("]}")?,
            None => {}
            Some(_) if common.json => console.print_json(&json!({ "count": walks.count() }))?,
            Some(path) => {
                console.note(format_args!("wrote {} to {}", counted(walks.count(), "walk"), path.display()))
            }
        }
        Ok(())
    }
}
