use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use clap::Args;
use gnn_data::{Cell, Encoding, Labels, TableWriter, Vectors};
use gnn_embed::Classifier;
use gnn_graph::Pattern;
use serde_json::json;

use crate::console::counted;
use crate::flags::{Common, check_paths, read_vectors, side_options, source};
use crate::tables;

const HEADER: [&str; 3] = ["node", "label", "probability"];

/// Measure how well vectors predict labels, by logistic regression, and label the other nodes
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:  gnn probe vectors.tsv --labels labels.csv")]
pub struct Probe {
    /// Vectors, as `gnn embed` writes them
    vectors: PathBuf,
    /// A table with a row for each node and label, or @karate
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// The share of the labelled nodes that train; the rest test
    #[arg(long, value_name = "X", default_value_t = 0.1)]
    train_share: f64,
    /// Test on each of this many folds instead
    #[arg(long, value_name = "N", conflicts_with = "train_share")]
    folds: Option<usize>,
    /// Repeat with this many random splits (default: 10; 1 with --folds)
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// The weight of the losses against the penalty on the weights
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    c: f64,
    /// Learn from all labels, and write those of the unlabelled nodes to a .tsv, .csv or .jsonl file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The labels' columns in order, such as node,_,label
    #[arg(long, value_name = "NAMES")]
    labels_columns: Option<String>,
    /// The labels' text encoding
    #[arg(long, value_name = "NAME")]
    labels_encoding: Option<Encoding>,
    /// The vectors' text encoding
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
}

impl Probe {
    pub fn run(&self, common: &Common) -> Result<()> {
        let (console, started) = (common.console(), Instant::now());
        check_paths(&[Some(&self.vectors), Some(&self.labels)], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &HEADER))?;
        let vectors = read_vectors(&self.vectors, self.encoding, console)?;
        let labels =
            Labels::read(&source(&self.labels)?, &side_options(&self.labels_columns, self.labels_encoding))?;
        console.note(&labels);
        let missing: Vec<&str> =
            labels.nodes().iter().filter(|id| vectors.ids().index(id).is_none()).collect();
        if missing.len() == labels.nodes().len() {
            bail!(
                "no labelled node has a vector: their ids look like {:?}, and the vectors' like {:?}",
                missing[0],
                vectors.ids().id(0)
            );
        } else if let Some(first) = missing.first() {
            console.warn(format_args!(
                "left out {} without a vector, such as {first:?}",
                counted(missing.len(), "labelled node")
            ));
        }
        let (known, read) = (labels.of(vectors.ids())?, started.elapsed().as_secs_f64());

        let runs = self.runs.unwrap_or(if self.folds.is_some() { 1 } else { 10 });
        let probe = gnn_embed::Probe::default()
            .train_share(self.train_share)
            .runs(runs)
            .c(self.c)
            .seed(common.seed());
        let probe = self.folds.into_iter().fold(probe, gnn_embed::Probe::folds);
        let report = probe.run(vectors.table(), &known)?;
        let train = started.elapsed().as_secs_f64() - read;
        if let Some(path) = &self.out {
            let nodes =
                write_guesses(path, &probe.fit_all(vectors.table(), &known)?, &vectors, &labels, &known)?;
            console.note(format_args!(
                "wrote the labels of {} to {}",
                counted(nodes, "unlabelled node"),
                path.display()
            ));
        }

        if common.json {
            let mut object = serde_json::to_value(&report)?;
            object["baseline"] = json!({ "model": "commonest", "metrics": report.baseline });
            object["nodes_without_vectors"] = missing.len().into();
            object["seconds"] = json!({ "read": read, "train": train });
            return console.print_json(&object);
        }
        let table = tables::metrics(&[
            ("vectors", &report.metrics),
            ("std", &report.std),
            ("commonest", &report.baseline),
        ]);
        let (splits, nodes) = (counted(report.evaluations, "split"), counted(report.train_nodes, "node"));
        let tested = counted(report.test_nodes, "node");
        Ok(console.print(format_args!(
            "{table}\n\nMeans of {splits}, with {nodes} for training and {tested} for testing.\nEach test node is given as many labels as it truly has."
        ))?)
    }
}

/// The likeliest label of each unlabelled node and, if nodes have several, any other that is likelier than not.
fn write_guesses(
    path: &Path,
    classifier: &Classifier,
    vectors: &Vectors,
    labels: &Labels,
    known: &Pattern,
) -> Result<usize> {
    let several = (0..known.rows()).any(|node| known.row(node).len() > 1);
    let (mut table, mut nodes) = (TableWriter::to_file(path, &HEADER)?, 0);
    for (node, id) in vectors.ids().iter().enumerate().filter(|&(node, _)| known.row(node).is_empty()) {
        let ranked = classifier.ranked(vectors.table().row(node)).into_iter().enumerate();
        for (_, (label, probability)) in
            ranked.take_while(|&(place, (_, probability))| place == 0 || (several && probability > 0.5))
        {
            table.row(&[
                Cell::Text(id),
                Cell::Text(labels.names().id(label)),
                Cell::Real(probability as f32),
            ])?;
        }
        nodes += 1;
    }
    table.finish()?;
    Ok(nodes)
}
