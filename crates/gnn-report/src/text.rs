//! Numbers and users' texts, as a page shows them.

use gnn_data::one_line;
use maud::{Markup, html};

/// A longer id or title is cut.
const MOST_LETTERS: usize = 200;

/// With four decimals, unless it is a count or too large or small for them.
pub(crate) fn figure(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => "–".into(),
        size if size >= 1e9 || (size > 0.0 && size < 1e-4) => format!("{value:.2e}"),
        size if size >= 2.0 && size.fract() == 0.0 => format!("{value:.0}"),
        _ => format!("{value:.4}"),
    }
}

/// Cut to a length that a page can show, with control codes spelt out.
pub(crate) fn short(text: &str) -> String {
    match text.char_indices().nth(MOST_LETTERS) {
        Some((end, _)) => one_line(&text[..end]) + "…",
        None => one_line(text),
    }
}

/// An id, title or label, whose direction of writing does not reach its surroundings.
pub(crate) fn name(text: &str) -> Markup {
    html! { bdi { (short(text)) } }
}

/// The same for a narrow cell, where lines may also end after a `_`.
pub(crate) fn narrow_name(text: &str) -> Markup {
    html! { bdi { @for part in short(text).split_inclusive('_') { (part) @if part.ends_with('_') { wbr; } } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_texts_are_readable() {
        assert_eq!([0.5, 17.0, 3e-7, f64::NAN].map(figure), ["0.5000", "17", "3.00e-7", "–"]);
        assert_eq!(short("a\0\nb"), r"a\u{0}\nb");
        assert_eq!(short(&"é".repeat(201)), "é".repeat(200) + "…");
    }
}
