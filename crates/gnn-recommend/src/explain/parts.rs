//! Splits the product of a node's vector with another by where that vector came from.
//!
//! Once the attention, the relations' weights, the lengths and the ReLUs' gates are known, a layer is linear in the
//! node's input and its neighbours' contents. So the split is exact, and follows the node's input down the layers.

use gnn_graph::Seed;
use gnn_graph::relations::{Block, EdgeType, RelationGraph};
use gnn_kernels::AttentionWeights;
use rayon::prelude::*;

use super::{AspectLayer, Aspects};
use crate::Table;

pub(super) struct Parts {
    pub own: f32,
    /// For each of the graph's edge types.
    pub relations: Vec<Trail>,
}

/// Empty without neighbours.
#[derive(Clone, Default)]
pub(super) struct Trail {
    /// Each neighbour's, over all layers.
    pub parts: Vec<f32>,
    /// Of the last layer.
    pub attention: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Trail {
    pub fn total(&self) -> f32 {
        self.parts.iter().fold(0.0, |sum, part| sum + part)
    }
}

impl Parts {
    /// Traces at most so many rows of `table`, drawn among those with a neighbour under `edge_type`.
    pub fn of_sample(
        edge_type: &EdgeType,
        table: &Table,
        most: usize,
        seed: Seed,
        trace: &(dyn Fn(u32) -> Self + Sync),
    ) -> Vec<Self> {
        let tied = (0..table.rows() as u32).filter(|&node| !edge_type.pairs.row(node as usize).is_empty());
        let tied = Vec::from_iter(tied);
        let drawn = rand::seq::index::sample(&mut seed.random(), tied.len(), most.min(tied.len()));
        drawn.into_vec().into_par_iter().map(|at| trace(tied[at])).collect()
    }

    pub fn total(&self) -> f32 {
        self.own + self.relations.iter().map(Trail::total).sum::<f32>()
    }
}

pub(super) struct Tracer<'a> {
    pub aspects: &'a Aspects,
    pub graph: &'a RelationGraph,
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Tracer<'_> {
    /// The parts of `vector` · `other`, where `vector` is the node's in the serving table.
    pub fn parts(&self, of_type: usize, node: u32, vector: &[f32], other: &[f32]) -> Parts {
        let (graph, dim) = (self.graph, vector.len());
        let block = graph.block_around(of_type, node);
        let mut parts = Parts { own: 0.0, relations: vec![Trail::default(); graph.edge_types().len()] };
        // The table has a layer's result as it is, with each aspect at the length 1, or scaled for cosines.
        let filled = vector
            .chunks(dim / self.aspects.last().aspects)
            .filter(|aspect| dot(aspect, aspect) > 1e-12)
            .count();
        let scale = (dot(vector, vector) / filled.max(1) as f32).sqrt();
        let mut query = Vec::from_iter(other.iter().map(|value| value * scale));
        for layer in self.aspects.layers.iter().rev() {
            let least = if self.aspects.is_signed { f32::NEG_INFINITY } else { 0.0 };
            let rows = block.sources.iter().flat_map(|&source| layer.projected.row(source as usize));
            let projected = Vec::from_iter(rows.map(|value| value.max(least)));
            let (attention, width) =
                (self.aspects.routing(layer).attention(&block, &projected), dim / layer.aspects);
            // An aspect that is all zeros has no length, and adds nothing.
            let usable = |scale: f32| if scale < 1e9 { scale } else { 0.0 };
            query
                .iter_mut()
                .enumerate()
                .for_each(|(column, value)| *value *= usable(attention.scales[column / width]));
            add_neighbours(&mut parts, layer, &block, &projected, &attention, &query);
            parts.own = dot(&query, &attention.content);
            for (column, value) in query.iter_mut().enumerate() {
                *value *= if attention.content[column] != 0.0 {
                    attention.content_scales[column / width]
                } else {
                    0.0
                };
            }
            query = (0..dim).map(|input| dot(layer.projections.row(of_type * dim + input), &query)).collect();
        }
        parts
    }
}

/// Each neighbour adds α Σₖ rₖ (W cₖ)·queryₖ. `projected` has been through any ReLU.
fn add_neighbours(
    parts: &mut Parts,
    layer: &AspectLayer,
    block: &Block,
    projected: &[f32],
    attention: &AttentionWeights,
    query: &[f32],
) {
    let (dim, width) = (query.len(), layer.mixers.width());
    for (at, weights, attention) in &attention.relations {
        let [from, to] = block.ends[*at];
        let of_column = |column: usize| {
            weights[column / width]
                * dot(layer.mixers.row(from * width + column % width), &query[column / width * width..])
        };
        let (pulled, trail) = (Vec::from_iter((0..dim).map(of_column)), &mut parts.relations[*at]);
        if trail.parts.is_empty() {
            *trail = Trail {
                parts: vec![0.0; attention.len()],
                attention: attention.clone(),
                weights: weights.clone(),
            };
        }
        for ((part, &source), attention) in trail.parts.iter_mut().zip(block.edges[*at].row(0)).zip(attention)
        {
            let row = &projected[(block.source_spans[to].start + source as usize) * dim..][..dim];
            for (aspect, pulled) in row.chunks(width).zip(pulled.chunks(width)) {
                let add = |(sum, square), (value, pulled): (&f32, &f32)| {
                    (sum + value * pulled, square + value.powi(2))
                };
                let (sum, square) = aspect.iter().zip(pulled).fold((0.0, 1e-20), add);
                *part += attention * sum / f32::sqrt(square);
            }
        }
    }
}
