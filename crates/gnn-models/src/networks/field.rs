//! The part of a graph that a network needs for some nodes.

use std::borrow::Cow;

use gnn_graph::{Csr, Graph, Multigraph, Neighbourhood, Seed};

use crate::layers::Adjacency;

/// A graph whose lists hold the sources of each node's messages.
pub(super) struct Incoming<'a> {
    graph: Cow<'a, Graph>,
    /// Without self-loops.
    degrees: Vec<f64>,
    typed: Option<&'a Multigraph>,
}

/// Nodes in order of their distance from the centres, which come first, and the edges that each round needs.
///
/// A round that r more will follow matters only for the nodes within r hops, so each round's adjacency has just those
/// as its targets. With all neighbours the centres' results are those of the whole graph.
pub(super) struct ReceptiveField {
    pub nodes: Vec<u32>,
    pub centres: usize,
    /// By the number of rounds that follow. The last serves for any more.
    rounds: Vec<Adjacency>,
}

impl<'a> Incoming<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let graph = graph.reversed();
        let degree = |node| {
            let others = graph.weighted_neighbours(node).filter(|&(other, _)| other != node);
            others.fold(0.0, |sum, (_, weight)| sum + f64::from(weight))
        };
        Self { degrees: (0..graph.nodes() as u32).map(degree).collect(), graph, typed: None }
    }

    pub fn typed(graph: &'a Multigraph) -> Self {
        Self { typed: Some(graph), ..Self::new(graph.graph()) }
    }

    pub fn relations(&self) -> usize {
        self.typed.map_or(1, Multigraph::relations)
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The field of a network that passes messages so many `rounds`, with as many hops as there are `fanouts`. Unless
    /// it `narrows`, every round has every node as a target.
    pub fn around(
        &self,
        centres: &[u32],
        fanouts: &[usize],
        rounds: usize,
        narrows: bool,
        seed: Seed,
    ) -> ReceptiveField {
        let fanouts = &fanouts[..fanouts.len().min(rounds)];
        let Neighbourhood { nodes, mut within, edges } =
            Neighbourhood::sample(&self.graph, centres, fanouts, seed);
        within.dedup();
        let adjacency = |hops: usize| {
            let [targets, sources] =
                [hops, hops.saturating_add(1)].map(|hops| within[hops.min(within.len() - 1)]);
            let incoming = Csr::from_rows(sources, (0..targets).map(|row| edges.row_entries(row)));
            let degrees = nodes[..sources].iter().map(|&node| self.degrees[node as usize]).collect();
            let by_relation = self.typed.map(|typed| means_by_relation(typed, &incoming, &nodes));
            Adjacency::with_relations(incoming, degrees, by_relation)
        };
        let rounds = if narrows {
            (0..within.len().min(rounds)).map(adjacency).collect()
        } else {
            vec![adjacency(usize::MAX)]
        };
        ReceptiveField { centres: centres.len(), rounds, nodes }
    }

    /// These nodes, of which no edge may lead in from outside, as the centres.
    pub fn closed(&self, nodes: &[u32]) -> ReceptiveField {
        self.around(nodes, &[usize::MAX], 1, false, Seed::new(0))
    }

    /// Every node, in every round.
    pub fn whole(&self, centres: &[u32]) -> ReceptiveField {
        let mut is_centre = vec![false; self.graph.nodes()];
        centres.iter().for_each(|&node| is_centre[node as usize] = true);
        let others = (0..self.graph.nodes() as u32).filter(|&node| !is_centre[node as usize]);
        ReceptiveField {
            centres: centres.len(),
            ..self.closed(&Vec::from_iter(centres.iter().copied().chain(others)))
        }
    }
}

/// A row for each target of `incoming` and each relation. `nodes` has the rows' and columns' numbers in the graph.
fn means_by_relation(graph: &Multigraph, incoming: &Csr, nodes: &[u32]) -> Csr {
    let of_target = |target: usize| {
        let mut lists = vec![Vec::new(); graph.relations()];
        for &source in incoming.row(target) {
            let relations = graph.between(nodes[source as usize], nodes[target]);
            relations.for_each(|relation| lists[relation as usize].push(source));
        }
        lists.into_iter().map(|list| {
            let share = (list.len() as f32).recip();
            list.into_iter().map(move |source| (source, share))
        })
    };
    Csr::from_rows(incoming.columns(), (0..incoming.rows()).flat_map(of_target))
}

impl ReceptiveField {
    /// The adjacency for a round that so many more will follow.
    pub fn round(&self, following: usize) -> &Adjacency {
        &self.rounds[following.min(self.rounds.len() - 1)]
    }
}
