//! The row of totals that a spreadsheet has below its data.

use super::{NumberFormat, Records};
use crate::Error;

/// How far rounding may have moved the totals, as a share of their size.
const TOLERANCE: f64 = 0.02;

pub(super) fn names_a_total(cell: &str) -> bool {
    let name = cell.trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

impl Records {
    /// Whether the current row is the last and is called a total. Only its other cells can tell it from an id.
    pub fn is_called_total(&mut self) -> Result<bool, Error> {
        Ok(names_a_total(self.fields.get(0)) && self.is_last()?)
    }

    /// Whether it [is called a total](Self::is_called_total), and what it has in these columns are the sums of the rows `above`.
    pub fn is_total_of(
        &mut self,
        above: &[f32],
        columns: &[usize],
        number_format: NumberFormat,
    ) -> Result<bool, Error> {
        if above.len() < 2 * columns.len() || !self.is_called_total()? {
            return Ok(false);
        }
        let (mut miss, mut size) = (0.0, 0.0);
        for (at, &column) in columns.iter().enumerate() {
            if let Some(total) = number_format.number(self.fields.get(column)) {
                let sum: f64 = above
                    .iter()
                    .skip(at)
                    .step_by(columns.len())
                    .copied()
                    .filter(|value| !value.is_nan())
                    .map(f64::from)
                    .sum();
                (miss, size) = (miss + (sum - total).abs(), size + sum.abs());
            }
        }
        Ok(miss < TOLERANCE * size)
    }
}
