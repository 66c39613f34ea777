//! Sparse products on panels: a few columns of a table, stored so that a row fills whole cache lines.
//!
//! Solvers work through a wide table one panel at a time, so their scratch memory is a few panels.

use std::ops::{Add, Mul, Sub};

use rayon::prelude::*;

use super::simd::{prefetch, vectorised};
use crate::Csr;
use crate::memory::scattered_zeros;

/// The columns of a panel.
pub const PANEL: usize = 16;

/// `f32` or `f64`.
pub trait Real:
    Copy + Default + Send + Sync + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// The nearest number of this type.
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// One row of a panel.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Lanes<T>(pub [T; PANEL]);

impl<T: Real> Lanes<T> {
    /// A panel of zeros.
    pub fn panel(rows: usize) -> Vec<Self> {
        scattered_zeros(rows)
    }

    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        for lane in 0..PANEL {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }
}

impl<T: Real> Add for Lanes<T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, T::add)
    }
}

impl<T: Real> Sub for Lanes<T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, T::sub)
    }
}

impl<T: Real> Mul<T> for Lanes<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        self.zip(Self([factor; PANEL]), T::mul)
    }
}

/// `out[row] = finish(row, Σ weight(row, entry, column) · input[column], out[row])`, over each row's entries.
pub fn panel_product<T: Real, V>(
    matrix: &Csr<V>,
    input: &[Lanes<T>],
    out: &mut [Lanes<T>],
    weight: impl Fn(usize, usize, usize) -> T + Sync,
    finish: impl Fn(usize, Lanes<T>, Lanes<T>) -> Lanes<T> + Sync,
) {
    const ROWS: usize = 256;
    const AHEAD: usize = 32;
    // A row's end is unpredictable, which keeps the processor from reading ahead by itself.
    let is_large = size_of_val(input) > 1 << 20;
    assert_eq!((out.len(), input.len()), (matrix.rows(), matrix.columns()));
    let (offsets, columns) = (matrix.offsets(), matrix.indices());
    out.par_chunks_mut(ROWS).enumerate().for_each(|(chunk, out)| {
        vectorised!(|_| for (row, out) in (chunk * ROWS..).zip(out) {
            let mut sum = Lanes::default();
            for (entry, &column) in (offsets[row]..).zip(&columns[offsets[row]..offsets[row + 1]]) {
                if is_large && let Some(&next) = columns.get(entry + AHEAD) {
                    prefetch(&input[next as usize].0);
                }
                sum = sum + input[column as usize] * weight(row, entry, column as usize);
            }
            *out = finish(row, sum, *out);
        })
    });
}

/// `out[row] = update(row, out[row])`, in parallel.
pub fn update_panel<T: Real>(out: &mut [Lanes<T>], update: impl Fn(usize, Lanes<T>) -> Lanes<T> + Sync) {
    out.par_iter_mut().with_min_len(4096).enumerate().for_each(|(row, out)| *out = update(row, *out));
}
