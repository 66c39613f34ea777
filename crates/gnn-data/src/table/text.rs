//! Bytes as lines of valid text.

use std::io::{self, Read};
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;
use crate::error::quoted;

const CHUNK_BYTES: u64 = 1 << 18;
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;

/// A text encoding, parsed from a label such as `utf-8`, `latin1`, `windows-1251`, `shift_jis` or `utf-16le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self, Error> {
        // Python spells some labels with other punctuation: latin-1, utf_8.
        [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")]
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
            .map(Self)
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "{} is not a known encoding; examples are utf-8, latin1, windows-1251, shift_jis and utf-16le",
                    quoted(label)
                ))
            })
    }
}

impl std::fmt::Display for Encoding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.0.name())
    }
}

/// A source as a moving window of whole, valid lines.
pub(super) struct Text {
    pub name: String,
    chunks: Chunks,
    window: String,
    consumed: usize,
    /// The number of the line at the start of [`Self::rest`].
    pub line: u64,
    /// The bytes of text before it.
    pub offset: u64,
}

/// Reads and checks the lines after the window.
struct Chunks {
    input: Box<dyn Read>,
    /// Whether a decoder runs, which marks invalid bytes with the replacement character.
    transcoded: bool,
    /// What to tell someone whose file is in another encoding.
    encoding_remedy: &'static str,
    lines: String,
    /// Bytes after the last line end.
    partial_line: Vec<u8>,
    ended: bool,
    /// What went wrong after those lines, which is told once they have been read.
    failure: Option<Failure>,
}

enum Failure {
    Unreadable(io::Error),
    /// After so many more lines.
    Invalid(u64, String),
}

impl Text {
    /// `start` has the first bytes of `input`, and `remedy` what to tell someone whose file is in another encoding.
    pub fn new(
        name: String,
        input: Box<dyn Read>,
        start: &[u8],
        encoding: Option<Encoding>,
        remedy: &'static str,
    ) -> Result<Self, Error> {
        let encoding = encoding.map(|encoding| encoding.0).filter(|&encoding| encoding != encoding_rs::UTF_8);
        let marked = encoding_rs::Encoding::for_bom(start).map(|(encoding, _)| encoding);
        let input = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(input);
        let chunks = Chunks {
            input: Box::new(input),
            transcoded: marked.or(encoding).is_some_and(|encoding| encoding != encoding_rs::UTF_8),
            encoding_remedy: remedy,
            lines: String::new(),
            partial_line: Vec::new(),
            ended: false,
            failure: None,
        };
        let mut text = Self { name, chunks, window: String::new(), consumed: 0, line: 1, offset: 0 };
        while text.rest().trim().is_empty() {
            text.skip(text.rest().len());
            if !text.extend()? {
                break;
            }
        }
        Ok(text)
    }

    /// The lines that are at hand and not yet consumed.
    #[inline]
    pub fn rest(&self) -> &str {
        &self.window[self.consumed..]
    }

    #[inline]
    pub fn consume(&mut self, bytes: usize, lines: u64) {
        self.consumed += bytes;
        self.offset += bytes as u64;
        self.line += lines;
    }

    /// Consumes bytes whose lines have not been counted.
    pub fn skip(&mut self, bytes: usize) {
        self.consume(bytes, count_lines(&self.rest().as_bytes()[..bytes]));
    }

    /// Adds lines to [`Self::rest`]. False once there are no more.
    pub fn extend(&mut self) -> Result<bool, Error> {
        self.chunks.read(1);
        if self.take_lines() {
            return Ok(true);
        }
        match self.chunks.failure.take() {
            None => Ok(false),
            Some(Failure::Unreadable(cause)) => Err(Error::reading(&self.name, cause)),
            Some(Failure::Invalid(lines, problem)) => {
                let line = self.line + count_lines(self.rest().as_bytes()) + lines;
                Err(Error::at_line(&self.name, line, problem))
            }
        }
    }

    /// What `work` makes of [`Self::rest`], once that has about so many `bytes` or all that are left. As many are read meanwhile.
    pub fn with_stretch<T: Send>(&mut self, bytes: usize, work: impl FnOnce(&str) -> T + Send) -> T {
        if self.rest().len() < bytes / 2 {
            self.chunks.read(bytes);
            self.take_lines();
        }
        let (rest, mut result) = (&self.window[self.consumed..], None);
        if self.chunks.ended || rayon::current_num_threads() == 1 {
            return work(rest);
        }
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| result = Some(work(rest)));
            self.chunks.read(bytes);
        });
        result.expect("the scope waits for its task")
    }

    /// Moves the window on over the lines that have been read, if there are any.
    fn take_lines(&mut self) -> bool {
        self.window.drain(..std::mem::take(&mut self.consumed));
        let (lines, old) = (&mut self.chunks.lines, self.window.len());
        if old == 0 {
            std::mem::swap(&mut self.window, lines);
        } else {
            self.window.push_str(lines);
            lines.clear();
        }
        self.window.len() > old
    }
}

impl Chunks {
    /// Until it has so many bytes of lines, or has ended or failed.
    fn read(&mut self, bytes: usize) {
        while self.lines.len() < bytes && !self.ended {
            self.failure = self.read_chunk().err();
            self.ended |= self.failure.is_some();
        }
    }

    fn read_chunk(&mut self) -> Result<(), Failure> {
        let old = self.partial_line.len();
        let read = self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.partial_line);
        self.ended = (read.map_err(Failure::Unreadable)? as u64) < CHUNK_BYTES;
        let (bytes, remedy) = (self.partial_line.as_slice(), self.encoding_remedy);
        let invalid = |at: usize, problem: String| Err(Failure::Invalid(count_lines(&bytes[..at]), problem));
        if let Some(at) = memchr::memchr(0, &bytes[old..]) {
            let problem = "has a NUL byte, so it is binary, damaged or UTF-16 without a byte-order mark";
            return invalid(old + at, format!("{problem}; {remedy}"));
        }
        // A carriage return at the very end may be half of a line end.
        let searched = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        if memchr::memchr2(b'\n', b'\r', searched).unwrap_or(searched.len()) > MAX_LINE_BYTES {
            return invalid(0, format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20));
        }
        let last_line_end = memchr::memrchr2(b'\n', b'\r', searched).map_or(0, |at| at + 1);
        let whole = if self.ended { bytes.len() } else { last_line_end };
        let invalid_at = match str::from_utf8(&bytes[..whole]) {
            Ok(lines) => match self.transcoded.then(|| lines.find(char::REPLACEMENT_CHARACTER)).flatten() {
                Some(at) => at,
                None => {
                    self.lines.push_str(lines);
                    self.partial_line.drain(..whole);
                    return Ok(());
                }
            },
            Err(error) => error.valid_up_to(),
        };
        let expected = if self.transcoded { "in the stated encoding" } else { "UTF-8" };
        invalid(invalid_at, format!("the text is not valid {expected}; {remedy}"))
    }
}

/// The number of line ends: LF, CR LF or CR.
pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let ends_line = |&at: &usize| !bytes[at..].starts_with(b"\r\n");
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line).count() as u64
}
