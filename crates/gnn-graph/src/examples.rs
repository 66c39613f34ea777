//! What a supervised learner is to predict, and how its outputs are scored.

use gnn_kernels::map_blocks;

use crate::Pattern;

/// What an example has, and so what a learner's outputs mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Targets {
    /// One label, by a softmax.
    #[default]
    Single,
    /// Any number of labels, each by a logistic function.
    Multiple,
    /// A number, which the one output estimates.
    Numeric,
}

/// Nodes or graphs with known labels.
#[derive(Clone, Copy, Debug)]
pub struct Examples<'a> {
    /// The labels of every node or graph.
    pub labels: &'a Pattern,
    /// How many each may have.
    pub targets: Targets,
    /// For numeric targets, the number that each label stands for.
    pub numbers: &'a [f32],
    /// How much an example of each label counts; empty if all count once.
    pub weights: &'a [f32],
    /// Those to learn from.
    pub train: &'a [u32],
    /// Those that choose when to stop; there may be none.
    pub valid: &'a [u32],
}

impl Targets {
    /// Turns an example's outputs into its expected truth: probabilities, or the number itself.
    pub fn expect(self, outputs: &mut [f32]) {
        match self {
            Self::Single => {
                let normaliser = log_sum_exp(outputs);
                outputs.iter_mut().for_each(|logit| *logit = (f64::from(*logit) - normaliser).exp() as f32);
            }
            Self::Multiple => outputs.iter_mut().for_each(|logit| *logit = (1.0 + (-*logit).exp()).recip()),
            Self::Numeric => {}
        }
    }

    /// The output whose expected truth this is.
    pub fn output(self, expected: f32) -> f32 {
        let share = expected.clamp(1e-30, 1.0);
        match self {
            Self::Single => share.ln(),
            Self::Multiple => (share / (1.0 - share).max(1e-7)).ln(),
            Self::Numeric => expected,
        }
    }

    /// The position of the largest output. Ties go to the first.
    pub fn likeliest(outputs: &[f32]) -> usize {
        (1..outputs.len()).fold(0, |best, label| if outputs[label] > outputs[best] { label } else { best })
    }
}

impl<'a> Examples<'a> {
    /// Examples that count once each, with none for validation.
    pub fn new(labels: &'a Pattern, targets: Targets, train: &'a [u32]) -> Self {
        Self { labels, targets, numbers: &[], weights: &[], train, valid: &[] }
    }

    /// The outputs that a learner gives for each example.
    pub fn outputs(&self) -> usize {
        if self.targets == Targets::Numeric { 1 } else { self.labels.columns() }
    }

    /// How much an example counts.
    pub fn weight(&self, member: u32) -> f32 {
        let label = self.labels.row(member as usize).first();
        label.and_then(|&label| self.weights.get(label as usize)).copied().unwrap_or(1.0)
    }

    /// The outputs whose truth is not zero, with that truth.
    pub fn truth(&self, member: u32) -> impl Iterator<Item = (usize, f32)> {
        self.labels.row(member as usize).iter().map(|&label| match self.targets {
            Targets::Numeric => (0, self.numbers[label as usize]),
            _ => (label as usize, 1.0),
        })
    }

    /// An example's cross-entropy, or half its squared error, times its weight.
    pub fn loss(&self, member: u32, outputs: &[f32]) -> f64 {
        let truth = self.truth(member).map(|(at, truth)| (f64::from(outputs[at]), f64::from(truth)));
        let normaliser = match self.targets {
            Targets::Single => log_sum_exp(outputs),
            Targets::Multiple => outputs.iter().map(|&logit| log_sum_exp(&[logit, 0.0])).sum(),
            Targets::Numeric => return truth.map(|(guess, truth)| 0.5 * (guess - truth).powi(2)).sum(),
        };
        f64::from(self.weight(member)) * (normaliser - truth.map(|(logit, _)| logit).sum::<f64>())
    }

    /// Replaces an example's outputs by the derivatives of its loss.
    pub fn differentiate(&self, member: u32, outputs: &mut [f32]) {
        self.targets.expect(outputs);
        self.truth(member).for_each(|(at, truth)| outputs[at] -= truth);
        let weight = self.weight(member);
        outputs.iter_mut().for_each(|slope| *slope *= weight);
    }

    /// The mean loss of `members`, whose outputs follow each other, and their quality: the weighted share whose likeliest
    /// label is right, or for numbers of variance 1 the share of that variance that is explained.
    pub fn score(&self, members: &[u32], outputs: &[f32]) -> [f64; 2] {
        let add = |sums: [f64; 3], own: [f64; 3]| [0, 1, 2].map(|at| sums[at] + own[at]);
        let of_member = |at: usize| {
            let (member, outputs) = (members[at], &outputs[at * self.outputs()..][..self.outputs()]);
            let (weight, guess) = (f64::from(self.weight(member)), Targets::likeliest(outputs) as u32);
            [
                self.loss(member, outputs),
                if self.labels.contains(member, guess) { weight } else { 0.0 },
                weight,
            ]
        };
        let blocks = map_blocks(0..members.len(), 512, |block| block.map(of_member).fold([0.0; 3], add));
        let [loss, right, total] = blocks.into_iter().fold([0.0; 3], add);
        [
            loss / total,
            if self.targets == Targets::Numeric { 1.0 - 2.0 * loss / total } else { right / total },
        ]
    }

    /// The outputs of a learner that knows nothing but the training examples' labels.
    pub fn prior(&self) -> Vec<f32> {
        let (mut sums, mut total) = (vec![0.0; self.outputs()], 0.0);
        for &member in self.train {
            let weight = f64::from(self.weight(member));
            self.truth(member).for_each(|(at, truth)| sums[at] += weight * f64::from(truth));
            total += weight;
        }
        let output = |sum: f64| match self.targets {
            Targets::Single => ((sum + 0.5) / (total + 1.0)).ln(),
            Targets::Multiple => ((sum + 0.5) / (total - sum + 0.5)).ln(),
            Targets::Numeric => sum / total,
        };
        sums.into_iter().map(|sum| output(sum) as f32).collect()
    }
}

fn log_sum_exp(logits: &[f32]) -> f64 {
    let largest = logits[Targets::likeliest(logits)];
    f64::from(largest) + f64::from(logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_are_the_slopes_of_the_loss() {
        let labels = Pattern::from_pairs((1, 3), [(0, 1)].into_iter()).unwrap();
        for targets in [Targets::Single, Targets::Multiple, Targets::Numeric] {
            let weights: &[f32] = if targets == Targets::Single { &[1.0, 3.0, 1.0] } else { &[] };
            let examples =
                Examples { numbers: &[0.0, 2.0, 0.0], weights, ..Examples::new(&labels, targets, &[0]) };
            let outputs = &[0.3, -0.8, 1.1][..examples.outputs()];
            let mut slopes = outputs.to_vec();
            examples.differentiate(0, &mut slopes);
            for (at, slope) in slopes.into_iter().enumerate() {
                let [above, below] = [0.01, -0.01].map(|step| {
                    let mut moved = outputs.to_vec();
                    moved[at] += step;
                    examples.loss(0, &moved)
                });
                assert!(((above - below) / 0.02 - f64::from(slope)).abs() < 1e-3, "{targets:?}");
            }
        }
    }
}
