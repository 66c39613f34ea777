//! From bytes to rows of text fields, for every kind of input file.

mod exports;
mod header;
mod layout;
mod notation;
mod parquet;
mod records;
mod scan;
mod text;
mod totals;

pub(crate) use exports::{NULLS, ROW_COUNTERS, is_key, is_missing, is_square};
pub(crate) use header::{Header, find_header, is_number};
pub(crate) use layout::{Layout, Sample};
pub(crate) use notation::Notation;
pub(crate) use records::Records;
pub use scan::Delimiter;
pub(crate) use scan::Separator;
pub use text::Encoding;
pub(crate) use text::Text;
