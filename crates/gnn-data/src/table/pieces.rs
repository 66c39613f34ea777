//! Scans a stretch of text ahead of its reader, in pieces side by side.
//!
//! A piece starts at a line and goes on while its rows are plain, which the reader decides. Other rows are left to be read one at a
//! time. A piece counts only if the reader arrives exactly at its start, so a line end within quotes does no harm.

use std::collections::VecDeque;

use gnn_kernels::map_parts;

use super::layout::is_filler;
use super::scan::Scanner;
use super::text::Text;
use crate::Error;
use crate::id_map::Strings;

const PIECE_BYTES: usize = 1 << 16;
const PIECES: usize = 32;

/// What a reader has made of the pieces that it has not reached yet.
#[derive(Default)]
pub(crate) struct Pieces<T> {
    /// The number of the file that they are from.
    file: usize,
    waiting: VecDeque<Piece<T>>,
    /// The offset at which the last stretch ended.
    end: u64,
}

struct Piece<T> {
    offset: u64,
    bytes: usize,
    lines: u64,
    rows: T,
}

impl<T: Default + Send> Pieces<T> {
    /// The piece that starts where the `text` stands, which then moves past it. `take` adds a row to a piece, or says that it is not
    /// plain.
    #[inline]
    pub(super) fn next(
        &mut self,
        file: usize,
        text: &mut Text,
        scanner: &Scanner,
        take: impl Fn(&Strings, &mut T) -> bool + Sync,
    ) -> Result<Option<T>, Error> {
        if file != self.file || text.offset >= self.end {
            while text.rest().len() < PIECES * PIECE_BYTES && text.extend()? {}
            let (rest, offset) = (text.rest(), text.offset);
            let pieces = map_parts(cut(rest), |span| Piece::scan(rest, offset, span, scanner, &take));
            *self = Self { file, waiting: pieces.into(), end: offset + rest.len() as u64 };
        }
        while let Some(piece) = self.waiting.pop_front_if(|piece| piece.offset <= text.offset) {
            if piece.offset == text.offset && piece.lines > 0 {
                text.consume(piece.bytes, piece.lines);
                return Ok(Some(piece.rows));
            }
        }
        Ok(None)
    }
}

/// The start and the end of each piece.
fn cut(text: &str) -> Vec<(usize, usize)> {
    let end = |start: usize| {
        let after = text.as_bytes().get(start + PIECE_BYTES..).unwrap_or_default();
        memchr::memchr(b'\n', after).map_or(text.len(), |at| start + PIECE_BYTES + at + 1)
    };
    let next = |&(_, start): &(usize, usize)| (start < text.len()).then(|| (start, end(start)));
    std::iter::successors(next(&(0, 0)), next).collect()
}

impl<T: Default> Piece<T> {
    /// Of some lines in a `text` that has this `offset`.
    fn scan(
        text: &str,
        offset: u64,
        (start, end): (usize, usize),
        scanner: &Scanner,
        take: impl Fn(&Strings, &mut T) -> bool,
    ) -> Self {
        let mut piece = Self { offset: offset + start as u64, bytes: 0, lines: 0, rows: T::default() };
        let mut fields = Strings::default();
        while start + piece.bytes < end
            && let Ok(extent) = scanner.scan(&text[start + piece.bytes..], &mut fields)
            && extent.lines == 1
            && (is_filler(&fields) || take(&fields, &mut piece.rows))
        {
            piece.bytes += extent.bytes;
            piece.lines += 1;
        }
        piece
    }
}
