//! Says what is in an interaction file: `cargo run --example read -- FILE [--lists]`.

use gnn_data::{Dataset, Error, ReadOptions, Source};

fn main() -> Result<(), Error> {
    let source = Source::parse(&std::env::args_os().nth(1).unwrap_or("@shop".into()))?;
    let options = ReadOptions::default().lists(std::env::args_os().any(|argument| argument == "--lists"));
    match Dataset::read(&source, &options) {
        Ok(data) => println!("{}", data.summary()),
        Err(error) => eprintln!("{error}"),
    }
    Ok(())
}
