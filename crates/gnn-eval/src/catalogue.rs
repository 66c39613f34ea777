//! Figures about all users' lists together.

use serde::Serialize;

use crate::Outcome;
use crate::outcome::ratio;

/// The share of a catalogue of `items` that is recommended to anyone. `listed` names the items, by index, of
/// every user's top k; indices outside the catalogue are passed over.
pub fn coverage(listed: impl IntoIterator<Item = usize>, items: usize) -> f64 {
    let mut covered = vec![false; items];
    for item in listed.into_iter().filter(|&item| item < items) {
        covered[item] = true;
    }
    ratio(covered.iter().filter(|&&covered| covered).count() as f64, items as f64)
}

/// The held-out items whose rank lies in a range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RankBin {
    /// The first rank of the range.
    pub from: u64,
    /// The last rank of the range.
    pub to: u64,
    /// The number of held-out items.
    pub count: usize,
}

/// The ranks of all held-out items, in bins that end at 1, 2, 5, 10, 20, 50, … up to the worst rank.
pub fn rank_histogram<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Vec<RankBin> {
    let mut bins: Vec<RankBin> = Vec::new();
    for rank in outcomes.into_iter().flat_map(Outcome::ranks).map(|&rank| u64::from(rank)) {
        while bins.last().is_none_or(|last| last.to < rank) {
            let to = [1, 2, 5][bins.len() % 3] * 10u64.pow(bins.len() as u32 / 3);
            bins.push(RankBin { from: bins.last().map_or(1, |last| last.to + 1), to, count: 0 });
        }
        let bin = bins.partition_point(|bin| bin.to < rank);
        bins[bin].count += 1;
    }
    bins
}
