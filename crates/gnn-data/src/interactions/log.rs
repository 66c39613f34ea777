//! Rows in columns. A column takes no memory while every row has its usual value.

use std::borrow::Cow;

use gnn_kernels::{group_by_row, row_offsets};

use super::row::{Kind, Moment, Row};
use crate::Error;

/// All that rows have beside their user and item. A column may be shorter than the rows, whose later values are then the usual one.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowValues {
    pub seconds: Vec<i64>,
    pub nanos: Vec<u32>,
    pub orders: Vec<u32>,
    /// NaN stands for none.
    pub ratings: Vec<f32>,
    pub amounts: Vec<f32>,
    pub kinds: Vec<Kind>,
}

/// Sets the value of the row `at`, which lies past all earlier ones.
#[inline]
pub(crate) fn put<T: Copy>(column: &mut Vec<T>, at: usize, value: Option<T>, usual: T) {
    if let Some(value) = value {
        column.resize(at, usual);
        column.push(value);
    }
}

/// The same for several rows, of which the first is the row `at`.
pub(crate) fn append<T: Copy>(column: &mut Vec<T>, at: usize, values: &[T], usual: T) {
    if !values.is_empty() {
        column.resize(at, usual);
        column.extend_from_slice(values);
    }
}

impl RowValues {
    #[inline]
    pub fn put(&mut self, at: usize, row: &Row) {
        put(&mut self.seconds, at, row.time.is_known().then_some(row.time.seconds), Moment::NONE.seconds);
        put(&mut self.nanos, at, (row.time.nanos != 0).then_some(row.time.nanos), 0);
        put(&mut self.orders, at, (row.order != 0).then_some(row.order), 0);
        put(&mut self.ratings, at, row.rating, f32::NAN);
        put(&mut self.amounts, at, (row.amount != 1.0).then_some(row.amount), 1.0);
        put(&mut self.kinds, at, (row.kind != Kind::Like).then_some(row.kind), Kind::Like);
    }

    /// Adds rows, of which the first is the row `at`.
    pub fn append(&mut self, at: usize, rows: &Self) {
        append(&mut self.seconds, at, &rows.seconds, Moment::NONE.seconds);
        append(&mut self.nanos, at, &rows.nanos, 0);
        append(&mut self.orders, at, &rows.orders, 0);
        append(&mut self.ratings, at, &rows.ratings, f32::NAN);
        append(&mut self.amounts, at, &rows.amounts, 1.0);
        append(&mut self.kinds, at, &rows.kinds, Kind::Like);
    }

    #[inline]
    pub fn row(&self, at: usize, item: u32) -> Row {
        let seconds = self.seconds.get(at).copied().unwrap_or(Moment::NONE.seconds);
        Row {
            item,
            time: Moment { seconds, nanos: self.nanos.get(at).copied().unwrap_or(0) },
            order: self.orders.get(at).copied().unwrap_or(0),
            rating: self.ratings.get(at).copied().filter(|rating| !rating.is_nan()),
            amount: self.amounts.get(at).copied().unwrap_or(1.0),
            kind: self.kinds.get(at).copied().unwrap_or_default(),
        }
    }

    /// Whether every row is a bare like.
    pub fn is_empty(&self) -> bool {
        let Self { seconds, nanos: _, orders, ratings, amounts, kinds } = self;
        seconds.len() + orders.len() + ratings.len() + amounts.len() + kinds.len() == 0
    }

    /// Groups the rows by the users of these `pairs`, one column at a time, which bounds the memory for it.
    fn group(&mut self, offsets: &[usize], pairs: &[(u32, u32)]) {
        fn group<T>(column: &mut Vec<T>, usual: T, offsets: &[usize], pairs: &[(u32, u32)])
        where
            T: Copy + Default + Send + Sync,
        {
            if !column.is_empty() {
                column.resize(pairs.len(), usual);
                *column = group_by_row(offsets, pairs.iter().map(|pair| pair.0).zip(column.iter().copied()));
            }
        }
        group(&mut self.seconds, Moment::NONE.seconds, offsets, pairs);
        group(&mut self.nanos, 0, offsets, pairs);
        group(&mut self.orders, 0, offsets, pairs);
        group(&mut self.ratings, f32::NAN, offsets, pairs);
        group(&mut self.amounts, 1.0, offsets, pairs);
        group(&mut self.kinds, Kind::Like, offsets, pairs);
    }
}

/// Rows, user by user.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    /// Where each user's rows end. Users past the last have none.
    ends: Vec<usize>,
    items: Vec<u32>,
    pub values: RowValues,
}

impl Log {
    /// Of rows in the order of a file, which those of each user keep.
    pub fn grouped(users: usize, pairs: Vec<(u32, u32)>, mut values: RowValues) -> Self {
        let offsets = row_offsets(users, pairs.iter().map(|pair| pair.0));
        values.group(&offsets, &pairs);
        Self { items: group_by_row(&offsets, pairs.iter().copied()), ends: offsets[1..].to_vec(), values }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Adds the rows of a user who comes after all earlier ones.
    pub fn push(&mut self, user: usize, rows: &[Row]) {
        for row in rows {
            self.values.put(self.items.len(), row);
            self.items.push(row.item);
        }
        let start = self.items.len() - rows.len();
        put(&mut self.ends, user, (!rows.is_empty()).then_some(self.items.len()), start);
    }

    pub fn span(&self, user: usize) -> std::ops::Range<usize> {
        let Some(&end) = self.ends.get(user) else { return 0..0 };
        user.checked_sub(1).map_or(0, |before| self.ends[before])..end
    }

    pub fn items(&self, user: usize) -> &[u32] {
        &self.items[self.span(user)]
    }

    pub fn rows(&self, user: usize) -> impl ExactSizeIterator<Item = Row> {
        self.span(user).map(|at| self.values.row(at, self.items[at]))
    }

    pub fn columns(&self) -> LogColumns<'_> {
        let RowValues { seconds, nanos, orders, ratings, amounts, kinds } = &self.values;
        LogColumns {
            ends: self.ends.iter().map(|&end| end as u64).collect(),
            items: &self.items,
            seconds,
            nanos,
            orders,
            ratings,
            amounts,
            kinds: kinds.iter().map(|&kind| kind as u8).collect(),
        }
    }

    /// Fails unless the columns are rows of so many users and items.
    pub fn from_columns(columns: LogColumns, (users, items): (usize, usize)) -> Result<Self, Error> {
        let LogColumns { ends, items: columns, seconds, nanos, orders, ratings, amounts, kinds } = columns;
        let is_sound = ends.len() <= users
            && ends.is_sorted()
            && ends.last().copied().unwrap_or(0) == columns.len() as u64
            && columns.iter().all(|&item| (item as usize) < items)
            && ratings.iter().all(|rating| !rating.is_infinite())
            && amounts.iter().all(|amount| amount.is_finite());
        let kinds: Option<_> = kinds.iter().map(|&kind| Kind::from_number(kind)).collect();
        let kinds =
            kinds.filter(|_| is_sound).ok_or_else(|| Error::invalid("the log does not fit the ids"))?;
        Ok(Self {
            ends: ends.iter().map(|&end| end as usize).collect(),
            items: columns.into(),
            values: RowValues {
                seconds: seconds.into(),
                nanos: nanos.into(),
                orders: orders.into(),
                ratings: ratings.into(),
                amounts: amounts.into(),
                kinds,
            },
        })
    }
}

impl PartialEq for Log {
    fn eq(&self, other: &Self) -> bool {
        self.ends == other.ends && (0..self.ends.len()).all(|user| self.rows(user).eq(other.rows(user)))
    }
}

/// The rows behind some interactions as a model file holds them; `docs/model-file.md` describes each column.
#[allow(missing_docs)]
pub struct LogColumns<'a> {
    pub ends: Cow<'a, [u64]>,
    pub items: &'a [u32],
    pub seconds: &'a [i64],
    pub nanos: &'a [u32],
    pub orders: &'a [u32],
    pub ratings: &'a [f32],
    pub amounts: &'a [f32],
    pub kinds: Cow<'a, [u8]>,
}
