//! Rows that mean the same whatever came before them: two ids, and perhaps a clear rating and a clear time. They are read in bulk.

use super::columns::Choice;
use super::names::Role;
use super::values::{Times, parse_rating};
use crate::id_map::Strings;
use crate::interactions::{Moment, Row, RowValues};
use crate::table::{Batch, Header, NumberFormat, is_missing, is_plain_id};

#[derive(Default)]
pub(super) struct PlainRows {
    /// The users and the items.
    pub ids: [Strings; 2],
    pub values: RowValues,
}

/// For a table whose rows have nothing else.
pub(super) struct PlainReader<'a> {
    pub choice: &'a Choice,
    pub header: &'a Header,
    pub guests: &'a [String],
    pub number_format: NumberFormat,
    /// The column of the ratings, if they are read.
    pub ratings: Option<usize>,
    pub times: Option<(usize, &'a Times)>,
}

impl PlainReader<'_> {
    /// Adds a row of text, unless it needs a look of its own.
    #[inline]
    pub fn take(&self, fields: &Strings, rows: &mut PlainRows) -> bool {
        let id = |role| self.choice.column(role).map_or("", |column| fields.get(column));
        let (user, item) = (id(Role::User), id(Role::Item));
        let is_plain = (self.choice.least_width..=self.choice.width).contains(&fields.len())
            && is_plain_id(user)
            && is_plain_id(item)
            && !self.guests.iter().any(|guest| guest == user)
            && !self.header.is_repeated_by(fields);
        let Some(row) = self.row(|column| Some(fields.get(column)), None).filter(|_| is_plain) else {
            return false;
        };
        let PlainRows { ids: [users, items], values } = rows;
        values.put(users.len(), &row);
        users.push(user);
        items.push(item);
        true
    }

    /// Those of a typed batch, unless some row needs a look of its own.
    pub fn values_of(&self, batch: &Batch) -> Option<RowValues> {
        let mut values = RowValues::default();
        for at in (0..batch.len()).take_while(|_| self.ratings.is_some() || self.times.is_some()) {
            let cell = |column| Some(batch.cells(column)?.get(at));
            values.put(at, &self.row(cell, batch.moments().get(at).copied())?);
        }
        Some(values)
    }

    /// A row without its item. `moment` is its time, if that is typed.
    #[inline]
    fn row<'c>(&self, cell: impl Fn(usize) -> Option<&'c str>, moment: Option<Moment>) -> Option<Row> {
        let (mut row, filled) = (Row::of(0), |column| cell(column).filter(|cell| !is_missing(cell)));
        if let Some(column) = self.ratings {
            row.rating = Some(parse_rating(filled(column)?, self.number_format).ok()?);
        }
        if let Some((column, times)) = self.times {
            row.time = moment.or_else(|| times.clear_time(filled(column)?)).filter(|time| time.is_known())?;
        }
        Some(row)
    }
}
