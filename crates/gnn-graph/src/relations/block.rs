use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::{EdgeType, RelationGraph};
use crate::neighbourhood::pick;
use crate::{Csr, Seed};
use gnn_kernels::{Block, Rows};

/// Targets that share a stream of random numbers.
const CHUNK: usize = 1024;

impl RelationGraph {
    /// At most `fanout` neighbours for each of the ascending `targets` under each relation, drawn without replacement.
    pub fn sample_block(&self, targets: &[u32], fanout: usize, dropout: f64, seed: Seed) -> Block {
        let target_spans = spans(self, targets);
        let draw = |(at, edge_type): (usize, &EdgeType)| {
            let [from, to] = [edge_type.from, edge_type.to].map(|of_type| self.span(of_type).start as u32);
            let of_chunk = |(chunk, targets): (usize, &[u32])| {
                let (random, mut picks) = (&mut seed.at(at as u64).at(chunk as u64).random(), Vec::new());
                let mut drawn = Drawn::default();
                for &target in targets {
                    let (all, start) = (edge_type.pairs.row((target - from) as usize), drawn.nodes.len());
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
            targets[target_spans[edge_type.from].clone()]
                .par_chunks(CHUNK)
                .enumerate()
                .map(of_chunk)
                .collect()
        };
        let drawn: Vec<Vec<Drawn>> = self.edge_types().par_iter().enumerate().map(draw).collect();

        let neighbours = drawn.iter().flatten().flat_map(|drawn| &drawn.nodes);
        let sources = Rows::collect(self.nodes(), targets.iter().chain(neighbours).copied());
        let (source_spans, mut own) = (spans(self, sources.members()), targets.to_vec());
        sources.renumber(&mut own);
        let ends = ends(self);
        let joined =
            |(drawn, &[_, to]): (Vec<Drawn>, &[usize; 2])| Drawn::join(drawn, &sources, &source_spans[to]);
        let edges = drawn.into_par_iter().zip(&ends).map(joined).collect();
        Block { sources: sources.members().to_vec(), own, source_spans, target_spans, ends, edges }
    }

    /// One node, numbered within its type, with all its neighbours. Its cost does not grow with the graph.
    pub fn block_around(&self, of_type: usize, node: u32) -> Block {
        let global = |of_type: usize, node: u32| self.span(of_type).start as u32 + node;
        let neighbours = |edge_type: &'_ EdgeType| {
            Vec::from_iter(
                edge_type
                    .pairs
                    .row(node as usize)
                    .iter()
                    .filter(|_| edge_type.from == of_type)
                    .map(|&other| global(edge_type.to, other)),
            )
        };
        let (target, lists) =
            (global(of_type, node), Vec::from_iter(self.edge_types().iter().map(neighbours)));
        let mut sources = [lists.concat(), vec![target]].concat();
        sources.sort_unstable();
        sources.dedup();
        let (source_spans, place) =
            (spans(self, &sources), |node: u32| sources.partition_point(|&other| other < node));
        let edges = |(edge_type, list): (&EdgeType, &Vec<u32>)| {
            let span = &source_spans[edge_type.to];
            let row = list.iter().map(|&node| ((place(node) - span.start) as u32, 1.0));
            Csr::from_rows(span.len(), (edge_type.from == of_type).then_some(row).into_iter())
        };
        let (own, edges) =
            (vec![place(target) as u32], self.edge_types().iter().zip(&lists).map(edges).collect());
        Block { sources, own, source_spans, target_spans: spans(self, &[target]), ends: ends(self), edges }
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
    graph.edge_types().iter().map(|edge_type| [edge_type.from, edge_type.to]).collect()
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
