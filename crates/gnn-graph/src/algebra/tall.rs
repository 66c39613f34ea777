//! Products of tables with many rows and few columns, in `f64` whatever they store. Rows are cut into blocks
//! by their number alone, so the bits do not depend on the threads.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use rand::RngExt;
use rayon::prelude::*;

use crate::{Dense, Error, Seed};
use gnn_kernels::{Lanes, PANEL, Real, update_panel};

const BLOCK: usize = 1024;

/// Uniform numbers between −`reach` and `reach`.
pub fn random_table<T: Real>(rows: usize, width: usize, reach: f64, seed: Seed) -> Dense<T> {
    let mut table = Dense::zeros(rows, width);
    table.values_mut().par_chunks_mut(BLOCK * width).enumerate().for_each(|(block, values)| {
        let mut random = seed.at(block as u64).random();
        values.fill_with(|| T::of(reach * (2.0 * random.random::<f64>() - 1.0)));
    });
    table
}

/// Lets `change` work on the table's columns, a panel at a time. It may swap the panel for another.
pub fn for_panels<T: Real>(table: &mut Dense<T>, mut change: impl FnMut(&mut Vec<Lanes<T>>)) {
    let (mut panel, width) = (Lanes::panel(table.rows()), table.width());
    for first in (0..width).step_by(PANEL) {
        let count = PANEL.min(width - first);
        update_panel(&mut panel, |row, _| {
            let mut lanes = Lanes::default();
            lanes.0[..count].copy_from_slice(&table.row(row)[first..][..count]);
            lanes
        });
        change(&mut panel);
        let rows = table.values_mut().par_chunks_mut(width).zip(&panel).with_min_len(BLOCK);
        rows.for_each(|(row, lanes)| row[first..][..count].copy_from_slice(&lanes.0[..count]));
    }
}

/// Replaces the table by its product with a square matrix, which `multiply` writes from one panel to another.
pub fn multiply_by_panels<T: Real>(
    table: &mut Dense<T>,
    mut multiply: impl FnMut(&[Lanes<T>], &mut [Lanes<T>]),
) {
    let mut product = Lanes::panel(table.rows());
    for_panels(table, |panel| {
        multiply(panel, &mut product);
        std::mem::swap(panel, &mut product);
    });
}

fn widened<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn view(values: &[f64], width: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

/// leftᵀ · right.
pub(super) fn inner_products<T: Real>(left: &Dense<T>, right: &Dense<T>) -> Mat<f64> {
    fn over<T: Real>(rows: Range<usize>, left: &Dense<T>, right: &Dense<T>) -> Mat<f64> {
        if rows.len() > BLOCK {
            let middle = rows.start.midpoint(rows.end);
            let (first, second) =
                rayon::join(|| over(rows.start..middle, left, right), || over(middle..rows.end, left, right));
            return first + second;
        }
        let block =
            |table: &Dense<T>| widened(&table.values()[rows.start * table.width()..rows.end * table.width()]);
        let mut sums = Mat::zeros(left.width(), right.width());
        let (left_block, right_block) = (block(left), block(right));
        let (left, right) = (view(&left_block, left.width()), view(&right_block, right.width()));
        matmul(sums.as_mut(), Accum::Replace, left.transpose(), right, 1.0, Par::Seq);
        sums
    }
    over(0..left.rows(), left, right)
}

fn table_of(matrix: &Mat<f64>) -> Dense<f64> {
    let mut table = Dense::zeros(matrix.nrows(), matrix.ncols());
    MatMut::from_row_major_slice_mut(table.values_mut(), matrix.nrows(), matrix.ncols()).copy_from(matrix);
    table
}

/// leftᵀ · right, as a table.
pub fn inner_product_table(left: &Dense, right: &Dense) -> Dense<f64> {
    table_of(&inner_products(left, right))
}

/// The X of `matrix` · X = `right`, for a small matrix that is symmetric and positive definite.
pub fn solve_positive(matrix: &Dense<f64>, right: &Dense<f64>) -> Result<Dense<f64>, Error> {
    let factors = view(matrix.values(), matrix.width()).llt(Side::Lower);
    let factors = factors.map_err(|_| no_solution())?;
    Ok(table_of(&factors.solve(view(right.values(), right.width()))))
}

/// The last `count` rows of the inverse of a positive definite matrix, of which only the upper triangle is read.
pub fn last_rows_of_inverse(mut matrix: Dense, count: usize) -> Result<Dense, Error> {
    let (size, first) = (matrix.rows(), matrix.rows() - count);
    // By columns, the upper triangle is the lower one.
    let mut lower = MatMut::from_column_major_slice_mut(matrix.values_mut(), size, size);
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f32>(size, Par::Seq, Default::default()));
    cholesky_in_place(
        lower.as_mut(),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    )
    .map_err(|_| no_solution())?;
    let mut rows = Dense::zeros(count, size);
    (0..count).for_each(|at| rows.row_mut(at)[first + at] = 1.0);
    let mut columns = MatMut::from_column_major_slice_mut(rows.values_mut(), size, count);
    // The zeros above the last rows stay zeros, which saves half the work.
    let corner = lower.as_ref().submatrix(first, first, count, count);
    solve_lower_triangular_in_place(corner, columns.as_mut().subrows_mut(first, count), Par::Seq);
    solve_upper_triangular_in_place(lower.as_ref().transpose(), columns, Par::Seq);
    Ok(rows)
}

fn no_solution() -> Error {
    Error::Input("the equations have no single solution".into())
}

/// `table` · `square`.
pub fn product(table: &Dense, square: &Dense<f64>) -> Dense {
    let mut product = table.clone();
    transform(&mut product, &view(square.values(), square.width()).to_owned());
    product
}

/// `table = table · by`, for a square `by`.
pub(super) fn transform<T: Real>(table: &mut Dense<T>, by: &Mat<f64>) {
    let width = table.width();
    table.values_mut().par_chunks_mut(BLOCK * width).for_each(|block| {
        let mut product = vec![0.0; block.len()];
        let out = MatMut::from_row_major_slice_mut(&mut product, block.len() / width, width);
        matmul(out, Accum::Replace, view(&widened(block), width), by.as_ref(), 1.0, Par::Seq);
        block.iter_mut().zip(product).for_each(|(to, value)| *to = T::of(value));
    });
}

/// Takes from each column of `table` its part in the span of the orthonormal `basis`.
pub fn project_out(table: &mut Dense<f64>, basis: &Dense<f64>) {
    let (parts, width) = (inner_products(basis, table), table.width());
    let blocks = table
        .values_mut()
        .par_chunks_mut(BLOCK * width)
        .zip(basis.values().par_chunks(BLOCK * basis.width()));
    blocks.for_each(|(block, basis_block)| {
        let rows = block.len() / width;
        let out = MatMut::from_row_major_slice_mut(block, rows, width);
        matmul(out, Accum::Add, view(basis_block, basis.width()), parts.as_ref(), -1.0, Par::Seq);
    });
}

/// The eigenvalues of a small symmetric matrix, falling, and their vectors as columns.
pub(super) fn decompose(matrix: &Mat<f64>) -> Result<(Vec<f64>, Mat<f64>), Error> {
    let failed = || Error::Input("the numbers overflow; scale the weights nearer to 1".into());
    let size = matrix.nrows();
    if !(0..size).all(|column| matrix.col_as_slice(column).iter().all(|value| value.is_finite())) {
        return Err(failed());
    }
    let pairs = matrix.self_adjoint_eigen(Side::Lower).map_err(|_| failed())?;
    let values = (0..size).rev().map(|at| pairs.S()[at]).collect();
    Ok((values, pairs.U().reverse_cols().to_owned()))
}

/// Makes the columns an orthonormal basis of their span, from the eigenvectors of their inner products
/// (Stathopoulos and Wu, 2002). A pass that starts from nearly dependent columns is followed by another.
pub(super) fn orthonormalise<T: Real>(table: &mut Dense<T>) -> Result<(), Error> {
    let width = table.width();
    for _ in 0..4 {
        let products = inner_products(table, table);
        let scales: Vec<f64> = (0..width).map(|at| products[(at, at)].max(1e-200).sqrt().recip()).collect();
        let cosines = Mat::from_fn(width, width, |i, j| scales[i] * products[(i, j)] * scales[j]);
        let (values, vectors) = decompose(&cosines)?;
        let stretch = |j: usize| values[j].max(1e-14).sqrt().recip();
        // A column of zeros stays one.
        let scale = |i: usize| if products[(i, i)] > 0.0 { scales[i] } else { 0.0 };
        transform(table, &Mat::from_fn(width, width, |i, j| scale(i) * vectors[(i, j)] * stretch(j)));
        // In 32 bits, a basis is as good as it gets much sooner.
        if values[width - 1] > values[0] * if size_of::<T>() == 4 { 1e-8 } else { 1e-3 } {
            break;
        }
    }
    Ok(())
}
