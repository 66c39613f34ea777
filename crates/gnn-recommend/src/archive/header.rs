//! Reads an archive's header alone, since its tensors may not fit beside a running job.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Envelope, Format, HEADER_KEY, contents, starts_like_archive};

#[derive(Deserialize)]
struct Index {
    #[serde(rename = "__metadata__")]
    metadata: HashMap<String, String>,
}

/// The header that [`Archive::open`](super::Archive::open) gives; `None` unless the file is a whole archive of this format.
pub fn header_of<H: DeserializeOwned>(path: &Path, format: Format) -> Option<H> {
    let (file, _) = contents::open(path).ok().filter(|(_, start)| starts_like_archive(start))?;
    let mut file = BufReader::with_capacity(1 << 16, file);
    file.seek(SeekFrom::Start(8)).ok()?;
    let index = Index::deserialize(&mut serde_json::Deserializer::from_reader(&mut file)).ok()?;
    let found: Envelope<H> = serde_json::from_str(index.metadata.get(HEADER_KEY)?).ok()?;
    (format.check(&found).is_ok() && checksum_holds(file).ok()?).then_some(found.header)
}

fn checksum_holds(mut file: BufReader<File>) -> io::Result<bool> {
    let (length, mut stored) = (file.seek(SeekFrom::End(-4))?, [0; 4]);
    file.read_exact(&mut stored)?;
    file.rewind()?;
    let (mut contents, mut checksum) = (file.take(length), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = contents.fill_buf()? {
        checksum.update(bytes);
        let read = bytes.len();
        contents.consume(read);
    }
    Ok(checksum.finalize().to_le_bytes() == stored)
}
