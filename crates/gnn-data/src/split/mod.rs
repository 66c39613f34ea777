//! Ways to hold interactions out.

mod holdout;
mod units;

use std::fmt;
use std::str::FromStr;

use gnn_graph::Seed;
pub use holdout::Holdout;
use serde::{Deserialize, Serialize};

pub use units::Grouping;

use crate::error::quoted;
use crate::{Error, Interactions, Shares};

/// How interactions are dealt to training, validation and test.
///
/// Every method keeps an order whole. All but [`Time`](Self::Time) work user by user and leave each user a training row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SplitMethod {
    /// Random shares of each user's rows.
    #[default]
    Random,
    /// One cut in time for everyone. Rows with equal times stay together.
    Time,
    /// The latest shares of each user's rows.
    TimePerUser,
    /// Each user's last row for test and the one before for validation. A share of zero switches that part
    /// off; otherwise the shares play no part.
    LeaveLast,
}

impl SplitMethod {
    const ALL: [Self; 4] = [Self::Random, Self::Time, Self::TimePerUser, Self::LeaveLast];

    fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::Time => "time",
            Self::TimePerUser => "time-per-user",
            Self::LeaveLast => "leave-last",
        }
    }
}

impl fmt::Display for SplitMethod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for SplitMethod {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|method| method.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("{} is not a way to split; choose among {known}", quoted(text)))
        })
    }
}

/// The side of a split that an interaction is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Learnt from.
    Train,
    /// Held out to choose settings.
    Valid,
    /// Held out to measure quality.
    Test,
}

impl Part {
    const ALL: [Self; 3] = [Self::Train, Self::Valid, Self::Test];
}

/// The part of each entry of `interactions`. A repeated pair has that of its first row.
///
/// Fails if the method needs times and there are none, or if one cut in time cannot separate any rows.
pub fn split(
    interactions: &Interactions,
    method: SplitMethod,
    shares: Shares,
    seed: Seed,
) -> Result<Vec<Part>, Error> {
    let mut holdout = Holdout::new(interactions);
    holdout.deal(method, shares, Grouping::default(), seed)?;
    Ok(holdout.by_entry().into_iter().map(|part| Part::ALL[usize::from(part)]).collect())
}

/// A fold number below `count` for each entry. Without orders, fold sizes differ by at most one, within each user and overall.
///
/// Fails unless there are 2 to 255 folds and an entry for each.
pub fn folds(interactions: &Interactions, count: usize, seed: Seed) -> Result<Vec<u8>, Error> {
    let mut holdout = Holdout::new(interactions);
    holdout.deal_folds(count, Grouping::default(), seed, |fold| fold)?;
    Ok(holdout.by_entry())
}
