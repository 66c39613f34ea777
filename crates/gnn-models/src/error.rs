/// Why a model could not be trained. Each displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has a value that cannot work.
    #[error("`{name}` {problem}")]
    Setting {
        /// Its name, in snake case.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// There are no rows to learn from.
    #[error("there are no training rows")]
    NoRows,
    /// The loss or the weights ran away.
    #[error("training diverged in epoch {epoch} (at a loss of {loss:.3e}); lower `lr`, now {lr}, tenfold")]
    Diverged {
        /// The epoch, from 1.
        epoch: u64,
        /// The loss.
        loss: f32,
        /// The learning rate in use.
        lr: f64,
    },
    /// Stored weights are not those of this model.
    #[error("the stored weights do not fit this model: {0} is missing or has another shape")]
    WeightsDiffer(String),
    /// The backend is missing or cannot do the work.
    #[error("{0}")]
    Backend(String),
    /// The graph does not suit the job, or the job does not fit in memory.
    #[error(transparent)]
    Graph(#[from] gnn_graph::Error),
    /// The graph could not be built.
    #[error(transparent)]
    Sparse(#[from] gnn_graph::SparseError),
    /// The serving tables could not be built.
    #[error(transparent)]
    Recommend(#[from] gnn_recommend::Error),
}

impl Error {
    pub(crate) fn setting(name: &str, problem: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), problem: problem.into() }
    }
}
