//! Histories that have an order, with or without times.

use std::borrow::Cow;

use gnn_graph::{Item, Pattern, User};

use super::{Feedback, Interactions, Moment, Row, Shape};
use crate::{Error, grouped};

const DAY: i64 = 86_400;
/// The rows of all prefixes together, which grow with the square of a history's length.
const MOST_PREFIX_ROWS: usize = 50_000_000;

impl Interactions {
    /// Users who have liked these items in this order. Each has to be one of so many `items`.
    pub fn of_sequences(sequences: &[Vec<Item>], items: usize) -> Self {
        let feedback = Feedback { is_ordered: true, ..Feedback::default() };
        let shape = Shape { users: sequences.len(), items, earliest: None, is_rated: false, feedback };
        Self::of_histories(shape, true, |user, history| {
            history.rows.extend(sequences[user].iter().map(|item| Row::of(item.0)));
        })
    }

    /// Some of its users, who have each liked some more items after all of their rows.
    #[must_use]
    pub fn continued(&self, users: &[(User, Vec<Item>)], now: Option<i64>) -> Self {
        // Finding the earliest time of all would cost a pass over every row.
        let earliest = self.times.as_ref().map(|_| i64::MIN + 1);
        let shape = Shape {
            users: users.len(),
            items: self.pattern.columns(),
            earliest,
            is_rated: self.ratings.is_some(),
            feedback: self.feedback,
        };
        Self::of_histories(shape, true, |at, history| {
            let (user, items) = &users[at];
            self.history(user.index(), &mut history.rows);
            let after = history.rows.last().map_or(i64::MIN, |row| row.time.seconds.saturating_add(1));
            let time = now.map_or(Moment::NONE, |now| Moment::at(now.max(after)));
            history.rows.extend(items.iter().map(|item| Row { time, ..Row::of(item.0) }));
            shape.sort(&mut history.rows);
        })
    }

    /// Whether it has no times, and each user's rows are [in order](crate::ReadOptions::ordered).
    pub fn is_ordered(&self) -> bool {
        self.times.is_none() && self.feedback.is_ordered && self.log.is_some()
    }

    /// Whether times or an order tell which of a user's rows came first.
    pub fn is_sequential(&self) -> bool {
        self.times.is_some() || self.is_ordered()
    }

    /// The same rows in the same order, without their times.
    #[must_use]
    pub fn in_order_only(&self) -> Self {
        let feedback = Feedback { is_ordered: true, ..self.feedback };
        Self::of_histories(Shape { earliest: None, feedback, ..self.shape() }, true, |user, history| {
            self.history(user, &mut history.rows);
            history.rows.iter_mut().for_each(|row| row.time = Moment::NONE);
        })
    }

    /// The same, where [ordered](Self::is_ordered) rows have stand-ins for times: each user's last order, or else row, is at 0, and
    /// each earlier one a day before the next. They depend on no row that is held out.
    pub fn timed(&self) -> Cow<'_, Self> {
        if !self.is_ordered() {
            return Cow::Borrowed(self);
        }
        let shape = Shape { earliest: Some(i64::MIN + 1), ..self.shape() };
        Cow::Owned(Self::of_histories(shape, true, |user, history| {
            self.history(user, &mut history.rows);
            for (back, visit) in
                (0..).zip(history.rows.chunk_by_mut(|one, next| self.share_an_order(one, next)).rev())
            {
                visit.iter_mut().for_each(|row| row.time = Moment::at(-back * DAY));
            }
        }))
    }

    /// A user for each of its users' orders, or else rows, but their first: the rows before it, and those of the items that it
    /// likes for which `is_asked` holds.
    pub fn prefixes<F: Fn(u32) -> bool>(
        &self,
        is_asked: impl Fn(User) -> F,
    ) -> Result<(Self, Pattern), Error> {
        let (mut prefixes, mut next) = (Vec::new(), Vec::new());
        self.for_each_history(|user, rows| {
            let (mut length, is_asked) = (0, is_asked(User(user as u32)));
            for step in rows.chunk_by(|one, next| self.share_an_order(one, next)) {
                let is_liked = |row: &&Row| {
                    self.feedback.likes(row)
                        && self.pattern.contains(user as u32, row.item)
                        && is_asked(row.item)
                };
                if length > 0 && step.iter().any(|row| is_liked(&row)) {
                    next.extend(step.iter().filter(is_liked).map(|row| (prefixes.len() as u32, row.item)));
                    prefixes.push((user, length));
                }
                length += step.len();
            }
        });
        let problem = if !self.is_sequential() {
            "needs times or `ordered`".into()
        } else if prefixes.is_empty() {
            "needs a row that the model has not learnt from, after another of the same user".into()
        } else if prefixes.iter().map(|prefix| prefix.1).sum::<usize>() > MOST_PREFIX_ROWS {
            format!(
                "takes prefixes of at most {} rows in all; test on fewer or shorter histories",
                grouped(MOST_PREFIX_ROWS)
            )
        } else {
            let shape = Shape { users: prefixes.len(), ..self.shape() };
            let histories = Self::of_histories(shape, true, |at, history| {
                self.history(prefixes[at].0, &mut history.rows);
                history.rows.truncate(prefixes[at].1);
            });
            let next = Pattern::from_pairs((shape.users, shape.items), next.into_iter());
            return Ok((histories, next.expect("they are its own items")));
        };
        Err(Error::setting("every_prefix", problem))
    }

    fn share_an_order(&self, one: &Row, next: &Row) -> bool {
        one.order != 0 && one.order == next.order && !self.feedback.orders_are_users
    }
}
