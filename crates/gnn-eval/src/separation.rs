//! How well scores tell positives from negatives.

use crate::outcome::ratio;

/// The area under the ROC curve: the chance that a positive scores above a negative, with a tie as half.
///
/// ```
/// assert_eq!(gnn_eval::auc(&[0.9, 0.4], &[0.4, 0.1]), 0.875);
/// ```
pub fn auc(positives: &[f64], negatives: &[f64]) -> f64 {
    let (mut above, mut wins) = (0.0, 0.0);
    for (hits, misses) in by_falling_score(positives, negatives) {
        wins += misses * (above + hits / 2.0);
        above += hits;
    }
    ratio(wins, positives.len() as f64 * negatives.len() as f64)
}

/// The mean over the positives of the precision among all that score at least as high.
pub fn average_precision(positives: &[f64], negatives: &[f64]) -> f64 {
    let (mut found, mut listed, mut sum) = (0.0, 0.0, 0.0);
    for (hits, misses) in by_falling_score(positives, negatives) {
        (found, listed) = (found + hits, listed + hits + misses);
        sum += hits * found / listed;
    }
    ratio(sum, positives.len() as f64)
}

/// The rank of a score among `rivals`, from 1. Each rival has a score and the number of candidates that it stands for, and a tie
/// counts as half.
///
/// ```
/// assert_eq!(gnn_eval::rank_among(0.5, [(0.9, 1.0), (0.5, 4.0), (0.1, 1.0)]), 4.0);
/// ```
pub fn rank_among(score: f64, rivals: impl IntoIterator<Item = (f64, f64)>) -> f64 {
    let ahead =
        |(rival, count): (f64, f64)| count * (f64::from(rival > score) + f64::from(rival >= score)) / 2.0;
    1.0 + rivals.into_iter().map(ahead).sum::<f64>()
}

/// The numbers of positives and negatives at each distinct score.
fn by_falling_score(positives: &[f64], negatives: &[f64]) -> Vec<(f64, f64)> {
    let marked = |is_hit: bool| move |&score: &f64| (score, is_hit);
    let mut all =
        Vec::from_iter(positives.iter().map(marked(true)).chain(negatives.iter().map(marked(false))));
    all.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
    let count = |ties: &[(f64, bool)]| {
        let hits = ties.iter().filter(|tie| tie.1).count();
        (hits as f64, (ties.len() - hits) as f64)
    };
    all.chunk_by(|one, other| one.0 == other.0).map(count).collect()
}
