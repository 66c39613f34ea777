use anyhow::Result;
use clap::{Args, Subcommand};
use gnn_pipeline::{NetworkData, NetworkJob};

use super::classify::NodeInput;
use super::classify_graphs::GraphSetInput;
use super::link::LinkInput;
use super::tune::Search;
use crate::config;
use crate::flags::Common;
use crate::progress::Watcher;

#[derive(Subcommand)]
pub enum GraphTuning {
    /// Search the model and settings of `gnn classify`
    #[command(
        after_help = "Example:  gnn tune classify edges.csv --labels labels.csv --trials 2 --out best.toml"
    )]
    Classify(Box<Searched<NodeInput>>),
    /// Search the model and settings of `gnn link`
    #[command(after_help = "Example:  gnn tune link edges.csv --model gcn --trials 2 --out best.toml")]
    Link(Box<Searched<LinkInput>>),
    /// Search the model and settings of `gnn classify-graphs`
    #[command(after_help = "Example:  gnn tune classify-graphs molecules --epochs 2 --trials 2 --folds 2")]
    ClassifyGraphs(Box<Searched<GraphSetInput>>),
}

#[derive(Args)]
pub struct Searched<Input: Args> {
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    input: Input,
}

impl GraphTuning {
    pub fn run(&self, common: &Common) -> Result<()> {
        let tune = |search: &Search, job: NetworkJob, data: NetworkData, call: &str| {
            search.out.as_deref().map(config::check_save).transpose()?;
            let tuning = job.tune(data, search.budget(), Watcher::start(common.console())?.catching())?;
            search.finish(&tuning, call, common)
        };
        match self {
            Self::Classify(flags) => {
                let Searched { search, input } = &**flags;
                let (job, data) =
                    (input.job(common, None, false)?, input.read(common, None, &[search.out.as_ref()])?);
                tune(search, job, NetworkData::Nodes(&data), "classify EDGES --labels FILE")
            }
            Self::Link(flags) => {
                let Searched { search, input } = &**flags;
                let (job, data) = (input.job(common)?, input.read(common, None, &[search.out.as_ref()])?);
                tune(search, job, NetworkData::Links(&data), "link EDGES")
            }
            Self::ClassifyGraphs(flags) => {
                let Searched { search, input } = &**flags;
                input.check_paths(None, &[search.out.as_ref()])?;
                tune(
                    search,
                    input.job(common)?,
                    NetworkData::Graphs(&input.read(common)?),
                    "classify-graphs DIR",
                )
            }
        }
    }
}
