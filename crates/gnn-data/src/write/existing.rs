//! A file is replaced only by one of its own kind.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::Error;

/// How much of a file is looked at.
const START_BYTES: u64 = 1 << 20;

/// A file that an output would replace.
#[derive(Debug)]
pub struct Existing<'a> {
    path: &'a Path,
    start: Vec<u8>,
}

impl<'a> Existing<'a> {
    /// Fails if `path` is a regular file that is neither empty nor a `kind`, such as "model".
    pub fn require(path: &'a Path, kind: &str, is_one: impl FnOnce(&Self) -> bool) -> Result<(), Error> {
        if !Self::is_at(path) {
            return Ok(());
        }
        let mut start = Vec::new();
        let problem = match File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)) {
            Ok(_) if is_one(&Self { path, start }) => return Ok(()),
            Ok(_) => format!("it exists and is no {kind}"),
            Err(cause) => format!("it exists and may be no {kind} ({cause})"),
        };
        let advice = format!("{problem}; choose another name, or remove it first");
        Err(Error::writing(path.display(), io::Error::new(ErrorKind::AlreadyExists, advice)))
    }

    /// Whether writing to `path` would replace anything.
    pub fn is_at(path: &Path) -> bool {
        !super::atomic::is_stream(path) && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
    }

    /// Its first bytes.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// Its first lines, unzipped if need be; `None` unless it is text.
    pub fn text(&self) -> Option<String> {
        let mut bytes = Vec::new();
        if self.start.starts_with(&[0x1f, 0x8b]) {
            MultiGzDecoder::new(self.open()?).take(START_BYTES).read_to_end(&mut bytes).ok()?;
        } else {
            bytes.clone_from(&self.start);
        }
        if bytes.len() as u64 == START_BYTES {
            bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(bytes.len(), |end| end + 1));
        }
        // An archive starts with a length of 64 bits. Further on, an id may hold any character.
        let is_binary = bytes.iter().take(8).any(|&byte| byte == 0);
        (!is_binary).then(|| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
    }

    /// The names of its columns, if it is a Parquet file.
    pub(crate) fn parquet_columns(&self) -> Option<Vec<String>> {
        use parquet::file::reader::{FileReader, SerializedFileReader};
        let file = self.open().filter(|_| self.start.starts_with(b"PAR1"))?;
        // The parquet crate meets some kinds of damage with an assertion.
        let reader = std::panic::catch_unwind(|| SerializedFileReader::new(file).ok()).ok()??;
        let fields = reader.metadata().file_metadata().schema().get_fields();
        Some(fields.iter().map(|field| field.name().into()).collect())
    }

    /// Its header, if it is a NumPy file.
    pub(crate) fn numpy_header(&self) -> Option<npyz::NpyHeader> {
        npyz::NpyHeader::from_reader(self.start()).ok()
    }

    fn open(&self) -> Option<File> {
        File::open(self.path).ok()
    }
}

/// The fields of each record of a text that gnn may have written.
pub(crate) fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Vec<String>> {
    use csv_core::ReadFieldResult::{End, Field, InputEmpty, OutputFull};
    let mut reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let (mut rest, mut buffer) = (text.as_bytes(), vec![0; text.len() + 1]);
    std::iter::from_fn(move || {
        let (mut fields, mut filled) = (Vec::new(), 0);
        loop {
            let (result, read, written) = reader.read_field(rest, &mut buffer[filled..]);
            (rest, filled) = (&rest[read..], filled + written);
            match result {
                InputEmpty => {}
                OutputFull | End => return None,
                Field { record_end } => {
                    fields.push(String::from_utf8_lossy(&buffer[..std::mem::take(&mut filled)]).into());
                    if record_end {
                        return Some(fields);
                    }
                }
            }
        }
    })
}
