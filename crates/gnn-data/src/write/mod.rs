//! Output files.

mod access;
mod atomic;
mod existing;
mod headers;
mod lines;
mod lock;
mod table;
mod typed;

pub use atomic::AtomicFile;
pub use existing::Existing;
pub(crate) use existing::records;
pub(crate) use headers::has_header;
pub use lines::{push_id_line, write_id_lines};
pub use lock::WriteLock;
pub(crate) use table::push_decimal;
pub use table::{Cell, TableWriter};
