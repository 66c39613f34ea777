//! The README's program: trains on `orders.csv`, and prints each user's list.
//!
//! `cargo run --release --example lists`

fn main() -> Result<(), gnn::Error> {
    let (model, _report) = gnn::Job::default().run("orders.csv", &mut ())?;
    let lists = model.query(&gnn::Request::all().k(10))?;
    for list in lists {
        println!("{}: {:?}", list.id, list.items);
    }
    Ok(())
}
