//! Stable counting sorts by row. With millions of rows their cost is waiting for memory, so the entries go in blocks, whose
//! places are asked for together. Each thread reads all entries and takes those of its own rows, which needs no extra memory.

use std::ops::Range;

use crate::{Pattern, map_parts, prefetch, scattered_room, scattered_zeros};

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
    // An iterator that has no bound on its length is counted on one thread.
    let share = rows.div_ceil(threads_for(entries.size_hint().1.unwrap_or(0))).max(1);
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
    let mut values = scattered_zeros(offsets[offsets.len() - 1]);
    map_parts(shares(offsets, &mut values), |(values, rows)| {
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

impl Pattern {
    /// A value for each entry, merged from zero and the given values at its place, in their order.
    pub fn merge_values(
        &self,
        given: impl Iterator<Item = (u32, u32, f32)> + Clone + Sync,
        merge: impl Fn(f32, f32) -> f32 + Sync,
    ) -> Vec<f32> {
        let mut values = scattered_zeros(self.entries());
        map_parts(shares(self.offsets(), &mut values), |(values, rows)| {
            let offsets = &self.offsets()[rows.start..];
            let columns = &self.indices()[offsets[0]..];
            let span = |row: usize| offsets[row] - offsets[0]..offsets[row + 1] - offsets[0];
            in_blocks(given.clone().map(|(row, column, value)| (row, (column, value))), rows, |block| {
                block.iter().for_each(|&(row, _)| prefetch(&offsets[row..=row]));
                for own in block.iter().map(|&(row, _)| span(row)) {
                    let first = own.start..own.end.min(own.start + 32);
                    prefetch(&columns[first.clone()]);
                    prefetch(&values[first]);
                }
                for &(row, (column, value)) in block {
                    if let Ok(nth) = columns[span(row)].binary_search(&column) {
                        let sum = &mut values[span(row).start + nth];
                        *sum = merge(*sum, value);
                    }
                }
            });
        });
        values
    }
}

/// For each thread, a run of rows and their part of the `values`.
fn shares<'a, T>(offsets: &[usize], mut values: &'a mut [T]) -> Vec<(&'a mut [T], Range<usize>)> {
    let (total, threads, mut first) = (values.len(), threads_for(values.len()), 0);
    let share = |part: usize| {
        let rows = first..offsets.partition_point(|&offset| offset < total * part / threads);
        first = rows.end;
        (values.split_off_mut(..offsets[rows.end] - offsets[rows.start]).expect("the parts add up"), rows)
    };
    (1..=threads).map(share).collect()
}

/// A small job must not start the thread pool.
pub(super) fn threads_for(entries: usize) -> usize {
    if entries < 2 * LEAST_SHARE { 1 } else { rayon::current_num_threads().min(entries / LEAST_SHARE) }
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
