//! Graphs, sparse matrices and what runs on them: walks, PageRank, similarities and spectra.
//!
//! An [`EdgeList`] becomes a [`Graph`], which [`Walker`], [`PageRank`], [`SimilarityMatrix`] and [`Laplacian`] work
//! on. [`Csr`] is the one sparse matrix of the gnn crates, stored in sprs's layout. The kernels are threaded,
//! choose their instruction set at run time, and give the same bits at any thread count.

#[doc(hidden)]
pub mod algebra;
mod bipartite;
mod dense;
mod edge_list;
mod error;
mod features;
mod graph;
mod grouping;
mod index;
#[doc(hidden)]
pub mod kernels;
mod laplacian;
#[doc(hidden)]
pub mod memory;
mod neighbourhood;
mod pagerank;
mod random;
#[doc(hidden)]
pub mod relations;
mod reshape;
mod sample;
mod similarity;
mod sparse;
mod typed;
mod walk;

pub use bipartite::normalised_bipartite;
pub use dense::Dense;
pub use edge_list::{EdgeList, Parallel};
pub use error::Error;
pub use features::FeatureMatrix;
pub use graph::Graph;
pub use index::{Item, User};
pub use laplacian::{Laplacian, LaplacianKind, Spectrum};
#[doc(hidden)]
pub use neighbourhood::Neighbourhood;
pub use pagerank::PageRank;
pub use random::{Random, Seed};
#[doc(hidden)]
pub use sample::draw_non_edges;
pub use sample::{draw_distinct_untaken, draw_untaken};
pub use similarity::{Similarity, SimilarityMatrix};
pub use sparse::{Csr, Pattern, SparseError};
pub use typed::{Hop, TypedGraph};
pub use walk::Walker;
