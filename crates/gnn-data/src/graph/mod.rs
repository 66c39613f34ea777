//! Graphs in the user's ids, and the files that go with them.

mod documents;
mod edge_rows;
mod edge_types;
mod edges;
mod graph_set;
mod karate;
mod label_checks;
mod node_data;
mod sides;
mod summary;
mod tu_files;

pub(crate) use documents::{as_node_table, may_be_document};
pub use edge_types::EdgeTypes;
pub use graph_set::GraphSet;
pub use karate::karate_communities;
pub(crate) use karate::karate_text;
pub use node_data::{Filling, NodeData};
pub use sides::{Labels, UnknownLabels, read_pairs, read_values};
pub use summary::GraphSummary;

use gnn_graph::{Graph, Hop, Parallel, TypedGraph};

use crate::error::listed;
use crate::{Error, IdMap, Source, TableOptions};

/// How to read a file of edges. By default it is a table, and the graph is undirected.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GraphOptions {
    table: TableOptions,
    lists: bool,
    directed: bool,
    bipartite: bool,
    unweighted: bool,
    typed: bool,
    parallel: Option<Parallel>,
    nodes: Option<(Source, TableOptions)>,
    first_node: Option<usize>,
    test: Option<Source>,
}

impl GraphOptions {
    /// How the text is read. The columns' roles are `source`, `target`, `weight` and `type`.
    pub fn table(self, table: TableOptions) -> Self {
        Self { table, ..self }
    }

    /// Reads lines of the form `node neighbour neighbour ...`.
    pub fn lists(self, lists: bool) -> Self {
        Self { lists, ..self }
    }

    /// Whether edges lead only from their source to their target.
    pub fn directed(self, directed: bool) -> Self {
        Self { directed, ..self }
    }

    /// Keeps sources and targets apart, as nodes of the types `user` and `item`, with ids such as `user:7`.
    pub fn bipartite(self, bipartite: bool) -> Self {
        Self { bipartite, ..self }
    }

    /// Ignores a column of weights.
    pub fn unweighted(self, unweighted: bool) -> Self {
        Self { unweighted, ..self }
    }

    /// Also keeps each edge with its type, which [`GraphData::meta_path`] needs.
    pub fn typed(self, typed: bool) -> Self {
        Self { typed, ..self }
    }

    /// How repeated edges are merged. By default weights add up, and edges without weights count once.
    pub fn parallel(self, parallel: Parallel) -> Self {
        Self { parallel: Some(parallel), ..self }
    }

    /// A table with the columns `node` and optionally `type`. It may name nodes that have no edge.
    pub fn nodes(self, source: Source, options: TableOptions) -> Self {
        Self { nodes: Some((source, options)), ..self }
    }

    /// Whether the first row of a MatrixMarket file is the node 0 or 1. By default it is 1, unless the labels or features show otherwise.
    pub fn first_node(self, first_node: usize) -> Self {
        Self { first_node: Some(first_node), ..self }
    }

    /// A table of edges on which to test link prediction. Its nodes join the graph.
    pub fn test(self, source: Source) -> Self {
        Self { test: Some(source), ..self }
    }
}

/// A graph with the ids of its nodes, and an account of how it was read.
#[derive(Clone, Debug)]
pub struct GraphData {
    ids: IdMap,
    graph: Graph,
    is_bipartite: bool,
    /// If no node is both a source and a target, which are the targets.
    is_target: Option<Vec<bool>>,
    /// For a MatrixMarket file, its rows and any `first_node`.
    matrix: Option<(usize, Option<usize>)>,
    /// A graph's document, without its edges.
    document: Option<documents::Document>,
    relations: Option<EdgeTypes>,
    test_edges: Option<Vec<(u32, u32)>>,
    typed: Option<TypedGraph>,
    node_types: IdMap,
    edge_types: IdMap,
    summary: GraphSummary,
}

impl GraphData {
    /// Reads a table, MatrixMarket, SciPy's `.npz`, GML, GraphML, GEXF or Pajek. Nodes are numbered in order of first appearance.
    pub fn read(source: &Source, options: &GraphOptions) -> Result<Self, Error> {
        source.reading(|| edges::read(source, options))
    }

    /// The nodes' ids.
    pub fn ids(&self) -> &IdMap {
        &self.ids
    }

    /// The graph, with repeated edges merged.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// What was read and how.
    pub fn summary(&self) -> &GraphSummary {
        &self.summary
    }

    /// A node's type if the graph was read as typed, or else its side if it was read as bipartite.
    pub fn node_type(&self, node: u32) -> Option<&str> {
        let Some(typed) = &self.typed else {
            return self.ids.id(node).split_once(':').map(|(side, _)| side).filter(|_| self.is_bipartite);
        };
        let of_node = *typed.node_types().get(node as usize)?;
        ((of_node as usize) < self.node_types.len()).then(|| self.node_types.id(of_node))
    }

    /// The ids alone.
    pub fn into_ids(self) -> IdMap {
        self.ids
    }

    /// The typed graph, and the hops that these names describe. They are either node types, of which the first is
    /// also the last (`author, paper, author`), or edge types, with `~` before one that is followed backwards.
    pub fn meta_path(&self, names: &[impl AsRef<str>]) -> Result<(&TypedGraph, Vec<Hop>), Error> {
        let names: Vec<&str> = names.iter().map(|name| name.as_ref().trim()).collect();
        let Some(typed) =
            self.typed.as_ref().filter(|_| !(self.node_types.is_empty() && self.edge_types.is_empty()))
        else {
            return Err(Error::Invalid(
                "`metapath` needs types: a column of them in the edges, `nodes` with one, or `bipartite`"
                    .into(),
            ));
        };
        let along = |name: &&str| {
            let backwards = name.strip_prefix('~').filter(|_| self.edge_types.index(name).is_none());
            Some(
                Hop::default()
                    .along(self.edge_types.index(backwards.unwrap_or(name))?)
                    .backwards(backwards.is_some()),
            )
        };
        let hops: Option<Vec<Hop>> =
            match names.iter().map(|name| self.node_types.index(name)).collect::<Option<Vec<_>>>() {
                Some(types) if types.len() < 2 || types.first() != types.last() => {
                    return Err(Error::Invalid(
                        "`metapath` must end with the node type that it starts with, so that it can repeat"
                            .into(),
                    ));
                }
                Some(types) => {
                    Some(types.windows(2).map(|pair| Hop::default().between(pair[0], pair[1])).collect())
                }
                None => names.iter().map(along).collect(),
            };
        let hops = hops.ok_or_else(|| {
            let [nodes, edges] = [&self.node_types, &self.edge_types]
                .map(|types| if types.is_empty() { "none".into() } else { listed(types.iter()) });
            Error::Invalid(format!(
                "`metapath` must list node types (here {nodes}) or edge types (here {edges})"
            ))
        })?;
        for (step, &hop) in (1..).zip(&hops) {
            if typed.relation(hop).map_err(Error::invalid)?.edges() == 0 {
                return Err(Error::Invalid(format!(
                    "no edge fits step {step} of `metapath` {}",
                    listed(&names)
                )));
            }
        }
        Ok((typed, hops))
    }
}
