//! Serves a model until Ctrl-C: `cargo run --release --example serve -- shop.gnn [ADDRESS:PORT]`.

use gnn_serve::{Limits, Server};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).ok_or("name a model file")?;
    let address = std::env::args().nth(2).unwrap_or("127.0.0.1:8080".into()).parse()?;
    let server = Server::new(model).address(address).limits(Limits::default().k(100)).stop_on_signals(true);
    let running = server.observer(|event| eprintln!("{event}")).start()?;
    println!("http://{}", running.address());
    running.wait();
    Ok(())
}
