use crate::read::read_rows_in_order;
use crate::{Error, IdMap, ReadOptions, ReadSummary, Source};

/// The rows of an interaction file as they stand: in order, with their repeats, and without ratings.
#[derive(Clone, Debug)]
pub struct Pairs {
    pub(crate) users: IdMap,
    pub(crate) items: IdMap,
    pub(crate) pairs: Vec<(u32, u32)>,
    pub(crate) times: Option<Vec<i64>>,
    pub(crate) summary: ReadSummary,
}

impl Pairs {
    /// Reads a file as [`Dataset::read`](crate::Dataset::read) does.
    pub fn read(source: &Source, options: &ReadOptions) -> Result<Self, Error> {
        read_rows_in_order(source, &options.clone().without_values())
    }

    /// The users' ids.
    pub fn users(&self) -> &IdMap {
        &self.users
    }

    /// The items' ids.
    pub fn items(&self) -> &IdMap {
        &self.items
    }

    /// Each row's user and item, in the indices of [`users`](Self::users) and [`items`](Self::items).
    pub fn pairs(&self) -> &[(u32, u32)] {
        &self.pairs
    }

    /// Each row's time in Unix seconds.
    pub fn times(&self) -> Option<&[i64]> {
        self.times.as_deref()
    }

    /// What was read and how.
    pub fn summary(&self) -> &ReadSummary {
        &self.summary
    }
}
