//! The typed graph of a recommender: users, items, and what else is known of them.

mod block;
mod bridges;
mod counts;
mod instances;
mod meta_path;

use std::ops::Range;
use std::sync::Arc;

pub use bridges::PathBeamSearch;
pub use counts::strongest_product;
pub use gnn_kernels::Block;
pub use instances::Instances;
pub use meta_path::{MetaGraph, MetaPath, refusal};

use crate::{Csr, Pattern};

/// The type of the users, whose nodes come first.
pub const USERS: usize = 0;
/// The type of the items, whose nodes follow.
pub const ITEMS: usize = 1;

/// The position among a graph's edge types of the interactions, from users to their items.
pub const TO_ITEMS: usize = 0;
/// That of their reverse.
pub const TO_USERS: usize = 1;

/// The neighbours that nodes of one type have among those of another.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeType {
    /// The relation's name, after a `~` if this is its reverse.
    pub name: String,
    /// The type of the rows.
    pub from: usize,
    /// The type of the columns.
    pub to: usize,
    /// Each side is numbered within its type.
    pub pairs: Arc<Pattern>,
}

/// Nodes numbered type by type, and relations that each stand in both directions. Clones share the edges.
#[derive(Clone, Debug, PartialEq)]
pub struct RelationGraph {
    names: Vec<String>,
    starts: Vec<usize>,
    /// The first two are the interactions.
    edge_types: Vec<EdgeType>,
    /// The interactions' in both directions, unless all are 1.
    weights: Option<Arc<[Csr; 2]>>,
}

impl RelationGraph {
    /// The name of the relation from users to their items.
    pub const INTERACTIONS: &str = "interactions";

    /// The graph of these interactions alone.
    pub fn new(seen: &Pattern) -> Self {
        let starts = vec![0, seen.rows(), seen.rows() + seen.columns()];
        let mut graph =
            Self { names: vec!["user".into(), "item".into()], starts, edge_types: Vec::new(), weights: None };
        graph.add_relation(Self::INTERACTIONS, USERS, ITEMS, seen.clone());
        graph
    }

    /// Adds a type with so many nodes.
    pub fn add_type(&mut self, name: &str, nodes: usize) {
        self.starts.push(self.nodes() + nodes);
        self.names.push(name.into());
    }

    /// Adds a relation and, unless it is symmetric, its reverse. Panics unless `pairs` has the shape of the two types.
    pub fn add_relation(&mut self, name: &str, from: usize, to: usize, pairs: Pattern) {
        assert_eq!((pairs.rows(), pairs.columns()), (self.span(from).len(), self.span(to).len()));
        let reverse = Some(pairs.transposed()).filter(|reverse| from != to || *reverse != pairs);
        self.edge_types.push(EdgeType { name: name.into(), from, to, pairs: pairs.into() });
        self.edge_types.extend(reverse.map(|pairs| EdgeType {
            name: format!("~{name}"),
            from: to,
            to: from,
            pairs: pairs.into(),
        }));
    }

    /// The same with other interactions, of the same shape.
    #[must_use]
    pub fn with_interactions(&self, seen: Pattern) -> Self {
        let mut graph = self.clone();
        graph.edge_types[TO_USERS].pairs = seen.transposed().into();
        graph.edge_types[TO_ITEMS].pairs = seen.into();
        graph.weights = None;
        graph
    }

    /// The same with a weight for each interaction, if there are any.
    #[must_use]
    pub fn with_weights(self, weights: Option<Vec<f32>>) -> Self {
        let forward = weights.map(|weights| Csr::on(self.interactions(), Some(weights)));
        let weights = forward.map(|forward| (forward.transposed(), forward));
        Self { weights: weights.map(|(back, forward)| [forward, back].into()), ..self }
    }

    /// A weight for each pair of the edge type at `at`, unless all are 1.
    pub fn weights(&self, at: usize) -> Option<&[f32]> {
        Some(self.weights.as_ref()?.get(at)?.values())
    }

    /// Each user's items.
    pub fn interactions(&self) -> &Pattern {
        &self.edge_types[TO_ITEMS].pairs
    }

    /// The names of the types.
    pub fn types(&self) -> &[String] {
        &self.names
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.starts[self.names.len()]
    }

    /// The nodes of a type.
    pub fn span(&self, of_type: usize) -> Range<usize> {
        self.starts[of_type]..self.starts[of_type + 1]
    }

    /// Every relation in each of its directions, the interactions first.
    pub fn edge_types(&self) -> &[EdgeType] {
        &self.edge_types
    }

    /// The edge types after the interactions, each with its position.
    pub fn side_edge_types(&self) -> impl Iterator<Item = (usize, &EdgeType)> + Clone {
        self.edge_types.iter().enumerate().skip(TO_USERS + 1)
    }

    /// The position of the edge type that undoes that at `at`, which is `at` for a symmetric relation.
    pub fn reverse(&self, at: usize) -> usize {
        let is_reverse =
            |at: usize| self.edge_types.get(at).is_some_and(|edge_type| edge_type.name.starts_with('~'));
        if is_reverse(at) { at - 1 } else { at + usize::from(is_reverse(at + 1)) }
    }

    /// The relations as they were added, without the interactions.
    pub fn side_relations(&self) -> impl Iterator<Item = &EdgeType> {
        self.side_edge_types()
            .map(|(_, edge_type)| edge_type)
            .filter(|edge_type| !edge_type.name.starts_with('~'))
    }

    /// For each item, whether it has a neighbour other than its users.
    pub fn described_items(&self) -> Vec<bool> {
        let sides = Vec::from_iter(
            self.side_edge_types()
                .map(|(_, edge_type)| edge_type)
                .filter(|edge_type| edge_type.from == ITEMS),
        );
        (0..self.span(ITEMS).len())
            .map(|item| sides.iter().any(|edge_type| !edge_type.pairs.row(item).is_empty()))
            .collect()
    }

    /// `SOURCE:NAME:TARGET`.
    pub fn full_name(&self, edge_type: &EdgeType) -> String {
        format!("{}:{}:{}", self.names[edge_type.from], edge_type.name, self.names[edge_type.to])
    }

    /// The full names of the interactions and the side relations, for messages.
    pub fn schema(&self) -> String {
        Vec::from_iter(
            self.edge_types[..1]
                .iter()
                .chain(self.side_relations())
                .map(|edge_type| self.full_name(edge_type)),
        )
        .join(", ")
    }

    /// The symmetric adjacency of all nodes: `of_interactions`, which covers the users and items, plus `weight` for
    /// each other edge.
    pub fn adjacency(&self, of_interactions: &Csr, weight: f32) -> Csr {
        let sides = self.side_edge_types().flat_map(|(_, edge_type)| {
            let [from, to] = [edge_type.from, edge_type.to].map(|of_type| self.starts[of_type] as u32);
            edge_type.pairs.pairs().map(move |(row, column)| (from + row, to + column, weight))
        });
        Csr::from_triplets((self.nodes(), self.nodes()), of_interactions.triplets().chain(sides))
            .expect("every edge joins two nodes")
    }
}
