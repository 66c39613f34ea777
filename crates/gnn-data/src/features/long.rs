//! Features as a long table: `node,feature,value`, or `node,feature` where every value is 1. A word as the value gives the feature
//! `feature=word`.

use std::collections::{HashMap, HashSet};

use gnn_graph::{Csr, FeatureMatrix};

use super::{Features, is_gap, parse_feature};
use crate::table::{Header, Input, Layout, NumberFormat, Records};
use crate::{Error, IdMap, Source};

const NAMES: [&str; 7] = ["feature", "feature_id", "attribute", "variable", "word", "term", "token"];

/// The columns of the features' names and of any values, if the table is long: its header says so, or nodes come back with another
/// feature. `columns` are those beside the id.
pub(super) fn columns(layout: &Layout, header: &Header, id: usize, columns: &[usize]) -> Option<Vec<usize>> {
    let rows = || layout.rows[header.first_row..].iter().map(|row| &row.fields);
    let is_number = |field: &str| is_gap(field) || parse_feature(field, NumberFormat::EITHER).is_ok();
    let are_numbers = |column: usize| rows().all(|row| is_number(row.get(column)));
    let named = |known: &[&str]| {
        let names = header.names.as_ref()?;
        columns.iter().copied().find(|&column| known.contains(&&*names[column].to_lowercase()))
    };
    let chosen = match (named(&NAMES), named(&["value"]), columns) {
        (Some(feature), Some(value), [_, _]) => return Some(vec![feature, value]),
        (Some(feature), Some(value), _) => vec![feature, value],
        (None, _, &[feature, ..]) if header.names.is_some() && are_numbers(feature) => return None,
        (_, _, [_] | [_, _]) => columns.to_vec(),
        _ => return None,
    };
    let is_measurement = |field: &str| field.contains(['.', ',']) && is_number(field);
    let nodes = HashSet::<_>::from_iter(rows().map(|row| row.get(id))).len();
    let pairs = HashSet::<_>::from_iter(rows().map(|row| (row.get(id), row.get(chosen[0])))).len();
    let is_long = pairs > nodes + usize::from(named(&NAMES).is_none()) * (1 + nodes / 10)
        && chosen[1..].iter().all(|&value| are_numbers(value))
        && !rows().any(|row| is_measurement(row.get(chosen[0])));
    is_long.then_some(chosen)
}

pub(super) fn read(
    source: &Source,
    input: Input,
    layout: &Layout,
    header: &Header,
    id: usize,
    columns: &[usize],
) -> Result<Features, Error> {
    let (mut records, number_format) = (Records::new(input, layout, header)?, NumberFormat::of(layout));
    let (mut ids, mut names, mut entries) = (IdMap::new(), IdMap::new(), HashMap::new());
    let width = header.names.as_ref().map_or(layout.width, Vec::len);
    while records.advance()? {
        let [node, feature] = [id, columns[0]].map(|column| records.fields.get(column));
        let value = columns.get(1).map_or("1", |&column| records.fields.get(column));
        if records.fields.filled() > width {
            return Err(records.wrong_width(width, "put quotes around a name that holds the separator"));
        } else if records.repeats(header) || node.is_empty() {
            continue;
        }
        let node = ids.intern(node).map_err(|error| records.error(error))?;
        if !feature.is_empty() && !is_gap(value) {
            // A word is a category, but after numbers for the same feature it is a typing error.
            let is_category =
                || names.index(feature).is_none() && NumberFormat::EITHER.parse::<f64>(value).is_none();
            let (feature, value) = match parse_feature(value, number_format) {
                Ok(value) => (names.intern(feature), value),
                Err(_) if is_category() => (names.intern(&format!("{feature}={value}")), 1.0),
                Err(problem) => return Err(records.error(problem)),
            };
            let feature = feature.map_err(|error| records.error(error))?;
            if entries.insert((node, feature), value).is_some_and(|earlier| earlier != value) {
                return Err(records.error("this node already has another value for this feature"));
            }
        }
    }
    if entries.is_empty() {
        return Err(Error::in_file(source, "there are no rows with a node, a feature and a value"));
    }
    let entries = entries.iter().map(|(&(node, feature), &value)| (node, feature, value));
    let matrix = Csr::from_triplets((ids.len(), names.len()), entries)
        .map_err(|error| Error::in_file(source, error))?;
    let format = format!("{}; a row for each node and feature", layout.describe());
    Ok(Features {
        names: Some(names.iter().map(String::from).collect()),
        is_long: true,
        ..Features::new(source, format, ids, FeatureMatrix::Sparse(matrix))
    })
}
