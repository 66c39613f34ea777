//! The rating and time columns.

use foldhash::HashMap;

use super::date::{
    DateCandidates, have_years_for_days, may_start_with_year, parse_compact_date, parse_date_in,
};
use super::events::truth_of;
use super::options::DateOrder;
use crate::error::quoted;
use crate::interactions::Moment;
use crate::table::{NumberFormat, Sample};

/// Days from a spreadsheet's day zero to 1970.
const SPREADSHEET_EPOCH: f64 = 25_569.0;
/// Larger numbers are not seconds, since they would lie past the year 5000.
const MAX_SECONDS: u64 = 100_000_000_000;

/// A rating or a quantity. Fails with what is wrong with the value.
pub(super) fn parse_finite(text: &str, number_format: NumberFormat) -> Result<f32, String> {
    let number = number_format.number(text).map(|number| number as f32).filter(|number| number.is_finite());
    number.ok_or_else(|| format!("{} is not a finite number{}", quoted(text), number_format.hint(text)))
}

/// A rating, also as `4/5`, `4 stars`, `★★★★☆`, or a word for yes or no.
pub(super) fn parse_rating(text: &str, number_format: NumberFormat) -> Result<f32, String> {
    parse_finite(text, number_format).or_else(|problem| {
        let number = ["/", " out of ", " star"]
            .iter()
            .find_map(|mark| text.split_once(mark))
            .filter(|(_, rest)| !rest.contains('/'));
        let stars = text.chars().all(|sign| "★☆".contains(sign)).then(|| text.matches('★').count() as f32);
        let word = truth_of(text).filter(|_| text.parse::<f64>().is_err()).map(f32::from);
        let number = number.and_then(|(number, _)| parse_finite(number.trim(), number_format).ok());
        number.or(stars.filter(|_| !text.is_empty())).or(word).ok_or(problem)
    })
}

/// Whether a `column` has numbers in no order, most of them near the smallest and that near zero. Day numbers and steps are spread more
/// evenly, or follow the rows of the file or of each user.
pub(super) fn are_durations(rows: &[Sample], users: usize, column: usize) -> bool {
    let number = |row: &Sample| NumberFormat::EITHER.number(row.fields.get(column));
    let cells = Vec::from_iter(rows.iter().filter_map(|row| Some((row.fields.get(users), number(row)?))));
    if cells.len() < 50 {
        return false;
    }
    let mut sorted = Vec::from_iter(cells.iter().map(|cell| cell.1));
    sorted.sort_by(f64::total_cmp);
    let [least, middle, high] = [0, 10, 19].map(|twentieths| sorted[sorted.len() * twentieths / 20]);
    let mut latest = HashMap::default();
    let mut steps =
        Vec::from_iter(cells.iter().filter_map(|&(user, own)| Some(own - latest.insert(user, own)?)));
    if steps.len() < 10 {
        steps = cells.windows(2).map(|pair| pair[1].1 - pair[0].1).collect();
    }
    let count = |sign: f64| steps.iter().filter(|&step| sign * step > 0.0).count();
    2.0 * least <= middle
        && 3.0 * (middle - least) < high - least
        && 5 * count(1.0).min(count(-1.0)) > steps.len()
}

/// Why a cell gave no time.
pub(super) enum TimeError {
    /// It is none.
    Value(String),
    /// It contradicts the order of day and month, so the other cells are in doubt too.
    Order(String),
}

/// What a bare number in the time column counts.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Seconds since 1970, or thousandths, millionths or billionths of them if it is too large for that.
    Unix,
    /// `20240131`.
    CompactDate,
    /// `2024013109`, which could also be Unix time after the year 2030.
    CompactHour,
    SpreadsheetDays,
}

/// A column of times, in which any date may settle the order of day and month for all the others.
pub(super) struct Times {
    unit: Unit,
    number_format: NumberFormat,
    order: Option<DateOrder>,
    /// The first date that reads both ways, if any came while the order was open.
    doubt: Option<Ambiguity>,
    /// The line and the text of one of the first dates that may start with the year, unless an order was given.
    short_date: Option<(u64, String)>,
}

struct Ambiguity {
    line: u64,
    text: String,
    /// The rows that read both ways, and their times when read month first.
    month_first: Vec<(usize, i64)>,
}

impl Times {
    /// The `column` of the `first_rows` decides what bare numbers mean.
    pub fn new(
        first_rows: &[Sample],
        column: usize,
        order: Option<DateOrder>,
        number_format: NumberFormat,
    ) -> Self {
        let cells = first_rows.iter().map(|row| (row.line, row.fields.get(column)));
        let short_date = cells.clone().find(|(_, text)| order.is_none() && may_start_with_year(text));
        let numbers = cells.filter_map(|(_, text)| Some((text, number_format.number(text)?)));
        let unit = if numbers.clone().next().is_none() {
            Unit::Unix
        } else if numbers.clone().all(|(text, _)| parse_compact_date(text).is_some()) {
            if numbers.clone().any(|(text, _)| text.len() == 10) {
                Unit::CompactHour
            } else {
                Unit::CompactDate
            }
        } else if numbers.clone().all(|(_, number)| (SPREADSHEET_EPOCH..60_000.0).contains(&number)) {
            Unit::SpreadsheetDays
        } else {
            Unit::Unix
        };
        Self {
            unit,
            number_format,
            order,
            doubt: None,
            short_date: short_date.map(|(line, text)| (line, text.into())),
        }
    }

    /// The time of the row at this position, read day first while the order is open.
    pub fn read_row(&mut self, text: &str, row: usize, line: u64) -> Result<Moment, TimeError> {
        let readings = self.read(text).ok_or_else(|| {
            let remedy = match may_start_with_year(text) && self.order.is_none() {
                true => "pass `date_order` ymd if it starts with the year",
                false => "write Unix seconds or a date such as 2024-01-31 09:30",
            };
            TimeError::Value(format!("{} is not a time; {remedy}", quoted(text)))
        })?;
        self.settle_by(readings);
        let seconds = readings.in_order(self.order).ok_or_else(|| {
            let expected = if self.order == Some(DateOrder::MonthFirst) { "month" } else { "day" };
            let text = quoted(text);
            TimeError::Order(format!(
                "{text} does not put the {expected} first, as `date_order` or an earlier date does"
            ))
        })?;
        if let (None, Some(month_first)) =
            (self.order, readings.month_first.filter(|&other| other != seconds))
        {
            let first_doubt = || Ambiguity { line, text: text.into(), month_first: Vec::new() };
            self.doubt.get_or_insert_with(first_doubt).month_first.push((row, month_first));
        }
        Ok(Moment { seconds, nanos: readings.nanos })
    }

    /// The time in a cell that has just one, and says nothing new about the order of day and month.
    #[inline]
    pub fn clear_time(&self, text: &str) -> Option<Moment> {
        self.clear(self.read(text)?)
    }

    /// The same for an integer.
    #[inline]
    pub fn of_integer(&self, count: i64) -> Option<Moment> {
        match self.unit {
            Unit::Unix => self.clear(unix_time(count, 0.0)),
            _ => self.clear_time(itoa::Buffer::new().format(count)),
        }
    }

    #[inline]
    fn clear(&self, readings: DateCandidates) -> Option<Moment> {
        let is_clear = self.order.is_some() || readings.day_first == readings.month_first;
        Some(Moment { seconds: readings.in_order(self.order).filter(|_| is_clear)?, nanos: readings.nanos })
    }

    /// Learns the order of day and month from a row that is not kept.
    pub fn observe(&mut self, text: &str) {
        if self.order.is_none()
            && let Some(readings) = self.read(text)
        {
            self.settle_by(readings);
        }
    }

    /// A remark on a reading that the user might not expect.
    pub fn note(&self) -> Option<&'static str> {
        match self.unit {
            Unit::SpreadsheetDays => Some("times taken as spreadsheet day numbers"),
            Unit::CompactHour => Some("times taken as a year, month, day and hour"),
            Unit::Unix | Unit::CompactDate => None,
        }
    }

    /// Mends the `seconds` that were read the wrong way, and gives the order of day and month if the dates have one. Fails with the
    /// line and the problem if that matters and is still open.
    pub fn finish(self, seconds: &mut [i64]) -> Result<Option<DateOrder>, (u64, String)> {
        if let Some((line, text)) = self.short_date
            && self.order != Some(DateOrder::MonthFirst)
            && have_years_for_days(&text, seconds.iter().copied())
        {
            return Err((
                line,
                format!("{} could start with the year; pass `date_order` ymd, dmy or mdy", quoted(&text)),
            ));
        }
        match (self.doubt, self.order) {
            (Some(Ambiguity { line, text, .. }), None) => {
                let text = quoted(&text);
                return Err((
                    line,
                    format!("{text} could start with the day or the month; pass `date_order` dmy or mdy"),
                ));
            }
            (Some(doubt), Some(DateOrder::MonthFirst)) => {
                doubt.month_first.into_iter().for_each(|(row, time)| seconds[row] = time)
            }
            _ => {}
        }
        Ok(self.order)
    }

    fn settle_by(&mut self, readings: DateCandidates) {
        if self.order.is_none() && readings.day_first.is_some() != readings.month_first.is_some() {
            self.order =
                Some(if readings.day_first.is_some() { DateOrder::DayFirst } else { DateOrder::MonthFirst });
        }
    }

    fn read(&self, text: &str) -> Option<DateCandidates> {
        let number = || self.number_format.number(text).filter(|number| number.abs() < 9e18);
        let whole = |seconds: i64| DateCandidates::clear(seconds, 0);
        let readings = match self.unit {
            Unit::CompactDate | Unit::CompactHour => parse_compact_date(text).map(whole),
            Unit::SpreadsheetDays => {
                number().map(|days| whole(((days - SPREADSHEET_EPOCH) * 86_400.0).round() as i64))
            }
            Unit::Unix => match text.parse() {
                Ok(count) => Some(unix_time(count, 0.0)),
                Err(_) => number().map(|number| unix_time(number.floor() as i64, number - number.floor())),
            },
        };
        readings.or_else(|| parse_date_in(text, self.order))
    }
}

/// The time of a count and a fraction of seconds, or of thousandths, millionths or billionths if it is too large for that.
#[inline]
fn unix_time(count: i64, fraction: f64) -> DateCandidates {
    // The usual case needs no division.
    if count.unsigned_abs() < MAX_SECONDS && fraction == 0.0 {
        return DateCandidates::clear(count, 0);
    }
    let mut in_a_second = 1;
    while (count / in_a_second).unsigned_abs() >= MAX_SECONDS {
        in_a_second *= 1000;
    }
    let nanos = (count.rem_euclid(in_a_second) as f64 + fraction) * (1e9 / in_a_second as f64);
    // A float holds a present time to about a microsecond, so its last digits are noise.
    let nanos = if fraction > 0.0 { (nanos / 1e3).round() * 1e3 } else { nanos };
    DateCandidates::clear(count.div_euclid(in_a_second), (nanos as u32).min(999_999_999))
}
