//! How a row of cells becomes a line of text.

use std::fmt::{self, Write};

use super::Cell;
use crate::Error;
use crate::error::counted;
use crate::formula::Guard;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Tabs,
    Commas,
    JsonLines,
    Parquet,
    NumPy,
}

pub(super) struct Layout {
    pub format: Format,
    /// Each column's name as a JSON key.
    pub keys: Vec<String>,
    pub quoting: csv_core::Writer,
    pub guard: Guard,
}

impl Layout {
    pub fn check(&self, cells: &[Cell<'_>]) -> Result<(), Error> {
        if cells.len() == self.keys.len() {
            return Ok(());
        }
        let (cells, columns) = (counted(cells.len(), "cell"), counted(self.keys.len(), "column"));
        Err(Error::Invalid(format!("a row has {cells} for {columns}")))
    }

    pub fn push_row(&self, block: &mut String, cells: &[Cell<'_>]) -> Result<(), Error> {
        self.check(cells)?;
        let is_json = self.format == Format::JsonLines;
        if is_json {
            block.push('{');
        }
        for (column, &cell) in cells.iter().enumerate() {
            if column > 0 {
                block.push(if self.format == Format::Tabs { '\t' } else { ',' });
            }
            if is_json {
                block.push_str(&self.keys[column]);
            }
            // Formatting into a string cannot fail.
            let _ = self.push(block, cell);
        }
        block.push_str(if is_json { "}\n" } else { "\n" });
        Ok(())
    }

    fn push(&self, block: &mut String, cell: Cell<'_>) -> fmt::Result {
        let is_json = self.format == Format::JsonLines;
        match cell {
            Cell::Text(text) if is_json => write!(block, "{}", serde_json::Value::from(text)),
            Cell::Text(text) => {
                let guard = if self.guard.applies_to(text) { "'" } else { "" };
                // In a single column no separator shows that a tab or a comma is part of the text.
                let looks_split = self.keys.len() == 1 && text.contains(['\t', ',', ';', '|', ':']);
                if looks_split || self.quoting.should_quote(text.as_bytes()) {
                    write!(block, "\"{guard}{}\"", text.replace('"', "\"\""))
                } else {
                    block.push_str(guard);
                    block.write_str(text)
                }
            }
            Cell::Integer(number) => write!(block, "{number}"),
            Cell::Real(number) if number.is_finite() || !is_json => push_decimal(block, number),
            Cell::Double(number) if number.is_finite() || !is_json => push_decimal(block, number),
            _ => block.write_str(if is_json { "null" } else { "" }),
        }
    }
}

/// The fewest digits that give the number back, never with an exponent. zmij finds them several times as fast as `Display`.
pub(crate) fn push_decimal(text: &mut String, number: impl zmij::Float + fmt::Display + Copy) -> fmt::Result {
    match zmij::Buffer::new().format(number) {
        digits if digits.bytes().rev().take("e-308".len()).any(|byte| byte == b'e') => {
            write!(text, "{number}")
        }
        digits => text.write_str(digits.strip_suffix(".0").unwrap_or(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_as_short_as_the_standard_library_makes_it_and_reads_back() {
        let spread = (0..u32::MAX).step_by(40_009).map(f32::from_bits).filter(|number| !number.is_nan());
        for number in spread.chain([-0.0, 1.0, 100.0, 1e-7, 1e20, f32::INFINITY, f32::NEG_INFINITY]) {
            let mut text = String::new();
            push_decimal(&mut text, number).unwrap();
            assert_eq!(text.len(), number.to_string().len(), "{text} for {number}");
            assert_eq!(text.parse::<f32>().unwrap().to_bits(), number.to_bits());
        }
    }
}
