//! What data frames and database clients write around their data.

use super::header::is_number;
use super::layout::Sample;
use crate::id_map::Strings;

/// What a data frame calls its own count of its rows.
pub(crate) const ROW_COUNTERS: [&str; 3] = ["", "index", "Unnamed: 0"];
/// What they write for a missing value.
pub(crate) const NULLS: [&str; 7] = ["NA", "N/A", "#N/A", "NULL", "null", "\\N", "None"];
/// How the names begin that they give to columns without any, before a number.
const STEMS: [&str; 8] = ["", "V", "X", "Column", "Column ", "column_", "_c", "field"];

/// Whether a column may only number a data frame's rows. pandas gives such an index a name of its own in Parquet.
pub(crate) fn is_row_counter(column: usize, name: &str) -> bool {
    (column == 0 && ROW_COUNTERS.contains(&name)) || name.starts_with("__index_level_")
}

pub(crate) fn is_missing(field: &str) -> bool {
    field.is_empty() || NULLS.contains(&field)
}

/// Whether a row is a line that a database client draws, or its count of the rows.
#[inline]
pub(super) fn is_decoration(fields: &Strings) -> bool {
    let text = fields.joined();
    match text.as_bytes() {
        [b'-' | b'+' | b'=' | b':', ..] => {
            text.contains("---") && text.bytes().all(|byte| b"-+=:| ".contains(&byte))
        }
        [b'(', b'0'..=b'9', .., b')'] => {
            let words = text[1..].trim_start_matches(|letter: char| letter.is_ascii_digit()).replace(' ', "");
            matches!(&*words, "row)" | "rows)" | "rowaffected)" | "rowsaffected)")
        }
        _ => false,
    }
}

/// If `first` only numbers the columns, as `,0,1` and `V1,V2` do, the column at which the data starts.
pub(super) fn below_placeholders(first: &Strings, rest: &[Sample]) -> Option<usize> {
    let start = usize::from(ROW_COUNTERS.contains(&first.get(0)) && has_row_numbers(rest));
    let numbers_from = |stem: &str, least: usize| {
        first.iter().skip(start).zip(least..).all(|(name, number)| name == format!("{stem}{number}"))
    };
    let stem = STEMS.into_iter().find(|stem| numbers_from(stem, 0) || numbers_from(stem, 1))?;
    let is_unlike_data = match stem {
        _ if start == 1 => true,
        "" => {
            let is_word = |field: &str| {
                field.len() > 1
                    && field.contains(char::is_alphabetic)
                    && field.parse::<f64>().is_err()
                    && !is_missing(field)
            };
            let has_only =
                |at: usize, test: &dyn Fn(&str) -> bool| rest.iter().all(|row| test(row.fields.get(at)));
            // As data, `0,1,2` is a pair and a whole number, and the ids 0 and 1 are likely to come again.
            let is_no_pair = || {
                let is_other = |id: &str| !["0", "1", "2"].contains(&id);
                let is_alone = has_only(0, &is_other) && has_only(1, &is_other);
                first.len() > 3 || is_alone || has_only(2, &|value| value.parse::<i64>().is_err())
            };
            let has_words = (0..first.len()).any(|at| has_only(at, &is_word));
            rest.len() > 1 && (has_words || (first.len() > 2 && first.get(0) == "0" && is_no_pair()))
        }
        _ => !rest
            .iter()
            .flat_map(|row| row.fields.iter())
            .any(|id| id.strip_prefix(stem).is_some_and(is_number)),
    };
    (first.len() > start + 1 && !rest.is_empty() && is_unlike_data)
        .then(|| start.max(have_unnamed_numbers(first, rest).into()))
}

/// Whether the rows start with a number in quotes that the header has no field for, as R's `write.table` saves them.
pub(super) fn have_unnamed_numbers(names: &Strings, rest: &[Sample]) -> bool {
    // Otherwise the rows only end with a separator.
    let is_filled = rest.iter().any(|row| row.fields.filled() > names.len());
    is_filled
        && has_row_numbers(rest)
        && rest.iter().all(|row| row.is_quoted && row.fields.len() == names.len() + 1)
}

/// They need not be in order, since a data frame keeps them when it is sorted or filtered.
fn has_row_numbers(rows: &[Sample]) -> bool {
    !rows.is_empty() && rows.iter().all(|row| row.fields.get(0).parse::<u64>().is_ok()) && is_key(rows, 0)
}

/// Whether each row has a value of its own in a column, and none is a decimal.
pub(crate) fn is_key(rows: &[Sample], column: usize) -> bool {
    let mut seen = std::collections::HashSet::new();
    let is_decimal = |field: &str| field.contains(['.', ',']) && is_number(&field.replace(',', "."));
    rows.iter().map(|row| row.fields.get(column)).all(|field| !is_decimal(field) && seen.insert(field))
}

/// Whether the rows are a matrix with the same names along both sides.
pub(crate) fn is_square(rows: &[Sample]) -> bool {
    let [first, rest @ ..] = rows else { return false };
    let is_named = |(name, row): (&str, &Sample)| name == row.fields.get(0) && is_number(row.fields.get(1));
    first.fields.get(0).is_empty()
        && rest.len() > 2
        && rest.len() < first.fields.len()
        && first.fields.iter().skip(1).zip(rest).all(is_named)
}
