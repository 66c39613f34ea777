use std::time::Instant;

use faer::Mat;

use super::tall::{decompose, inner_products, orthonormalise, random_table, transform};
use crate::{Csr, Dense, Error, Seed, Watch};
use gnn_kernels::PANEL;

/// Columns beyond those wanted, which speed up the convergence of the last of them.
const OVERSAMPLING: usize = 10;

/// U√Σ for the `rank` largest singular values of a square operator, by randomised subspace iteration (Halko,
/// Martinsson and Tropp, 2011), in the memory of one table. A deadline leaves out rounds, but not the first.
///
/// `multiply(table, transposed)` replaces a table, whose width is a multiple of 16, by its product with the
/// operator or its transpose.
pub fn scaled_left_vectors(
    size: usize,
    rank: usize,
    rounds: usize,
    seed: Seed,
    watch: Watch,
    multiply: &mut dyn FnMut(&mut Dense, bool),
) -> Result<Dense, Error> {
    let mut products = 0;
    let mut multiply = |table: &mut Dense, transposed| {
        multiply(table, transposed);
        products += 1;
        (watch.progress)(f64::from(products) / (2 * rounds + 2) as f64)
    };
    let mut table = random_table(size, (rank + OVERSAMPLING).min(size).next_multiple_of(PANEL), 1.0, seed);
    for round in 1..=rounds {
        let began = Instant::now();
        multiply(&mut table, true)?;
        multiply(&mut table, false)?;
        table.set_width(table.width().min(size));
        orthonormalise(&mut table)?;
        table.set_width(table.width().next_multiple_of(PANEL));
        // The last two products cost as much as a round.
        if round < rounds && watch.lacks_time_for(2.0, began) {
            break;
        }
    }
    // The table becomes VΣ, then V/√Σ, which the operator turns into U√Σ.
    multiply(&mut table, true)?;
    principal_axes(&mut table, -0.5)?;
    multiply(&mut table, false)?;
    table.set_width(rank);
    Ok(table)
}

/// U√Σ and V√Σ for the `rank` largest singular values of a sparse matrix, by the same iteration.
pub fn factorise(matrix: &Csr, rank: usize, rounds: usize, seed: Seed) -> Result<[Dense; 2], Error> {
    let (transposed, width) = (matrix.transposed(), (rank + OVERSAMPLING).next_multiple_of(PANEL));
    let times = |matrix: &Csr, table: &Dense| Dense::new(matrix.multiply(table.values(), width)?, width);
    let mut right = random_table(matrix.columns(), width, 1.0, seed);
    for _ in 0..rounds {
        right = times(&transposed, &times(matrix, &right)?)?;
        principal_axes(&mut right, 0.0)?;
    }
    let mut left = times(matrix, &right)?;
    truncate_product(&mut left, &mut right, rank)?;
    Ok([left, right])
}

/// Replaces a table UΣVᵀ by UΣ^`power`. Directions that hold only rounding errors become zero.
pub fn principal_axes(table: &mut Dense, power: f64) -> Result<(), Error> {
    let (squares, axes) = decompose(&inner_products(table, table))?;
    let factor =
        |square: f64| if square > squares[0] * 1e-11 { square.powf((power - 1.0) / 2.0) } else { 0.0 };
    let factors: Vec<f64> = squares.iter().map(|&square| factor(square)).collect();
    transform(table, &Mat::from_fn(table.width(), table.width(), |i, j| axes[(i, j)] * factors[j]));
    Ok(())
}

/// Multiplies `table` by the `power` of the covariance of `sample`'s columns, scaled so that it would make `sample` `gain` times as large.
pub fn whiten(table: &mut Dense, sample: &Dense, power: f64, gain: f64) -> Result<(), Error> {
    let (squares, axes) = decompose(&inner_products(sample, sample))?;
    let size = |power: f64| squares.iter().map(|square| square.max(0.0).powf(power)).sum::<f64>();
    let scale = gain * (size(1.0) / size(1.0 + 2.0 * power).max(1e-300)).sqrt();
    transform(table, &(scaled_columns(&axes, &squares, power) * axes.transpose() * faer::Scale(scale)));
    Ok(())
}

/// Turns both tables alike, which keeps their inner products, until the first one's columns are orthogonal. Returns the
/// squared lengths of those.
pub fn align_with_axes(table: &mut Dense, other: &mut Dense) -> Result<Vec<f64>, Error> {
    let (squares, axes) = decompose(&inner_products(table, table))?;
    transform(table, &axes);
    transform(other, &axes);
    Ok(squares)
}

/// Cuts two equally wide tables to `width` columns, so that `left` · `right`ᵀ changes least. Each gets the roots of the product's
/// singular values.
pub fn truncate_product(left: &mut Dense, right: &mut Dense, width: usize) -> Result<(), Error> {
    let (lengths, axes) = decompose(&inner_products(right, right))?;
    let stretched = scaled_columns(&axes, &lengths, 0.5);
    let (squares, turn) = decompose(&(stretched.transpose() * inner_products(left, left) * &stretched))?;
    transform(left, &(stretched * scaled_columns(&turn, &squares, -0.25)));
    transform(right, &(scaled_columns(&axes, &lengths, -0.5) * scaled_columns(&turn, &squares, 0.25)));
    left.set_width(width);
    right.set_width(width);
    Ok(())
}

/// Each column times a power of its value. The values fall, and those that only rounding keeps from 0 give zeros.
fn scaled_columns(columns: &Mat<f64>, values: &[f64], power: f64) -> Mat<f64> {
    let scale = |&value: &f64| if value > values[0].max(0.0) * 1e-10 { value.powf(power) } else { 0.0 };
    let scales = Vec::from_iter(values.iter().map(scale));
    Mat::from_fn(columns.nrows(), columns.ncols(), |row, column| columns[(row, column)] * scales[column])
}
