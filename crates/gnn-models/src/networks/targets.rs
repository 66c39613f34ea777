//! Labels: their loss, and the predictions that logits stand for.

use burn::tensor::activation::{log_sigmoid, log_softmax};
use burn::tensor::{Device, Tensor};
use gnn_graph::Pattern;
use gnn_kernels::Buffer;

use super::fit::ValidationScore;
use crate::ops;

/// Nodes or graphs with known labels.
#[derive(Clone, Copy, Debug)]
pub struct Examples<'a> {
    /// The labels of every node or graph.
    pub labels: &'a Pattern,
    /// How many each may have.
    pub targets: Targets,
    /// Those to learn from.
    pub train: &'a [u32],
    /// Those that choose the epoch; without any, the last one is kept.
    pub valid: &'a [u32],
}

/// How many labels an example has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Targets {
    /// One, by a softmax.
    Single,
    /// Any number, each by a logistic function.
    Multiple,
}

impl Targets {
    /// The likeliest label, and among multiple ones any other that is likelier than not, each with its probability.
    pub fn predictions(self, logits: &[f32]) -> Vec<(u32, f32)> {
        let best = likeliest(logits);
        if self == Self::Single {
            return vec![(best as u32, (f64::from(logits[best]) - log_sum_exp(logits)).exp() as f32)];
        }
        let likely = (0..).zip(logits).filter(|&(label, &logit)| logit > 0.0 || label as usize == best);
        let mut predictions =
            Vec::from_iter(likely.map(|(label, logit)| (label, (1.0 + (-logit).exp()).recip())));
        predictions.sort_by(|one, other| logits[other.0 as usize].total_cmp(&logits[one.0 as usize]));
        predictions
    }
}

impl Examples<'_> {
    /// A 1 for each label of each of `members`.
    pub(super) fn truth(&self, members: &[u32], device: &Device) -> Tensor<2> {
        let classes = self.labels.columns();
        let mut truth = Buffer::zeros(members.len() * classes);
        for (&member, row) in members.iter().zip(truth.chunks_exact_mut(classes)) {
            self.labels.row(member as usize).iter().for_each(|&label| row[label as usize] = 1.0);
        }
        ops::tensor(truth, [members.len(), classes], device)
    }

    /// The mean cross-entropy.
    pub(super) fn loss(&self, logits: Tensor<2>, truth: Tensor<2>) -> Tensor<1> {
        let likelihoods = match self.targets {
            Targets::Single => log_softmax(logits, 1) * truth,
            Targets::Multiple => log_sigmoid(logits * (truth * 2.0 - 1.0)),
        };
        // burn sums a whole large table in an order that depends on the threads.
        likelihoods.mean_dim(0).sum().neg()
    }

    /// The mean cross-entropy of `members`, and the share whose likeliest label is right.
    pub(super) fn score(&self, members: &[u32], logits: &[f32]) -> ValidationScore {
        let (mut loss, mut right) = (0.0, 0.0);
        for (&member, logits) in members.iter().zip(logits.chunks_exact(self.labels.columns())) {
            let labels = self.labels.row(member as usize);
            let normaliser = match self.targets {
                Targets::Single => log_sum_exp(logits),
                Targets::Multiple => logits.iter().map(|&logit| log_sum_exp(&[logit, 0.0])).sum(),
            };
            loss += normaliser - labels.iter().map(|&label| f64::from(logits[label as usize])).sum::<f64>();
            right += f64::from(u8::from(labels.contains(&(likeliest(logits) as u32))));
        }
        ValidationScore { loss: loss / members.len() as f64, quality: right / members.len() as f64 }
    }
}

/// Ties go to the first.
fn likeliest(logits: &[f32]) -> usize {
    (1..logits.len()).fold(0, |best, label| if logits[label] > logits[best] { label } else { best })
}

fn log_sum_exp(logits: &[f32]) -> f64 {
    let largest = logits[likeliest(logits)];
    f64::from(largest) + f64::from(logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln())
}
