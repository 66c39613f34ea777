//! Sparse matrices from coordinates, and from parts of others.

use crate::memory::ask_for_huge_pages;
use crate::{Csr, Pattern, SparseError, map_blocks, map_parts};

/// The rows in a task.
const BLOCK: usize = 1024;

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
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for row in rows {
            entries.extend(row);
            offsets.push(entries.0.len());
        }
        let (columns, values) = entries;
        Self::from_parts((offsets.len() - 1, width), offsets, columns, values).expect("the columns rise")
    }

    /// The same with each of so many rows from its number, on all threads.
    pub fn from_fn<R>((rows, width): (usize, usize), row: impl Fn(usize) -> R + Sync) -> Self
    where
        R: Iterator<Item = (u32, f32)>,
    {
        let blocks = map_blocks(0..rows, BLOCK, |rows| {
            let mut entries = Vec::new();
            let lengths = rows.map(|at| {
                let start = entries.len();
                entries.extend(row(at));
                entries.len() - start
            });
            (Vec::from_iter(lengths), entries)
        });
        let (lengths, runs): (Vec<_>, _) = blocks.into_iter().unzip();
        Self::of_runs(width, lengths.concat(), runs, 1)
    }

    /// The same for rows that are at hand.
    pub fn from_lists(width: usize, rows: Vec<Vec<(u32, f32)>>) -> Self {
        Self::of_runs(width, rows.iter().map(Vec::len).collect(), rows, BLOCK)
    }

    /// From the rows' lengths, and their entries in runs, of which a thread copies so many `together`. Most of the time goes to
    /// touching new memory.
    fn of_runs(width: usize, lengths: Vec<usize>, mut runs: Vec<Vec<(u32, f32)>>, together: usize) -> Self {
        let mut offsets = [vec![0], lengths].concat();
        (1..offsets.len()).for_each(|row| offsets[row] += offsets[row - 1]);
        let (rows, entries) = (offsets.len() - 1, offsets[offsets.len() - 1]);
        let (mut columns, mut values) = (vec![0; entries], vec![0.0; entries]);
        ask_for_huge_pages(&mut columns);
        ask_for_huge_pages(&mut values);
        let mut rest = (&mut columns[..], &mut values[..]);
        let parts = runs.chunks_mut(together).filter_map(|runs| {
            let count = runs.iter().map(Vec::len).sum();
            Some((runs, rest.0.split_off_mut(..count)?, rest.1.split_off_mut(..count)?))
        });
        map_parts(parts.collect(), |(runs, columns, values)| {
            let mut places = columns.iter_mut().zip(values);
            for run in runs.iter_mut().map(std::mem::take) {
                run.into_iter().zip(&mut places).for_each(|(entry, place)| (*place.0, *place.1) = entry);
            }
        });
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
