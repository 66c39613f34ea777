//! Weights of interactions, from their amounts and their age.

use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::{Dataset, Error, Interactions, Period};

/// The most that an amount weighs, and one over the least.
const RANGE: f32 = 1000.0;
/// What is left of a row however old it is, since it still tells which items go together.
const LASTING: f64 = 0.2;

/// How a model weighs its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InteractionWeighting {
    by_amount: bool,
    by_events: bool,
    half_life: Option<f64>,
}

impl InteractionWeighting {
    /// Of a model with these settings. One that `counts_events` weighs a pair by their number, unless it is `weighted`.
    pub fn of(settings: &Map<String, Value>, counts_events: bool) -> Self {
        let decay = settings.get("decay").and_then(|text| text.as_str()?.parse::<Period>().ok());
        let by_amount = settings.get("weighted").is_some_and(|weighted| weighted == true);
        Self {
            by_amount,
            by_events: counts_events && !by_amount,
            half_life: decay.map(|decay| decay.seconds()),
        }
    }

    /// Whether every pair weighs 1.
    pub fn is_even(self) -> bool {
        self == Self::default()
    }

    /// Whether a pair's weight depends on how often it occurs.
    pub fn counts_rows(self) -> bool {
        self.by_amount || self.by_events
    }

    /// Fails unless the data has what the weights come from.
    pub fn check(self, data: &Dataset) -> Result<(), Error> {
        let (rows, source) = (data.interactions(), data.summary().source());
        if self.half_life.is_some() && rows.times().is_none() && !rows.is_empty() {
            let problem =
                "`decay` needs times and there are none; name their column with `time_column` or `columns`";
            return Err(Error::in_file(source, problem));
        }
        let mut amounts = rows.pattern().pairs().enumerate().map(|(entry, pair)| (pair, rows.amount(entry)));
        let Some(((user, item), amount)) = amounts.find(|(_, amount)| self.by_amount && *amount <= 0.0)
        else {
            return Ok(());
        };
        let (user, item) = (data.users().id(user), data.items().id(item));
        let problem = format!(
            "`weighted` needs ratings above 0, and {user:?} gave {item:?} {amount}; set such rows aside with `min_rating`"
        );
        Err(Error::in_file(source, problem))
    }

    /// Each entry's weight, above 0; `None` if they are all 1.
    pub fn weights(self, rows: &Interactions) -> Option<Vec<f32>> {
        if self.is_even() || rows.is_empty() {
            return None;
        }
        let amount = |entry| {
            if self.by_events {
                rows.event_count(entry) as f32
            } else if self.by_amount {
                rows.amount(entry).max(f32::MIN_POSITIVE)
            } else {
                1.0
            }
        };
        let mut weights = Vec::from_iter((0..rows.len()).map(amount));
        // A usual row weighs 1 in any unit, and a thousand plays do not drown all else.
        let median = *weights.clone().select_nth_unstable_by(rows.len() / 2, f32::total_cmp).1;
        weights
            .iter_mut()
            .for_each(|weight| *weight = (1.0 + *weight / median).log2().clamp(RANGE.recip(), RANGE));
        if let Some(half_life) = self.half_life.filter(|_| rows.times().is_some()) {
            let left = freshness(rows, half_life);
            let mean = left.iter().sum::<f64>() / left.len() as f64;
            weights.iter_mut().zip(left).for_each(|(weight, left)| *weight *= (left / mean) as f32);
        }
        Some(weights)
    }
}

/// The time of the newest row that is no stray.
pub(crate) fn present_of(rows: &Interactions) -> Option<i64> {
    const MONTH: f64 = 30.0 * 86_400.0;
    let times = rows.last_times();
    (!times.is_empty()).then(|| present(times, 6.0 * MONTH))
}

/// The latest of these times that is no stray, such as one date in 2099. Strays are a few rows after a gap that would age all others.
fn present(mut times: Vec<i64>, half_life: f64) -> i64 {
    const YEAR: f64 = 365.0 * 86_400.0;
    times.par_sort_unstable();
    let (count, earliest) = (times.len(), times[times.len() / 20]);
    let is_before_strays = |&at: &usize| {
        let (gap, span) = (times[at + 1].abs_diff(times[at]) as f64, times[at].abs_diff(earliest) as f64);
        let are_few = count - 1 - at <= (count / 20).max(1);
        gap > 2.0 * half_life && gap > span / 4.0 && (are_few || gap > span.max(10.0 * YEAR))
    };
    times[((count * 3 / 4).max(3) - 1..count - 1).find(is_before_strays).unwrap_or(count - 1)]
}

/// Half of a row's freshness fades from the newest row of all, which follows trends. The other half fades from its user's own newest
/// row, so that those who have been away still have a recent history.
fn freshness(rows: &Interactions, half_life: f64) -> Vec<f64> {
    let times = rows.last_times();
    let now = present(times.clone(), half_life);
    let last = |entry: usize| times[entry].min(now);
    let left = |entry, since: i64| (-(since.abs_diff(last(entry)) as f64) / half_life).exp2();
    let of_user = |user| {
        let own = rows.pattern().span(user).map(last).max().unwrap_or(now);
        rows.pattern()
            .span(user)
            .map(move |entry| LASTING + (1.0 - LASTING) * left(entry, now).midpoint(left(entry, own)))
    };
    (0..rows.pattern().rows()).flat_map(of_user).collect()
}
