use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use gnn_data::{Encoding, GraphData, IdMap, Labels, Vectors};
use gnn_embed::{Dense, Embedded, Embedding, Method, Pooling};
use gnn_graph::Deadline;
use gnn_pipeline::embedding_page;
use serde_json::json;

use crate::console::{Console, counted};
use crate::flags::{BudgetFlag, Common, GraphInput, MetaPath, check_paths, side_options, source};
use crate::progress::ShareBar;
use crate::tables::plain_fields;
use crate::{UsageError, host};

/// Give each node of a graph a vector
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:  gnn embed edges.csv --method netmf --dim 16 --out vectors.tsv")]
pub struct Embed {
    #[arg(long, value_name = "NAME", default_value_t = Method::Node2Vec, help = methods_help())]
    method: Method,
    /// Write to a .tsv, .csv, .jsonl, .w2v, .npy or .parquet file
    #[arg(long, value_name = "FILE", required_if_eq("json", "true"))]
    out: Option<PathBuf>,
    /// Give one vector for the whole graph
    #[arg(long, value_name = "HOW")]
    whole: Option<Whole>,
    /// For --report: a table with a row for each node and label, or @karate, to colour the map and to test the vectors
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The labels' columns in order, such as node,_,label
    #[arg(long, value_name = "NAMES", requires = "labels")]
    labels_columns: Option<String>,
    /// The labels' text encoding
    #[arg(long, value_name = "NAME", requires = "labels")]
    labels_encoding: Option<Encoding>,
    #[command(flatten)]
    budget: BudgetFlag,
    #[command(flatten)]
    meta_path: MetaPath,
    #[command(flatten)]
    settings: MethodSettings,
    #[command(flatten)]
    input: GraphInput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Whole {
    Sum,
    Mean,
    VirtualNode,
}

#[derive(Args)]
#[command(next_help_heading = "Method settings")]
struct MethodSettings {
    /// Columns of each vector (default: 128)
    #[arg(long, value_name = "N")]
    dim: Option<usize>,
    /// Walks from each node (default: 10)
    #[arg(long, value_name = "N")]
    walks: Option<usize>,
    /// Nodes in a walk (default: 80)
    #[arg(long, value_name = "N")]
    length: Option<usize>,
    /// How many steps apart nodes count as near, for walks and netmf (default: 10)
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// node2vec's return parameter; a small one keeps going back (default: 1)
    #[arg(long, value_name = "X")]
    p: Option<f64>,
    /// node2vec's in-out parameter; below 1 walks outward, above 1 stays near (default: 1)
    #[arg(long, value_name = "X")]
    q: Option<f64>,
    /// The chance at each step that a walk jumps back to its start (default: 0)
    #[arg(long, value_name = "X")]
    restart: Option<f64>,
    /// Skip-gram's negatives for each pair (default: 5)
    #[arg(long, value_name = "N")]
    negatives: Option<usize>,
    /// Negatives are drawn by this power of the degree (default: 0.75)
    #[arg(long, value_name = "X")]
    exponent: Option<f64>,
    /// Skip-gram's first learning rate (default: 0.025)
    #[arg(long, value_name = "X")]
    lr: Option<f64>,
    /// Eigenpairs that netmf uses for a window above 3 (default: 256)
    #[arg(long, value_name = "N")]
    rank: Option<usize>,
    /// The length of paths, for distance and paths (default: 2)
    #[arg(long, value_name = "N")]
    hops: Option<usize>,
}

fn methods_help() -> String {
    Method::all().map(|method| method.to_string()).collect::<Vec<_>>().join(", ")
}

impl Embed {
    pub fn run(&self, common: &Common) -> Result<()> {
        self.budget.within(common, |deadline| self.run_until(deadline, common))
    }

    fn run_until(&self, deadline: Deadline, common: &Common) -> Result<()> {
        let (console, embedding, started) =
            (common.console(), self.embedding(common)?.deadline(deadline), Instant::now());
        check_paths(&[Some(&self.input.edges), self.labels.as_ref()], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| Vectors::check(path, &IdMap::new()))?;
        let outputs = [self.out.as_ref(), common.report()];
        let data = self.input.read(&[self.labels.as_ref()], &outputs, self.meta_path.is_given(), console)?;
        let labels = self.labels(&data, console)?;
        self.out
            .iter()
            .filter(|_| self.whole.is_none())
            .try_for_each(|path| Vectors::check(path, data.ids()))?;
        common.check_report_kind()?;
        let read = started.elapsed().as_secs_f64();

        let mut bar = ShareBar::start(console)?;
        let embedded: Embedded = if self.whole == Some(Whole::VirtualNode) {
            one_row(embedding.virtual_node(data.graph(), &mut bar)?)?.into()
        } else if self.meta_path.is_given() {
            embedding.run_walker(self.meta_path.walker(&data)?, &mut bar)?
        } else {
            embedding.run(data.graph(), &mut bar)?
        };
        drop(bar);
        let train = started.elapsed().as_secs_f64() - read;
        let page = common
            .report()
            .map(|_| embedding_page(&embedding, &data, &embedded, labels.as_ref(), common.seed()));
        let warnings = data.summary().warnings().to_vec();
        let Embedded { vectors, residual, notes, .. } = embedded;
        notes.iter().for_each(|note| console.warn(note));
        console.note(format_args!(
            "{} in {train:.1} s: {}",
            self.method,
            plain_fields(&embedding.settings())
        ));
        if let Some(residual) = residual {
            console.note(format_args!(
                "residual {residual:.4}: the share of the similarities' norm that the vectors miss"
            ));
        }

        let facts = json!({
            "method": self.method.to_string(),
            "settings": embedding.settings(),
            "nodes": data.graph().nodes(),
            "edges": data.graph().edges(),
            "dim": vectors.width(),
            "residual": residual,
            "notes": notes,
            "seconds": { "read": read, "train": train },
            "data": data.summary(),
        });
        let mut graph_id = IdMap::new();
        graph_id.intern("graph")?;
        let vectors = match self.whole {
            None => Vectors::new(data.into_ids(), vectors)?,
            Some(Whole::Sum) => Vectors::new(graph_id, one_row(Pooling::Sum.apply(&vectors))?)?,
            Some(Whole::Mean) => Vectors::new(graph_id, one_row(Pooling::Mean.apply(&vectors))?)?,
            Some(Whole::VirtualNode) => Vectors::new(graph_id, vectors)?,
        };
        let Some(path) = &self.out else {
            // A reader may close the pipe early.
            common.write_report(page, &[], &warnings, false)?;
            if host::is_present() {
                host::keep(|outcome| outcome.vectors = Some(vectors));
                return Ok(());
            }
            return Ok(vectors.print()?);
        };
        vectors.write(path)?;
        console.note(format_args!("wrote {} to {}", counted(vectors.ids().len(), "vector"), path.display()));
        host::keep(|outcome| outcome.vectors = Some(vectors));
        common.write_report(page, &[], &warnings, false)?;
        if common.json { console.print_json(&facts) } else { Ok(()) }
    }

    fn labels(&self, data: &GraphData, console: Console) -> Result<Option<Labels>> {
        let Some(path) = &self.labels else { return Ok(None) };
        let labels = Labels::read(&source(path)?, &side_options(&self.labels_columns, self.labels_encoding))?;
        console.note(&labels);
        let (file, known) = (path.display(), data.ids());
        let missing = Vec::from_iter(labels.nodes().iter().filter(|id| known.index(id).is_none()));
        if missing.len() == labels.nodes().len() {
            bail!(
                "{file}: none of its nodes is in the graph: its ids look like {:?}, and those like {:?}",
                missing[0],
                known.id(0)
            );
        } else if let Some(first) = missing.first() {
            console.warn(format_args!(
                "{file}: the graph lacks {}, such as {first:?}",
                counted(missing.len(), "labelled node")
            ));
        }
        Ok(Some(labels))
    }

    /// The settings, checked, so that a wrong call fails before anything is read.
    fn embedding(&self, common: &Common) -> Result<Embedding> {
        let mut embedding = Embedding::new(self.method).seed(common.seed());
        macro_rules! pass_on {
            ($($flag:ident),*) => {$(embedding = self.settings.$flag.into_iter().fold(embedding, Embedding::$flag);)*};
        }
        pass_on!(dim, walks, length, window, p, q, restart, negatives, exponent, lr, rank, hops);
        embedding.check()?;
        if self.meta_path.is_given() && (!self.method.walks() || self.whole == Some(Whole::VirtualNode)) {
            return Err(UsageError(
                "--metapath goes with deepwalk or node2vec, and not with a virtual node".into(),
            )
            .into());
        }
        match common.report() {
            None if self.labels.is_some() => {
                Err(UsageError("--labels is for --report, and plays no part in the vectors".into()).into())
            }
            Some(_) if self.whole == Some(Whole::VirtualNode) => {
                Err(UsageError("--report draws the nodes' vectors, and a virtual node gives none".into())
                    .into())
            }
            _ => Ok(embedding),
        }
    }
}

fn one_row(vector: Vec<f32>) -> Result<Dense> {
    let width = vector.len();
    Ok(Dense::new(vector, width)?)
}
