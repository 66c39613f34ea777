use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use gnn_data::{GraphSet, TableWriter};
use gnn_graph::Deadline;
use gnn_pipeline::{GraphClassifier, NetworkJob, Task};

use super::network_report::{self, Labelling};
use crate::flags::{
    BudgetFlag, Common, OfTask, SettingFlags, TargetFlags, check_paths, refuse_unused, source_folder,
};
use crate::progress::ShareBar;

/// Learn the labels of whole graphs, and test by cross-validation
#[derive(Args)]
#[command(override_usage = "gnn classify-graphs DIR [OPTIONS]")]
#[command(after_help = "Example:  gnn classify-graphs molecules --folds 2 --epochs 20")]
pub struct ClassifyGraphs {
    /// Write `graph label probability` to a .tsv, .csv or .jsonl file: each graph's guess while it was held out
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Add a column with the probability of each label
    #[arg(long)]
    probabilities: bool,
    /// Learn from all graphs in the end, and save the model here
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Label the graphs with a saved model instead of training
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["model", "save", "budget", "attributes", "no_attributes", "folds", "runs", "task", "balance"])]
    load: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetFlag,
    #[command(flatten)]
    input: GraphSetInput,
}

/// What `classify-graphs` and `tune classify-graphs` share.
#[derive(Args)]
pub struct GraphSetInput {
    /// A folder in TU format: NAME_A.txt, NAME_graph_indicator.txt, NAME_graph_labels.txt and so on; or a dataset such as @MUTAG
    dir: PathBuf,
    /// auto (default), gin, gcn, gat or sage; a model setting alone selects gin
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    targets: TargetFlags,
    /// Refuse graphs whose nodes have no attributes
    #[arg(long, conflicts_with = "no_attributes")]
    attributes: bool,
    /// Learn from the nodes' labels alone, and not from their attributes
    #[arg(long)]
    no_attributes: bool,
    /// Test on each of this many stratified folds (default: 10)
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Repeat with this many seeds
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    #[command(flatten)]
    settings: SettingFlags<OfTask<{ Task::Graphs as usize }>>,
}

impl ClassifyGraphs {
    pub fn run(&self, common: &Common) -> Result<()> {
        self.budget.within(common, |deadline| self.run_until(deadline, common))
    }

    fn run_until(&self, deadline: Deadline, common: &Common) -> Result<()> {
        refuse_unused(&self.input.settings.0.0, self.load.is_some())?;
        let (console, job) =
            (common.console(), self.input.job(common)?.deadline(deadline).refit(self.save.is_some()));
        self.input.check_paths(self.load.as_ref(), &[self.out.as_ref(), self.save.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &Labelling::header("graph")))?;
        self.save.as_ref().map(GraphClassifier::check_save).transpose()?;
        let started = Instant::now();
        let set = self.input.read(common)?;
        let (read, graphs) = (started.elapsed().as_secs_f64(), set.members().rows());

        let (classifier, predictions, facts, text) = if let Some(path) = &self.load {
            let classifier = GraphClassifier::open(path, common.backend)?;
            let (predictions, name) = (classifier.predict(&set)?, classifier.name());
            classifier.warnings(&set).iter().for_each(|warning| console.warn(warning));
            let (metrics, tested) = (classifier.evaluate(&predictions, &set)?, set.labels().entries());
            let (facts, text) = network_report::of_loaded(&name, &metrics, tested, "graph");
            (classifier, predictions, facts, (tested > 0).then_some(text))
        } else {
            let mut bar = ShareBar::start(console)?;
            let (classifier, mut report) = job.classify_graphs(&set, &mut bar)?;
            report.seconds.read = read;
            let (facts, text) = (network_report::json(&report)?, network_report::text(&report, "graph"));
            (classifier, report.held_out, facts, Some(text))
        };
        if let Some(path) = &self.save {
            classifier.save(path).map(|()| console.note(format_args!("saved {}", path.display())))?;
        }
        text.iter().filter(|_| !common.json).try_for_each(|text| console.print_first(text))?;
        if self.out.is_none() && text.is_some() {
            return if common.json { console.print_json(&facts) } else { Ok(()) };
        }
        let (out, json) = (self.out.as_deref(), common.json.then_some(facts));
        let numbered = (0..graphs as u32).map(|graph| (graph, (graph + 1).to_string()));
        Labelling {
            out,
            json,
            noun: "graph",
            classes: classifier.classes(),
            probabilities: self.probabilities,
        }
        .write(&predictions, numbered, console)
    }
}

impl GraphSetInput {
    pub fn job(&self, common: &Common) -> Result<NetworkJob> {
        let job =
            self.targets.apply(common.network_job(self.model.as_deref(), &self.settings.0.0, self.runs)?);
        let job = if self.attributes || self.no_attributes { job.attributes(self.attributes) } else { job };
        let job = self.folds.into_iter().fold(job, NetworkJob::folds);
        job.check(Task::Graphs)?;
        Ok(job)
    }

    /// Refuses outputs that would replace a file of the folder, or the loaded model.
    pub fn check_paths(&self, load: Option<&PathBuf>, outputs: &[Option<&PathBuf>]) -> Result<()> {
        let files = source_folder(&self.dir)?.read_dir().into_iter().flatten().flatten();
        let is_data = |path: &PathBuf| {
            [".txt", ".txt.gz"].iter().any(|ending| path.to_string_lossy().ends_with(ending))
        };
        let files = Vec::from_iter(files.map(|entry| entry.path()).filter(is_data));
        Ok(check_paths(&Vec::from_iter(files.iter().map(Some).chain([load])), outputs)?)
    }

    pub fn read(&self, common: &Common) -> Result<GraphSet> {
        let set = GraphSet::read(source_folder(&self.dir)?)?;
        common.console().note(&set);
        set.warnings().iter().for_each(|warning| common.console().warn(warning));
        Ok(set)
    }
}
