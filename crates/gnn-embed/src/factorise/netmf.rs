//! NetMF (Qiu et al., 2018): U√Σ of ln max(M, 1), where M = vol/T · D^-½ (N + N² + … + N^T) D^-½ and
//! N = D^-½ A D^-½. For a window T of 1 that is sparse; otherwise it is rebuilt in blocks for each product.

use std::mem::swap;

use gnn_graph::algebra::{multiply_by_panels, scaled_left_vectors};
use gnn_graph::{Graph, Seed, Watch};
use gnn_kernels::{BLOCK, DotScorer, Lanes, PANEL, Tile, add_log_product, panel_product};
use rayon::prelude::*;

use super::{inverse_roots, normalised_eigenpairs, scaled_vectors};
use crate::{Dense, Error};

/// Time grows with the square of the nodes, for a window above 1.
const MOST_NODES: usize = 100_000;
/// Up to here M is exact. Above, powers of the smaller eigenvalues fade enough to leave them out.
pub(crate) const WIDEST_EXACT_WINDOW: usize = 3;
const ROUNDS: usize = 3;
/// The share of the time until a deadline that the eigenpairs may take.
const FOR_EIGENPAIRS: f64 = 0.6;

pub(crate) fn netmf(
    graph: &Graph,
    dim: usize,
    window: usize,
    rank: usize,
    seed: Seed,
    watch: Watch,
) -> Result<Dense, Error> {
    let (nodes, degrees) = (graph.nodes(), graph.degrees());
    if window > 1 && nodes > MOST_NODES {
        return Err(Error::TooLarge(format!(
            "netmf works through a dense {nodes} × {nodes} matrix, and its limit is {MOST_NODES} nodes; use `window=1`, prone or node2vec"
        )));
    }
    let volume = degrees.iter().sum::<f64>();
    let factorise = |rounds: usize, multiply: &mut dyn FnMut(&mut Dense)| {
        scaled_left_vectors(nodes, dim, rounds, seed, watch, &mut |table, _| multiply(table))
    };

    if window == 1 {
        let entries =
            (0..nodes as u32).flat_map(|node| graph.weighted_neighbours(node).map(move |edge| (node, edge)));
        let log = |(from, (to, weight)): (u32, (u32, f32))| {
            (volume * f64::from(weight) / (degrees[from as usize] * degrees[to as usize])).max(1.0).ln()
                as f32
        };
        let logs = Vec::from_iter(entries.map(log));
        // These products are cheap, and this spectrum is flat.
        return factorise(3 * ROUNDS, &mut |table| {
            multiply_by_panels(table, |input, out| {
                panel_product(graph.pattern(), input, out, |_, entry, _| logs[entry], |_, sum, _| sum);
            });
        });
    }
    let scales = inverse_roots(graph);
    if window <= WIDEST_EXACT_WINDOW {
        let columns = |first: usize, visit: &mut dyn FnMut(Tile)| {
            exact_columns(graph, &scales, volume, window, first, visit)
        };
        return factorise(ROUNDS, &mut |table| log_product(table, PANEL, &columns));
    }
    let first_stage = Watch {
        deadline: watch.deadline.share(FOR_EIGENPAIRS),
        progress: &|_| (watch.progress)(0.0),
        ..watch
    };
    let pairs = normalised_eigenpairs(graph, rank, seed.named("eigenpairs"), first_stage)?;
    let mean_power =
        |value: f64| (1..=window as i32).map(|power| value.powi(power)).sum::<f64>() / window as f64;
    let factors = scaled_vectors(&pairs, pairs.values.len(), |node| scales[node] * volume.sqrt(), mean_power);
    let no_bias = vec![0.0; nodes];
    let columns = |first: usize, visit: &mut dyn FnMut(Tile)| {
        let block = (first..nodes.min(first + BLOCK)).map(|node| factors.row(node));
        DotScorer::new(block, factors.width()).scan(factors.values(), &no_bias, visit);
    };
    factorise(ROUNDS, &mut |table| log_product(table, BLOCK, &columns))
}

/// Shows the visitor M's columns from a first one on, in tiles.
type Columns<'a> = &'a (dyn Fn(usize, &mut dyn FnMut(Tile)) + Sync);

/// `table = ln max(M, 1) · table`, from `block` columns of the symmetric M at a time.
fn log_product(table: &mut Dense, block: usize, columns: Columns) {
    let (mut product, width) = (Dense::zeros(table.rows(), table.width()), table.width());
    product.values_mut().par_chunks_mut(block * width).enumerate().for_each(|(index, rows)| {
        let mut sums = vec![0.0; Tile::lanes_for(rows.len() / width) * width];
        columns(index * block, &mut |tile| add_log_product(&mut sums, tile, table.values(), width));
        rows.copy_from_slice(&sums[..rows.len()]);
    });
    *table = product;
}

fn exact_columns(
    graph: &Graph,
    scales: &[f64],
    volume: f64,
    window: usize,
    first: usize,
    visit: &mut dyn FnMut(Tile),
) {
    let [mut power, mut next, mut sum] = [(); 3].map(|()| Lanes::<f32>::panel(graph.nodes()));
    for node in first..graph.nodes().min(first + PANEL) {
        power[node].0[node - first] = (scales[node] * volume.sqrt() / window as f64) as f32;
    }
    for _ in 0..window {
        graph.multiply(
            &power,
            &mut next,
            |node| scales[node] as f32,
            |node, sum, _| sum * scales[node] as f32,
        );
        swap(&mut power, &mut next);
        sum.iter_mut().zip(&power).for_each(|(sum, &power)| *sum = *sum + power);
    }
    let mut scores: Vec<f32> =
        sum.iter().zip(scales).flat_map(|(&sum, scale)| (sum * (scale * volume.sqrt()) as f32).0).collect();
    for (tile, scores) in scores.chunks_mut(Tile::ITEMS * PANEL).enumerate() {
        visit(Tile { first_item: tile * Tile::ITEMS, lanes: PANEL, scores });
    }
}
