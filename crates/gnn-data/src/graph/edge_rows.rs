//! The edges of a table or of lists, whose ids are numbered in batches.

use gnn_graph::EdgeList;
use gnn_kernels::release_free_memory;

use super::edges::SIDES;
use crate::id_map::{Ids, MAX_ID_BYTES, Strings};
use crate::interactions::{append, put};
use crate::read::Collector;
use crate::{Error, IdMap};

pub(super) type Ends = Vec<(u32, u32)>;

/// Each edge's weight, up to the last edge that has one.
#[derive(Default)]
pub(super) struct Weights(Vec<f32>);

impl Weights {
    /// Gives a weight to the edge at this position, which is past all earlier ones.
    #[inline]
    pub fn put(&mut self, edge: usize, weight: Option<f64>) -> Result<(), Error> {
        let remedy = |problem| Error::Invalid(format!("{problem}; mend it, or pass `unweighted`"));
        put(&mut self.0, edge, weight.map(EdgeList::check_weight).transpose().map_err(remedy)?, 1.0);
        Ok(())
    }

    /// One for each of so many edges, unless none has any.
    pub fn finish(mut self, edges: usize) -> Option<Vec<f32>> {
        (!self.0.is_empty()).then(|| {
            self.0.resize(edges, 1.0);
            self.0
        })
    }
}

/// A node's id in the graph, where in a bipartite one it starts with its `side`.
#[inline]
pub(super) fn spell(side: Option<usize>, id: &str, ids: &mut Strings) {
    ids.push_with(|text| text.extend(side.iter().flat_map(|&side| [SIDES[side], ":"]).chain([id])));
}

/// Some edges that were scanned ahead.
#[derive(Default)]
pub(super) struct PlainEdges {
    ends: [Strings; 2],
    weights: Weights,
}

impl PlainEdges {
    /// Adds an edge, unless something is wrong with it.
    #[inline]
    pub fn take(&mut self, ends: [&str; 2], weight: Option<f64>, is_bipartite: bool) -> bool {
        let fits = !is_bipartite || (0..2).all(|side| SIDES[side].len() + ends[side].len() < MAX_ID_BYTES);
        let is_plain = fits && self.weights.put(self.ends[0].len(), weight).is_ok();
        for (side, ids) in self.ends.iter_mut().enumerate().filter(|_| is_plain) {
            spell(is_bipartite.then_some(side), ends[side], ids);
        }
        is_plain
    }
}

pub(super) struct EdgeRows {
    ids: Collector,
    weights: Weights,
    /// The rows that only name a node.
    lone: Vec<usize>,
    rows: usize,
    is_bipartite: bool,
    spelt: Strings,
}

impl EdgeRows {
    pub fn new(is_bipartite: bool) -> Self {
        let (ids, weights, spelt) = (Collector::of_nodes(), Weights::default(), Strings::default());
        Self { ids, weights, lone: Vec::new(), rows: 0, is_bipartite, spelt }
    }

    #[inline]
    pub fn push(&mut self, [from, to]: [&str; 2], weight: Option<f64>) -> Result<(), Error> {
        self.push_ends([(0, from), (1, to)])?;
        self.weights.put(self.rows - 1, weight)
    }

    /// A source without edges, which is numbered in its turn. No edge may have a weight.
    pub fn push_node(&mut self, id: &str) -> Result<(), Error> {
        self.lone.push(self.rows);
        self.push_ends([(0, id); 2])
    }

    /// Returns their number.
    pub fn push_plain(&mut self, PlainEdges { ends, weights }: PlainEdges) -> Result<usize, Error> {
        let count = ends[0].len();
        append(&mut self.weights.0, self.rows, &weights.0, 1.0);
        self.rows += count;
        self.ids.push_block(ends.map(Ids::Texts)).map(|()| count)
    }

    /// The nodes, and each edge's ends and weight.
    pub fn finish(self) -> Result<(IdMap, Ends, Weights), Error> {
        let (mut rows, mut lone, mut positions) = (self.ids.finish()?, self.lone.into_iter().peekable(), 0..);
        if lone.peek().is_some() {
            rows.pairs.retain(|_| positions.next().and_then(|row| lone.next_if_eq(&row)).is_none());
        }
        // The batches of ids are freed by now, and the graph would come on top of them.
        release_free_memory();
        Ok((rows.users, rows.pairs, self.weights))
    }

    #[inline]
    fn push_ends(&mut self, ends: [(usize, &str); 2]) -> Result<(), Error> {
        self.rows += 1;
        if !self.is_bipartite {
            return self.ids.push(ends[0].1, ends[1].1);
        }
        self.spelt.clear();
        ends.into_iter().for_each(|(side, id)| spell(Some(side), id, &mut self.spelt));
        self.ids.push(self.spelt.get(0), self.spelt.get(1))
    }
}
