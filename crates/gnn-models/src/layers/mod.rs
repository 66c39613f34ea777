//! Graph layers as ordinary burn modules, for models of your own. `examples/own_model.rs` builds and trains one.
//!
//! A layer takes an [`Adjacency`] and a row for each node, dense or sparse. Weights and dropout come from a
//! [`Seed`](gnn_graph::Seed) through [`Init`] and [`Noise`], never from burn's process-wide generator. As in burn, a
//! shape that does not fit is a programming error, and panics.
//!
//! ```
//! use gnn_graph::{EdgeList, Parallel, Seed};
//! use gnn_models::burn::tensor::{Device, Tensor};
//! use gnn_models::layers::{Adjacency, Gcn, Init};
//!
//! let mut edges = EdgeList::undirected();
//! edges.push(0, 1);
//! let (adjacency, device) = (Adjacency::new(&edges.to_graph(Parallel::Once)?), Device::flex());
//! let layer = Gcn::new(3, 8, &mut Init::new(Seed::new(1), &device));
//! assert_eq!(layer.forward(&adjacency, Tensor::<2>::ones([2, 3], &device)).dims(), [2, 8]);
//! # Ok::<(), gnn_graph::Error>(())
//! ```

mod adjacency;
mod block;
mod chebyshev;
mod custom;
mod gat;
mod gcn;
mod gin;
mod input;
mod linear;
mod page_rank;
mod pooling;
mod sage;
mod smoothing;

pub use adjacency::{Adjacency, Aggregation};
pub(crate) use block::{Block, layer_norm};
pub use chebyshev::Chebyshev;
pub(crate) use custom::Custom;
pub use custom::{GraphLayer, LayerKind};
pub use gat::{Attention, Gat};
pub use gcn::Gcn;
pub use gin::Gin;
pub use input::{Input, Noise};
pub use linear::{Init, Linear};
pub use page_rank::PageRankPropagation;
pub use pooling::{Readout, Segments};
pub use sage::Sage;
pub use smoothing::{pair_norm, smoothness, smoothness_of_rows};

use burn::tensor::Tensor;
use gnn_kernels::Pointwise;

use crate::ops::{self, first_rows};

pub(crate) fn relu(table: Tensor<2>) -> Tensor<2> {
    ops::pointwise(Pointwise::Rectify(0.0), table)
}
