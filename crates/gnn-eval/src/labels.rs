use crate::outcome::ratio;

/// How often each label was guessed rightly and wrongly. Labels are numbered from 0.
///
/// ```
/// let mut counts = gnn_eval::LabelCounts::default();
/// counts.add(&[0], &[0]);
/// counts.add(&[0, 1], &[0, 2]);
/// assert_eq!((counts.micro_f1(), counts.macro_f1(), counts.accuracy()), (2.0 / 3.0, 1.0 / 3.0, 0.5));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelCounts {
    /// For each label: the right predictions, and the predictions and true uses together.
    labels: Vec<(u64, u64)>,
    examples: u64,
    wholly_right: u64,
}

impl LabelCounts {
    /// Counts one example's distinct true labels and distinct predictions.
    pub fn add(&mut self, truth: &[u32], predictions: &[u32]) {
        for &label in truth.iter().chain(predictions) {
            self.labels.resize(self.labels.len().max(label as usize + 1), (0, 0));
            self.labels[label as usize].1 += 1;
        }
        let right = predictions.iter().filter(|guess| truth.contains(guess));
        right.clone().for_each(|&label| self.labels[label as usize].0 += 1);
        self.examples += 1;
        self.wholly_right += u64::from(right.count() == truth.len() && predictions.len() == truth.len());
    }

    /// 2 · right predictions / (predictions + true labels), over all labels together.
    pub fn micro_f1(&self) -> f64 {
        let (right, both) = self.labels.iter().fold((0, 0), |sum, label| (sum.0 + label.0, sum.1 + label.1));
        ratio(2.0 * right as f64, both as f64)
    }

    /// The mean of that figure for each label that is ever true or guessed.
    pub fn macro_f1(&self) -> f64 {
        let used = self.labels.iter().filter(|label| label.1 > 0);
        ratio(used.clone().map(|&(right, both)| 2.0 * right as f64 / both as f64).sum(), used.count() as f64)
    }

    /// The share of examples whose predictions are exactly their labels.
    pub fn accuracy(&self) -> f64 {
        ratio(self.wholly_right as f64, self.examples as f64)
    }
}
