use std::sync::Arc;

use gnn_graph::algebra::random_table;
use gnn_graph::{Csr, Dense, FeatureMatrix, Graph, Seed};
use gnn_kernels::inner_product;
use rayon::prelude::*;

use crate::unit_rows;

/// The numbers in a table of smoothed features, unless that leaves a node fewer than 16 or more than 256.
const SMOOTHED_NUMBERS: usize = 1 << 24;

/// The nodes' features as rows of length 1: standardised if they are dense, and otherwise weighted by their rarity.
#[derive(Clone, Debug)]
pub struct Content(Arc<FeatureMatrix>);

impl Content {
    /// From a row for each node.
    pub fn new(features: &FeatureMatrix) -> Self {
        let (rows, mut moments) = (features.rows() as f64, vec![[0.0; 3]; features.width()]);
        for (column, value) in (0..features.rows()).flat_map(|row| features.row(row)) {
            (0..)
                .zip(&mut moments[column as usize])
                .for_each(|(power, sum)| *sum += f64::from(value).powi(power));
        }
        Self(Arc::new(match features {
            FeatureMatrix::Dense(table) => {
                let mut table = table.clone();
                for (value, [_, sum, squares]) in table.values_mut().iter_mut().zip(moments.iter().cycle()) {
                    let variance = (squares - sum * sum / rows) / rows;
                    let factor =
                        if variance > 1e-10 * squares / rows { variance.sqrt().recip() } else { 0.0 };
                    *value = ((f64::from(*value) - sum / rows) * factor) as f32;
                }
                unit_rows(&mut table);
                FeatureMatrix::Dense(table)
            }
            FeatureMatrix::Sparse(matrix) => {
                let factor = |&[count, _, squares]: &[f64; 3]| {
                    ((1.0 + rows / count).ln() * (count / squares).sqrt()) as f32
                };
                let factors = Vec::from_iter(moments.iter().map(factor));
                let unit = |row: usize| {
                    let weighted =
                        features.row(row).map(|(column, value)| (column, value * factors[column as usize]));
                    let length = weighted.clone().map(|entry| entry.1 * entry.1).sum::<f32>().sqrt();
                    weighted.map(move |(column, value)| (column, value / length))
                };
                FeatureMatrix::Sparse(Csr::from_rows(matrix.columns(), (0..matrix.rows()).map(unit)))
            }
        }))
    }

    pub(super) fn width(&self) -> usize {
        self.0.width()
    }

    pub(super) fn row(&self, node: u32) -> impl Iterator<Item = (u32, f32)> {
        self.0.row(node as usize)
    }

    /// The inner product of a node's row with a whole one.
    pub(super) fn times(&self, node: u32, whole: &[f32]) -> f32 {
        match &*self.0 {
            FeatureMatrix::Dense(table) => inner_product(table.row(node as usize), whole),
            FeatureMatrix::Sparse(matrix) => {
                matrix.row_entries(node as usize).map(|(column, value)| value * whole[column as usize]).sum()
            }
        }
    }

    /// A random projection of the rows, centred, summed twice over each node and its neighbours, and of length 1.
    pub(super) fn smoothed(&self, graph: &Graph, seed: Seed) -> Dense {
        let (nodes, width) =
            (graph.nodes(), (SMOOTHED_NUMBERS / graph.nodes().max(self.width())).clamp(16, 256));
        let mut table =
            combine(nodes, &random_table(self.width(), width, 1.0, seed.named("projection")), |node| {
                self.row(node)
            });
        let mut means = vec![0.0; width];
        table.iter().for_each(|row| {
            means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / nodes as f32)
        });
        let centre = |row: &mut [f32]| row.iter_mut().zip(&means).for_each(|(value, mean)| *value -= mean);
        table.values_mut().par_chunks_mut(width).for_each(centre);
        for _ in 0..2 {
            let weighted = |other: u32| (other, ((1 + graph.neighbours(other).len()) as f32).sqrt().recip());
            table = combine(nodes, &table, |node| {
                graph.neighbours(node).iter().copied().chain([node]).map(weighted)
            });
            unit_rows(&mut table);
        }
        table
    }
}

/// For each node, a weighted sum of the table's rows.
fn combine<W: Iterator<Item = (u32, f32)>>(
    nodes: usize,
    table: &Dense,
    weights: impl Fn(u32) -> W + Sync,
) -> Dense {
    let mut sums = Dense::zeros(nodes, table.width());
    sums.values_mut().par_chunks_mut(table.width()).enumerate().for_each(|(node, sums)| {
        for (row, weight) in weights(node as u32) {
            sums.iter_mut().zip(table.row(row as usize)).for_each(|(sum, value)| *sum += weight * value);
        }
    });
    sums
}
