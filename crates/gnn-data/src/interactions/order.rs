//! Histories that have an order, with or without times.

use std::borrow::Cow;

use gnn_graph::{Item, User};

use super::{Feedback, Interactions, Moment, Row, Shape};

const DAY: i64 = 86_400;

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
        let go_together = |one: &Row, next: &Row| {
            one.order != 0 && one.order == next.order && !self.feedback.orders_are_users
        };
        Cow::Owned(Self::of_histories(shape, true, |user, history| {
            self.history(user, &mut history.rows);
            for (back, visit) in (0..).zip(history.rows.chunk_by_mut(go_together).rev()) {
                visit.iter_mut().for_each(|row| row.time = Moment::at(-back * DAY));
            }
        }))
    }
}
