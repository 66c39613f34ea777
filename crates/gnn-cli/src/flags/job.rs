//! What the commands that fit recommenders share.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{Dataset, ItemTable, Need, Shares, SplitMethod};
use gnn_pipeline::{Adapter, Job, ModelKind};
use gnn_recommend::ratings::Scale;

use super::items::Items;
use super::relations::Relations;
use super::{Common, Judging, Reading, SettingFlags, check_paths, read_dataset, read_ratings};
use crate::console::Console;
use crate::{WrongCall, rating_notes};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Task {
    /// Which items a user will touch
    Ranking,
    /// How a user will rate an item
    Rating,
}

#[derive(Args)]
pub struct JobInput {
    /// A file of interactions, - for standard input, or a dataset such as @shop
    #[arg(help_heading = None)]
    data: PathBuf,
    /// What to predict
    #[arg(long, value_name = "NAME", default_value = "ranking", help_heading = None)]
    task: Task,
    /// Let touching an item again count: a user's own items are listed and tested too
    #[arg(long, help_heading = None)]
    pub repeat: bool,
    #[command(flatten)]
    pub settings: SettingFlags,
    #[command(flatten)]
    holding_out: HoldingOut,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    items: Items,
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

/// A job with its files.
pub struct Loaded {
    pub job: Job,
    pub data: Dataset,
    pub catalogue: Option<ItemTable>,
    pub adapter: Option<Adapter>,
    pub seconds: f64,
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

    pub fn default_model(&self) -> &'static str {
        if self.is_for_ratings() { ModelKind::FOR_RATINGS[0].name() } else { ModelKind::ALL[0].name() }
    }

    /// The job with the flags that say how lists are judged.
    pub fn judged(&self, job: Job, judging: &Judging, common: &Common) -> Result<Job, WrongCall> {
        if self.is_for_ratings() && judging.is_given() {
            let why = "-k, --negatives and --half-life judge lists, and --task rating reports errors; `gnn evaluate -k N` judges a saved model's lists";
            return Err(WrongCall(why.into()));
        }
        Ok(job.protocol(judging.protocol(common.seed())?))
    }

    /// The job without its files, so that a wrong call can fail before anything is read.
    pub fn job(&self, model: &str, common: &Common) -> Result<Job> {
        let HoldingOut { split, shares, .. } = self.holding_out;
        let job = if self.is_for_ratings() { Job::for_ratings(model)? } else { Job::new(model)? };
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

    /// Refuses relations that none of the `models` has, and outputs that would replace an input.
    pub fn check(&self, models: &[Job], outputs: &[Option<&PathBuf>]) -> Result<()> {
        self.relations.check(models)?;
        let HoldingOut { test, valid, .. } = &self.holding_out;
        let own = [Some(&self.data), test.as_ref(), valid.as_ref(), self.items.path()];
        Ok(check_paths(
            &Vec::from_iter(own.into_iter().chain(self.relations.files.paths().map(Some))),
            outputs,
        )?)
    }

    /// A job for each of these models, to ask what they have.
    pub fn models(&self, names: &[&str], common: &Common) -> Result<Vec<Job>> {
        names.iter().map(|name| self.job(name.trim(), common)).collect()
    }

    /// Opens the backend and reads the files.
    pub fn load(&self, mut job: Job, models: &[Job], common: &Common) -> Result<Loaded> {
        let (console, HoldingOut { test, valid, split, .. }) = (common.console(), &self.holding_out);
        let adapter = common.open_backend()?;
        let started = Instant::now();
        let (is_by_time, uses_times) =
            (split.is_some_and(|method| method != SplitMethod::Random), models.iter().any(Job::uses_times));
        let times = match (is_by_time || models.iter().all(Job::needs_times), uses_times) {
            (true, _) => Need::Required,
            (false, true) => Need::IfPresent,
            (false, false) => Need::IfClear,
        };
        let (read, is_format_1) =
            (if self.is_for_ratings() { read_ratings } else { read_dataset }, job.resumes_format_1());
        let read = |path: &Path, times, earlier: Option<&Dataset>| {
            let options = self.reading.options(times, earlier.map(Dataset::rules))?;
            read(path, &if is_format_1 { options.as_format_1() } else { options }, console)
        };
        let data = read(&self.data, times, None)?;
        let is_timed = uses_times && data.interactions().times().is_some();
        if let Some(path) = valid {
            job = job.valid(read(path, if is_timed { Need::Required } else { times }, Some(&data))?);
        }
        if let Some(path) = test {
            // Times also tell which of a pair's ratings is the latest.
            let test = read(
                path,
                if is_timed && self.is_for_ratings() { Need::IfPresent } else { Need::IfClear },
                Some(&data),
            )?;
            if let Some(ratings) = data.interactions().ratings().filter(|_| self.is_for_ratings()) {
                let Scale { least, most, .. } = Scale::of(ratings);
                rating_notes::of_test(&test, (least, most), is_timed, console);
            }
            job = job.test(test);
        }
        let job = self.weighted(job, &data, models, console);
        let catalogue = self.items.read(&[data.items()], console)?;
        let job =
            job.relations(self.relations.read(catalogue.as_ref().or(data.catalogue()), models, console)?);
        Ok(Loaded { job, data, catalogue, adapter, seconds: started.elapsed().as_secs_f64() })
    }

    /// Says where weights come from. Unequal `--event-weights` imply `--weighted`.
    fn weighted(&self, job: Job, data: &Dataset, models: &[Job], console: Console) -> Job {
        let rows = data.interactions();
        if self.settings.0.given().contains_key("weighted") {
            match (rows.amounts(), rows.ratings(), rows.counts()) {
                (Some(_), ..) => {
                    console.note("weights come from each pair's quantities and events, and any rating")
                }
                (_, Some(_), Some(_)) => {
                    console.note("weights come from each pair's rating, times its number of rows")
                }
                (_, Some(_), None) => console.note("weights come from the ratings"),
                (_, None, Some(_)) => console
                    .warn("there are no usable ratings, so weights come from each pair's number of rows"),
                (_, None, None) => {}
            }
        } else if self.reading.weighs_events()
            && rows.amounts().is_some_and(|all| all.iter().any(|&amount| amount != all[0]))
        {
            if models.iter().any(|model| model.has("weighted")) {
                return job.settings(self.settings.0.clone().weighted(true));
            }
            console.warn(
                "this model has no weights, so --event-weights only sets rows aside; lightgcn has them",
            );
        }
        job
    }
}
