//! The strongest instances of a meta-path between two given nodes.

use rayon::prelude::*;

use super::counts::Cut;
use super::instances::{Instances, Walk};
use super::{MetaPath, RelationGraph};
use crate::Csr;
use gnn_kernels::inner_product;

/// The unfinished instances that a node keeps after each step.
const BEAM: usize = 256;
/// Each of those goes on to so many neighbours.
const OFFERS: usize = 32;
/// Pairs in a task.
const CHUNK: usize = 1024;
const NONE: u16 = u16::MAX;

/// Finds instances by a beam search from each start up to the last step but one, which is done once, and the last step
/// backwards from the end.
///
/// An instance is as strong as the sum of the inner products of its neighbouring nodes' vectors. It passes no node twice,
/// so none between a user and an item runs along their own interaction.
#[derive(Debug)]
pub struct PathBeamSearch {
    types: Vec<usize>,
    /// For each start, the instances that lack their last node, ordered by the node that they have reached and then the
    /// strongest first.
    beams: Vec<Beam>,
    /// For each end, the nodes before it and the strength of that step.
    last_steps: Csr,
}

#[derive(Debug)]
struct Beam {
    nodes: Vec<u32>,
    strengths: Vec<f32>,
    /// Each node that has been reached, with the first instance that has.
    firsts: Vec<(u32, u16)>,
}

/// Whether the first nodes of an instance, which has these types, hold the one that is to come next.
fn has_passed(types: &[usize], nodes: &[u32], next: u32) -> bool {
    nodes.iter().zip(types).any(|(&node, &of_type)| node == next && of_type == types[nodes.len()])
}

impl PathBeamSearch {
    /// `vectors` has a row for each node of the graph.
    pub fn new(graph: &RelationGraph, path: &MetaPath, vectors: &[f32]) -> Self {
        let (width, types, steps) = (vectors.len() / graph.nodes(), path.types(graph), path.steps());
        let strengths = |at: usize| {
            let edge_type = &graph.edge_types()[at];
            let vector =
                |of_type, node: u32| &vectors[(graph.span(of_type).start + node as usize) * width..][..width];
            let strength = |(from, to)| inner_product(vector(edge_type.from, from), vector(edge_type.to, to));
            Csr::on(&edge_type.pairs, Some(edge_type.pairs.pairs().map(strength).collect()))
        };
        let offers =
            |(at, &step): (usize, &usize)| Cut::to(if at == 0 { BEAM } else { OFFERS }).of(&strengths(step));
        let onward = Vec::from_iter(steps[..steps.len() - 1].iter().enumerate().map(offers));
        let beam = |start: usize| {
            let mut beam: Vec<(Walk, f32)> = vec![(Walk::default(), 0.0)];
            beam[0].0[0] = start as u32;
            for (at, offers) in onward.iter().enumerate() {
                let mut longer = Vec::new();
                for (mut walk, strength) in beam {
                    for (next, more) in offers.row_entries(walk[at] as usize) {
                        if !has_passed(&types, &walk[..=at], next) {
                            walk[at + 1] = next;
                            longer.push((walk, strength + more));
                        }
                    }
                }
                if longer.len() > BEAM {
                    longer.select_nth_unstable_by(BEAM, |one, other| other.1.total_cmp(&one.1));
                    longer.truncate(BEAM);
                }
                beam = longer;
            }
            beam.sort_unstable_by(|one, other| {
                one.0[onward.len()].cmp(&other.0[onward.len()]).then(other.1.total_cmp(&one.1))
            });
            let reached = |at: usize| beam[at].0[onward.len()];
            let firsts = (0..beam.len()).filter(|&at| at == 0 || reached(at) != reached(at - 1));
            Beam {
                firsts: firsts.map(|at| (reached(at), at as u16)).collect(),
                nodes: beam.iter().flat_map(|(walk, _)| &walk[..steps.len()]).copied().collect(),
                strengths: beam.iter().map(|&(_, strength)| strength).collect(),
            }
        };
        let beams = (0..graph.span(types[0]).len()).into_par_iter().with_min_len(64).map(beam).collect();
        Self { beams, last_steps: strengths(graph.reverse(steps[steps.len() - 1])), types }
    }

    /// The type of each of an instance's nodes.
    pub fn types(&self) -> &[usize] {
        &self.types
    }

    /// Up to `count` instances, which is at least 1, for each pair of a start and an end. It is quickest if equal starts stand together.
    pub fn between(&self, pairs: &[[u32; 2]], count: usize) -> Instances {
        let length = self.types.len() - 1;
        // For each node before the end, the first of the beam's instances that has reached it.
        let scratch = || vec![NONE; self.last_steps.columns()];
        let of_chunk = |firsts: &mut Vec<u16>, pairs: &[[u32; 2]]| {
            let (mut instances, mut best) = (Instances::new(length + 1), Vec::<(usize, f32)>::new());
            for pairs in pairs.chunk_by(|one, other| one[0] == other[0]) {
                let beam = &self.beams[pairs[0][0] as usize];
                let walk = |at: usize| &beam.nodes[at * length..][..length];
                beam.firsts.iter().for_each(|&(node, first)| firsts[node as usize] = first);
                for &[_, end] in pairs {
                    for (before, last) in self.last_steps.row_entries(end as usize) {
                        for at in firsts[before as usize].into()..beam.strengths.len() {
                            let strength = beam.strengths[at] + last;
                            if best.get(count - 1).is_some_and(|worst| worst.1 >= strength)
                                || walk(at)[length - 1] != before
                            {
                                break;
                            } else if !has_passed(&self.types, walk(at), end) {
                                best.truncate(count - 1);
                                best.insert(
                                    best.partition_point(|other| other.1 >= strength),
                                    (at, strength),
                                );
                            }
                        }
                    }
                    best.drain(..).for_each(|(at, _)| instances.push(walk(at).iter().copied().chain([end])));
                    instances.close_list();
                }
                beam.firsts.iter().for_each(|&(node, _)| firsts[node as usize] = NONE);
            }
            instances
        };
        Instances::joined(length + 1, pairs.par_chunks(CHUNK).map_init(scratch, of_chunk).collect())
    }
}
