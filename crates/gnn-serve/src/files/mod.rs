//! The served files: reading them, and noticing when they change.

mod contents;
mod doubts;
mod reload;
mod watched;
mod writers;

pub use contents::{Contents, Role, Rules};
pub use reload::Reloader;
