//! A table's kind is its header, apart from the columns that flags add or vary.

use serde_json::{Map, Value};

use super::existing::{Existing, records};
use crate::formula::Guard;

/// Whether a file holds a table that could have come from the writer of this header.
pub(crate) fn has_header(file: &Existing, header: &[&str]) -> bool {
    let matches = |names: Vec<String>| {
        let names = Vec::from_iter(names.iter().map(|name| Guard::Signs.remove(name)));
        essentials(&names) == essentials(header) || (is_of_network(&names) && is_of_network(header))
    };
    if let Some(names) = file.parquet_columns() {
        return matches(names);
    } else if let Some(npyz::DType::Record(fields)) = file.numpy_header().map(|header| header.dtype()) {
        return matches(fields.into_iter().map(|field| field.name).collect());
    }
    let Some(text) = file.text() else { return false };
    // Zipped JSON lines without a row.
    let Some(first) = text.lines().next() else { return true };
    match serde_json::from_str::<Map<String, Value>>(first) {
        Ok(row) => matches(row.keys().cloned().collect()),
        // Standard output has tabs, whatever the name of the file that it was sent to.
        Err(_) => b"\t,".iter().filter_map(|&delimiter| records(&text, delimiter).next()).any(matches),
    }
}

/// The predictions of graph networks are one kind, whatever the task.
fn is_of_network(header: &[&str]) -> bool {
    matches!(
        header,
        ["node" | "graph", "label", "probability", ..]
            | ["node" | "graph", "prediction"]
            | ["source", "target", "score"]
    )
}

pub(super) fn essentials<'a>(header: &'a [&'a str]) -> &'a [&'a str] {
    let is_numbered = |name: &&&str| name.strip_prefix('x').is_some_and(|end| end.parse::<u32>().is_ok());
    match header {
        [_, "rank", _, "score", more @ ..] if more.iter().all(|name| ["source", "title"].contains(name)) => {
            &header[..4]
        }
        ["user", "item", "rating" | "score", "unknown"] => &["user", "item", "score", "unknown"],
        ["user", "held_out", ..] | ["index", "eigenvalue", "coefficient"] => &header[..2],
        // A vector's columns count as one.
        _ => &header[..header.len() - header.iter().rev().take_while(is_numbered).count().saturating_sub(1)],
    }
}
