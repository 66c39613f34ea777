//! Learns the labels of a graph's nodes, or the karate club's factions, and prints a label for each node.
//!
//! `cargo run --release --example classify -- edges.csv labels.csv`

use gnn_data::{GraphData, GraphOptions, Labels, NodeData, Source, TableOptions};
use gnn_pipeline::NetworkJob;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = |at| Source::parse(&std::env::args_os().nth(at).unwrap_or("@karate".into()));
    let edges = GraphData::read(&source(1)?, &GraphOptions::default())?;
    let data = NodeData::new(edges, None, Some(&Labels::read(&source(2)?, &TableOptions::default())?))?;
    let (classifier, report) = NetworkJob::new("gcn").classify(&data, &|_| {})?;
    let predictions = classifier.predict(&data)?;
    for (node, id) in (0..).zip(data.ids().iter()) {
        println!("{id}\t{}", classifier.classes().id(predictions.of(node)[0].0));
    }
    report.metrics.iter().for_each(|(name, value)| eprintln!("{name}\t{value:.4}"));
    Ok(())
}
