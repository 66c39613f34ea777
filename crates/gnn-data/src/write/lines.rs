use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use super::existing::{Existing, records};
use crate::error::one_line;
use crate::vectors::holds_vectors;
use crate::{AtomicFile, Error};

/// Writes lines of tab-separated ids that differ in length, such as walks, to a file or else to standard output.
///
/// Each block is some lines made by [`push_id_line`]. They replace only an empty file or other walks.
pub fn write_id_lines(path: Option<&Path>, blocks: impl Iterator<Item = String>) -> Result<(), Error> {
    let mut blocks = blocks.peekable();
    if let Some(path) = path {
        let first = blocks.peek().map_or("", String::as_str);
        Existing::require(path, "file of walks", |file| holds_walks(file, first))?;
    }
    let mut copy = |out: &mut dyn Write| {
        blocks.try_for_each(|block| out.write_all(block.as_bytes())).and_then(|()| out.flush())
    };
    let Some(path) = path else {
        return copy(&mut io::stdout()).map_err(|cause| Error::writing("standard output", cause));
    };
    let name = path.to_string_lossy().to_lowercase();
    if name.ends_with(".gz") {
        let compress = |file: &mut AtomicFile| {
            let mut encoder = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
            copy(&mut encoder).and_then(|()| encoder.try_finish())
        };
        return AtomicFile::fill(path, compress)?.commit();
    }
    if [".csv", ".jsonl", ".json", ".parquet", ".npy"].iter().any(|ending| name.ends_with(ending)) {
        return Err(Error::Invalid(format!(
            "{} would hold tab-separated text; end its name in .tsv or .txt",
            one_line(&name)
        )));
    }
    AtomicFile::fill(path, |file| copy(file))?.commit()
}

/// Walks have no header to know them by. They begin as the new ones do, or else their ids move between the columns,
/// which a table's header and last column do not. Pairs are more likely a graph's edges.
fn holds_walks(file: &Existing, new: &str) -> bool {
    let Some(old) = file.text() else { return false };
    if (!new.is_empty() && old.starts_with(new)) || new.starts_with(&old) {
        return true;
    }
    let lines = Vec::from_iter(records(&old, b'\t'));
    // For each id, its first column and whether it has another.
    let mut places = HashMap::new();
    for (column, id) in lines.iter().flat_map(|line| line.iter().enumerate()) {
        let (first, moves) = places.entry(id).or_insert((column, false));
        *moves |= *first != column;
    }
    let moves = |id: &String| places[id].1;
    let longest = lines.iter().map(Vec::len).max().unwrap_or(0);
    let new_lines = Vec::from_iter(records(new, b'\t'));
    let is_as_long = new_lines.iter().map(Vec::len).max() == Some(longest);
    let Some(first) = lines.iter().find(|line| line.len() > 1) else { return false };
    // In a few walks on a large graph, no id may stand twice.
    if is_as_long && longest > 4 && new_lines[0][0] == first[0] {
        return true;
    }
    // A narrow table of numbers, such as ratings, looks much like short walks, but does not follow this graph's edges.
    let follows_edges = || {
        let known = HashSet::<_>::from_iter(new_lines.iter().flat_map(|line| line.windows(2)));
        lines.iter().flat_map(|line| line.windows(2)).take(8).all(|step| known.contains(step))
    };
    (longest > 4 || is_as_long || (longest > 2 && follows_edges()))
        && first.iter().any(moves)
        && lines.iter().filter(|line| line.len() > 1).filter_map(|line| line.last()).any(moves)
        && !holds_vectors(file)
}

/// Appends a line of ids. One that holds a tab or a line break, or starts with a quote, is put in quotes.
pub fn push_id_line<'a>(text: &mut String, ids: impl IntoIterator<Item = &'a str>) {
    for (at, id) in ids.into_iter().enumerate() {
        if at > 0 {
            text.push('\t');
        }
        if matches!(id.as_bytes(), [b'"', ..]) || id.bytes().any(|byte| matches!(byte, b'\t' | b'\n' | b'\r'))
        {
            text.extend(["\"", &id.replace('"', "\"\""), "\""]);
        } else {
            text.push_str(id);
        }
    }
    text.push('\n');
}
