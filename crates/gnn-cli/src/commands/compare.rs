use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::SplitMethod;
use gnn_pipeline::{Comparison, ComparisonRow, Group, Job};

use crate::flags::{Common, EvalArgs, JobInput, Repeats, models_help};
use crate::progress::Watcher;
use crate::spelling::with_flags;
use crate::{saving, tables};

/// Test several recommenders on one split, to see which suits the data
#[derive(Args)]
#[command(override_usage = "gnn compare DATA... [--models A,B,C] [OPTIONS]")]
#[command(after_help = "Example:  gnn compare orders.csv --models lightgcn,als,popular")]
pub struct Compare {
    #[arg(long, alias = "model", value_name = "A,B,C", value_delimiter = ',', help = format!("By default some quick ones that suit the data. Among {}", models_help()))]
    models: Vec<String>,
    /// Keep the state of each model's training in FILE.MODEL
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from those checkpoints that exist
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    repeats: Repeats,
    #[command(flatten)]
    input: JobInput,
    #[command(flatten)]
    judging: EvalArgs,
}

impl Compare {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, models) = (common.console(), Vec::from_iter(self.models.iter().map(String::as_str)));
        let job = self.repeats.apply(self.input.job(None, common)?).resume(self.resume);
        let job = self.input.judged(job, &self.judging, common)?;
        let job = self.checkpoint.iter().fold(job, Job::checkpoint);
        let contenders = job.contenders(&models)?;
        self.input.users.warn_unused(common.console());
        let inputs = self.input.inputs(&contenders, &[common.report()])?;
        common.check_report_kind()?;
        // In sorted order, so that two comparisons never wait for each other.
        let checkpoints = BTreeSet::from_iter(contenders.iter().filter_map(Job::checkpoint_path));
        let hold = |path| saving::hold_checkpoint(path, "checkpoint", self.resume, console);
        let _checkpoints = checkpoints.into_iter().map(hold).collect::<Result<Vec<_>>>()?;
        common.open_backend()?;

        let mut watcher = Watcher::start(console)?;
        let (mut comparison, page) = if common.report().is_some() {
            let (comparison, page) = job.compare_with_page(&models, inputs, None, &mut watcher)?;
            (comparison, Some(page))
        } else {
            (job.compare(&models, inputs, &mut watcher)?, None)
        };
        drop(watcher);
        comparison.failed.values_mut().for_each(|cause| *cause = with_flags(cause));
        let mut warnings = Vec::from_iter(
            comparison.interrupted.then(|| "interrupted: the later models are missing".to_owned()),
        );
        warnings
            .extend(comparison.failed.iter().map(|(model, cause)| format!("{model} is left out: {cause}")));
        warnings.extend(
            tables::mostly_unknown(comparison.held_out).filter(|_| comparison.split != SplitMethod::Time),
        );
        warnings.iter().for_each(|warning| console.warn(warning));
        let footnote =
            self.judging.footnote(comparison.held_out, self.input.is_for_ratings(), self.input.repeat);
        common.write_report(page, &[footnote], &warnings, comparison.interrupted)?;
        if common.json {
            return console.print_json(&comparison);
        }
        Ok(console.print(self.text(comparison))?)
    }

    fn text(&self, Comparison { mut models, held_out, split, .. }: Comparison) -> String {
        let of_ratings = self.input.is_for_ratings();
        let is_shown = |name: &&str| of_ratings || name.starts_with("recall@") || name.starts_with("ndcg@");
        let shown =
            Vec::from_iter(models[0].metrics.iter().map(|(name, _)| name).filter(is_shown).map(String::from));
        let figure = |model: &ComparisonRow, name: &str| model.metrics.get(name).unwrap_or_default();
        models.sort_by(|one, other| figure(other, &shown[0]).total_cmp(&figure(one, &shown[0])));
        if of_ratings {
            models.reverse();
        }

        let row = |model: &ComparisonRow| {
            let cell = |name: &String| {
                let deviation = model
                    .std
                    .as_ref()
                    .and_then(|std| std.get(name))
                    .map_or(String::new(), |std| format!(" (std {std:.4})"));
                format!(
                    "{:.4} ± {:.4}{deviation}",
                    figure(model, name),
                    model.intervals.get(name).unwrap_or_default()
                )
            };
            let behind = match (model.behind, model.behind_interval) {
                (0.0, _) => String::new(),
                (behind, interval) => format!("{behind:.4} ± {interval:.4}"),
            };
            let seconds =
                [model.seconds.train, model.seconds.evaluate].map(|seconds| format!("{seconds:.1} s"));
            let size = indicatif::DecimalBytes(model.bytes).to_string();
            [model.model.clone()]
                .into_iter()
                .chain(shown.iter().map(cell))
                .chain([behind])
                .chain(seconds)
                .chain([size])
                .collect()
        };
        let header = ["model"].into_iter().chain(shown.iter().map(String::as_str)).chain([
            "behind the best",
            "fit",
            "test",
            "size",
        ]);
        let first = if models[0].std.is_some() {
            "\nMetrics are means over the evaluations, and times are sums; the rest describes the first."
        } else {
            ""
        };
        let mut paragraphs = vec![
            tables::aligned([header.map(String::from).collect()].into_iter().chain(models.iter().map(row))),
            format!(
                "± is a 95% interval over users. A model whose gap in {} is within its interval may be as good as the best.{first}\n{}",
                shown[0],
                self.judging.footnote(held_out, of_ratings, self.input.repeat)
            ),
        ];
        if split != SplitMethod::Random && !of_ratings {
            paragraphs.push(format!(
                "The test rows are later ones (--split {split}). This is the best model beside the baselines."
            ));
            paragraphs.extend(tables::standings(&models[0].model, &models[0].standings));
        } else {
            paragraphs.extend(
                models[0].standings.main().and_then(|main| {
                    Some(format!("The best is {}. {}", models[0].model, main.lead.as_ref()?))
                }),
            );
        }
        if !of_ratings {
            paragraphs.extend([
                by_group(&format!("{} by the user's rows", shown[0]), &models, |model| &model.by_activity),
                by_group("share found, by the item's rows", &models, |model| &model.by_popularity),
            ]);
        }
        paragraphs.join("\n\n")
    }
}

fn by_group(title: &str, models: &[ComparisonRow], groups: fn(&ComparisonRow) -> &Vec<Group>) -> String {
    let range =
        |&Group { from, to, .. }: &Group| if from == to { from.to_string() } else { format!("{from}-{to}") };
    let header = [title.to_owned()].into_iter().chain(groups(&models[0]).iter().map(range)).collect();
    let row = |model: &ComparisonRow| {
        [model.model.clone()]
            .into_iter()
            .chain(groups(model).iter().map(|group| format!("{:.4}", group.recall)))
            .collect()
    };
    tables::aligned([header].into_iter().chain(models.iter().map(row)))
}
