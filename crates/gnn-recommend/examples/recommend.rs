//! Prints a user's list from a saved model, without burn.
//!
//! `cargo run --release --example recommend -- model.gnn USER`

use gnn_recommend::{Model, Request};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, user] = &std::env::args().collect::<Vec<_>>()[..] else {
        Err("usage: recommend MODEL USER")?
    };
    let model = Model::load(path)?;
    for (item, score) in &model.query(&Request::users([user]))?.lists[0].items {
        println!("{item}\t{score}");
    }
    Ok(())
}
