//! MatrixMarket's coordinate and array forms. sprs reads only the first, and its errors name no line.

use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, FeatureMatrix};

use super::{Features, parse_feature};
use crate::error::quoted;
use crate::id_map::Strings;
use crate::sparse_matrix::MOST_EMPTY_ROWS;
use crate::table::{Header, Input, Layout, NumberFormat, Pieces, Records, Separator};
use crate::{Error, Source};

pub(super) fn starts(input: &Input) -> bool {
    input.start().trim_start().get(..14).is_some_and(|start| start.eq_ignore_ascii_case("%%MatrixMarket"))
}

pub(super) fn read(source: &Source, input: Input) -> Result<Features, Error> {
    let layout = Layout::under(&input, Separator::Blanks);
    let mut records = Records::new(input, &layout, &Header::none(0))?;
    records.advance()?;
    let [form, field, symmetry] = [2, 3, 4].map(|at| records.fields.get(at).to_lowercase());
    let (is_array, is_pattern, is_symmetric) = (form == "array", field == "pattern", symmetry == "symmetric");
    if !(is_array || form == "coordinate") || field == "complex" || !(is_symmetric || symmetry == "general") {
        return Err(
            records.error("only a real, integer or pattern matrix that is general or symmetric is read")
        );
    }
    let next = |records: &mut Records| {
        while records.advance()? {
            if !records.fields.get(0).starts_with('%') {
                return Ok(true);
            }
        }
        Ok::<_, Error>(false)
    };

    let has_sizes = next(&mut records)?;
    let sizes: Option<Vec<u32>> = records.fields.iter().map(|size| size.parse().ok()).collect();
    let (rows, width, announced) = match (sizes.filter(|_| has_sizes).as_deref(), is_array) {
        (Some(&[rows, width]), true) if is_symmetric => {
            (rows, width, u64::from(rows) * (u64::from(rows) + 1) / 2)
        }
        (Some(&[rows, width]), true) => (rows, width, u64::from(rows) * u64::from(width)),
        (Some(&[rows, width, entries]), false) => (rows, width, entries.into()),
        _ => {
            return Err(records
                .error("expected the numbers of rows, of columns and, unless it is an array, of entries"));
        }
    };
    if rows.min(width) == 0 || (is_symmetric && rows != width) {
        return Err(records.error(format!("a {symmetry} matrix of features cannot be {rows} × {width}")));
    }
    check_memory(128.0 * (f64::from(rows) + f64::from(width)), "mend the matrix's size")
        .map_err(|error| records.error(error))?;

    let (sizes_line, mut entries, mut count) = (records.line, Vec::new(), 0);
    let mut places = (0..width)
        .flat_map(|column| (if is_symmetric { column } else { 0 }..rows).map(move |row| (row, column)));
    let expected = if is_array { 1 } else { 3 - usize::from(is_pattern) };
    let entry = |fields: &Strings, place: Option<(u32, u32)>| {
        let index = |at: usize, noun: &str, size: u32| {
            let index = fields.get(at).parse::<u32>().ok().filter(|index| (1..=size).contains(index));
            let problem = || format!("the {noun} {} is not from 1 to {size}", quoted(fields.get(at)));
            index.map(|index| index - 1).ok_or_else(problem)
        };
        let (row, column) = match place {
            Some(place) => place,
            None => (index(0, "row", rows)?, index(1, "column", width)?),
        };
        let value =
            if is_pattern { 1.0 } else { parse_feature(fields.get(expected - 1), NumberFormat::UNKNOWN)? };
        Ok::<_, String>((row, column, value))
    };
    let mut add = |(row, column, value)| {
        count += 1;
        if value != 0.0 {
            entries.push((row, column, value));
            entries.extend((is_symmetric && row != column).then_some((column, row, value)));
        }
    };
    let take = |fields: &Strings, _, plain: &mut Vec<_>| {
        fields.filled() == expected && entry(fields, None).map(|entry| plain.push(entry)).is_ok()
    };
    let mut pieces = Pieces::default();
    loop {
        if !is_array
            && records.nears_piece(&pieces)
            && let Some(plain) = records.next_piece(&mut pieces, take)
        {
            plain.into_iter().for_each(&mut add);
        } else if !next(&mut records)? {
            break;
        } else if records.fields.filled() != expected {
            return Err(records.wrong_width(expected, "mend the row"));
        } else {
            let place = is_array.then(|| places.next().unwrap_or_default());
            add(entry(&records.fields, place).map_err(|problem| records.error(problem))?);
        }
    }
    if count != announced {
        let problem =
            format!("this line announces {announced} entries and {count} follow; copy the file again");
        return Err(Error::at_line(source, sizes_line, problem));
    }
    if u64::from(rows) > MOST_EMPTY_ROWS + 16 * count {
        let problem =
            format!("this line announces {rows} rows for only {count} entries; mend the matrix's size");
        return Err(Error::at_line(source, sizes_line, problem));
    }
    let matrix = Csr::from_triplets((rows as usize, width as usize), entries.iter().copied());
    let matrix = FeatureMatrix::Sparse(matrix.map_err(|error| Error::in_file(source, error))?);
    let ids = super::numbered(0..rows as usize)?;
    Ok(Features { first_row: Some(1), ..Features::new(source, "MatrixMarket".into(), ids, matrix) })
}
