//! A measure of over-smoothing, and a remedy.

use burn::tensor::Tensor;

use crate::ops::{add_row, column_means, times_row};

/// PairNorm (Zhao and Akoglu, 2020): centres the columns, and scales the table so that the mean squared length of a row
/// is 1. The mean distance between nodes then stays the same from layer to layer.
pub fn pair_norm(table: Tensor<2>) -> Tensor<2> {
    let centred = add_row(table.clone(), column_means(table).neg());
    let mean_square = column_means(centred.clone() * centred.clone()).sum_dim(1);
    // Spreading the factor in two steps keeps its gradient's sum in a fixed order at any thread count.
    let factor = (mean_square + 1e-6).sqrt().recip().expand([1, centred.dims()[1]]);
    times_row(centred, factor)
}

/// The mean cosine distance between the rows of two different nodes: 0 once all point the same way. Rows of zeros are
/// left out. It takes linear time, because the cosines of all pairs add up to the squared length of the units' sum.
pub fn smoothness(table: Tensor<2>) -> f64 {
    let (width, data) = (table.dims()[1], table.into_data());
    smoothness_of_rows(&mut bytemuck::cast_slice::<_, f32>(data.as_bytes()).chunks_exact(width), width)
}

/// The same for plain rows of this width.
pub fn smoothness_of_rows(rows: &mut dyn Iterator<Item = &[f32]>, width: usize) -> f64 {
    let (mut sum, mut count) = (vec![0.0; width], 0.0);
    for row in rows {
        let length = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        if length > 0.0 {
            sum.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value) / length);
            count += 1.0;
        }
    }
    let cosines = sum.iter().map(|value| value * value).sum::<f64>() - count;
    if count < 2.0 { 0.0 } else { (1.0 - cosines / (count * (count - 1.0))).max(0.0) }
}
