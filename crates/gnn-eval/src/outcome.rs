use std::collections::HashSet;
use std::hash::Hash;

use crate::Metrics;

/// Where one user's held-out items stand in that user's ranking.
///
/// In the formulas, H is the number of held-out items and r₁ < r₂ < … are the ranks, from 1, of the m of them
/// that stand in the top k. A held-out item without a rank is a miss at every k. With H = 0 or k = 0 every
/// metric is 0; leave such users out of a mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    ranks: Vec<u32>,
    unranked: usize,
}

impl Outcome {
    /// From the distinct ranks of the held-out items that were ranked, and the number that were not.
    pub fn new(mut ranks: Vec<u32>, unranked: usize) -> Self {
        ranks.sort_unstable();
        Self { ranks, unranked }
    }

    /// From a list, best first, and the held-out items. An item that is named twice counts once.
    pub fn of_list<T: Eq + Hash>(list: &[T], held_out: &[T]) -> Self {
        let mut missing: HashSet<&T> = held_out.iter().collect();
        let ranks = (1..).zip(list).filter(|(_, item)| missing.remove(item)).map(|(rank, _)| rank).collect();
        Self { ranks, unranked: missing.len() }
    }

    /// The ranks of the held-out items that have one, ascending.
    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }

    /// H, the number of held-out items, ranked or not.
    pub fn held_out(&self) -> usize {
        self.ranks.len() + self.unranked
    }

    /// m / k.
    pub fn precision(&self, k: usize) -> f64 {
        ratio(self.hits(k).len() as f64, k as f64)
    }

    /// m / H.
    pub fn recall(&self, k: usize) -> f64 {
        ratio(self.hits(k).len() as f64, self.held_out() as f64)
    }

    /// Σⱼ 1 / log₂(rⱼ + 1), over the same sum for an ideal list with min(k, H) hits at the top.
    pub fn ndcg(&self, k: usize) -> f64 {
        let gain = |rank: u32| (f64::from(rank) + 1.0).log2().recip();
        let ideal = (1..).take(k.min(self.held_out())).map(gain).sum();
        ratio(self.hits(k).iter().copied().map(gain).sum(), ideal)
    }

    /// 1 if m > 0, else 0.
    pub fn hit(&self, k: usize) -> f64 {
        f64::from(u8::from(!self.hits(k).is_empty()))
    }

    /// 1 / r₁ if m > 0, else 0. Its mean over users is the MRR.
    pub fn reciprocal_rank(&self, k: usize) -> f64 {
        self.hits(k).first().map_or(0.0, |&rank| ratio(1.0, rank.into()))
    }

    /// Σⱼ (j / rⱼ) / min(k, H). Its mean over users is the MAP.
    pub fn average_precision(&self, k: usize) -> f64 {
        let precisions = (1u32..).zip(self.hits(k)).map(|(hits, &rank)| ratio(hits.into(), rank.into()));
        ratio(precisions.sum(), k.min(self.held_out()) as f64)
    }

    /// The mean over the held-out items of 2^(−(rank − 1) / `half_life`), with no cut at k.
    pub fn rank_score(&self, half_life: f64) -> f64 {
        let worth = |&rank: &u32| (-(f64::from(rank) - 1.0) / half_life).exp2();
        ratio(self.ranks.iter().map(worth).sum(), self.held_out() as f64)
    }

    /// `recall@k`, `ndcg@k`, `precision@k`, `hit@k`, `mrr@k` and `map@k` for each cutoff, then `rank_score`.
    pub fn metrics(&self, cutoffs: &[usize], half_life: f64) -> Metrics {
        Metrics::mean_over(std::iter::once(self), cutoffs, half_life)
    }

    fn hits(&self, k: usize) -> &[u32] {
        &self.ranks[..self.ranks.partition_point(|&rank| rank as usize <= k)]
    }
}

/// A share that is plain 0 when there is nothing to share; an empty float sum is −0, which prints badly.
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 || part == 0.0 { 0.0 } else { part / whole }
}
