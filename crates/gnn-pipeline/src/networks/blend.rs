//! The weighted mean of several learners' predictions.

use gnn_graph::{Examples, Seed, Targets};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// A blend is made of up to so many equal parts, of which a learner may have several.
const PARTS: usize = 10;
const MOST_RESAMPLES: usize = 20;
/// The resamples hold no more outputs than this in all.
const RESAMPLED_NUMBERS: usize = 100_000;
/// A smaller share is not worth keeping a learner for.
const LEAST_SHARE: f32 = 0.05;
/// What a wrong label costs beside the squared error, when shares are chosen.
const PER_MISTAKE: f64 = 2.0;
const SHARPNESSES: [f32; 9] = [1.0, 0.5, 0.7, 0.85, 1.2, 1.5, 2.0, 2.8, 4.0];

/// How a learner takes part in a blend.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Vote {
    pub share: f32,
    /// Its share on a graph, or for a node, that a transductive learner of the blend does not know.
    #[serde(default)]
    pub elsewhere: f32,
    /// What its logits are multiplied by, which mends too much or too little confidence.
    pub sharpness: f32,
}

impl Vote {
    pub const ALONE: Self = Self { share: 1.0, elsewhere: 0.0, sharpness: 1.0 };

    pub fn counts(self) -> bool {
        self.share > 0.0 || self.elsewhere > 0.0
    }

    fn expected(self, outputs: &[f32], width: usize, targets: Targets) -> Vec<f32> {
        let mut expected = Vec::from_iter(outputs.iter().map(|output| self.sharpness * output));
        expected.chunks_exact_mut(width).for_each(|row| targets.expect(row));
        expected
    }
}

/// The outputs of the blend, given each learner's in rows of `width`.
pub(super) fn blend(voters: &[(Vote, &[f32])], width: usize, targets: Targets) -> Vec<f32> {
    if let [(Vote::ALONE, outputs)] = voters {
        return outputs.to_vec();
    }
    let mut sums = vec![0.0; voters[0].1.len()];
    for &(vote, outputs) in voters.iter().filter(|voter| voter.0.share > 0.0) {
        sums.iter_mut()
            .zip(vote.expected(outputs, width, targets))
            .for_each(|(sum, value)| *sum += vote.share * value);
    }
    sums.into_iter().map(|sum| targets.output(sum)).collect()
}

/// Votes with a low [`error`] on validation, given each learner's outputs there. With few examples the best blend is partly luck, so it is
/// found for several resamples of them, and averaged (Caruana et al., 2004).
pub(super) fn choose_votes(outputs: &[Vec<f32>], examples: &Examples, seed: Seed) -> Vec<Vote> {
    let (width, targets, count) = (examples.outputs(), examples.targets, examples.valid.len());
    let loss = |rows: &[usize], per_mistake: f64, expected: &dyn Fn(usize) -> f32| {
        let mut own = vec![0.0; width];
        let of_row = |&row: &usize| {
            (row * width..).zip(&mut own).for_each(|(at, value)| *value = expected(at));
            error(examples, examples.valid[row], &own, per_mistake)
        };
        rows.iter().map(of_row).sum::<f64>()
    };
    let all = Vec::from_iter(0..count);
    let calibrated = |outputs: &Vec<f32>| {
        let votes = SHARPNESSES.map(|sharpness| Vote { share: 0.0, sharpness, ..Vote::ALONE });
        let votes = &votes[..if targets == Targets::Numeric { 1 } else { votes.len() }];
        let losses = votes
            .iter()
            .map(|vote| vote.expected(outputs, width, targets))
            .map(|own| loss(&all, 0.0, &|at| own[at]));
        let vote = votes[lowest(losses).0];
        (vote, vote.expected(outputs, width, targets))
    };
    let (mut votes, expected): (Vec<_>, Vec<_>) = outputs.iter().map(calibrated).unzip();
    let resamples = (RESAMPLED_NUMBERS / (count * width)).clamp(1, MOST_RESAMPLES);
    for mut random in (0..resamples).map(|at| seed.at(at as u64).random()) {
        let rows = if resamples > 1 {
            all.iter().map(|_| random.random_range(0..count)).collect()
        } else {
            all.clone()
        };
        // Parts are added one at a time, each the one that helps most.
        let (mut sums, mut added) = (vec![0.0; count * width], Vec::new());
        for parts in 1..=PARTS {
            let (best, reached) = lowest(
                expected
                    .iter()
                    .map(|own| loss(&rows, PER_MISTAKE, &|at| (sums[at] + own[at]) / parts as f32)),
            );
            sums.iter_mut().zip(&expected[best]).for_each(|(sum, value)| *sum += value);
            added.push((best, reached));
        }
        let parts = 1 + lowest(added.iter().map(|part| part.1)).0;
        added[..parts].iter().for_each(|part| votes[part.0].share += 1.0 / (parts * resamples) as f32);
    }
    votes.iter_mut().filter(|vote| vote.share < LEAST_SHARE).for_each(|vote| vote.share = 0.0);
    let total: f32 = votes.iter().map(|vote| vote.share).sum();
    votes.into_iter().map(|vote| Vote { share: vote.share / total, ..vote }).collect()
}

/// An example's squared error (Brier score), which unlike the cross-entropy is not swayed by one confident mistake, and a price if its
/// likeliest label is wrong.
fn error(examples: &Examples, member: u32, expected: &[f32], per_mistake: f64) -> f64 {
    let squares: f64 = expected.iter().map(|&value| f64::from(value).powi(2)).sum();
    let missed = examples
        .truth(member)
        .map(|(at, truth)| f64::from(truth) * (f64::from(truth) - 2.0 * f64::from(expected[at])));
    let is_wrong = examples.targets != Targets::Numeric
        && !examples.labels.contains(member, Targets::likeliest(expected) as u32);
    f64::from(examples.weight(member)) * (squares + missed.sum::<f64>() + per_mistake * f64::from(is_wrong))
}

/// The position and value of the first lowest.
fn lowest(values: impl Iterator<Item = f64>) -> (usize, f64) {
    values.enumerate().fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;

    #[test]
    fn errors_that_cancel_get_the_shares_that_cancel_them() {
        let labels = Pattern::from_pairs((2, 2), [(0, 0), (1, 1)].into_iter()).unwrap();
        let examples = Examples {
            numbers: &[0.0, 1.0],
            valid: &[0, 1],
            ..Examples::new(&labels, Targets::Numeric, &[])
        };
        let outputs = [vec![0.25, 1.25], vec![-0.75, 0.25], vec![5.0, -5.0]];
        let votes = choose_votes(&outputs, &examples, Seed::new(1));
        assert!((votes[0].share - 0.75).abs() < 1e-5 && votes[2].share == 0.0, "{votes:?}");
        let voters = Vec::from_iter(votes.into_iter().zip(outputs.iter().map(Vec::as_slice)));
        let blended = blend(&voters, 1, Targets::Numeric);
        assert!(blended[0].abs() + (blended[1] - 1.0).abs() < 1e-5, "{blended:?}");
    }
}
