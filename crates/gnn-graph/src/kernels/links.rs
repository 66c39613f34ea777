use std::ops::Range;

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
    /// Groups (row, target) pairs by row, by a stable counting sort.
    pub fn group(rows: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut offsets = vec![0; rows + 2];
        pairs.clone().for_each(|(row, _)| offsets[row as usize + 2] += 1);
        for row in 2..rows + 2 {
            offsets[row] += offsets[row - 1];
        }
        let mut targets = vec![0; offsets[rows + 1]];
        pairs.for_each(|(row, target)| {
            let next = &mut offsets[row as usize + 1];
            targets[*next] = target;
            *next += 1;
        });
        offsets.pop();
        Self { offsets, targets }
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
