//! Work on all threads, for jobs that may also be too small to start the thread pool.

use std::ops::Range;

use rayon::prelude::*;

/// The results of `work` on each part, side by side. A single part stays on the calling thread.
pub fn map_parts<P: Send, R: Send>(parts: Vec<P>, work: impl Fn(P) -> R + Sync) -> Vec<R> {
    if parts.len() > 1 {
        parts.into_par_iter().map(&work).collect()
    } else {
        parts.into_iter().map(work).collect()
    }
}

/// Two results, side by side only if the work `is_large`.
pub fn both<A: Send, B: Send>(
    is_large: bool,
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_large { rayon::join(one, other) } else { (one(), other()) }
}

/// As [`map_parts`] on a range, in blocks of this `size`.
pub fn map_blocks<R: Send>(
    range: Range<usize>,
    size: usize,
    work: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    map_parts(range.clone().step_by(size).map(|first| first..range.end.min(first + size)).collect(), work)
}
