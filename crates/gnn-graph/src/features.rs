use crate::{Csr, Dense};

/// A row of numbers for each node.
#[derive(Clone, Debug, PartialEq)]
pub enum FeatureMatrix {
    /// Every number.
    Dense(Dense),
    /// Those that are not zero.
    Sparse(Csr),
}

impl FeatureMatrix {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(table) => table.rows(),
            Self::Sparse(matrix) => matrix.rows(),
        }
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        match self {
            Self::Dense(table) => table.width(),
            Self::Sparse(matrix) => matrix.columns(),
        }
    }

    /// One number.
    pub fn get(&self, row: usize, column: u32) -> f32 {
        match self {
            Self::Dense(table) => table.row(row)[column as usize],
            Self::Sparse(matrix) => matrix.position(row as u32, column).map_or(0.0, |at| matrix.values()[at]),
        }
    }

    /// The columns and values of a row's numbers that are not zero.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f32)> + Clone + '_ {
        let (columns, values) = match self {
            Self::Dense(table) => (None, table.row(row)),
            Self::Sparse(matrix) => (Some(matrix.row(row)), &matrix.values()[matrix.span(row)]),
        };
        let column = move |at: usize| columns.map_or(at as u32, |columns| columns[at]);
        values
            .iter()
            .enumerate()
            .filter(|&(_, &value)| value != 0.0)
            .map(move |(at, &value)| (column(at), value))
    }

    /// The same numbers: sparse if at most a quarter are not zero, and otherwise dense. Results then do not depend on
    /// the format that they came in.
    #[must_use]
    pub fn compact(self) -> Self {
        let (rows, width) = (self.rows(), self.width());
        let filled: usize = (0..rows).map(|row| self.row(row).count()).sum();
        let is_sparse = 4.0 * filled as f64 <= rows as f64 * width as f64;
        match &self {
            Self::Dense(_) if !is_sparse => self,
            Self::Sparse(matrix) if is_sparse && matrix.entries() == filled => self,
            _ if is_sparse => Self::Sparse(Csr::from_rows(width, (0..rows).map(|row| self.row(row)))),
            _ => {
                let mut table = Dense::zeros(rows, width);
                for row in 0..rows {
                    self.row(row).for_each(|(column, value)| table.row_mut(row)[column as usize] = value);
                }
                Self::Dense(table)
            }
        }
    }
}
