//! What the commands that fit recommenders share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{Shares, SplitMethod};
use gnn_pipeline::{Inputs, Job, ModelKind};

use super::items::{Items, Users};
use super::relations::Relations;
use super::{Common, EvalArgs, Reading, SettingFlags, check_paths, source, sources};
use crate::UsageError;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Task {
    /// Which items a user will touch
    Ranking,
    /// How a user will rate an item
    Rating,
}

#[derive(Args)]
pub struct JobInput {
    /// Files or a folder of interactions, - for standard input, or a dataset such as @shop
    #[arg(required = true, help_heading = None)]
    data: Vec<PathBuf>,
    /// What to predict
    #[arg(long, value_name = "NAME", default_value = "ranking", help_heading = None)]
    task: Task,
    /// Let touching an item again count: a user's own items are listed and tested too
    #[arg(long, help_heading = None)]
    pub repeat: bool,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    holding_out: HoldingOut,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    items: Items,
    #[command(flatten)]
    pub users: Users,
    #[command(flatten)]
    relations: Relations,
}

#[derive(Args)]
#[command(next_help_heading = "Held-out rows")]
struct HoldingOut {
    /// Test on this file, and not on a share of DATA
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Validate on this file, and not on a share of DATA; the model learns from it in the end
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// How to hold rows out: random, time (one cut), time-per-user or leave-last
    #[arg(long, value_name = "HOW")]
    split: Option<SplitMethod>,
    /// The split's shares of training, validation and test rows (default: 80,10,10)
    #[arg(long, value_name = "A,B,C")]
    shares: Option<Shares>,
    /// Split single pairs, as papers do, which cuts orders in two and breaks ties in time at random
    #[arg(long)]
    split_pairs: bool,
}

/// How long and how often a model is trained.
#[derive(Args)]
#[command(next_help_heading = "Held-out rows")]
pub struct Repeats {
    /// Train for exactly this many epochs in all, with no validation and no early stop
    #[arg(long, value_name = "N", help_heading = None)]
    epochs: Option<u64>,
    /// Repeat with this many seeds, and report means and deviations
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// Test on each of this many folds, and report means and deviations
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
}

pub fn models_help() -> String {
    let [ranking, rating] = [ModelKind::ALL, ModelKind::FOR_RATINGS].map(|kinds| {
        Vec::from_iter(kinds.iter().map(|kind| format!("{} ({})", kind.name(), kind.summary()))).join(", ")
    });
    format!("{ranking}. With --task rating: {rating}")
}

impl Repeats {
    pub fn apply(&self, job: Job) -> Job {
        let job = self.epochs.into_iter().fold(job, Job::epochs);
        self.folds.into_iter().fold(self.runs.into_iter().fold(job, Job::runs), Job::folds)
    }
}

impl JobInput {
    /// Whether a split was asked for.
    pub fn has_split(&self) -> bool {
        self.holding_out.split.is_some() || self.holding_out.shares.is_some()
    }

    pub fn is_for_ratings(&self) -> bool {
        self.task == Task::Rating
    }

    /// The job with the flags that say how lists are judged.
    pub fn judged(&self, job: Job, judging: &EvalArgs, common: &Common) -> Result<Job, UsageError> {
        if self.is_for_ratings() && judging.is_given() {
            let why = "-k, --negatives and --half-life judge lists, and --task rating reports errors; `gnn evaluate -k N` judges a saved model's lists";
            return Err(UsageError(why.into()));
        }
        Ok(job.protocol(judging.protocol(common.seed())?))
    }

    /// The job without its files, so that a wrong call can fail before anything is read.
    pub fn job(&self, model: Option<&str>, common: &Common) -> Result<Job> {
        let HoldingOut { split, shares, .. } = self.holding_out;
        let job = match model {
            _ if self.is_for_ratings() => {
                Job::for_ratings(model.unwrap_or(ModelKind::FOR_RATINGS[0].name()))?
            }
            Some(model) => Job::new(model)?,
            None => Job::default(),
        };
        let job = job
            .settings(self.settings.0.clone())
            .seed(common.seed())
            .backend(common.backend)
            .split_pairs(self.holding_out.split_pairs)
            .repeat(self.repeat);
        Ok(if self.has_split() {
            job.split(split.unwrap_or_default(), shares.unwrap_or_default())
        } else {
            job
        })
    }

    /// The files for these jobs. Refuses outputs that would replace one of them.
    pub fn inputs(&self, jobs: &[Job], outputs: &[Option<&PathBuf>]) -> Result<Inputs> {
        let HoldingOut { test, valid, .. } = &self.holding_out;
        let tables =
            self.data.iter().chain(test).chain(valid).chain(self.items.paths()).chain(self.users.path());
        check_paths(&Vec::from_iter(tables.chain(self.relations.files.paths()).map(Some)), outputs)?;

        let mut inputs = Inputs::new(sources(&self.data)?).options(self.reading.options()?);
        if let Some(path) = valid {
            inputs = inputs.valid(source(path)?);
        }
        if let Some(path) = test {
            inputs = inputs.test(source(path)?);
        }
        let inputs = self.relations.add_to(self.users.add_to(self.items.add_to(inputs)?)?)?;
        inputs.check(jobs)?;
        Ok(inputs)
    }
}
