//! A line of JSON as a row.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::text::Text;
use crate::id_map::Strings;
use crate::read::are_rivals;

/// Every row has a field for each key, so objects that keep inventing keys must not add more.
const MOST_KEYS: usize = 1000;

/// Adds the keys that only later objects have, since many programs leave out those of nulls. Faults are left to the reader of the rows.
pub(super) fn add_later_keys(mut text: Text, keys: &mut Vec<String>) {
    let (first, mut known) = (keys.len(), HashSet::from_iter(keys.iter().cloned()));
    while keys.len() < MOST_KEYS && (!text.rest().is_empty() || text.extend().unwrap_or(false)) {
        for line in text.rest().lines() {
            let quick = serde_json::from_str::<BTreeMap<&str, IgnoredAny>>(line);
            if !quick.is_ok_and(|object| object.keys().all(|&key| known.contains(key))) {
                let own = line.split('\r').filter_map(parse_object).flatten().map(|(key, _)| key);
                keys.extend(own.filter(|key| known.len() < MOST_KEYS && known.insert(key.clone())));
            }
        }
        text.consume(text.rest().len(), 0);
    }
    // A key that the first rows lack must not displace one that they have.
    let later = keys.split_off(first);
    keys.extend(Vec::from_iter(later.into_iter().filter(|key| !keys.iter().any(|own| are_rivals(own, key)))));
}

/// The object on a line. Python writes `NaN` and `Infinity`, which JSON lacks; they count as null.
pub(super) fn parse_object(line: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&without_python_numbers(line))).ok()
}

fn without_python_numbers(line: &str) -> String {
    let (mut is_inside, mut json) = (false, String::new());
    for piece in line.split_inclusive('"') {
        if is_inside {
            let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
            is_inside = backslashes % 2 == 1;
            json.push_str(piece);
        } else {
            is_inside = true;
            json.push_str(
                &piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null"),
            );
        }
    }
    json
}

/// An object's values as text, in the order of `keys`.
pub(super) fn json_fields(object: &Map<String, Value>, keys: &[String], fields: &mut Strings) {
    fields.clear();
    for key in keys {
        match object.get(key) {
            None | Some(Value::Null) => fields.push(""),
            Some(Value::String(text)) => fields.push(text.trim()),
            Some(other) => fields.push(&other.to_string()),
        }
    }
}
