//! Embeds the karate club, and measures how well the vectors tell its two factions apart.

use gnn_data::{GraphData, GraphOptions, Labels, Source, TableOptions};
use gnn_embed::{Embedding, Method, Probe};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let karate = Source::parse("@karate".as_ref())?;
    let club = GraphData::read(&karate, &GraphOptions::default())?;
    let embedded = Embedding::new(Method::Node2Vec).dim(16).q(0.5).run(club.graph(), &|_| {})?;
    let factions = Labels::read(&karate, &TableOptions::default())?.of(club.ids())?;
    let report = Probe::default().train_share(0.3).run(&embedded.vectors, &factions)?;
    println!("accuracy: {:?}", report.metrics.get("accuracy"));
    Ok(())
}
