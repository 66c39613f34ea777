//! Node embeddings that need no autodiff, and what is done with them: classifying, clustering and comparing.
//!
//! ```
//! use gnn_data::{GraphData, GraphOptions, Source};
//! use gnn_embed::{Embedding, nearest};
//!
//! let club = GraphData::read(&Source::parse("@karate".as_ref())?, &GraphOptions::default())?;
//! let embedded = Embedding::new("netmf".parse()?).dim(8).run(club.graph(), ())?;
//! assert_eq!(nearest(&embedded.vectors, &[0], 3)?[0].len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod boosting;
mod classify;
mod cluster;
mod combine;
mod embedding;
mod factorise;
pub mod links;
mod method;
mod nearest;
pub mod ratings;
pub mod recommenders;
mod skip_gram;
pub mod tabular;
mod walks;

pub use classify::{Classifier, Probe, ProbeReport};
pub use cluster::{Clusters, Dbscan, KMeans};
pub use combine::{EdgeOperator, Pooling, unit_rows};
pub use embedding::{Embedded, Embedding};
pub use gnn_graph::{Dense, Error};
pub use method::Method;
pub use nearest::nearest;
pub use walks::Walks;

/// The value that has this name, or an error that lists the names.
fn named<T: Copy>(name: &str, known: &[(&str, T)]) -> Result<T, Error> {
    known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, value)| value).ok_or_else(
        || {
            let names: Vec<&str> = known.iter().map(|&(name, _)| name).collect();
            Error::Input(format!("choose among {}", names.join(", ")))
        },
    )
}
