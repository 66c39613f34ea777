use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use clap::Args;
use gnn_data::{
    Encoding, Existing, Labels, NodeData, Shares, TableWriter, UnknownLabels, karate_communities,
};
use gnn_graph::Deadline;
use gnn_pipeline::{Depth, NetworkJob, NodeClassifier, Task};

use super::network_report::{self, Labelling};
use crate::console::counted;
use crate::flags::{
    BudgetFlag, Common, FeatureFlags, GraphInput, OfTask, SettingFlags, TargetFlags, check_paths,
    refuse_unused, side_options, source,
};
use crate::progress::ShareBar;
use crate::{UsageError, tables};

/// Learn the labels of nodes, test on held-out ones, and label the rest
#[derive(Args)]
#[command(
    override_usage = "gnn classify EDGES --labels FILE [OPTIONS]\n       gnn classify EDGES --load MODEL [OPTIONS]"
)]
#[command(
    after_help = "Example:  gnn classify edges.csv --features features.csv --labels labels.csv --out guesses.csv"
)]
pub struct Classify {
    /// Write `node label probability` for the unlabelled nodes to a .tsv, .csv or .jsonl file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Label the labelled nodes too
    #[arg(long)]
    all: bool,
    /// Add a column with the probability of each label
    #[arg(long)]
    probabilities: bool,
    /// Save the model here
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Use a saved model instead of training; --labels then measures it
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["model", "save", "budget", "shares", "folds", "runs", "no_baseline", "task", "balance"])]
    load: Option<PathBuf>,
    /// Also show how alike the nodes have become after each layer (of gcn, unless --model names another)
    #[arg(long)]
    smoothness: bool,
    /// Do not compare with a model that ignores the edges
    #[arg(long)]
    no_baseline: bool,
    #[command(flatten)]
    budget: BudgetFlag,
    #[command(flatten)]
    input: NodeInput,
}

/// What `classify` and `tune classify` share.
#[derive(Args)]
#[command(group = clap::ArgGroup::new("labelled").multiple(true).args(["labels", "label_column"]))]
pub struct NodeInput {
    /// A table with a row for each node and label, or a graph file (for @karate, by default its four communities)
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// auto (default), gcn, gat, cheb, ppnp, appnp, sage, gcnii, deep, rgcn, or mlp, which ignores the edges; a model setting alone selects gcn
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    #[command(flatten)]
    targets: TargetFlags,
    /// The labels' column by name; without --labels, the nodes' attribute in the graph's own file
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The labels' columns in order, such as node,_,label
    #[arg(long, value_name = "NAMES", requires = "labels")]
    labels_columns: Option<String>,
    /// The labels' text encoding
    #[arg(long, value_name = "NAME", requires = "labels")]
    labels_encoding: Option<Encoding>,
    /// Whether labels such as -1, unknown and NA are no label, or a class
    #[arg(long, value_name = "skip|class", requires = "labelled")]
    unknown_labels: Option<UnknownLabels>,
    #[command(flatten)]
    features: FeatureFlags,
    #[command(flatten)]
    holding_out: HoldingOut,
    #[command(flatten)]
    settings: SettingFlags<OfTask<{ Task::Nodes as usize }>>,
    #[command(flatten)]
    graph: GraphInput,
}

#[derive(Args)]
#[command(next_help_heading = "Held-out nodes")]
struct HoldingOut {
    /// A table that marks nodes as train, val or test
    #[arg(long, value_name = "FILE", requires = "labelled", conflicts_with_all = ["shares", "folds"])]
    split_file: Option<PathBuf>,
    /// That table's columns in order, such as node,_,part
    #[arg(long, value_name = "NAMES", requires = "split_file")]
    split_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "split_file")]
    split_encoding: Option<Encoding>,
    /// Otherwise, the shares of each label's nodes for training, validation and test (default: 60,20,20)
    #[arg(long, value_name = "A,B,C", conflicts_with = "folds")]
    shares: Option<Shares>,
    /// Or test on each of this many folds
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Repeat with this many seeds, and report means and deviations
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
}

impl Classify {
    pub fn run(&self, common: &Common) -> Result<()> {
        self.budget.within(common, |deadline| self.run_until(deadline, common))
    }

    fn run_until(&self, deadline: Deadline, common: &Common) -> Result<()> {
        let (console, input, is_loaded) = (common.console(), &self.input, self.load.is_some());
        refuse_unused(&input.settings.0.0, is_loaded)?;
        let job =
            input.job(common, self.smoothness.then_some("gcn"), is_loaded)?.mlp_baseline(!self.no_baseline);
        let job = job.deadline(deadline).refit(self.out.is_some() || self.save.is_some() || self.all);
        let inputs = [Some(&input.graph.edges), input.labels.as_ref(), input.features.features.as_ref()];
        check_paths(&inputs, &[self.out.as_ref(), self.save.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &Labelling::header("node")))?;
        self.save.as_ref().map(NodeClassifier::check_save).transpose()?;
        let loaded = self.load.as_ref().map(|path| NodeClassifier::open(path, common.backend)).transpose()?;
        let started = Instant::now();
        let data = input.read(
            common,
            self.load.as_ref(),
            &[self.out.as_ref(), self.save.as_ref(), common.report()],
        )?;
        common.check_report_kind()?;
        let (read, is_labelled) = (started.elapsed().as_secs_f64(), !data.classes().is_empty());

        let is_whole = !self.all && (0..data.ids().len()).all(|node| !data.labels().row(node).is_empty());
        if let Some(path) = self.out.as_ref().filter(|path| is_whole && Existing::is_at(path)) {
            bail!("every node has a label, so {} would be left empty; --all writes them all", path.display());
        }

        let (mut trained, mut warnings) = (None, data.warnings().to_vec());
        let (classifier, predictions, mut facts, mut text) = if let Some(classifier) = loaded {
            let (predictions, name) = (classifier.predict(&data)?, classifier.name());
            warnings.extend(classifier.warnings(&data).into_iter().inspect(|warning| console.warn(warning)));
            let (metrics, nodes) = is_labelled
                .then(|| classifier.evaluate(&predictions, &data))
                .transpose()?
                .unwrap_or_default();
            let (facts, text) = network_report::of_loaded(&name, &metrics, nodes, "labelled node");
            (classifier, Some(predictions), facts, Vec::from_iter(is_labelled.then_some(text)))
        } else {
            let mut bar = ShareBar::start(console)?;
            let (classifier, mut report) = job.classify(&data, &mut bar)?;
            report.seconds.read = read;
            let report = trained.insert(report);
            (classifier, None, network_report::json(report)?, vec![network_report::text(report, "node")])
        };
        if let Some(path) = &self.save {
            classifier.save(path).map(|()| console.note(format_args!("saved {}", path.display())))?;
        }
        let page = common.report().map(|_| job.page(&data, &classifier, trained.as_ref()));
        common.write_report(page, &[], &warnings, false)?;
        if self.smoothness {
            let depths = classifier.smoothness(&data)?;
            text.push(smoothness_table(&depths));
            facts["smoothness"] = serde_json::to_value(depths)?;
        }
        if !common.json && !text.is_empty() {
            console.print_first(text.join("\n\n"))?;
        }

        let wanted = (0..)
            .zip(data.ids().iter())
            .filter(|&(node, _)| self.all || data.labels().row(node as usize).is_empty());
        let count = wanted.clone().count();
        if self.out.is_none() && is_labelled && !self.all {
            if count > 0 {
                console.note(format_args!(
                    "--out FILE writes the labels of the {}",
                    counted(count, "unlabelled node")
                ));
            }
            return if common.json { console.print_json(&facts) } else { Ok(()) };
        } else if count == 0 {
            console.warn("every node has a label, so there is none to write; --all writes them all");
        } else if !common.json && !text.is_empty() && self.out.is_none() {
            console.print("")?;
        }
        let predictions = predictions.map_or_else(|| classifier.predict(&data), Ok)?;
        let (out, json) = (self.out.as_deref(), common.json.then_some(facts));
        Labelling {
            out,
            json,
            noun: "node",
            classes: classifier.classes(),
            probabilities: self.probabilities,
        }
        .write(&predictions, wanted, console)
    }
}

impl NodeInput {
    /// `model` serves unless the flags name one.
    pub fn job(&self, common: &Common, model: Option<&str>, is_loaded: bool) -> Result<NetworkJob> {
        let HoldingOut { shares, folds, runs, .. } = self.holding_out;
        if self.labels().is_none() && !is_loaded && !self.is_karate() {
            return Err(UsageError("give --labels FILE to learn from, or --load MODEL".into()).into());
        }
        let job = self.targets.apply(common.network_job(
            self.model.as_deref().or(model),
            &self.settings.0.0,
            runs,
        )?);
        let job = folds.into_iter().fold(shares.into_iter().fold(job, NetworkJob::shares), NetworkJob::folds);
        job.check(Task::Nodes)?;
        Ok(job)
    }

    fn labels(&self) -> Option<&PathBuf> {
        self.labels.as_ref().or(self.label_column.as_ref().map(|_| &self.graph.edges))
    }

    fn is_karate(&self) -> bool {
        self.graph.edges.as_os_str() == "@karate"
    }

    pub fn read(
        &self,
        common: &Common,
        load: Option<&PathBuf>,
        outputs: &[Option<&PathBuf>],
    ) -> Result<NodeData> {
        let console = common.console();
        let HoldingOut { split_file, split_columns, split_encoding, shares, folds, .. } = &self.holding_out;
        let inputs = [self.labels.as_ref(), self.features.features.as_ref(), split_file.as_ref(), load];
        let edges = self.graph.read(&inputs, outputs, false, console)?;
        let (labels, split) = if self.is_karate() && self.labels().or(load).is_none() {
            let [labels, split] = karate_communities();
            (Some(labels), Some(split).filter(|_| shares.is_none() && folds.is_none()))
        } else {
            (
                self.labels().map(|path| source(path)).transpose()?,
                split_file.as_deref().map(source).transpose()?,
            )
        };
        let options = side_options(&self.labels_columns, self.labels_encoding);
        let options = self.label_column.iter().fold(options, |options, name| options.column("label", name));
        let read = |labels| {
            self.unknown_labels.into_iter().try_fold(Labels::read(&labels, &options)?, Labels::unknown)
        };
        let labels = labels.map(read).transpose()?;
        labels.iter().for_each(|labels| console.note(labels));
        let mut data = NodeData::new(edges, self.features.read(console)?, labels.as_ref())?;
        if let Some(split) = split {
            data = data.with_split(&split, &side_options(split_columns, *split_encoding))?;
        }
        data.warnings().iter().for_each(|warning| console.warn(warning));
        Ok(data)
    }
}

fn smoothness_table(depths: &[Depth]) -> String {
    let row = |&Depth { layer, distance, .. }: &Depth| {
        vec![layer.to_string(), format!("{distance:.4}"), "#".repeat((40.0 * distance).round() as usize)]
    };
    let table =
        tables::aligned([vec!["layer".into(), "distance".into()]].into_iter().chain(depths.iter().map(row)));
    format!(
        "{table}\n\nThe mean cosine distance between two nodes. Near 0, the layer cannot tell them apart."
    )
}
