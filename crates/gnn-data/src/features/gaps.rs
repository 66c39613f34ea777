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
        let gaps = table.values().iter().filter(|value| value.is_nan()).count();
        if gaps == 0 {
            return;
        }
        let mut sums = vec![(0.0, 0.0_f64); table.width()];
        for row in table.iter() {
            for (sum, &value) in sums.iter_mut().zip(row).filter(|cell| !cell.1.is_nan()) {
                *sum = (sum.0 + f64::from(value), sum.1 + 1.0);
            }
        }
        let name = |column: usize| {
            self.names
                .as_ref()
                .map_or_else(|| format!("column {}", column + 1), |names| names[column].clone())
        };
        let fill = |row: usize| {
            let mut names = Vec::new();
            for (column, value) in table.row_mut(row).iter_mut().enumerate().filter(|cell| cell.1.is_nan()) {
                *value = (sums[column].0 / sums[column].1.max(1.0)) as f32;
                names.push(name(column));
            }
            names.join("|")
        };
        let missing = Vec::from_iter((0..self.ids.len()).map(fill));
        let kept = Vec::from_iter(0..self.attributes.as_ref().map_or(0, |table| table.columns().len()));
        self.attributes = rebuilt(self.attributes.as_ref(), &self.ids, &kept, Some(&missing));
        self.warnings.push(format!(
            "{}: each column's mean stands in for {}",
            self.source,
            counted(gaps, "missing number")
        ));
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
