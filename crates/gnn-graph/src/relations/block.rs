use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::{RelationGraph, Ties};
use crate::kernels::Rows;
use crate::neighbourhood::pick;
use crate::{Csr, Seed};

/// Targets that share a stream of random numbers.
const CHUNK: usize = 1024;

/// What one layer reads: some targets, and their neighbours under each relation. Each distinct node stands once.
#[derive(Clone, Debug)]
pub struct Block {
    /// The targets and their neighbours, ascending, and so type by type.
    pub sources: Vec<u32>,
    /// Each target's position among those.
    pub own: Vec<u32>,
    /// Each type's positions among the sources.
    pub source_spans: Vec<Range<usize>>,
    /// Each type's positions among the targets.
    pub target_spans: Vec<Range<usize>>,
    /// The two types of each of the graph's ties.
    pub ends: Vec<[usize; 2]>,
    /// For each of those, its targets × its sources, each numbered within the type's span. The values are 1, or after
    /// dropout 0 or what keeps the mean.
    pub edges: Vec<Csr>,
}

impl Block {
    /// At most `fanout` neighbours for each of the ascending `targets` under each relation, drawn without replacement.
    pub fn sample(graph: &RelationGraph, targets: &[u32], fanout: usize, dropout: f64, seed: Seed) -> Self {
        let target_spans = spans(graph, targets);
        let draw = |(at, ties): (usize, &Ties)| {
            let [from, to] = [ties.from, ties.to].map(|of_type| graph.span(of_type).start as u32);
            let of_chunk = |(chunk, targets): (usize, &[u32])| {
                let (random, mut picks) = (&mut seed.at(at as u64).at(chunk as u64).random(), Vec::new());
                let mut drawn = Drawn::default();
                for &target in targets {
                    let (all, start) = (ties.pairs.row((target - from) as usize), drawn.nodes.len());
                    pick(all.len(), fanout, random, &mut picks);
                    drawn.nodes.extend(picks.iter().map(|&picked| to + all[picked]));
                    drawn.nodes[start..].sort_unstable();
                    drawn.counts.push(picks.len());
                }
                let factor = |_| {
                    f32::from(dropout == 0.0 || random.random::<f32>() >= dropout as f32)
                        / (1.0 - dropout as f32)
                };
                drawn.factors = drawn.nodes.iter().map(factor).collect();
                drawn
            };
            targets[target_spans[ties.from].clone()].par_chunks(CHUNK).enumerate().map(of_chunk).collect()
        };
        let drawn: Vec<Vec<Drawn>> = graph.ties().par_iter().enumerate().map(draw).collect();

        let neighbours = drawn.iter().flatten().flat_map(|drawn| &drawn.nodes);
        let sources = Rows::collect(graph.nodes(), targets.iter().chain(neighbours).copied());
        let (source_spans, mut own) = (spans(graph, sources.members()), targets.to_vec());
        sources.renumber(&mut own);
        let ends = ends(graph);
        let joined =
            |(drawn, &[_, to]): (Vec<Drawn>, &[usize; 2])| Drawn::join(drawn, &sources, &source_spans[to]);
        let edges = drawn.into_par_iter().zip(&ends).map(joined).collect();
        Self { sources: sources.members().to_vec(), own, source_spans, target_spans, ends, edges }
    }

    /// One node, numbered within its type, with all its neighbours. Its cost does not grow with the graph.
    pub fn around(graph: &RelationGraph, of_type: usize, node: u32) -> Self {
        let global = |of_type: usize, node: u32| graph.span(of_type).start as u32 + node;
        let neighbours = |ties: &'_ Ties| {
            Vec::from_iter(
                ties.pairs
                    .row(node as usize)
                    .iter()
                    .filter(|_| ties.from == of_type)
                    .map(|&other| global(ties.to, other)),
            )
        };
        let (target, lists) = (global(of_type, node), Vec::from_iter(graph.ties().iter().map(neighbours)));
        let mut sources = [lists.concat(), vec![target]].concat();
        sources.sort_unstable();
        sources.dedup();
        let (source_spans, place) =
            (spans(graph, &sources), |node: u32| sources.partition_point(|&other| other < node));
        let edges = |(ties, list): (&Ties, &Vec<u32>)| {
            let span = &source_spans[ties.to];
            let row = list.iter().map(|&node| ((place(node) - span.start) as u32, 1.0));
            Csr::from_rows(span.len(), (ties.from == of_type).then_some(row).into_iter())
        };
        let (own, edges) = (vec![place(target) as u32], graph.ties().iter().zip(&lists).map(edges).collect());
        Self { sources, own, source_spans, target_spans: spans(graph, &[target]), ends: ends(graph), edges }
    }

    /// Each type that has targets, with their positions.
    pub fn target_types(&self) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        self.target_spans.iter().cloned().enumerate().filter(|(_, targets)| !targets.is_empty())
    }

    /// The relations under which some target of this type has a neighbour.
    pub fn ties_of(&self, of_type: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.ends.len()).filter(move |&at| self.ends[at][0] == of_type && self.edges[at].entries() > 0)
    }
}

/// Each type's positions among ascending nodes.
fn spans(graph: &RelationGraph, nodes: &[u32]) -> Vec<Range<usize>> {
    let position = |node: usize| nodes.partition_point(|&other| (other as usize) < node);
    (0..graph.types().len())
        .map(|of_type| graph.span(of_type))
        .map(|span| position(span.start)..position(span.end))
        .collect()
}

fn ends(graph: &RelationGraph) -> Vec<[usize; 2]> {
    graph.ties().iter().map(|ties| [ties.from, ties.to]).collect()
}

/// The neighbours of a run of targets.
#[derive(Default)]
struct Drawn {
    counts: Vec<usize>,
    nodes: Vec<u32>,
    factors: Vec<f32>,
}

impl Drawn {
    fn join(runs: Vec<Self>, sources: &Rows, span: &Range<usize>) -> Csr {
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for Self { counts, nodes, factors } in runs {
            counts.iter().for_each(|count| offsets.push(offsets[offsets.len() - 1] + count));
            columns.extend(nodes.iter().map(|&node| sources.slots()[node as usize] - span.start as u32));
            values.extend(factors);
        }
        Csr::from_parts((offsets.len() - 1, span.len()), offsets, columns, values).expect("rows are sorted")
    }
}
