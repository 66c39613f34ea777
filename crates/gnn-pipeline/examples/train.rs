//! Trains on a file of interactions, or on the embedded shop, and saves the model.
//!
//! `cargo run --release --example train -- ratings.csv`

use gnn_data::{Dataset, ReadOptions, Source};
use gnn_pipeline::Job;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = Source::parse(&std::env::args_os().nth(1).unwrap_or("@shop".into()))?;
    let data = Dataset::read(&source, &ReadOptions::default())?;
    let (model, report) = Job::new("lightgcn")?.run(data, &mut ())?;
    for (name, value) in report.metrics.iter() {
        println!("{name}\t{value:.4}");
    }
    Ok(model.save("model.gnn")?)
}
