//! Trains on the synthetic shop in four partitions, and lists items for a history.

use gnn_data::{Dataset, ReadOptions, Source};
use gnn_distributed::{InProcess, LightGcnSettings, Partition, Settings, fit};
use gnn_graph::Seed;
use gnn_recommend::Request;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (_, items, rows) =
        Dataset::read(&Source::parse("@shop".as_ref())?, &ReadOptions::default())?.into_parts();
    let (seen, mut partitions) = (rows.pattern(), Vec::new());
    for number in 0..4 {
        let users =
            (number..seen.rows() as u32).step_by(4).filter(|&user| !seen.row(user as usize).is_empty());
        partitions.push(Partition::new(number, seen.select_rows(&Vec::from_iter(users))?)?);
    }
    let settings = Settings::LightGcn(LightGcnSettings::default());
    let model = fit(&mut InProcess::from_iter(partitions), items, &settings, Seed::new(1))?;
    println!("{:?}", model.query(&Request::history(["sku-0513"]).k(3))?.lists[0].items);
    Ok(())
}
