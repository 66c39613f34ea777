//! Signs that ids, which are taken as written, were not written as meant.

use foldhash::{HashMap, HashMapExt};
use gnn_graph::Pattern;
use unicode_normalization::UnicodeNormalization;

use super::names::{Role, plain};
use crate::IdMap;
use crate::error::quoted;
use crate::id_map::canonical;
use crate::table::{Header, NULLS, ROW_COUNTERS, Sample, is_key, is_number};

/// So many ids are compared, which bounds the time and memory for it.
const COMPARED: usize = 100_000;

/// A note on each kind of sign in any of these sets of ids.
pub(crate) fn id_notes(sets: &[&IdMap]) -> impl Iterator<Item = String> + use<> {
    let suspects = sets.iter().filter(|ids| ids.joined().contains("E+"));
    let rounded = suspects.flat_map(|ids| ids.iter()).find(|id| looks_rounded(id));
    let notes = [
        rounded.map(|id| {
            format!("ids such as {} look rounded by a spreadsheet, which may have merged some", quoted(id))
        }),
        sets.iter().find_map(|ids| twins_note(ids)),
    ];
    notes.into_iter().flatten()
}

/// A note on an id that programs write for a missing value.
pub(crate) fn null_note(ids: &IdMap, noun: &str, remedy: &str) -> Option<String> {
    let nulls = [&NULLS[..], &["nan", "NaN", "<NA>", "undefined"]].concat();
    let longest = nulls.iter().map(|null| null.len()).max()?;
    let words = ids
        .iter()
        .map(canonical)
        .filter(|id| id.len() <= longest && !id.ends_with(|last: char| last.is_ascii_digit()));
    let null = nulls[words.filter_map(|id| nulls.iter().position(|&null| id == null)).min()?];
    Some(format!("{} is taken as one {noun}; if it means unknown, {remedy}", quoted(null)))
}

/// A note on a user with so many more items than any other that it probably stands for many people, as `0` or `Guest` may.
pub(super) fn crowd_note(users: &IdMap, liked: &Pattern) -> Option<String> {
    let items_of = |&user: &usize| liked.span(user).len();
    let first = (0..liked.rows()).max_by_key(items_of).filter(|_| liked.rows() >= 100)?;
    let (most, others) = (items_of(&first), (0..liked.rows()).filter(|&user| user != first));
    (most > 5 * others.map(|user| items_of(&user)).max()? && 50 * most > liked.entries()).then(|| {
        let user = quoted(users.id(first as u32));
        format!(
            "the user {user} has far more items than any other; if it means unknown, name it with `guest`"
        )
    })
}

/// The first of the `new` ids that is missing among the `old` ones, but for its case or its leading zeros, and that old id. `None`
/// unless most of the missing ones are so.
pub fn respelt<'a>(new: &'a IdMap, old: &'a IdMap) -> Option<[&'a str; 2]> {
    let key = |id: &str| id.trim_start_matches('0').to_lowercase();
    let missing = Vec::from_iter(new.iter().filter(|id| old.index(id).is_none()).take(1000));
    let wanted = HashMap::from_iter(missing.iter().map(|&id| (key(id), id)));
    let old = old.iter().take_while(|_| !wanted.is_empty());
    let twins = Vec::from_iter(old.filter_map(|id| Some([*wanted.get(&key(id))?, id])));
    twins.first().copied().filter(|_| 2 * twins.len() > missing.len())
}

/// A note if the column taken for the nodes only counts the rows, and another could hold them. `setting` lists the columns.
pub(crate) fn row_key_note(header: &Header, rows: &[Sample], taken: usize, setting: &str) -> Option<String> {
    let names = header.names.as_ref()?;
    let counts_from =
        |first: usize| rows.iter().zip(first..).all(|(row, at)| row.fields.get(taken).parse() == Ok(at));
    let is_likely = |&column: &usize| {
        let name = &names[column];
        if ROW_COUNTERS.contains(&&*names[taken]) {
            return column == taken + 1;
        }
        let names_id = ["_id", " id", "Id", "ID"].iter().any(|ending| name.ends_with(ending));
        plain(&names[taken]) == "id" && column != taken && (names_id || Role::User.rank(name) == Some(0))
    };
    let rival = (0..names.len()).filter(is_likely).find(|&column| is_key(rows, column))?;
    let (from, to, skipped) = (taken + 1, rival + 1, "_,".repeat(rival));
    (counts_from(0) || counts_from(1)).then(|| {
        format!(
            "the ids were taken from column {from}, which counts the rows; if they are in column {to}, pass {setting} {skipped}node"
        )
    })
}

/// Whether an id looks like `1.23457E+15`, which is what a spreadsheet makes of a long number.
fn looks_rounded(id: &str) -> bool {
    id.contains("E+") && id.contains('.') && is_number(id)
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
