//! ProNE (Zhang et al., 2019), with the recurrence and the constants of its authors' code, which gave the
//! published figures.

use std::mem::swap;

use gnn_graph::algebra::{for_panels, multiply_by_panels, principal_axes, scaled_left_vectors};
use gnn_graph::{Graph, OnShare, Seed, Watch};
use gnn_kernels::{Lanes, PANEL, panel_product, update_panel};

use crate::{Dense, Error, unit_rows};

const ROUNDS: usize = 4;
const ORDER: i32 = 9;
const MU: f32 = 0.2;
const THETA: f64 = 0.5;
/// The share of the time until a deadline that the first half may take. The smoothing cannot be shortened.
const FOR_FACTORISING: f64 = 0.45;

/// The graph is undirected and has no self-loops.
pub(crate) fn prone(graph: &Graph, dim: usize, seed: Seed, watch: Watch) -> Result<Dense, Error> {
    let (degrees, Watch { deadline, progress, .. }) = (graph.degrees(), watch);
    let first_half = Watch {
        deadline: deadline.share(FOR_FACTORISING),
        progress: &|share| progress(share / 2.0),
        ..watch
    };
    let mut table = factorise(graph, &degrees, dim, seed, first_half)?;
    unit_rows(&mut table);
    smooth(graph, &degrees, &mut table, &|share| progress(0.5 + share / 2.0))?;
    principal_axes(&mut table, 0.5)?;
    unit_rows(&mut table);
    Ok(table)
}

/// U√Σ of F, which on each edge is ln Pᵢⱼ − ln nⱼ, for P = D⁻¹A and nⱼ in proportion to (Σᵢ Pᵢⱼ)^0.75.
fn factorise(graph: &Graph, degrees: &[f64], dim: usize, seed: Seed, watch: Watch) -> Result<Dense, Error> {
    let inflow = |node| {
        graph
            .weighted_neighbours(node)
            .map(|(from, weight)| f64::from(weight) / degrees[from as usize])
            .sum::<f64>()
    };
    let noise: Vec<f64> = (0..graph.nodes() as u32).map(|node| inflow(node).powf(0.75)).collect();
    let total: f64 = noise.iter().sum();
    let log_noise: Vec<f32> = noise.into_iter().map(|noise| (noise / total).ln() as f32).collect();
    let log_degrees: Vec<f32> = degrees.iter().map(|degree| degree.ln() as f32).collect();
    let log_weights: Vec<f32> =
        graph.weights().unwrap_or_default().iter().map(|weight| weight.ln()).collect();

    scaled_left_vectors(graph.nodes(), dim, ROUNDS, seed, watch, &mut |table, transposed| {
        let (of_row, of_column) =
            if transposed { (&log_noise, &log_degrees) } else { (&log_degrees, &log_noise) };
        let entry = |row: usize, entry: usize, column: usize| {
            log_weights.get(entry).unwrap_or(&0.0) - of_row[row] - of_column[column]
        };
        multiply_by_panels(table, |input, out| {
            panel_product(graph.pattern(), input, out, entry, |_, sum, _| sum)
        });
    })
}

/// X becomes B(X − Σₖ cₖTₖ), with B = A + I, M = (1 − μ)I − B with rows that sum to 1, T₀ = X,
/// T₁ = ½M²X − X and Tₖ = M²Tₖ₋₁ − 2Tₖ₋₁ − Tₖ₋₂.
fn smooth(graph: &Graph, degrees: &[f64], table: &mut Dense, progress: OnShare) -> Result<(), Error> {
    let shares: Vec<f32> = degrees.iter().map(|degree| (degree + 1.0).recip() as f32).collect();
    let times_m =
        |own: Lanes<f32>, around: Lanes<f32>, node: usize| own * (1.0 - MU) - (around + own) * shares[node];
    let [mut before, mut current, mut half] = [(); 3].map(|()| Lanes::panel(graph.nodes()));
    let (panels, mut done) = (table.width().div_ceil(PANEL), 0);
    let mut outcome = Ok(());
    for_panels(table, |rest| {
        if outcome.is_err() {
            return;
        }
        current.copy_from_slice(rest);
        let unfiltered = 1.0 - bessel(0) as f32;
        update_panel(rest, |_, rest| rest * unfiltered);
        for order in 1..=ORDER {
            graph.multiply(
                &current,
                &mut half,
                |_| 1.0,
                |node, around, _| times_m(current[node], around, node),
            );
            graph.multiply(
                &half,
                &mut before,
                |_| 1.0,
                |node, around, before| {
                    let twice = times_m(half[node], around, node);
                    if order == 1 {
                        twice * 0.5 - current[node]
                    } else {
                        twice - current[node] * 2.0 - before
                    }
                },
            );
            swap(&mut before, &mut current);
            let coefficient = (2.0 * (-1f64).powi(order) * bessel(order)) as f32;
            update_panel(rest, |node, rest| rest - current[node] * coefficient);
        }
        graph.multiply(rest, &mut half, |_| 1.0, |node, around, _| around + rest[node]);
        swap(rest, &mut half);
        done += 1;
        outcome = progress(f64::from(done) / panels as f64);
    });
    outcome
}

/// The modified Bessel function of the first kind at θ, from its power series.
fn bessel(order: i32) -> f64 {
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    (0..10).map(|m| (THETA / 2.0).powi(2 * m + order) / (factorial(m) * factorial(m + order))).sum()
}
