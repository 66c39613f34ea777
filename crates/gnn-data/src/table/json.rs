//! A line of JSON as a row.

use std::collections::BTreeMap;

use foldhash::HashSet;
use gnn_kernels::map_parts;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::pieces::{STRETCH_BYTES, parts};
use super::scan::Extent;
use super::text::Text;
use crate::error::quoted;
use crate::id_map::Strings;
use crate::read::{are_rivals, tells_likes};

/// Every row has a field for each key, so objects that keep inventing keys must not add more.
const MOST_KEYS: usize = 1000;

/// Splits lines of JSON into the values of some keys.
pub(super) struct JsonScanner {
    pub keys: Vec<String>,
    /// Whether any other key is refused if it [tells likes](tells_likes).
    pub guards_likes: bool,
}

impl JsonScanner {
    /// Puts the values of the object at the start of `text` into `fields`. Fails with what is wrong with it.
    pub fn scan(&self, text: &str, fields: &mut Strings) -> Result<Extent, String> {
        let line = &text[..memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())];
        let object = if line.trim().is_empty() {
            Map::new()
        } else {
            parse_object(line).ok_or_else(|| format!("{} is not a JSON object", quoted(line)))?
        };
        // Such a number has been rounded, and as an id it could merge with its neighbours.
        let is_rounded =
            |value: &Value| value.is_f64() && value.as_f64().is_some_and(|number| number.abs() > 9e18);
        if let Some((key, _)) = object.iter().find(|(_, value)| is_rounded(value)) {
            return Err(format!("the number under {} exceeds 64 bits; put it in quotes", quoted(key)));
        }
        let is_missed = |(key, value): &(&String, &Value)| {
            !self.keys.contains(key) && tells_likes(key, value.as_str().into_iter())
        };
        if let Some((key, _)) = object.iter().take_while(|_| self.guards_likes).find(is_missed) {
            let problem = "first appears here, which is too late for a pipe; give a file";
            return Err(format!("the key {} {problem}", quoted(key)));
        }
        json_fields(&object, &self.keys, fields);
        let line_end = if text[line.len()..].starts_with("\r\n") { 2 } else { 1 };
        Ok(Extent { bytes: text.len().min(line.len() + line_end), lines: 1 })
    }
}

/// Adds the keys that only later objects have, since many programs leave out those of nulls. Faults are left to the reader of the rows.
pub(super) fn add_later_keys(mut text: Text, keys: &mut Vec<String>) {
    let (first, mut known) = (keys.len(), HashSet::from_iter(keys.iter().cloned()));
    while keys.len() < MOST_KEYS && (!text.rest().is_empty() || text.extend().unwrap_or(false)) {
        let found = text.with_stretch(STRETCH_BYTES, |rest| {
            map_parts(parts(rest), |part| unknown_keys(&rest[part], &known))
        });
        keys.extend(
            found.into_iter().flatten().filter(|key| known.len() < MOST_KEYS && known.insert(key.clone())),
        );
        text.consume(text.rest().len(), 0);
    }
    // A key that the first rows lack must not displace one that they have.
    let later = keys.split_off(first);
    keys.extend(Vec::from_iter(later.into_iter().filter(|key| !keys.iter().any(|own| are_rivals(own, key)))));
}

/// The keys in some lines that are not `known`, in order and as often as they occur.
fn unknown_keys(lines: &str, known: &HashSet<String>) -> Vec<String> {
    let may_have_one = |line: &&str| {
        let quick = serde_json::from_str::<BTreeMap<&str, IgnoredAny>>(line);
        !quick.is_ok_and(|object| object.keys().all(|&key| known.contains(key)))
    };
    let objects =
        lines.lines().filter(may_have_one).flat_map(|line| line.split('\r')).filter_map(parse_object);
    objects.flatten().map(|(key, _)| key).filter(|key| !known.contains(key)).collect()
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
