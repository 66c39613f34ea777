//! A node's surroundings as columns.

use gnn_graph::{Graph, Multigraph};
use rayon::prelude::*;

/// The columns and each node's degree, followed by their means over its neighbours and the means of those. With `relations`
/// there follow, for each of them, the number of neighbours and the means over those.
pub fn with_neighbour_means(
    mut own: Vec<Vec<f32>>,
    graph: &Graph,
    relations: Option<&Multigraph>,
) -> Vec<Vec<f32>> {
    let (graph, nodes) = (graph.reversed(), 0..graph.nodes() as u32);
    own.push(nodes.clone().map(|node| graph.neighbours(node).len() as f32).collect());
    let means = |column: &Vec<f32>| {
        let others = |node| graph.weighted_neighbours(node).filter(move |&(other, _)| other != node);
        Vec::from_iter(nodes.clone().map(|node| mean(column, others(node))))
    };
    let near: Vec<_> = own.par_iter().map(means).collect();
    let mut far: Vec<_> = near.par_iter().map(means).collect();
    for (typed, relation) in
        relations.iter().flat_map(|typed| (0..typed.relations() as u32).map(move |at| (typed, at)))
    {
        let others = |node| {
            typed.messages(node).filter(move |message| message.1 == relation).map(|message| (message.0, 1.0))
        };
        far.push(nodes.clone().map(|node| others(node).count() as f32).collect());
        far.par_extend(
            own.par_iter().map(|column| nodes.clone().map(|node| mean(column, others(node))).collect()),
        );
    }
    own.extend(near.into_iter().chain(far));
    own
}

/// Zero without neighbours.
fn mean(column: &[f32], neighbours: impl Iterator<Item = (u32, f32)>) -> f32 {
    let add = |[sum, total]: [f64; 2], (other, weight): (u32, f32)| {
        [sum + f64::from(weight) * f64::from(column[other as usize]), total + f64::from(weight)]
    };
    let [sum, total] = neighbours.fold([0.0; 2], add);
    if total > 0.0 { (sum / total) as f32 } else { 0.0 }
}
