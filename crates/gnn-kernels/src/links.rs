use std::ops::Range;

use crate::{group_by_row, row_offsets};

/// For each row, a list of numbers in the order given, repeats included.
///
/// It turns "add this to that row" into "sum what belongs to my row", which threads can do without
/// sharing anything, in a fixed order.
#[derive(Clone, Debug)]
pub struct Links {
    offsets: Vec<usize>,
    targets: Vec<u32>,
}

impl Links {
    /// Groups (row, target) pairs by row, by a stable counting sort. Panics unless all rows are below `rows`.
    pub fn group(rows: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone + Sync) -> Self {
        let offsets = row_offsets(rows, pairs.clone().map(|pair| pair.0));
        Self { targets: group_by_row(&offsets, pairs), offsets }
    }

    /// Where each row's targets start, and last where they end.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// All targets, row by row.
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    #[inline(always)]
    pub(super) fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    #[inline(always)]
    pub(super) fn of(&self, row: usize) -> &[u32] {
        &self.targets[self.span(row)]
    }
}
