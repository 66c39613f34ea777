//! The mean of a table's rows under a softmax, and gradient descent on that softmax.

use super::dense::{Start, Strided, multiply};
use super::simd::{exp_in_place, vectorised};
use super::{DotScorer, Tile, inner_product, normalise_rows};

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

/// Gradient descent on a softmax loss, for unit vectors against fixed negatives.
#[derive(Clone, Debug)]
pub struct SoftmaxDescent {
    /// The number of steps.
    pub steps: usize,
    /// The learning rate.
    pub rate: f32,
    /// What divides the inner products.
    pub temperature: f32,
    /// A row for each negative.
    pub negatives: Vec<f32>,
    /// The logarithm of each negative's weight.
    pub log_weights: Vec<f32>,
}

impl SoftmaxDescent {
    /// Moves a block of `vectors` towards their positives, and away from the negatives that they score high. The positives of each are
    /// given as a weighted sum, and the total of those weights. A vector of zeros stays.
    pub fn run(&self, vectors: &mut [f32], sums: &[f32], totals: &[f32]) {
        let width = vectors.len() / totals.len();
        for _ in 0..self.steps {
            let pushes = softmax_means(vectors, width, self.temperature, &self.negatives, &self.log_weights);
            let rows =
                vectors.chunks_mut(width).zip(sums.chunks(width)).zip(pushes.chunks(width)).zip(totals);
            for (((vector, sum), push), total) in rows {
                if vector.iter().all(|&value| value == 0.0) {
                    continue;
                }
                let slope =
                    Vec::from_iter(sum.iter().zip(push).map(|(sum, push)| sum / total.max(1e-12) - push));
                let along = inner_product(&slope, vector);
                vector
                    .iter_mut()
                    .zip(slope)
                    .for_each(|(value, slope)| *value += self.rate * (slope - along * *value));
            }
            normalise_rows(vectors, width);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_follows_the_gradient_along_the_sphere() {
        let descent = SoftmaxDescent {
            steps: 1,
            rate: 0.5,
            temperature: 1.0,
            negatives: vec![0.6, -0.8],
            log_weights: vec![0.0],
        };
        let mut vectors = [1.0, 0.0, 0.0, 0.0];
        descent.run(&mut vectors, &[0.0, 1.4, 0.0, 0.0], &[2.0, 0.0]);
        // Across the first vector, the positives pull by 0.7 and the negative pushes by 0.8, so it points at (1, 0.75).
        assert!(
            vectors.iter().zip([0.8, 0.6, 0.0, 0.0]).all(|(found, wanted)| (found - wanted).abs() < 1e-5),
            "{vectors:?}"
        );
    }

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
