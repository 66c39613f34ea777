//! Dates and times as text. A time without an offset is taken as UTC, so that every machine reads it alike.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::options::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A moment in Unix seconds under each order of day and month. At least one is valid, and the two are equal
/// where the order plays no part.
#[derive(Clone, Copy)]
pub(super) struct DateCandidates {
    pub day_first: Option<i64>,
    pub month_first: Option<i64>,
    /// The rest of the second.
    pub nanos: u32,
}

impl DateCandidates {
    pub fn clear(seconds: i64, nanos: u32) -> Self {
        Self { day_first: Some(seconds), month_first: Some(seconds), nanos }
    }

    /// The reading in this order, or day first without one.
    #[inline]
    pub fn in_order(self, order: Option<DateOrder>) -> Option<i64> {
        if order == Some(DateOrder::MonthFirst) { self.month_first } else { self.day_first }
    }
}

/// The moment in a text, for uses that can bear a day and a month being swapped.
pub(crate) fn seconds_of(text: &str) -> Option<i64> {
    parse_date(text).and_then(|date| date.day_first.or(date.month_first))
}

pub(super) fn parse_date(text: &str) -> Option<DateCandidates> {
    parse_date_in(text, None)
}

/// Two digits at the start are a year only in that `order`.
pub(super) fn parse_date_in(text: &str, order: Option<DateOrder>) -> Option<DateCandidates> {
    // Without the dash, ISO 8601's compact form would claim texts such as 01022024.
    if text.as_bytes().get(4) == Some(&b'-')
        && let Ok(pieces) = Pieces::parse(text)
    {
        let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
        let time = pieces.time().unwrap_or(Time::midnight());
        return Some(DateCandidates::clear(
            seconds(pieces.date(), time, offset)?,
            time.subsec_nanosecond() as u32,
        ));
    }

    // C and Twitter put the year last: Tue Apr 03 18:00:09 +0000 2012.
    if let Some((start, year)) = text
        .rsplit_once(' ')
        .filter(|(_, year)| year.len() == 4 && year.bytes().all(|byte| byte.is_ascii_digit()))
        && let Some(before_clock) = start.find(':').and_then(|colon| start[..colon].rfind(' '))
        && position_of(start.split(' ').next()?, &WEEKDAYS).is_some()
    {
        let (day, clock) = start.split_at(before_clock);
        return parse_words(&format!("{day} {year}{clock}"), order);
    }
    parse_words(text, order)
}

/// Reads a day in three words, and any time after it.
fn parse_words(text: &str, order: Option<DateOrder>) -> Option<DateCandidates> {
    let (day, (time, offset)) = match text.find(':') {
        Some(colon) => {
            let day = text[..colon].trim_end_matches(|character: char| character.is_ascii_digit());
            (day.strip_suffix('T').unwrap_or(day), parse_clock(&text[day.len()..])?)
        }
        None => (text, (Time::midnight(), Offset::UTC)),
    };
    let mut words = (day.split([' ', '/', '-', '.', ',']))
        .filter(|word| !word.is_empty() && *word != "at" && position_of(word, &WEEKDAYS).is_none());
    let (first, second, third) = (words.next()?, words.next()?, words.next()?);
    if words.next().is_some() {
        return None;
    }
    let on = |year: &str, month: &str, day: &str| {
        let month = position_of(month, &MONTHS).map(|at| at as i8 + 1).or_else(|| month.parse().ok())?;
        let day = ["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day);
        seconds(Date::new(parse_year(year)?, month, day.parse().ok()?).ok()?, time, offset)
    };
    let nanos = time.subsec_nanosecond() as u32;
    let starts_with_year = first.len() == 4 || (order == Some(DateOrder::YearFirst) && third.len() < 4);
    if starts_with_year && first.bytes().all(|byte| byte.is_ascii_digit()) {
        return on(first, second, third).map(|seconds| DateCandidates::clear(seconds, nanos));
    }
    let (day_first, month_first) = (on(third, second, first), on(third, first, second));
    let either = day_first.or(month_first)?;
    let month_is_named = [first, second].iter().any(|word| position_of(word, &MONTHS).is_some());
    Some(if month_is_named {
        DateCandidates::clear(either, nanos)
    } else {
        DateCandidates { day_first, month_first, nanos }
    })
}

/// Whether a date, such as `24-01-31`, is another one if it starts with the year.
pub(super) fn may_start_with_year(text: &str) -> bool {
    let day_first = |order| parse_date_in(text, order)?.day_first;
    // Spares a whole column of ISO dates two more readings.
    let has_whole_year =
        text.as_bytes().first_chunk::<4>().is_some_and(|start| start.iter().all(u8::is_ascii_digit));
    !has_whole_year
        && day_first(Some(DateOrder::YearFirst)).is_some_and(|seconds| Some(seconds) != day_first(None))
}

/// Whether dates like this `example`, read day first, look as if day and year were swapped: each year could be a day, and they have at
/// least as many different years as days of the month. Dates that are all on the first stand for months.
pub(super) fn have_years_for_days(example: &str, seconds: impl Iterator<Item = i64>) -> bool {
    let (mut days, mut years) = (0_u32, 0_u32);
    for at in seconds.filter_map(|seconds| Timestamp::from_second(seconds).ok()) {
        let date = Offset::UTC.to_datetime(at);
        let year @ 1..=31 = date.year() - 2000 else { return false };
        (days, years) = (days | 1 << date.day(), years | 1 << year);
    }
    // Other spellings seldom start with the year, and month ends over a few years must pass.
    let is_like_iso = matches!(example.as_bytes(), [_, _, b'-', b'0'..=b'9', ..]);
    days > 1 << 1 && years.count_ones() >= days.count_ones().max(if is_like_iso { 1 } else { 12 })
}

/// Each of a column's dates in ISO 8601, where it is clear. Any of them may show the order of day and month for the others.
pub(crate) fn iso_dates<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<Option<String>> {
    let cells = Vec::from_iter(cells);
    let dates = Vec::from_iter(cells.iter().copied().map(parse_date));
    let may_be_day_first = dates.iter().flatten().all(|date| date.day_first.is_some());
    let mut short = cells.iter().filter(|cell| may_be_day_first && may_start_with_year(cell));
    let seconds = dates.iter().flatten().filter_map(|date| date.day_first);
    if short.next().is_some_and(|example| have_years_for_days(example, seconds)) {
        return vec![None; dates.len()];
    }
    let may_be_month_first = dates.iter().flatten().all(|date| date.month_first.is_some());
    let iso = |date: DateCandidates| {
        let seconds = match (may_be_day_first, may_be_month_first) {
            (true, false) => date.day_first,
            (false, true) => date.month_first,
            _ => date.day_first.filter(|_| date.day_first == date.month_first),
        };
        Some(Timestamp::from_second(seconds?).ok()?.to_string())
    };
    dates.into_iter().map(|date| iso(date?)).collect()
}

/// Reads `20240131`, with any of the hour, the minute and the second after it, as in `202401310930`.
pub(super) fn parse_compact_date(text: &str) -> Option<i64> {
    if !matches!(text.len(), 8 | 10 | 12 | 14) || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let pair = |at: usize| text.get(at..at + 2).map_or(Some(0), |digits| digits.parse().ok());
    let year = text[..4].parse().ok().filter(|year| (1900..2200).contains(year))?;
    let time = Time::new(pair(8)?, pair(10)?, pair(12)?, 0).ok()?;
    seconds(Date::new(year, pair(4)?, pair(6)?).ok()?, time, Offset::UTC)
}

fn seconds(date: Date, time: Time, offset: Offset) -> Option<i64> {
    Some(
        offset
            .to_timestamp(date.to_datetime(time.with().subsec_nanosecond(0).build().ok()?))
            .ok()?
            .as_second(),
    )
}

/// The name that `word` is or abbreviates.
fn position_of(word: &str, names: &[&str]) -> Option<usize> {
    let abbreviates =
        |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if word.len() < 3 { None } else { names.iter().position(abbreviates) }
}

fn parse_year(text: &str) -> Option<i16> {
    match (text.len(), text.parse::<i16>().ok()?) {
        (4, year) => Some(year),
        (2, year @ 69..) => Some(1900 + year),
        (2, year) => Some(2000 + year),
        _ => None,
    }
}

pub(super) fn is_clock(text: &str) -> bool {
    parse_clock(text).is_some()
}

/// Reads `9:30`, `9:30:15.25 PM`, `21:30 UTC`, `21:30:15 +0100` or Go's `21:30:15 +0100 CET`.
fn parse_clock(text: &str) -> Option<(Time, Offset)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let nanos = if fraction.is_empty() { 0 } else { format!("{fraction:0<9.9}").parse().ok()? };
    let mut numbers = whole.split(':').map(|number| number.parse::<i8>().ok());
    let (mut hour, minute, second) = (numbers.next()??, numbers.next()??, numbers.next().unwrap_or(Some(0))?);
    let mut rest = rest.trim_start();
    for (half, hours) in [("am", 0), ("pm", 12)] {
        if let Some(after) = without_word(rest, half).filter(|_| hour <= 12) {
            (hour, rest) = (hour % 12 + hours, after);
        }
    }
    let zone = ["utc", "gmt", "z"].iter().find_map(|name| without_word(rest, name)).unwrap_or(rest);
    let named =
        zone.split_once(' ').filter(|(_, name)| name.bytes().all(|letter| letter.is_ascii_uppercase()));
    Some((
        Time::new(hour, minute, second, nanos).ok()?,
        parse_offset(named.map_or(zone, |(offset, _)| offset))?,
    ))
}

fn without_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then(|| rest.trim_start())
}

fn parse_offset(text: &str) -> Option<Offset> {
    let (sign, digits) = match text.split_at_checked(1) {
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => return text.is_empty().then_some(Offset::UTC),
    };
    let packed = digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or(packed).unwrap_or((digits, "0"));
    let minutes = i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(sign * minutes * 60).ok()
}
