//! Results laid out for people.

use gnn_eval::{Metrics, RankBin};
use gnn_pipeline::{Standing, Standings};
use gnn_recommend::{HeldOutCounts, ShapingCost};
use serde_json::{Map, Value};

use crate::console::{counted, one_line};

/// Rows of cells in left-aligned columns.
pub fn aligned(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A row for each metric and a column for each set of them.
pub fn metrics(columns: &[(&str, &Metrics)]) -> String {
    let header =
        ["metric"].into_iter().chain(columns.iter().map(|(title, _)| *title)).map(String::from).collect();
    let row = |(name, _): (&str, f64)| {
        let figures = columns
            .iter()
            .map(|(_, metrics)| metrics.get(name).map_or(String::new(), |value| format!("{value:.4}")));
        [name.to_owned()].into_iter().chain(figures).collect()
    };
    aligned(
        [header].into_iter().chain(columns.iter().take(1).flat_map(|(_, metrics)| metrics.iter()).map(row)),
    )
}

/// A table for the known users and one for the new, who come first if they are `sessions`.
pub fn standings(model: &str, standings: &Standings) -> Vec<String> {
    let [known, new] = standings.telling();
    let mut kinds = [
        (known, "known user", "whose rows of unknown items count as misses"),
        match standings.every_prefix {
            true => (new, "next step", "each given all rows before it"),
            false => (new, "new user", "given the first half of their rows"),
        },
    ];
    kinds.rotate_left(standings.sessions.into());
    let table = |(standing, kind, how): (Option<&Standing>, &str, &str)| {
        let Standing { users, metrics: own, interval, baselines, lead, .. } = standing?;
        let others = baselines.iter().map(|other| (&*other.model, &other.metrics));
        let (table, (name, recall)) =
            (metrics(&Vec::from_iter([(model, own)].into_iter().chain(others))), own.iter().next()?);
        let (users, lead) =
            (counted(*users, kind), lead.as_ref().map(|lead| format!(" {lead}")).unwrap_or_default());
        Some(format!("For {users}, {how}:\n{table}\nThe {name} is {recall:.4} ± {interval:.4} (95%).{lead}"))
    };
    kinds.into_iter().filter_map(table).collect()
}

/// The shaped lists beside the plain ones, and their cost in a sentence.
pub fn shaping_cost(ShapingCost { users, plain, shaped, recall_lost, interval, .. }: &ShapingCost) -> String {
    let (users, table) = (counted(*users, "known user"), metrics(&[("plain", plain), ("shaped", shaped)]));
    let (name, recall) = plain.iter().next().unwrap_or_default();
    let (verb, size) = (if *recall_lost < 0.0 { "gains" } else { "costs" }, recall_lost.abs());
    let percent = 100.0 * size / recall.max(size).max(f64::MIN_POSITIVE);
    let noise = if size <= *interval { ", which is within the noise" } else { "" };
    format!(
        "The shaped lists of {users}, beside the plain ones that the figures above describe:\n{table}\n\
         Shaping {verb} {size:.4} ± {interval:.4} (95%) of {name}, or {percent:.1}%{noise}."
    )
}

/// The title of the column of figures without the rows of unknown ids, if there are such rows.
pub fn known_title(counts: HeldOutCounts) -> Option<&'static str> {
    (counts.unknown_user_rows + counts.unknown_item_rows > 0).then_some("known ids only")
}

/// A warning if most test rows have an id that the model does not know.
pub fn mostly_unknown(counts: HeldOutCounts) -> Option<String> {
    let unknown = counts.unknown_user_rows + counts.unknown_item_rows;
    (2 * unknown > counts.rows).then(|| {
        format!("the model knows the user and item of only {} of {}; if they are from a file, check its ids and the order of its columns", indicatif::HumanCount((counts.rows - unknown) as u64), counted(counts.rows, "test row"))
    })
}

/// What the metrics average over, and which rows could not be ranked.
pub fn held_out(counts: HeldOutCounts) -> String {
    let (users, rows) = (counted(counts.users, "user"), counted(counts.rows, "test row"));
    format!("Means over {users} with {rows}.{}", special_rows(counts, "Counted as misses"))
}

/// The same for ratings.
pub fn rated(counts: HeldOutCounts) -> String {
    let (users, rows) = (counted(counts.users, "user"), counted(counts.rows, "test rating"));
    format!(
        "Errors over {rows} of {users}; lower is better.{}",
        special_rows(counts, "Predicted from the known biases")
    )
}

fn special_rows(counts: HeldOutCounts, fate_of_unknown: &str) -> String {
    let mut text = String::new();
    if known_title(counts).is_some() {
        let (users, items) =
            (counted(counts.unknown_user_rows, "row"), counted(counts.unknown_item_rows, "row"));
        text +=
            &format!("\n{fate_of_unknown}: {users} with an unknown user and {items} with an unknown item.");
    }
    if counts.already_seen_rows > 0 {
        text += &format!(
            "\nLeft out, because the model learnt from them: {}.",
            counted(counts.already_seen_rows, "row")
        );
    }
    text
}

pub fn histogram(bins: &[RankBin]) -> String {
    let tallest = bins.iter().map(|bin| bin.count).max().unwrap_or(0).max(1);
    let row = |bin: &RankBin| {
        let ranks = if bin.from == bin.to { bin.to.to_string() } else { format!("{}-{}", bin.from, bin.to) };
        vec![ranks, bin.count.to_string(), "#".repeat((40 * bin.count).div_ceil(tallest))]
    };
    aligned([vec!["rank".into(), "test rows".into()]].into_iter().chain(bins.iter().map(row)))
}

/// A value on one line, without JSON's punctuation.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(values) if values.iter().all(Value::is_u64) => {
            values.iter().map(plain).collect::<Vec<_>>().join(",")
        }
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => plain_fields(fields),
        other => other.to_string(),
    }
}

/// The same for an object's fields, without those that are null.
pub fn plain_fields(fields: &Map<String, Value>) -> String {
    let present = fields.iter().filter(|(_, value)| !value.is_null());
    present
        .map(|(name, value)| match value.as_object() {
            Some(inner) => format!("{name} ({})", plain_fields(inner)),
            None => format!("{} {}", name.replace('_', " "), plain(value)),
        })
        .collect::<Vec<_>>()
        .join(", ")
}
