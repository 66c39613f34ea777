//! A layer of DisenHAN after its projections: contents, attention within each relation, and the relations' weights.
//!
//! Contents and attention are never negative, so the paper's ReLU on their weighted sum does nothing, and W·Σ α c is
//! Σ α (W c). The messages W c are therefore made once for each source, and not for each target in each round.
//!
//! Nodes are worked on in groups, one in each lane of a vector. Sums over an aspect's columns, over the aspects and over
//! the neighbours' scores then never cross lanes, and an aspect of any width fills the vectors.

mod backward;
mod forward;
mod lanes;
mod messages;

use std::ops::Range;

use forward::Router;
use lanes::{Vectors, scatter};
pub use messages::Messages;
use pulp::Simd;
use rayon::prelude::*;

use super::simd::{WIDEST, add_scaled, lanes_of, vectorised};
use crate::Block;
use crate::Csr;

/// Rows in a task.
const CHUNK: usize = 256;

/// A layer's weights and size.
#[derive(Clone, Copy, Debug)]
pub struct Routing<'a> {
    /// The number of aspects, K.
    pub aspects: usize,
    /// The columns of each.
    pub width: usize,
    /// The rounds.
    pub iterations: usize,
    /// Whether both ReLUs on contents are left out.
    pub is_signed: bool,
    /// For each type of target its W, square, with a row for each input.
    pub mixers: &'a [f32],
    /// For each relation a₁, a₂ and q.
    pub probes: &'a [f32],
}

/// How one target weighted its neighbours in the last round.
#[derive(Clone, Debug)]
pub struct AttentionWeights {
    /// For each aspect, one over the length of its content.
    pub content_scales: Vec<f32>,
    /// The content c.
    pub content: Vec<f32>,
    /// For each aspect, one over the length of the sum that became the result.
    pub scales: Vec<f32>,
    /// Each relation under which it has neighbours.
    pub relations: Vec<HeardRelation>,
}

/// The relation's position, its weight r in each aspect, and each neighbour's α.
type HeardRelation = (usize, Vec<f32>, Vec<f32>);

/// One relation, ready for its targets.
struct Channel<'a> {
    position: usize,
    edges: &'a Csr,
    messages: &'a [f32],
}

/// The targets of one type.
struct Destinations<'a> {
    /// Their rows of `projected`.
    own: &'a [u32],
    projected: &'a [f32],
    channels: Vec<Channel<'a>>,
}

impl<'a> Destinations<'a> {
    fn new(block: &'a Block, of_type: usize, projected: &'a [f32], messages: &'a Messages) -> Self {
        let channel =
            |position| Channel { position, edges: &block.edges[position], messages: &messages.0[position] };
        let own = &block.own[block.target_spans[of_type].clone()];
        Self { own, projected, channels: block.edge_types_of(of_type).map(channel).collect() }
    }

    /// These targets, with those together that have none, one or more neighbours under the same relations, and about
    /// equally many. A group costs as much as its busiest lane.
    fn alike(&self, targets: Range<usize>) -> Vec<usize> {
        let mut targets = Vec::from_iter(targets);
        targets.sort_by_cached_key(|&target| {
            let counts = self.channels.iter().map(|channel| channel.edges.span(target).len());
            counts.fold((0, 0), |(kinds, total), count| ((kinds << 2) | count.min(2), total + count))
        });
        targets
    }
}

/// Each type that has targets, with their rows of `table`. Side by side, one type's work fills the pauses in another's.
fn by_type<'a>(
    block: &Block,
    mut table: &'a mut [f32],
    width: usize,
) -> impl IndexedParallelIterator<Item = (usize, &'a mut [f32])> {
    let rows =
        |span: &Range<usize>| table.split_off_mut(..span.len() * width).expect("each target has a row");
    let types = block.target_spans.iter().map(rows).enumerate();
    Vec::from_iter(types.filter(|(_, rows)| !rows.is_empty())).into_par_iter().with_max_len(1)
}

/// To the start of `to`.
fn add(to: &mut [f32], from: &[f32]) {
    vectorised!(|simd| add_scaled(simd, &mut to[..from.len()], 1.0, from));
}

impl Routing<'_> {
    fn dim(&self) -> usize {
        self.aspects * self.width
    }

    /// The columns of a message.
    fn row(&self) -> usize {
        (self.dim() + self.aspects).next_multiple_of(WIDEST)
    }

    /// A relation's a₁, a₂ or q, the same in every lane.
    fn probe<S: Simd>(&self, relation: usize, which: usize) -> Vectors<S> {
        let (mut probe, given) =
            (Vectors::new(self.width), &self.probes[(3 * relation + which) * self.width..]);
        for (vector, &number) in probe.numbers_mut().chunks_exact_mut(S::F32_LANES).zip(given) {
            vector.fill(number);
        }
        probe
    }

    /// From a row for each of the block's sources, before the activation, to a row for each of its targets. Returns what
    /// [`backward`](Self::backward) needs.
    pub fn forward(&self, block: &Block, projected: &[f32], out: &mut [f32]) -> Messages {
        let (messages, dim) = (self.messages(block, projected), self.dim());
        by_type(block, out, dim).for_each(|(of_type, out)| {
            let audience = Destinations::new(block, of_type, projected, &messages);
            out.par_chunks_mut(CHUNK * dim).with_max_len(1).enumerate().for_each(|(chunk, out)| {
                self.route(&audience, chunk * CHUNK, out);
            });
        });
        messages
    }

    /// The same for a block of one target, with the weights that it gave.
    pub fn attention(&self, block: &Block, projected: &[f32]) -> AttentionWeights {
        let (of_type, _) = block.target_types().next().expect("there is a target");
        let messages = self.messages(block, projected);
        let audience = Destinations::new(block, of_type, projected, &messages);
        // One lane is enough, and a node with very many neighbours needs no more memory than that.
        let mut router = Router::new(self, &audience, 0..1, 1);
        router.route(pulp::Scalar::new(), &[0]);
        router.attention_weights()
    }

    /// Writes the rows of the targets from `start` on.
    fn route(&self, audience: &Destinations, start: usize, out: &mut [f32]) {
        let targets = start..start + out.len() / self.dim();
        vectorised!(|simd| {
            let mut router = Router::new(self, audience, targets.clone(), 1);
            for group in audience.alike(targets).chunks(lanes_of(simd)) {
                router.route(simd, group);
                scatter(simd, &router.states[0].columns, out, group.iter().map(|target| target - start));
            }
        });
    }
}
