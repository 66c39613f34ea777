//! Vectors as rows of text: an id, then numbers.

use std::io::{self, Write};
use std::path::Path;

use super::{Parts, Vectors, is_usable, push_id};
use crate::error::{counted, quoted};
use crate::id_map::Strings;
use crate::read::{Purpose, parse_number};
use crate::table::{Header, Layout, Records, Separator, Text};
use crate::{Cell, Encoding, Error, IdMap, Source, TableWriter};

pub(super) fn write_table(vectors: &Vectors, path: Option<&Path>) -> Result<(), Error> {
    let names: Vec<String> = (0..vectors.table.width()).map(|column| format!("x{column}")).collect();
    let header: Vec<&str> = ["id"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let mut writer =
        path.map_or_else(|| TableWriter::to_stdout(&header), |path| TableWriter::to_file(path, &header))?;
    writer.drop_header_of_tabs();
    let mut cells = Vec::new();
    for (id, row) in vectors.ids.iter().zip(vectors.table.iter()) {
        cells.clear();
        cells.extend([Cell::Text(id)].into_iter().chain(row.iter().copied().map(Cell::Real)));
        writer.row(&cells)?;
    }
    writer.finish()
}

pub(super) fn write_word2vec(vectors: &Vectors, file: &mut impl Write) -> io::Result<()> {
    writeln!(file, "{} {}", vectors.table.rows(), vectors.table.width())?;
    for (id, row) in vectors.ids.iter().zip(vectors.table.iter()) {
        write!(file, "{id}")?;
        row.iter().try_for_each(|value| write!(file, " {value}"))?;
        writeln!(file)?;
    }
    Ok(())
}

pub(super) fn read(source: &Source, encoding: Option<Encoding>) -> Result<Parts, Error> {
    let text = Text::open(source, encoding, "name its encoding with --encoding (often latin1)")?;
    let by_blanks = Layout::under(&text, Separator::Blanks);
    let announced =
        word2vec_shape(&by_blanks).filter(|_| !text.rest().lines().take(2).any(|line| line.contains('\t')));
    let layout = if announced.is_some() { by_blanks } else { Layout::detect(&text, None, &|_| false)? };
    let decimal_comma = layout.separator == Separator::SEMICOLON;
    let number = |field: &str| parse_number(field, decimal_comma);
    // Titles, comments and a header come before the first row that has a number after its id.
    let is_data = |fields: &Strings| {
        let is_comment =
            fields.get(0) == "#" && layout.separator == Separator::Blanks && fields.filled() != layout.width;
        fields.iter().skip(1).any(|field| number(field).is_some())
            && !is_comment
            && !numbers_the_columns(fields)
    };
    let first_row =
        if announced.is_some() { Some(1) } else { layout.rows.iter().position(|row| is_data(&row.fields)) };
    let Some(first_row) = first_row else {
        return Err(Error::in_file(source, "there are no vectors: rows of an id followed by numbers"));
    };
    let width = announced.map_or_else(|| layout.rows[first_row].fields.filled() - 1, |(_, width)| width);

    let names = first_row
        .checked_sub(1)
        .filter(|_| announced.is_none())
        .map(|row| layout.rows[row].fields.iter().map(String::from).collect());
    let header = Header { names, line: 0, first_row, skipped: first_row };
    let (mut records, mut ids, mut values) = (Records::new(text, &layout, &header), IdMap::new(), Vec::new());
    while records.advance()? {
        if records.repeats(&header) {
            continue;
        }
        if records.fields.filled() != width + 1 {
            return Err(records.wrong_width(width + 1, "every row needs an id and equally many numbers"));
        }
        push_id(&mut ids, records.fields.get(0)).map_err(|error| records.error(error))?;
        for (column, field) in (2..).zip(records.fields.iter().skip(1).take(width)) {
            // Straight to 32 bits where possible, since rounding twice can miss the number that was written.
            let value =
                field.parse().ok().or_else(|| Some(number(field)? as f32)).filter(|&value| is_usable(value));
            values.push(value.ok_or_else(|| {
                records.error(format!("in column {column}, {} is not a number within ±1e18", quoted(field)))
            })?);
        }
    }
    if let Some((rows, _)) = announced.filter(|&(rows, _)| rows != ids.len()) {
        let problem = format!(
            "this line announces {} and {} follow; copy the file again",
            counted(rows, "vector"),
            ids.len()
        );
        return Err(Error::at_line(source, layout.rows[0].line, problem));
    }
    Ok((ids, values, width))
}

/// The rows and columns that word2vec's first line announces.
fn word2vec_shape(layout: &Layout) -> Option<(usize, usize)> {
    let [first, second, ..] = &layout.rows[..] else { return None };
    let (rows, width) = (first.fields.get(0).parse().ok()?, first.fields.get(1).parse().ok()?);
    (first.fields.filled() == 2 && width > 0 && second.fields.filled() - 1 == width).then_some((rows, width))
}

/// Whether a row is a data frame's header, such as `,0,1,2`.
fn numbers_the_columns(fields: &Strings) -> bool {
    let counts_from =
        |first: usize| fields.iter().skip(1).zip(first..).all(|(field, column)| field == column.to_string());
    let id = fields.get(0);
    (id.is_empty() || (fields.len() > 2 && Purpose::Node.rank(id).is_some()))
        && (counts_from(0) || counts_from(1))
}
