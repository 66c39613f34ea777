//! From any input to rows of fields.
//!
//! An [`Input`] is opened, its [`Layout`] and [`Header`] are worked out from the first rows, and [`Records`] then streams
//! the rest. Only text needs guessing: a typed table brings its names and its times.

mod ahead;
mod cells;
mod exports;
mod file_rows;
mod frame;
mod header;
mod input;
mod json;
mod layout;
mod lines;
mod list_cell;
mod number_format;
mod number_rows;
mod parquet;
mod parts;
mod pieces;
mod records;
mod scan;
mod shared_file;
mod text;
mod totals;
mod workbook;

pub(crate) use exports::{NULLS, ROW_COUNTERS, is_key, is_missing, is_row_counter, is_square};
pub(crate) use frame::TypedColumns;
pub(crate) use header::{Header, find_header, is_number};
pub(crate) use input::{Input, ends_with_whole_row};
pub(crate) use layout::{Layout, Sample};
pub(crate) use list_cell::{bare_elements, elements};
pub(crate) use number_format::NumberFormat;
pub(crate) use number_rows::{NumberReader, is_usable};
pub(crate) use pieces::Pieces;
pub(crate) use records::{Batch, Records, Wanted, is_plain_id, without_null};
pub use scan::Delimiter;
pub(crate) use scan::Separator;
pub use text::Encoding;
