//! Rows of an id and numbers, which are parsed in bulk where nothing about them needs a look of its own.

use super::totals::names_a_total;
use super::{Header, NumberFormat, Pieces, Records, is_plain_id};
use crate::id_map::Strings;

/// Whether a number's square cannot overflow.
pub(crate) fn is_usable(value: f32) -> bool {
    value.abs() <= 1e18
}

/// Reads the id and some `columns` of a table that has `width` columns in all.
pub(crate) struct NumberReader<'a> {
    header: &'a Header,
    width: usize,
    id_column: usize,
    columns: &'a [usize],
    number_format: NumberFormat,
    pieces: Pieces<NumberRows>,
}

#[derive(Default)]
pub(crate) struct NumberRows {
    ids: Strings,
    lines: Vec<u64>,
    values: Vec<f32>,
}

impl<'a> NumberReader<'a> {
    pub fn new(
        header: &'a Header,
        width: usize,
        id_column: usize,
        columns: &'a [usize],
        number_format: NumberFormat,
    ) -> Self {
        Self { header, width, id_column, columns, number_format, pieces: Pieces::default() }
    }

    /// The plain rows that start at the next one, if any do.
    pub fn next(&mut self, records: &mut Records) -> Option<NumberRows> {
        let &mut Self { header, width, id_column, columns, number_format, ref mut pieces } = self;
        let take = |fields: &Strings, line: u64, rows: &mut NumberRows| {
            let (id, before) = (fields.get(id_column), rows.values.len());
            let number =
                |&column: &usize| number_format.parse(fields.get(column)).filter(|&value| is_usable(value));
            rows.values.extend(columns.iter().map_while(number));
            let is_plain = rows.values.len() == before + columns.len()
                && fields.len() >= width
                && fields.filled() <= width
                && is_plain_id(id)
                && !names_a_total(fields.get(0))
                && !header.is_repeated_by(fields);
            if is_plain {
                rows.ids.push(id);
                rows.lines.push(line);
            } else {
                rows.values.truncate(before);
            }
            is_plain
        };
        let mut rows = records.nears_piece(pieces).then(|| records.next_piece(pieces, take))??;
        rows.lines.iter_mut().for_each(|line| *line += records.line);
        Some(rows)
    }
}

impl NumberRows {
    /// Each row's line, id and numbers.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &str, &[f32])> {
        let width = self.values.len() / self.ids.len().max(1);
        self.lines
            .iter()
            .enumerate()
            .map(move |(row, &line)| (line, self.ids.get(row), &self.values[row * width..][..width]))
    }
}
