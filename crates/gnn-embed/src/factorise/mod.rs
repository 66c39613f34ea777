//! Embeddings that factorise a matrix, which is stored only where it is sparse.

mod eigen;
mod netmf;
mod prone;

pub(crate) use eigen::{similarity, spectral};
pub(crate) use netmf::{WIDEST_EXACT_WINDOW, netmf};
pub(crate) use prone::prone;

use gnn_graph::algebra::{Eigenpairs, Goal, largest_eigenpairs};
use gnn_graph::{Graph, Seed, Watch};

use crate::{Dense, Error};

/// Enough for a vector's use as features, and many times quicker than full precision.
const TOLERANCE: f64 = 1e-3;

/// D^-½, with zero for a node without edges.
fn inverse_roots(graph: &Graph) -> Vec<f64> {
    graph.degrees().into_iter().map(|degree| if degree > 0.0 { degree.sqrt().recip() } else { 0.0 }).collect()
}

/// The largest eigenpairs of D^-½ A D^-½.
fn normalised_eigenpairs(graph: &Graph, count: usize, seed: Seed, watch: Watch) -> Result<Eigenpairs, Error> {
    scaled_eigenpairs(graph, &inverse_roots(graph), count, seed, watch)
}

/// The largest eigenpairs of S A S, where the diagonal S is at most D^-½.
fn scaled_eigenpairs(
    graph: &Graph,
    scales: &[f64],
    count: usize,
    seed: Seed,
    watch: Watch,
) -> Result<Eigenpairs, Error> {
    largest_eigenpairs(
        graph.nodes(),
        &mut |input, out| graph.multiply(input, out, |node| scales[node], |node, sum, _| sum * scales[node]),
        Goal { count, tolerance: TOLERANCE, rounds: 30, floor: -1.0, seed },
        watch,
    )
}

/// `row_scale(row)` · U · √max(`squared_scale(λ)`, 0), padded with zeros to `width` columns.
fn scaled_vectors(
    pairs: &Eigenpairs,
    width: usize,
    row_scale: impl Fn(usize) -> f64,
    squared_scale: impl Fn(f64) -> f64,
) -> Dense {
    let scales: Vec<f64> = pairs.values.iter().map(|&value| squared_scale(value).max(0.0).sqrt()).collect();
    let mut table = Dense::zeros(pairs.vectors.rows(), width);
    for (row, vector) in pairs.vectors.iter().enumerate() {
        for ((to, value), scale) in table.row_mut(row).iter_mut().zip(vector).zip(&scales) {
            // Adding zero turns −0 into 0.
            *to = (row_scale(row) * value * scale) as f32 + 0.0;
        }
    }
    table
}
