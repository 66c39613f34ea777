use std::fmt;
use std::str::FromStr;

use gnn_graph::{Pattern, Random, Seed};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::error::quoted;
use crate::{Error, Interactions, Shares};

/// How interactions are dealt to training, validation and test.
///
/// All methods but [`Time`](Self::Time) work user by user and leave each user a training row.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Learnt from.
    Train,
    /// Held out to choose settings.
    Valid,
    /// Held out to measure quality.
    Test,
}

/// The part of each entry of `interactions`.
///
/// Fails if the method needs times and there are none, or if one cut in time cannot separate any rows.
pub fn split(
    interactions: &Interactions,
    method: SplitMethod,
    shares: Shares,
    seed: Seed,
) -> Result<Vec<Part>, Error> {
    let times = match (method, interactions.times()) {
        (SplitMethod::Random, _) => None,
        (SplitMethod::Time, Some(times)) => return cut_in_time(times, shares),
        (_, Some(times)) => Some(times),
        (_, None) => {
            return Err(Error::Invalid(format!(
                "--split {method} needs times and the data has none; name their column with --time-column or \
                 --columns, or use --split random"
            )));
        }
    };
    let mut parts = vec![Part::Train; interactions.len()];
    for_each_shuffled_user(interactions.pattern(), seed.named("split"), |entries, random| {
        if let Some(times) = times {
            // The sort is stable, so ties stay shuffled. Item order would leak popularity.
            entries.sort_by_key(|&entry| times[entry]);
        }
        let (held, test) = if method == SplitMethod::LeaveLast {
            let test = usize::from(shares.test() > 0.0);
            (test + usize::from(shares.valid() > 0.0), test)
        } else {
            // Rounding up at random keeps the shares right on average, however short the histories are.
            let nudge: f64 = random.random();
            let count = |share: f64| (entries.len() as f64 * share + nudge) as usize;
            (count(shares.valid() + shares.test()), count(shares.test()))
        };
        for (from_last, &entry) in entries[1..].iter().rev().take(held).enumerate() {
            parts[entry] = if from_last < test { Part::Test } else { Part::Valid };
        }
    });
    Ok(parts)
}

/// A fold number below `count` for each entry. Fold sizes differ by at most one, within each user and overall.
///
/// Fails unless there are 2 to 255 folds and an entry for each.
pub fn folds(interactions: &Interactions, count: usize, seed: Seed) -> Result<Vec<u8>, Error> {
    if !(2..=255).contains(&count) || count > interactions.len() {
        return Err(Error::Invalid(format!(
            "cannot make {count} folds of {} interactions; --folds takes 2 to 255, and each needs a row",
            interactions.len()
        )));
    }
    let mut folds = vec![0; interactions.len()];
    let mut dealt = (0..count as u8).cycle();
    for_each_shuffled_user(interactions.pattern(), seed.named("folds"), |entries, _| {
        entries.iter().zip(&mut dealt).for_each(|(&entry, fold)| folds[entry] = fold);
    });
    Ok(folds)
}

/// Visits each user who has entries, with their positions in random order and the user's own generator.
fn for_each_shuffled_user(pattern: &Pattern, seed: Seed, mut visit: impl FnMut(&mut [usize], &mut Random)) {
    let mut entries = Vec::new();
    for user in (0..pattern.rows()).filter(|&user| !pattern.span(user).is_empty()) {
        let mut random = seed.at(user as u64).random();
        entries.clear();
        entries.extend(pattern.span(user));
        entries.shuffle(&mut random);
        visit(&mut entries, &mut random);
    }
}

fn cut_in_time(times: &[i64], shares: Shares) -> Result<Vec<Part>, Error> {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    let ending_at = |share: f64| share * times.len() as f64;
    let before_test = if shares.test() > 0.0 {
        nearest_cut(&sorted, ending_at(1.0 - shares.test()))
    } else {
        Some(sorted.len())
    };
    let before_valid = before_test.and_then(|end| {
        let cut = nearest_cut(&sorted[..end], ending_at(shares.train())).filter(|_| shares.valid() > 0.0);
        // With only two distinct times validation goes empty, which leaves a test worth running.
        cut.or((shares.test() > 0.0 || shares.valid() == 0.0).then_some(end))
    });
    let (Some(before_valid), Some(before_test)) = (before_valid, before_test) else {
        return Err(Error::Invalid(
            "--split time needs two or more distinct times; use --split random".into(),
        ));
    };
    let reaches = |time: i64, cut: usize| sorted.get(cut).is_some_and(|&first| time >= first);
    let part = |&time: &i64| match (reaches(time, before_valid), reaches(time, before_test)) {
        (_, true) => Part::Test,
        (true, false) => Part::Valid,
        (false, false) => Part::Train,
    };
    Ok(times.iter().map(part).collect())
}

/// The position nearest to `target` at which the time changes.
fn nearest_cut(sorted: &[i64], target: f64) -> Option<usize> {
    let time = *sorted.get(target as usize).or(sorted.last())?;
    let distance = |cut: &usize| (*cut as f64 - target).abs();
    [sorted.partition_point(|&other| other < time), sorted.partition_point(|&other| other <= time)]
        .into_iter()
        .filter(|cut| (1..sorted.len()).contains(cut))
        .min_by(|one, other| distance(one).total_cmp(&distance(other)))
}
