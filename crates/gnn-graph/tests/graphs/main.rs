//! Graphs and what runs on them, against slow and obvious versions.

mod descent;
mod kernels;
mod meta_paths;
mod ranks;
mod relations;
mod samples;
mod spectra;
mod structure;
mod walks;

use gnn_graph::{EdgeList, Graph, Parallel, Seed};
use rand::RngExt;

fn graph(directed: bool, nodes: usize, edges: impl IntoIterator<Item = (u32, u32, f32)>) -> Graph {
    let mut list = if directed { EdgeList::directed() } else { EdgeList::undirected() };
    list.include_nodes(nodes);
    edges.into_iter().for_each(|(from, to, weight)| list.push_weighted(from, to, weight).unwrap());
    list.to_graph(Parallel::Sum).unwrap()
}

/// With hubs, self-loops, parallel edges, zero weights, dead ends and, last, a node without edges.
fn messy_edges(nodes: u32, count: usize, seed: u64) -> Vec<(u32, u32, f32)> {
    let mut random = Seed::new(seed).random();
    let edge = |_| {
        let hub = (random.random::<f64>().powi(2) * f64::from(nodes - 2)) as u32;
        (hub, random.random_range(0..nodes - 1), random.random_range(0..4) as f32 / 2.0)
    };
    (0..count).map(edge).collect()
}

fn messy(directed: bool, nodes: u32, count: usize, seed: u64) -> Graph {
    graph(directed, nodes as usize, messy_edges(nodes, count, seed))
}

fn dense(graph: &Graph) -> Vec<Vec<f64>> {
    let nodes = 0..graph.nodes() as u32;
    nodes.clone().map(|from| nodes.clone().map(|to| graph.weight(from, to).into()).collect()).collect()
}

fn times(matrix: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| row.iter().zip(vector).map(|(left, right)| left * right).sum()).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {at}: {found} for {expected}");
    }
}
