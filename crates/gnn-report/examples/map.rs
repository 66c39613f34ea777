//! Draws a file of vectors, as `gnn embed` writes it, as a t-SNE map in `map.html`.
//!
//! `cargo run --release --example map -- vectors.tsv`

use gnn_data::{Source, Vectors};
use gnn_report::{Figure, Map, Page, Tsne};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a file of vectors")?;
    let vectors = Vectors::read(&Source::parse(&path)?, None)?;
    let places = Tsne::new().run(vectors.table())?;
    let map = Map::new(["t-SNE 1", "t-SNE 2"], vectors.ids().iter().map(String::from).zip(places));
    let figure = Figure::new("Map", map, "Near points have similar vectors.");
    Ok(Page::new(path.to_string_lossy()).section("Vectors", [figure]).save("map.html")?)
}
