//! The rating and time columns.

use super::date::{Readings, parse_compact_date, parse_date};
use super::options::DateOrder;
use crate::error::quoted;
use crate::table::Notation;

/// Days from a spreadsheet's day zero to 1970.
const SPREADSHEET_EPOCH: f64 = 25_569.0;
/// Larger numbers are not seconds, since they would lie past the year 5000.
const MAX_SECONDS: u64 = 100_000_000_000;

/// A number such as a price, which may have a currency's sign.
pub(crate) fn parse_amount(text: &str, notation: Notation) -> Option<f64> {
    notation.number(text.trim_matches(['$', '€', '£', '¥', '₹', ' ', '\u{a0}']))
}

/// A rating or a quantity. Fails with what is wrong with the value.
pub(super) fn parse_finite(text: &str, notation: Notation) -> Result<f32, String> {
    let number = notation.number(text).map(|number| number as f32).filter(|number| number.is_finite());
    number.ok_or_else(|| format!("{} is not a finite number{}", quoted(text), notation.hint(text)))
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
    notation: Notation,
    order: Option<DateOrder>,
    /// Read day first while the order is open.
    seconds: Vec<i64>,
    /// The first date that reads both ways, while the order is open.
    doubt: Option<Doubt>,
}

struct Doubt {
    line: u64,
    text: String,
    /// The times from that date on, read month first.
    month_first: Vec<i64>,
}

impl Times {
    /// `first_values` decide what bare numbers mean.
    pub fn new<'a>(
        first_values: impl Iterator<Item = &'a str> + Clone,
        order: Option<DateOrder>,
        notation: Notation,
    ) -> Self {
        let numbers = first_values.filter_map(|text| Some((text, notation.number(text)?)));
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
        Self { unit, notation, order, seconds: Vec::new(), doubt: None }
    }

    /// Fails with what is wrong with the value.
    pub fn push(&mut self, text: &str, line: u64) -> Result<(), String> {
        let readings = self.read(text).ok_or_else(|| {
            format!("{} is not a time; write Unix seconds or a date such as 2024-01-31 09:30", quoted(text))
        })?;
        self.settle_by(readings);
        let (reading, expected) = match self.order {
            Some(DateOrder::MonthFirst) => (readings.month_first, "month"),
            _ => (readings.day_first, "day"),
        };
        let seconds = reading.ok_or_else(|| {
            format!(
                "{} does not put the {expected} first, as --date-order or an earlier date does",
                quoted(text)
            )
        })?;
        self.seconds.push(seconds);
        if let (None, Some(month_first)) = (self.order, readings.month_first)
            && (month_first != seconds || self.doubt.is_some())
        {
            let first_doubt = || Doubt { line, text: text.into(), month_first: Vec::new() };
            self.doubt.get_or_insert_with(first_doubt).month_first.push(month_first);
        }
        Ok(())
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

    /// Fails with the line and the problem if the order of day and month matters and is still open.
    pub fn finish(self) -> Result<Vec<i64>, (u64, String)> {
        match self.doubt {
            None => Ok(self.seconds),
            Some(Doubt { line, text, .. }) => Err((
                line,
                format!(
                    "{} could start with the day or the month; pass --date-order dmy or mdy",
                    quoted(&text)
                ),
            )),
        }
    }

    fn settle_by(&mut self, readings: Readings) {
        if self.order.is_some() || readings.day_first.is_some() == readings.month_first.is_some() {
            return;
        }
        self.order =
            Some(if readings.day_first.is_some() { DateOrder::DayFirst } else { DateOrder::MonthFirst });
        if let (Some(doubt), Some(DateOrder::MonthFirst)) = (self.doubt.take(), self.order) {
            self.seconds.truncate(self.seconds.len() - doubt.month_first.len());
            self.seconds.extend(doubt.month_first);
        }
    }

    fn read(&self, text: &str) -> Option<Readings> {
        let number = || self.notation.number(text).filter(|number| number.abs() < 9e18);
        let seconds = match self.unit {
            Unit::CompactDate | Unit::CompactHour => parse_compact_date(text),
            Unit::SpreadsheetDays => {
                number().map(|days| ((days - SPREADSHEET_EPOCH) * 86_400.0).round() as i64)
            }
            Unit::Unix => {
                text.parse().ok().or_else(|| number().map(|number| number as i64)).map(|mut count| {
                    while i64::unsigned_abs(count) >= MAX_SECONDS {
                        count /= 1000;
                    }
                    count
                })
            }
        };
        seconds.map(Readings::clear).or_else(|| parse_date(text))
    }
}
