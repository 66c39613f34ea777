//! Graphs, sparse matrices and what runs on them: walks, PageRank, similarities and spectra.
//!
//! An [`EdgeList`] becomes a [`Graph`], which [`Walker`], [`PageRank`], [`SimilarityMatrix`] and [`Laplacian`] work
//! on. [`Csr`] is the one sparse matrix of the gnn crates, stored in sprs's layout. All work is threaded, and gives
//! the same bits at any thread count.

pub mod algebra;
mod bipartite;
mod deadline;
mod dense;
mod edge_list;
mod error;
mod examples;
mod features;
mod graph;
mod index;
mod laplacian;
mod leiden;
pub mod memory;
mod multigraph;
mod neighbourhood;
mod observer;
mod pagerank;
mod random;
pub mod relations;
mod sample;
mod similarity;
mod typed;
mod walk;

pub use bipartite::normalised_bipartite;
pub use deadline::Deadline;
pub use dense::Dense;
pub use edge_list::{EdgeList, Parallel};
pub use error::Error;
pub use examples::{Examples, Targets};
pub use features::FeatureMatrix;
pub use gnn_kernels::{Csr, Pattern, SparseError};
pub use graph::Graph;
pub use index::{Item, User};
pub use laplacian::{Laplacian, LaplacianKind, Spectrum};
pub use leiden::{Communities, Leiden};
pub use multigraph::Multigraph;
pub use neighbourhood::Neighbourhood;
pub use observer::{Observer, OnShare, Progress, Watch, report_share};
pub use pagerank::PageRank;
pub use random::{Random, Seed};
pub use sample::{draw_distinct_untaken, draw_non_edges, draw_untaken};
pub use similarity::{Similarity, SimilarityMatrix, best_pairs};
pub use typed::{Hop, TypedGraph};
pub use walk::Walker;
