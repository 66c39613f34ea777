//! Counting sorts of (row, column) pairs. With millions of rows their cost is waiting for memory, so the pairs go in blocks,
//! whose places are asked for together.

use crate::SparseError;
use crate::memory::scattered_zeros;
use crate::prefetch;

/// Where each row's pairs will start, one slot late. Counted up as they are placed, those numbers become the offsets.
/// Also gives the number of pairs.
pub(crate) fn late_starts(
    shape: (usize, usize),
    pairs: impl Iterator<Item = (u32, u32)>,
) -> Result<(Vec<usize>, usize), SparseError> {
    let (mut starts, mut outside) = (scattered_zeros::<usize>(shape.0 + 1), None);
    in_blocks(pairs, |block| {
        for &(row, column) in block {
            if row as usize >= shape.0 || column as usize >= shape.1 {
                outside.get_or_insert(SparseError::OutOfBounds { row, column, shape });
                return;
            }
            prefetch(&starts[row as usize + 1..][..1]);
        }
        block.iter().for_each(|&(row, _)| starts[row as usize + 1] += 1);
    });
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    outside.map_or(Ok((starts, total)), Err)
}

/// The offsets of the rows, and the pairs' columns row by row, in the order given.
pub(crate) fn group_by_row(
    shape: (usize, usize),
    pairs: impl Iterator<Item = (u32, u32)> + Clone,
) -> Result<(Vec<usize>, Vec<u32>), SparseError> {
    let (mut offsets, count) = late_starts(shape, pairs.clone())?;
    let (next, mut columns) = (&mut offsets[1..], scattered_zeros(count));
    in_blocks(pairs, |block| {
        block.iter().for_each(|&(row, _)| prefetch(&next[row as usize..][..1]));
        block.iter().for_each(|&(row, _)| prefetch(&columns[next[row as usize]..][..1]));
        for &(row, column) in block {
            columns[next[row as usize]] = column;
            next[row as usize] += 1;
        }
    });
    Ok((offsets, columns))
}

fn in_blocks(pairs: impl Iterator<Item = (u32, u32)>, mut work: impl FnMut(&[(u32, u32)])) {
    let (mut block, mut filled) = ([(0, 0); 128], 0);
    pairs.for_each(|pair| {
        (block[filled], filled) = (pair, filled + 1);
        if filled == block.len() {
            work(&block[..std::mem::take(&mut filled)]);
        }
    });
    work(&block[..filled]);
}
