//! The files of a table that is stored in parts, as Spark, Hive and DuckDB write it.

use std::io;
use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::{Error, Source};

/// Deeper folders are more likely a loop of links.
const MAX_DEPTH: usize = 16;
/// What Hive calls a partition whose value is missing.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Part {
    pub source: Source,
    /// A column and a value for each folder such as `date=2024-01-05`.
    pub partition: Vec<(String, String)>,
}

/// The files of a source, with those of a folder in the order of their names.
pub(super) fn parts_of(source: &Source) -> Result<Vec<Part>, Error> {
    let mut parts = Vec::new();
    for source in source.members() {
        match source.as_path().filter(|path| path.is_dir()) {
            Some(folder) => {
                let before = parts.len();
                add_folder(folder, &[], MAX_DEPTH, &mut parts)?;
                if parts.len() == before {
                    return Err(Error::in_file(source, "the folder has no files of data"));
                }
            }
            None => parts.push(Part { source: source.clone(), partition: Vec::new() }),
        }
    }
    Ok(parts)
}

fn add_folder(
    folder: &Path,
    partition: &[(String, String)],
    levels: usize,
    parts: &mut Vec<Part>,
) -> Result<(), Error> {
    let refuse = |problem| Err(Error::in_file(folder.display(), problem));
    if levels == 0 {
        return refuse("the folders are nested too deeply");
    }
    let names = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let mut names = names.map_err(|cause| Error::reading(folder.display(), cause))?;
    names.sort();
    for name in names {
        let path = folder.join(&name);
        match &*name.to_string_lossy() {
            "_delta_log" | ".hoodie" => {
                return refuse("a Delta or Hudi table keeps files of deleted rows; export it as Parquet");
            }
            "_temporary" => return refuse("the job that writes this folder has not finished"),
            name if path.is_dir() && name.contains('=') => {
                let partition = [partition, column_and_value(name).as_slice()].concat();
                add_folder(&path, &partition, levels - 1, parts)?;
            }
            name if name.starts_with(['.', '_']) => {}
            _ if path.is_dir() => add_folder(&path, partition, levels - 1, parts)?,
            _ => parts.push(Part { source: Source::path(path), partition: partition.to_vec() }),
        }
    }
    Ok(())
}

fn column_and_value(folder: &str) -> Option<(String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().trim().to_owned();
    let (column, value) = folder.split_once('=')?;
    Some((decoded(column), if value == MISSING { String::new() } else { decoded(value) }))
}
