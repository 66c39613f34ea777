//! Stable counting sorts by row. With millions of rows their cost is waiting for memory, so the entries go in blocks, whose
//! places are asked for together. Each thread reads all entries and takes those of its own rows, which needs no extra memory.

use std::ops::Range;

use rayon::prelude::*;

use crate::{prefetch, scattered_room, scattered_zeros};

/// Fewer entries are not worth a thread.
const LEAST_SHARE: usize = 1 << 16;

/// Where each row's entries start once they are grouped, and last where they end. Panics unless all are below `rows`.
pub fn row_offsets(rows: usize, entries: impl Iterator<Item = u32> + Clone + Sync) -> Vec<usize> {
    checked_row_offsets(rows, entries).expect("every entry has a row")
}

/// The same, or `None` for the panic.
pub(super) fn checked_row_offsets(
    rows: usize,
    mut entries: impl Iterator<Item = u32> + Clone + Sync,
) -> Option<Vec<usize>> {
    let mut offsets = scattered_zeros::<usize>(rows + 1);
    // An iterator that does not know its length is counted on one thread.
    let share = rows.div_ceil(threads_for(entries.size_hint().0)).max(1);
    let count = |(part, counts): (usize, &mut [usize])| {
        in_blocks(entries.clone().map(|row| (row, ())), part * share..part * share + counts.len(), |block| {
            block.iter().for_each(|&(row, ())| prefetch(&counts[row..=row]));
            block.iter().for_each(|&(row, ())| counts[row] += 1);
        })
    };
    let read = map_parts(offsets[1..].chunks_mut(share).enumerate().collect(), count);
    (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
    read.first().map_or_else(|| entries.next().is_none(), |&read| read == offsets[rows]).then_some(offsets)
}

/// The values of (row, value) entries, row by row and in the order given. `offsets` are their [`row_offsets`].
pub fn group_by_row<T: Copy + Default + Send>(
    offsets: &[usize],
    entries: impl Iterator<Item = (u32, T)> + Clone + Sync,
) -> Vec<T> {
    let total = offsets[offsets.len() - 1];
    let (mut values, threads) = (scattered_zeros(total), threads_for(total));
    let (mut rest, mut first) = (&mut values[..], 0);
    let parts = Vec::from_iter((1..=threads).map(|part| {
        let rows = first..offsets.partition_point(|&offset| offset < total * part / threads);
        first = rows.end;
        (rest.split_off_mut(..offsets[rows.end] - offsets[rows.start]).expect("the parts add up"), rows)
    }));
    map_parts(parts, |(values, rows)| {
        let mut next = scattered_room(rows.len());
        next.extend(offsets[rows.clone()].iter().map(|offset| offset - offsets[rows.start]));
        in_blocks(entries.clone(), rows, |block| {
            block.iter().for_each(|&(row, _)| prefetch(&next[row..=row]));
            block.iter().for_each(|&(row, _)| prefetch(&values[next[row]..][..1]));
            for &(row, value) in block {
                values[next[row]] = value;
                next[row] += 1;
            }
        });
    });
    values
}

/// A small job must not start the thread pool.
pub(super) fn threads_for(entries: usize) -> usize {
    if entries < 2 * LEAST_SHARE { 1 } else { rayon::current_num_threads().min(entries / LEAST_SHARE) }
}

/// The results of `work` on each part, side by side. A single part stays on the calling thread, so a small job starts no pool.
pub fn map_parts<P: Send, R: Send>(parts: Vec<P>, work: impl Fn(P) -> R + Sync) -> Vec<R> {
    if parts.len() > 1 {
        parts.into_par_iter().map(&work).collect()
    } else {
        parts.into_iter().map(work).collect()
    }
}

/// The same on a range, in blocks of this `size`.
pub fn map_blocks<R: Send>(
    range: Range<usize>,
    size: usize,
    work: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    map_parts(range.clone().step_by(size).map(|first| first..range.end.min(first + size)).collect(), work)
}

/// Gives `work` the entries of these rows, which it numbers from 0. Returns the number of all entries.
fn in_blocks<T: Copy + Default>(
    entries: impl Iterator<Item = (u32, T)>,
    rows: Range<usize>,
    mut work: impl FnMut(&[(usize, T)]),
) -> usize {
    let mut block = [(0, T::default()); 128];
    let (read, filled) = entries.fold((0, 0), |(read, mut filled), (row, value)| {
        // Without a branch, which could not be predicted.
        let row = (row as usize).wrapping_sub(rows.start);
        block[filled] = (row, value);
        filled += usize::from(row < rows.len());
        if filled == block.len() {
            work(&block);
        }
        (read + 1, filled % block.len())
    });
    work(&block[..filled]);
    read
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grouping_is_a_stable_sort_at_any_thread_count() {
        // Row 0 has more than a thread's share, and the last rows are empty.
        let rows = (0..5 * LEAST_SHARE as u64).map(|at| (at * at % 1009 * (at % 2)) as u32);
        let entries = Vec::from_iter(rows.zip(0_u32..));
        let mut sorted = entries.clone();
        sorted.sort_by_key(|entry| entry.0);
        for threads in [1, 2, 5] {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let offsets = row_offsets(1020, entries.iter().map(|entry| entry.0));
                assert!(
                    (0..=1020).all(|row| offsets[row] == sorted.partition_point(|own| own.0 < row as u32))
                );
                assert_eq!(checked_row_offsets(1008, entries.iter().map(|entry| entry.0)), None);
                let values = group_by_row(&offsets, entries.iter().copied());
                assert!(values.iter().eq(sorted.iter().map(|entry| &entry.1)));
            });
        }
    }
}
