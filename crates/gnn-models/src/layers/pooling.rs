use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::ops::{SparseMatrix, runs, segment_max, segment_sum, sparse_product};

/// How the rows of a graph's nodes become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Readout {
    /// Their sum.
    #[default]
    Sum,
    /// Their mean.
    Mean,
    /// The largest of each column.
    Max,
}

/// Runs of consecutive rows, such as the graphs of a batch.
#[derive(Clone, Debug)]
pub struct Segments(SparseMatrix);

impl Segments {
    /// Runs of these lengths, of which one must be above 0.
    pub fn new(sizes: &[usize]) -> Self {
        Self(runs(sizes.iter().copied()))
    }

    /// A row for each run; zeros for an empty one.
    pub fn pool(&self, readout: Readout, table: Tensor<2>) -> Tensor<2> {
        match readout {
            Readout::Sum => segment_sum(&self.0, table),
            Readout::Mean => sparse_product(&self.0, table),
            Readout::Max => segment_max(&self.0, table),
        }
    }
}
