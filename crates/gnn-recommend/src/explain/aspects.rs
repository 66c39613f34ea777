use gnn_graph::relations::RelationGraph;
use gnn_kernels::Routing;

use crate::error::require;
use crate::{Error, Table};

/// As much of a trained DisenHAN as its explanations need.
#[derive(Clone, Debug, PartialEq)]
pub struct Aspects {
    /// The rounds of routing.
    pub iterations: usize,
    /// Whether contents have no ReLU.
    pub is_signed: bool,
    /// From the first to the last.
    pub layers: Vec<AspectLayer>,
}

/// One of its layers.
#[derive(Clone, Debug, PartialEq)]
pub struct AspectLayer {
    /// The number of aspects.
    pub aspects: usize,
    /// Each node's input times its type's projection.
    pub projected: Table,
    /// The square projection of each type, one above the other.
    pub projections: Table,
    /// As in [`Routing`].
    pub mixers: Table,
    /// As in [`Routing`].
    pub probes: Table,
}

impl Aspects {
    pub(super) fn last(&self) -> &AspectLayer {
        &self.layers[self.layers.len() - 1]
    }

    pub(super) fn routing<'a>(&self, layer: &'a AspectLayer) -> Routing<'a> {
        let (mixers, probes) = (layer.mixers.values(), layer.probes.values());
        Routing {
            aspects: layer.aspects,
            width: layer.mixers.width(),
            iterations: self.iterations,
            is_signed: self.is_signed,
            mixers,
            probes,
        }
    }

    /// Whether the shapes are those of this graph, and of vectors with `dim` columns.
    pub(crate) fn check(&self, graph: &RelationGraph, dim: usize) -> Result<(), Error> {
        let fits = |layer: &AspectLayer| {
            let (types, width) = (graph.types().len(), layer.mixers.width());
            let shapes = [&layer.projected, &layer.projections, &layer.mixers, &layer.probes]
                .map(|table| (table.rows(), table.width()));
            layer.aspects.checked_mul(width) == Some(dim)
                && shapes
                    == [
                        (graph.nodes(), dim),
                        (types * dim, dim),
                        (types * width, width),
                        (3 * graph.edge_types().len(), width),
                    ]
        };
        let is_usable = dim > 0 && (1..=100).contains(&self.iterations) && !self.layers.is_empty();
        require(is_usable && self.layers.iter().all(fits), "the aspects do not fit the graph")
    }
}
