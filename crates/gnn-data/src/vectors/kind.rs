//! Tells a file of vectors from other files of its format.

use std::collections::HashSet;

use crate::write::{Existing, has_header, records};

/// Whether the file is in one of the formats of [`Vectors::write`](super::Vectors::write).
pub(crate) fn holds_vectors(file: &Existing) -> bool {
    if let Some(names) = file.parquet_columns() {
        return names == ["id", "vector"];
    } else if let Some(header) = file.numpy_header() {
        let is_float = |kind: &npyz::TypeStr| kind.type_char() == npyz::TypeChar::Float;
        return header.shape().len() == 2
            && matches!(header.dtype(), npyz::DType::Plain(kind) if is_float(&kind));
    }
    has_header(file, &["id", "x0"]) || file.text().is_some_and(|text| is_word2vec(&text) || is_bare(&text))
}

fn is_word2vec(text: &str) -> bool {
    let mut lines = text.lines().map(|line| Vec::from_iter(line.trim_end().split(' ')));
    let shape = Vec::from_iter(lines.next().into_iter().flatten().map(str::parse::<usize>));
    let [Ok(rows), Ok(width)] = shape[..] else { return false };
    lines.clone().count() <= rows && lines.all(|fields| fields.len() - 1 == width)
}

/// Rows of an id and numbers, with no header. Edges, ratings and labels have a whole number after their first id.
fn is_bare(text: &str) -> bool {
    let rows = Vec::from_iter(records(text, b'\t'));
    let numbers = |row: &Vec<String>| row[1..].iter().map(|field| field.parse().ok()).collect();
    let Some(vectors) = rows.iter().map(numbers).collect::<Option<Vec<Vec<f32>>>>() else { return false };
    let width = vectors.first().map_or(0, Vec::len);
    if width == 0 || vectors.iter().any(|vector| vector.len() != width) {
        return false;
    }
    let is_price = |row: &Vec<String>| row[1].rsplit_once('.').is_none_or(|(_, cents)| cents.len() <= 2);
    if width == 1 && rows.iter().all(is_price) {
        return false;
    }
    let has_fractions = |columns: &[f32]| columns.iter().any(|value| value.fract() != 0.0);
    let are_units = width > 1 && vectors.iter().flatten().all(|value| value.abs() <= 1.0);
    let telling = if width > 3 { width } else { 1 };
    HashSet::<&String>::from_iter(rows.iter().map(|row| &row[0])).len() == rows.len()
        && (are_units || vectors.iter().any(|vector| has_fractions(&vector[..telling])))
}
