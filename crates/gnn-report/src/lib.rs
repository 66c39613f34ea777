//! Draws results as one self-contained HTML page.
//!
//! A [`Page`] holds [`Figure`]s, and each of those a chart of plain numbers and texts. The page has no script, loads
//! nothing, and shows every given text as text. [`Tsne`] gives vectors their places on a [`Map`]. This crate knows no
//! model; `gnn-pipeline` makes the pages of its jobs.
//!
//! ```
//! use gnn_report::{Figure, Lines, Page};
//!
//! let curve = Lines::new("epoch", "loss").line("training", [[1.0, 0.9], [2.0, 0.5], [3.0, 0.4]]);
//! let page = Page::new("<b>A first run</b>")
//!     .fact("epochs", "3")
//!     .section("Learning", [Figure::new("Loss", curve, "It should fall, and then level off.")]);
//! assert!(page.html().contains("&lt;b&gt;A first run"));
//! ```

mod charts;
mod page;
mod style;
mod text;
mod tsne;

pub use charts::{Bars, Chart, HeatMap, Lines, Lists, Map, Table};
pub use page::{Figure, Page};
pub use tsne::Tsne;
