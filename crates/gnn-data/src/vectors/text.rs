//! Vectors as rows of text: an id, then numbers.

use std::io::{self, Write};
use std::path::Path;

use super::{Parts, Vectors, is_usable, push_id};
use crate::error::{counted, quoted};
use crate::features::is_gap;
use crate::id_map::Strings;
use crate::read::Purpose;
use crate::table::{Header, Layout, Notation, ROW_COUNTERS, Records, Sample, Separator, Text};
use crate::{Cell, Encoding, Error, IdMap, Source, TableWriter};

pub(super) fn write_table(vectors: &Vectors, path: Option<&Path>) -> Result<(), Error> {
    let names: Vec<String> = (0..vectors.table.width()).map(|column| format!("x{column}")).collect();
    let header: Vec<&str> = ["id"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let mut writer =
        path.map_or_else(|| TableWriter::to_stdout(&header), |path| TableWriter::replacing(path, &header))?;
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
    let remedy = "save binary word2vec as text, or name the encoding with --encoding (often latin1)";
    let text = Text::open(source, encoding, remedy)?;
    let by_blanks = Layout::under(&text, Separator::Blanks);
    let announced =
        word2vec_shape(&by_blanks).filter(|_| !text.rest().lines().take(2).any(|line| line.contains('\t')));
    let layout = if announced.is_some() { by_blanks } else { Layout::detect(&text, None, &|_| false)? };
    let notation = Notation::of(&layout);
    let number = |field: &str| Notation::EITHER.number(field);
    let header = match announced {
        Some(_) => Header::none(1),
        None => find_start(&layout, &number).ok_or_else(|| {
            Error::in_file(source, "there are no vectors: rows of an id followed by numbers")
        })?,
    };
    let width = header.names.as_ref().map_or(layout.rows[header.first_row].fields.filled(), Vec::len);
    let (id_column, mut columns) = choose_columns(header.names.as_deref().unwrap_or_default(), width);
    let is_remark = |column: &usize| {
        let mut cells = layout.rows[header.first_row..].iter().map(|row| row.fields.get(*column));
        cells.clone().all(|cell| number(cell).is_none()) && !cells.all(is_gap)
    };
    // With one column of numbers left, the file is more likely one of weighted edges.
    if header.names.is_some() && columns.iter().filter(|column| !is_remark(column)).count() > 1 {
        columns.retain(|column| !is_remark(column));
    }

    let (mut records, mut ids, mut values) = (Records::new(text, &layout, &header), IdMap::new(), Vec::new());
    while records.advance()? {
        if records.repeats(&header) || records.is_total_of(&values, &columns, notation)? {
            continue;
        }
        if records.fields.filled() > width
            || columns.last().is_some_and(|&last| records.fields.filled() <= last)
        {
            return Err(records.wrong_width(width, "every row needs an id and equally many numbers"));
        }
        push_id(&mut ids, records.fields.get(id_column)).map_err(|error| records.error(error))?;
        for &column in &columns {
            let field = records.fields.get(column);
            let value = notation.parse(field).filter(|&value| is_usable(value));
            values.push(value.ok_or_else(|| {
                records.error(format!(
                    "in column {}, {} is not a number within ±1e18{}",
                    column + 1,
                    quoted(field),
                    notation.hint(field)
                ))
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
    Ok((ids, values, columns.len()))
}

/// Titles, comments and a header come before the first row of several fields that has a number.
pub(crate) fn find_start(layout: &Layout, number: &dyn Fn(&str) -> Option<f64>) -> Option<Header> {
    let is_data = |row: &Sample| {
        let fields = &row.fields;
        let is_note = row.is_marked() && fields.filled() != layout.width;
        fields.filled() > 1
            && fields.iter().any(|field| number(field).is_some())
            && !is_note
            && !numbers_the_columns(fields)
    };
    let first_row = layout.rows.iter().position(is_data)?;
    let width = layout.rows[first_row].fields.filled();
    let above = layout.rows[..first_row].last().filter(|row| row.fields.filled() == width);
    let names =
        layout.keys.clone().or(above.map(|row| row.fields.iter().take(width).map(String::from).collect()));
    Some(Header { names, ..Header::none(first_row) })
}

/// The id's column, which is the first unless a header names another, and those of the numbers. A data frame's
/// own count of its rows is neither.
pub(crate) fn choose_columns(names: &[String], width: usize) -> (usize, Vec<usize>) {
    let ranks =
        names.iter().enumerate().filter_map(|(column, name)| Some((Purpose::Node.rank(name)?, column)));
    let id = ranks.min().map_or(0, |(_, column)| column);
    let counts_rows =
        |column: usize| names.get(column).is_some_and(|name| column == 0 && ROW_COUNTERS.contains(&&**name));
    (id, (0..width).filter(|&column| column != id && !counts_rows(column)).collect())
}

/// The rows and columns that word2vec's first line announces.
fn word2vec_shape(layout: &Layout) -> Option<(usize, usize)> {
    let [first, second, ..] = &layout.rows[..] else { return None };
    let (rows, width) = (first.fields.get(0).parse().ok()?, first.fields.get(1).parse().ok()?);
    (first.fields.filled() == 2 && width > 0 && second.fields.filled() - 1 == width).then_some((rows, width))
}

/// Whether a row is a data frame's header, such as `,0,1` or `word,0,1,2`. `word,0,1` may as well be a unit vector.
fn numbers_the_columns(fields: &Strings) -> bool {
    let (numbers, names): (Vec<&str>, Vec<&str>) =
        fields.iter().partition(|field| field.parse::<f64>().is_ok());
    let counts_from =
        |first: usize| numbers.iter().zip(first..).all(|(field, column)| *field == column.to_string());
    let names_id = numbers.len() > 1 && names.iter().any(|name| Purpose::Node.rank(name).is_some());
    let is_plain = fields.get(0).is_empty() || names_id;
    (is_plain && (counts_from(0) || counts_from(1)))
        || (numbers.len() > 2 && !names.is_empty() && counts_from(0))
}
