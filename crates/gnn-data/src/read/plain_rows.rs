//! Rows that mean the same whatever came before them: two ids, and perhaps an order, a quantity, a known event, a clear rating and a
//! clear time. They are read in bulk.

use super::columns::Choice;
use super::guests::Owners;
use super::names::Role;
use super::signals::Signals;
use super::values::{Times, parse_rating};
use crate::Baskets;
use crate::id_map::{Strings, canonical};
use crate::interactions::{Moment, Row, RowValues};
use crate::table::{Batch, Header, NumberFormat, is_missing, is_plain_id, without_null};

#[derive(Default)]
pub(super) struct PlainRows {
    /// The users and the items.
    pub ids: [Strings; 2],
    pub values: PlainValues,
}

/// What those rows have beside their ids.
#[derive(Default)]
pub(super) struct PlainValues {
    pub rows: RowValues,
    pub owners: Owners,
}

/// For a table whose rows have nothing else.
pub(super) struct PlainReader<'a> {
    pub choice: &'a Choice,
    pub header: &'a Header,
    pub guests: &'a [String],
    pub number_format: NumberFormat,
    /// Whether rows have only a user and an item.
    pub is_bare: bool,
    /// The column of the ratings, if they are read.
    pub ratings: Option<usize>,
    pub times: Option<(usize, &'a Times)>,
    pub signals: Option<&'a Signals<'a>>,
}

impl PlainReader<'_> {
    /// Adds a row of text, unless it needs a look of its own.
    #[inline]
    pub fn take(&self, fields: &Strings, PlainRows { ids: [users, items], values }: &mut PlainRows) -> bool {
        let id = |role| self.choice.column(role).map_or("", |column| fields.get(column));
        let (user, item) = (id(Role::User), id(Role::Item));
        let is_plain = (self.choice.least_width..=self.choice.width).contains(&fields.len())
            && is_plain_id(user)
            && is_plain_id(item)
            && !self.guests.iter().any(|guest| guest == user)
            && !self.header.is_repeated_by(fields)
            && !self.choice.is_named_by(self.header, fields)
            && (self.is_bare
                || self.put(users.len(), |column| Some(fields.get(column)), (None, None), values).is_some());
        if is_plain {
            users.push(user);
            items.push(item);
        }
        is_plain
    }

    /// Those of a typed batch, unless some row needs a look of its own.
    pub fn values_of(&self, batch: &Batch) -> Option<PlainValues> {
        let mut values = PlainValues::default();
        for at in (0..batch.len()).take_while(|_| !self.is_bare) {
            let cell = |column| Some(batch.cells(column)?.get(at));
            let counted = || self.times?.1.of_integer(*batch.ticks().get(at)?);
            let typed = (batch.moments().get(at).copied().or_else(counted), batch.ratings().get(at).copied());
            self.put(at, cell, typed, &mut values)?;
        }
        Some(values)
    }

    /// Adds what the row `at` has beside its ids, if that is plain. Its `moment` and `rating` are given if they are typed.
    #[inline]
    fn put<'c>(
        &self,
        at: usize,
        cell: impl Fn(usize) -> Option<&'c str>,
        (moment, rating): (Option<Moment>, Option<f32>),
        values: &mut PlainValues,
    ) -> Option<()> {
        let (mut row, filled) = (Row::of(0), |column| cell(column).filter(|cell| !is_missing(cell)));
        if let Some(signals) = self.signals {
            (row.kind, row.amount) = signals.plain_effect(&cell)?;
        }
        if let Some(column) = self.ratings {
            let rating = rating.or_else(|| parse_rating(filled(column)?, self.number_format).ok());
            // Only a like has a rating.
            row.rating = Some(rating.filter(|_| row.kind.is_positive())?);
        }
        if let Some((column, times)) = self.times {
            row.time = moment.or_else(|| times.clear_time(filled(column)?)).filter(|time| time.is_known())?;
        }
        if let Some(column) = self.choice.column(Role::Order) {
            let order = canonical(without_null(cell(column)?));
            row.order = Baskets::code_of(&order);
            values.owners.push(at, &order, false);
        }
        values.rows.put(at, &row);
        Some(())
    }
}
