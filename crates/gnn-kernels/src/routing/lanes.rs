//! Tables turned on their side: a vector for each column, with a lane for each row.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use pulp::Simd;

use crate::Buffer;
use crate::simd::{WIDEST, load, store};

/// Aligned vectors that start as zeros.
pub(super) struct Vectors<S>(Buffer, PhantomData<S>);

impl<S: Simd> Vectors<S> {
    pub fn new(len: usize) -> Self {
        Self(Buffer::zeros(len * S::F32_LANES), PhantomData)
    }

    /// Vector after vector.
    #[inline(always)]
    pub fn numbers(&self) -> &[f32] {
        &self.0
    }

    #[inline(always)]
    pub fn numbers_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }

    /// One lane of each vector.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> impl Iterator<Item = f32> + Clone {
        self.0.chunks_exact(S::F32_LANES).map(move |vector| vector[lane])
    }

    /// The sum of each vector's lanes.
    #[inline(always)]
    pub fn totals(&self, simd: S) -> Vec<f32> {
        let mut totals = vec![0.0; self.len()];
        for (total, &vector) in totals.iter_mut().zip(self.iter()) {
            *total = simd.reduce_sum_f32s(vector);
        }
        totals
    }
}

impl<S: Simd> Deref for Vectors<S> {
    type Target = [S::f32s];

    #[inline(always)]
    fn deref(&self) -> &[S::f32s] {
        S::as_simd_f32s(&self.0).0
    }
}

impl<S: Simd> DerefMut for Vectors<S> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [S::f32s] {
        S::as_mut_simd_f32s(&mut self.0).0
    }
}

/// The lanes of both in turn.
#[inline(always)]
fn zip<S: Simd>(simd: S, left: S::f32s, right: S::f32s) -> [S::f32s; 2] {
    #[cfg(target_arch = "x86_64")]
    {
        use bytemuck::cast;
        use pulp::x86::{V3, V4};

        let simd: &dyn std::any::Any = &simd;
        if let Some(V4 { avx512f, .. }) = simd.downcast_ref() {
            let first = cast([0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
            let second = cast([8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31]);
            return [
                cast(avx512f._mm512_permutex2var_ps(cast(left), first, cast(right))),
                cast(avx512f._mm512_permutex2var_ps(cast(left), second, cast(right))),
            ];
        } else if let Some(V3 { avx, .. }) = simd.downcast_ref() {
            let low = avx._mm256_unpacklo_ps(cast(left), cast(right));
            let high = avx._mm256_unpackhi_ps(cast(left), cast(right));
            return [
                cast(avx._mm256_permute2f128_ps::<0x20>(low, high)),
                cast(avx._mm256_permute2f128_ps::<0x31>(low, high)),
            ];
        }
    }
    let (given, mut zipped) = ([left, right], [simd.splat_f32s(0.0); 2]);
    let given: &[f32] = bytemuck::cast_slice(&given);
    for (at, number) in bytemuck::cast_slice_mut(&mut zipped).iter_mut().enumerate() {
        *number = given[at % 2 * S::F32_LANES + at / 2];
    }
    zipped
}

/// Of as many vectors as one has lanes.
#[inline(always)]
fn transpose<S: Simd>(simd: S, mut square: [S::f32s; WIDEST]) -> [S::f32s; WIDEST] {
    let half = S::F32_LANES / 2;
    for _ in 0..S::F32_LANES.ilog2() {
        let given = square;
        for at in 0..half {
            [square[2 * at], square[2 * at + 1]] = zip(simd, given[at], given[half + at]);
        }
    }
    square
}

/// Puts a row in each lane of `columns`. A row that is empty or missing gives zeros.
#[inline(always)]
pub(super) fn gather<'a, S: Simd>(simd: S, columns: &mut [S::f32s], given: impl Iterator<Item = &'a [f32]>) {
    let (lanes, mut rows, mut at) = (S::F32_LANES, [&[][..]; WIDEST], 0);
    rows.iter_mut().zip(given).for_each(|(row, given)| *row = given);
    let mut squares = columns.chunks_exact_mut(lanes);
    for columns in &mut squares {
        let mut square = [simd.splat_f32s(0.0); WIDEST];
        for lane in 0..lanes {
            if let Some(numbers) = rows[lane].get(at..at + lanes) {
                [square[lane]] = load::<S, 1>(numbers, 0);
            }
        }
        columns.copy_from_slice(&transpose(simd, square)[..lanes]);
        at += lanes;
    }
    for (at, column) in (at..).zip(bytemuck::cast_slice_mut(squares.into_remainder()).chunks_exact_mut(lanes))
    {
        for (number, row) in column.iter_mut().zip(&rows) {
            *number = row.get(at).copied().unwrap_or(0.0);
        }
    }
}

/// Writes the first lanes of `columns` to these rows of a table that has so many columns.
#[inline(always)]
pub(super) fn scatter<S: Simd>(
    simd: S,
    columns: &[S::f32s],
    table: &mut [f32],
    rows: impl Iterator<Item = usize>,
) {
    let (lanes, mut starts, mut at) = (S::F32_LANES, [table.len(); WIDEST], 0);
    starts.iter_mut().zip(rows).for_each(|(start, row)| *start = row * columns.len());
    let mut squares = columns.chunks_exact(lanes);
    for columns in &mut squares {
        let mut square = [simd.splat_f32s(0.0); WIDEST];
        square[..lanes].copy_from_slice(columns);
        let square = transpose(simd, square);
        for lane in 0..lanes {
            if let Some(numbers) = table.get_mut(starts[lane] + at..starts[lane] + at + lanes) {
                store::<S, 1>(numbers, 0, [square[lane]]);
            }
        }
        at += lanes;
    }
    for (at, column) in (at..).zip(bytemuck::cast_slice(squares.remainder()).chunks_exact(lanes)) {
        for (&number, start) in column.iter().zip(&starts) {
            if let Some(place) = table.get_mut(start + at) {
                *place = number;
            }
        }
    }
}

/// Runs the body for runs of `$count` vectors from `$at` on that fit the registers and together are `$len`.
macro_rules! in_registers {
    ($len:expr, |$at:ident, $count:ident| $body:block) => {
        let (len, mut $at) = ($len, 0);
        in_registers!(@runs len, $at, $count, $body, 10 7 4 2 1);
    };
    (@runs $len:ident, $at:ident, $count:ident, $body:block, $($size:literal)*) => {
        $(while $len - $at >= $size {
            const $count: usize = $size;
            $body
            $at += $size;
        })*
    };
}
pub(super) use in_registers;

/// `out = Σ factor · row`, or with `ADDS` on top of what is there.
#[inline(always)]
pub(super) fn weigh_rows<'a, S: Simd, const ADDS: bool>(
    simd: S,
    out: &mut [S::f32s],
    terms: impl Iterator<Item = (S::f32s, &'a [S::f32s])> + Clone,
) {
    in_registers!(out.len(), |at, COUNT| {
        let out = out[at..].first_chunk_mut::<COUNT>().expect("so many are left");
        let mut sums = if ADDS { *out } else { [simd.splat_f32s(0.0); COUNT] };
        for (factor, row) in terms.clone() {
            for (sum, &vector) in sums.iter_mut().zip(&row[at..at + COUNT]) {
                *sum = simd.mul_add_e_f32s(factor, vector, *sum);
            }
        }
        *out = sums;
    });
}

/// Adds to `out` each lane's row times a square, which has a row for each input.
#[inline(always)]
pub(super) fn add_product<S: Simd>(simd: S, out: &mut [S::f32s], columns: &[S::f32s], square: &[f32]) {
    let width = out.len();
    in_registers!(width, |at, COUNT| {
        let out = out[at..].first_chunk_mut::<COUNT>().expect("so many are left");
        let mut sums = *out;
        for (input, &column) in columns.iter().enumerate() {
            for (sum, &weight) in sums.iter_mut().zip(&square[input * width + at..][..COUNT]) {
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), column, *sum);
            }
        }
        *out = sums;
    });
}

/// In each lane, the inner product of two rows.
#[inline(always)]
pub(super) fn inner<S: Simd>(simd: S, left: &[S::f32s], right: &[S::f32s]) -> S::f32s {
    let mut sum = simd.splat_f32s(0.0);
    for (&left, &right) in left.iter().zip(right) {
        sum = simd.mul_add_e_f32s(left, right, sum);
    }
    sum
}

/// `to += factor · from`, with a factor for each lane.
#[inline(always)]
pub(super) fn add_times<S: Simd>(simd: S, to: &mut [S::f32s], factor: S::f32s, from: &[S::f32s]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = simd.mul_add_e_f32s(factor, from, *to);
    }
}

/// `values` where `gates` are above zero, and otherwise zero.
#[inline(always)]
pub(super) fn gated<S: Simd>(simd: S, gates: S::f32s, values: S::f32s) -> S::f32s {
    let zero = simd.splat_f32s(0.0);
    simd.select_f32s(simd.greater_than_f32s(gates, zero), values, zero)
}
