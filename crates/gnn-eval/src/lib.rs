//! Metrics, as functions of lists, ranks and labels. This crate knows no model.
//!
//! ```
//! use gnn_eval::Outcome;
//!
//! // Of the two held-out items, the list has one at rank 1 and the other at rank 3.
//! let outcome = Outcome::of_list(&["a", "x", "b"], &["a", "b"]);
//! assert_eq!(outcome.recall(3), 1.0);
//! assert!((outcome.ndcg(3) - 0.9197).abs() < 1e-4);
//! ```

mod catalogue;
mod errors;
mod interval;
mod labels;
mod metrics;
mod outcome;
mod separation;

pub use catalogue::{RankBin, coverage, rank_histogram};
pub use errors::Errors;
pub use interval::{STANDARD_ERRORS, mean_and_interval};
pub use labels::LabelCounts;
pub use metrics::Metrics;
pub use outcome::Outcome;
pub use separation::{auc, average_precision, rank_among};
