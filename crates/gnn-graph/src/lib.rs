//! Sparse graph structures, samplers and vectorised CPU kernels.

mod index;
mod random;
mod sparse;

pub use index::{Item, User};
pub use random::{Random, Seed};
pub use sparse::{Csr, Pattern, SparseError};
