use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::error::quoted;
use crate::read::iso_dates;
use crate::table::NumberFormat;
use crate::{Error, ItemTable};

/// Longer signs stand before those that they start with.
const SIGNS: [&str; 7] = ["!=", "<=", ">=", "==", "=", "<", ">"];

/// A test on one column of an item table. As text it is `COLUMN=VALUE`, or the same with `!=`, `<`, `<=`, `>` or `>=`.
///
/// Letter case plays no part. `<` and `>` take a number, or a date such as 2024-01-31.
/// `|` separates several values, in a cell and after `=` or `!=`; one of them has to match.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    column: String,
    sign: &'static str,
    value: String,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let sign_at =
            |(at, _): (usize, char)| Some((at, *SIGNS.iter().find(|&sign| text[at..].starts_with(sign))?));
        let parts = text.char_indices().find_map(sign_at).map(|(at, sign)| Self {
            column: text[..at].trim().into(),
            sign,
            value: text[at + sign.len()..].trim().into(),
        });
        let problem = match &parts {
            Some(parts) if parts.column.is_empty() || parts.value.starts_with(['<', '>']) => "",
            Some(parts)
                if parts.is_range() && parse_amount(&parts.value).is_none() && !is_date(&parts.value) =>
            {
                "; < and > take a number such as 1200.50, or a date such as 2024-01-31"
            }
            Some(parts) if has_another(&parts.value) => "; give each condition by itself",
            Some(parts) => return Ok(parts.clone()),
            None => "",
        };
        Err(Error::Invalid(format!(
            "{} is not a condition such as brand=Acme, stock>0 or color!=red|blue{problem}",
            quoted(text)
        )))
    }
}

/// Whether a value goes on as in `b1 and stock>0`.
fn has_another(value: &str) -> bool {
    let value = value.to_lowercase();
    [" and ", " or ", "&&"]
        .iter()
        .any(|word| value.split_once(word).is_some_and(|(_, rest)| rest.contains(['=', '<', '>'])))
}

/// Whether it starts with a year and a month, so that the order of the text is that of time.
fn is_date(text: &str) -> bool {
    let shape = text.bytes().take(7).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00")
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}{}", self.column, self.sign, self.value)
    }
}

impl Condition {
    fn is_range(&self) -> bool {
        self.sign.starts_with(['<', '>'])
    }

    /// Whether it excludes values, with `!=`.
    pub fn is_exclusion(&self) -> bool {
        self.sign == "!="
    }

    /// For each row of the table, whether it passes; `None` where a number or a date is needed and the cell has other text. Fails if
    /// the table lacks the column.
    pub fn test(&self, table: &ItemTable) -> Result<Vec<Option<bool>>, Error> {
        let column = table.column(&self.column)?;
        let cells = (0..table.ids().len() as u32).map(|row| table.value(row, column));
        let value = self.value.to_lowercase();
        // Values may be in quotes, as in SQL.
        let unquoted = value.split('|').map(|own| own.trim().trim_matches(['\'', '"']));
        let values =
            Vec::from_iter(value.split('|').map(str::trim).chain(unquoted.filter(|own| !own.is_empty())));
        let number_format = NumberFormat::shown_by(cells.clone()).unwrap_or(NumberFormat::UNKNOWN);
        let dates = if is_date(&value) { iso_dates(cells.clone()) } else { Vec::new() };
        let limit = parse_amount(&value);
        let passes = |(row, cell): (usize, &str)| {
            // One that is in ISO 8601 already keeps its own offset.
            let date = if is_date(cell) { Some(cell) } else { dates.get(row).and_then(Option::as_deref) };
            if !self.is_range() {
                let cell = cell.to_lowercase();
                let is_wanted = |wanted: &str| {
                    let is_that_day = wanted.len() == "2024-01-31".len()
                        && date.is_some_and(|date| date.starts_with(wanted));
                    is_that_day || cell.split('|').any(|own| are_equal(own.trim(), number_format, wanted))
                };
                return Some(values.iter().copied().any(is_wanted) != self.is_exclusion());
            }
            let order = match limit {
                _ if cell.is_empty() => return Some(false),
                Some(number) => number_format.amount(cell)?.partial_cmp(&number)?,
                // A day covers all of its times.
                None => sortable(date?).take(value.len()).cmp(sortable(&value)),
            };
            Some(match order {
                Ordering::Less => self.sign.starts_with('<'),
                Ordering::Equal => self.sign.ends_with('='),
                Ordering::Greater => self.sign.starts_with('>'),
            })
        };
        Ok(cells.enumerate().map(passes).collect())
    }
}

/// The bytes of a date in ISO 8601, whether a blank or a `T` comes before its time.
fn sortable(date: &str) -> impl Iterator<Item = u8> {
    date.bytes().map(|byte| if byte == b' ' { b't' } else { byte.to_ascii_lowercase() })
}

/// Two runs of digits are codes, which must be the same.
fn are_equal(cell: &str, number_format: NumberFormat, wanted: &str) -> bool {
    let is_code = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    cell == wanted
        || (!(is_code(cell) && is_code(wanted))
            && number_format.amount(cell).is_some_and(|number| Some(number) == parse_amount(wanted)))
}

/// `1,200` could be either of two numbers, and is none.
fn parse_amount(text: &str) -> Option<f64> {
    NumberFormat::UNKNOWN.amount(text)
}
