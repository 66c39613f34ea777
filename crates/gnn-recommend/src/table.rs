use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use gnn_graph::{Item, Pattern, User};

use crate::error::require;
use crate::{DotProduct, Error, Ranked};

/// Numbers on a GPU, which come to main memory when they are first read.
pub trait DeviceMemory: AsRef<[f32]> + Any + Send + Sync {
    /// For a model with these item vectors, each user's best `k` items and the ranks of the given ones, among those that are not
    /// `hidden`. `None` leaves that to the CPU.
    fn rank(
        &self,
        model: &DotProduct,
        hidden: Option<&Pattern>,
        cases: &[(User, &[Item])],
        k: usize,
    ) -> Option<Result<Vec<Ranked>, String>>;
}

/// A dense, row-major, immutable table of numbers. Clones share the memory, which may be that of a model file.
#[derive(Clone)]
pub struct Table {
    memory: Arc<dyn AsRef<[f32]> + Send + Sync>,
    device: Option<Arc<dyn DeviceMemory>>,
    start: usize,
    rows: usize,
    width: usize,
}

impl Table {
    /// A table over `values`, such as a `Vec<f32>`, which must hold `rows` × `width` numbers.
    pub fn new(
        values: impl AsRef<[f32]> + Send + Sync + 'static,
        rows: usize,
        width: usize,
    ) -> Result<Self, Error> {
        require(
            rows.checked_mul(width) == Some(values.as_ref().len()),
            "a table's numbers do not fill its shape",
        )?;
        Ok(Self { memory: Arc::new(values), device: None, start: 0, rows, width })
    }

    /// The same without reading the numbers.
    pub fn on_device(values: impl DeviceMemory, rows: usize, width: usize) -> Self {
        let memory = Arc::new(values);
        Self { device: Some(memory.clone()), memory, start: 0, rows, width }
    }

    /// The memory of such a table, and the row of that at which it starts.
    pub fn device_memory(&self) -> Option<(&dyn DeviceMemory, usize)> {
        Some((self.device.as_deref()?, self.start / self.width))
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
    pub fn values(&self) -> &[f32] {
        &(*self.memory).as_ref()[self.start..][..self.rows * self.width]
    }

    /// One row. Panics past the last, as a slice does.
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.width..][..self.width]
    }

    /// A copy with so many rows in all, of which the further ones are `row`.
    pub(crate) fn grown(&self, rows: usize, row: &[f32]) -> Self {
        let values = [self.values(), &row.repeat(rows - self.rows)].concat();
        Self::new(values, rows, self.width).expect("the row is as wide as the others")
    }

    /// A copy of these rows, one after another.
    pub(crate) fn gathered(&self, rows: impl Iterator<Item = usize>) -> Vec<f32> {
        Vec::from_iter(rows.map(|row| self.row(row))).concat()
    }

    /// Some rows, without a copy. Panics past the last, as a slice does.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        assert!(rows.end <= self.rows, "rows {rows:?} of a table of {}", self.rows);
        Self { start: self.start + rows.start * self.width, rows: rows.len(), ..self.clone() }
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        (self.rows, self.width, self.values()) == (other.rows, other.width, other.values())
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Table({} × {})", self.rows, self.width)
    }
}
