//! Jobs for graph neural networks: labels of nodes, missing edges, labels of whole graphs.

mod classify;
mod graph_classifier;
mod graphs;
mod job;
mod link;
mod missing;
mod node_classifier;
mod report;
mod runs;
mod splits;
mod stored;

pub use graph_classifier::GraphClassifier;
pub use job::NetworkJob;
pub use missing::LinkScorer;
pub use node_classifier::NodeClassifier;
pub(crate) use report::FirstTest;
pub use report::{NetworkReport, Predictions};
pub(crate) use splits::labelled;
#[doc(hidden)]
pub use stored::describe_classifier;
