//! Large allocations that are read in random order.

use rayon::prelude::*;

/// A huge page, whose first touch costs more than filling it.
const HUGE: usize = 2 << 20;

/// An empty list with room for `len` values that will be read in random order.
pub fn scattered_room<T>(len: usize) -> Vec<T> {
    let mut values = Vec::with_capacity(len);
    ask_for_huge_pages(values.spare_capacity_mut());
    values
}

/// The same, filled with zeros.
pub fn scattered_zeros<T: Clone + Default + Send>(len: usize) -> Vec<T> {
    let mut values = scattered_room(len);
    if len * size_of::<T>() > 2 * HUGE {
        values.par_extend(rayon::iter::repeat_n(T::default(), len).with_min_len(HUGE / size_of::<T>()));
    }
    values.resize(len, T::default());
    values
}

/// Gives the allocator's free pages back to the system. Large tables are mapped anew, and would come on top of them.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, and locks the heaps that it trims.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// For memory that has not been touched yet. Without them, each read of a large table also misses the cache of addresses.
#[cfg(target_os = "linux")]
pub(crate) fn ask_for_huge_pages<T>(memory: &mut [T]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE);
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE * HUGE;
    if bytes > 0 {
        #[allow(unsafe_code)]
        // SAFETY: the range lies within the slice, and this advice changes no contents.
        unsafe {
            libc::madvise(start.wrapping_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn ask_for_huge_pages<T>(_: &mut [T]) {}
