//! Consumers of score tiles. Both order items by falling score, then by rising index, and pass over items
//! whose score is minus infinity or not a number.

use std::cmp::Ordering;

use super::Tile;
use super::simd::{WIDEST, load, vectorised};

/// A key that sorts numbers from the highest down, and equal ones by rising `index`, without branches.
#[inline]
pub fn falling_key(value: f32, index: u32) -> u64 {
    // Adding zero turns −0 into 0.
    let bits = (value + 0.0).to_bits();
    u64::from(if value < 0.0 { bits } else { bits ^ (u32::MAX >> 1) }) << 32 | u64::from(index)
}

/// The best `k` items of each query in a block.
#[derive(Debug)]
pub struct TopK {
    k: usize,
    /// The score that an item must beat. Items arrive in rising order, so an equal one loses.
    thresholds: Vec<f32>,
    /// Up to `2k` candidates for each query, thinned to `k` when full: constant time per candidate.
    candidates: Vec<Vec<(u32, f32)>>,
}

impl TopK {
    /// The order of (item, score) pairs in a list.
    #[inline]
    pub fn best_first(left: &(u32, f32), right: &(u32, f32)) -> Ordering {
        right.1.partial_cmp(&left.1).unwrap_or(Ordering::Equal).then(left.0.cmp(&right.0))
    }

    /// The same order for scores that are numbers, as a key.
    #[inline]
    fn place(&(item, score): &(u32, f32)) -> u64 {
        falling_key(score, item)
    }

    /// Starts with no items seen.
    pub fn new(queries: usize, k: usize) -> Self {
        let mut thresholds = vec![f32::INFINITY; Tile::lanes_for(queries)];
        if k > 0 {
            thresholds[..queries].fill(f32::NEG_INFINITY);
        }
        Self { k, thresholds, candidates: vec![Vec::new(); queries] }
    }

    /// Takes in the next items.
    pub fn offer(&mut self, tile: &Tile) {
        assert_eq!(tile.lanes, self.thresholds.len());
        vectorised!(
            |_| for (item, scores) in (tile.first_item..).zip(tile.scores.chunks_exact(tile.lanes)) {
                for (group, scores) in scores.as_chunks::<WIDEST>().0.iter().enumerate() {
                    let thresholds = &self.thresholds.as_chunks::<WIDEST>().0[group];
                    let mut any = false;
                    for lane in 0..WIDEST {
                        any |= scores[lane] > thresholds[lane];
                    }
                    if any {
                        self.admit(item as u32, group * WIDEST, scores);
                    }
                }
            }
        );
    }

    #[inline(never)]
    fn admit(&mut self, item: u32, first_query: usize, scores: &[f32; WIDEST]) {
        let thresholds = &self.thresholds[first_query..][..WIDEST];
        let mut passing =
            (0..WIDEST).fold(0u32, |bits, lane| bits | u32::from(scores[lane] > thresholds[lane]) << lane);
        while passing != 0 {
            let lane = passing.trailing_zeros() as usize;
            passing &= passing - 1;
            self.push(first_query + lane, item, scores[lane]);
        }
    }

    /// The score that an item must beat, for each lane.
    pub(super) fn thresholds(&self) -> &[f32] {
        &self.thresholds
    }

    /// Takes in an item that beats the query's threshold.
    #[inline]
    pub(super) fn push(&mut self, query: usize, item: u32, score: f32) {
        let candidates = &mut self.candidates[query];
        candidates.push((item, score));
        if candidates.len() / 2 >= self.k {
            self.thresholds[query] = candidates.select_nth_unstable_by_key(self.k - 1, Self::place).1.1;
            candidates.truncate(self.k);
        }
    }

    /// Each query's (item, score) list, best first.
    pub fn finish(mut self) -> Vec<Vec<(u32, f32)>> {
        for candidates in &mut self.candidates {
            candidates.sort_unstable_by_key(Self::place);
            candidates.truncate(self.k);
        }
        self.candidates
    }
}

/// The ranks of chosen items among all items, for each query in a block.
#[derive(Debug)]
pub struct RankCounter {
    /// For each group of [`WIDEST`] queries: their first targets, their second targets, and so on.
    groups: Vec<Vec<Targets>>,
    counts: Vec<usize>,
    /// In their place, for each query with more than [`MOST_COMPARED`] targets.
    sorted: Vec<Option<SortedTargets>>,
}

/// Past so many targets, a search among them is quicker than a comparison with each.
const MOST_COMPARED: usize = 256;

#[derive(Clone, Debug, Default)]
struct Targets {
    items: [u32; WIDEST],
    scores: [f32; WIDEST],
    ahead: [u32; WIDEST],
}

#[derive(Debug)]
struct SortedTargets {
    /// Best first, each with its place as given.
    targets: Vec<((u32, f32), usize)>,
    /// For each, the items that are ahead of it and not of the one before.
    between: Vec<u32>,
}

impl RankCounter {
    /// Starts from each query's (item, score) targets. The work follows the longest list of neighbouring
    /// queries, so blocks are best made of queries with about as many targets.
    pub fn new(targets: &[Vec<(u32, f32)>]) -> Self {
        let is_long = |targets: &Vec<(u32, f32)>| targets.len() > MOST_COMPARED;
        let compared = |targets| if is_long(targets) { 0 } else { targets.len() };
        let group = |first: usize| {
            let queries = &targets[first..targets.len().min(first + WIDEST)];
            let mut rounds = vec![Targets::default(); queries.iter().map(compared).max().unwrap_or(0)];
            for (lane, targets) in queries.iter().enumerate() {
                for (round, &target) in rounds.iter_mut().zip(targets) {
                    (round.items[lane], round.scores[lane]) = target;
                }
            }
            rounds
        };
        Self {
            groups: (0..targets.len()).step_by(WIDEST).map(group).collect(),
            counts: targets.iter().map(Vec::len).collect(),
            sorted: targets.iter().map(|own| is_long(own).then(|| SortedTargets::new(own))).collect(),
        }
    }

    /// Takes in the next items.
    pub fn offer(&mut self, tile: &Tile) {
        assert_eq!(tile.lanes, self.groups.len() * WIDEST);
        vectorised!(|simd| for (group, rounds) in self.groups.iter_mut().enumerate() {
            for targets in rounds {
                targets.count_ahead(simd, tile, group * WIDEST);
            }
        });
        for (lane, sorted) in self.sorted.iter_mut().enumerate() {
            sorted.iter_mut().for_each(|sorted| sorted.count_ahead(tile, lane));
        }
    }

    /// The rank of each target, from 1, in the order given.
    pub fn finish(self) -> Vec<Vec<u32>> {
        let ranks = |(query, &count): (usize, &usize)| match &self.sorted[query] {
            Some(sorted) => sorted.ranks(),
            None => self.groups[query / WIDEST][..count]
                .iter()
                .map(|round| round.ahead[query % WIDEST] + 1)
                .collect(),
        };
        self.counts.iter().enumerate().map(ranks).collect()
    }
}

impl SortedTargets {
    fn new(targets: &[(u32, f32)]) -> Self {
        let mut targets = Vec::from_iter(targets.iter().copied().zip(0..));
        targets.sort_unstable_by(|one, other| TopK::best_first(&one.0, &other.0));
        Self { between: vec![0; targets.len()], targets }
    }

    fn count_ahead(&mut self, tile: &Tile, lane: usize) {
        let scores = tile.scores.chunks_exact(tile.lanes).map(|scores| scores[lane]);
        for item in (tile.first_item as u32..).zip(scores).filter(|item| item.1 > f32::NEG_INFINITY) {
            let behind = self.targets.partition_point(|target| TopK::best_first(&target.0, &item).is_le());
            if let Some(count) = self.between.get_mut(behind) {
                *count += 1;
            }
        }
    }

    fn ranks(&self) -> Vec<u32> {
        let (mut ranks, mut rank) = (vec![0; self.targets.len()], 1);
        for (&(_, place), between) in self.targets.iter().zip(&self.between) {
            rank += between;
            ranks[place] = rank;
        }
        ranks
    }
}

impl Targets {
    #[inline(always)]
    fn count_ahead<S: pulp::Simd>(&mut self, simd: S, tile: &Tile, first_lane: usize) {
        let items = tile.first_item..tile.first_item + tile.scores.len() / tile.lanes;
        // An equal score is ahead only before the target, which lowering the bar by one step expresses.
        let mut bars = self.scores;
        for (lane, bar) in bars.iter_mut().enumerate() {
            let target = self.items[lane] as usize;
            if target >= items.end {
                *bar = bar.next_down();
            } else if target > items.start {
                let before =
                    tile.scores[first_lane + lane..].iter().step_by(tile.lanes).take(target - items.start);
                self.ahead[lane] += before.filter(|&score| score == bar).count() as u32;
            }
        }
        let (bars, ahead) = (S::as_simd_f32s(&bars).0, S::as_mut_simd_u32s(&mut self.ahead).0);
        for (vector, (&bar, ahead)) in bars.iter().zip(ahead).enumerate() {
            let mut count = *ahead;
            for row in tile.scores.chunks_exact(tile.lanes) {
                let [scores] = load::<S, 1>(row, first_lane + vector * S::F32_LANES);
                let one_more = simd.add_u32s(count, simd.splat_u32s(1));
                count = simd.select_u32s(simd.greater_than_f32s(scores, bar), one_more, count);
            }
            *ahead = count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_short_lists_of_targets_get_their_ranks_among_ties() {
        let score = |item: u32| if item % 50 == 1 { f32::NEG_INFINITY } else { (item * 7 % 13) as f32 };
        let every = |step| Vec::from_iter((0..1000).step_by(step).map(|item| (item, score(item))));
        let (targets, lanes) = ([every(2), every(100)], Tile::lanes_for(2));
        let mut counter = RankCounter::new(&targets);
        for first in (0..1000).step_by(100) {
            let scores = &mut Vec::from_iter((first..first + 100).flat_map(|item| vec![score(item); lanes]));
            counter.offer(&Tile { first_item: first as usize, lanes, scores });
        }
        let rank = |target: &(u32, f32)| {
            (0..1000).filter(|&item| TopK::best_first(&(item, score(item)), target).is_le()).count() as u32
        };
        assert_eq!(counter.finish(), targets.map(|targets| Vec::from_iter(targets.iter().map(rank))));
    }
}
