//! Sparse matrices as weighted graphs.

use super::{Csr, Pattern};

impl Csr {
    /// The pattern's entries with these values, or with ones. Panics unless there is one for each.
    pub fn on(pattern: &Pattern, values: Option<Vec<f32>>) -> Self {
        pattern.with_values(values.unwrap_or_else(|| vec![1.0; pattern.entries()]))
    }

    /// The symmetric adjacency of this users × items matrix, with the users first.
    #[must_use]
    pub fn both_ways(&self) -> Self {
        let (by_item, users) = (self.transposed(), self.rows());
        let row = |node: usize| {
            let (side, row, shift) =
                if node < users { (self, node, users as u32) } else { (&by_item, node - users, 0) };
            side.row_entries(row).map(move |(column, value)| (column + shift, value))
        };
        Self::from_rows(users + self.columns(), (0..users + self.columns()).map(row))
    }

    /// The sums of the rows and of the columns.
    pub fn sums(&self) -> [Vec<f32>; 2] {
        let [mut of_rows, mut of_columns] = [self.rows(), self.columns()].map(|count| vec![0.0; count]);
        self.triplets().for_each(|(row, column, value)| {
            of_rows[row as usize] += f64::from(value);
            of_columns[column as usize] += f64::from(value);
        });
        [of_rows, of_columns].map(|sums| sums.into_iter().map(|sum| sum as f32).collect())
    }

    /// Each entry, which must be above 0, over the roots of its row's and its column's sum.
    #[must_use]
    pub fn normalised(&self) -> Self {
        let [of_rows, of_columns] =
            self.sums().map(|sums| Vec::from_iter(sums.iter().map(|sum| sum.sqrt().recip())));
        self.map_values(|row, column, value| value * (of_rows[row] * of_columns[column as usize]))
    }
}
