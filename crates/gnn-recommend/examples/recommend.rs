//! Prints a user's list from a saved model, without burn.
//!
//! `cargo run --release --example recommend -- model.gnn USER`

use gnn_recommend::{Filter, Model};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, user] = &std::env::args().collect::<Vec<_>>()[..] else {
        Err("usage: recommend MODEL USER")?
    };
    let model = Model::map(path)?;
    for (item, score) in model.recommend(&[model.user(user)?], 10, &Filter::new())?.concat() {
        println!("{}\t{score}", model.items().id(item.0));
    }
    Ok(())
}
