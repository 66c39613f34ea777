use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, NodeData, Shares, TableWriter};
use gnn_pipeline::{NetworkJob, Task};

use super::network_report;
use crate::console::counted;
use crate::flags::{Common, FeatureFlags, GraphInput, OfTask, SettingFlags, check_paths, find_nodes};
use crate::output::Rows;
use crate::progress::ShareBar;

const HEADER: [&str; 3] = ["source", "target", "score"];

/// Predict edges with a graph neural network, test it on held-out ones, and list the likeliest missing ones
#[derive(Args)]
#[command(override_usage = "gnn link EDGES [OPTIONS]")]
#[command(after_help = "Example:  gnn link edges.csv -k 20")]
pub struct Link {
    /// The encoder: gcn, gat, cheb, ppnp, appnp, sage, gcnii, or mlp, which ignores the edges
    #[arg(long, value_name = "NAME", default_value = "gcn")]
    model: String,
    /// How many missing edges to list; 0 only tests
    #[arg(short, value_name = "N", default_value_t = 10)]
    k: usize,
    /// List that many for this node, and not for the whole graph; repeatable
    #[arg(long, value_name = "ID")]
    node: Vec<String>,
    /// Write `source target score` to a .tsv, .csv or .jsonl file instead of printing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The shares of the edges for training, validation and test (default: 85,5,10)
    #[arg(long, value_name = "A,B,C")]
    shares: Option<Shares>,
    /// Repeat with this many seeds, and report means and deviations
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    #[command(flatten)]
    features: FeatureFlags,
    #[command(flatten)]
    settings: SettingFlags<OfTask<{ Task::Links as usize }>>,
    #[command(flatten)]
    graph: GraphInput,
}

impl Link {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, job) =
            (common.console(), common.network_job(&self.model, &self.settings.0.0, self.runs)?);
        let job = self.shares.into_iter().fold(job.refit(self.k > 0), NetworkJob::shares);
        job.check(Task::Links)?;
        gnn_graph::Error::check_range("k", self.k, 0..=1_000_000)?;
        check_paths(&[Some(&self.graph.edges), self.features.features.as_ref()], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &HEADER))?;
        let started = Instant::now();
        let edges =
            self.graph.read(&[self.features.features.as_ref()], &[self.out.as_ref()], false, console)?;
        let data = NodeData::new(edges, self.features.read(console)?, None)?;
        data.warnings().iter().for_each(|warning| console.warn(warning));
        let (nodes, read) = (find_nodes(&self.node, data.ids())?, started.elapsed().as_secs_f64());

        let mut bar = ShareBar::start(console)?;
        let (scorer, mut report) = job.link(&data, &mut bar)?;
        drop(bar);
        report.seconds.read = read;
        let mut missing = if nodes.is_empty() { scorer.missing(self.k)? } else { Vec::new() };
        for node in nodes {
            missing.extend(
                scorer.missing_at(node, self.k)?.into_iter().map(|(other, score)| (node, other, score)),
            );
        }

        if !common.json {
            console.print(network_report::text(&report, "edge"))?;
            match &self.out {
                None if self.k == 0 => return Ok(()),
                None => console.print("")?,
                Some(_) => {}
            }
        }
        let mut rows = Rows::open(&HEADER, self.out.as_deref(), common.json, network_report::json(&report)?)?;
        for &(source, target, score) in &missing {
            rows.row(&[
                Cell::Text(data.ids().id(source)),
                Cell::Text(data.ids().id(target)),
                Cell::Real(score),
            ])?;
        }
        rows.finish()?;
        self.out.iter().for_each(|path| {
            console.note(format_args!(
                "wrote {} to {}",
                counted(missing.len(), "missing edge"),
                path.display()
            ))
        });
        Ok(())
    }
}
