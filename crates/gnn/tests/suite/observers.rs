//! One observer follows and stops every long job.

use gnn::embed::Embedding;
use gnn::graph::{EdgeList, Graph, Parallel};
use gnn::{Error, NetworkJob, Observer, Progress};

use crate::own_layer::rings;

#[derive(Default)]
struct Watcher {
    stop_at: Option<usize>,
    shares: Vec<f64>,
}

impl Observer for Watcher {
    fn progress(&mut self, progress: &Progress) {
        self.shares.push(progress.share());
    }

    fn should_stop(&mut self) -> bool {
        self.stop_at.is_some_and(|calls| self.shares.len() >= calls)
    }
}

/// Runs the job in full, and again until its second report.
fn check(name: &str, job: impl Fn(&mut Watcher) -> Result<(), Error>) {
    let mut whole = Watcher::default();
    job(&mut whole).unwrap();
    assert!(whole.shares.is_sorted(), "{name}: {:?}", whole.shares);
    assert_eq!(whole.shares.last(), Some(&1.0), "{name}");

    let mut stopped = Watcher { stop_at: Some(2), ..Watcher::default() };
    let result = job(&mut stopped);
    assert!(matches!(result, Err(Error::Stopped)), "{name}: {result:?}");
    assert!(stopped.shares.len() < whole.shares.len(), "{name}");
    assert!(stopped.shares.last() < Some(&0.5), "{name}: {:?}", stopped.shares);
}

#[test]
fn networks_report_their_progress_and_stop() {
    let (job, data) = (NetworkJob::new("gcn").runs(3), rings());
    check("classify", |watcher| job.classify(&data, watcher).map(drop));
    check("link", |watcher| job.link(&data, watcher).map(drop));
}

/// 600 nodes, each joined to the next and to the seventh after it.
pub fn ring_with_chords() -> Graph {
    let mut edges = EdgeList::undirected();
    (0..600).for_each(|node| [1, 7].into_iter().for_each(|step| edges.push(node, (node + step) % 600)));
    edges.to_graph(Parallel::Once).unwrap()
}

#[test]
fn embeddings_report_their_progress_and_stop() {
    let graph = ring_with_chords();
    for method in ["deepwalk", "netmf", "prone", "spectral", "adjacency"] {
        let embedding = Embedding::new(method.parse().unwrap()).dim(8);
        check(method, |watcher| Ok(embedding.run(&graph, watcher).map(drop)?));
    }
}
