//! Networks of [layers](crate::layers), and their training for nodes, links and whole graphs.
//!
//! `gnn-pipeline` has their jobs.

mod architecture;
mod defaults;
mod field;
mod fit;
mod graphs;
mod inference;
mod label_input;
mod links;
mod network;
mod nodes;
mod scaling;
mod settings;
mod targets;

pub use architecture::{Architecture, Task};
pub use defaults::{Facts, ResolvedNetwork};
pub use fit::{History, Run};
pub use gnn_graph::{Examples, Targets};
pub use graphs::{GraphModel, Graphs};
pub use inference::{Depth, NodeModel};
pub use label_input::{KnownLabels, LEAST_RECOGNISED};
pub use links::{LinkExamples, fit_links};
pub use nodes::{Nodes, fit_nodes};
pub use scaling::{Scaler, Scaling};
pub use settings::{Fanouts, NetworkSettings, Norm, Redraw};
