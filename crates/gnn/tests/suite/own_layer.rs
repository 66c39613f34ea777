//! A graph layer that knows only the public interface goes through the jobs of networks.

#[allow(dead_code, reason = "the example has a main")]
#[path = "../../examples/own_layer.rs"]
mod example;

use gnn::NetworkJob;
use gnn::data::{GraphData, GraphOptions, Labels, NodeData, Source, TableOptions};
use gnn::models::burn::{module::Param, tensor::Tensor};
use gnn::models::layers::{Adjacency, Aggregation, GraphLayer, Init, Input, Noise};
use gnn::pipeline::{Backend, NetworkSettings, NodeClassifier};

/// Two rings of 100 nodes, each joined to the next three of its ring and labelled by it.
pub fn rings() -> NodeData {
    let edge = |node: usize, step: usize| format!("{node},{}\n", (node + 2 * step) % 200);
    let edges = String::from_iter((0..200).flat_map(|node| [1, 2, 3].map(|step| edge(node, step))));
    let labels = String::from_iter((0..200).map(|node| format!("{node},{}\n", ["even", "odd"][node % 2])));
    let edges = Source::bytes("edges.csv", format!("source,target\n{edges}").into());
    let labels = Source::bytes("labels.csv", format!("node,label\n{labels}").into());
    let labels = Labels::read(&labels, &TableOptions::default()).unwrap();
    NodeData::new(GraphData::read(&edges, &GraphOptions::default()).unwrap(), None, Some(&labels)).unwrap()
}

#[test]
fn it_classifies_links_and_is_saved() {
    assert!(NetworkJob::new("two-bands").classify(&rings(), ()).is_err());
    NetworkJob::register::<example::TwoBands>().unwrap();
    assert!(NetworkJob::register::<example::TwoBands>().is_err());
    let (job, data) = (NetworkJob::new("two-bands"), rings());

    let (classifier, report) = job.classify(&data, ()).unwrap();
    assert!(report.metrics.get("accuracy") > Some(0.9), "{:?}", report.metrics);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rings.gnn");
    classifier.save(&path).unwrap();
    let opened = NodeClassifier::open(&path, Backend::default()).unwrap();
    assert_eq!(opened.name(), "two-bands");
    let [before, after] = [classifier, opened].map(|classifier| classifier.predict(&data).unwrap());
    (0..200).for_each(|node| assert_eq!(before.of(node), after.of(node)));

    let in_batches = job.clone().settings(NetworkSettings::default().batch(32).residual(true));
    let report = in_batches.classify(&data, ()).unwrap().1;
    assert!(report.metrics.get("accuracy") > Some(0.9), "{:?}", report.metrics);
    let report = job.link(&data, ()).unwrap().1;
    assert!(report.metrics.get("auc") > Some(0.9), "{:?}", report.metrics);
}

struct SageAgain;

impl GraphLayer for SageAgain {
    const NAME: &str = "sage-again";

    fn weights(inputs: usize, outputs: usize, init: &mut Init) -> Vec<Param<Tensor<2>>> {
        vec![init.weight(inputs, outputs), init.weight(inputs, outputs), init.zeros(1, outputs)]
    }

    fn forward(weights: &[Tensor<2>], graph: &Adjacency, input: Input, _: &mut Noise) -> Tensor<2> {
        let [own, neighbours] = [0, 1].map(|at| input.matmul(weights[at].clone()));
        graph.of_targets(own) + graph.aggregate(Aggregation::Mean, false, neighbours) + weights[2].clone()
    }
}

#[test]
fn a_transcription_of_sage_learns_what_sage_does() {
    NetworkJob::register::<SageAgain>().unwrap();
    let data = rings();
    let [builtin, own] = ["sage", "sage-again"].map(|name| {
        let job = NetworkJob::new(name).settings(NetworkSettings::default().epochs(10)).refit(false);
        job.classify(&data, ()).unwrap().0.predict(&data).unwrap()
    });
    for node in 0..200 {
        let (builtin, own) = (builtin.of(node)[0], own.of(node)[0]);
        assert_eq!(builtin.0, own.0);
        assert!((builtin.1 - own.1).abs() < 1e-3, "{builtin:?} {own:?}");
    }
}
