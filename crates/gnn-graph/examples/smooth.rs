//! Spreads a signal from one user over a user-item graph, as a layer of LightGCN does.

use gnn_graph::{Pattern, normalised_bipartite};

fn main() -> Result<(), gnn_graph::SparseError> {
    let touched = Pattern::from_pairs((2, 3), [(0, 0), (0, 1), (1, 1), (1, 2)].into_iter())?;
    let graph = normalised_bipartite(&touched)?;
    let mut signal = vec![1.0, 0.0, 0.0, 0.0, 0.0];
    for layer in 1..=3 {
        signal = graph.multiply(&signal, 1)?;
        println!("layer {layer}: users {:.3?}, items {:.3?}", &signal[..2], &signal[2..]);
    }
    Ok(())
}
