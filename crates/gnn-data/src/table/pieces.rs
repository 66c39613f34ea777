//! Scans a stretch of text ahead of its reader, in parts side by side.
//!
//! A piece is a run of plain rows, and the reader decides which those are. Other rows are left to be read one at a time. A piece counts
//! only if the reader arrives exactly at its start, so a part that begins within quotes does no harm.

use std::collections::VecDeque;
use std::ops::Range;

use gnn_kernels::map_parts;

use super::layout::is_filler;
use super::scan::Extent;
use super::text::Text;
use crate::id_map::Strings;

const PART_BYTES: usize = 1 << 16;
pub(super) const STRETCH_BYTES: usize = 32 * PART_BYTES;
/// Pieces with fewer rows on average cost more than they save.
const LEAST_ROWS: u64 = 32;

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
    /// Whether there may be a [next](Self::next) one where the `text` of this file stands.
    #[inline]
    pub(super) fn is_due(&self, file: usize, text: &Text) -> bool {
        file != self.file || text.offset >= self.waiting.front().map_or(self.end, |piece| piece.offset)
    }

    /// The piece that starts where the `text` stands, which then moves past it. `split` gives the fields of a text's first row,
    /// unless it has a fault. `take` adds a row that has this line to a piece, or says that it is not plain. Lines count from 0 in each piece.
    pub(super) fn next(
        &mut self,
        file: usize,
        text: &mut Text,
        split: impl Fn(&str, &mut Strings) -> Option<Extent> + Sync,
        take: impl Fn(&Strings, u64, &mut T) -> bool + Sync,
    ) -> Option<T> {
        if file != self.file || text.offset >= self.end {
            let offset = text.offset;
            let pieces = text.with_stretch(STRETCH_BYTES, |rest| {
                map_parts(parts(rest), |part| scan(rest, offset, part, &split, &take))
            });
            let end = offset + text.rest().len() as u64;
            *self = Self { file, waiting: pieces.into_iter().flatten().collect(), end };
        }
        while let Some(piece) = self.waiting.pop_front_if(|piece| piece.offset <= text.offset) {
            if piece.offset == text.offset {
                text.consume(piece.bytes, piece.lines);
                return Some(piece.rows);
            }
        }
        None
    }
}

/// Whole lines, of about [`PART_BYTES`] each.
pub(super) fn parts(text: &str) -> Vec<Range<usize>> {
    let end = |start: usize| {
        let after = text.as_bytes().get(start + PART_BYTES..).unwrap_or_default();
        memchr::memchr(b'\n', after).map_or(text.len(), |at| start + PART_BYTES + at + 1)
    };
    let next = |last: &Range<usize>| (last.end < text.len()).then(|| last.end..end(last.end));
    std::iter::successors(next(&(0..0)), next).collect()
}

/// The pieces in a part of a `text` that has this `offset`.
fn scan<T: Default>(
    text: &str,
    offset: u64,
    part: Range<usize>,
    split: impl Fn(&str, &mut Strings) -> Option<Extent>,
    take: impl Fn(&Strings, u64, &mut T) -> bool,
) -> Vec<Piece<T>> {
    let empty = |at: usize| Piece { offset: offset + at as u64, bytes: 0, lines: 0, rows: T::default() };
    let (mut pieces, mut piece, mut fields) = (Vec::new(), empty(part.start), Strings::default());
    // Each odd row uses up some credit, and plain rows earn it back.
    let (mut at, mut credit) = (part.start, 8 * LEAST_ROWS);
    while at < part.end
        && credit >= LEAST_ROWS
        && let Some(extent) = split(&text[at..], &mut fields)
    {
        at += extent.bytes;
        if extent.lines == 1 && (is_filler(&fields) || take(&fields, piece.lines, &mut piece.rows)) {
            (piece.bytes, piece.lines, credit) = (piece.bytes + extent.bytes, piece.lines + 1, credit + 1);
        } else {
            pieces.push(std::mem::replace(&mut piece, empty(at)));
            credit -= LEAST_ROWS;
        }
    }
    pieces.into_iter().chain([piece]).filter(|piece| piece.lines > 0).collect()
}
