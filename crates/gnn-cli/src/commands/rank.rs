use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{Cell, TableWriter};
use gnn_graph::PageRank;
use serde_json::json;

use crate::UsageError;
use crate::flags::{Common, GraphInput, check_paths, find_nodes};
use crate::output::Rows;

const HEADER: [&str; 2] = ["node", "score"];

/// List a graph's nodes by PageRank, or by personalised PageRank
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(override_usage = "gnn rank EDGES [OPTIONS]")]
#[command(after_help = "Example:  gnn rank edges.csv -k 10")]
pub struct Rank {
    /// Personalise: walks start from these nodes, and jump back to them
    #[arg(long, value_name = "ID", num_args = 1..)]
    from: Vec<String>,
    /// The chance that a walk follows an edge and does not jump
    #[arg(long, value_name = "X", default_value_t = 0.85)]
    damping: f64,
    /// Power iteration is exact; walks estimate
    #[arg(long, value_name = "HOW", default_value = "power")]
    by: By,
    /// The number of walks in all (default: 20 for each source, and at least a million)
    #[arg(long, value_name = "N")]
    walks: Option<u64>,
    /// List only the best so many
    #[arg(short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    input: GraphInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum By {
    Power,
    Walks,
}

impl Rank {
    pub fn run(&self, common: &Common) -> Result<()> {
        if self.walks.is_some() && self.by == By::Power {
            return Err(UsageError("--walks is a setting of --by walks".into()).into());
        }
        check_paths(&[Some(&self.input.edges)], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &HEADER))?;
        let data = self.input.read(&[], &[self.out.as_ref()], false, common.console())?;
        let (graph, rank) = (
            data.graph(),
            PageRank::new().damping(self.damping).sources(find_nodes(&self.from, data.ids())?),
        );
        let sources = if self.from.is_empty() { graph.nodes() } else { self.from.len() };
        let scores = match self.by {
            By::Power => rank.by_power(graph)?,
            By::Walks => rank.by_walks(
                graph,
                self.walks.unwrap_or((20 * sources as u64).max(1_000_000)),
                common.seed(),
            )?,
        };

        let mut order: Vec<u32> = (0..graph.nodes() as u32).collect();
        order.sort_by(|&left, &right| scores[right as usize].total_cmp(&scores[left as usize]));
        let facts = json!({ "nodes": graph.nodes(), "edges": graph.edges(), "damping": self.damping });
        let mut rows = Rows::open(&HEADER, self.out.as_deref(), common.json, facts)?;
        for node in order.into_iter().take(self.k.map_or(usize::MAX, |k| k as usize)) {
            rows.row(&[Cell::Text(data.ids().id(node)), Cell::Double(scores[node as usize])])?;
        }
        rows.finish()
    }
}
