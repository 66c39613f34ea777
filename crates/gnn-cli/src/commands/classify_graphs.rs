use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use gnn_data::{GraphSet, TableWriter};
use gnn_pipeline::{GraphClassifier, NetworkJob, Task};

use super::network_report::{self, Labelling};
use crate::flags::{Common, OfTask, SettingFlags, check_paths, refuse_unused, source_folder};
use crate::progress::ShareBar;

/// Learn the labels of whole graphs, and test by cross-validation
#[derive(Args)]
#[command(override_usage = "gnn classify-graphs DIR [OPTIONS]")]
#[command(after_help = "Example:  gnn classify-graphs molecules --folds 2 --epochs 20")]
pub struct ClassifyGraphs {
    /// A folder in TU format: NAME_A.txt, NAME_graph_indicator.txt, NAME_graph_labels.txt and so on; or a dataset such as @MUTAG
    dir: PathBuf,
    /// gin (default), gcn, gat or sage
    #[arg(long, value_name = "NAME", conflicts_with = "load")]
    model: Option<String>,
    /// Learn from the nodes' attributes too, and not only from their labels
    #[arg(long, conflicts_with = "load")]
    attributes: bool,
    /// Test on each of this many stratified folds (default: 10)
    #[arg(long, value_name = "N", conflicts_with = "load")]
    folds: Option<usize>,
    /// Repeat with this many seeds
    #[arg(long, value_name = "N", conflicts_with = "load")]
    runs: Option<usize>,
    /// Write `graph label probability` to a .tsv, .csv or .jsonl file: each graph's guess while it was held out
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Learn from all graphs in the end, and save the model here
    #[arg(long, value_name = "MODEL", conflicts_with = "load")]
    save: Option<PathBuf>,
    /// Label the graphs with a saved model instead of training
    #[arg(long, value_name = "MODEL")]
    load: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingFlags<OfTask<{ Task::Graphs as usize }>>,
}

impl ClassifyGraphs {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, job) = (common.console(), self.job(common)?);
        let dir = source_folder(&self.dir)?;
        let files = Vec::from_iter(dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        let is_data = |path: &&PathBuf| {
            path.extension().is_some_and(|ending| ending == "txt")
                || path.to_string_lossy().ends_with(".txt.gz")
        };
        let inputs = Vec::from_iter(files.iter().filter(is_data).map(Some).chain([self.load.as_ref()]));
        check_paths(&inputs, &[self.out.as_ref(), self.save.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &Labelling::header("graph")))?;
        self.save.as_ref().map(GraphClassifier::check_save).transpose()?;
        let started = Instant::now();
        let set = GraphSet::read(&dir)?;
        let (read, graphs) = (started.elapsed().as_secs_f64(), set.members().rows());
        console.note(&set);
        set.warnings().iter().for_each(|warning| console.warn(warning));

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
        text.iter().filter(|_| !common.json).try_for_each(|text| console.print(text))?;
        if self.out.is_none() && text.is_some() {
            return if common.json { console.print_json(&facts) } else { Ok(()) };
        }
        let (out, json) = (self.out.as_deref(), common.json.then_some(facts));
        let numbered = (0..graphs as u32).map(|graph| (graph, (graph + 1).to_string()));
        Labelling { out, json, noun: "graph", classes: classifier.classes() }.write(
            &predictions,
            numbered,
            console,
        )
    }

    fn job(&self, common: &Common) -> Result<NetworkJob> {
        let settings = &self.settings.0.0;
        refuse_unused(settings, self.load.is_some())?;
        let job = common.network_job(self.model.as_deref().unwrap_or("gin"), settings, self.runs)?;
        let job = self
            .folds
            .into_iter()
            .fold(job.attributes(self.attributes).refit(self.save.is_some()), NetworkJob::folds);
        job.check(Task::Graphs)?;
        Ok(job)
    }
}
