//! A list in one cell, as JSON, Python, NumPy or a database prints it.

use super::header::is_number;
use crate::id_map::Strings;

/// What those print for a missing element.
const GAPS: [&str; 5] = ["null", "None", "nan", "NaN", "NULL"];

/// The elements of `["a", "b"]`, `['a' 'b']` or `[1, 2]`. An id such as `[REC]` is no list.
#[inline]
pub(crate) fn elements(cell: &str) -> Option<Strings> {
    parse(cell.strip_prefix('[')?.strip_suffix(']')?, false)
}

/// The same, or those of `[a, b]` or `{a,b}`. Only a column full of such cells shows that they are lists.
pub(crate) fn bare_elements(cell: &str) -> Option<Strings> {
    let inside = |open, close| cell.strip_prefix(open)?.strip_suffix(close);
    elements(cell).or_else(|| parse(inside('[', ']').or(inside('{', '}'))?, true))
}

fn parse(inside: &str, has_words: bool) -> Option<Strings> {
    let is_between = |letter: char| letter == ',' || (!has_words && letter.is_ascii_whitespace());
    let mut elements = Strings::default();
    let mut rest = inside.trim_ascii();
    while !rest.is_empty() {
        let after = if rest.starts_with(['"', '\'']) {
            let (text, after) = quoted(rest)?;
            elements.push(text.trim());
            after
        } else {
            let (word, after) = rest.split_at(rest.find(is_between).unwrap_or(rest.len()));
            match word.trim_ascii() {
                word if GAPS.contains(&word) => elements.push(""),
                word if has_words || is_number(word) => elements.push(word),
                _ => return None,
            }
            after
        };
        if !after.is_empty() && !after.starts_with(is_between) {
            return None;
        }
        rest = after.trim_ascii_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    }
    Some(elements)
}

/// The string at the start of `text`, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (quote, mut is_escaped) = (text.as_bytes()[0], false);
    let length = text.bytes().skip(1).position(|byte| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })?;
    let (literal, after) = text.split_at(length + 2);
    let as_python = || literal[1..=length].replace("\\'", "'").replace("\\\\", "\\");
    Some((serde_json::from_str(literal).unwrap_or_else(|_| as_python()), after))
}
