//! What the items' attributes say about a user and a candidate.

use std::collections::HashMap;

use gnn_graph::{Csr, Item, Pattern};

use crate::error::require;
use crate::{Error, ScorerReader, ScorerWriter};

const TENSORS: [&str; 3] = ["attributes.offsets", "attributes.items", "attributes.weights"];
/// The features of each column.
const OF_COLUMN: usize = 2;

/// The values that items have in some columns, such as their brands and categories.
#[derive(Clone, Debug)]
pub(super) struct Attributes {
    /// The values of all columns × items. An item's weights in one column sum to 1.
    by_value: Csr,
    by_item: Csr,
    /// Where each column's values end.
    ends: Vec<u32>,
    /// The share of all interactions that each value has.
    shares: Vec<f32>,
}

impl Attributes {
    /// `columns` are each items × values.
    pub fn new(columns: &[Pattern], seen: &Pattern) -> Result<Self, Error> {
        require(columns.iter().all(|column| column.rows() == seen.columns()), "an item has no attributes")?;
        let (mut entries, mut ends) = (Vec::new(), Vec::new());
        for column in columns {
            let first = ends.last().copied().unwrap_or(0);
            let weight = |item: u32| (column.span(item as usize).len() as f32).recip();
            entries.extend(column.pairs().map(|(item, value)| (first + value, item, weight(item))));
            ends.push(first + column.columns() as u32);
        }
        let shape = (ends.last().copied().unwrap_or(0) as usize, seen.columns());
        Ok(Self::of_values(Csr::from_triplets(shape, entries.into_iter())?, ends, seen))
    }

    fn of_values(by_value: Csr, ends: Vec<u32>, seen: &Pattern) -> Self {
        let users = if ends.is_empty() { Vec::new() } else { seen.column_counts() };
        let share = |value: usize| {
            let counts =
                by_value.row_entries(value).map(|(item, weight)| weight * users[item as usize] as f32);
            counts.sum::<f32>() / seen.entries().max(1) as f32
        };
        Self {
            shares: (0..by_value.rows()).map(share).collect(),
            by_item: by_value.transposed(),
            by_value,
            ends,
        }
    }

    pub fn feature_count(&self) -> usize {
        OF_COLUMN * self.ends.len()
    }

    /// For each column: how much more often than others the user has chosen a candidate's values, and their share of the user's latest
    /// items. The `history` has each item with the weight of its latest visit.
    pub fn features(&self, history: impl Iterator<Item = (u32, f32)>, items: &[Item]) -> Vec<Vec<f32>> {
        let (mut sums, mut count, mut total) = (HashMap::<u32, [f32; 2]>::new(), 0.0, 0.0);
        for (item, recency) in history {
            for (value, weight) in self.by_item.row_entries(item as usize) {
                let sum = sums.entry(value).or_default();
                *sum = [sum[0] + weight, sum[1] + weight * recency];
            }
            (count, total) = (count + 1.0, total + recency);
        }
        let mut features = vec![vec![0.0; items.len()]; self.feature_count()];
        for (at, item) in items.iter().enumerate() {
            for (value, weight) in self.by_item.row_entries(item.index()) {
                let [all, latest] = sums.get(&value).copied().unwrap_or_default();
                let first = OF_COLUMN * self.ends.partition_point(|&end| end <= value);
                features[first][at] += weight * (all + 0.5) / (count * self.shares[value as usize] + 0.5);
                features[first + 1][at] += weight * latest / total;
            }
        }
        features
    }

    pub fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        if !self.ends.is_empty() {
            file.writer.list(file.scoring.name("attributes.ends"), &self.ends[..]);
            file.sparse(TENSORS, &self.by_value);
        }
    }

    pub fn read(file: &ScorerReader) -> Result<Self, Error> {
        if !file.has("attributes.ends") {
            return Self::new(&[], file.seen());
        }
        let ends = file.archive.list::<u32>(&file.name("attributes.ends"))?.to_vec();
        require(ends.is_sorted(), "the attributes' columns are out of order")?;
        let by_value = file.sparse(TENSORS, ends.last().copied().unwrap_or(0) as usize)?;
        Ok(Self::of_values(by_value, ends, file.seen()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_have_their_worked_values() {
        // Items 0 and 1 are of one brand, item 2 is of another, and item 3 of both. Each has one user.
        let brands =
            Pattern::from_pairs((4, 2), [(0, 0), (1, 0), (2, 1), (3, 0), (3, 1)].into_iter()).unwrap();
        let seen = Pattern::from_pairs((2, 4), [(0, 0), (0, 2), (1, 1), (1, 3)].into_iter()).unwrap();
        let attributes = Attributes::new(&[brands], &seen).unwrap();
        let [first, second] = [2.5_f32, 1.5].map(|count| 1.5 / (2.0 * count / 4.0 + 0.5));
        let features = attributes.features([(0, 1.0), (2, 0.25)].into_iter(), &[Item(1), Item(3)]);
        assert_eq!(features, [[first, first.midpoint(second)], [0.8, 0.5]]);
    }
}
