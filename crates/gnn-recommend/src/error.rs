use std::path::PathBuf;

/// Why a model could not be opened, saved or asked. Each displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file is not a whole model or checkpoint that this version reads.
    #[error("{}: {reason}", path.display())]
    BadFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The model has not learnt about this user.
    #[error("unknown user {0:?}: the model learnt from no row with that id")]
    UnknownUser(String),
    /// The model has not learnt about this item.
    #[error("unknown item {0:?}: the model learnt from no row with that id")]
    UnknownItem(String),
    /// The model would take this item by its content, if that told anything.
    #[error("unknown item {0:?}: the item table has it, but with no word or category that the model knows")]
    UndescribedItem(String),
    /// The model has no vectors to compare.
    #[error("this `{0}` model has no vectors of those; train `lightgcn` or `mf` for that")]
    NoVectors(String),
    /// The model's scores have no parts.
    #[error(
        "this `{0}` model cannot explain its scores this way; `lightgcn` explains by history, and `disenhan` also by relation"
    )]
    NoReasons(String),
    /// No held-out row can be judged.
    #[error("nothing to evaluate: {0}")]
    NothingHeldOut(String),
    /// A fit gave up, since it would have taken longer than [its data allows](crate::TrainingData::seconds_allowed).
    #[error("the fit would take longer than it may")]
    TooSlow,
    /// The GPU that holds the embeddings failed.
    #[error("{0}")]
    Device(String),
    /// Arguments do not fit each other.
    #[error("{0}")]
    Mismatch(String),
    /// Ids or interactions could not be handled.
    #[error(transparent)]
    Data(#[from] gnn_data::Error),
    /// A model could not be computed, or would not fit in memory.
    #[error(transparent)]
    Graph(#[from] gnn_graph::Error),
    /// A sparse matrix could not be built.
    #[error(transparent)]
    Sparse(#[from] gnn_graph::SparseError),
}

/// Fails unless `index` is that of one of so many ids.
pub(crate) fn require_id(index: usize, ids: usize) -> Result<(), Error> {
    require(index < ids, "the index is past the last id")
}

pub(crate) fn require(fits: bool, otherwise: &str) -> Result<(), Error> {
    if fits { Ok(()) } else { Err(Error::Mismatch(otherwise.into())) }
}
