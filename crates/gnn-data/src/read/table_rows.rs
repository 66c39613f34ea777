//! Reads the rows of a table of interactions, once its columns are chosen.

use super::collector::Collector;
use super::columns::{Choice, label, summary_name};
use super::date::is_clock;
use super::events::Effect;
use super::guests::{Owners, guest};
use super::interactions::{Read, start_summary};
use super::names::Role;
use super::options::{Need, ReadOptions};
use super::plain_rows::{PlainReader, PlainValues};
use super::rows::Rows;
use super::rules::ReadRules;
use super::signals::{Signal, Signals, are_loans};
use super::summary::{ReadSummary, TakenColumns};
use super::values::{TimeError, Times, parse_rating};
use crate::error::counted;
use crate::id_map::{Ids, canonical};
use crate::interactions::{Feedback, Kind, Moment, RatingColumn, Row, RowValues};
use crate::table::{Header, Layout, NumberFormat, Pieces, Records, is_missing, without_null};
use crate::{Baskets, Error, Source};

/// How many of a column's cells gave a value, and how many others were not blank.
#[derive(Default)]
struct Clarity {
    clear: usize,
    unclear: usize,
    /// The line and the problem of the first of those.
    first: Option<(u64, String)>,
}

pub(super) struct TableReader<'a> {
    header: &'a Header,
    options: &'a ReadOptions,
    choice: Choice,
    number_format: NumberFormat,
    rules: ReadRules,
    summary: ReadSummary,
    ids: Collector,
    values: RowValues,
    rows: usize,
    /// Whether rows have only a user and an item.
    is_bare: bool,
    /// The column, unless it is that of the quantities and serves only as those.
    ratings: Option<usize>,
    times: Option<Times>,
    /// Of the ratings and of the times.
    clarity: [Clarity; 2],
    unclear_dates: Option<Error>,
    signals: Option<Signals<'a>>,
    owners: Owners,
}

impl<'a> TableReader<'a> {
    pub fn new(
        source: &Source,
        layout: &Layout,
        header: &'a Header,
        choice: Choice,
        options: &'a ReadOptions,
    ) -> Self {
        let (format, first_rows) = (layout.describe(), &layout.rows[header.first_row..]);
        let (earlier, names) = (options.earlier.as_deref(), header.names.as_deref().unwrap_or_default());
        let number_format = NumberFormat::after(
            earlier.filter(|rules| rules.format == format).and_then(|rules| rules.number_format),
            layout,
        );
        let rules = ReadRules {
            header: header.names.clone(),
            width: layout.width,
            columns: Role::ALL
                .iter()
                .filter_map(|&role| Some((role.name().into(), choice.column(role)?)))
                .collect(),
            number_format: Some(number_format),
            loans: earlier.map_or_else(|| are_loans(&choice, names, first_rows), |rules| rules.loans),
            format: layout.remembered(),
            ..ReadRules::of(options)
        };
        let mut summary = start_summary(source.to_string(), format, header);
        summary.notes.extend_from_slice(&choice.notes);
        let are_quantities = choice.rating_column(header) == RatingColumn::Quantities;
        Self {
            ratings: choice
                .column(Role::Rating)
                .filter(|_| !are_quantities || options.need(Role::Rating).is_strict()),
            times: choice
                .column(Role::Time)
                .map(|column| Times::new(first_rows, column, options.date_order, number_format)),
            is_bare: choice.signals.is_empty()
                && Role::ALL[2..].iter().all(|&role| choice.column(role).is_none()),
            signals: Signals::new(&choice, names, options, number_format, rules.loans),
            header,
            options,
            choice,
            number_format,
            rules,
            summary,
            ids: Collector::default(),
            values: RowValues::default(),
            rows: 0,
            clarity: Default::default(),
            unclear_dates: None,
            owners: Owners::default(),
        }
    }

    pub fn read(mut self, mut records: Records) -> Result<Read, Error> {
        self.take_rows(&mut records)?;
        if let Some(times) = self.times.take() {
            self.summary.notes.extend(times.note().map(String::from));
            match times.finish(&mut self.values.seconds) {
                Ok(order) => self.rules.date_order = order,
                Err((line, problem)) => self.drop_times(line, &problem)?,
            }
        }
        let has_ratings = self.is_kept(Role::Rating);
        if !has_ratings {
            self.values.ratings = Vec::new();
        }
        if self.unclear_dates.is_some() || !self.is_kept(Role::Time) {
            (self.values.seconds, self.values.nanos) = Default::default();
        }
        self.summary.columns = self.taken_columns(has_ratings);
        self.signals.into_iter().for_each(|signals| signals.finish(&mut self.summary));

        let mut rows = Rows { values: self.values, ..self.ids.finish()? };
        if self.owners.name_users(&mut rows.pairs) {
            rows = rows.renumbered(|_, amount| amount)?;
        }
        let feedback = Feedback {
            column: self.choice.rating_column(self.header),
            min_rating: self.options.min_rating,
            every_row: self.options.every_row,
            latest_times: self.options.latest_times,
            orders_are_users: self.choice.column(Role::Order) == self.choice.column(Role::User),
            ..Feedback::default()
        };
        Ok(Read {
            rows,
            feedback,
            rules: self.rules,
            summary: self.summary,
            unclear_dates: self.unclear_dates,
        })
    }

    fn take_rows(&mut self, records: &mut Records) -> Result<(), Error> {
        let Self { choice, signals, .. } = &self;
        let may_be_plain = signals.as_ref().is_none_or(Signals::may_be_plain) && choice.clock.is_none();
        let mut pieces = Pieces::default();
        loop {
            if may_be_plain
                && records.nears_piece(&pieces)
                && let plain = self.plain_reader()
                && let Some(rows) =
                    records.next_piece(&mut pieces, |fields, _, rows| plain.take(fields, rows))
            {
                self.take_plain(rows.ids.map(Ids::Texts), &rows.values)?;
            } else if !records.advance()? {
                return Ok(());
            } else if may_be_plain
                && let Some(values) = records.batch().and_then(|batch| self.plain_reader().values_of(&batch))
                && let Some(ids) = records.take_batch()
            {
                self.take_plain(ids, &values)?;
            } else if let Some(ids) = records.integer_ids() {
                if self.take_values(records, &canonical(self.id(Role::Order, records)), false)? {
                    self.ids.push_integers(ids)?;
                }
            } else {
                self.take_row(records)?;
            }
        }
    }

    fn plain_reader(&self) -> PlainReader<'_> {
        PlainReader {
            choice: &self.choice,
            header: self.header,
            guests: &self.options.guests,
            number_format: self.number_format,
            is_bare: self.is_bare,
            signals: self.signals.as_ref(),
            ratings: self.ratings,
            times: self.choice.column(Role::Time).zip(self.times.as_ref()),
        }
    }

    fn take_plain(
        &mut self,
        ids: [Ids; 2],
        PlainValues { rows: values, owners }: &PlainValues,
    ) -> Result<(), Error> {
        self.values.append(self.rows, values);
        self.owners.append(self.rows, owners);
        self.rows += ids[0].len();
        self.clarity[0].clear += values.ratings.len();
        self.clarity[1].clear += values.seconds.len();
        self.ids.push_block(ids)
    }

    fn check_width(&self, records: &Records) -> Result<(), Error> {
        let (fields, width) = (&records.fields, self.choice.width);
        let is_short = fields.len() < self.choice.least_width;
        let is_long = fields.len() > width && fields.filled() > width;
        let remedy = match self.header.names {
            _ if !is_short && !is_long => return Ok(()),
            None => "mend the row, or pass `lists` if each line is a user and that user's items",
            Some(_) if is_short => "complete the row or remove it",
            Some(_) => {
                "put quotes around a value that holds the separator, or pass `lists` for lists of items"
            }
        };
        Err(records.wrong_width(width, remedy))
    }

    fn take_row(&mut self, records: &Records) -> Result<(), Error> {
        self.check_width(records)?;
        let (user, item) = (self.id(Role::User, records), self.id(Role::Item, records));
        let order = &*canonical(self.id(Role::Order, records));
        let guest = guest(user, order, self.options);
        let (is_unnamed, user) = (user.is_empty(), guest.as_deref().unwrap_or(user));
        if user.is_empty() || item.is_empty() {
            self.summary.set_aside.blank_id += 1;
        } else if records.repeats(self.header) {
            self.summary.set_aside.repeated_header += 1;
        } else if records.is_plain_text && self.choice.is_named_by(self.header, &records.fields) {
            return Err(records.error(
                "another header has other columns than the first; give each table as a file of its own",
            ));
        } else if self.is_bare || self.take_values(records, order, is_unnamed)? {
            self.ids.push(user, item).map_err(|error| records.error(error))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn id<'r>(&self, role: Role, records: &'r Records) -> &'r str {
        without_null(self.choice.column(role).map_or("", |column| records.fields.get(column)))
    }

    /// Takes what a row has beside its user and item. False if it says nothing, and is left out.
    fn take_values(&mut self, records: &Records, order: &str, is_unnamed: bool) -> Result<bool, Error> {
        let time = self.choice.column(Role::Time).map_or("", |column| records.fields.get(column));
        let clock = self.choice.clock.map(|column| records.fields.get(column)).filter(|cell| is_clock(cell));
        let with_clock = clock.filter(|_| !is_missing(time)).map(|clock| format!("{time} {clock}"));
        let time = with_clock.as_deref().unwrap_or(time);
        let Some(mut row) = self.row_of(records, Baskets::code_of(order))? else {
            self.times.iter_mut().for_each(|times| times.observe(time));
            return Ok(false);
        };
        row.time = self.time_of(time, records)?;
        self.values.put(self.rows, &row);
        self.owners.push(self.rows, order, is_unnamed);
        self.rows += 1;
        Ok(true)
    }

    /// A row without its item and its time; `None` if it says nothing.
    fn row_of(&mut self, records: &Records, order: u32) -> Result<Option<Row>, Error> {
        let effect = self.signals.as_mut().map(|signals| signals.effect(&records.fields, order)).transpose();
        let effect = effect.map_err(|(column, problem)| {
            records.error(format!("in {}, {problem}", label(self.header, column)))
        })?;
        let aside = &mut self.summary.set_aside;
        let mut row = match effect.unwrap_or(Effect::Counts(Kind::Like, 1.0)) {
            Effect::Counts(kind, amount) => Row { order, kind, amount, ..Row::of(0) },
            Effect::Impression => {
                aside.not_taken += 1;
                return Ok(None);
            }
            Effect::Weightless => {
                aside.weightless += 1;
                return Ok(None);
            }
        };
        let Some(cell) =
            self.ratings.filter(|_| row.kind.is_positive()).map(|column| records.fields.get(column))
        else {
            return Ok(Some(row));
        };
        if !is_missing(cell) {
            row.rating = self.clear_value(Role::Rating, parse_rating(cell, self.number_format), records)?;
        } else if self.options.need(Role::Rating) == Need::Required {
            aside.unrated += 1;
            return Ok(None);
        }
        Ok(Some(row))
    }

    fn time_of(&mut self, cell: &str, records: &Records) -> Result<Moment, Error> {
        if let Some(moment) = records.moment().filter(|moment| moment.is_known()) {
            return Ok(self.clear_value(Role::Time, Ok(moment), records)?.unwrap_or(Moment::NONE));
        }
        let line = records.line;
        // A question about a time has no answer without one.
        let is_needed = self.options.ignores_orders && self.options.need(Role::Time).is_strict();
        let Some(times) = self.times.as_mut().filter(|_| is_needed || !is_missing(cell)) else {
            return Ok(Moment::NONE);
        };
        let time = match times.read_row(cell, self.rows, line) {
            Ok(time) => Ok(time),
            Err(TimeError::Value(problem)) => Err(problem),
            Err(TimeError::Order(problem)) => return self.drop_times(line, &problem).map(|()| Moment::NONE),
        };
        Ok(self.clear_value(Role::Time, time, records)?.unwrap_or(Moment::NONE))
    }

    /// A rating or a time, if it is clear. An unclear one is an error if the job needs its column.
    #[inline]
    fn clear_value<T>(
        &mut self,
        role: Role,
        value: Result<T, String>,
        records: &Records,
    ) -> Result<Option<T>, Error> {
        let problem = match value {
            Ok(value) => {
                self.clarity[usize::from(role == Role::Time)].clear += 1;
                return Ok(Some(value));
            }
            Err(problem) => self.in_column(role, &problem),
        };
        if self.options.need(role).is_strict() {
            return Err(records.error(problem));
        }
        let clarity = &mut self.clarity[usize::from(role == Role::Time)];
        clarity.unclear += 1;
        clarity.first.get_or_insert((records.line, problem));
        Ok(None)
    }

    /// Gives up on dates whose order of day and month is not clear.
    fn drop_times(&mut self, line: u64, problem: &str) -> Result<(), Error> {
        let problem = self.in_column(Role::Time, problem);
        let error = Error::at_line(&self.summary.source, line, &problem);
        if self.options.need(Role::Time).is_strict() {
            return Err(error);
        }
        self.summary.notes.push(format!("times not kept (line {line}: {problem})"));
        (self.times, self.unclear_dates) = (None, Some(error));
        Ok(())
    }

    /// Whether most of a column's values are clear. A note tells of any others.
    fn is_kept(&mut self, role: Role) -> bool {
        let (name, Clarity { clear, unclear, first }) =
            (role.name(), &self.clarity[usize::from(role == Role::Time)]);
        let Some((line, problem)) = first else { return true };
        self.summary.notes.push(match clear > unclear {
            true => format!("no {name} in {} (line {line}: {problem})", counted(*unclear, "row")),
            false => format!("{name}s not kept (line {line}: {problem})"),
        });
        clear > unclear
    }

    fn in_column(&self, role: Role, problem: &str) -> String {
        format!("in {}, {problem}", label(self.header, self.choice.column(role).unwrap_or_default()))
    }

    fn taken_columns(&self, has_ratings: bool) -> TakenColumns {
        let name_of = |role| Some(summary_name(self.header, self.choice.column(role)?));
        let signals = |are_labels: bool| {
            let columns = self.choice.signals.iter().filter(|own| (own.1 == Signal::Label) == are_labels);
            let names = Vec::from_iter(columns.map(|&(column, _)| summary_name(self.header, column)));
            (!names.is_empty()).then(|| names.join(" + "))
        };
        TakenColumns {
            user: name_of(Role::User),
            item: name_of(Role::Item),
            rating: name_of(Role::Rating).filter(|_| has_ratings),
            time: name_of(Role::Time).filter(|_| !self.values.seconds.is_empty()).map(|day| {
                match self.choice.clock {
                    Some(clock) => format!("{day} + {}", summary_name(self.header, clock)),
                    None => day,
                }
            }),
            order: name_of(Role::Order),
            quantity: name_of(Role::Quantity),
            event: name_of(Role::Event),
            status: signals(false),
            label: signals(true),
        }
    }
}
