//! Serves a model until Ctrl-C: `cargo run --release --example serve -- shop.gnn`.

use gnn_serve::{Limits, Server};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("name a model file")?;
    let server = Server::new(model).limits(Limits::default().k(100)).stop_on_signals(true);
    let running = server.observer(|event| eprintln!("{event}")).start()?;
    println!("http://{}", running.address());
    running.wait();
    Ok(())
}
