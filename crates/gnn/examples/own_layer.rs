//! A graph layer from outside gnn, which a job trains, tests and saves like its own.

use gnn::NetworkJob;
use gnn::data::{GraphData, GraphOptions, Labels, NodeData, Source, TableOptions};
use gnn::models::burn::{module::Param, tensor::Tensor};
use gnn::models::layers::{Adjacency, Aggregation, GraphLayer, Init, Input, Noise};

/// A low-pass and a high-pass filter, each with its own weights: Â X W₁ + (I − Â) X W₂. The second part tells how a node differs
/// from its neighbours, which helps where edges join unlike nodes.
pub struct TwoBands;

impl GraphLayer for TwoBands {
    const NAME: &str = "two-bands";

    fn weights(inputs: usize, outputs: usize, init: &mut Init) -> Vec<Param<Tensor<2>>> {
        vec![init.weight(inputs, outputs), init.weight(inputs, outputs)]
    }

    fn forward(weights: &[Tensor<2>], graph: &Adjacency, input: Input, _: &mut Noise) -> Tensor<2> {
        let [low, high] = [0, 1].map(|band| input.matmul(weights[band].clone()));
        graph.aggregate(Aggregation::Mean, true, low - high.clone()) + graph.of_targets(high)
    }
}

fn main() -> Result<(), gnn::Error> {
    NetworkJob::register::<TwoBands>()?;
    let club = Source::parse("@karate".as_ref())?;
    let factions = Labels::read(&club, &TableOptions::default())?;
    let data = NodeData::new(GraphData::read(&club, &GraphOptions::default())?, None, Some(&factions))?;
    let (_classifier, report) = NetworkJob::new("two-bands").runs(5).classify(&data, ())?;
    println!("accuracy: {:?}", report.metrics.get("accuracy"));
    Ok(())
}
