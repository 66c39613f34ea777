//! A search under way, which takes strips of items in any order.

use std::ops::Range;

use super::{CHAINS, Passed, QuantizedPrefilter, Queries, STRIP};
use crate::{Tile, TopK, prefetch};

pub(super) struct Scan<'a, H> {
    prefilter: &'a QuantizedPrefilter,
    table: &'a [f32],
    bias: &'a [f32],
    queries: &'a [&'a [f32]],
    rounded: Queries,
    hidden: H,
    best: TopK,
    passed: Vec<Passed>,
    /// The (query, item) pairs to be scored in full, whose rows are on their way to the cache.
    waiting: Vec<(u32, u32)>,
    /// With more full scores than this, scoring every item is quicker. The methods then give `None`.
    allowance: usize,
}

impl<'a, H: Fn(usize, u32) -> bool> Scan<'a, H> {
    /// `None` if a query cannot be rounded.
    pub fn new(
        prefilter: &'a QuantizedPrefilter,
        (table, bias): (&'a [f32], &'a [f32]),
        queries: &'a [&'a [f32]],
        k: usize,
        hidden: H,
    ) -> Option<Self> {
        let rounded = prefilter.round(queries)?;
        let (best, passed) = (TopK::new(queries.len(), k), vec![Passed::default(); rounded.starts.len()]);
        let (waiting, allowance) = (Vec::new(), Tile::lanes_for(queries.len()) * bias.len() / 8);
        Some(Self { prefilter, table, bias, queries, rounded, hidden, best, passed, waiting, allowance })
    }

    /// Takes in the items at these places.
    pub fn offer_span(&mut self, span: &Range<usize>) -> Option<()> {
        (span.start / STRIP..span.end.div_ceil(STRIP)).try_for_each(|strip| {
            let below = |place: usize| (1_u64 << place.saturating_sub(strip * STRIP).min(STRIP)) - 1;
            self.offer(strip, || (below(span.end) - below(span.start)) as u32)
        })
    }

    /// Takes in the items of a strip that have a bit in `wanted`.
    #[inline]
    pub fn offer(&mut self, strip: usize, wanted: impl FnOnce() -> u32) -> Option<()> {
        let QuantizedPrefilter { loops, strips, order, .. } = self.prefilter;
        let codes = self.prefilter.codes_of(strip);
        let count =
            loops.bound(codes, &strips[strip], &self.rounded, self.best.thresholds(), &mut self.passed);
        if count == 0 {
            return Some(());
        }
        let wanted = wanted();
        for &Passed { query, items } in &self.passed[..count] {
            let mut items = items & wanted;
            while items != 0 {
                let place = strip * STRIP + items.trailing_zeros() as usize;
                let item = order.get(place).map_or(place as u32, |&item| item);
                prefetch(self.row(item));
                self.waiting.push((query, item));
                items &= items - 1;
            }
        }
        if self.waiting.len() < 4 * CHAINS { Some(()) } else { self.score_waiting() }
    }

    pub fn finish(mut self) -> Option<TopK> {
        self.score_waiting().map(|()| self.best)
    }

    fn score_waiting(&mut self) -> Option<()> {
        self.allowance = self.allowance.checked_sub(self.waiting.len())?;
        for pairs in self.waiting.chunks(CHAINS) {
            for (&(query, item), score) in pairs.iter().zip(self.full_scores(pairs)) {
                // A lower item wins a tie, and may come later.
                if score >= self.best.thresholds()[query as usize] && !(self.hidden)(query as usize, item) {
                    self.best.push(query as usize, item, score);
                }
            }
        }
        self.waiting.clear();
        Some(())
    }

    /// The scores of up to [`CHAINS`] pairs.
    fn full_scores(&self, pairs: &[(u32, u32)]) -> [f32; CHAINS] {
        let unused = [self.queries[0]; CHAINS];
        let (mut starts, mut left, mut right) = ([0.0; CHAINS], unused, unused);
        for (chain, &(query, item)) in pairs.iter().enumerate() {
            starts[chain] = self.bias[item as usize];
            (left[chain], right[chain]) = (self.queries[query as usize], self.row(item));
        }
        self.prefilter.loops.dots(starts, &left, &right)
    }

    fn row(&self, item: u32) -> &'a [f32] {
        &self.table[item as usize * self.prefilter.width..][..self.prefilter.width]
    }
}
