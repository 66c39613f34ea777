//! How strongly two vectors count as neighbours.

use gnn_graph::Dense;
use rayon::prelude::*;

/// Each row's pᵢⱼ = (pⱼ|ᵢ + pᵢ|ⱼ) / 2n, by rising j. They sum to 1 over all rows.
pub(super) struct Affinities(pub Vec<Vec<(usize, f32)>>);

impl Affinities {
    /// There must be two rows.
    pub fn new(vectors: &Dense, perplexity: f64) -> Self {
        let count = vectors.rows();
        let of_row = |row: usize| {
            let square = |other: usize| {
                let pairs = vectors.row(row).iter().zip(vectors.row(other));
                pairs.map(|(&one, &other)| (f64::from(one) - f64::from(other)).powi(2)).sum::<f64>()
            };
            // Among equally near rows, each prefers those that follow it, so that copies do not all choose the same few.
            let mut others =
                Vec::from_iter((row + 1..count).chain(0..row).map(|other| (other, square(other))));
            others.sort_by(|one, other| one.1.total_cmp(&other.1));
            let (nearest, squares): (Vec<_>, Vec<_>) =
                others.into_iter().take((3.0 * perplexity) as usize).unzip();
            (nearest, conditional(&squares, perplexity))
        };
        let mut rows = vec![Vec::new(); count];
        let one_way: Vec<(Vec<usize>, Vec<f64>)> = (0..count).into_par_iter().map(of_row).collect();
        for (row, (nearest, shares)) in one_way.into_iter().enumerate() {
            for (other, share) in nearest.into_iter().zip(shares) {
                let half = (share / (2 * count) as f64) as f32;
                rows[row].push((other, half));
                rows[other].push((row, half));
            }
        }
        let merged = |mut row: Vec<(usize, f32)>| {
            row.sort_by_key(|entry| entry.0);
            let pairs = row.chunk_by(|one, other| one.0 == other.0);
            pairs.map(|pair| (pair[0].0, pair.iter().map(|entry| entry.1).sum())).collect()
        };
        Self(rows.into_iter().map(merged).collect())
    }
}

/// The shares ∝ exp(−β d²) of rising squared distances, with the β that gives them this perplexity if any does.
pub(super) fn conditional(squares: &[f64], perplexity: f64) -> Vec<f64> {
    let (least, span) = (squares[0], (squares[squares.len() - 1] - squares[0]).max(f64::MIN_POSITIVE));
    let shares = |log_beta: f64| {
        let beta = log_beta.exp();
        let weights = Vec::from_iter(squares.iter().map(|square| (-beta * ((square - least) / span)).exp()));
        let total: f64 = weights.iter().sum();
        Vec::from_iter(weights.iter().map(|weight| weight / total))
    };
    let (mut low, mut high) = (-20f64, 60f64);
    for _ in 0..32 {
        let middle = low.midpoint(high);
        let entropy: f64 =
            shares(middle).iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum();
        if entropy > perplexity.ln() { low = middle } else { high = middle }
    }
    shares(low)
}
