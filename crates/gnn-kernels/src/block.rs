use std::ops::Range;

use crate::Csr;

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
    /// The two types of each of the graph's edge types.
    pub ends: Vec<[usize; 2]>,
    /// For each of those, its targets × its sources, each numbered within the type's span. The values are 1, or after
    /// dropout 0 or what keeps the mean.
    pub edges: Vec<Csr>,
}

impl Block {
    /// Each type that has targets, with their positions.
    pub fn target_types(&self) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        self.target_spans.iter().cloned().enumerate().filter(|(_, targets)| !targets.is_empty())
    }

    /// The relations under which some target of this type has a neighbour.
    pub fn edge_types_of(&self, of_type: usize) -> impl Iterator<Item = usize> + '_ {
        (0..self.ends.len()).filter(move |&at| self.ends[at][0] == of_type && self.edges[at].entries() > 0)
    }
}
