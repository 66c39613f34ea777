//! Embeddings U√Λ from the largest positive eigenvalues of a symmetric matrix.

use gnn_graph::algebra::{
    Eigenpairs, Goal, Operator, for_panels, largest_eigenpairs, project_out, random_table,
};
use gnn_graph::{Graph, Seed, Similarity, SimilarityMatrix, Watch};
use gnn_kernels::{Lanes, PANEL, panel_product};

use super::{TOLERANCE, inverse_roots, scaled_eigenpairs, scaled_vectors};
use crate::{Embedded, Error, unit_rows};

/// Tighter than for a normalised matrix, since the last eigenvalue kept may be a thousandth of the first.
const SIMILARITY_TOLERANCE: f64 = 1e-6;
/// Past this many nodes × edges, the residual of a matrix that is not stored is estimated.
const MOST_EXACT_WORK: usize = 5_000_000_000;
const PROBES: usize = 64;

/// The vectors are U Λ^1.5, whose inner products are three steps of diffusion. That damps the columns past the communities, which are noise.
///
/// Every component has the eigenvalue 1, so a few dozen stray pairs would use up the columns. The eigenvalues of a component that is
/// smaller than the largest, and than one column's share of the nodes, are therefore lowered in proportion.
pub(crate) fn spectral(graph: &Graph, dim: usize, seed: Seed, watch: Watch) -> Result<Embedded, Error> {
    let (components, mut scales, mut sizes) =
        (graph.components(), inverse_roots(graph), vec![0.0; graph.nodes()]);
    components.iter().for_each(|&component| sizes[component as usize] += 1.0);
    let full = sizes.iter().copied().fold(0.0, f64::max).min(graph.nodes() as f64 / dim as f64);
    for (scale, &component) in scales.iter_mut().zip(&components) {
        *scale *= (sizes[component as usize] / full).min(1.0).sqrt();
    }
    let (pairs, mut lengths) =
        (scaled_eigenpairs(graph, &scales, dim, seed, watch)?, vec![0.0; graph.nodes()]);
    for (row, &component) in pairs.vectors.iter().zip(&components) {
        lengths[component as usize] += row.iter().map(|value| value * value).sum::<f64>();
    }
    // A component without an eigenvector has only rounding errors.
    let is_learnt =
        |node: usize| f64::from(scales[node] > 0.0 && lengths[components[node] as usize] > TOLERANCE);
    let mut embedded =
        Embedded::from(scaled_vectors(&pairs, dim, is_learnt, |value| above(1e-12, value).powi(3)));
    unit_rows(&mut embedded.vectors);
    embedded.notes.extend(unfinished(&pairs, TOLERANCE));
    Ok(embedded)
}

/// The table Z that minimises ‖S − ZZᵀ‖.
pub(crate) fn similarity(
    graph: &Graph,
    similarity: Similarity,
    dim: usize,
    seed: Seed,
    watch: Watch,
) -> Result<Embedded, Error> {
    let (matrix, nodes) = (SimilarityMatrix::new(graph, similarity)?, graph.nodes());
    let floor = match similarity {
        Similarity::Adjacency | Similarity::Distance(_) => f64::NEG_INFINITY,
        Similarity::Paths(hops) if hops % 2 == 1 => f64::NEG_INFINITY,
        _ => 0.0,
    };
    let goal = Goal { count: dim, tolerance: SIMILARITY_TOLERANCE, rounds: 40, floor, seed };
    let kept = |pairs: &Eigenpairs| pairs.values.iter().map(|value| value.max(0.0).powi(2)).sum::<f64>();
    let mut notes = Vec::new();
    let (pairs, whole) = match matrix.as_operator() {
        Some(mut operator) => {
            let pairs = largest_eigenpairs(nodes, &mut operator, goal, watch)?;
            let whole = if nodes.saturating_mul(nodes + graph.edges()) <= MOST_EXACT_WORK {
                sum_of_squares(nodes, &mut operator)
            } else {
                notes.push(format!("the residual is estimated from {PROBES} random vectors"));
                estimate_sum_of_squares(&pairs, &mut operator, seed.named("residual"))
            };
            (pairs, whole)
        }
        None => {
            let stored = matrix.to_sparse()?;
            let values = stored.values();
            let operator: Operator = &mut |input, out| {
                panel_product(&stored, input, out, |_, entry, _| values[entry].into(), |_, sum, _| sum)
            };
            (
                largest_eigenpairs(nodes, operator, goal, watch)?,
                values.iter().map(|&value| f64::from(value).powi(2)).sum(),
            )
        }
    };
    notes.extend(unfinished(&pairs, SIMILARITY_TOLERANCE));
    let rounding = 1e-12 * pairs.values[0];
    let mut has_edges = vec![false; nodes];
    graph
        .pattern()
        .pairs()
        .for_each(|(from, to)| (has_edges[from as usize], has_edges[to as usize]) = (true, true));
    let is_scored = |node: usize| f64::from(has_edges[node] || matches!(similarity, Similarity::Distance(_)));
    Ok(Embedded {
        vectors: scaled_vectors(&pairs, dim, is_scored, |value| above(rounding, value)),
        residual: Some(if whole > 0.0 { (1.0 - kept(&pairs) / whole).max(0.0).sqrt() } else { 0.0 }),
        notes,
    })
}

fn above(rounding: f64, value: f64) -> f64 {
    if value > rounding { value } else { 0.0 }
}

fn unfinished(pairs: &Eigenpairs, tolerance: f64) -> Option<String> {
    (pairs.error > 10.0 * tolerance).then(|| {
        format!(
            "the eigenvectors are approximate, with errors up to {:.0e} of the spectrum's width",
            pairs.error
        )
    })
}

fn squares(panel: &[Lanes<f64>]) -> f64 {
    panel.iter().map(|lanes| lanes.0.iter().map(|value| value * value).sum::<f64>()).sum()
}

/// ‖S‖², from its columns.
fn sum_of_squares(nodes: usize, operator: Operator) -> f64 {
    let (mut units, mut columns) = (Lanes::panel(nodes), Lanes::panel(nodes));
    let of_panel = |first: usize| {
        let rows = first..nodes.min(first + PANEL);
        rows.clone().for_each(|row| units[row].0[row - first] = 1.0);
        operator(&units, &mut columns);
        units[rows].fill(Lanes::default());
        squares(&columns)
    };
    (0..nodes).step_by(PANEL).map(of_panel).sum()
}

/// ‖S‖²: the known eigenvalues' part, and the rest from random vectors outside their span.
fn estimate_sum_of_squares(pairs: &Eigenpairs, operator: Operator, seed: Seed) -> f64 {
    let nodes = pairs.vectors.rows();
    // This reach gives a variance of 1.
    let mut probes = random_table(nodes, PROBES, 3f64.sqrt(), seed);
    project_out(&mut probes, &pairs.vectors);
    let (mut product, mut rest) = (Lanes::panel(nodes), 0.0);
    for_panels(&mut probes, |panel| {
        operator(panel, &mut product);
        rest += squares(&product);
    });
    pairs.values.iter().map(|value| value * value).sum::<f64>() + rest / PROBES as f64
}
