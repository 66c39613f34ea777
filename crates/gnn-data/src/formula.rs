//! Keeps spreadsheets from running a CSV cell as a formula: the writer puts an apostrophe before such text
//! and the reader takes it off again.

/// Whether `text` is written with an apostrophe before it. Text that already has apostrophes before a
/// formula gets one more, so that reading is the exact inverse.
pub(crate) fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'').trim_start();
    bare.starts_with(['=', '+', '-', '@']) && !bare.parse::<f64>().is_ok_and(f64::is_finite)
}

/// The text that was written as `cell`.
#[inline]
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}
