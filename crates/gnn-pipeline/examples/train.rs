//! Trains on a file of interactions, or on the embedded shop, and saves the model.
//!
//! `cargo run --release --example train -- ratings.csv`

use gnn_pipeline::Job;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::env::args().nth(1).unwrap_or("@shop".into());
    let (model, report) = Job::new("lightgcn")?.run(data.as_str(), &mut ())?;
    for (name, value) in report.metrics.iter() {
        println!("{name}\t{value:.4}");
    }
    Ok(model.save("model.gnn")?)
}
