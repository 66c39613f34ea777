//! Learners for a table with a row for each node or graph, and the tables that make a graph's structure visible to them.

mod linear;
mod neighbours;
mod pooled;
mod trees;

use gnn_graph::{Examples, FeatureMatrix, Seed};
pub use linear::Linear;
pub use neighbours::with_neighbour_means;
pub use pooled::pooled;
use rand::seq::IndexedRandom;
pub use trees::Boosted;

/// The numbers in a learner's copy of its training rows.
const MOST_NUMBERS: usize = 10_000_000;

/// What fitting a learner gives.
pub struct Fitted<L, S> {
    /// The learner.
    pub learner: L,
    /// The setting that validation chose for it.
    pub setting: S,
    /// The multiply-adds that this took.
    pub work: f64,
}

/// All members in random order, or a sample if rows of this width would take too much memory.
fn affordable(members: &[u32], width: usize, seed: Seed) -> Vec<u32> {
    members.sample(&mut seed.random(), (MOST_NUMBERS / width.max(100)).max(1000)).copied().collect()
}

/// The columns that by themselves explain most of the training examples' labels, at most so many, in rising order.
pub fn telling_columns(table: &FeatureMatrix, examples: &Examples, most: usize) -> Vec<u32> {
    let (width, outputs, prior) = (table.width(), examples.outputs(), examples.prior());
    let (mut moments, mut slopes) = (vec![[0.0; 2]; width], vec![0.0; width * outputs]);
    for &member in examples.train {
        let mut errors = prior.clone();
        examples.differentiate(member, &mut errors);
        for (column, value) in table.row(member as usize) {
            let [sum, squares] = &mut moments[column as usize];
            (*sum, *squares) = (*sum + f64::from(value), *squares + f64::from(value).powi(2));
            let slopes = slopes[column as usize * outputs..].iter_mut();
            slopes.zip(&errors).for_each(|(slope, error)| *slope += value * error);
        }
    }
    let gain = |(&[sum, squares], slopes): (&[f64; 2], &[f32])| {
        let spread = squares - sum * sum / examples.train.len() as f64;
        let slope: f64 = slopes.iter().map(|&slope| f64::from(slope).powi(2)).sum();
        // A column that varies only outside the training rows can still tell through a neighbour.
        if spread > 1e-9 * squares { slope / spread } else { 0.0 }
    };
    let gains = Vec::from_iter(moments.iter().zip(slopes.chunks_exact(outputs)).map(gain));
    let mut columns = Vec::from_iter(0..width as u32);
    columns.sort_by(|&one, &other| gains[other as usize].total_cmp(&gains[one as usize]));
    columns.truncate(most);
    columns.sort_unstable();
    columns
}

/// The values of some columns, which must be in rising order, one list for each.
pub fn columns_of(table: &FeatureMatrix, kept: &[u32]) -> Vec<Vec<f32>> {
    let mut columns = vec![vec![0.0; table.rows()]; kept.len()];
    for (row, column, value) in
        (0..table.rows()).flat_map(|row| table.row(row).map(move |(column, value)| (row, column, value)))
    {
        kept.binary_search(&column).into_iter().for_each(|at| columns[at][row] = value);
    }
    columns
}
