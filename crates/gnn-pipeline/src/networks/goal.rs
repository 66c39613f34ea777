//! What learners are asked to predict, and how their outputs become predictions.

use std::str::FromStr;

use gnn_graph::{Examples, Pattern, Targets};
use serde::{Deserialize, Serialize};

use super::Predictions;
use super::splits::Split;
use crate::Error;

/// Where one class has this share of the examples, the others count as rare.
const DOMINANT: f64 = 0.85;
/// Logits that are this near to a tie count as partly right, so that a few examples do not pin the threshold.
const SOFTNESS: f32 = 0.5;

/// When every class counts equally in training. Parses from `auto`, `always` or `never`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Balance {
    /// If one class has 85% of the training examples.
    #[default]
    Auto,
    /// Whatever their sizes.
    Always,
    /// Every example counts once, and gets its likeliest label.
    Never,
}

impl FromStr for Balance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(Error::Options("choose auto, always or never".into())),
        }
    }
}

/// The labels of all nodes or graphs.
pub(super) struct Truth<'a> {
    pub labels: &'a Pattern,
    pub targets: Targets,
    /// For a regression, the number that each label is.
    pub numbers: Vec<f64>,
}

/// The labels as one training takes them: numbers with the variance 1, or classes with weights.
pub(super) struct Goal<'a> {
    labels: &'a Pattern,
    numbers: Vec<f32>,
    pub decoder: Decoder,
}

/// Undoes what a [`Goal`] did to the labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Decoder {
    pub targets: Targets,
    /// How much each class counted; empty without balancing.
    #[serde(default)]
    pub weights: Vec<f32>,
    /// An example gets the class whose probability, times this power of its weight, is largest.
    #[serde(default)]
    pub power: f32,
    /// The mean and deviation of a regression's numbers.
    #[serde(default)]
    pub scale: [f64; 2],
}

impl Truth<'_> {
    /// Whether a training on these members is balanced.
    pub fn needs(&self, balance: Balance, train: &[u32]) -> bool {
        let is_lopsided =
            || self.uses(train).into_iter().any(|uses| uses as f64 >= DOMINANT * train.len() as f64);
        self.targets == Targets::Single
            && (balance == Balance::Always || (balance == Balance::Auto && is_lopsided()))
    }

    /// How many of the members have each label.
    pub fn uses(&self, members: &[u32]) -> Vec<usize> {
        let mut uses = vec![0; self.labels.columns()];
        members
            .iter()
            .flat_map(|&member| self.labels.row(member as usize))
            .for_each(|&label| uses[label as usize] += 1);
        uses
    }

    pub fn number(&self, member: u32) -> f64 {
        self.numbers[self.labels.row(member as usize)[0] as usize]
    }

    pub fn goal(&self, train: &[u32], is_balanced: bool) -> Goal<'_> {
        let (mut decoder, count) =
            (Decoder { targets: self.targets, power: 1.0, ..Decoder::default() }, train.len() as f64);
        if is_balanced {
            let uses = self.uses(train);
            let share = count as f32 / uses.iter().filter(|&&uses| uses > 0).count() as f32;
            decoder.weights =
                uses.iter().map(|&uses| if uses == 0 { 1.0 } else { share / uses as f32 }).collect();
        } else if self.targets == Targets::Numeric {
            let mean = train.iter().map(|&member| self.number(member)).sum::<f64>() / count;
            let variance =
                train.iter().map(|&member| (self.number(member) - mean).powi(2)).sum::<f64>() / count;
            decoder.scale = [mean, if variance > 0.0 { variance.sqrt() } else { 1.0 }];
        }
        let [mean, deviation] = decoder.scale;
        Goal {
            labels: self.labels,
            numbers: self.numbers.iter().map(|number| ((number - mean) / deviation) as f32).collect(),
            decoder,
        }
    }
}

impl Goal<'_> {
    pub fn examples<'a>(&'a self, split: &'a Split) -> Examples<'a> {
        let Decoder { targets, ref weights, .. } = self.decoder;
        Examples {
            labels: self.labels,
            targets,
            numbers: &self.numbers,
            weights,
            train: &split.train,
            valid: &split.valid,
        }
    }

    /// The decoder whose thresholds give the best balanced accuracy on validation, given a row of outputs for every example.
    /// Thresholds that give all those examples one class come last.
    pub fn decoder_for(&self, outputs: &[f32], valid: &[u32]) -> Decoder {
        let weights = &self.decoder.weights;
        let label = |member: u32| self.labels.row(member as usize)[0] as usize;
        if weights.is_empty() || valid.iter().all(|&member| label(member) == label(valid[0])) {
            return self.decoder.clone();
        }
        // Weights from training would favour any class that validation happens to have more of.
        let mut uses = vec![0.0_f64; weights.len()];
        valid.iter().for_each(|&member| uses[label(member)] += 1.0);
        let fewest = uses.iter().copied().filter(|&uses| uses > 0.0).fold(f64::INFINITY, f64::min);
        let merit = |power: f32| {
            let (mut right, mut first, mut separates) = (0.0, None, false);
            for &member in valid {
                let row = outputs[member as usize * weights.len()..].iter().zip(weights);
                let mut leaning = Vec::from_iter(
                    row.map(|(logit, weight)| (logit + (power - 1.0) * weight.ln()) / SOFTNESS),
                );
                let guess = Targets::likeliest(&leaning);
                separates |= guess != *first.get_or_insert(guess);
                Targets::Single.expect(&mut leaning);
                right += f64::from(leaning[label(member)]) / uses[label(member)];
            }
            // Balanced training already aims at the power 1, so it takes evidence to leave that.
            (separates, right - 2.0 * f64::from(power - 1.0).powi(2) / fewest)
        };
        let powers = (0..=40).map(|step| step as f32 / 20.0).map(|power| (merit(power), power));
        let best = powers.max_by(|(one, _), (other, _)| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        let power = best.map_or(1.0, |best| best.1);
        Decoder { power, ..self.decoder.clone() }
    }
}

impl Decoder {
    /// From a row of `width` outputs for each example.
    pub fn predictions(&self, mut outputs: Vec<f32>, width: usize) -> Result<Predictions, Error> {
        let (logarithms, [mean, deviation]) =
            (Vec::from_iter(self.weights.iter().map(|weight| weight.ln())), self.scale);
        outputs.iter_mut().zip(logarithms.iter().cycle()).for_each(|(logit, logarithm)| *logit -= logarithm);
        let estimates = outputs.iter().filter(|_| self.targets == Targets::Numeric);
        let estimates = estimates.map(|&output| mean + deviation * f64::from(output)).collect();
        if !outputs.iter().all(|output| output.is_finite()) {
            let problem =
                "the model's outputs overflow; features or weights of edges are far larger than in training";
            return Err(gnn_graph::Error::Input(problem.into()).into());
        }
        let leanings = logarithms.iter().map(|logarithm| self.power * logarithm).collect();
        Ok(Predictions { outputs, estimates, width, targets: self.targets, leanings })
    }

    /// With two balanced classes: the rarer, and the probability above which it is given.
    pub fn threshold(&self) -> Option<(u32, f64)> {
        let [one, other] = self.weights[..] else { return None };
        Some((
            u32::from(other > one),
            f64::from(1.0 + (one / other).max(other / one).powf(self.power)).recip(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_stays_among_outputs_that_hardly_differ() {
        // One in 20 is rare. Validation has 2 or 10 of them in 100, whose logits are a little higher.
        for rare in [2, 10] {
            let is_rare = |example: u32| if example < 100 { example < 5 } else { example < 100 + rare };
            let labels = (0..200).map(|example| (example, u32::from(is_rare(example))));
            let labels = Pattern::from_pairs((200, 2), labels).unwrap();
            let truth = Truth { labels: &labels, targets: Targets::Single, numbers: Vec::new() };
            let outputs = Vec::from_iter(
                (0..200).flat_map(|example| [0.0, if is_rare(example) { 0.02 } else { -0.02 }]),
            );
            let (train, valid) = (Vec::from_iter(0..100), Vec::from_iter(100..200));
            let decoder = truth.goal(&train, true).decoder_for(&outputs, &valid);
            let guesses = decoder.predictions(outputs, 2).unwrap().likeliest(&valid);
            assert_eq!(guesses.iter().sum::<u32>(), rare);
        }
    }
}
