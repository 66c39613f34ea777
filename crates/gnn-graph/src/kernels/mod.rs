//! Vectorised, threaded CPU kernels over plain slices, shared by the gnn crates.
//!
//! This module is not part of the stable interface: its layouts follow whatever is fastest.
//!
//! Tables are row-major `f32` slices. Work is cut into pieces by the size of the data alone and sums are
//! taken in a fixed order, so results have the same bits at any thread count. Shapes that do not fit are
//! programming errors and panic.

mod adam;
mod bpr;
mod buffer;
mod dense;
mod links;
mod product;
mod propagate;
mod rows;
mod screen;
mod select;
mod simd;
mod softmax;

pub use adam::{AdamStep, adam};
pub use bpr::{Triples, bpr};
pub use buffer::{Buffer, BufferReuse};
pub use dense::{BLOCK, DotScorer, Tile, normalise_rows};
pub use links::Links;
pub use product::sparse_product;
pub use propagate::{propagate, propagate_back};
pub use rows::{Rows, add_scaled_rows};
pub use screen::Screen;
pub use select::{RankCounter, TopK};
pub use softmax::{Contrast, softmax};
