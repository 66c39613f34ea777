use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::SparseError;

/// Why a graph could not be built, or a job on it done. Each displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or does not belong to the method.
    #[error("`{name}` {problem}")]
    Setting {
        /// Its name, in snake case.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The data cannot serve for the job.
    #[error("{0}")]
    Input(String),
    /// The job passes a stated limit or the machine's memory, and was not started.
    #[error("{0}")]
    TooLarge(String),
    /// The observer asked to stop.
    #[error("stopped early, so there is no result")]
    Stopped,
    /// Work that a job can do without was given up, since it would have missed its [deadline](crate::Deadline).
    #[error("`budget` leaves no time for this")]
    TooSlow,
    /// A sparse matrix could not be built.
    #[error(transparent)]
    Sparse(#[from] SparseError),
}

impl Error {
    /// `problem` continues a sentence that starts with the setting's name.
    pub fn setting(name: &str, problem: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), problem: problem.into() }
    }

    /// Fails unless the setting of this name lies in the range.
    pub fn check_range<T: PartialOrd + Display>(
        name: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Self> {
        if range.contains(&value) {
            return Ok(());
        }
        Err(Self::setting(name, format!("must be between {} and {}", range.start(), range.end())))
    }

    /// Fails for a node that is not among so many.
    pub fn check_nodes(nodes: impl IntoIterator<Item = u32>, count: usize) -> Result<(), Self> {
        match nodes.into_iter().find(|&node| node as usize >= count) {
            Some(node) => Err(Self::Input(format!("there is no node {node} among {count}"))),
            None => Ok(()),
        }
    }
}
