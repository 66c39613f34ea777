//! Reads vectors from a table whose rows have an id and numbers, in a column each or as a list in one.

use super::{Parts, is_usable, push_id};
use crate::error::{counted, quoted};
use crate::features::is_gap;
use crate::id_map::Strings;
use crate::read::ColumnRole;
use crate::table::{
    Header, Input, Layout, NumberFormat, NumberReader, Records, Sample, Separator, Wanted, bare_elements,
    is_key, is_number, is_row_counter,
};
use crate::{Encoding, Error, IdMap, Source};

pub(super) fn read(source: &Source, encoding: Option<Encoding>) -> Result<Parts, Error> {
    let remedy = "save binary word2vec as text, or name the encoding with `encoding` (often latin1)";
    let input = Input::open(source, encoding, remedy)?;
    let words = Layout::under(&input, Separator::Words);
    let is_words =
        words.separator == Separator::Words && !input.start().lines().take(2).any(|line| line.contains('\t'));
    match word2vec_rows(&words).filter(|_| is_words) {
        Some(announced) => read_rows(source, input, &words, Some(announced)),
        None if is_words && is_glove(&words) => read_rows(source, input, &words, None),
        None => {
            let layout = Layout::detect(&input, None, &|_| false)?;
            read_rows(source, input, &layout, None)
        }
    }
}

/// `announced` is the number of vectors that a first line gives.
pub(super) fn read_rows(
    source: &Source,
    input: Input,
    layout: &Layout,
    announced: Option<usize>,
) -> Result<Parts, Error> {
    let number_format = NumberFormat::of(layout);
    let number = |field: &str| NumberFormat::EITHER.number(field);
    let header = match announced {
        Some(_) => Header::none(1),
        None => find_start(layout, &number).ok_or_else(|| {
            Error::in_file(source, "there are no vectors: rows of an id followed by numbers")
        })?,
    };
    let rows = &layout.rows[header.first_row..];
    let width = header.names.as_ref().map_or(rows[0].fields.filled(), Vec::len);
    let (id_column, mut columns) = choose_columns(layout, &header, width);
    let is_remark = |column: &usize| {
        let mut cells = rows.iter().map(|row| row.fields.get(*column));
        cells.clone().all(|cell| number(cell).is_none()) && !cells.all(is_gap)
    };
    let list = vector_column(rows).filter(|column| columns.contains(column));
    if let Some(column) = list {
        columns = vec![column];
    } else if layout.is_typed()
        || (header.names.is_some() && columns.iter().filter(|column| !is_remark(column)).count() > 1)
    {
        // With one column of numbers left, a text file is more likely one of weighted edges.
        columns.retain(|column| !is_remark(column));
    }

    let wanted = Wanted::columns(id_column.into_iter().chain(columns.iter().copied()));
    let mut records = Records::with(wanted, input, layout, &header)?;
    let (mut ids, mut values) = (IdMap::new(), Vec::new());
    let mut plain = id_column
        .filter(|_| list.is_none())
        .map(|id| NumberReader::new(&header, width, id, &columns, number_format));
    loop {
        if let Some(rows) = plain.as_mut().and_then(|plain| plain.next(&mut records)) {
            for (line, id, numbers) in rows.iter() {
                push_id(&mut ids, id).map_err(|error| Error::at_line(&records.file, line, error))?;
                values.extend(numbers);
            }
            continue;
        } else if !records.advance()? {
            break;
        } else if records.repeats(&header)
            || (list.is_none() && records.is_total_of(&values, &columns, number_format)?)
        {
            continue;
        }
        if records.fields.filled() > width
            || columns.last().is_some_and(|&last| records.fields.filled() <= last)
        {
            return Err(records.wrong_width(width, "every row needs an id and equally many numbers"));
        }
        let before = values.len();
        let mut push = |column: usize, field: &str, number_format: NumberFormat| {
            let value = number_format.parse(field).filter(|&value| is_usable(value)).ok_or_else(|| {
                let (text, hint) = (quoted(field), number_format.hint(field));
                records.error(format!("in column {}, {text} is not a number within ±1e18{hint}", column + 1))
            });
            value.map(|value| values.push(value))
        };
        for &column in &columns {
            let cell = records.fields.get(column);
            match list.and_then(|_| bare_elements(cell)) {
                Some(numbers) => {
                    numbers.iter().try_for_each(|field| push(column, field, NumberFormat::UNKNOWN))?
                }
                None => push(column, cell, number_format)?,
            }
        }
        let id = id_column.map_or_else(|| ids.len().to_string(), |column| records.fields.get(column).into());
        if let Some(expected) =
            before.checked_div(ids.len()).filter(|&expected| before + expected != values.len())
        {
            let found = counted(values.len() - before, "number");
            return Err(records.error(format!("{} has {found} where {expected} are expected", quoted(&id))));
        }
        push_id(&mut ids, &id).map_err(|error| records.error(error))?;
    }
    if let Some(rows) = announced.filter(|&rows| rows != ids.len()) {
        let problem = format!(
            "this line announces {} and {} follow; copy the file again",
            counted(rows, "vector"),
            ids.len()
        );
        return Err(Error::at_line(source, layout.rows[0].line, problem));
    }
    let dimension = values.len() / ids.len().max(1);
    Ok((ids, values, dimension))
}

/// The first column that has a whole vector in a cell.
pub(crate) fn vector_column(rows: &[Sample]) -> Option<usize> {
    rows.iter().take(2).find_map(|row| row.fields.iter().position(is_vector))
}

fn is_vector(cell: &str) -> bool {
    bare_elements(cell).is_some_and(|numbers| numbers.len() > 0 && numbers.iter().all(is_number))
}

/// Titles, comments and a header come before the first row of several fields that has a number.
pub(crate) fn find_start(layout: &Layout, number: &dyn Fn(&str) -> Option<f64>) -> Option<Header> {
    if layout.keys.is_some() {
        return (!layout.rows.is_empty()).then(|| Header { names: layout.keys.clone(), ..Header::none(0) });
    }
    let is_data = |row: &Sample| {
        let fields = &row.fields;
        let is_note = row.is_marked() && fields.filled() != layout.width;
        fields.filled() > 1
            && fields.iter().any(|field| number(field).is_some() || is_vector(field))
            && !is_note
            && !numbers_the_columns(fields)
    };
    let first_row = layout.rows.iter().position(is_data)?;
    let width = layout.rows[first_row].fields.filled();
    let above = layout.rows[..first_row].last().filter(|row| row.fields.filled() == width);
    let names = above.map(|row| row.fields.iter().take(width).map(String::from).collect());
    Some(Header { names, ..Header::none(first_row) })
}

/// The id's column and those of the numbers. A data frame's own count of its rows is not among the numbers.
///
/// Unless a header names it, the id is the first column. In a typed table, which may have none, it is pandas' index, or else the
/// first that has text or distinct whole numbers.
pub(crate) fn choose_columns(layout: &Layout, header: &Header, width: usize) -> (Option<usize>, Vec<usize>) {
    let names = header.names.as_deref().unwrap_or_default();
    let is_boolean =
        |column| layout.is_typed() && ["true", "false"].contains(&layout.rows[0].fields.get(column));
    let named = names.iter().enumerate().filter(|&(column, _)| !is_boolean(column));
    let ranks = named.filter_map(|(column, name)| Some((ColumnRole::Node.rank(name)?, column)));
    let may_be_id = |&column: &usize| {
        let first = layout.rows[0].fields.get(column);
        let is_text = !is_number(first) && !["", "true", "false"].contains(&first);
        !first.starts_with('[') && (is_text || is_key(&layout.rows, column))
    };
    let counts_rows = |column: usize| names.get(column).is_some_and(|name| is_row_counter(column, name));
    let index = (0..width).filter(|&column| counts_rows(column));
    let first = || if layout.is_typed() { index.chain(0..width).find(may_be_id) } else { Some(0) };
    let id = ranks.min().map(|(_, column)| column).or_else(first);
    (id, (0..width).filter(|&column| Some(column) != id && !counts_rows(column)).collect())
}

/// The number of vectors that word2vec's first line announces.
fn word2vec_rows(layout: &Layout) -> Option<usize> {
    let [first, second, ..] = &layout.rows[..] else { return None };
    let width: usize = first.fields.get(1).parse().ok()?;
    let fits = first.fields.filled() == 2 && width > 0 && second.fields.filled() - 1 == width;
    first.fields.get(0).parse().ok().filter(|_| fits)
}

/// Whether each row is a word and numbers. A table has all its words in quotes, if any.
fn is_glove(layout: &Layout) -> bool {
    let is_word_and_numbers = |row: &Sample| {
        let word = row.fields.get(0);
        let is_quoted = word.len() > 2 && word.starts_with('"') && word.ends_with('"');
        row.fields.filled() == layout.width
            && !is_quoted
            && row.fields.iter().take(layout.width).skip(1).all(is_number)
    };
    let is_separated = |row: &Sample| row.fields.get(0).ends_with([',', ';', '|']);
    layout.width > 1 && layout.rows.iter().all(is_word_and_numbers) && !layout.rows.iter().all(is_separated)
}

/// Whether a row is a data frame's header, such as `,0,1` or `word,0,1,2`. `word,0,1` may as well be a unit vector.
fn numbers_the_columns(fields: &Strings) -> bool {
    let (numbers, names): (Vec<&str>, Vec<&str>) =
        fields.iter().partition(|field| field.parse::<f64>().is_ok());
    let counts_from =
        |first: usize| numbers.iter().zip(first..).all(|(field, column)| *field == column.to_string());
    let names_id = numbers.len() > 1 && names.iter().any(|name| ColumnRole::Node.rank(name).is_some());
    let is_plain = fields.get(0).is_empty() || names_id;
    (is_plain && (counts_from(0) || counts_from(1)))
        || (numbers.len() > 2 && !names.is_empty() && counts_from(0))
}
