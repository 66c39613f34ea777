//! Reads an interaction file, as a table or as lists.

use super::collector::Collector;
use super::columns::{Choice, is_known, names_columns};
use super::names::Role;
use super::options::{Need, ReadOptions};
use super::rows::Rows;
use super::rules::ReadRules;
use super::sorted::spread_sample;
use super::summary::ReadSummary;
use super::table_rows::TableReader;
use crate::id_map::Strings;
use crate::interactions::Feedback;
use crate::table::{Header, Input, Layout, Records, find_header};
use crate::{Dataset, Delimiter, Error, Pairs, Source};

pub(crate) const LISTS_HAVE_NO_COLUMNS: &str =
    "lists have no columns, so the settings that choose them are ignored";

/// A file's rows, and what reading them has shown.
pub(super) struct Read {
    pub rows: Rows,
    pub feedback: Feedback,
    pub rules: ReadRules,
    pub summary: ReadSummary,
    /// Why the times were dropped, if they had no clear order of day and month.
    pub unclear_dates: Option<Error>,
}

pub(crate) fn read_interactions(source: &Source, options: &ReadOptions) -> Result<Dataset, Error> {
    let (data, unclear_dates) = source.reading(|| {
        let Read { rows, feedback, rules, summary, unclear_dates } = read(source, options)?;
        Ok::<_, Error>((rows.into_dataset(feedback, rules, options, summary), unclear_dates))
    })?;
    let joins_times =
        options.follows_earlier && options.earlier.as_ref().is_some_and(|rules| rules.has_times);
    match unclear_dates {
        Some(error)
            if joins_times || data.as_ref().map_or(true, |data| data.interactions.depends_on_order()) =>
        {
            Err(error)
        }
        _ => data,
    }
}

pub(crate) fn read_rows_in_order(source: &Source, options: &ReadOptions) -> Result<Pairs, Error> {
    let Read { mut rows, mut summary, .. } = read(source, options)?;
    if let Some(least) = options.min_rating {
        let are_low = Vec::from_iter(rows.values.ratings.iter().map(|&rating| rating < least));
        summary.set_aside.below_min_rating = are_low.iter().filter(|&&is_low| is_low).count();
        rows = rows.renumbered(|at, amount| if are_low[at] { 0.0 } else { amount })?;
    }
    rows.in_order(summary)
}

fn read(source: &Source, options: &ReadOptions) -> Result<Read, Error> {
    if options.min_rating.is_some_and(|rating| !rating.is_finite()) {
        return Err(Error::setting("min_rating", "must be a finite number"));
    }
    let open = || Input::open(source, options.encoding, "name its encoding with `encoding` (often latin1)");
    let input = open()?;
    let is_header = |fields: &Strings| names_columns(fields, options);
    let earlier = options.earlier.as_deref();
    let given =
        earlier.and_then(|rules| Some((rules.delimiter.as_ref()?.parse::<Delimiter>().ok()?, rules.width)));
    let given = given.filter(|&(delimiter, width)| Layout::under(&input, delimiter.0).width == width);
    let delimiter = options.delimiter.or(given.map(|given| given.0));
    let mut layout = Layout::detect(&input, delimiter.map(|delimiter| delimiter.0), &is_header)?;
    if layout.rows.is_empty() {
        return Err(Error::in_file(source, "the file is empty"));
    }
    // A header, or columns that are chosen, say that this file has another layout than the earlier one.
    let has_names = layout.keys.is_some() || layout.rows.iter().take(3).any(|row| is_header(&row.fields));
    let is_alike =
        |rules: &&ReadRules| !has_names && options.columns.is_none() && rules.format == layout.describe();
    let alike = earlier.filter(is_alike);
    if options.lists || source.is_lists() || alike.is_some_and(|rules| rules.lists) {
        return read_lists(input, layout, options);
    }
    let is_bare =
        alike.is_some_and(|rules| rules.header.is_none() && options.names.iter().all(Option::is_none));
    let header = find_header(&layout, options.header.or(is_bare.then_some(false)), &is_header, &is_known);
    if source.can_be_read_again() {
        spread_sample(&mut layout, &header, options.every_row, open)?;
    }
    let choice = Choice::make(&layout, &header, options).map_err(|problem| header.error(source, problem))?;
    let records = Records::with(choice.wanted(options), input, &layout, &header)?;
    TableReader::new(source, &layout, &header, choice, options).read(records)
}

pub(super) fn start_summary(name: String, format: String, header: &Header) -> ReadSummary {
    let mut summary = ReadSummary::new(name, format);
    summary.notes.extend(header.skipped_note());
    summary
}

fn read_lists(input: Input, layout: Layout, options: &ReadOptions) -> Result<Read, Error> {
    if layout.keys.is_some() {
        return Err(Error::in_file(
            input.name(),
            "each row of this file holds one interaction; leave out `lists`",
        ));
    }
    if let Some(role) = Role::ALL[2..].iter().find(|&&role| options.need(role) == Need::Required) {
        let hint = if *role == Role::Time { "; if each list is in order, pass `ordered`" } else { "" };
        let problem =
            format!("this job needs {} values, and a file read with `lists` has none{hint}", role.name());
        return Err(Error::in_file(input.name(), problem));
    }
    let rules = ReadRules { format: layout.describe(), lists: true, ..ReadRules::of(options) };
    let layout = layout.for_lists(&input, options.delimiter);
    let header = Header::of_lists(&layout, options.header, &|fields| names_columns(fields, options));
    let format = format!("a list of items for each user, {}", layout.describe());
    let mut summary = start_summary(input.name().into(), format, &header);
    let chooses_columns = options.columns.is_some() || options.names.iter().any(Option::is_some);
    summary.notes.extend(chooses_columns.then(|| LISTS_HAVE_NO_COLUMNS.into()));
    let (mut records, mut rows) = (Records::new(input, &layout, &header)?, Collector::default());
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
    Ok(Read { rows: rows.finish()?, feedback: Feedback::default(), rules, summary, unclear_dates: None })
}
