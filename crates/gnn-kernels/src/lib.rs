//! The sparse matrix of the gnn crates, and their vectorised, threaded CPU kernels over plain slices.
//!
//! Only [`Csr`] is stable. The kernels' layouts follow whatever is fastest, and may change in any release.
//!
//! Tables are row-major `f32` slices. Work is cut into pieces by the size of the data alone and sums are
//! taken in a fixed order, so results have the same bits at any thread count. Shapes that do not fit are
//! programming errors and panic.

mod adam;
mod block;
mod bpr;
mod buffer;
mod cross_entropy;
mod dense;
mod edges;
mod expectation;
mod grouped;
mod half_propagate;
mod heads;
mod interact;
mod least_squares;
mod links;
mod memory;
mod normalise;
mod pair_mlp;
mod panel;
mod parallel;
mod pointwise;
mod prefilter;
mod product;
mod propagate;
mod routing;
mod rows;
mod select;
mod sgd;
mod simd;
mod skip_gram;
mod softmax;
mod sparse;
mod tall_products;
mod transformer;
mod truncated_log;

pub use adam::{AdamStep, adam, pack_moments, packed_adam, unpack_moments};
pub use block::Block;
pub use bpr::{Triples, bpr};
pub use buffer::{Buffer, BufferReuse};
pub use cross_entropy::cross_entropy;
pub use dense::{BLOCK, DotScorer, Tile, normalise_rows, turn};
pub use edges::{
    EdgeValues, Reduction, edge_dots, edge_scores, edge_softmax, edge_softmax_back, largest_back,
    reduce_edges,
};
pub use expectation::{SoftmaxDescent, softmax_means};
pub use grouped::GroupedProduct;
pub use heads::{masked_product, weighted_product};
pub use interact::Interaction;
pub use least_squares::improve_rows;
pub use links::Links;
pub use memory::{release_free_memory, scattered_room, scattered_zeros};
pub use normalise::{ColumnNorm, column_moments};
pub use pair_mlp::PairMlpKernel;
pub use panel::{Lanes, PANEL, Real, panel_product, update_panel};
pub use parallel::{both, map_blocks, map_parts};
pub use pointwise::{Mask, Pointwise, pointwise, pointwise_back};
pub use prefilter::QuantizedPrefilter;
pub use product::sparse_product;
pub use propagate::{propagate, propagate_back};
pub use routing::{AttentionWeights, Messages, Routing};
pub use rows::{Rows, add_scaled_rows};
pub use select::{RankCounter, TopK, falling_key};
pub use sgd::{Rated, Sgd, SgdTables, StepConfig, UserDay, UserRatings};
pub use simd::{inner_product, prefetch, with_best_instructions};
pub use skip_gram::{TARGETS, Targets, skip_gram_step};
pub use softmax::{Contrast, GROUPS_IN_A_CHUNK, softmax};
pub use sparse::{Csr, Pattern, SparseError, group_by_row, row_offsets};
pub use tall_products::TallProducts;
pub use transformer::{Tape, Transformer};
pub use truncated_log::add_log_product;
