//! From the rows of a pair to its entry among the interactions, and back.

use super::Repeat;
use super::feedback::{Feedback, Verdict};
use super::row::{Kind, Moment, Row, sort_history};

/// Which values entries have, and how they come from rows.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub users: usize,
    pub items: usize,
    /// If there are times, the earliest, which stands in for those that are missing.
    pub earliest: Option<i64>,
    pub is_rated: bool,
    pub feedback: Feedback,
}

impl Shape {
    /// Puts a user's rows in the order in which they are stored.
    pub fn sort(&self, rows: &mut [Row]) {
        if self.earliest.is_some() || !self.feedback.is_ordered {
            sort_history(rows, self.earliest.is_some());
        }
    }
}

/// All that is known of one pair but its later occasions.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub item: u32,
    pub time: Option<i64>,
    pub rating: Option<f32>,
    pub count: u32,
    pub amount: f32,
}

fn finite(amount: f32) -> f32 {
    amount.clamp(f32::MIN, f32::MAX)
}

impl Entry {
    /// The sum of one pair's likes, each with what is left of its amount. Later occasions go to `repeats`, as those of `entry`.
    pub fn of_rows<'a>(
        likes: impl DoubleEndedIterator<Item = (&'a Row, f32)> + Clone,
        Shape { earliest, is_rated, feedback, .. }: &Shape,
        entry: usize,
        repeats: &mut Vec<Repeat>,
    ) -> Option<Self> {
        let item = likes.clone().next()?.0.item;
        let given = |row: &Row| row.rating.filter(|_| feedback.verdict(row) == Verdict::Liked);
        let latest = || likes.clone().rev().find_map(|(row, _)| given(row));
        let rating = is_rated.then(|| latest().unwrap_or(feedback.usual_rating()));
        let (mut sum, mut previous) = (Self { item, time: None, rating, count: 0, amount: 0.0 }, None);
        for (row, left) in likes {
            let amount =
                finite(left * feedback.factor(if feedback.are_opinions() { rating } else { given(row) }));
            (sum.count, sum.amount) = (sum.count.saturating_add(1), finite(sum.amount + amount));
            let time = earliest.map(|earliest| row.time.seconds.max(earliest));
            match (time, repeats.last_mut()) {
                _ if sum.time.is_none() || sum.time == time || feedback.latest_times => sum.time = time,
                (_, Some(repeat)) if time == previous => repeat.2 = finite(repeat.2 + amount),
                (time, _) => repeats.extend(time.map(|time| (entry, time, amount))),
            }
            previous = time;
        }
        Some(sum)
    }

    /// The amount that follows from the rating and the count.
    pub fn usual_amount(rating: Option<f32>, count: u32) -> f32 {
        finite(rating.unwrap_or(1.0) * count as f32)
    }

    /// Adds the simplest rows with this sum: one for each `later` occasion, and the others, all alike, at the first.
    pub fn expand(&self, later: &[Repeat], kind: Kind, feedback: &Feedback, rows: &mut Vec<Row>) {
        let factor = feedback.factor(self.rating);
        let row = |time: Option<i64>, amount: f32| Row {
            time: time.map_or(Moment::NONE, Moment::at),
            rating: self.rating,
            // Rounding must not leave an occasion with nothing.
            amount: if factor == 0.0 { 1.0 } else { finite(amount / factor).max(f32::MIN_POSITIVE) },
            kind,
            ..Row::of(self.item)
        };
        let count = (self.count as usize).saturating_sub(later.len()).max(1);
        let first = self.amount - later.iter().map(|repeat| repeat.2).sum::<f32>();
        rows.extend(std::iter::repeat_n(row(self.time, first / count as f32), count));
        rows.extend(later.iter().map(|&(_, time, amount)| row(Some(time), amount)));
    }
}
