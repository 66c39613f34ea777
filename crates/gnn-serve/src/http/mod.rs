//! From sockets to questions, and back.

mod access;
mod connections;
mod places;
mod routes;
mod socket;

pub use access::Access;
pub use connections::accept;
pub use routes::{FIXED, Fixed};
