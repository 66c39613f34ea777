//! Serves a saved recommender over HTTP, and takes in its files again when they change.
//!
//! Lists, similar items and reasons are those of [`gnn_recommend::Model`]. A running server describes its routes at
//! `/openapi.json`, and has a page to try them at `/`. It brings its own threads, so the caller needs no async runtime.
//!
//! ```no_run
//! let running = gnn_serve::Server::new("shop.gnn").stop_on_signals(true).start()?;
//! println!("http://{}/v1/recommend?user=17", running.address());
//! running.wait();
//! # Ok::<(), gnn_serve::Error>(())
//! ```

mod answers;
mod error;
mod event;
mod files;
mod http;
mod limits;
mod metrics;
mod openapi;
mod problem;
mod question;
mod server;
mod shared;
mod signals;
mod snapshot;
mod workers;

pub use error::Error;
pub use event::Event;
pub use limits::Limits;
pub use server::{Running, Server};
