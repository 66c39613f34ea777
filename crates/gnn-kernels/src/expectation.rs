//! The mean of a table's rows under a softmax.

use super::dense::{Start, Strided, multiply};
use super::simd::{exp_in_place, vectorised};
use super::{DotScorer, Tile};

/// For each of a block of `queries`, the mean row of `table` with weights in proportion to exp(query · row / `temperature` + that
/// row's `log_weights`). Queries and rows have at most the length 1.
pub fn softmax_means(
    queries: &[f32],
    width: usize,
    temperature: f32,
    table: &[f32],
    log_weights: &[f32],
) -> Vec<f32> {
    let (count, scaled) =
        (queries.len() / width, Vec::from_iter(queries.iter().map(|value| value / temperature)));
    let ceiling = log_weights.iter().copied().fold(f32::MIN, f32::max) + temperature.recip();
    let (lanes, bias) =
        (Tile::lanes_for(count), Vec::from_iter(log_weights.iter().map(|weight| weight - ceiling)));
    let (mut sums, mut totals) = (vec![0.0; width * lanes], vec![0.0; lanes]);
    DotScorer::new(scaled.chunks_exact(width), width).scan(table, &bias, &mut |tile| {
        vectorised!(|simd| {
            exp_in_place(simd, tile.scores);
            for row in tile.scores.chunks_exact(lanes) {
                totals.iter_mut().zip(row).for_each(|(total, weight)| *total += weight);
            }
        });
        let rows = Strided { values: &table[tile.first_item * width..], row_step: 1, inner_step: width };
        multiply(&mut sums, Start::Output, rows, tile.scores, lanes);
    });
    (0..count * width)
        .map(|at| sums[at % width * lanes + at / width] / totals[at / width].max(f32::MIN_POSITIVE))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_those_of_the_formula() {
        let circle =
            |count: usize| Vec::from_iter((0..count).flat_map(|at| [(at as f32).cos(), (at as f32).sin()]));
        let (queries, table, log_weights) =
            (circle(19), circle(200), Vec::from_iter((0..200).map(|at| (at % 3) as f32)));
        let means = softmax_means(&queries, 2, 0.2, &table, &log_weights);
        for (query, mean) in queries.chunks(2).zip(means.chunks(2)) {
            let weight = |at: usize| {
                ((query[0] * table[2 * at] + query[1] * table[2 * at + 1]) / 0.2 + log_weights[at]).exp()
            };
            let expected = |column: usize| {
                (0..200).map(|at| weight(at) * table[2 * at + column]).sum::<f32>()
                    / (0..200).map(weight).sum::<f32>()
            };
            assert!((0..2).all(|column| (mean[column] - expected(column)).abs() < 1e-4));
        }
    }
}
