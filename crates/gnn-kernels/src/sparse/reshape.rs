//! Sparse matrices from coordinates, and from parts of others.

use crate::{Csr, Pattern, SparseError, map_blocks};

/// The offsets, columns and values of some rows.
fn arrays_of<R: Iterator<Item = (u32, f32)>>(
    rows: impl Iterator<Item = R>,
) -> (Vec<usize>, Vec<u32>, Vec<f32>) {
    let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for row in rows {
        entries.extend(row);
        offsets.push(entries.0.len());
    }
    (offsets, entries.0, entries.1)
}

impl Csr {
    /// The matrix of these (row, column, value) entries (COO), which may come in any order. Repeats add up.
    pub fn from_triplets(
        shape: (usize, usize),
        entries: impl Iterator<Item = (u32, u32, f32)> + Clone + Sync,
    ) -> Result<Self, SparseError> {
        let pattern = Pattern::from_pairs(shape, entries.clone().map(|(row, column, _)| (row, column)))?;
        Ok(pattern.with_values(pattern.merge_values(entries, |sum, value| sum + value)))
    }

    /// The matrix of these rows. Panics unless each one's columns rise and are below `width`.
    pub fn from_rows<R: Iterator<Item = (u32, f32)>>(width: usize, rows: impl Iterator<Item = R>) -> Self {
        let (offsets, columns, values) = arrays_of(rows);
        Self::from_parts((offsets.len() - 1, width), offsets, columns, values).expect("the columns rise")
    }

    /// The same with each of so many rows from its number, on all threads.
    pub fn from_fn<R>((rows, width): (usize, usize), row: impl Fn(usize) -> R + Sync) -> Self
    where
        R: Iterator<Item = (u32, f32)>,
    {
        let blocks = map_blocks(0..rows, 1024, |rows| arrays_of(rows.map(&row)));
        let entries = blocks.iter().map(|block| block.1.len()).sum();
        let (mut offsets, mut columns, mut values) =
            (vec![0], Vec::with_capacity(entries), Vec::with_capacity(entries));
        for (own_offsets, own_columns, own_values) in blocks {
            offsets.extend(own_offsets[1..].iter().map(|end| columns.len() + end));
            columns.extend(own_columns);
            values.extend(own_values);
        }
        Self::from_parts((rows, width), offsets, columns, values).expect("the columns rise")
    }

    /// A row's columns and values; empty for a row past the last.
    #[inline]
    pub fn row_entries(&self, row: usize) -> impl Iterator<Item = (u32, f32)> + Clone + '_ {
        let span = self.span(row);
        self.indices()[span.clone()].iter().copied().zip(self.values()[span].iter().copied())
    }

    /// The same entries, each with the value `change(row, column, value)`.
    #[must_use]
    pub fn map_values(&self, change: impl Fn(usize, u32, f32) -> f32) -> Self {
        let mut values = Vec::with_capacity(self.entries());
        for row in 0..self.rows() {
            values.extend(self.row_entries(row).map(|(column, value)| change(row, column, value)));
        }
        self.with_values(values)
    }
}

impl<V: Clone> Csr<V> {
    /// The row, column and value of every entry (COO), in order.
    pub fn triplets(&self) -> impl Iterator<Item = (u32, u32, V)> + Clone + '_ {
        self.pairs().zip(self.values()).map(|((row, column), value)| (row, column, value.clone()))
    }

    /// The same entries in a shape that is no smaller.
    #[must_use]
    pub fn grown(&self, shape: (usize, usize)) -> Self {
        let mut offsets = self.offsets().to_vec();
        offsets.resize(shape.0 + 1, self.entries());
        Self::from_parts(shape, offsets, self.indices().into(), self.values().into())
            .expect("the shape only grows")
    }

    /// The matrix whose row i is row `rows[i]` of this one.
    pub fn select_rows(&self, rows: &[u32]) -> Result<Self, SparseError> {
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for &row in rows {
            if row as usize >= self.rows() {
                return Err(SparseError::OutOfBounds {
                    row,
                    column: 0,
                    shape: (self.rows(), self.columns()),
                });
            }
            columns.extend_from_slice(self.row(row as usize));
            values.extend_from_slice(&self.values()[self.span(row as usize)]);
            offsets.push(columns.len());
        }
        Self::from_parts((rows.len(), self.columns()), offsets, columns, values)
    }

    /// The matrix whose column j is column `columns[j]` of this one.
    pub fn select_columns(&self, columns: &[u32]) -> Result<Self, SparseError>
    where
        V: Copy + Default + Send + Sync,
    {
        if let Some(&column) = columns.iter().find(|&&column| column as usize >= self.columns()) {
            return Err(SparseError::OutOfBounds { row: 0, column, shape: (self.rows(), self.columns()) });
        }
        Ok(self.transposed().select_rows(columns)?.transposed())
    }

    /// The same entries with other values. Panics unless there is one for each.
    pub fn with_values<W>(&self, values: Vec<W>) -> Csr<W> {
        Csr::from_parts(
            (self.rows(), self.columns()),
            self.offsets().to_vec(),
            self.indices().to_vec(),
            values,
        )
        .expect("the structure is that of a valid matrix")
    }
}
