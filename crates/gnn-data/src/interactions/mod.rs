//! The likes that a history comes to, and the rows behind them.
//!
//! Models learn from one entry for each liked pair. Splits and updates need the rows themselves, since a return or a new rating
//! changes what earlier ones count for. Most likes follow from their entries, and all other rows are kept in a log.

mod builder;
mod entry;
mod feedback;
mod histories;
mod log;
mod order;
mod overlap;
mod row;
mod settle;

use std::sync::Arc;

use builder::Builder;
use entry::Entry;
pub(crate) use entry::Shape;
pub use feedback::Feedback;
pub(crate) use feedback::{RatingColumn, Verdict};
use gnn_graph::Pattern;
pub use log::LogColumns;
pub(crate) use log::{Log, RowValues, append, put};
pub use overlap::Overlap;
pub(crate) use overlap::{Later, Unclear};
pub(crate) use row::{Kind, Moment, Row, sort_history};
pub(crate) use settle::Settlement;

use crate::Error;

/// The entry, time and amount of an occasion after a pair's first.
pub(crate) type Repeat = (usize, i64, f32);

/// The pairs of two patterns of one shape.
pub fn union(one: &Pattern, other: &Pattern) -> Pattern {
    Pattern::from_pairs((one.rows(), one.columns()), one.pairs().chain(other.pairs()))
        .expect("the shapes are equal")
}

fn repeats_of(repeats: &[Repeat], entry: usize) -> &[Repeat] {
    let later = &repeats[repeats.partition_point(|repeat| repeat.0 < entry)..];
    &later[..later.iter().take_while(|repeat| repeat.0 == entry).count()]
}

/// The distinct (user, item) pairs that count as likes, as a users × items pattern, with optional values for each of its entries.
#[derive(Clone, Debug, PartialEq)]
pub struct Interactions {
    pub(crate) pattern: Pattern,
    pub(crate) times: Option<Vec<i64>>,
    pub(crate) ratings: Option<Vec<f32>>,
    pub(crate) counts: Option<Vec<u32>>,
    pub(crate) amounts: Option<Vec<f32>>,
    /// Rising.
    pub(crate) repeats: Vec<Repeat>,
    pub(crate) disliked: Option<Pattern>,
    pub(crate) feedback: Feedback,
    /// The rows that the entries do not tell; `None` if only the entries are known.
    pub(crate) log: Option<Arc<Log>>,
}

impl Interactions {
    /// Pairs without times, ratings or counts.
    pub fn new(pattern: Pattern) -> Self {
        let (times, ratings, counts, amounts, repeats, disliked, feedback, log) = Default::default();
        Self { pattern, times, ratings, counts, amounts, repeats, disliked, feedback, log }
    }

    /// Adds a time in Unix seconds to each entry. Fails unless there is one for each.
    pub fn with_times(self, times: Vec<i64>) -> Result<Self, Error> {
        Ok(Self { times: Some(self.aligned(times, "times")?), repeats: Vec::new(), log: None, ..self })
    }

    /// Adds a rating to each entry. Fails unless there is a finite one for each.
    pub fn with_ratings(self, ratings: Vec<f32>) -> Result<Self, Error> {
        if let Some(rating) = ratings.iter().find(|rating| !rating.is_finite()) {
            return Err(Error::Invalid(format!("the rating {rating} is not a finite number")));
        }
        Ok(Self { ratings: Some(self.aligned(ratings, "ratings")?), log: None, ..self })
    }

    /// Adds the number of rows behind each entry. Fails unless there is one for each.
    pub fn with_counts(self, counts: Vec<u32>) -> Result<Self, Error> {
        Ok(Self { counts: Some(self.aligned(counts, "counts")?), log: None, ..self })
    }

    /// The same without times.
    #[must_use]
    pub fn without_times(self) -> Self {
        Self { times: None, repeats: Vec::new(), log: None, ..self }
    }

    /// Sets each entry's [`amount`](Self::amount). Fails unless there is a finite one for each.
    pub fn with_amounts(self, amounts: Vec<f32>) -> Result<Self, Error> {
        if !amounts.iter().all(|amount| amount.is_finite()) {
            return Err(Error::Invalid("an amount is not a finite number".into()));
        }
        Ok(Self { amounts: Some(self.aligned(amounts, "amounts")?), log: None, ..self })
    }

    /// The amounts, unless they follow from the ratings and counts.
    pub fn amounts(&self) -> Option<&[f32]> {
        self.amounts.as_deref()
    }

    /// How much there is of an entry: the sum over its rows of rating times quantity times event weight, less returns.
    pub fn amount(&self, entry: usize) -> f32 {
        self.entry(entry).amount
    }

    /// Adds the entry, time and amount of each occasion after a pair's first. They must rise.
    pub fn with_repeats(self, repeats: Vec<Repeat>) -> Result<Self, Error> {
        let times = self.times().unwrap_or_default();
        let is_later = |&(entry, time, amount): &Repeat| {
            amount.is_finite() && times.get(entry).is_some_and(|&first| first < time)
        };
        if repeats.is_sorted_by(|one, next| (one.0, one.1) < (next.0, next.1)) && repeats.iter().all(is_later)
        {
            Ok(Self { repeats, log: None, ..self })
        } else {
            Err(Error::Invalid("the repeats do not fit the interactions".into()))
        }
    }

    /// What [`with_repeats`](Self::with_repeats) added.
    pub fn repeats(&self) -> &[Repeat] {
        &self.repeats
    }

    /// An entry's distinct times, rising; none if there are no times.
    pub fn times_of(&self, entry: usize) -> impl Iterator<Item = i64> + Clone + '_ {
        let later = repeats_of(&self.repeats, entry).iter().map(|repeat| repeat.1);
        self.times().map(|times| times[entry]).into_iter().chain(later)
    }

    /// The last of each entry's [times](Self::times_of); empty if there are no times.
    pub fn last_times(&self) -> Vec<i64> {
        let mut times = self.times.clone().unwrap_or_default();
        self.repeats.iter().for_each(|&(entry, time, _)| times[entry] = time);
        times
    }

    /// All entries with each of their [times](Self::times_of), in no useful order. This saves a search for each entry.
    pub fn occasions(&self) -> impl Iterator<Item = (usize, i64)> + '_ {
        let first = self.times().unwrap_or_default().iter().copied().enumerate();
        first.chain(self.repeats.iter().map(|&(entry, time, _)| (entry, time)))
    }

    /// An entry's number of occasions: its distinct times or, without times, its rows.
    pub(crate) fn event_count(&self, entry: usize) -> usize {
        if self.times.is_some() {
            self.times_of(entry).count()
        } else {
            self.entry(entry).count.max(1) as usize
        }
    }

    /// The pairs that a user disliked or rated low, if there are any. No list holds them.
    pub fn disliked(&self) -> Option<&Pattern> {
        self.disliked.as_ref()
    }

    /// Sets those pairs.
    #[must_use]
    pub fn with_disliked(self, disliked: Pattern) -> Self {
        Self { disliked: Some(disliked), ..self }
    }

    /// The time of the newest row.
    pub fn latest_time(&self) -> Option<i64> {
        self.occasions().map(|(_, time)| time).max()
    }

    /// The time of the newest row that is no stray, such as one dated 2099.
    pub fn present(&self) -> Option<i64> {
        crate::weighting::present_of(self)
    }

    /// The pairs: a row for each user and a column for each item.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Each entry's time in Unix seconds. A row without one has the earliest of all. A repeated pair has its earliest, so
    /// that a split by time does not call an old pair new; but see [`ReadOptions::latest_times`](crate::ReadOptions::latest_times).
    pub fn times(&self) -> Option<&[i64]> {
        self.times.as_deref()
    }

    /// Each entry's rating. A repeated pair has its latest, by time or else by place in the file.
    pub fn ratings(&self) -> Option<&[f32]> {
        self.ratings.as_deref()
    }

    /// The number of rows merged into each entry; `None` if no pair was repeated.
    pub fn counts(&self) -> Option<&[u32]> {
        self.counts.as_deref()
    }

    /// The number of distinct pairs.
    pub fn len(&self) -> usize {
        self.pattern.entries()
    }

    /// Whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries whose position `keep` accepts, in a matrix of the same shape.
    #[must_use]
    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut selected = Builder::new(self.shape());
        for user in 0..self.pattern.rows() {
            for entry in self.pattern.span(user).filter(|&entry| keep(entry)) {
                selected.push(self.entry(entry), repeats_of(&self.repeats, entry));
            }
            selected.end_user(self.disliked_by(user));
        }
        selected.finish()
    }

    /// The pairs of both, in a matrix large enough for either. A shared pair keeps its values from `self`,
    /// and times or ratings that only one side has are dropped.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        let (ours, theirs) = (self.shape(), other.shape());
        let (users, items) = (ours.users.max(theirs.users), ours.items.max(theirs.items));
        let (earliest, is_rated) = (ours.earliest.and(theirs.earliest), ours.is_rated && theirs.is_rated);
        let (mut both, mut row) =
            (Builder::new(Shape { users, items, earliest, is_rated, ..ours }), Vec::new());
        for user in 0..users {
            for side in [self, other] {
                row.extend(side.pattern.span(user).map(|entry| (side.pattern.indices()[entry], side, entry)));
            }
            row.sort_by_key(|own| own.0);
            row.dedup_by_key(|own| own.0);
            let disliked =
                std::collections::BTreeSet::from_iter(self.disliked_by(user).chain(other.disliked_by(user)));
            let is_liked = |item: &u32| row.binary_search_by_key(item, |own| own.0).is_ok();
            row.iter().for_each(|&(_, side, at)| both.push(side.entry(at), repeats_of(&side.repeats, at)));
            both.end_user(disliked.into_iter().filter(|item| !is_liked(item)));
            row.clear();
        }
        both.finish()
    }

    /// Adds users and items without pairs, up to this shape.
    pub fn grow(&mut self, shape: (usize, usize)) {
        for pattern in [&mut self.pattern].into_iter().chain(&mut self.disliked) {
            *pattern = pattern.grown(shape);
        }
    }

    fn disliked_by(&self, user: usize) -> impl Iterator<Item = u32> {
        self.disliked.iter().flat_map(move |disliked| disliked.row(user)).copied()
    }

    #[inline]
    fn entry(&self, at: usize) -> Entry {
        let (rating, count) = (self.ratings().map(|all| all[at]), self.counts().map_or(1, |all| all[at]));
        let amount = self.amounts().map_or_else(|| Entry::usual_amount(rating, count), |all| all[at]);
        Entry {
            item: self.pattern.indices()[at],
            time: self.times().map(|all| all[at]),
            rating,
            count,
            amount,
        }
    }

    fn aligned<T>(&self, values: Vec<T>, what: &str) -> Result<Vec<T>, Error> {
        if values.len() == self.len() {
            Ok(values)
        } else {
            Err(Error::Invalid(format!("there are {} {what} for {} interactions", values.len(), self.len())))
        }
    }
}
