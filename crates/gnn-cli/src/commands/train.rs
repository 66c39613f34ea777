use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use gnn_data::{AtomicFile, Dataset, Encoding, ItemOptions, ItemTable, Need, Shares, Source, SplitMethod};
use gnn_pipeline::{Job, ModelKind};

use super::train_report;
use crate::console::{Console, counted};
use crate::flags::{Common, Judging, Reading, SettingFlags, check_paths};
use crate::progress::Watcher;

/// Fit a recommender, report its quality on held-out rows beside a baseline, and save it
#[derive(Args)]
#[command(override_usage = "gnn train DATA [OPTIONS]")]
pub struct Train {
    /// A file of interactions, - for standard input, or @shop
    data: PathBuf,
    #[arg(long, value_name = "NAME", default_value = ModelKind::ALL[0].name(), help = models_help())]
    model: String,
    /// Save the model here
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Train for exactly this many epochs in all, with no validation and no early stop
    #[arg(long, value_name = "N")]
    epochs: Option<u64>,
    /// Keep the state of training in this file: every minute, on Ctrl-C and at the end
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    holding_out: HoldingOut,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    items: Items,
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
    /// Set test rows aside for good: random, time (one cut), time-per-user or leave-last
    #[arg(long, value_name = "HOW")]
    split: Option<SplitMethod>,
    /// The split's shares of training, validation and test rows (default: 80,10,10)
    #[arg(long, value_name = "A,B,C")]
    shares: Option<Shares>,
    /// Repeat with this many seeds, and report means and deviations
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// Test on each of this many folds, and report means and deviations
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Item titles")]
struct Items {
    /// A table of the items' titles and attributes, to keep in the model
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// That table's columns in order, such as item,title,_,genre
    #[arg(long, value_name = "NAMES", requires = "items")]
    items_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "items")]
    items_encoding: Option<Encoding>,
}

fn models_help() -> String {
    let models: Vec<_> =
        ModelKind::ALL.iter().map(|kind| format!("{} ({})", kind.name(), kind.summary())).collect();
    models.join(", ")
}

impl Train {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, HoldingOut { test, valid, split, .. }) = (common.console(), &self.holding_out);
        let mut job = self.job(common)?;
        let inputs = [Some(&self.data), test.as_ref(), valid.as_ref(), self.items.items.as_ref()];
        check_paths(&inputs, &[self.out.as_ref(), self.checkpoint.as_ref()])?;
        self.out.as_ref().map(AtomicFile::check).transpose()?;
        let adapter = common.backend.adapter()?;
        if let Some(adapter) = &adapter {
            console.note(format_args!("{}: {adapter}", common.backend));
        }

        let started = Instant::now();
        let times = if split.is_none_or(|method| method == SplitMethod::Random) {
            Need::IfClear
        } else {
            Need::Required
        };
        let data = self.reading.read(&self.data, times, console)?;
        if let Some(path) = valid {
            job = job.valid(self.reading.read(path, times, console)?);
        }
        if let Some(path) = test {
            job = job.test(self.reading.read(path, Need::Ignore, console)?);
        }
        let (catalogue, summary) = (self.items.read(&data, console)?, data.summary().clone());
        let read_seconds = started.elapsed().as_secs_f64();

        let (mut model, mut report) = job.run(data, &mut Watcher::start(console)?)?;
        report.seconds.read = read_seconds;
        if let Some(catalogue) = catalogue {
            model = model.with_catalogue(catalogue);
        }
        if let Some(least) = self.reading.min_rating() {
            let mut settings = model.settings().clone();
            settings.insert("min_rating".into(), least.to_string().parse::<f64>()?.into());
            model = model.with_settings(settings);
        }
        train_report::warn(&report, console);
        match &self.out {
            Some(path) => {
                model.save(path).map(|()| console.note(format_args!("saved {}", path.display())))?
            }
            None => console.note("the model was not saved; --out FILE keeps it"),
        }

        if common.json {
            let mut object = serde_json::to_value(&report)?;
            object["data"] = serde_json::to_value(summary)?;
            object["backend"] = common.backend.to_string().into();
            object["adapter"] = serde_json::to_value(adapter)?;
            return console.print_json(&object);
        }
        Ok(console.print(train_report::text(&report, &model, &self.judging)?)?)
    }

    /// The job without its files, checked, so that a wrong call fails before anything is read.
    fn job(&self, common: &Common) -> Result<Job> {
        let HoldingOut { split, shares, runs, folds, .. } = self.holding_out;
        let mut job = Job::new(&self.model)?.settings(self.settings.0.clone()).resume(self.resume);
        job = job.seed(common.seed()).backend(common.backend).protocol(self.judging.protocol(common.seed())?);
        if split.is_some() || shares.is_some() {
            job = job.split(split.unwrap_or_default(), shares.unwrap_or_default());
        }
        job = self.epochs.into_iter().fold(job, Job::epochs);
        job = runs.into_iter().fold(job, Job::runs);
        job = folds.into_iter().fold(job, Job::folds);
        job = self.checkpoint.iter().fold(job, Job::checkpoint);
        job.check()?;
        Ok(job)
    }
}

impl Items {
    fn read(&self, data: &Dataset, console: Console) -> Result<Option<ItemTable>> {
        let Some(path) = &self.items else { return Ok(None) };
        let options = self.items_columns.iter().fold(ItemOptions::default(), ItemOptions::columns);
        let options = self.items_encoding.into_iter().fold(options, ItemOptions::encoding);
        let table = ItemTable::read(&Source::parse(path.as_os_str())?, &options)?;
        let (file, rows, columns) =
            (path.display(), counted(table.ids().len(), "item"), table.columns().join(", "));
        console.note(format_args!("{file}: {rows}, with {columns}"));
        let mut missing = data.items().iter().filter(|id| table.ids().index(id).is_none());
        if let Some(first) = missing.next() {
            console.warn(format_args!(
                "{file} lacks {} of the data, such as {first:?}",
                counted(1 + missing.count(), "item")
            ));
        }
        Ok(Some(table))
    }
}
