use gnn_eval::{Errors, LabelCounts, Metrics, auc, average_precision};
use gnn_graph::Targets;
use serde::Serialize;

use super::goal::Truth;

/// With more labels than this, they get no figures of their own.
const MOST_JUDGED: usize = 100;

/// Labels, or numbers, for each node or graph.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predictions {
    /// A row of logits, or one standardised number, for each.
    pub(super) outputs: Vec<f32>,
    /// A regression's numbers in the labels' units, for which `f32` can be too coarse.
    pub(super) estimates: Vec<f64>,
    pub(super) width: usize,
    pub(super) targets: Targets,
    /// What is added to each logit when a label is chosen; empty for nothing.
    pub(super) leanings: Vec<f32>,
}

/// How well one label is found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LabelFigures {
    /// Its name.
    pub label: String,
    /// The tested examples that have it.
    pub count: usize,
    /// `precision`, `recall`, `f1`, and `auc` and `ap` against all other labels.
    pub metrics: Metrics,
}

/// The figures of one test.
#[derive(Clone, Debug, Default)]
pub(super) struct Verdict {
    pub metrics: Metrics,
    /// Each label's examples and figures.
    pub labels: Vec<(usize, Metrics)>,
}

impl Predictions {
    /// The chosen label and, if there may be several, any other that is likelier than not, each with its probability. The chosen one
    /// is the likeliest, unless a rare one passes its threshold. Empty for a regression, and past the last node or graph.
    pub fn of(&self, example: u32) -> Vec<(u32, f32)> {
        let (probabilities, mut logits) = (self.probabilities(example), self.row(example).to_vec());
        logits.iter_mut().zip(&self.leanings).for_each(|(logit, leaning)| *logit += leaning);
        let best = Targets::likeliest(&logits);
        let is_chosen =
            |&label: &usize| label == best || (self.targets == Targets::Multiple && logits[label] > 0.0);
        let mut chosen = Vec::from_iter((0..probabilities.len()).filter(is_chosen));
        chosen.sort_by(|&one, &other| logits[other].total_cmp(&logits[one]));
        chosen.into_iter().map(|label| (label as u32, probabilities[label])).collect()
    }

    /// The probability of every label. Empty for a regression, and past the last node or graph.
    pub fn probabilities(&self, example: u32) -> Vec<f32> {
        let mut row = if self.are_numbers() { Vec::new() } else { self.row(example).to_vec() };
        if !row.is_empty() {
            self.targets.expect(&mut row);
        }
        row
    }

    /// A regression's estimate.
    pub fn value(&self, example: u32) -> Option<f64> {
        self.estimates.get(example as usize).copied()
    }

    /// Whether they are those of a regression.
    pub fn are_numbers(&self) -> bool {
        self.targets == Targets::Numeric
    }

    pub(super) fn row(&self, example: u32) -> &[f32] {
        self.outputs.chunks_exact(self.width.max(1)).nth(example as usize).unwrap_or_default()
    }

    /// Empty for a regression.
    pub(crate) fn likeliest(&self, examples: &[u32]) -> Vec<u32> {
        examples.iter().filter_map(|&example| Some(self.of(example).first()?.0)).collect()
    }

    /// Gives every example the commonest label of training, or the mean of its numbers.
    pub(super) fn constant(truth: &Truth, train: &[u32]) -> Self {
        let mut estimates = Vec::new();
        let row = if truth.targets == Targets::Numeric {
            estimates.resize(truth.labels.rows(), truth.goal(train, false).decoder.scale[0]);
            vec![0.0]
        } else {
            truth
                .uses(train)
                .into_iter()
                .map(|uses| (uses as f32 / (1 + train.len()) as f32).max(1e-30).ln())
                .collect()
        };
        Self {
            outputs: row.repeat(truth.labels.rows()),
            estimates,
            width: row.len(),
            targets: truth.targets,
            leanings: Vec::new(),
        }
    }

    /// Takes these examples' rows from another's.
    pub(super) fn adopt(&mut self, other: &Self, examples: &[u32]) {
        for &example in examples {
            self.outputs[example as usize * self.width..][..self.width].copy_from_slice(other.row(example));
            if let Some(estimate) = other.value(example) {
                self.estimates[example as usize] = estimate;
            }
        }
    }

    /// `name` turns a guess into the numbering of the true labels.
    pub(super) fn judge(&self, truth: &Truth, members: &[u32], name: impl Fn(u32) -> u32) -> Verdict {
        if members.is_empty() {
            return Verdict::default();
        } else if self.are_numbers() {
            return Verdict { metrics: self.errors(truth, members), labels: Vec::new() };
        }
        let (mut counts, mut metrics) = (LabelCounts::default(), Metrics::default());
        let guesses = Vec::from_iter(
            members
                .iter()
                .map(|&member| Vec::from_iter(self.of(member).into_iter().map(|guess| name(guess.0)))),
        );
        members
            .iter()
            .zip(&guesses)
            .for_each(|(&member, guesses)| counts.add(truth.labels.row(member as usize), guesses));
        let figures = [
            ("accuracy", counts.accuracy()),
            ("micro_f1", counts.micro_f1()),
            ("macro_f1", counts.macro_f1()),
        ];
        figures
            .into_iter()
            .skip(usize::from(self.targets == Targets::Multiple))
            .for_each(|(name, value)| metrics.set(name, value));
        if self.width > MOST_JUDGED {
            return Verdict { metrics, labels: Vec::new() };
        }

        let probabilities = Vec::from_iter(members.iter().map(|&member| self.probabilities(member)));
        let of_label = |own: usize| {
            let (label, mut scores, mut guessed) = (name(own as u32), [Vec::new(), Vec::new()], [0.0, 0.0]);
            for ((&member, guesses), probabilities) in members.iter().zip(&guesses).zip(&probabilities) {
                let side = usize::from(!truth.labels.contains(member, label));
                scores[side].push(f64::from(probabilities[own]));
                guessed[side] += f64::from(guesses.contains(&label));
            }
            (scores[0].len(), label_metrics(&scores, guessed))
        };
        let labels = Vec::from_iter((0..self.width).map(of_label));
        // Of two classes, the rarer is the one to find.
        let rarer = labels
            .iter()
            .rev()
            .min_by_key(|label| label.0)
            .filter(|_| self.width == 2 && self.targets == Targets::Single);
        for name in ["auc", "ap"] {
            let judged = rarer.map_or(&labels[..], std::slice::from_ref);
            let values = Vec::from_iter(judged.iter().filter_map(|label| label.1.get(name)));
            if !values.is_empty() {
                metrics.set(name, values.iter().sum::<f64>() / values.len() as f64);
            }
        }
        Verdict { metrics, labels }
    }

    fn errors(&self, truth: &Truth, members: &[u32]) -> Metrics {
        let errors = Errors::from_iter(
            members.iter().map(|&member| self.estimates[member as usize] - truth.number(member)),
        );
        let mean = members.iter().map(|&member| truth.number(member)).sum::<f64>() / members.len() as f64;
        let (spread, mut metrics) =
            (Errors::from_iter(members.iter().map(|&member| truth.number(member) - mean)), errors.metrics());
        if spread.rmse() > 0.0 {
            metrics.set("r2", 1.0 - (errors.rmse() / spread.rmse()).powi(2));
        }
        metrics
    }
}

/// From the probabilities that a label got where it is right and where it is wrong, and how often it was given in each case.
fn label_metrics([positives, negatives]: &[Vec<f64>; 2], [hits, false_alarms]: [f64; 2]) -> Metrics {
    let (mut metrics, count) = (Metrics::default(), positives.len() as f64);
    if !positives.is_empty() {
        metrics.set("precision", hits / (hits + false_alarms).max(1.0));
        metrics.set("recall", hits / count);
        metrics.set("f1", 2.0 * hits / (count + hits + false_alarms));
    }
    if !positives.is_empty() && !negatives.is_empty() {
        metrics.set("auc", auc(positives, negatives));
        metrics.set("ap", average_precision(positives, negatives));
    }
    metrics
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;

    #[test]
    fn a_rare_label_is_given_past_its_threshold_and_judged_by_itself() {
        // The rare label 1 has the odds 1/9, 1/3, 1/2 and 1/5, and is given above 1/4. The second and fourth examples have it.
        let outputs = [9.0_f32, 3.0, 2.0, 5.0].iter().flat_map(|odds| [odds.ln(), 0.0]).collect();
        let predictions = Predictions {
            outputs,
            estimates: Vec::new(),
            width: 2,
            targets: Targets::Single,
            leanings: vec![0.0, 4.0_f32.ln()],
        };
        let labels = Pattern::from_pairs((4, 2), (0..4).map(|example| (example, example % 2))).unwrap();
        assert_eq!(predictions.likeliest(&[0, 1, 2, 3]), [0, 1, 1, 0]);
        assert!((predictions.of(1)[0].1 - 0.25).abs() < 1e-6);
        let truth = Truth { labels: &labels, targets: Targets::Single, numbers: Vec::new() };
        let Verdict { metrics, labels } = predictions.judge(&truth, &[0, 1, 2, 3], |label| label);
        let figures = Vec::from_iter(labels[1].1.iter().map(|figure| figure.1));
        assert_eq!(figures, [0.5, 0.5, 0.5, 0.5, (1.0 / 2.0 + 2.0 / 3.0) / 2.0]);
        assert_eq!(metrics.get("ap"), labels[1].1.get("ap"));
    }
}
