//! Random instances of a meta-path. The graph of all of them is never formed: one large category would make it quadratic.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::meta_path::MOST_STEPS;
use super::{MetaPath, RelationGraph};
use crate::{Csr, Seed};

/// Nodes that share a stream of random numbers.
const CHUNK: usize = 1024;

/// The nodes of an instance, each numbered within its type, and then zeros.
pub(super) type Walk = [u32; MOST_STEPS + 1];

/// Some instances of one meta-path for each of a list of nodes, or of pairs.
#[derive(Clone, Debug)]
pub struct Instances {
    /// The nodes of one instance.
    length: usize,
    /// Where each one's instances start, and last where they end.
    offsets: Vec<usize>,
    nodes: Vec<u32>,
}

impl Instances {
    pub(super) fn new(length: usize) -> Self {
        Self { length, offsets: vec![0], nodes: Vec::new() }
    }

    /// Adds an instance to the list that is still open.
    pub(super) fn push(&mut self, nodes: impl IntoIterator<Item = u32>) {
        self.nodes.extend(nodes);
    }

    pub(super) fn close_list(&mut self) {
        self.offsets.push(self.nodes.len() / self.length);
    }

    pub(super) fn joined(length: usize, parts: Vec<Self>) -> Self {
        let mut all = Self::new(length);
        for part in parts {
            let before = all.nodes.len() / length;
            all.offsets.extend(part.offsets[1..].iter().map(|offset| before + offset));
            all.nodes.extend(part.nodes);
        }
        all
    }

    /// The number of lists.
    pub fn lists(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The instances of one list. Each node is numbered within its type.
    pub fn of(&self, list: usize) -> std::slice::ChunksExact<'_, u32> {
        self.nodes[self.offsets[list] * self.length..self.offsets[list + 1] * self.length]
            .chunks_exact(self.length)
    }
}

impl MetaPath {
    /// For each of these nodes of its first type, the distinct ones among `walks` random walks along it.
    pub fn instances(&self, graph: &RelationGraph, starts: &[u32], walks: usize, seed: Seed) -> Instances {
        self.walked(graph, starts, walks, seed, self.steps.len() + 1, Some)
    }

    /// For each node at its start, the other nodes at which some of those walks end. It must come back to their type.
    pub fn neighbours(&self, graph: &RelationGraph, walks: usize, seed: Seed) -> Csr {
        let (last, starts) =
            (self.steps.len(), Vec::from_iter(0..graph.span(self.ends(graph)[0]).len() as u32));
        let ends = self
            .walked(graph, &starts, walks, seed, 1, |walk| (walk[last] != walk[0]).then_some([walk[last]]));
        let (nodes, ones) = (ends.lists(), vec![1.0; ends.nodes.len()]);
        Csr::from_parts((nodes, nodes), ends.offsets, ends.nodes, ones).expect("rows are sorted and distinct")
    }

    /// The first `length` nodes of what `keep` makes of each walk, sorted and distinct.
    fn walked<const N: usize>(
        &self,
        graph: &RelationGraph,
        starts: &[u32],
        walks: usize,
        seed: Seed,
        length: usize,
        keep: impl Fn(Walk) -> Option<[u32; N]> + Sync,
    ) -> Instances {
        let steps = Vec::from_iter(self.steps.iter().map(|&at| &*graph.edge_types()[at].pairs));
        let of_chunk = |(chunk, starts): (usize, &[u32])| {
            let (random, mut found) = (&mut seed.at(chunk as u64).random(), Vec::new());
            let mut instances = Instances::new(length);
            for &node in starts {
                let walk = |_| {
                    let mut walk = Walk::default();
                    walk[0] = node;
                    for (at, pairs) in steps.iter().enumerate() {
                        walk[at + 1] = *pairs.row(walk[at] as usize).choose(random)?;
                    }
                    keep(walk)
                };
                found.extend((0..walks).filter_map(walk));
                found.sort_unstable();
                found.dedup();
                found.drain(..).for_each(|nodes| instances.push(nodes.into_iter().take(length)));
                instances.close_list();
            }
            instances
        };
        Instances::joined(length, starts.par_chunks(CHUNK).enumerate().map(of_chunk).collect())
    }
}
