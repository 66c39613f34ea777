/// Why a job failed. Each displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has a value that cannot work, or does not belong to the job.
    #[error("`{name}` {problem}")]
    Setting {
        /// Its name, in snake case.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The job cannot be done as it is described, and no single setting is at fault.
    #[error("{0}")]
    Options(String),
    /// The job would need more memory than the machine has.
    #[error("training {}; lower `dim`, or use fewer rows", gnn_graph::memory::shortage(*needed as f64, *available))]
    Memory {
        /// The estimate, in bytes.
        needed: u64,
        /// The machine's or container's memory, in bytes.
        available: u64,
    },
    /// The checkpoint cannot be the start of this job.
    #[error("{0}")]
    Resume(String),
    /// The observer asked to stop before there was a model to keep.
    #[error("stopped early, so there is no model")]
    Stopped,
    /// The observer asked an update to stop.
    #[error("interrupted, so the model stays as it was")]
    Interrupted,
    /// Training failed.
    #[error(transparent)]
    Model(#[from] gnn_models::Error),
    /// The rows could not be split, or a file written.
    #[error(transparent)]
    Data(#[from] gnn_data::Error),
    /// Evaluation failed, or a checkpoint could not be read or written.
    #[error(transparent)]
    Recommend(#[from] gnn_recommend::Error),
    /// The graph, its features or its labels do not suit the job.
    #[error(transparent)]
    Graph(gnn_graph::Error),
    /// A sparse matrix could not be built.
    #[error(transparent)]
    Sparse(#[from] gnn_graph::SparseError),
}

impl From<gnn_graph::Error> for Error {
    fn from(error: gnn_graph::Error) -> Self {
        if matches!(error, gnn_graph::Error::Stopped) { Self::Stopped } else { Self::Graph(error) }
    }
}

impl Error {
    pub(crate) fn of_settings(error: gnn_models::Error) -> Self {
        match error {
            gnn_models::Error::Setting { name, problem } => Self::Setting { name, problem },
            gnn_models::Error::Graph(gnn_graph::Error::Stopped) => Self::Stopped,
            _ => Self::Model(error),
        }
    }

    pub(crate) fn setting(name: &str, problem: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), problem: problem.into() }
    }

    /// A problem with the contents of a file.
    pub(crate) fn about(file: &str, problem: impl std::fmt::Display) -> Self {
        Self::Graph(gnn_graph::Error::Input(format!("{file}: {problem}")))
    }
}

pub(crate) fn check_epochs(epochs: u64) -> Result<(), Error> {
    refuse_setting_if(!(1..=1 << 30).contains(&epochs), "epochs", "must be between 1 and 2^30")
}

pub(crate) fn check_runs_and_folds(runs: usize, folds: Option<usize>) -> Result<(), Error> {
    refuse_setting_if(!(1..=1000).contains(&runs), "runs", "must be between 1 and 1000")?;
    refuse_setting_if(
        folds.is_some_and(|folds| !(2..=255).contains(&folds)),
        "folds",
        "must be between 2 and 255",
    )
}

pub(crate) fn refuse_setting_if(wrong: bool, name: &str, problem: impl Into<String>) -> Result<(), Error> {
    if wrong { Err(Error::setting(name, problem)) } else { Ok(()) }
}

pub(crate) fn refuse_if(wrong: bool, why: impl Into<String>) -> Result<(), Error> {
    if wrong { Err(Error::Options(why.into())) } else { Ok(()) }
}
