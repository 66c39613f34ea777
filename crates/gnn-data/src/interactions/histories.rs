//! The rows behind interactions, and what is made from them.

use std::ops::RangeInclusive;

use gnn_graph::{Item, Seed, User};

use super::{
    Feedback, Interactions, Kind, Later, Log, LogColumns, Overlap, Row, Settlement, Shape, repeats_of,
    sort_history,
};
use crate::{Baskets, Error};

impl Interactions {
    pub(crate) fn shape(&self) -> Shape {
        let logged = self.log.iter().flat_map(|log| &log.values.seconds).filter(|&&time| time != i64::MIN);
        Shape {
            users: self.pattern.rows(),
            items: self.pattern.columns(),
            earliest: self.times().map(|times| times.iter().chain(logged).copied().min().unwrap_or(0)),
            is_rated: self.ratings.is_some(),
            feedback: self.feedback,
        }
    }

    /// Puts a user's rows in `rows`, in [their stored order](Shape::sort).
    pub(crate) fn history(&self, user: usize, rows: &mut Vec<Row>) {
        rows.clear();
        let logged = self.log.iter().flat_map(|log| log.rows(user));
        if self.is_logged_in_full(user) {
            rows.extend(logged);
        } else {
            let kind = if self.log.is_some() { Kind::Like } else { Kind::Total };
            for entry in self.pattern.span(user) {
                self.entry(entry).expand(repeats_of(&self.repeats, entry), kind, &self.feedback, rows);
            }
            rows.extend(logged);
            sort_history(rows, self.times.is_some());
        }
    }

    /// The log has the rows of either all of a user's liked items, or none.
    fn is_logged_in_full(&self, user: usize) -> bool {
        let Some(log) = self.log.as_ref().filter(|log| !log.span(user).is_empty()) else { return false };
        self.pattern.row(user).first().is_none_or(|first| log.items(user).contains(first))
    }

    /// A user's likes with their repeats and Unix times, the oldest first. Rows that are neither timed nor
    /// [ordered](Self::is_ordered) are in the order of the items.
    pub fn sequence(&self, user: User) -> Vec<(Item, Option<i64>)> {
        let mut rows = Vec::new();
        self.history(user.index(), &mut rows);
        rows.retain(|row| self.feedback.likes(row) && self.pattern.contains(user.0, row.item));
        rows.iter().map(|row| (Item(row.item), row.time.is_known().then_some(row.time.seconds))).collect()
    }

    /// A user's items that have a like which `stored` lacks for its user. `index` gives an item's index there. Two rows are the
    /// same if they share a time or an order, and differ in neither.
    pub fn items_beyond(
        &self,
        user: User,
        (stored, its_user): (&Self, User),
        index: impl Fn(u32) -> Option<u32>,
    ) -> Vec<u32> {
        let [mut own, mut old] = [Vec::new(), Vec::new()];
        self.history(user.index(), &mut own);
        stored.history(its_user.index(), &mut old);
        old.sort_by_key(|row| row.item);
        let is_same = |one: &Row, other: &Row| {
            let time = (one.time.is_known() && other.time.is_known())
                .then_some(one.time.seconds == other.time.seconds);
            let order = (one.order != 0 && other.order != 0).then_some(one.order == other.order);
            time.or(order).is_some() && time != Some(false) && order != Some(false)
        };
        let is_stored = |row: &Row| {
            index(row.item).is_some_and(|item| {
                let rest = &old[old.partition_point(|other| other.item < item)..];
                rest.iter().take_while(|other| other.item == item).any(|other| is_same(row, other))
            })
        };
        let mut items = Vec::from_iter(
            own.iter().filter(|row| self.feedback.likes(row) && !is_stored(row)).map(|row| row.item),
        );
        items.sort_unstable();
        items
    }

    /// Shows `visit` each user's rows.
    pub(crate) fn for_each_history(&self, mut visit: impl FnMut(usize, &[Row])) {
        let mut rows = Vec::new();
        for user in 0..self.pattern.rows() {
            self.history(user, &mut rows);
            visit(user, &rows);
        }
    }

    /// Whether the user has any row, even if none is a like.
    pub fn has_rows(&self, user: usize) -> bool {
        !self.pattern.span(user).is_empty() || self.log.as_ref().is_some_and(|log| !log.span(user).is_empty())
    }

    /// Whether any row belongs to an order.
    pub fn has_orders(&self) -> bool {
        self.log.as_ref().is_some_and(|log| !log.values.orders.is_empty())
    }

    /// Whether some pair has rows whose meaning depends on which came first, such as a like and a dislike.
    pub(crate) fn depends_on_order(&self) -> bool {
        let (mut depends, mut settlement) = (false, Settlement::default());
        self.for_each_history(|_, rows| {
            settlement.settle(rows, &self.feedback);
            let says = |at: usize| {
                (self.feedback.likes(&rows[at]), rows[at].rating.filter(|_| self.feedback.latest_times))
            };
            depends |= settlement
                .pairs()
                .any(|pair| pair.clone().zip(pair.skip(1)).any(|(one, next)| says(one) != says(next)));
        });
        depends
    }

    /// The memory of the log, roughly.
    pub fn log_bytes(&self) -> u64 {
        self.log.as_ref().map_or(0, |log| 24 * log.len() as u64)
    }

    /// The log and the rule that made likes of it, unless only the entries are known.
    pub fn log(&self) -> Option<(LogColumns<'_>, Feedback)> {
        Some((self.log.as_ref()?.columns(), self.feedback))
    }

    /// Sets those.
    pub fn with_log(self, columns: LogColumns, feedback: Feedback) -> Result<Self, Error> {
        let log = Log::from_columns(columns, (self.pattern.rows(), self.pattern.columns()))?;
        Ok(Self { log: Some(log.into()), feedback, ..self })
    }

    /// Only the entries, for a model that takes no updates.
    #[must_use]
    pub fn without_log(self) -> Self {
        Self { log: None, feedback: Feedback::default(), ..self }
    }

    /// For interactions that have only their entries: the same with a log of totals, which names any orders.
    pub(crate) fn with_totals(mut self, baskets: Option<&Baskets>) -> Self {
        // Format 1 took a column of quantities for ratings too. Stars would have been multiplied by the quantities.
        let is_quantity =
            |at: usize| self.entry(at).count > 1 || Some(self.amount(at)) <= self.entry(at).rating;
        if self.amounts.is_some() && (0..self.len()).all(is_quantity) {
            self.ratings = None;
        }
        let mut lines = Vec::from_iter(baskets.into_iter().flat_map(Baskets::lines));
        lines.sort_unstable();
        Self::of_histories(self.shape(), true, |user, history| {
            self.history(user, &mut history.rows);
            let own = &lines[lines.partition_point(|line| (line.0.0 as usize) < user)..];
            let own = own.iter().take_while(|line| line.0.0 as usize == user);
            let listed = |&((_, order), item): &(_, _)| Row { order, kind: Kind::Listed, ..Row::of(item) };
            history.rows.extend(own.map(listed));
            sort_history(&mut history.rows, self.times.is_some());
        })
    }

    /// The liked items of each order, if there are any.
    pub fn baskets(&self) -> Option<Baskets> {
        let (mut lines, mut settlement) = (Vec::new(), Settlement::default());
        self.has_orders().then_some(())?;
        self.for_each_history(|user, rows| {
            settlement.settle(rows, &self.feedback);
            let stays = |(row, left): &(&Row, &f32)| match row.kind {
                Kind::Listed => self.pattern.contains(user as u32, row.item),
                _ => row.order != 0 && **left > 0.0,
            };
            let own = rows.iter().zip(&settlement.left).filter(stays);
            lines.extend(own.map(|(row, _)| ((user as u32, row.order), row.item)));
        });
        Baskets::collect(self.pattern.columns(), lines)
    }

    /// The same rows under other indices, within `shape`. A user or item without one is dropped.
    #[must_use]
    pub fn renumbered(&self, users: &[Option<u32>], items: &[Option<u32>], shape: (usize, usize)) -> Self {
        // Several users may get one index.
        let mut sources =
            Vec::from_iter((0..).zip(users).filter_map(|(old, new)| Some(((*new)? as usize, old))));
        sources.sort_unstable();
        let shape = Shape { users: shape.0, items: shape.1, ..self.shape() };
        Self::of_histories(shape, true, |user, history| {
            let (own, mut rows) = (&sources[sources.partition_point(|own| own.0 < user)..], Vec::new());
            for &(_, old) in own.iter().take_while(|own| own.0 == user) {
                self.history(old, &mut rows);
                history.rows.extend(
                    rows.iter().filter_map(|row| Some(Row { item: items[row.item as usize]?, ..*row })),
                );
            }
            shape.sort(&mut history.rows);
        })
    }

    /// The same rows under another rule.
    pub(crate) fn judged(&self, feedback: Feedback) -> Self {
        Self::of_histories(Shape { feedback, ..self.shape() }, true, |user, history| {
            self.history(user, &mut history.rows)
        })
    }

    /// With only each user's rows within some Unix times. A row without a time has the least of all.
    #[must_use]
    pub fn keeping(&self, times_of: impl Fn(usize) -> RangeInclusive<i64> + Sync) -> Self {
        Self::of_histories(self.shape(), true, |user, history| {
            let times = times_of(user);
            self.history(user, &mut history.rows);
            history.rows.retain(|row| times.contains(&row.time.seconds));
        })
    }

    /// Without the rows of the pairs that `other` has or, `by_time`, only those at one of their times there.
    #[must_use]
    pub fn without(&self, other: &Self, by_time: bool) -> Self {
        Self::of_histories(self.shape(), true, |user, history| {
            self.history(user, &mut history.rows);
            history.rows.retain(|row| {
                let entry = other.pattern.position(user as u32, row.item);
                entry
                    .is_none_or(|entry| by_time && other.times_of(entry).all(|time| time != row.time.seconds))
            });
        })
    }

    /// With the rows of `more`, whose shape is at least as large, apart from those that surely are its own again.
    #[must_use]
    pub fn with_more(&self, more: &Self) -> Self {
        let later = |overlap| Later { rows: more, overlap, counts_matter: true, extends_earlier: false };
        let joined = self.followed_by(later(None)).or_else(|_| self.followed_by(later(Some(Overlap::Add))));
        joined.ok().expect("no row is unclear once that is decided")
    }

    /// Every rating of its rows, with NaN for some that have none.
    pub(crate) fn all_ratings(&self) -> impl Iterator<Item = f32> + Clone {
        let logged = self.log.iter().flat_map(|log| &log.values.ratings).copied();
        let is_plain = |&user: &usize| !self.is_logged_in_full(user);
        let entries = (0..self.pattern.rows()).filter(is_plain).flat_map(|user| self.pattern.span(user));
        let of_entry = |at| {
            self.entry(at).rating.map(|rating| std::iter::repeat_n(rating, self.entry(at).count as usize))
        };
        logged.chain(entries.filter_map(of_entry).flatten())
    }
}

impl Row {
    /// A hash that is the same on every machine, from those of its user's and item's ids.
    pub(crate) fn digest(&self, user: u64, item: u64) -> u64 {
        let pack = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let rating = self.rating.map_or(u32::MAX, f32::to_bits);
        let parts = [
            item,
            self.time.seconds as u64,
            pack(self.time.nanos, self.order),
            pack(rating, self.amount.to_bits()),
        ];
        parts.into_iter().fold(Seed::new(user ^ self.kind as u64), Seed::at).value()
    }
}
