use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gnn_pipeline::{Budget, ModelKind, Tuning};

use crate::console::counted;
use crate::flags::{Common, JobInput, models_help};
use crate::progress::Watcher;
use crate::{config, saving};

/// Search a recommender's settings on validation rows, and write them for --config
#[derive(Args)]
#[command(override_usage = "gnn tune DATA... [--model NAME] [--budget 10m] [--out FILE.toml] [OPTIONS]")]
#[command(after_help = "Example:  gnn tune orders.csv --model mf --trials 3 --out best.toml")]
pub struct Tune {
    #[arg(long, value_name = "NAME", default_value = ModelKind::ALL[0].name(), help = models_help())]
    model: String,
    /// How long to search in all, such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_time)]
    budget: Duration,
    /// Stop after this many trials in all, which gives the same result on any run
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// Write the best settings here instead of printing them
    #[arg(long, value_name = "FILE.toml")]
    out: Option<PathBuf>,
    /// Keep each finished trial in this file
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    input: JobInput,
}

pub fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok());
    time.ok_or("expected a time with its unit, such as 90s, 10m or 2h")
}

impl Tune {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, budget) =
            (common.console(), self.trials.into_iter().fold(Budget::new(self.budget), Budget::trials));
        let job = self
            .checkpoint
            .iter()
            .fold(self.input.job(Some(&self.model), common)?.resume(self.resume), |job, path| {
                job.checkpoint(path)
            });
        job.check_tuning(budget)?;
        let outputs = [self.out.as_ref(), self.checkpoint.as_ref()];
        let inputs = self.input.inputs(std::slice::from_ref(&job), &outputs)?;
        self.out.as_deref().map(config::check_save).transpose()?;
        let hold = |path| saving::hold_checkpoint(path, "tuning", self.resume, console);
        let _checkpoint = self.checkpoint.as_deref().map(hold).transpose()?;
        common.open_backend()?;
        let tuning = job.tune(inputs, budget, &mut Watcher::start(console)?.catching())?;
        if tuning.interrupted {
            console.warn("interrupted: these are the best settings so far");
        }

        let text = as_config(&tuning)?;
        if let Some(path) = &self.out {
            let path = saving::save(path, tuning.interrupted, console, |path| config::save(path, &text))?;
            console.note(format_args!(
                "wrote {0}; use it as in `gnn train DATA --config {0}`, with the same seed and split",
                path.display()
            ));
        }
        if common.json { console.print_json(&tuning) } else { Ok(console.print(text.trim_end())?) }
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
