use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, NodeData, Shares, TableWriter};
use gnn_graph::Deadline;
use gnn_pipeline::{LinkScorer, NetworkJob, Task};

use super::network_report;
use crate::console::counted;
use crate::flags::{
    BudgetFlag, Common, FeatureFlags, GraphInput, OfTask, SettingFlags, check_paths, find_nodes,
    refuse_unused,
};
use crate::output::Rows;
use crate::progress::ShareBar;

const HEADER: [&str; 3] = ["source", "target", "score"];

/// Predict edges, test on held-out ones, and list the likeliest missing ones
#[derive(Args)]
#[command(override_usage = "gnn link EDGES [OPTIONS]")]
#[command(after_help = "Example:  gnn link edges.csv -k 20")]
pub struct Link {
    /// How many missing edges to list; 0 only tests
    #[arg(short, value_name = "N", default_value_t = 10)]
    k: usize,
    /// List that many for this node, and not for the whole graph; repeatable
    #[arg(long, value_name = "ID")]
    node: Vec<String>,
    /// Write `source target score` to a .tsv, .csv or .jsonl file instead of printing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Save the model here
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Use a saved model instead of training; --test then measures it
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["model", "save", "budget", "shares", "runs"])]
    load: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetFlag,
    #[command(flatten)]
    input: LinkInput,
}

/// What `link` and `tune link` share.
#[derive(Args)]
pub struct LinkInput {
    /// auto (default); common-neighbors, jaccard, adamic-adar or resource-allocation; or an encoder: gcn, gat, cheb, ppnp, appnp, sage, gcnii or mlp. A model setting alone selects gcn
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Test on these edges, and not on a share of EDGES; the model never learns from them
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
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

impl LinkInput {
    pub fn job(&self, common: &Common) -> Result<NetworkJob> {
        let job = common.network_job(self.model.as_deref(), &self.settings.0.0, self.runs)?;
        let job = self.shares.into_iter().fold(job, NetworkJob::shares);
        job.check(Task::Links)?;
        Ok(job)
    }

    pub fn read(
        &self,
        common: &Common,
        load: Option<&PathBuf>,
        outputs: &[Option<&PathBuf>],
    ) -> Result<NodeData> {
        let (console, inputs) = (common.console(), [self.features.features.as_ref(), load]);
        let edges = self.graph.read_with_test(self.test.as_ref(), &inputs, outputs, console)?;
        let data = NodeData::new(edges, self.features.read(console)?, None)?;
        data.warnings().iter().for_each(|warning| console.warn(warning));
        Ok(data)
    }
}

impl Link {
    pub fn run(&self, common: &Common) -> Result<()> {
        self.budget.within(common, |deadline| self.run_until(deadline, common))
    }

    fn run_until(&self, deadline: Deadline, common: &Common) -> Result<()> {
        let (console, input, outputs) =
            (common.console(), &self.input, [self.out.as_ref(), self.save.as_ref()]);
        refuse_unused(&input.settings.0.0, self.load.is_some())?;
        let job = input.job(common)?.deadline(deadline).refit(self.k > 0 || self.save.is_some());
        gnn_graph::Error::check_range("k", self.k, 0..=1_000_000)?;
        check_paths(
            &[Some(&input.graph.edges), input.features.features.as_ref(), input.test.as_ref()],
            &outputs,
        )?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &HEADER))?;
        self.save.as_ref().map(LinkScorer::check_save).transpose()?;
        let started = Instant::now();
        let data = input.read(common, self.load.as_ref(), &outputs)?;
        let (nodes, read) = (find_nodes(&self.node, data.ids())?, started.elapsed().as_secs_f64());

        let (scorer, facts, text) = if let Some(path) = &self.load {
            let scorer = LinkScorer::open(path, &data, common.backend)?;
            let tested = data.test_edges().map(|edges| scorer.evaluate(edges, common.seed())).transpose()?;
            let (metrics, edges) = tested.unwrap_or_default();
            let (facts, text) = network_report::of_loaded(&scorer.name(), &metrics, edges, "edge");
            (scorer, facts, (edges > 0).then_some(text))
        } else {
            let (scorer, mut report) = job.link(&data, &mut ShareBar::start(console)?)?;
            report.seconds.read = read;
            (scorer, network_report::json(&report)?, Some(network_report::text(&report, "edge")))
        };
        if let Some(path) = &self.save {
            scorer.save(path).map(|()| console.note(format_args!("saved {}", path.display())))?;
        }
        let mut missing = if nodes.is_empty() { scorer.missing(self.k)? } else { Vec::new() };
        for node in nodes {
            missing.extend(
                scorer.missing_at(node, self.k)?.into_iter().map(|(other, score)| (node, other, score)),
            );
        }

        if let Some(text) = text.filter(|_| !common.json) {
            console.print_first(text)?;
            match &self.out {
                None if self.k == 0 => return Ok(()),
                None => console.print("")?,
                Some(_) => {}
            }
        }
        let mut rows = Rows::open(&HEADER, self.out.as_deref(), common.json, facts)?;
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
