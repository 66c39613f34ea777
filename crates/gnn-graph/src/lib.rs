//! Sparse graph structures, samplers and vectorised CPU kernels.
//!
//! [`Csr`] is the one sparse matrix of the gnn crates, stored in sprs's layout, and [`Csr::multiply`] is its
//! threaded product with a dense table. The instruction set is chosen at run time.

mod bipartite;
mod index;
#[doc(hidden)]
pub mod kernels;
mod random;
mod sample;
mod sparse;

pub use bipartite::normalised_bipartite;
pub use index::{Item, User};
pub use random::{Random, Seed};
pub use sample::{draw_distinct_untaken, draw_untaken};
pub use sparse::{Csr, Pattern, SparseError};
