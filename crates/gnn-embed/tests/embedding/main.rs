//! Embeddings and their uses.

mod factorisations;
mod methods;
mod ratings;
mod recommenders;
mod tabular;
mod uses;

use gnn_embed::{Dense, Embedding};
use gnn_graph::{EdgeList, Graph, Parallel, Seed};
use rand::RngExt;

const GROUPS: u32 = 4;

fn graph(nodes: usize, edges: impl IntoIterator<Item = (u32, u32, f32)>) -> Graph {
    let mut list = EdgeList::undirected();
    list.include_nodes(nodes);
    edges.into_iter().for_each(|(from, to, weight)| list.push_weighted(from, to, weight).unwrap());
    list.to_graph(Parallel::Sum).unwrap()
}

/// Synthetic communities: node n is in group n mod 4, and nine in ten of its edges stay there.
fn planted(nodes: u32, edges_per_node: u32) -> Graph {
    let mut random = Seed::new(1).random();
    let edge = |at: u32| {
        let (from, other) = (at % nodes, random.random_range(0..nodes));
        (from, if random.random_bool(0.9) { other / GROUPS * GROUPS + from % GROUPS } else { other }, 1.0)
    };
    graph(0, (0..nodes * edges_per_node).map(edge))
}

fn embed(embedding: &Embedding, graph: &Graph) -> Dense {
    embedding.run(graph, &|_| {}).unwrap().vectors
}
