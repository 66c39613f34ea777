//! From rows of text to interactions, item tables and lists of ids.

mod columns;
mod date;
mod ids;
mod interactions;
mod items;
mod names;
mod options;
mod rows;
mod summary;
mod values;

pub use ids::read_ids;
pub(crate) use interactions::read_interactions;
pub use items::ItemOptions;
pub(crate) use items::read_items;
pub(crate) use names::title_column;
pub use options::{Columns, DateOrder, Need, ReadOptions};
pub(crate) use rows::Rows;
pub use summary::ReadSummary;
