use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gnn_pipeline::Job;
use gnn_recommend::Model;

use super::{info, train_report};
use crate::flags::{Common, EvalArgs, JobInput, Repeats, models_help, parse_time};
use crate::progress::Watcher;
use crate::{host, saving};

/// Fit a recommender or a model of ratings, report its quality on held-out rows beside a baseline, and save it
#[derive(Args)]
#[command(override_usage = "gnn train DATA... [OPTIONS]")]
#[command(after_help = "Example:  gnn train orders.csv --items products.csv --out shop.gnn")]
pub struct Train {
    #[arg(long, value_name = "NAME", help = format!("By default auto for data with times or --ordered, lightgcn for other data or with any of its settings, and mf for ratings. Among {}", models_help()))]
    model: Option<String>,
    /// Save the model here
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Shorten the search and the training to take at most about this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    budget: Option<Duration>,
    /// Keep the state of training in this file: every minute, on Ctrl-C and at the end
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from the checkpoint
    #[arg(long)]
    resume: bool,
    /// Save the model that was tested, which has not learnt from the split's test rows
    #[arg(long)]
    keep_tested: bool,
    /// Do not test on the newest rows too, which for data with times takes one more fit
    #[arg(long)]
    no_newest: bool,
    /// Build an index for approximate search, and save it with the model
    #[arg(long)]
    approximate: bool,
    #[command(flatten)]
    repeats: Repeats,
    #[command(flatten)]
    input: JobInput,
    #[command(flatten)]
    judging: EvalArgs,
}

impl Train {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, model) = (common.console(), self.model.as_deref());
        let job =
            self.repeats.apply(self.input.job(model, common)?).resume(self.resume).newest(!self.no_newest);
        // A split that was asked for is only there to be measured, unless the model is saved.
        let is_saved = self.out.is_some() || host::is_present();
        let job = job.keep_tested(self.keep_tested || (self.input.has_split() && !is_saved));
        let job = self.input.judged(job, &self.judging, common)?;
        let job = self.checkpoint.iter().fold(job, Job::checkpoint).index(self.approximate);
        let job = self.budget.into_iter().fold(job, Job::budget);
        job.check()?;
        let outputs = [self.out.as_ref(), self.checkpoint.as_ref(), common.report()];
        let inputs = self.input.inputs(std::slice::from_ref(&job), &outputs)?;
        common.check_report_kind()?;
        self.out.as_ref().map(Model::check_save).transpose()?;
        let hold = |path| saving::hold_checkpoint(path, "checkpoint", self.resume, console);
        let _checkpoint = self.checkpoint.as_deref().map(hold).transpose()?;
        let adapter = common.open_backend()?;

        let (model, report) = job.run(inputs, &mut Watcher::start(console)?)?;
        let warnings = train_report::warnings(&report);
        warnings.iter().for_each(|warning| console.warn(warning));
        let save = |path| saving::save(path, report.interrupted, console, |path| Ok(model.save(path)?));
        let saved = self.out.as_deref().map(save).transpose()?;
        match &saved {
            Some(path) => console.note(format_args!("saved {}", path.display())),
            None if is_saved => {}
            None => console.note("the model was not saved; --out FILE keeps it"),
        }
        let page = common.report().map(|_| job.page(report.data.source(), &model, &report));
        let footnote = (report.evaluations > 0)
            .then(|| self.judging.footnote(report.held_out, self.input.is_for_ratings(), model.repeats()));
        common.write_report(page, footnote.as_slice(), &warnings, report.interrupted)?;

        if common.json {
            let mut object = serde_json::to_value(&report)?;
            object["saved"] = saved.map(|path| path.display().to_string()).into();
            object["relations"] = model.relations().into();
            if let Some(scale) = info::scale(&model) {
                object["scale"] = serde_json::to_value(scale)?;
            }
            object["index"] = info::index(&model);
            object["backend"] = common.backend.to_string().into();
            object["adapter"] = serde_json::to_value(adapter)?;
            host::keep(|outcome| {
                outcome.model = Some(model);
                outcome.page = Some(Box::new(move |model| job.page(report.data.source(), model, &report)));
            });
            return console.print_json(&object);
        }
        Ok(console.print(train_report::text(&report, &model, &self.judging)?)?)
    }
}
