use crate::{EdgeList, Error, Graph, Parallel};

/// A graph whose nodes and edges each have a numbered type. Edges of several types may join two nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedGraph {
    edges: EdgeList,
    parallel: Parallel,
    node_types: Vec<u32>,
    edge_types: Vec<u32>,
}

/// One step of a meta-path. By default any edge will do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Hop {
    from: Option<u32>,
    to: Option<u32>,
    along: Option<u32>,
    backwards: bool,
}

impl Hop {
    /// Only from a node of the first type to a node of the second.
    pub fn between(self, from: u32, to: u32) -> Self {
        Self { from: Some(from), to: Some(to), ..self }
    }

    /// Only along edges of this type.
    pub fn along(self, edge_type: u32) -> Self {
        Self { along: Some(edge_type), ..self }
    }

    /// Whether directed edges are followed from their second node to their first.
    pub fn backwards(self, backwards: bool) -> Self {
        Self { backwards, ..self }
    }
}

impl TypedGraph {
    /// From a type for each node and one for each edge of the list.
    pub fn new(
        edges: EdgeList,
        parallel: Parallel,
        node_types: Vec<u32>,
        edge_types: Vec<u32>,
    ) -> Result<Self, Error> {
        if (node_types.len(), edge_types.len()) != (edges.nodes(), edges.iter().len()) {
            return Err(Error::Input("there is not one type for each node and each edge".into()));
        }
        Ok(Self { edges, parallel, node_types, edge_types })
    }

    /// The edges, in the order of [`edge_types`](Self::edge_types).
    pub fn edges(&self) -> &EdgeList {
        &self.edges
    }

    /// Each node's type.
    pub fn node_types(&self) -> &[u32] {
        &self.node_types
    }

    /// Each edge's type.
    pub fn edge_types(&self) -> &[u32] {
        &self.edge_types
    }

    /// The directed graph, on all nodes, of the steps that fit a hop.
    pub fn relation(&self, hop: Hop) -> Result<Graph, Error> {
        let fits = |wanted: Option<u32>, found: u32| wanted.is_none_or(|wanted| wanted == found);
        let mut steps = EdgeList::directed();
        steps.include_nodes(self.edges.nodes());
        for ((from, to, weight), &edge_type) in self.edges.iter().zip(&self.edge_types) {
            let ways = if self.edges.is_directed() || from == to { 1 } else { 2 };
            let (from, to) = if hop.backwards { (to, from) } else { (from, to) };
            for (from, to) in [(from, to), (to, from)].into_iter().take(ways) {
                let [from_type, to_type] = [from, to].map(|node| self.node_types[node as usize]);
                if fits(hop.along, edge_type) && fits(hop.from, from_type) && fits(hop.to, to_type) {
                    steps.push_unchecked(from, to, weight);
                }
            }
        }
        steps.to_graph(self.parallel)
    }
}
