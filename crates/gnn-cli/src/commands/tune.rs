use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gnn_pipeline::{Budget, ModelKind, Tuning};

use super::tune_graphs::GraphTuning;
use crate::console::counted;
use crate::flags::{Common, JobInput, models_help, parse_time};
use crate::progress::Watcher;
use crate::{config, saving};

/// Search a model's settings on validation data, and write them for --config
#[derive(Args)]
#[command(
    override_usage = "gnn tune DATA... [--model NAME] [--budget 10m] [--out FILE.toml] [OPTIONS]\n       gnn tune classify|link|classify-graphs INPUT [OPTIONS]"
)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true
)]
#[command(after_help = "Example:  gnn tune orders.csv --model mf --trials 3 --out best.toml")]
pub struct Tune {
    #[command(subcommand)]
    graph: Option<GraphTuning>,
    #[arg(long, value_name = "NAME", default_value = ModelKind::ALL[0].name(), help = models_help())]
    model: String,
    #[command(flatten)]
    search: Search,
    /// Keep each finished trial in this file
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    input: JobInput,
}

/// What every search takes.
#[derive(Args)]
pub struct Search {
    /// How long to search in all, such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_time)]
    budget: Duration,
    /// Stop after this many trials in all, which gives the same result on any run
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// Write the best settings here instead of printing them
    #[arg(long, value_name = "FILE.toml")]
    pub out: Option<PathBuf>,
}

impl Tune {
    pub fn run(&self, common: &Common) -> Result<()> {
        if let Some(graph) = &self.graph {
            return graph.run(common);
        }
        let (console, budget) = (common.console(), self.search.budget());
        let job = self
            .checkpoint
            .iter()
            .fold(self.input.job(Some(&self.model), common)?.resume(self.resume), |job, path| {
                job.checkpoint(path)
            });
        job.check_tuning(budget)?;
        let outputs = [self.search.out.as_ref(), self.checkpoint.as_ref()];
        self.input.users.warn_unused(common.console());
        let inputs = self.input.inputs(std::slice::from_ref(&job), &outputs)?;
        self.search.out.as_deref().map(config::check_save).transpose()?;
        let hold = |path| saving::hold_checkpoint(path, "tuning", self.resume, console);
        let _checkpoint = self.checkpoint.as_deref().map(hold).transpose()?;
        common.open_backend()?;
        let tuning = job.tune(inputs, budget, &mut Watcher::start(console)?.catching())?;
        self.search.finish(&tuning, "train DATA", common)
    }
}

impl Search {
    pub fn budget(&self) -> Budget {
        self.trials.into_iter().fold(Budget::new(self.budget), Budget::trials)
    }

    /// Writes the best settings, which are for this `call` of gnn.
    pub fn finish(&self, tuning: &Tuning, call: &str, common: &Common) -> Result<()> {
        let console = common.console();
        if tuning.interrupted {
            console.warn("interrupted: these are the best settings so far");
        }

        let text = as_config(tuning)?;
        if let Some(path) = &self.out {
            let path = saving::save(path, tuning.interrupted, console, |path| config::save(path, &text))?;
            console.note(format_args!(
                "wrote {0}; use it as in `gnn {call} --config {0}`, with the same seed and split",
                path.display()
            ));
        }
        if common.json { console.print_json(tuning) } else { Ok(console.print(text.trim_end())?) }
    }
}

fn as_config(Tuning { config, score, trials, .. }: &Tuning) -> Result<String> {
    Ok(format!(
        "# The best of {}: {score:.4} on validation rows, where the first had {:.4}.\n{}",
        counted(trials.len(), "trial"),
        trials[0].score(),
        toml::to_string(config)?
    ))
}
