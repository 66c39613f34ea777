use gnn_eval::{LabelCounts, Metrics};
use gnn_graph::Pattern;
use gnn_models::networks::{History, ResolvedNetwork, Targets};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Baseline, Seconds};

/// How a [`NetworkJob`](super::NetworkJob) went. Figures are means over its tests.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct NetworkReport {
    /// The model's name.
    pub model: String,
    /// Its settings, with the defaults filled in.
    pub settings: Map<String, Value>,
    /// `accuracy`, `micro_f1` and `macro_f1`, or `auc` and `ap`; empty if nothing could be held out.
    pub metrics: Metrics,
    /// Their standard deviations.
    pub std: Metrics,
    /// Simpler ways, on the same tests.
    pub baselines: Vec<Baseline>,
    /// The number of tests: runs times folds.
    pub evaluations: usize,
    /// The nodes, edges or graphs that the first test learnt from.
    pub train: usize,
    /// Those that chose its epoch.
    pub valid: usize,
    /// Those that it was measured on.
    pub test: usize,
    /// The epochs that were run.
    pub epochs: usize,
    /// Their steps.
    pub steps: usize,
    /// The epoch whose weights were kept.
    pub best_epoch: usize,
    /// The accuracy or AUC on validation there, by which to choose settings.
    pub validation: Option<f64>,
    /// The time taken. The baselines count as evaluation.
    pub seconds: Seconds,
    /// For whole graphs, each one's guess from the fold of the first run that held it out.
    #[serde(skip)]
    pub held_out: Predictions,
    #[serde(skip)]
    pub(crate) first: FirstTest,
}

/// What a page shows of the first test of a classifier of nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct FirstTest {
    pub history: History,
    pub nodes: Vec<u32>,
    /// The name of the model, and of any network beside it, with its likeliest label for each of those nodes.
    pub predictions: Vec<(String, Vec<u32>)>,
}

/// Labels for each node or graph.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predictions {
    pub(super) logits: Vec<f32>,
    pub(super) classes: usize,
    pub(super) is_multiple: bool,
}

impl Predictions {
    /// The likeliest label and, if there may be several, any other that is likelier than not, each with its probability.
    /// Empty past the last node or graph.
    pub fn of(&self, example: u32) -> Vec<(u32, f32)> {
        let targets = if self.is_multiple { Targets::Multiple } else { Targets::Single };
        let logits = self.logits.chunks_exact(self.classes.max(1)).nth(example as usize);
        logits.map(|logits| targets.predictions(logits)).unwrap_or_default()
    }

    pub(crate) fn likeliest(&self, examples: &[u32]) -> Vec<u32> {
        examples.iter().map(|&example| self.of(example)[0].0).collect()
    }

    pub(super) fn new(logits: Vec<f32>, classes: usize, targets: Targets) -> Result<Self, gnn_graph::Error> {
        if logits.iter().all(|logit| logit.is_finite()) {
            return Ok(Self { logits, classes, is_multiple: targets == Targets::Multiple });
        }
        Err(gnn_graph::Error::Input(
            "the network's outputs overflow; features or weights of edges are far larger than in training"
                .into(),
        ))
    }

    /// `name` turns a guess into the numbering of `labels`.
    pub(super) fn judge(&self, labels: &Pattern, members: &[u32], name: impl Fn(u32) -> u32) -> Metrics {
        let predictions = |member| self.of(member).into_iter().map(|guess| name(guess.0)).collect();
        judge(labels, members, self.is_multiple, predictions)
    }
}

fn judge(
    labels: &Pattern,
    members: &[u32],
    is_multiple: bool,
    predictions: impl Fn(u32) -> Vec<u32>,
) -> Metrics {
    let (mut counts, mut metrics) = (LabelCounts::default(), Metrics::default());
    members.iter().for_each(|&member| counts.add(labels.row(member as usize), &predictions(member)));
    let figures =
        [("accuracy", counts.accuracy()), ("micro_f1", counts.micro_f1()), ("macro_f1", counts.macro_f1())];
    figures
        .into_iter()
        .skip(usize::from(is_multiple))
        .filter(|_| !members.is_empty())
        .for_each(|(name, value)| metrics.set(name, value));
    metrics
}

/// The figures of giving everything the commonest label of training.
pub(super) fn commonest(labels: &Pattern, targets: Targets, train: &[u32], test: &[u32]) -> Metrics {
    let mut uses = vec![0usize; labels.columns()];
    train.iter().flat_map(|&member| labels.row(member as usize)).for_each(|&label| uses[label as usize] += 1);
    let label = (0..uses.len()).rev().max_by_key(|&label| uses[label]).unwrap_or(0) as u32;
    judge(labels, test, targets == Targets::Multiple, |_| vec![label])
}

/// What one test gave.
pub(super) struct Tested {
    pub metrics: Metrics,
    pub baselines: Vec<(&'static str, Metrics)>,
    pub history: History,
    /// For training, validation and test.
    pub sizes: [usize; 3],
    /// Spent on training and on the rest.
    pub seconds: [f64; 2],
}

impl NetworkReport {
    /// `seconds` is the time of all tests, which may have run side by side.
    pub(super) fn new(config: &ResolvedNetwork, tests: &[Tested], seconds: f64) -> Self {
        let summary = |of: &dyn Fn(&Tested) -> &Metrics| {
            Metrics::mean_and_deviation(&Vec::from_iter(tests.iter().map(of)))
        };
        let mean = |of: fn(&Tested) -> f64| tests.iter().map(of).sum::<f64>() / tests.len() as f64;
        let ((metrics, std), [train, valid, test]) = (summary(&|test| &test.metrics), tests[0].sizes);
        let baseline = |(at, &(name, _)): (usize, &(&str, _))| Baseline {
            known_metrics: None,
            model: name.into(),
            metrics: summary(&|test| &test.baselines[at].1).0,
        };
        let training =
            seconds * mean(|test| test.seconds[0]) / mean(|test| test.seconds[0] + test.seconds[1]);
        Self {
            model: config.architecture.to_string(),
            settings: config.settings.given(),
            metrics,
            std,
            baselines: tests[0].baselines.iter().enumerate().map(baseline).collect(),
            evaluations: tests.len(),
            train,
            valid,
            test,
            epochs: mean(|test| test.history.epochs as f64).round() as usize,
            steps: mean(|test| test.history.steps as f64).round() as usize,
            best_epoch: mean(|test| test.history.best_epoch as f64).round() as usize,
            validation: Some(mean(|test| test.history.validation.unwrap_or(f64::NAN)))
                .filter(|mean| !mean.is_nan()),
            seconds: Seconds { read: 0.0, train: training, evaluate: seconds - training },
            held_out: Predictions::default(),
            first: FirstTest::default(),
        }
    }
}
