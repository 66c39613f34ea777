//! Splits one record into fields.
//!
//! The csv crate cannot do this job: it has no separators of several bytes or runs of blanks, misses a quote
//! after a blank, and takes the rest of the file for a field when a quote is left open.

use std::ops::ControlFlow;
use std::str::FromStr;

use super::text::count_lines;
use crate::Error;
use crate::error::quoted;
use crate::formula::Guard;
use crate::id_map::Strings;

/// What separates fields, parsed from one character, `tab`, `\t`, `space` (any run of blanks) or `::`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub(crate) Separator);

impl FromStr for Delimiter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text.to_ascii_lowercase().as_str(), text.parse::<char>()) {
            ("tab" | "\\t", _) => Ok(Self(Separator::TAB)),
            ("space" | " ", _) => Ok(Self(Separator::Blanks)),
            ("::", _) => Ok(Self(Separator::DoubleColon)),
            (_, Ok(one)) if !matches!(one, '"' | '\n' | '\r') => Ok(Self(Separator::Character(one))),
            _ => Err(Error::Invalid(format!(
                "{} is not a delimiter; give one character other than a quote, or tab, space or ::",
                quoted(text)
            ))),
        }
    }
}

impl std::fmt::Display for Delimiter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Separator::Character(one) => one.fmt(formatter),
            Separator::DoubleColon => formatter.pad("::"),
            Separator::Blanks | Separator::Words | Separator::Nothing => formatter.pad("space"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separator {
    Character(char),
    DoubleColon,
    Blanks,
    /// Blanks, in a format without quoting, such as word2vec's.
    Words,
    /// A line is one field.
    Nothing,
}

impl Separator {
    pub const TAB: Self = Self::Character('\t');
    pub const COMMA: Self = Self::Character(',');
    pub const SEMICOLON: Self = Self::Character(';');

    pub fn describe(self) -> String {
        match self {
            Self::TAB => "tab-separated".into(),
            Self::COMMA => "comma-separated".into(),
            Self::SEMICOLON => "semicolon-separated".into(),
            Self::Character(other) => format!("separated by {}", quoted(&other.to_string())),
            Self::DoubleColon => "separated by \"::\"".into(),
            Self::Blanks | Self::Words => "separated by blanks".into(),
            Self::Nothing => "one column".into(),
        }
    }
}

/// How far a record reaches.
pub(super) struct Extent {
    pub bytes: usize,
    pub lines: u64,
}

/// A quote that is not closed properly within the text.
pub(super) struct OpenQuote {
    /// Whether more text might close it.
    pub ran_out: bool,
}

pub(super) struct Scanner {
    pub separator: Separator,
    mark: Vec<u8>,
    /// The bytes at which an unquoted field may end.
    stops: [bool; 256],
    /// Which texts lose an apostrophe before them.
    pub guard: Guard,
    /// Whether an open quote is ordinary text, as it must be while the separator is still a guess.
    pub lenient: bool,
}

impl Scanner {
    pub fn new(separator: Separator) -> Self {
        let mark = match separator {
            Separator::Character(character) => character.to_string().into_bytes(),
            Separator::DoubleColon => b"::".into(),
            Separator::Blanks | Separator::Words | Separator::Nothing => Vec::new(),
        };
        let mut stops = [false; 256];
        let blanks: &[u8] =
            if matches!(separator, Separator::Blanks | Separator::Words) { b" \t" } else { b"" };
        for &byte in b"\n\r".iter().chain(blanks).chain(mark.first()) {
            stops[usize::from(byte)] = true;
        }
        let guard = match separator {
            Separator::COMMA | Separator::SEMICOLON => Guard::Signs,
            Separator::TAB => Guard::Formulas,
            _ => Guard::Nothing,
        };
        Self { separator, mark, stops, guard, lenient: false }
    }

    /// Puts the fields of the record at the start of `text` into `fields`, without quotes or outer blanks.
    pub fn scan(&self, text: &str, fields: &mut Strings) -> Result<Extent, OpenQuote> {
        let bytes = text.as_bytes();
        fields.clear();
        let (mut at, mut lines) = match self.scan_plain(text, fields) {
            ControlFlow::Break(bytes) => return Ok(Extent { bytes, lines: 1 }),
            ControlFlow::Continue(at) => (self.after_blanks(bytes, at), 1),
        };
        loop {
            let is_quoted = bytes.get(at) == Some(&b'"') && self.separator != Separator::Words;
            let closing = if is_quoted { self.closing_quote(bytes, at)? } else { None };
            if let Some(closing) = closing {
                let inside = &text[at + 1..closing];
                lines += count_lines(inside.as_bytes());
                if inside.contains('"') {
                    self.push(&inside.replace("\"\"", "\""), fields);
                } else {
                    self.push(inside, fields);
                }
                at = closing + 1;
            } else {
                let start = at;
                while !self.ends_field(bytes, at) {
                    at += 1;
                }
                self.push(&text[start..at], fields);
            }
            at = self.after_blanks(bytes, at);
            match bytes[at..] {
                [] => return Ok(Extent { bytes: at, lines }),
                [b'\r', b'\n', ..] => return Ok(Extent { bytes: at + 2, lines }),
                [b'\n' | b'\r', ..] => return Ok(Extent { bytes: at + 1, lines }),
                _ => at = self.after_blanks(bytes, at + self.mark.len()),
            }
        }
    }

    /// Takes the leading fields that have nothing to take off, as nearly all do. Breaks with the record's length if it
    /// has no others, and else goes on at the start of the first.
    #[inline]
    fn scan_plain(&self, text: &str, fields: &mut Strings) -> ControlFlow<usize, usize> {
        let (bytes, mut start) = (text.as_bytes(), 0);
        let &[mark] = self.mark.as_slice() else { return ControlFlow::Continue(0) };
        while let Some(length) = memchr::memchr3(mark, b'\n', b'\r', &bytes[start..]) {
            let end = start + length;
            // Blanks, quotes and apostrophes all come before the bracket.
            if !matches!(bytes[start..end], [b'('..=b'~'] | [b'('..=b'~', .., b'!'..=b'~']) {
                break;
            }
            fields.push(&text[start..end]);
            match bytes[end..] {
                [b'\r', b'\n', ..] => return ControlFlow::Break(end + 2),
                [b'\n' | b'\r', ..] => return ControlFlow::Break(end + 1),
                _ => start = end + 1,
            }
        }
        ControlFlow::Continue(start)
    }

    #[inline]
    fn push(&self, field: &str, fields: &mut Strings) {
        let is_tight =
            matches!(field.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']) || self.separator == Separator::Words;
        // A byte-order mark turns up in the middle when files are joined.
        let field = if is_tight { field } else { field.trim_start_matches('\u{feff}').trim() };
        fields.push(self.guard.remove(field));
    }

    #[inline]
    fn ends_field(&self, bytes: &[u8], at: usize) -> bool {
        bytes.get(at).is_none_or(|&byte| {
            self.stops[usize::from(byte)]
                && (self.mark.len() < 2
                    || matches!(byte, b'\n' | b'\r')
                    || bytes[at..].starts_with(&self.mark))
        })
    }

    #[inline]
    fn after_blanks(&self, bytes: &[u8], mut at: usize) -> usize {
        while bytes
            .get(at)
            .is_some_and(|&byte| byte == b' ' || (byte == b'\t' && self.separator != Separator::TAB))
        {
            at += 1;
        }
        at
    }

    /// Where the field that opens with a quote closes; `None` if the quote is part of the text, as in
    /// `"Weird Al" Yankovic`.
    fn closing_quote(&self, bytes: &[u8], opening: usize) -> Result<Option<usize>, OpenQuote> {
        let mut at = opening + 1;
        let ran_out = loop {
            let Some(distance) = memchr::memchr(b'"', &bytes[at..]) else { break true };
            at += distance + 1;
            if bytes.get(at) == Some(&b'"') {
                at += 1;
            } else if self.ends_field(bytes, at) || self.ends_field(bytes, self.after_blanks(bytes, at)) {
                return Ok(Some(at - 1));
            } else if count_lines(&bytes[opening..at]) == 0 {
                return Ok(None);
            } else {
                break false;
            }
        };
        if self.lenient { Ok(None) } else { Err(OpenQuote { ran_out }) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        /// A leading blank changes no field, but keeps the record from the short way.
        #[test]
        fn plain_fields_are_read_as_all_others(text in "[ab1=,,;\t\t \"'é\r\n]{0,12}", separator in 0..3usize) {
            let scanner = Scanner::new([Separator::COMMA, Separator::SEMICOLON, Separator::TAB][separator]);
            let scanned = |lead: &str| {
                let mut fields = Strings::default();
                let extent = scanner.scan(&format!("{lead}{text}"), &mut fields).ok();
                (extent.map(|extent| (extent.bytes - lead.len(), extent.lines)), fields)
            };
            prop_assert_eq!(scanned(""), scanned(" "));
        }
    }
}
