//! Signs that ids, which are taken as written, were not written as meant.

use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use crate::IdMap;
use crate::error::quoted;
use crate::table::is_number;

/// So many ids are compared, which bounds the time and memory for it.
const COMPARED: usize = 100_000;

/// A note on each kind of sign in any of these sets of ids.
pub(crate) fn id_notes(sets: &[&IdMap]) -> impl Iterator<Item = String> + use<> {
    let converted = sets.iter().flat_map(|ids| ids.iter()).find_map(|id| {
        let look = match id {
            _ if looks_converted(id) => "converted to decimals",
            // Exports for spreadsheets keep the zeros of 007 as ="007".
            _ if id.starts_with("=\"") && id.ends_with('"') => "wrapped in a formula",
            _ => return None,
        };
        Some(format!("ids such as {} look {look}, and are taken as written", quoted(id)))
    });
    converted.into_iter().chain(sets.iter().find_map(|ids| twins_note(ids)))
}

/// Whether an id looks like `12.0` or `1.2E+15`, which is what data frames and spreadsheets make of whole
/// numbers. It then no longer matches the same id in another file.
fn looks_converted(id: &str) -> bool {
    (id.ends_with(".0") || id.contains('+') && id.contains(['.', 'E', 'e'])) && is_number(id)
}

/// A note on two ids that a person would take for one.
pub(crate) fn twins_note(ids: &IdMap) -> Option<String> {
    let mut spellings = HashMap::new();
    let mut words = ids.iter().take(COMPARED).filter(|id| !id.bytes().all(|byte| byte.is_ascii_digit()));
    words.find_map(|id| {
        let bare = id.trim_end_matches('.');
        let key =
            if bare.is_ascii() { bare.to_lowercase() } else { String::from_iter(bare.nfkc()).to_lowercase() };
        let other = spellings.insert(key, id)?;
        Some(format!(
            "{} and {} differ only in case, Unicode form or a final point, and are kept apart",
            quoted(other),
            quoted(id)
        ))
    })
}
