//! Opens a source, whatever its format: text, a workbook, Parquet or Arrow, in one file or several.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use flate2::bufread::GzDecoder;

use super::frame::Frame;
use super::parquet::ParquetFile;
use super::parts::{Part, parts_of};
use super::text::{Encoding, Text};
use super::workbook::sheet_as_text;
use crate::read::is_column_name;
use crate::{Error, Source};

const ZIP: &[u8] = b"PK\x03\x04";

/// A source whose first file is open, and whose rows are still to be read.
pub(crate) struct Input {
    pub(super) first: OpenFile,
    pub(super) later: LaterFiles,
}

pub(super) struct OpenFile {
    pub name: String,
    pub content: Content,
    /// Opens it anew, unless it is a pipe.
    pub again: Option<Box<dyn Fn() -> Result<Content, Error>>>,
    /// The columns and values that the names of its folders give.
    pub partition: Vec<(String, String)>,
}

pub(super) enum Content {
    Text(Text),
    /// A worksheet, as tab-separated text. Like text it may have titles above its header and totals below.
    Sheet(Text),
    Frame(Frame),
}

pub(super) struct LaterFiles {
    parts: std::vec::IntoIter<Part>,
    encoding: Option<Encoding>,
    remedy: &'static str,
}

impl Input {
    /// `remedy` is what to tell someone whose text is in another encoding.
    pub fn open(source: &Source, encoding: Option<Encoding>, remedy: &'static str) -> Result<Self, Error> {
        let mut later = LaterFiles { parts: parts_of(source)?.into_iter(), encoding, remedy };
        let mut first =
            later.open_next()?.ok_or_else(|| Error::in_file(source, "there is no file to read"))?;
        // Spark writes a file for each partition, even for one without rows.
        while (first.content.is_empty() || first.content.is_only_header())
            && let Some(next) = later.open_next()?
        {
            first = next;
        }
        Ok(Self { first, later })
    }

    /// The name of the first file.
    pub fn name(&self) -> &str {
        &self.first.name
    }

    /// The first lines of a text file, and nothing for any other.
    pub fn start(&self) -> &str {
        if let Content::Text(text) = &self.first.content { text.rest() } else { "" }
    }

    /// All of the first file, if it is text.
    pub fn into_text(self) -> Result<String, Error> {
        let Content::Text(mut text) = self.first.content else { return Ok(String::new()) };
        while text.extend()? {}
        Ok(text.rest().into())
    }
}

impl LaterFiles {
    pub fn open_next(&mut self) -> Result<Option<OpenFile>, Error> {
        let Some(Part { source, partition }) = self.parts.next() else { return Ok(None) };
        let (name, is_file, remedy) = (source.to_string(), source.can_be_read_again(), self.remedy);
        let encoding = self.encoding.or(source.encoding());
        let open = move || Content::open(&source, encoding, remedy);
        Ok(Some(OpenFile { name, content: open()?, again: is_file.then(|| Box::new(open) as _), partition }))
    }
}

impl Content {
    fn open(source: &Source, encoding: Option<Encoding>, remedy: &'static str) -> Result<Self, Error> {
        let unreadable = |cause| Error::reading(source, cause);
        if let Some((schema, batches)) = source.as_batches() {
            return Frame::in_memory(schema, batches).map(Self::Frame).map_err(unreadable);
        }
        let Unpacked { magic, bytes, is_compressed } = source.open().and_then(unpack).map_err(unreadable)?;
        if is_parquet(&magic) {
            let path = source.as_path().filter(|path| path.is_file() && !is_compressed);
            return ParquetFile::open(path, bytes)
                .map(Frame::of_parquet)
                .map(Self::Frame)
                .map_err(unreadable);
        }
        if magic.starts_with(ZIP) {
            let text = Box::new(Cursor::new(sheet_as_text(source, bytes)?));
            return Text::new(source.to_string(), text, &[], None, remedy).map(Self::Sheet);
        }
        match binary_format(&magic) {
            Some(problem) => Err(Error::in_file(source, problem)),
            None => Text::new(source.to_string(), bytes, &magic, encoding, remedy).map(Self::Text),
        }
    }

    fn is_only_header(&self) -> bool {
        let Self::Text(text) = self else { return false };
        let line = text.rest().trim();
        let names =
            || line.split([',', ';', '\t', '|']).filter(|name| is_column_name(name.trim_matches('"')));
        !line.contains(['\n', '\r']) && names().count() >= 2
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) | Self::Sheet(text) => text.rest().is_empty(),
            Self::Frame(frame) => frame.first_rows.is_empty(),
        }
    }
}

/// A dump that dies in a pipe to gzip leaves a valid archive of half a row, so that is unpacked. Parquet and workbooks have
/// their index at the end, without which they cannot be read at all.
pub(crate) fn ends_with_whole_row(file: Box<dyn Read>) -> io::Result<bool> {
    let Unpacked { magic, mut bytes, .. } = unpack(file)?;
    if is_parquet(&magic) || magic.starts_with(ZIP) {
        return Ok(true);
    }
    let (mut end, mut buffer) = ([0; 2], vec![0; 1 << 16]);
    loop {
        let read = bytes.read(&mut buffer)?;
        end = match buffer[..read] {
            // The second is UTF-16LE.
            [] => return Ok(matches!(end, [_, b'\n' | b'\r'] | [b'\n' | b'\r', 0])),
            [last] => [end[1], last],
            [.., before, last] => [before, last],
        };
    }
}

/// A Thrift field follows the mark, which no text does.
fn is_parquet(magic: &[u8]) -> bool {
    matches!(magic, [b'P', b'A', b'R', b'1', 0x10..=0x1f, ..])
}

struct Unpacked {
    magic: Vec<u8>,
    bytes: Box<dyn Read>,
    is_compressed: bool,
}

fn unpack(file: Box<dyn Read>) -> io::Result<Unpacked> {
    let (mut magic, mut bytes) = peek(file)?;
    let is_compressed = magic.starts_with(b"\x1f\x8b");
    if is_compressed {
        (magic, bytes) = peek(Box::new(Gunzip::new(bytes)))?;
    }
    Ok(Unpacked { magic, bytes, is_compressed })
}

/// The first bytes of a stream, and the whole stream.
fn peek(mut input: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut first = Vec::new();
    input.by_ref().take(16).read_to_end(&mut first)?;
    Ok((first.clone(), Box::new(Cursor::new(first).chain(input))))
}

/// Unpacks one gzip member after another. Unlike flate2's own reader for that, it passes over the zeros that pad a block, as gzip does.
struct Gunzip(GzDecoder<BufReader<Box<dyn Read>>>);

impl Gunzip {
    fn new(input: Box<dyn Read>) -> Self {
        Self(GzDecoder::new(BufReader::with_capacity(1 << 16, input)))
    }

    fn has_another_member(&mut self) -> io::Result<bool> {
        loop {
            let bytes = self.0.get_mut().fill_buf()?;
            match bytes.iter().take_while(|&&byte| byte == 0).count() {
                0 => return Ok(!bytes.is_empty()),
                zeros => self.0.get_mut().consume(zeros),
            }
        }
    }
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.0.read(buffer).map_err(|cause| match cause.kind() {
                ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                    io::Error::other(format!(
                        "the gzip data is cut short or damaged ({cause}); copy the file again"
                    ))
                }
                _ => cause,
            })?;
            if read > 0 || buffer.is_empty() || !self.has_another_member()? {
                return Ok(read);
            }
            let rest =
                std::mem::replace(self.0.get_mut(), BufReader::with_capacity(0, Box::new(io::empty())));
            self.0 = GzDecoder::new(rest);
        }
    }
}

fn binary_format(magic: &[u8]) -> Option<&'static str> {
    Some(match magic {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            "this Excel workbook is of the old kind or has a password; save it as .xlsx or CSV"
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..] => "only gzip compression is read; unpack the file first",
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => "this is a model file; give a table of text here",
        _ if magic.starts_with(b"\x93NUMPY") => "this is a NumPy array; give a table of text or Parquet here",
        _ if magic.starts_with(b"SQLite format 3") => "this is a database; export the table as CSV",
        _ => return None,
    })
}
