//! A pattern from many pairs in no order, by a radix sort whose passes stay in the cache.
//!
//! Each chunk of the pairs is first sorted, in place, into bands of rows. A thread then collects one band from all chunks, and
//! sorts it by column and by row.

use super::{drop_repeats, first_outside, sorted_rows};
use crate::memory::ask_for_huge_pages;
use crate::{Pattern, SparseError, map_parts};

type Pair = (u32, u32);

/// The pairs of a chunk, and those of an average band.
const CHUNK: usize = 1 << 19;
const BAND: usize = 1 << 16;
/// A band of very long rows is sorted more slowly, without the two copies of its pairs.
const LARGEST_COPIED: usize = 1 << 19;
/// A pass that writes to more places at once is slower than two passes.
const DIGIT_BITS: u32 = 11;

/// Some rows, without their repeats.
struct Band {
    /// Where each row ends among the columns.
    ends: Vec<usize>,
    columns: Vec<u32>,
    /// The place of each column that came again, and how often it came in all.
    repeats: Vec<(usize, u32)>,
}

impl Pattern {
    /// As [`from_pairs`](Self::from_pairs), with how often each entry is among the `pairs`; `None` if none repeats. It is quicker
    /// for millions of pairs in no order.
    pub fn counted(
        shape: (usize, usize),
        mut pairs: Vec<Pair>,
    ) -> Result<(Self, Option<Vec<u32>>), SparseError> {
        let wanted = pairs.len().div_ceil(BAND).clamp(1, 2 << DIGIT_BITS);
        let height = shape.0.div_ceil(wanted).next_power_of_two();
        let (shift, count) = (height.ilog2(), shape.0.div_ceil(height));
        let into_bands = |chunk: &mut [Pair]| {
            first_outside(shape, chunk.iter().copied()).map_or(Ok(()), Err)?;
            let copy = chunk.to_vec();
            Ok(counting_sort(&copy, count, |pair| pair.0 as usize >> shift, chunk))
        };
        let starts = map_parts(pairs.chunks_mut(CHUNK).collect(), into_bands);
        let starts: Vec<_> = starts.into_iter().collect::<Result<_, _>>()?;
        let bands = map_parts(Vec::from_iter(0..count), |band| {
            let runs = pairs
                .chunks(CHUNK)
                .zip(&starts)
                .map(|(chunk, starts)| &chunk[starts[band]..starts[band + 1]]);
            let first = band * height;
            Band::new(&Vec::from_iter(runs), first, (height.min(shape.0 - first), shape.1))
        });
        drop(pairs);

        let mut offsets = vec![0];
        for band in &bands {
            let start = offsets[offsets.len() - 1];
            offsets.extend(band.ends.iter().map(|end| start + end));
        }
        let (entries, has_repeats) = (offsets[shape.0], bands.iter().any(|band| !band.repeats.is_empty()));
        let columns = joined(&bands, entries, |band, columns| columns.copy_from_slice(&band.columns));
        let count = |band: &Band, counts: &mut [u32]| {
            counts.fill(1);
            band.repeats.iter().for_each(|&(at, count)| counts[at] = count);
        };
        let counts = has_repeats.then(|| joined(&bands, entries, count));
        Ok((Self::from_parts(shape, offsets, columns, vec![(); entries])?, counts))
    }
}

impl Band {
    /// Of the pairs in these `runs`, which lie in so many rows from `first` on.
    fn new(runs: &[&[Pair]], first: usize, (rows, width): (usize, usize)) -> Self {
        let count: usize = runs.iter().map(|run| run.len()).sum();
        let (mut ends, mut columns) = if count > LARGEST_COPIED {
            let pairs = runs.iter().copied().flatten().map(|&(row, column)| (row - first as u32, column));
            sorted_rows(rows, pairs).expect("every pair is in the band")
        } else {
            radix_sort(runs.concat(), first, (rows, width))
        };
        ends.remove(0);
        let mut repeats = Vec::<(usize, u32)>::new();
        drop_repeats(&mut columns, &mut ends, |at| match repeats.last_mut() {
            Some((last, count)) if *last == at => *count = count.saturating_add(1),
            _ => repeats.push((at, 2)),
        });
        columns.shrink_to_fit();
        Self { ends, columns, repeats }
    }
}

/// The offsets of a band's rows, and their sorted columns.
fn radix_sort(mut pairs: Vec<Pair>, first: usize, (rows, width): (usize, usize)) -> (Vec<usize>, Vec<u32>) {
    let (mut sorted, bits) = (vec![(0, 0); pairs.len()], width.next_power_of_two().ilog2().max(1));
    let digit = bits.div_ceil(bits.div_ceil(DIGIT_BITS));
    for shift in (0..bits).step_by(digit as usize) {
        counting_sort(&pairs, 1 << digit, |pair| pair.1 as usize >> shift & ((1 << digit) - 1), &mut sorted);
        std::mem::swap(&mut pairs, &mut sorted);
    }
    let offsets = counting_sort(&pairs, rows, |pair| pair.0 as usize - first, &mut sorted);
    (offsets, sorted.iter().map(|pair| pair.1).collect())
}

/// A number for each entry of the bands.
fn joined(bands: &[Band], entries: usize, fill: impl Fn(&Band, &mut [u32]) + Sync) -> Vec<u32> {
    // Zeros leave the pages untouched, so each thread waits only for its own.
    let mut values = vec![0; entries];
    ask_for_huge_pages(&mut values);
    let mut rest = &mut values[..];
    let parts = bands.iter().filter_map(|band| Some((band, rest.split_off_mut(..band.columns.len())?)));
    map_parts(parts.collect(), |(band, values)| fill(band, values));
    values
}

/// Copies the pairs in the order of their keys, which are below `keys`, and keeps the order of equal ones. Returns where each key's
/// pairs start, and last where they end.
fn counting_sort(
    pairs: &[Pair],
    keys: usize,
    key: impl Fn(Pair) -> usize,
    sorted: &mut [Pair],
) -> Vec<usize> {
    let mut starts = vec![0; keys + 1];
    pairs.iter().for_each(|&pair| starts[key(pair) + 1] += 1);
    (0..keys).for_each(|key| starts[key + 1] += starts[key]);
    let mut next = starts.clone();
    for &pair in pairs {
        let place = &mut next[key(pair)];
        sorted[*place] = pair;
        *place += 1;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_counted_as_by_a_plain_sort() {
        // Several chunks and bands, with an empty last row; then a band too large to copy, three digits, one column, and no pairs.
        let sizes = [
            (2 * CHUNK + 7, 5000, 3000),
            (LARGEST_COPIED + 1, 2, 70_000),
            (1000, 3, 5_000_000),
            (50, 9, 1),
            (0, 2, 2),
        ];
        for (count, rows, width) in sizes {
            let mix = |at: u64| (at * at % 1_000_003).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let pair = |mixed: u64| (((mixed >> 40) % (rows - 1)) as u32, ((mixed >> 8) % width) as u32);
            let mut pairs = Vec::from_iter((0..count as u64).map(mix).map(pair));
            let (pattern, counts) = Pattern::counted((rows as usize, width as usize), pairs.clone()).unwrap();
            pairs.sort_unstable();
            let runs = || pairs.chunk_by(|one, other| one == other);
            assert!(pattern.pairs().eq(runs().map(|run| run[0])), "{count} pairs");
            let expected = Vec::from_iter(runs().map(|run| run.len() as u32));
            assert_eq!(counts, (expected.len() < count).then_some(expected));
        }
    }

    #[test]
    fn a_pair_outside_is_named() {
        for (shape, pair) in [((2, 2), (2, 0)), ((2, 2), (0, 2)), ((0, 0), (0, 0))] {
            let errors = [
                Pattern::counted(shape, vec![pair]).err(),
                Pattern::from_pairs(shape, [pair].into_iter()).err(),
            ];
            for error in errors {
                assert!(
                    matches!(error, Some(SparseError::OutOfBounds { row, column, .. }) if (row, column) == pair)
                );
            }
        }
    }
}
