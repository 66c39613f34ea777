//! Numbers as programs, spreadsheets and accountants write them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::layout::{Format, Layout};
use super::scan::Separator;

/// What a mark means in `1,200` or `1.200`, the only shapes that could be either of two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    Decimal,
    Thousands,
    Unclear,
}

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NumberFormat {
    comma: Mark,
    point: Mark,
}

/// A number's text as Rust parses it.
struct Plain {
    bytes: [u8; 64],
    length: usize,
    /// The decimal mark, if the text leaves no doubt about it.
    proves: Option<char>,
}

impl NumberFormat {
    /// For a number on its own.
    pub const UNKNOWN: Self = Self { comma: Mark::Unclear, point: Mark::Decimal };
    /// For a number whose comma is surely decimal.
    pub const EITHER: Self = Self { comma: Mark::Decimal, point: Mark::Decimal };
    const DECIMAL_COMMA: Self = Self { comma: Mark::Decimal, point: Mark::Unclear };
    const CONTINENTAL: Self = Self { comma: Mark::Decimal, point: Mark::Thousands };

    /// The format that the other numbers in a file's first rows show.
    pub fn of(layout: &Layout) -> Self {
        Self::after(None, layout)
    }

    /// The same, or that of an `earlier` file if they show none.
    pub fn after(earlier: Option<Self>, layout: &Layout) -> Self {
        if !matches!(layout.format, Format::Text | Format::Excel) {
            return Self::UNKNOWN;
        }
        let shown = Self::shown_by(layout.rows.iter().flat_map(|row| row.fields.iter()));
        // Spreadsheets use semicolons where the comma is decimal.
        match (shown, earlier, layout.separator == Separator::SEMICOLON) {
            (Some(Self::DECIMAL_COMMA), _, true) => Self::CONTINENTAL,
            (Some(Self::UNKNOWN), _, true) => Self::EITHER,
            (Some(number_format), ..) | (None, Some(number_format), _) => number_format,
            (None, None, true) if has_three_decimals(layout) => Self::EITHER,
            (None, None, true) => Self::CONTINENTAL,
            (None, None, false) => Self::UNKNOWN,
        }
    }

    /// The format that some of these cells prove, if any does.
    pub fn shown_by<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let shows = |mark: char, other: char| {
            let may_show = |cell: &&str| cell.contains(mark) || cell.matches(other).count() == 2;
            let mut numbers =
                cells.clone().filter(may_show).filter_map(|cell| Self::EITHER.plain(without_currency(cell)));
            numbers.any(|plain| plain.proves == Some(mark))
        };
        match (shows(',', '.'), shows('.', ',')) {
            (true, false) => Some(Self::DECIMAL_COMMA),
            (false, true) => Some(Self { comma: Mark::Thousands, point: Mark::Decimal }),
            (true, true) => Some(Self::UNKNOWN),
            (false, false) => None,
        }
    }

    /// A number such as a price, which may have a currency's sign.
    pub fn amount(self, text: &str) -> Option<f64> {
        self.number(without_currency(text))
    }

    /// An amount such as `1.250` without its mark, if only this format shows that the mark sets off thousands.
    pub fn ungrouped(self, text: &str) -> Option<String> {
        (self.amount(text)? != Self::EITHER.amount(text)?).then(|| text.replace(['.', ','], ""))
    }

    /// A finite number.
    #[inline]
    pub fn number(self, text: &str) -> Option<f64> {
        match text.as_bytes() {
            &[digit @ b'0'..=b'9'] => Some(f64::from(digit - b'0')),
            _ => self.parse(text).filter(|number: &f64| number.is_finite()),
        }
    }

    /// A number that may not be finite. Going straight to `f32` matters, since rounding twice can miss what was written.
    #[inline]
    pub fn parse<T: FromStr>(self, text: &str) -> Option<T> {
        let is_plain = self.point == Mark::Decimal || !text.contains('.');
        let direct = is_plain.then(|| text.parse().ok()).flatten();
        direct.or_else(|| self.plain(text)?.text().parse().ok())
    }

    /// What to add to a message that the text is no number.
    pub fn hint(self, text: &str) -> &'static str {
        match self.number(text).is_none() && Self::EITHER.number(text).is_some() {
            true => {
                " (its mark could be decimal or set off thousands; save the numbers without marks between thousands, and with a decimal point)"
            }
            false => "",
        }
    }

    #[cold]
    fn plain(self, text: &str) -> Option<Plain> {
        let negated = (text.strip_prefix('(').and_then(|text| text.strip_suffix(')')))
            .or(text.strip_suffix('-'))
            .or(text.strip_prefix(['-', '−', '－']));
        let text = negated.unwrap_or(text.strip_prefix('+').unwrap_or(text));
        let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
        let (decimal, is_sure) = self.decimal_mark(digits)?;
        let (whole, fraction) = decimal.and_then(|mark| digits.split_once(mark)).unwrap_or((digits, ""));
        if !is_grouped(whole) || !fraction.chars().all(|letter| digit(letter).is_some()) {
            return None;
        }
        let proves = decimal.or_else(|| whole.rfind(['.', ',']).map(|at| other_mark(&whole[at..])));
        let mut plain = Plain {
            bytes: [0; 64],
            length: 0,
            proves: proves.filter(|_| is_sure && !digits.ends_with(['.', ','])),
        };
        let bytes = (negated.map(|_| b'-').into_iter().chain(whole.chars().filter_map(digit)).chain([b'.']))
            .chain(fraction.chars().filter_map(digit))
            .chain(exponent.bytes());
        for byte in bytes {
            *plain.bytes.get_mut(plain.length)? = byte;
            plain.length += 1;
        }
        plain.text().parse::<f64>().is_ok().then_some(plain)
    }

    /// The decimal mark if there is one, and whether the text alone says so; `None` if that is unclear.
    fn decimal_mark(self, digits: &str) -> Option<(Option<char>, bool)> {
        let Some((at, mark)) = digits.char_indices().rfind(|(_, letter)| matches!(letter, '.' | ',' | '．'))
        else {
            return Some((None, true));
        };
        let before = &digits[..at];
        if before.contains(mark) {
            return Some((None, true));
        }
        let could_group = before.bytes().all(|byte| byte.is_ascii_digit()) && is_grouped(digits);
        match if mark == ',' { self.comma } else { self.point } {
            _ if !could_group => Some((Some(mark), true)),
            Mark::Decimal => Some((Some(mark), false)),
            Mark::Thousands => Some((None, false)),
            Mark::Unclear => None,
        }
    }
}

impl Plain {
    fn text(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

fn without_currency(text: &str) -> &str {
    text.trim_matches(['$', '€', '£', '¥', '₹', ' ', '\u{a0}'])
}

/// Whether every number in some column has a point and three digits, as a program prints decimals.
fn has_three_decimals(layout: &Layout) -> bool {
    (0..layout.width).any(|column| {
        let cells = layout.rows.iter().map(|row| row.fields.get(column));
        let mut numbers = cells.filter(|cell| NumberFormat::EITHER.number(cell).is_some()).peekable();
        numbers.peek().is_some() && numbers.all(|number| number.contains('.'))
    })
}

fn other_mark(text: &str) -> char {
    if text.starts_with('.') { ',' } else { '.' }
}

/// A digit in ASCII, also from its full-width form.
fn digit(letter: char) -> Option<u8> {
    match letter {
        '0'..='9' => Some(letter as u8),
        '０'..='９' => Some(b'0' + (letter as u32 - '０' as u32) as u8),
        _ => None,
    }
}

/// Whether the text is digits, with at most one kind of mark between thousands.
fn is_grouped(whole: &str) -> bool {
    let Some(mark) = whole.chars().find(|&letter| digit(letter).is_none()) else { return true };
    let has = |group: &str, least: usize| {
        (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    let mut groups = whole.split(mark);
    matches!(mark, ',' | '.' | ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’')
        && groups.next().is_some_and(|first| has(first, 1) && !first.starts_with('0'))
        && groups.next_back().is_some_and(|last| has(last, 3))
        // India writes 12,34,567.
        && groups.all(|group| has(group, if mark == ',' { 2 } else { 3 }))
}
