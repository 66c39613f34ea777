use crate::Error;
use gnn_kernels::scattered_zeros;

/// A row-major table of numbers, such as a vector for each node.
#[derive(Clone, PartialEq)]
pub struct Dense<T = f32> {
    values: Vec<T>,
    rows: usize,
    width: usize,
}

impl<T: Copy + Default + Send> Dense<T> {
    /// A table over `values`, which must be whole rows of `width` numbers, at least one.
    pub fn new(values: Vec<T>, width: usize) -> Result<Self, Error> {
        if width == 0 || !values.len().is_multiple_of(width) {
            return Err(Error::Input(format!("{} numbers are not whole rows of {width}", values.len())));
        }
        Ok(Self { rows: values.len() / width, values, width })
    }

    /// A table of zeros. Panics without columns.
    pub fn zeros(rows: usize, width: usize) -> Self {
        assert!(width > 0, "a table has at least one column");
        Self { values: scattered_zeros(rows * width), rows, width }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// All numbers, row by row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// All numbers, to be changed.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// One row. Panics past the last, as a slice does.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.width..][..self.width]
    }

    /// One row, to be changed.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.width..][..self.width]
    }

    /// Every row.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, T> {
        self.values.chunks_exact(self.width)
    }

    /// Drops the last columns or adds columns of zeros, in place.
    pub fn set_width(&mut self, width: usize) {
        let old = std::mem::replace(&mut self.width, width);
        if width < old {
            (0..self.rows).for_each(|row| self.values.copy_within(row * old..row * old + width, row * width));
        }
        self.values.resize(self.rows * width, T::default());
        if width > old {
            for row in (0..self.rows).rev() {
                self.values.copy_within(row * old..(row + 1) * old, row * width);
                self.row_mut(row)[old..].fill(T::default());
            }
        }
        self.values.shrink_to_fit();
    }
}

impl<T> AsRef<[T]> for Dense<T> {
    fn as_ref(&self) -> &[T] {
        &self.values
    }
}

impl<T> std::fmt::Debug for Dense<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Dense({} × {})", self.rows, self.width)
    }
}
