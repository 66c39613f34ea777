//! Lends a [`Buffer`] to burn, so that a tensor's memory is aligned and returns to the pool when dropped.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use burn_std::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};
use gnn_kernels::Buffer;

pub(crate) fn into_bytes(buffer: Buffer) -> Bytes {
    let length = size_of_val(&*buffer);
    // SAFETY: all `length` bytes of a buffer are initialised, and a buffer may move between threads.
    unsafe { Bytes::from_controller(Box::new(Lent(buffer)), length) }
}

struct Lent(Buffer);

impl AllocationController for Lent {
    fn alloc_align(&self) -> usize {
        // burn allocates a copy with the alignment given here, and supports no more than this.
        align_of::<u128>()
    }

    fn property(&self) -> AllocationProperty {
        // ndarray would copy memory that is called native into a `Vec` of its own.
        AllocationProperty::Other
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        // SAFETY: the same memory and lifetime, seen as a type without demands on alignment or contents.
        Ok(unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&*self.0)) })
    }

    unsafe fn memory_mut(&mut self, _: AccessPolicy) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        let length = size_of_val(&*self.0);
        // SAFETY: as above; callers promise to write no uninitialised bytes, and any others are valid floats.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), length) })
    }

    fn duplicate(&self) -> Option<Box<dyn AllocationController>> {
        Some(Box::new(Self(Buffer::from_slice(&self.0))))
    }
}
