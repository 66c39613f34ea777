//! Reads an interaction file, as a table or as lists.

use super::collector::Collector;
use super::columns::{Choice, is_known, label, names_columns, summary_name};
use super::date::is_clock;
use super::ledger::Ledger;
use super::names::Role;
use super::options::{Need, ReadOptions};
use super::orders::Orders;
use super::rows::Rows;
use super::summary::{ReadSummary, TakenColumns};
use super::values::{Times, parse_finite};
use crate::id_map::Strings;
use crate::table::{Header, Layout, Notation, Records, Text, find_header, is_missing};
use crate::{Dataset, Error, Pairs, Source};

pub(crate) const LISTS_HAVE_NO_COLUMNS: &str =
    "lists have no columns, so the flags that choose them are ignored";

/// The rows that were kept, each with its time and rating if the file has them.
struct Read {
    rows: Rows,
    times: Option<Vec<i64>>,
    ratings: Option<Vec<f32>>,
    ledger: Ledger,
    summary: ReadSummary,
}

pub(crate) fn read_interactions(source: &Source, options: &ReadOptions) -> Result<Dataset, Error> {
    let Read { rows, times, ratings, ledger, summary } = read(source, options)?;
    rows.merge(times, ratings, options, ledger, summary)
}

pub(crate) fn read_rows_in_order(source: &Source, options: &ReadOptions) -> Result<Pairs, Error> {
    let Read { rows, times, summary, .. } = read(source, options)?;
    rows.in_order(times, false, summary)
}

fn read(source: &Source, options: &ReadOptions) -> Result<Read, Error> {
    if options.min_rating.is_some_and(|rating| !rating.is_finite()) {
        return Err(Error::Invalid("--min-rating must be a finite number".into()));
    }
    let text = Text::open(source, options.encoding, "name its encoding with --encoding (often latin1)")?;
    let is_header = |fields: &Strings| names_columns(fields, options);
    let layout = Layout::detect(&text, options.delimiter.map(|delimiter| delimiter.0), &is_header)?;
    if layout.rows.is_empty() {
        return Err(Error::in_file(source, "the file is empty"));
    }
    if options.lists || source.is_lists() {
        return read_lists(text, layout, options);
    }
    let header = find_header(&layout, options.header, &is_header, &is_known);
    let choice = Choice::make(&layout, &header, options).map_err(|problem| header.error(source, problem))?;
    TableReader::new(source, &layout, &header, choice, options).read(Records::new(text, &layout, &header))
}

fn start_summary(name: String, format: String, header: &Header) -> ReadSummary {
    let mut summary = ReadSummary::new(name, format);
    summary.notes.extend(header.skipped_note());
    summary
}

fn read_lists(text: Text, layout: Layout, options: &ReadOptions) -> Result<Read, Error> {
    if layout.keys.is_some() {
        return Err(Error::in_file(
            &text.name,
            "each row of this file holds one interaction; leave out --lists",
        ));
    }
    if let Some(role) = Role::ALL[2..].iter().find(|&&role| options.need(role) == Need::Required) {
        let problem = format!("this job needs {} values, and a file read with --lists has none", role.name());
        return Err(Error::in_file(&text.name, problem));
    }
    let layout = layout.for_lists(&text, options.delimiter);
    let header = Header::of_lists(&layout, options.header, &|fields| names_columns(fields, options));
    let format = format!("a list of items for each user, {}", layout.describe());
    let mut summary = start_summary(text.name.clone(), format, &header);
    let chooses_columns = options.columns.is_some() || options.names.iter().any(Option::is_some);
    summary.notes.extend(chooses_columns.then(|| LISTS_HAVE_NO_COLUMNS.into()));
    let (mut records, mut rows) = (Records::new(text, &layout, &header), Collector::default());
    while records.advance()? {
        let user = records.fields.get(0);
        let mut items = records.fields.iter().skip(1).filter(|item| !item.is_empty()).peekable();
        if user.is_empty() {
            summary.set_aside.blank_id += items.count();
        } else if items.peek().is_none() {
            summary.set_aside.no_items += 1;
        } else {
            items.try_for_each(|item| rows.push(user, item)).map_err(|error| records.error(error))?;
        }
    }
    Ok(Read { rows: rows.finish()?, times: None, ratings: None, ledger: Ledger::default(), summary })
}

struct TableReader<'a> {
    header: &'a Header,
    options: &'a ReadOptions,
    choice: Choice,
    notation: Notation,
    summary: ReadSummary,
    rows: Collector,
    /// The column and its values, for as long as they are all clear.
    ratings: Option<(usize, Vec<f32>)>,
    times: Option<(usize, Times)>,
    /// If there is any such column, or an id for guests.
    orders: Option<Orders<'a>>,
}

impl<'a> TableReader<'a> {
    fn new(
        source: &Source,
        layout: &Layout,
        header: &'a Header,
        choice: Choice,
        options: &'a ReadOptions,
    ) -> Self {
        let notation = Notation::of(layout);
        let mut summary = start_summary(source.to_string(), layout.describe(), header);
        summary.notes.extend_from_slice(&choice.notes);
        let ratings = choice.column(Role::Rating).map(|column| (column, Vec::new()));
        let times = choice.column(Role::Time).map(|column| {
            let first_values = layout.rows[header.first_row..].iter().map(|row| row.fields.get(column));
            (column, Times::new(first_values, options.date_order, notation))
        });
        let [order, quantity, event] =
            [Role::Order, Role::Quantity, Role::Event].map(|role| choice.column(role));
        let orders = (order.or(quantity).or(event).is_some() || !options.guests.is_empty())
            .then(|| Orders::new(options, notation, event.is_some()));
        Self {
            header,
            options,
            choice,
            notation,
            summary,
            rows: Collector::default(),
            ratings,
            times,
            orders,
        }
    }

    fn read(mut self, mut records: Records) -> Result<Read, Error> {
        while records.advance()? {
            self.check_width(&records)?;
            self.take_row(&records)?;
        }
        let mut times = None;
        if let Some((column, values)) = self.times.take() {
            self.summary.notes.extend(values.note().map(String::from));
            match values.finish() {
                Ok(seconds) => times = Some(seconds),
                Err((line, problem)) => self.give_up(Role::Time, column, line, &problem)?,
            }
        }
        let ratings = self.ratings.take().map(|(_, ratings)| ratings);
        self.summary.columns = TakenColumns {
            user: self.name_of(Role::User),
            item: self.name_of(Role::Item),
            rating: ratings.as_ref().and(self.name_of(Role::Rating)),
            time: times.as_ref().and(self.name_of(Role::Time)).map(|day| match self.choice.clock {
                Some(clock) => format!("{day} + {}", summary_name(self.header, clock)),
                None => day,
            }),
            order: self.name_of(Role::Order),
            quantity: self.name_of(Role::Quantity),
            event: self.name_of(Role::Event),
        };
        let mut ledger = self.orders.map_or_else(Ledger::default, |orders| orders.finish(&mut self.summary));
        ledger.has_ratings = self.choice.column(Role::Rating) == self.choice.column(Role::Quantity);
        Ok(Read { rows: self.rows.finish()?, times, ratings, ledger, summary: self.summary })
    }

    fn check_width(&self, records: &Records) -> Result<(), Error> {
        let (fields, width) = (&records.fields, self.choice.width);
        let is_short = fields.len() < self.choice.least_width;
        let is_long = fields.len() > width && fields.filled() > width;
        let remedy = match self.header.names {
            _ if !is_short && !is_long => return Ok(()),
            None => "mend the row, or pass --lists if each line is a user and that user's items",
            Some(_) if is_short => "complete the row or remove it",
            Some(_) => {
                "put quotes around a value that holds the separator, or pass --lists for lists of items"
            }
        };
        Err(records.wrong_width(width, remedy))
    }

    fn take_row(&mut self, records: &Records) -> Result<(), Error> {
        let field = |role| self.choice.column(role).map_or("", |column| records.fields.get(column));
        let (user, item, time) = (field(Role::User), field(Role::Item), field(Role::Time));
        let clock = self.choice.clock.map(|column| records.fields.get(column)).filter(|cell| is_clock(cell));
        let with_clock = clock.map(|clock| format!("{time} {clock}"));
        let time = with_clock.as_deref().unwrap_or(time);
        let (order, quantity, event) = (field(Role::Order), field(Role::Quantity), field(Role::Event));
        let guest = self.orders.as_ref().and_then(|orders| orders.guest(user, order));
        let (is_unnamed, user) = (user.is_empty(), guest.as_deref().unwrap_or(user));
        if user.is_empty() || item.is_empty() {
            self.summary.set_aside.blank_id += 1;
            return Ok(());
        }
        if records.repeats(self.header) {
            self.summary.set_aside.repeated_header += 1;
            return Ok(());
        }
        let amount = self.orders.as_mut().map_or(Ok(1.0), |orders| orders.amount(quantity, event));
        let amount = amount.map_err(|(role, problem)| {
            records.error(format!(
                "in {}, {problem}",
                label(self.header, self.choice.column(role).unwrap_or_default())
            ))
        })?;
        if amount == 0.0 {
            self.summary.set_aside.weightless += 1;
            self.times.iter_mut().for_each(|(_, times)| times.observe(time));
            return Ok(());
        }
        if let Some((column, ratings)) = &mut self.ratings {
            let cell = records.fields.get(*column);
            match parse_finite(cell, self.notation) {
                // A return is taken out again, so its rating plays no part.
                _ if amount < 0.0 => ratings.push(0.0),
                Ok(rating) if self.options.min_rating.is_some_and(|least| rating < least) => {
                    self.summary.set_aside.below_min_rating += 1;
                    self.times.iter_mut().for_each(|(_, times)| times.observe(time));
                    return Ok(());
                }
                Ok(rating) => ratings.push(rating),
                Err(_) if self.options.need(Role::Rating) == Need::Required && is_missing(cell) => {
                    self.summary.set_aside.unrated += 1;
                    self.times.iter_mut().for_each(|(_, times)| times.observe(time));
                    return Ok(());
                }
                Err(problem) => {
                    let column = *column;
                    self.ratings = None;
                    self.give_up(Role::Rating, column, records.line, &problem)?;
                }
            }
        }
        if let Some((column, times)) = &mut self.times
            && let Err(problem) = times.push(time, records.line)
        {
            let column = *column;
            self.times = None;
            self.give_up(Role::Time, column, records.line, &problem)?;
        }
        self.orders.iter_mut().for_each(|orders| orders.ledger.push(order, amount, is_unnamed));
        self.rows.push(user, item).map_err(|error| records.error(error))
    }

    /// Reports an unclear value: as an error if the job needs its column, and otherwise in the summary.
    fn give_up(&mut self, role: Role, column: usize, line: u64, problem: &str) -> Result<(), Error> {
        let problem = format!("in {}, {problem}", label(self.header, column));
        if self.options.need(role).is_strict() {
            return Err(Error::at_line(&self.summary.source, line, problem));
        }
        self.summary.notes.push(format!("{}s not kept (line {line}: {problem})", role.name()));
        Ok(())
    }

    fn name_of(&self, role: Role) -> Option<String> {
        Some(summary_name(self.header, self.choice.column(role)?))
    }
}
