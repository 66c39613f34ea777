use gnn_eval::{LabelCounts, Metrics};
use gnn_graph::{Pattern, Seed};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::Classifier;
use crate::{Dense, Error};

/// Measures how well vectors predict labels. A random share of the labelled nodes trains a [`Classifier`], and
/// each of the others is given as many of its likeliest labels as it truly has.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Probe {
    train_share: f64,
    folds: Option<usize>,
    runs: usize,
    c: f64,
    seed: Seed,
}

/// Means over the splits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ProbeReport {
    /// `micro_f1`, `macro_f1`, and `accuracy` if every node has one label.
    pub metrics: Metrics,
    /// Their standard deviations.
    pub std: Metrics,
    /// The figures of always guessing the commonest labels of the training nodes.
    #[serde(skip)]
    pub baseline: Metrics,
    /// The number of splits.
    pub evaluations: usize,
    /// The training nodes of the first split.
    pub train_nodes: usize,
    /// Its test nodes.
    pub test_nodes: usize,
}

impl Default for Probe {
    fn default() -> Self {
        Self { train_share: 0.1, folds: None, runs: 10, c: 1.0, seed: Seed::new(1) }
    }
}

impl Probe {
    /// The share of labelled nodes that train; 0.1 by default.
    pub fn train_share(self, train_share: f64) -> Self {
        Self { train_share, ..self }
    }

    /// Tests on each of so many folds and trains on the others, in place of a share.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// The number of shuffles of the nodes; 10 by default.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// The weight of the losses against the penalty; 1 by default.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// The source of the splits.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// `labels` has a row for each vector, which is empty for a node without labels.
    pub fn run(&self, vectors: &Dense, labels: &Pattern) -> Result<ProbeReport, Error> {
        if !(self.train_share > 0.0 && self.train_share < 1.0) {
            return Err(Error::setting("train_share", "must be above 0 and below 1"));
        }
        Error::check_range("runs", self.runs, 1..=1000)?;
        let mut nodes = Self::labelled(labels);
        if nodes.len() < 2 || labels.columns() < 2 {
            return Err(Error::Input(
                "a probe needs at least two labelled nodes and two different labels".into(),
            ));
        }
        Error::check_range("folds", self.folds.unwrap_or(2), 2..=nodes.len().min(255))?;
        let count = nodes.len();
        let tested: Vec<_> = match self.folds {
            Some(folds) => (0..folds).map(|fold| fold * count / folds..(fold + 1) * count / folds).collect(),
            None => std::iter::once(
                ((self.train_share * count as f64).round() as usize).clamp(1, count - 1)..count,
            )
            .collect(),
        };
        let mut results = Vec::new();
        for run in 0..self.runs {
            nodes.shuffle(&mut self.seed.named("probe").at(run as u64).random());
            for test in &tested {
                let train = [&nodes[..test.start], &nodes[test.end..]].concat();
                results.push(self.judge(vectors, labels, &train, &nodes[test.clone()])?);
            }
        }
        let [(metrics, std), (baseline, _)] = [0, 1].map(|which| {
            Metrics::mean_and_deviation(&Vec::from_iter(results.iter().map(|pair| &pair[which])))
        });
        let (evaluations, test_nodes) = (results.len(), tested[0].len());
        Ok(ProbeReport { metrics, std, baseline, evaluations, train_nodes: count - test_nodes, test_nodes })
    }

    /// The classifier that learns from every labelled node.
    pub fn fit_all(&self, vectors: &Dense, labels: &Pattern) -> Result<Classifier, Error> {
        Classifier::fit(vectors, labels, &Self::labelled(labels), self.c)
    }

    fn labelled(labels: &Pattern) -> Vec<u32> {
        (0..labels.rows() as u32).filter(|&node| !labels.row(node as usize).is_empty()).collect()
    }

    /// The figures of the classifier, and of the baseline.
    fn judge(
        &self,
        vectors: &Dense,
        labels: &Pattern,
        train: &[u32],
        test: &[u32],
    ) -> Result<[Metrics; 2], Error> {
        let classifier = Classifier::fit(vectors, labels, train, self.c)?;
        let guess = |&node: &u32| {
            let ranked = classifier.ranked(vectors.row(node as usize));
            Vec::from_iter(ranked[..labels.row(node as usize).len()].iter().map(|&(label, _)| label))
        };
        let predictions: Vec<Vec<u32>> = test.par_iter().map(guess).collect();
        let uses = labels.select_rows(train)?.column_counts();
        let mut commonest: Vec<u32> = (0..labels.columns() as u32).collect();
        commonest.sort_by_key(|&label| std::cmp::Reverse(uses[label as usize]));

        let [mut model, mut baseline] = [LabelCounts::default(), LabelCounts::default()];
        for (&node, guess) in test.iter().zip(&predictions) {
            model.add(labels.row(node as usize), guess);
            baseline.add(labels.row(node as usize), &commonest[..guess.len()]);
        }
        let is_single = (0..labels.rows()).all(|node| labels.row(node).len() <= 1);
        Ok([model, baseline].map(|counts| {
            let mut metrics = Metrics::default();
            metrics.set("micro_f1", counts.micro_f1());
            metrics.set("macro_f1", counts.macro_f1());
            if is_single {
                metrics.set("accuracy", counts.accuracy());
            }
            metrics
        }))
    }
}
