//! Output files.

mod access;
mod atomic;
mod existing;
mod headers;
mod layout;
mod lines;
mod lock;
mod table;
mod typed;

pub use atomic::AtomicFile;
pub use existing::Existing;
pub(crate) use existing::records;
pub(crate) use headers::has_header;
pub(crate) use layout::push_decimal;
pub use lines::{push_id_line, write_id_lines};
pub use lock::WriteLock;
pub use table::{Cell, TableWriter};
