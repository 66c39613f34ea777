//! Missing numbers. That a number is missing often tells as much as the number would, so it becomes a category.

use gnn_graph::FeatureMatrix;

use super::Features;
use crate::error::counted;
use crate::{IdMap, ItemTable};

/// The attribute that names each node's missing numbers.
pub const MISSING_VALUES: &str = "missing values";

impl Features {
    /// Replaces each NaN by the mean of its column.
    pub(super) fn fill_gaps(&mut self) {
        let FeatureMatrix::Dense(table) = &mut self.matrix else { return };
        if !table.values().iter().any(|value| value.is_nan()) {
            return;
        }
        let mut sums = vec![(0.0, 0.0_f64); table.width()];
        for row in table.iter() {
            for (sum, &value) in sums.iter_mut().zip(row).filter(|cell| !cell.1.is_nan()) {
                *sum = (sum.0 + f64::from(value), sum.1 + 1.0);
            }
        }
        for row in 0..self.ids.len() {
            for (column, value) in table.row_mut(row).iter_mut().enumerate().filter(|cell| cell.1.is_nan()) {
                *value = (sums[column].0 / sums[column].1.max(1.0)) as f32;
                self.gaps.push((row as u32, column as u32));
            }
        }
        self.note_gaps();
    }

    /// Makes the attribute that names each row's gaps, in place of any earlier one.
    pub(super) fn note_gaps(&mut self) {
        let name = |&(_, column): &(u32, u32)| {
            self.names
                .as_ref()
                .map_or_else(|| format!("column {}", column + 1), |names| names[column as usize].clone())
        };
        let mut missing = vec![String::new(); self.ids.len()];
        for own in self.gaps.chunk_by(|one, next| one.0 == next.0) {
            missing[own[0].0 as usize] = Vec::from_iter(own.iter().map(name)).join("|");
        }
        let columns = self.attributes.as_ref().map_or(&[][..], ItemTable::columns);
        let kept = Vec::from_iter((0..columns.len()).filter(|&column| columns[column] != MISSING_VALUES));
        let missing = (!self.gaps.is_empty()).then_some(&missing[..]);
        self.attributes = rebuilt(self.attributes.as_ref(), &self.ids, &kept, missing);
    }

    pub(crate) fn gaps_warning(&self) -> Option<String> {
        let gaps = counted(self.gaps.len(), "missing number");
        (!self.gaps.is_empty()).then(|| format!("{}: each column's mean stands in for {gaps}", self.source))
    }

    /// Each column's mean.
    pub(crate) fn means(&self) -> Vec<f32> {
        let (mut sums, rows) = (vec![0.0; self.matrix.width()], self.matrix.rows());
        for (column, value) in (0..rows).flat_map(|row| self.matrix.row(row)) {
            sums[column as usize] += f64::from(value);
        }
        sums.iter().map(|sum| (sum / rows.max(1) as f64) as f32).collect()
    }
}

/// The `kept` columns of a table that has a row for each of `ids`, and then the names of each one's `missing` numbers. `None` if that
/// leaves no column.
pub(super) fn rebuilt(
    table: Option<&ItemTable>,
    ids: &IdMap,
    kept: &[usize],
    missing: Option<&[String]>,
) -> Option<ItemTable> {
    let columns = || table.into_iter().flat_map(|table| kept.iter().map(move |&column| (table, column)));
    let names = columns().map(|(table, column)| table.columns()[column].clone());
    let mut rebuilt = ItemTable::new(names.chain(missing.map(|_| MISSING_VALUES.into())).collect());
    for (row, id) in (0..).zip(ids.iter()) {
        let cells = columns().map(|(table, column)| table.value(row, column));
        let cells = Vec::from_iter(cells.chain(missing.map(|names| &*names[row as usize])));
        rebuilt.push_stored(id, &cells).expect("each id is valid, and comes once");
    }
    (!rebuilt.columns().is_empty()).then_some(rebuilt)
}
