//! Which relation feeds which of DisenHAN's aspects, over many nodes.

use gnn_graph::Seed;
use gnn_graph::relations::{ITEMS, USERS};

use super::parts::Parts;
use crate::Model;

impl Model {
    /// Each relation of the users and of the items as `SOURCE:NAME:TARGET`, with its mean weight in each aspect of the last
    /// layer, over at most `nodes` of those that have neighbours under it. Empty for any model but DisenHAN.
    pub fn aspect_weights(&self, nodes: usize, seed: Seed) -> Vec<(String, Vec<f64>)> {
        let Some((tracer, tables)) = self.tracer() else { return Vec::new() };
        let (graph, mut rows) = (tracer.graph, Vec::new());
        for (of_type, table) in [(USERS, tables.user_vectors()), (ITEMS, tables.item_vectors())] {
            for (at, edge_type) in
                graph.edge_types().iter().enumerate().filter(|(_, edge_type)| edge_type.from == of_type)
            {
                let trace = |node: u32| {
                    let vector = table.row(node as usize);
                    tracer.parts(of_type, node, vector, vector)
                };
                let traced = Parts::of_sample(edge_type, table, nodes, seed, &trace);
                let mut means = vec![0.0; tracer.aspects.last().aspects];
                for parts in &traced {
                    for (mean, &weight) in means.iter_mut().zip(&parts.relations[at].weights) {
                        *mean += f64::from(weight) / traced.len() as f64;
                    }
                }
                rows.extend((!traced.is_empty()).then(|| (graph.full_name(edge_type), means)));
            }
        }
        rows
    }
}
