//! Which relation feeds which of DisenHAN's aspects, over many nodes.

use gnn_graph::Seed;
use gnn_graph::relations::{ITEMS, USERS};

use super::parts::{Parts, Tracer};
use crate::Model;

impl Model {
    /// Each relation of the users and of the items as `SOURCE:NAME:TARGET`, with its mean weight in each aspect of the last
    /// layer, over at most `nodes` of those that have neighbours under it. Empty for any model but DisenHAN.
    #[doc(hidden)]
    pub fn aspect_weights(&self, nodes: usize, seed: Seed) -> Vec<(String, Vec<f64>)> {
        let Some(((aspects, side), tables)) =
            self.aspects.as_ref().zip(self.side.as_ref()).zip(self.vectors())
        else {
            return Vec::new();
        };
        let (tracer, mut rows) = (Tracer { aspects, graph: &side.graph }, Vec::new());
        for (of_type, table) in [(USERS, tables.user_vectors()), (ITEMS, tables.item_vectors())] {
            for (at, ties) in side.graph.ties().iter().enumerate().filter(|(_, ties)| ties.from == of_type) {
                let tied = (0..table.rows() as u32).filter(|&node| !ties.pairs.row(node as usize).is_empty());
                let tied = Vec::from_iter(tied);
                let drawn = rand::seq::index::sample(&mut seed.random(), tied.len(), nodes.min(tied.len()));
                let trace = |node: u32| {
                    let vector = table.row(node as usize);
                    tracer.parts(of_type, node, vector, vector)
                };
                let traced = Parts::of_each(drawn.iter().map(|at| tied[at]).collect(), &trace);
                let mut means = vec![0.0; aspects.last().aspects];
                for parts in &traced {
                    for (mean, &weight) in means.iter_mut().zip(&parts.relations[at].weights) {
                        *mean += f64::from(weight) / traced.len() as f64;
                    }
                }
                rows.extend((!traced.is_empty()).then(|| (side.graph.full_name(ties), means)));
            }
        }
        rows
    }
}
