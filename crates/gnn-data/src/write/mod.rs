//! Output files.

mod atomic;
mod table;

pub use atomic::AtomicFile;
pub use table::{Cell, TableWriter};
