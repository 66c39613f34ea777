use std::io::{self, Write};
use std::path::Path;

use crate::error::one_line;
use crate::{AtomicFile, Error};

/// Writes lines of tab-separated ids that differ in length, such as walks, to a file or else to standard output.
///
/// Each block is some lines made by [`push_id_line`].
pub fn write_id_lines(path: Option<&Path>, mut blocks: impl Iterator<Item = String>) -> Result<(), Error> {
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

/// Appends a line of ids. One that holds a tab or a line break, or starts with a quote, is put in quotes.
pub fn push_id_line<'a>(text: &mut String, ids: impl IntoIterator<Item = &'a str>) {
    for (at, id) in ids.into_iter().enumerate() {
        if at > 0 {
            text.push('\t');
        }
        if id.starts_with('"') || id.bytes().any(|byte| matches!(byte, b'\t' | b'\n' | b'\r')) {
            text.extend(["\"", &id.replace('"', "\"\""), "\""]);
        } else {
            text.push_str(id);
        }
    }
    text.push('\n');
}
