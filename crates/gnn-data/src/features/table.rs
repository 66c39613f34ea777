//! Features as rows of a table: an id, and numbers, categories or text.

use gnn_graph::{Csr, Dense, FeatureMatrix};

use super::{Features, gaps, long, parse_feature};
use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::read::{ColumnRole, column_label, row_key_note};
use crate::table::{Header, Input, Layout, NULLS, NumberFormat, NumberReader, Records, Sample, Wanted};
use crate::vectors::{choose_columns, find_start, vector_column};
use crate::{Error, IdMap, ItemTable, Source, TableOptions, Vectors};

/// What programs write for a missing number, beside [`NULLS`].
const GAPS: [&str; 5] = ["", "nan", "?", "inf", "-inf"];

pub(crate) fn is_gap(field: &str) -> bool {
    GAPS.iter().chain(&NULLS).any(|gap| field.eq_ignore_ascii_case(gap))
}

pub(super) fn read(source: &Source, input: Input, options: &TableOptions) -> Result<Features, Error> {
    let layout = Layout::detect(&input, options.delimiter.map(|delimiter| delimiter.0), &|_| false)?;
    if vector_column(layout.body()).is_some() && options.columns.is_none() {
        return Ok(Features::of_vectors(source, Vectors::of_table(source, input, &layout)?.into_parts()));
    }
    let number_format = NumberFormat::of(&layout);
    let number = |field: &str| parse_feature(field, number_format).ok().map(f64::from);
    let header = find_header(&layout, &number)
        .filter(|header| header.first_row < layout.rows.len())
        .ok_or_else(|| Error::in_file(source, "there are no features: rows of an id followed by values"))?;
    let data = &layout.rows[header.first_row..];
    let width = header.names.as_ref().map_or_else(
        || data.iter().map(|row| row.fields.filled()).max().unwrap_or(0).min(layout.width),
        Vec::len,
    );
    let (id_column, mut columns) = match &options.columns {
        Some(list) => listed_columns(list, width).map_err(|problem| Error::in_file(source, problem))?,
        None => choose_columns(&layout, &header, width),
    };
    if let Some(id) = id_column
        && let Some(columns) = long::columns(&layout, &header, id, &columns)
    {
        return long::read(source, input, &layout, &header, id, &columns);
    }

    let mut warnings = Vec::new();
    let mut leave_out = |why: &str, test: &dyn Fn(usize) -> bool| {
        let left = Vec::from_iter(
            columns.extract_if(.., |column| test(*column)).map(|column| column_name(&header, column)),
        );
        warnings.extend((!left.is_empty()).then(|| {
            format!("{source}: left out {} {why}: {}", counted(left.len(), "column"), listed(&left))
        }));
    };
    if let (Some(names), None) = (&header.names, &options.columns) {
        let is_label =
            |name: &String| ColumnRole::Label.rank(name) == Some(0) || name.eq_ignore_ascii_case("target");
        leave_out("named as the labels are, which `features_columns` can keep", &|column| {
            is_label(&names[column])
        });
    }
    if let (Some(id_column), None) = (id_column, &options.columns) {
        let note = row_key_note(&header, data, id_column, "`features_columns`");
        warnings.extend(note.map(|note| format!("{source}: {note}")));
    }
    if columns.is_empty() {
        return Err(Error::in_file(source, "there is no column of features beside the ids"));
    }
    // A few words among numbers are typing errors, which are refused below.
    let are_numbers = |cells: &mut dyn Iterator<Item = &str>| {
        let is_numeric =
            |field: &str| number(field).is_some() || NumberFormat::EITHER.parse::<f64>(field).is_some();
        let (numeric, filled) = cells
            .filter(|field| !is_gap(field))
            .fold((0, 0), |(numeric, filled), field| (numeric + usize::from(is_numeric(field)), filled + 1));
        2 * numeric >= usize::max(filled, 1)
    };
    let sampled = |column: usize| data.iter().map(move |row| row.fields.get(column));
    let mut texts = Vec::from_iter(columns.extract_if(.., |column| !are_numbers(&mut sampled(*column))));
    let value_in = |field: &str, column: usize| {
        parse_feature(field, number_format)
            .or_else(|problem| is_gap(field).then_some(f32::NAN).ok_or(problem))
            .map_err(|problem| {
                format!("in {}, {problem}; mend it, or leave it blank", column_label(&header, column))
            })
    };
    let mut attributes = ItemTable::new(texts.iter().map(|&column| column_name(&header, column)).collect());

    let wanted = Wanted::columns(id_column.into_iter().chain(columns.iter().chain(&texts).copied()));
    let mut records = Records::with(wanted, input, &layout, &header)?;
    let (mut ids, mut values, mut blank_ids) = (IdMap::new(), Vec::new(), 0);
    let repeated = |id: &str| {
        let (id, place) = (quoted(id), column_label(&header, id_column.unwrap_or_default()));
        format!("the id {id} in {place} already has other features; each row needs an id of its own")
    };
    let mut plain = id_column
        .filter(|_| texts.is_empty())
        .map(|id| NumberReader::new(&header, width, id, &columns, number_format));
    loop {
        if let Some(rows) = plain.as_mut().and_then(|plain| plain.next(&mut records)) {
            for (line, id, numbers) in rows.iter() {
                let start = ids.intern(id)? as usize * numbers.len();
                if start == values.len() {
                    values.extend(numbers);
                } else if values[start..][..numbers.len()] != *numbers {
                    return Err(Error::at_line(&records.file, line, repeated(id)));
                }
            }
            continue;
        } else if !records.advance()? {
            break;
        } else if !columns.is_empty() && records.is_total_of(&values, &columns, number_format)? {
            warnings.push(format!("{source}: left out the totals on line {}", records.line));
            break;
        }
        let row_number = ids.len().to_string();
        let id = id_column.map_or(&*row_number, |column| records.fields.get(column));
        if records.fields.len() < width || records.fields.filled() > width {
            return Err(records.wrong_width(width, "every row needs an id and equally many numbers"));
        } else if records.repeats(&header) || id.is_empty() {
            blank_ids += usize::from(id.is_empty());
            continue;
        }
        let (start, known) = (values.len(), ids.len());
        let node = ids.intern(id).map_err(|error| records.error(error))? as usize;
        for &column in &columns {
            values.push(
                value_in(records.fields.get(column), column).map_err(|problem| records.error(problem))?,
            );
        }
        let cells = Vec::from_iter(texts.iter().map(|&column| records.fields.get(column)));
        if node == known && !texts.is_empty() {
            attributes.push_stored(id, &cells).map_err(|error| records.error(error))?;
        } else if node < known {
            let mut numbers = values[node * columns.len()..].iter().zip(&values[start..]);
            if numbers.any(|(one, other)| one != other && !(one.is_nan() && other.is_nan()))
                || (0..texts.len()).any(|at| attributes.value(node as u32, at) != cells[at])
            {
                return Err(records.error(repeated(id)));
            }
            values.truncate(start);
        }
    }
    warnings.extend(
        (blank_ids > 0).then(|| format!("{source}: set aside {} with a blank id", counted(blank_ids, "row"))),
    );
    if ids.is_empty() {
        return Err(Error::in_file(source, "there are no rows with an id"));
    }
    // A column that starts with nothing but gaps shows its type only now.
    let (late, kept): (Vec<_>, Vec<_>) = (0..texts.len()).partition(|&at| {
        sampled(texts[at]).all(is_gap)
            && are_numbers(&mut (0..ids.len() as u32).map(|row| attributes.value(row, at)))
    });
    if !late.is_empty() {
        let (early, count) = (std::mem::take(&mut values), columns.len());
        columns.extend(late.iter().map(|&at| texts[at]));
        let mut order = Vec::from_iter(0..columns.len());
        order.sort_by_key(|&at| columns[at]);
        for (row, id) in ids.iter().enumerate() {
            for &at in &order {
                values.push(match at.checked_sub(count) {
                    None => early[row * count + at],
                    Some(own) => {
                        value_in(attributes.value(row as u32, late[own]), columns[at]).map_err(|problem| {
                            Error::in_file(source, format!("for the id {} {problem}", quoted(id)))
                        })?
                    }
                });
            }
        }
        columns.sort_unstable();
        texts.retain(|column| !columns.contains(column));
        attributes = gaps::rebuilt(Some(&attributes), &ids, &kept, None).unwrap_or(attributes);
    }
    let matrix = match columns.len() {
        0 => FeatureMatrix::Sparse(Csr::from_rows(0, ids.iter().map(|_| std::iter::empty()))),
        width => {
            FeatureMatrix::Dense(Dense::new(values, width).map_err(|error| Error::in_file(source, error))?)
        }
    };
    let attributes = (!texts.is_empty()).then_some(attributes);
    let node = id_column.map_or("the row's number".into(), |column| column_name(&header, column));
    let format = format!("{}; node = {node}", layout.describe());
    let names = header.names.map(|names| columns.iter().map(|&column| names[column].clone()).collect());
    Ok(Features { names, attributes, warnings, ..Features::new(source, format, ids, matrix) })
}

fn column_name(header: &Header, column: usize) -> String {
    let name = header.names.as_ref().map(|names| names[column].clone()).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| format!("column {}", column + 1))
}

/// Unlike a row of vectors, one of features may have gaps, even in place of all its numbers.
fn find_header(layout: &Layout, number: &dyn Fn(&str) -> Option<f64>) -> Option<Header> {
    if layout.keys.is_some() {
        return find_start(layout, number);
    }
    // Rows of text may come before the first number, or there may be none.
    let is_full = |row: &Sample| !row.is_marked() && row.fields.filled() == layout.width && layout.width > 1;
    let top = layout.rows.iter().position(is_full);
    let is_header = |&top: &usize| {
        let fields = &layout.rows[top].fields;
        fields.iter().all(|name| number(name).is_none())
            && fields.iter().any(|name| ColumnRole::Node.rank(name).is_some())
    };
    if let Some(top) = top.filter(is_header) {
        let names = layout.rows[top].fields.iter().take(layout.width).map(String::from).collect();
        return Some(Header { names: Some(names), ..Header::none(top + 1) });
    }
    let Some(start) = find_start(layout, number) else { return top.map(Header::none) };
    let mut first_row = start.first_row;
    let first: &Strings = &layout.rows[first_row].fields;
    let is_all_gaps = |fields: &Strings| fields.len() == first.len() && fields.iter().skip(1).all(is_gap);
    let above = layout.rows[..first_row].iter().rposition(|row| row.is_marked() || !is_all_gaps(&row.fields));
    let mut titles =
        above.filter(|&at| (first.filled()..=first.len()).contains(&layout.rows[at].fields.filled()));
    // Names can be numbers, such as years, and then only that of the ids shows the header.
    if titles.is_none() && ColumnRole::Node.rank(first.get(0)).is_some_and(|rank| rank < 2) {
        titles = Some(first_row);
    }
    first_row = titles.map_or(first_row, |at| at + 1);
    let names = titles
        .map(|at| &layout.rows[at].fields)
        .map(|row| row.iter().take(row.filled()).map(String::from).collect());
    Some(Header { names, ..Header::none(first_row) })
}

fn listed_columns(list: &str, width: usize) -> Result<(Option<usize>, Vec<usize>), String> {
    let names = Vec::from_iter(list.split(',').map(str::trim));
    match Vec::from_iter((0..names.len()).filter(|&column| names[column].eq_ignore_ascii_case("node")))[..] {
        _ if names.len() > width => {
            Err(format!("`features_columns` lists more than the file's {}", counted(width, "column")))
        }
        [id] => Ok((
            Some(id),
            (0..width).filter(|&column| column != id && names.get(column) != Some(&"_")).collect(),
        )),
        _ => Err(
            "`features_columns` must have node once, as in _,node; the columns after the list are features"
                .into(),
        ),
    }
}
