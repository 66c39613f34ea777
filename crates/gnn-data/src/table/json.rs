//! A line of JSON as a row.

use serde_json::{Map, Value};

use crate::id_map::Strings;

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
