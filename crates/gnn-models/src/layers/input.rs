use burn::tensor::{Device, Tensor};
use gnn_graph::{Csr, Random, Seed};
use gnn_kernels::{Buffer, Mask, Pointwise};
use rand::Rng;

use super::first_rows;
use crate::ops::{self, SparseMatrix};

/// A row for each node, from a tensor or from a sparse matrix. Sparse rows are never made dense, not even for dropout.
#[derive(Clone, Debug)]
pub struct Input(Rows);

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
enum Rows {
    Dense(Tensor<2>),
    Sparse(SparseMatrix, Option<Mask>),
}

impl From<Tensor<2>> for Input {
    fn from(table: Tensor<2>) -> Self {
        Self(Rows::Dense(table))
    }
}

impl From<Csr> for Input {
    fn from(matrix: Csr) -> Self {
        Self(Rows::Sparse(SparseMatrix::new(matrix), None))
    }
}

impl Input {
    /// In training, these rows with a random share of their numbers at zero and the rest scaled up. Sparse rows keep
    /// only their latest dropout, and each attention head draws it for itself.
    #[must_use]
    pub fn dropout(self, share: f64, noise: &mut Noise) -> Self {
        Self(match self.0 {
            Rows::Dense(table) => Rows::Dense(noise.dropout(table, share)),
            Rows::Sparse(matrix, _) => Rows::Sparse(matrix, noise.mask(share)),
        })
    }

    /// The product of these rows with a matrix of weights.
    pub fn matmul(&self, weight: Tensor<2>) -> Tensor<2> {
        self.times(weight, 1)
    }

    /// The product with a table of interleaved heads.
    pub(crate) fn times(&self, weight: Tensor<2>, heads: usize) -> Tensor<2> {
        match &self.0 {
            Rows::Dense(table) => ops::product(table.clone(), weight),
            Rows::Sparse(matrix, None) => ops::sparse_product(matrix, weight),
            Rows::Sparse(matrix, Some(mask)) => ops::masked_product(matrix, *mask, heads, weight),
        }
    }

    /// The first rows of the product with `weight`.
    pub(crate) fn first_times(&self, rows: usize, weight: Tensor<2>) -> Tensor<2> {
        match self.dense() {
            Some(table) => ops::product(first_rows(table, rows), weight),
            None => first_rows(self.times(weight, 1), rows),
        }
    }

    /// `matrix` · these rows · `weight`, in the order that is less work.
    pub(crate) fn between(&self, matrix: &SparseMatrix, weight: Tensor<2>) -> Tensor<2> {
        let ([inputs, outputs], csr) = (weight.dims(), matrix.csr());
        // A sparse multiply-add costs about four dense ones.
        let work = |rows: usize, summed: usize| rows * inputs * outputs + 4 * csr.entries() * summed;
        match self.dense().filter(|_| work(csr.rows(), inputs) < work(csr.columns(), outputs)) {
            Some(table) => ops::product(ops::sparse_product(matrix, table), weight),
            None => ops::sparse_product(matrix, self.times(weight, 1)),
        }
    }

    /// The rows as a tensor, without any dropout of sparse ones.
    pub(crate) fn to_dense(&self, device: &Device) -> Tensor<2> {
        match &self.0 {
            Rows::Dense(table) => table.clone(),
            Rows::Sparse(matrix, _) => {
                let (rows, width) = (matrix.csr().rows(), matrix.csr().columns());
                let mut table = Buffer::zeros(rows * width);
                matrix
                    .csr()
                    .triplets()
                    .for_each(|(row, column, value)| table[row as usize * width + column as usize] = value);
                ops::tensor(table, [rows, width], device)
            }
        }
    }

    pub(crate) fn dense(&self) -> Option<Tensor<2>> {
        if let Rows::Dense(table) = &self.0 { Some(table.clone()) } else { None }
    }
}

/// The source of dropout in one forward pass. The same seed gives the same masks on every backend.
#[derive(Clone, Debug)]
pub struct Noise(Option<Random>);

impl Noise {
    /// For a step of training; give each step a seed of its own.
    pub fn new(seed: Seed) -> Self {
        Self(Some(seed.random()))
    }

    /// For evaluation: nothing is dropped.
    pub fn off() -> Self {
        Self(None)
    }

    /// In training, the table with a random share of its numbers at zero and the rest scaled up.
    pub fn dropout(&mut self, table: Tensor<2>, share: f64) -> Tensor<2> {
        match self.mask(share) {
            Some(mask) => ops::pointwise(Pointwise::Dropout(mask), table),
            None => table,
        }
    }

    /// An independent source.
    pub(crate) fn fork(&mut self) -> Self {
        Self(self.0.as_mut().map(|random| Seed::new(random.next_u64()).random()))
    }

    pub(crate) fn mask(&mut self, share: f64) -> Option<Mask> {
        assert!((0.0..1.0).contains(&share), "a dropout of {share} is not at least 0 and below 1");
        self.0.as_mut().filter(|_| share > 0.0).map(|random| Mask::new(share, random.next_u32()))
    }
}
