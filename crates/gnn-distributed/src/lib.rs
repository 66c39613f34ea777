//! Training in which no process holds all interactions.
//!
//! The users are divided among [`Partition`]s, each with a state such as its users' embeddings. A driver runs [`fit`], which keeps the
//! items' side. In each round it hands a [`Task`] to a [`Cluster`], which runs that on every partition and sums the answers. Running a
//! task is a pure function, so whatever is lost can be computed again. [`InProcess`] is the simplest cluster.

mod als;
mod cluster;
mod lightgcn;
mod partition;
mod settings;
mod task;

use gnn_data::IdMap;
use gnn_graph::Seed;
use gnn_recommend::Model;

pub use cluster::{Cluster, InProcess};
pub use gnn_recommend::Error;
pub use partition::Partition;
pub use settings::{AlsSettings, LightGcnSettings, Settings};
pub use task::{Effect, Task};

/// Trains on a cluster whose partitions have a column for each of `items`. The model has [no users](Model::without_users), and serves
/// histories. Each partition's state is then its users' final embeddings.
pub fn fit(cluster: &mut dyn Cluster, items: IdMap, settings: &Settings, seed: Seed) -> Result<Model, Error> {
    settings.check()?;
    let (name, (counts, scorer, used)) = match settings {
        Settings::Als(settings) => ("als", als::fit(cluster, items.len(), settings, seed)?),
        Settings::LightGcn(settings) => {
            let counts = Counts::new(cluster.sum(&Task::count())?, items.len())?;
            let (scorer, used) = lightgcn::fit(cluster, &counts, settings, seed)?;
            ("lightgcn", (counts, scorer, used))
        }
    };
    Ok(Model::without_users(name, items, counts.of_items, scorer)?.with_settings(used.to_map()))
}

/// The size of the whole data.
struct Counts {
    /// Each item's number of users.
    of_items: Vec<f32>,
    users: f64,
    pairs: f64,
}

impl Counts {
    /// From the sum of the partitions' [counts](Partition::counts).
    fn new(mut of_items: Vec<f32>, items: usize) -> Result<Self, Error> {
        let users = of_items.pop().unwrap_or_default().into();
        if of_items.len() != items || items == 0 || of_items.contains(&0.0) {
            return Err(Error::Mismatch("there must be interactions, and each item must have one".into()));
        }
        Ok(Self { pairs: of_items.iter().copied().map(f64::from).sum(), users, of_items })
    }

    /// One over the density.
    fn cells_per_pair(&self) -> f64 {
        self.users * self.of_items.len() as f64 / self.pairs
    }
}

#[cfg(test)]
mod tests;
