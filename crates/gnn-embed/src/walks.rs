use std::ops::RangeInclusive;

use gnn_graph::{Seed, Walker};

use crate::Error;

/// A number of walks from each node, of which any can be made when it is needed. None is stored.
#[derive(Clone, Debug)]
pub struct Walks<'a> {
    pub(crate) walker: Walker<'a>,
    pub(crate) starts: Vec<u32>,
    pub(crate) passes: usize,
    pub(crate) length: usize,
    seed: Seed,
}

impl<'a> Walks<'a> {
    pub(crate) const PER_NODE: RangeInclusive<usize> = 1..=1_000_000;
    pub(crate) const LENGTHS: RangeInclusive<usize> = 1..=100_000;

    /// `per_node` walks of up to `length` nodes from each of the walker's starts.
    pub fn new(walker: Walker<'a>, per_node: usize, length: usize, seed: Seed) -> Result<Self, Error> {
        Error::check_range("walks", per_node, Self::PER_NODE)?;
        Error::check_range("length", length, Self::LENGTHS)?;
        let starts = walker.starts();
        if starts.is_empty() {
            return Err(Error::Input("no edge fits the first step of the meta-path".into()));
        }
        Ok(Self { walker, starts, passes: per_node, length, seed: seed.named("walks") })
    }

    /// The same walks, but only those from these nodes.
    #[must_use]
    pub fn only_from(self, starts: Vec<u32>) -> Self {
        Self { starts, ..self }
    }

    /// With as many more walks as it takes to make up for those that dead ends cut short.
    pub(crate) fn made_up_for_dead_ends(self) -> Self {
        const SAMPLE: usize = 1000;
        const MOST_TIMES: usize = 200;
        let (mut walk, mut steps, mut walks) = (Vec::new(), 0, 0);
        for &start in self.starts.iter().step_by(self.starts.len().div_ceil(SAMPLE)) {
            self.make_from(start, 0, &mut walk);
            // A node without edges has nothing to learn.
            (steps, walks) = (steps + walk.len().saturating_sub(1), walks + usize::from(walk.len() > 1));
        }
        let times = (walks * (self.length - 1) / steps.max(1)).clamp(1, MOST_TIMES);
        Self { passes: self.passes * times, ..self }
    }

    /// The number of walks.
    pub fn count(&self) -> usize {
        self.passes * self.starts.len()
    }

    /// Replaces `walk` by the one of this number. Every start has its turn before any has its next.
    /// Panics past the last, as a slice does.
    pub fn make(&self, number: usize, walk: &mut Vec<u32>) {
        assert!(number < self.count(), "walk {number} of {}", self.count());
        self.make_from(self.starts[number % self.starts.len()], number / self.starts.len(), walk);
    }

    pub(crate) fn make_from(&self, start: u32, pass: usize, walk: &mut Vec<u32>) {
        self.walker.walk(start, self.length, self.seed.at((pass as u64) << 32 | u64::from(start)), walk);
    }
}
