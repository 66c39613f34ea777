//! Operations on whole rows, as sparse products, which are threaded and add up in a fixed order.

use burn::tensor::Tensor;
use gnn_graph::Csr;

use super::{SparseMatrix, edge_dots, sparse_product, weighted_product};

/// The matrix that picks these rows, of which there must be one, from a table of `rows`.
pub fn selection(rows: usize, chosen: impl Iterator<Item = u32>) -> SparseMatrix {
    SparseMatrix::new(Csr::from_rows(rows, chosen.map(|row| std::iter::once((row, 1.0)))))
}

/// These rows of the table.
pub fn select(table: Tensor<2>, chosen: impl Iterator<Item = u32>) -> Tensor<2> {
    sparse_product(&selection(table.dims()[0], chosen), table)
}

/// The matrix with a row for each of `sizes`, which takes the mean of so many consecutive columns.
pub(crate) fn runs(sizes: impl Iterator<Item = usize> + Clone) -> SparseMatrix {
    let mut end = 0;
    let run = |size: usize| {
        end += size;
        (end - size..end).map(move |column| (column as u32, 1.0 / size as f32))
    };
    SparseMatrix::new(Csr::from_rows(sizes.clone().sum(), sizes.map(run)))
}

/// Square number `at` of those that stand one above the other.
pub(crate) fn square(squares: &Tensor<2>, at: usize) -> Tensor<2> {
    squares.clone().narrow(0, at * squares.dims()[1], squares.dims()[1])
}

fn identity(table: &Tensor<2>) -> SparseMatrix {
    selection(table.dims()[0], 0..table.dims()[0] as u32)
}

/// Each row's squared length, as a column.
pub fn squared_lengths(table: Tensor<2>) -> Tensor<2> {
    edge_dots(&identity(&table), 1, table.clone(), table)
}

/// Each row at the length 1. A row of zeros stays one.
pub fn unit_rows(table: Tensor<2>) -> Tensor<2> {
    let identity = identity(&table);
    let squares = edge_dots(&identity, 1, table.clone(), table.clone());
    weighted_product(&identity, (squares + 1e-20).sqrt().recip(), table)
}
