use gnn_data::IdMap;
use gnn_eval::Metrics;
use gnn_models::networks::History;
use serde::Serialize;
use serde_json::{Map, Value};

use super::predictions::Verdict;
use super::{LabelFigures, Predictions, Selection};
use crate::{Baseline, Seconds};

/// How a [`NetworkJob`](super::NetworkJob) went. Figures are means over its tests.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct NetworkReport {
    /// The model's name.
    pub model: String,
    /// Its settings, with the defaults filled in; those of `auto` are in its `selection`.
    pub settings: Map<String, Value>,
    /// For classes `accuracy`, `micro_f1`, `macro_f1`, `auc` and `ap`; for numbers `rmse`, `mae` and `r2`; for links `auc`, `ap`,
    /// `hits@10`, `mrr` and `precision@100`. Empty if nothing could be held out.
    pub metrics: Metrics,
    /// Their standard deviations.
    pub std: Metrics,
    /// Simpler ways, on the same tests.
    pub baselines: Vec<Baseline>,
    /// The figures of each label that a test had, unless there are more than 100.
    pub labels: Vec<LabelFigures>,
    /// What `auto` chose.
    pub selection: Option<Selection>,
    /// Whether every class counted equally in training.
    pub balanced: bool,
    /// If two classes did: the rarer, and the probability above which it is given.
    pub threshold: Option<(String, f64)>,
    /// The number of tests: runs times folds.
    pub evaluations: usize,
    /// The nodes, edges or graphs that the first test learnt from.
    pub train: usize,
    /// Those that chose its epoch.
    pub valid: usize,
    /// Those that it was measured on.
    pub test: usize,
    /// The epochs that were run; for `auto`, those of its leading network, if it chose any.
    pub epochs: usize,
    /// Their steps.
    pub steps: usize,
    /// The epoch whose weights were kept.
    pub best_epoch: usize,
    /// The accuracy (balanced if training was), R² or AUC on validation, by which to choose settings.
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

/// What one test gave.
pub(super) struct Tested {
    pub verdict: Verdict,
    pub baselines: Vec<(&'static str, Metrics)>,
    pub history: History,
    /// For training, validation and test.
    pub sizes: [usize; 3],
    /// Spent on training and on the rest.
    pub seconds: [f64; 2],
}

impl NetworkReport {
    /// `seconds` is the time of all tests, which may have run side by side.
    pub(super) fn new(model: String, settings: Map<String, Value>, tests: &[Tested], seconds: f64) -> Self {
        let summary = |of: &dyn Fn(&Tested) -> &Metrics| {
            Metrics::mean_and_deviation(&Vec::from_iter(tests.iter().map(of)))
        };
        let mean = |of: fn(&Tested) -> f64| tests.iter().map(of).sum::<f64>() / tests.len() as f64;
        let ((metrics, std), [train, valid, test]) = (summary(&|test| &test.verdict.metrics), tests[0].sizes);
        let baseline = |(at, &(name, _)): (usize, &(&str, _))| Baseline {
            known_metrics: None,
            model: name.into(),
            metrics: summary(&|test| &test.baselines[at].1).0,
        };
        let training =
            seconds * mean(|test| test.seconds[0]) / mean(|test| test.seconds[0] + test.seconds[1]);
        Self {
            model,
            settings,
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
            ..Self::default()
        }
    }

    pub(super) fn with_labels(self, tests: &[Tested], classes: &IdMap) -> Self {
        let of_label = |(at, label): (usize, &str)| {
            let tested = tests.iter().filter_map(|test| test.verdict.labels.get(at)).filter(|own| own.0 > 0);
            let (counts, metrics): (Vec<usize>, Vec<_>) = tested.map(|own| (own.0, &own.1)).unzip();
            let figures = LabelFigures {
                label: label.into(),
                count: counts.iter().sum(),
                metrics: Metrics::mean_and_deviation(&metrics).0,
            };
            (figures.count > 0).then_some(figures)
        };
        Self { labels: classes.iter().enumerate().filter_map(of_label).collect(), ..self }
    }
}
