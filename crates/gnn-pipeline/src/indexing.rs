use std::time::Instant;

use gnn_data::counted;
use gnn_graph::Seed;
use gnn_recommend::Model;

use crate::{Error, Observer};

/// Below this, a user should know that lists differ much from the exact ones.
const POOR_RECALL: f64 = 0.9;

/// Gives a model [an index](Model::with_index) for approximate search, and tells the observer how good it is.
pub fn build_index(model: Model, seed: Seed, observer: &mut dyn Observer) -> Result<Model, Error> {
    let started = Instant::now();
    model.check_index()?;
    observer.note(&format!("building an index of {}", counted(model.items().len(), "item")));
    let model = model.with_index(seed)?;
    let recall = model.index_recall().unwrap_or_default();
    let seconds = started.elapsed().as_secs_f64();
    let verdict =
        format!("the index finds {recall:.3} of the exact top 20, and took {seconds:.1} s to build");
    if recall < POOR_RECALL {
        observer.warn(&verdict);
    } else {
        observer.note(&verdict);
    }
    Ok(model)
}
