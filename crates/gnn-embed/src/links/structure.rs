use gnn_graph::{Deadline, Dense, Error, Graph, Seed, Watch};
use rayon::prelude::*;

use super::Content;
use crate::{Embedding, unit_rows};

const EMBEDDING_WIDTH: usize = 32;
/// A node's clustering coefficient is estimated from so many of its neighbours.
const MOST_NEIGHBOURS: usize = 16;

/// A graph, with all that is known about each node by itself.
pub struct Structure {
    graph: Graph,
    sides: Option<Vec<bool>>,
    pub(super) profiles: Vec<Profile>,
    /// ProNE's, of length 1.
    vectors: Dense,
    /// With the nodes' features, and their means over two hops.
    pub(super) content: Option<(Content, Dense)>,
    /// The nodes of each side, by falling degree.
    by_degree: [Vec<u32>; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub degree: f32,
    /// The neighbours' mean.
    pub degree_around: f32,
    pub clustering: f32,
    pub component: u32,
    pub component_size: f32,
}

impl Structure {
    /// Of an undirected graph without self-loops. With `sides`, a pair has a node of each. Fails with
    /// [`Error::TooSlow`] if it would miss the deadline.
    pub fn new(
        graph: Graph,
        sides: Option<&[bool]>,
        content: Option<&Content>,
        seed: Seed,
        deadline: Deadline,
    ) -> Result<Self, Error> {
        let (components, mut sizes) = (graph.components(), vec![0_u32; graph.nodes()]);
        components.iter().for_each(|&component| sizes[component as usize] += 1);
        let profile = |(node, &component): (usize, &u32)| {
            let own = graph.neighbours(node as u32);
            let around: usize = own.iter().map(|&other| graph.neighbours(other).len()).sum();
            Profile {
                degree: own.len() as f32,
                degree_around: around as f32 / own.len().max(1) as f32,
                clustering: clustering(&graph, own),
                component,
                component_size: sizes[component as usize] as f32,
            }
        };
        let profiles = components.par_iter().enumerate().map(profile).collect();
        let mut vectors = Embedding::prone_or_give_up(
            &graph,
            EMBEDDING_WIDTH,
            seed,
            Watch { deadline, ..Watch::default() },
        )?;
        unit_rows(&mut vectors);
        let by_degree = [false, true].map(|side| {
            let mut nodes = Vec::from_iter(
                (0..graph.nodes() as u32)
                    .filter(|&node| sides.is_some_and(|sides| sides[node as usize]) == side),
            );
            nodes.sort_by_key(|&node| std::cmp::Reverse(graph.neighbours(node).len()));
            nodes
        });
        let content = content.map(|content| (content.clone(), content.smoothed(&graph, seed)));
        Ok(Self { sides: sides.map(Vec::from), profiles, vectors, content, by_degree, graph })
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Each node's embedding.
    pub fn vectors(&self) -> &Dense {
        &self.vectors
    }

    /// Whether an edge could be added between two nodes.
    pub(super) fn may_link(&self, one: u32, other: u32) -> bool {
        let are_opposite =
            self.sides.as_ref().is_none_or(|sides| sides[one as usize] != sides[other as usize]);
        one != other && are_opposite && !self.graph.pattern().contains(one, other)
    }

    /// A pair with its source first, or without sides its lower node.
    pub(super) fn ordered(&self, one: u32, other: u32) -> (u32, u32) {
        if self.sides.as_ref().map_or(one > other, |sides| sides[one as usize]) {
            (other, one)
        } else {
            (one, other)
        }
    }

    /// The nodes that this one may be linked to, by falling degree.
    pub(super) fn partners(&self, node: u32) -> impl Iterator<Item = u32> {
        let side = self.sides.as_ref().is_some_and(|sides| !sides[node as usize]);
        self.by_degree[usize::from(side)].iter().copied().filter(move |&other| self.may_link(node, other))
    }
}

/// The share of the pairs of these neighbours that have an edge.
fn clustering(graph: &Graph, neighbours: &[u32]) -> f32 {
    let sample =
        Vec::from_iter(neighbours.iter().copied().step_by(neighbours.len().div_ceil(MOST_NEIGHBOURS).max(1)));
    let pairs = (0..sample.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let linked =
        pairs.clone().filter(|&(one, other)| graph.pattern().contains(sample[one], sample[other])).count();
    linked as f32 / pairs.count().max(1) as f32
}
