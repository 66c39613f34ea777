//! What holds for the graph of training alone: a classifier on the nodes' positions in it, and how its nodes are known again.

use std::collections::{BTreeSet, HashMap};

use gnn_data::NodeData;
use gnn_embed::Embedding;
use gnn_graph::{FeatureMatrix, Graph, Seed, Watch};
use gnn_kernels::normalise_rows;
use gnn_models::networks::LEAST_RECOGNISED;
use rayon::prelude::*;

use crate::Error;

/// The positions have so many columns, but fewer for a graph whose table would pass so many numbers.
const WIDTHS: [usize; 2] = [32, 128];
const MOST_NUMBERS: usize = 1 << 25;
/// So many edges stand for a graph.
const SKETCHED: usize = 256;

/// The lowest hashes of the graph's edges, in order.
pub(super) fn sketch(data: &NodeData) -> Vec<u64> {
    let mut lowest = BTreeSet::new();
    for hash in edge_hashes(data) {
        if lowest.len() < SKETCHED || Some(&hash) < lowest.last() {
            lowest.insert(hash);
        }
        if lowest.len() > SKETCHED {
            lowest.pop_last();
        }
    }
    lowest.into_iter().collect()
}

/// A hash of each node's id and features. In a graph that lacks most edges of the `sketch`, no node has a key of training.
/// Model files hold these hashes, so they must never change.
pub(super) fn keys(data: &NodeData, features: &FeatureMatrix, sketch: &[u64]) -> Vec<u64> {
    let found = BTreeSet::from_iter(edge_hashes(data).filter(|hash| sketch.binary_search(hash).is_ok()));
    let start = Seed::new(u64::from(2 * found.len() < sketch.len()));
    let key = |node: usize| {
        let (id, own) = (data.ids().id(node as u32), features.row(node).filter(|feature| feature.1 != 0.0));
        own.fold(start.named(id), |key, (column, value)| key.at(column.into()).at(value.to_bits().into()))
            .value()
    };
    (0..data.ids().len()).into_par_iter().with_min_len(1024).map(key).collect()
}

/// Both directions of an edge have the same.
fn edge_hashes(data: &NodeData) -> impl Iterator<Item = u64> {
    let ids = Vec::from_iter(data.ids().iter().map(|id| Seed::new(0).named(id).value()));
    data.graph().pattern().pairs().map(move |(from, to)| ids[from as usize].wrapping_add(ids[to as usize]))
}

/// Each node's ProNE embedding, of length 1.
pub(super) fn positions(graph: &Graph, watch: Watch) -> Result<FeatureMatrix, Error> {
    let width = (MOST_NUMBERS / graph.nodes()).clamp(WIDTHS[0], WIDTHS[1]).min(graph.nodes().div_ceil(8));
    let mut vectors = Embedding::prone_or_give_up(graph, width, Seed::new(1), watch)?;
    let width = vectors.width();
    normalise_rows(vectors.values_mut(), width);
    Ok(FeatureMatrix::Dense(vectors))
}

/// The outputs for the nodes of one graph. Another graph has other positions, so there is no use in keeping more.
pub(super) struct Recalled {
    pub keys: Vec<u64>,
    /// A row for each key, and last one for a node of which nothing is known.
    pub outputs: Vec<f32>,
}

impl Recalled {
    /// The row of each of these nodes, if it has one.
    fn rows(&self, keys: &[u64]) -> Vec<Option<usize>> {
        let rows = HashMap::<_, _>::from_iter(self.keys.iter().zip(0..));
        keys.iter().map(|key| rows.get(key).copied()).collect()
    }

    /// Whether these nodes are another graph's.
    pub fn misses(&self, keys: &[u64]) -> bool {
        (self.rows(keys).into_iter().flatten().count() as f64) < LEAST_RECOGNISED * self.keys.len() as f64
    }

    /// The new nodes of whose neighbours at most half are known.
    pub fn strangers(&self, graph: &Graph, keys: &[u64]) -> Vec<usize> {
        let rows = self.rows(keys);
        let is_stranger = |&node: &usize| {
            let around = graph.neighbours(node as u32);
            rows[node].is_none()
                && 2 * around.iter().filter(|&&other| rows[other as usize].is_some()).count() <= around.len()
        };
        (0..keys.len()).filter(is_stranger).collect()
    }

    /// A new node gets the mean of its known neighbours.
    pub fn outputs(&self, graph: &Graph, keys: &[u64]) -> Vec<f32> {
        let (rows, width) = (self.rows(keys), self.outputs.len() / (self.keys.len() + 1));
        let of_node = |node: usize| {
            let around =
                || graph.neighbours(node as u32).iter().filter_map(|&other| rows[other as usize]).collect();
            let mut sources: Vec<usize> = rows[node].map_or_else(around, |row| vec![row]);
            sources.extend(sources.is_empty().then_some(self.keys.len()));
            (0..width).map(move |at| {
                sources.iter().map(|row| self.outputs[row * width + at]).sum::<f32>() / sources.len() as f32
            })
        };
        (0..keys.len()).flat_map(of_node).collect()
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::{EdgeList, Parallel};

    use super::*;

    #[test]
    fn a_new_node_gets_the_mean_of_its_known_neighbours_or_else_the_last_row() {
        let recalled = Recalled { keys: vec![70, 80], outputs: vec![1.0, 2.0, 3.0, 6.0, -1.0, -2.0] };
        let mut edges = EdgeList::undirected();
        [0, 2, 3].into_iter().for_each(|other| edges.push(1, other));
        let graph = edges.to_graph(Parallel::Once).unwrap();
        assert_eq!(recalled.outputs(&graph, &[80, 5, 70, 6]), [3.0, 6.0, 2.0, 4.0, 1.0, 2.0, -1.0, -2.0]);
        assert_eq!(recalled.strangers(&graph, &[80, 5, 70, 6]), [3]);
        assert!(recalled.misses(&[80, 5]) && !recalled.misses(&[80, 5, 70]));
    }
}
