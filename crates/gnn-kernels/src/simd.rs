//! Run-time choice of the instruction set, and the vector helpers that the kernels share.

use std::sync::LazyLock;

use pulp::{Arch, Simd};

/// The most `f32` lanes of any instruction set. Padding to a multiple of it suits them all.
pub(super) const WIDEST: usize = 16;

/// The best instruction set of this processor, unless `GNN_SIMD` (`avx2` or `scalar`) caps it, which is how
/// one machine tests every path.
pub(super) static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("GNN_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

/// Proof that the processor has the VNNI instructions of AVX-512, for which pulp has no type.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(super) struct Vnni(pulp::x86::V4);

#[cfg(target_arch = "x86_64")]
pub(super) static VNNI: LazyLock<Option<Vnni>> = LazyLock::new(|| match *ARCH {
    Arch::V4(simd) if is_x86_feature_detected!("avx512vnni") => Some(Vnni(simd)),
    _ => None,
});

#[cfg(target_arch = "x86_64")]
impl Vnni {
    pub fn avx2(self) -> pulp::x86::V3 {
        *self.0
    }
}

/// Compiles the body once per instruction set and runs the best. Only code that is inlined into the body
/// gets the instructions, hence `#[inline(always)]` on everything that it calls.
macro_rules! vectorised {
    (|$simd:pat_param| $body:expr) => {
        match *$crate::simd::ARCH {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => vectorised!(@with simd, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => vectorised!(@with simd, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => vectorised!(@with simd, $simd, $body),
            _ => vectorised!(@with pulp::Scalar::new(), $simd, $body),
        }
    };
    (@with $token:expr, $simd:pat_param, $body:expr) => {
        $crate::simd::run_with(
            $token,
            #[inline(always)]
            || {
                let $simd = $token;
                $body
            },
        )
    };
}
pub(super) use vectorised;

#[inline(always)]
pub(super) fn lanes_of<S: Simd>(_: S) -> usize {
    S::F32_LANES
}

/// Runs plain loops, which must be inlined into `body`, with the processor's best instructions.
#[inline(always)]
pub fn with_best_instructions<R>(body: impl FnOnce() -> R) -> R {
    vectorised!(|_| body())
}

/// Starts a row on its way to the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(row: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in row.chunks(64 / size_of::<T>().clamp(1, 64)) {
        #[allow(unsafe_code)]
        // SAFETY: every x86-64 processor has the instruction, and it changes nothing.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast())
        };
    }
}

/// The bound makes the closure `FnOnce` only. Any other closure is called through a shim that may not be
/// inlined, which leaves each instruction a function call: a hundred times slower.
#[inline(always)]
pub(super) fn run_with<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

#[inline(always)]
pub(super) fn load<S: Simd, const N: usize>(values: &[f32], at: usize) -> [S::f32s; N] {
    let vectors = S::as_simd_f32s(&values[at..][..N * S::F32_LANES]).0;
    *vectors.first_chunk().expect("the slice holds N vectors")
}

#[inline(always)]
pub(super) fn store<S: Simd, const N: usize>(values: &mut [f32], at: usize, vectors: [S::f32s; N]) {
    values[at..][..N * S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&vectors));
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (S::as_simd_f32s(left), S::as_simd_f32s(right));
    let mut lanes = simd.splat_f32s(0.0);
    for (&left, &right) in left.iter().zip(right) {
        lanes = simd.mul_add_e_f32s(left, right, lanes);
    }
    let mut sum = simd.reduce_sum_f32s(lanes);
    for (left, right) in left_rest.iter().zip(right_rest) {
        sum += left * right;
    }
    sum
}

/// Of two equally long vectors.
pub fn inner_product(left: &[f32], right: &[f32]) -> f32 {
    vectorised!(|simd| dot(simd, left, right))
}

/// `to += scale * from`.
#[inline(always)]
pub(super) fn add_scaled<S: Simd>(simd: S, to: &mut [f32], scale: f32, from: &[f32]) {
    let ((to, to_rest), (from, from_rest)) = (S::as_mut_simd_f32s(to), S::as_simd_f32s(from));
    for (to, &from) in to.iter_mut().zip(from) {
        *to = simd.mul_add_e_f32s(simd.splat_f32s(scale), from, *to);
    }
    for (to, from) in to_rest.iter_mut().zip(from_rest) {
        *to += scale * from;
    }
}

/// 2^x for x up to 64, within 4e-6 relative. It stops falling at 2^-64, well before the slow subnormal numbers.
#[inline(always)]
pub(super) fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding 1.5 · 2^23 rounds to a whole number and leaves it, with the exponent's bias, in the low bits.
    let shifter = simd.splat_f32s(12_582_912.0 + 127.0);
    let x = simd.max_f32s(x, simd.splat_f32s(-64.0));
    let shifted = simd.add_f32s(x, shifter);
    let fraction = simd.sub_f32s(x, simd.sub_f32s(shifted, shifter));
    let mut series = simd.splat_f32s(0.001_333_355_8);
    for coefficient in [0.009_618_129, 0.055_504_11, 0.240_226_5, std::f32::consts::LN_2, 1.0] {
        series = simd.mul_add_e_f32s(series, fraction, simd.splat_f32s(coefficient));
    }
    let power = simd.mul_u32s(simd.transmute_u32s_f32s(shifted), simd.splat_u32s(1 << 23));
    simd.mul_f32s(series, simd.transmute_f32s_u32s(power))
}

/// eˣ of numbers that are at most zero, as exactly as [`exp2`].
#[inline(always)]
pub(super) fn exp_in_place<S: Simd>(simd: S, values: &mut [f32]) {
    let to_base_2 = simd.splat_f32s(std::f32::consts::LOG2_E);
    let (vectors, rest) = S::as_mut_simd_f32s(values);
    for vector in vectors {
        *vector = exp2(simd, simd.mul_f32s(*vector, to_base_2));
    }
    let last = exp2(simd, simd.mul_f32s(simd.partial_load_f32s(rest), to_base_2));
    simd.partial_store_f32s(rest, last);
}
