//! Jobs on graphs: labels of nodes, missing edges, labels of whole graphs.

mod blend;
mod classify;
mod contest;
mod goal;
mod graph_classifier;
mod graphs;
mod job;
mod learner;
mod lesson;
mod links;
mod node_classifier;
mod predictions;
mod predictor;
mod recalled;
mod recipes;
mod report;
mod runs;
mod schema;
mod selection;
mod splits;
mod stored;
mod timing;

pub use goal::Balance;
pub use graph_classifier::GraphClassifier;
pub(crate) use job::Choice;
pub use job::NetworkJob;
pub use links::LinkScorer;
pub use node_classifier::NodeClassifier;
pub use predictions::{LabelFigures, Predictions};
pub(crate) use report::FirstTest;
pub use report::NetworkReport;
pub use selection::{Homophily, Selection, Tried};
pub(crate) use splits::labelled;
pub use stored::describe_classifier;
