//! Sums down the columns of a tall table, and the operations whose gradients are such sums.
//!
//! On a GPU, burn gives each column one thread. That is slow, and software Vulkan ends its loop after 65,535 rows, which gives a wrong
//! sum. These take a tall table in stages there, and are burn's own operations elsewhere.

use burn::tensor::{Device, Tensor};

/// Each stage leaves one row for so many.
const RUN: usize = 256;
const TALL: usize = 4096;

/// For a table, or a stack of them.
pub(super) fn needs_stages<const D: usize>(table: &Tensor<D>) -> bool {
    table.dims()[D - 2] > TALL && is_on_gpu(&table.device())
}

#[cfg(feature = "wgpu")]
pub(crate) fn is_on_gpu(device: &Device) -> bool {
    matches!(device.clone().inner().as_dispatch(), burn::backend::DispatchDevice::Cube(_))
}

#[cfg(not(feature = "wgpu"))]
pub(crate) fn is_on_gpu(_: &Device) -> bool {
    false
}

/// The sum of all rows, as a row.
pub fn column_sums(table: Tensor<2>) -> Tensor<2> {
    if !needs_stages(&table) {
        return table.sum_dim(0);
    }
    let [rows, width] = table.dims();
    // At least one row is left over, since a tensor cannot be empty.
    let runs = (rows - 1) / RUN;
    let sums = table.clone().narrow(0, 0, RUN * runs).reshape([RUN, runs * width]).sum_dim(0);
    column_sums(Tensor::cat(
        vec![sums.reshape([runs, width]), table.narrow(0, RUN * runs, rows - RUN * runs)],
        0,
    ))
}

/// The mean of all rows, as a row.
pub fn column_means(table: Tensor<2>) -> Tensor<2> {
    let rows = table.dims()[0] as f32;
    if needs_stages(&table) { column_sums(table) / rows } else { table.mean_dim(0) }
}

/// `row` added to each row of the table.
pub fn add_row(table: Tensor<2>, row: Tensor<2>) -> Tensor<2> {
    let row = for_each_row(&table, row);
    table + row
}

/// Each row of the table times `row`, number by number.
pub fn times_row(table: Tensor<2>, row: Tensor<2>) -> Tensor<2> {
    let row = for_each_row(&table, row);
    table * row
}

/// For a stack of tables, each one's own row of `rows` added to each of its rows.
pub fn add_rows(tables: Tensor<3>, rows: Tensor<3>) -> Tensor<3> {
    let [count, height, width] = tables.dims();
    if !needs_stages(&tables) {
        return tables + rows;
    }
    tables
        + repeated(rows.reshape([1, count * width]), height).reshape([height, count, width]).swap_dims(0, 1)
}

/// `row` in a shape that broadcasts to the table's rows. Each stage of spreading it is one of summing its gradient.
fn for_each_row(table: &Tensor<2>, row: Tensor<2>) -> Tensor<2> {
    if needs_stages(table) { repeated(row, table.dims()[0]) } else { row }
}

fn repeated(row: Tensor<2>, rows: usize) -> Tensor<2> {
    let (width, runs) = (row.dims()[1], rows.div_ceil(RUN));
    if rows <= TALL {
        return row.expand([rows, width]);
    }
    let block = repeated(row, runs).reshape([1, runs * width]);
    block.expand([RUN, runs * width]).reshape([RUN * runs, width]).narrow(0, 0, rows)
}
