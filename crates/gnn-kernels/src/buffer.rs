//! Cache-aligned tables whose memory is used again from step to step.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use crate::memory::ask_for_huge_pages;

/// Numbers in a cache line. A 64-column row that starts on one touches four lines instead of five.
const LINE: usize = 16;
/// Below this many numbers the system allocator recycles well by itself.
const SMALLEST_KEPT: usize = 1 << 14;
/// The numbers that one thread fills: a huge page, whose first touch costs more than the filling.
const SHARE: usize = 1 << 19;

struct Pool {
    holders: usize,
    spare: Vec<Vec<f32>>,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { holders: 0, spare: Vec::new() });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one of these lives, dropped buffers are kept for the next request, which saves the page faults of
/// fresh memory in every step. The memory goes back to the system with the last one.
#[derive(Debug)]
pub struct BufferReuse(());

impl BufferReuse {
    /// Starts keeping buffers.
    pub fn start() -> Self {
        pool().holders += 1;
        Self(())
    }

    /// Frees the buffers that are kept, before work that needs memory of another kind.
    pub fn release(&self) {
        pool().spare.clear();
    }
}

impl Drop for BufferReuse {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.holders -= 1;
        if pool.holders == 0 {
            pool.spare.clear();
        }
    }
}

/// Numbers that start on a cache line.
#[derive(Debug)]
pub struct Buffer {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    /// The alignment in bytes.
    pub const ALIGN: usize = LINE * size_of::<f32>();

    /// A buffer with unspecified contents, for the caller to overwrite.
    pub fn scratch(len: usize) -> Self {
        let needed = len + LINE;
        // The slack lets batches of slightly different sizes share memory; untouched pages cost nothing.
        let mut memory = Self::take_spare(needed).unwrap_or_else(|| vec![0.0; needed + needed / 8]);
        // Also of a spare, whose slack may come into use now.
        ask_for_huge_pages(&mut memory[..needed]);
        let start = memory.as_ptr().addr().wrapping_neg() % Self::ALIGN / size_of::<f32>();
        Self { memory, start, len }
    }

    /// A buffer of zeros.
    pub fn zeros(len: usize) -> Self {
        Self::padded(&[], len)
    }

    /// A copy of the values.
    pub fn from_slice(values: &[f32]) -> Self {
        Self::padded(values, values.len())
    }

    /// The same with zeros after them, up to this length.
    pub fn padded(values: &[f32], len: usize) -> Self {
        let fill = |(share, part): (usize, &mut [f32])| {
            let given = values.get(share * SHARE..).unwrap_or_default();
            let (copied, rest) = part.split_at_mut(given.len().min(part.len()));
            copied.copy_from_slice(&given[..copied.len()]);
            rest.fill(0.0);
        };
        let mut buffer = Self::scratch(len);
        if len > SHARE {
            buffer.par_chunks_mut(SHARE).enumerate().for_each(fill);
        } else {
            fill((0, &mut buffer));
        }
        buffer
    }

    fn take_spare(needed: usize) -> Option<Vec<f32>> {
        if needed < SMALLEST_KEPT {
            return None;
        }
        let spare = &mut pool().spare;
        // The newest fitting buffer is the likeliest to be in the cache still.
        let newest = |sizes: Range<usize>| spare.iter().rposition(|memory| sizes.contains(&memory.len()));
        // One that is a little too small goes, since the new one will do its work too.
        let at = newest(needed..2 * needed).or_else(|| newest(needed * 3 / 4..needed))?;
        Some(spare.remove(at)).filter(|memory| memory.len() >= needed)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // By the size asked for: one that only its slack makes large enough would pile up, since no such request looks for a spare.
        if self.len + LINE >= SMALLEST_KEPT {
            let mut pool = pool();
            if pool.holders > 0 {
                pool.spare.push(std::mem::take(&mut self.memory));
            }
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}

impl AsRef<[f32]> for Buffer {
    #[inline]
    fn as_ref(&self) -> &[f32] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spares_of_one_size_do_not_pile_up() {
        let _reuse = BufferReuse::start();
        for len in [SMALLEST_KEPT - 1001, SMALLEST_KEPT + 1001] {
            let size = Buffer::scratch(len).memory.len();
            (0..50).for_each(|_| drop(Buffer::scratch(len)));
            // Other tests share the pool, and may take a spare for a while.
            assert!(pool().spare.iter().filter(|spare| spare.len() == size).count() < 10, "{len}");
        }
    }
}
