mod counted;
mod grouping;
mod reshape;
mod weights;

use std::ops::Range;

use grouping::{checked_row_offsets, threads_for};
pub use grouping::{group_by_row, row_offsets};
use sprs::{CompressedStorage, CsMatI};

use crate::{map_blocks, map_parts};

/// Why a sparse matrix could not be built or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SparseError {
    /// An entry lies outside the matrix.
    #[error("entry ({row}, {column}) is outside a {} × {} matrix", shape.0, shape.1)]
    OutOfBounds {
        /// The entry's row.
        row: u32,
        /// The entry's column.
        column: u32,
        /// Rows and columns of the matrix.
        shape: (usize, usize),
    },
    /// The arrays do not describe a compressed sparse row matrix.
    #[error("not a valid sparse matrix: {0}")]
    Malformed(String),
    /// A dense table does not have the size that the matrix needs.
    #[error("a table of {numbers} numbers does not have {rows} rows of {width}")]
    WrongTable {
        /// The numbers in the table.
        numbers: usize,
        /// The rows that it should have.
        rows: usize,
        /// The columns that it should have.
        width: usize,
    },
}

/// A compressed sparse row matrix with 32-bit columns, which are sorted and distinct within each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<V = f32>(CsMatI<V, u32, usize>);

/// A sparse matrix without values: a set of columns for each row.
pub type Pattern = Csr<()>;

impl<V> Csr<V> {
    /// A matrix whose row `r` holds `columns[offsets[r]..offsets[r + 1]]`, with the values at the same places.
    pub fn from_parts(
        shape: (usize, usize),
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<V>,
    ) -> Result<Self, SparseError> {
        let problem = if shape.0.max(shape.1) > u32::MAX as usize {
            "more rows or columns than 32 bits can number"
        } else if offsets.len() != shape.0 + 1 || offsets[0] != 0 || !offsets.is_sorted() {
            "the offsets do not rise from 0, with one for each row and the end"
        } else if [columns.len(), values.len()] != [offsets[shape.0]; 2] {
            "the numbers of columns and of values are not the last offset"
        } else if !rows_rise(&offsets, &columns, shape.1 as u32) {
            "a row's columns do not rise, or are outside the matrix"
        } else {
            #[allow(unsafe_code)]
            // SAFETY: the branches above have checked all that sprs's `check_compressed_structure` does. Calling that would take one
            // thread over every entry.
            return Ok(Self(unsafe {
                CsMatI::new_unchecked(CompressedStorage::CSR, shape, offsets, columns, values)
            }));
        };
        Err(SparseError::Malformed(problem.into()))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.0.cols()
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.0.nnz()
    }

    /// Where each row starts among the entries, and last where they end.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        self.0.indptr().into_raw_storage()
    }

    /// The column of every entry, row by row.
    #[inline]
    pub fn indices(&self) -> &[u32] {
        self.0.indices()
    }

    /// The value of every entry, row by row.
    #[inline]
    pub fn values(&self) -> &[V] {
        self.0.data()
    }

    /// The positions of a row's entries; empty for a row past the last.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        match self.offsets().get(row..) {
            Some(&[start, end, ..]) => start..end,
            _ => 0..0,
        }
    }

    /// The sorted columns of a row; empty for a row past the last.
    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.indices()[self.span(row)]
    }

    /// Whether an entry is stored at this place.
    pub fn contains(&self, row: u32, column: u32) -> bool {
        self.row(row as usize).binary_search(&column).is_ok()
    }

    /// Where the entry at this place stands among the entries, if there is one.
    #[inline]
    pub fn position(&self, row: u32, column: u32) -> Option<usize> {
        Some(self.span(row as usize).start + self.row(row as usize).binary_search(&column).ok()?)
    }

    /// The row and column of every entry, in order.
    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> + Clone + Sync + use<'_, V> {
        let (columns, spans) = (self.indices(), self.offsets().windows(2).zip(0..));
        spans.flat_map(|(span, row)| columns[span[0]..span[1]].iter().map(move |&column| (row, column)))
    }

    /// The number of entries in each column.
    pub fn column_counts(&self) -> Vec<u32> {
        let (columns, entries) = (self.columns(), self.entries());
        let count = |part: &[u32]| {
            let mut counts = vec![0; columns];
            part.iter().for_each(|&column| counts[column as usize] += 1);
            counts
        };
        // Each part has counts of its own, which must be few beside its entries.
        let share = entries.div_ceil(threads_for(entries / 16)).max(8 * columns).max(1);
        let add = |mut sums: Vec<u32>, counts: Vec<u32>| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            sums
        };
        let parts = map_parts(self.indices().chunks(share).collect(), count);
        parts.into_iter().reduce(add).unwrap_or_else(|| count(&[]))
    }

    /// The matrix as sprs sees it.
    pub fn as_sprs(&self) -> &CsMatI<V, u32, usize> {
        &self.0
    }
}

impl<V: Copy + Default + Send + Sync> Csr<V> {
    /// The matrix with rows and columns exchanged. Linear time.
    #[must_use]
    pub fn transposed(&self) -> Self {
        // sprs does the same on one thread, and waits for memory at nearly every entry.
        let columns = self.indices();
        let offsets = row_offsets(self.columns(), columns.iter().copied());
        let rows = group_by_row(&offsets, self.pairs().map(|(row, column)| (column, row)));
        let values = match size_of::<V>() {
            0 => self.values().to_vec(),
            _ => group_by_row(&offsets, columns.iter().copied().zip(self.values().iter().copied())),
        };
        Self::from_parts((self.columns(), self.rows()), offsets, rows, values).expect("the rows rise")
    }
}

impl<V: Clone + Default> TryFrom<CsMatI<V, u32, usize>> for Csr<V> {
    type Error = SparseError;

    fn try_from(matrix: CsMatI<V, u32, usize>) -> Result<Self, SparseError> {
        let shape = matrix.shape();
        let (offsets, columns, values) = matrix.into_csr().into_raw_storage();
        Self::from_parts(shape, offsets, columns, values)
    }
}

impl Csr {
    /// The product with a row-major table of `width` columns, vectorised and threaded. The result has the
    /// same bits at any thread count.
    pub fn multiply(&self, table: &[f32], width: usize) -> Result<Vec<f32>, SparseError> {
        if self.columns().checked_mul(width) != Some(table.len()) {
            return Err(SparseError::WrongTable { numbers: table.len(), rows: self.columns(), width });
        }
        let mut product = vec![0.0; self.rows() * width];
        crate::sparse_product(self, table, width, &mut product);
        Ok(product)
    }
}

impl Pattern {
    /// The set of the given (row, column) pairs, which may repeat and come in any order.
    pub fn from_pairs(
        shape: (usize, usize),
        pairs: impl Iterator<Item = (u32, u32)> + Clone + Sync,
    ) -> Result<Self, SparseError> {
        let outside = || first_outside(shape, pairs.clone());
        let Some((mut offsets, mut columns)) = sorted_rows(shape.0, pairs.clone()) else {
            return Err(outside().expect("a row is too large"));
        };
        drop_repeats(&mut columns, &mut offsets[1..], |_| {});
        let kept = columns.len();
        Self::from_parts(shape, offsets, columns, vec![(); kept]).map_err(|error| outside().unwrap_or(error))
    }
}

/// Whether the columns of each row rise and are below `width`.
fn rows_rise(offsets: &[usize], columns: &[u32], width: u32) -> bool {
    let rise = |rows: Range<usize>| {
        // Counting across the rows' ends vectorises, and has no branch that short rows would mispredict.
        let (start, end) = (offsets[rows.start], offsets[rows.end]);
        let (own, falls) = (&columns[start..end], |pair: &[u32]| pair[0] >= pair[1]);
        let inner_starts =
            offsets[rows.start..=rows.end].windows(2).filter(|span| start < span[0] && span[0] < span[1]);
        let between_rows = inner_starts.filter(|span| falls(&columns[span[0] - 1..])).count();
        own.windows(2).filter(|pair| falls(pair)).count() == between_rows
            && own.iter().copied().max().is_none_or(|largest| largest < width)
    };
    let (rows, blocks) = (offsets.len() - 1, 1 + (columns.len() >> 18));
    map_blocks(0..rows, rows.div_ceil(blocks).max(1), rise).into_iter().all(|rise| rise)
}

fn first_outside(shape: (usize, usize), mut pairs: impl Iterator<Item = (u32, u32)>) -> Option<SparseError> {
    let (row, column) = pairs.find(|&(row, column)| row as usize >= shape.0 || column as usize >= shape.1)?;
    Some(SparseError::OutOfBounds { row, column, shape })
}

/// The rows' offsets, and their sorted columns with any repeats. `None` unless all pairs are in so many `rows`.
fn sorted_rows(
    rows: usize,
    pairs: impl Iterator<Item = (u32, u32)> + Clone + Sync,
) -> Option<(Vec<usize>, Vec<u32>)> {
    let offsets = checked_row_offsets(rows, pairs.clone().map(|pair| pair.0))?;
    let mut columns = group_by_row(&offsets, pairs);
    sort_rows(&mut columns, 0, &offsets[1..]);
    Some((offsets, columns))
}

/// Sorts each row of `columns`, which begin at the position `start` and end at `ends`.
fn sort_rows(columns: &mut [u32], start: usize, ends: &[usize]) {
    if ends.len() > 1 && columns.len() > 1 << 14 {
        let (first_ends, second_ends) = ends.split_at(ends.len() / 2);
        let middle = first_ends[first_ends.len() - 1];
        let (first, second) = columns.split_at_mut(middle - start);
        rayon::join(|| sort_rows(first, start, first_ends), || sort_rows(second, middle, second_ends));
        return;
    }
    let mut from = start;
    for &end in ends {
        columns[from - start..end - start].sort_unstable();
        from = end;
    }
}

/// Keeps each column of a sorted row once, and moves the rows' `ends` back. `repeated` gets the new place of each that came again.
fn drop_repeats(columns: &mut Vec<u32>, ends: &mut [usize], mut repeated: impl FnMut(usize)) {
    let (mut kept, mut start) = (0, 0);
    for end in ends {
        for at in start..*end {
            if at == start || columns[at] != columns[kept - 1] {
                columns[kept] = columns[at];
                kept += 1;
            } else {
                repeated(kept - 1);
            }
        }
        start = std::mem::replace(end, kept);
    }
    columns.truncate(kept);
}
