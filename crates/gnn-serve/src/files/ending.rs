//! Whether a table's file ends where a row does.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

/// Whether its text ends with a line end. A dump that dies in a pipe to gzip leaves a valid archive of half a row, so that is
/// unpacked. Parquet has a footer, without which it cannot be read at all.
pub fn is_terminated(path: &Path) -> io::Result<bool> {
    let mut input: Box<dyn BufRead> = Box::new(BufReader::new(File::open(path)?));
    if input.fill_buf()?.starts_with(b"\x1f\x8b") {
        input = Box::new(BufReader::new(MultiGzDecoder::new(input)));
    }
    if input.fill_buf()?.starts_with(b"PAR1\x15") {
        return Ok(true);
    }
    let mut end = [0; 2];
    loop {
        let bytes = input.fill_buf()?;
        end = match *bytes {
            [] => break,
            [last] => [end[1], last],
            [.., before, last] => [before, last],
        };
        let read = bytes.len();
        input.consume(read);
    }
    // The second is UTF-16LE.
    Ok(matches!(end, [_, b'\n' | b'\r'] | [b'\n' | b'\r', 0]))
}
