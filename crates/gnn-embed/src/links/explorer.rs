//! The features of pairs. Those with the same first node share one pass over its two hops.

use gnn_kernels::{TopK, inner_product};

use super::proposal::{self, THREE_STEPS, TWO_STEPS};
use super::structure::Profile;
use super::{LinkTrees, Structure};

/// Those that need no content.
pub(super) const FEATURES: usize = 21;
/// Paths through a node with more neighbours say little and cost much, so they are not followed.
const HUB: usize = 2000;
/// Paths of three steps are estimated from so many neighbours of their last node.
const MOST_NEIGHBOURS: usize = 512;

pub(super) struct Explorer<'a> {
    structure: &'a Structure,
    start: Option<u32>,
    /// For each node, over its common neighbours with the start: the sums of 1, 1/degree, 1/ln(degree) and 1/√degree.
    common: Vec<[f32; 4]>,
    reached: Vec<u32>,
    /// The start's content.
    own: Vec<f32>,
    /// All zero between calls.
    promise: Vec<f32>,
}

impl<'a> Explorer<'a> {
    pub fn new(structure: &'a Structure) -> Self {
        let (nodes, width) =
            (structure.graph().nodes(), structure.content.as_ref().map_or(0, |content| content.0.width()));
        Self {
            structure,
            start: None,
            common: vec![[0.0; 4]; nodes],
            reached: Vec::new(),
            own: vec![0.0; width],
            promise: vec![0.0; nodes],
        }
    }

    pub fn no_columns(&self) -> Vec<Vec<f32>> {
        vec![Vec::new(); LinkTrees::features(self.structure.content.is_some())]
    }

    fn start_at(&mut self, node: u32) {
        let earlier = self.start.replace(node);
        if earlier == Some(node) {
            return;
        }
        if let Some((content, _)) = &self.structure.content {
            earlier
                .into_iter()
                .flat_map(|earlier| content.row(earlier))
                .for_each(|(column, _)| self.own[column as usize] = 0.0);
            content.row(node).for_each(|(column, value)| self.own[column as usize] = value);
        }
        self.reached.drain(..).for_each(|other| self.common[other as usize] = [0.0; 4]);
        let graph = self.structure.graph();
        for onward in graph
            .neighbours(node)
            .iter()
            .map(|&between| graph.neighbours(between))
            .filter(|onward| onward.len() <= HUB)
        {
            let degree = onward.len() as f32;
            let worth = [1.0, degree.recip(), degree.max(2.0).ln().recip(), degree.sqrt().recip()];
            for &other in onward {
                let sums = &mut self.common[other as usize];
                self.reached.extend((sums[0] == 0.0).then_some(other));
                *sums = std::array::from_fn(|at| sums[at] + worth[at]);
            }
        }
    }

    /// Adds a pair's value to each feature's column. The first is the logarithm of its [chance](proposal::chance) of being drawn.
    pub fn describe(&mut self, node: u32, other: u32, columns: &mut [Vec<f32>]) {
        self.start_at(node);
        let (structure, graph) = (self.structure, self.structure.graph());
        let (last, mut paths) = (graph.neighbours(other), [0.0; 3]);
        let stride = last.len().div_ceil(MOST_NEIGHBOURS).max(1);
        for &before in last.iter().step_by(stride).filter(|&&before| self.common[before as usize][0] > 0.0) {
            let ([count, allocation, _, roots], degree) =
                (self.common[before as usize], structure.profiles[before as usize].degree);
            paths = [paths[0] + count, paths[1] + allocation / degree, paths[2] + roots / degree.sqrt()];
        }
        let [paths, path_allocation, path_roots] = paths.map(|sum| sum * stride as f32);
        let [common, allocation, adamic_adar, _] = self.common[other as usize];

        let mut ends = [node, other].map(|end| structure.profiles[end as usize]);
        let size = |end: &Profile| (end.degree, end.degree_around, end.clustering);
        if size(&ends[0]) > size(&ends[1]) {
            ends.reverse();
        }
        let ([small, large], vectors) = (ends, structure.vectors());
        let product = small.degree * large.degree;
        let features: [f32; FEATURES] = [
            proposal::chance(graph, [small.degree, large.degree], allocation, path_allocation).ln(),
            common,
            allocation,
            adamic_adar,
            common / (small.degree + large.degree - common).max(1.0),
            common / small.degree.max(1.0),
            paths,
            path_allocation,
            path_roots,
            paths / product.max(1.0),
            path_roots / product.sqrt().max(1.0),
            small.degree,
            large.degree,
            product,
            small.degree_around,
            large.degree_around,
            small.clustering,
            large.clustering,
            f32::from(small.component == large.component),
            small.component_size.min(large.component_size).min(64.0),
            inner_product(vectors.row(node as usize), vectors.row(other as usize)),
        ];
        let alike = structure.content.iter().flat_map(|(content, smoothed)| {
            [
                content.times(other, &self.own),
                inner_product(smoothed.row(node as usize), smoothed.row(other as usize)),
            ]
        });
        columns
            .iter_mut()
            .zip(features.into_iter().chain(alike))
            .for_each(|(column, value)| column.push(value));
    }

    /// So many nodes that this one may be linked to: those on which short walks from it are likeliest to end, and a few of high degree.
    pub fn candidates(&mut self, node: u32, count: usize) -> Vec<u32> {
        self.start_at(node);
        let (structure, graph) = (self.structure, self.structure.graph());
        let near = Vec::from_iter(
            self.reached
                .iter()
                .filter(|&&other| other != node)
                .map(|&other| (other, self.common[other as usize][1])),
        );
        let (near, mut found) = (best(near, count + graph.neighbours(node).len()), Vec::new());
        let mut add = |other: u32, promise: f32| {
            found.extend((self.promise[other as usize] == 0.0).then_some(other));
            self.promise[other as usize] += promise;
        };
        for (other, allocation) in near {
            add(other, TWO_STEPS * allocation);
            let onward = Some(graph.neighbours(other))
                .filter(|onward| onward.len() <= MOST_NEIGHBOURS)
                .unwrap_or_default();
            onward.iter().for_each(|&far| add(far, THREE_STEPS * allocation / onward.len() as f32));
        }
        let found = found.into_iter().map(|other| (other, std::mem::take(&mut self.promise[other as usize])));
        let found = found.filter(|&(other, _)| structure.may_link(node, other)).collect();
        let mut chosen = Vec::from_iter(best(found, count - count / 8).into_iter().map(|entry| entry.0));
        chosen.sort_unstable();
        let hubs = Vec::from_iter(
            structure
                .partners(node)
                .filter(|other| chosen.binary_search(other).is_err())
                .take(count - chosen.len()),
        );
        [chosen, hubs].concat()
    }
}

/// In no order.
fn best(mut scored: Vec<(u32, f32)>, count: usize) -> Vec<(u32, f32)> {
    if count < scored.len() {
        scored.select_nth_unstable_by(count, TopK::best_first);
        scored.truncate(count);
    }
    scored
}
