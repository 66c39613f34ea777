//! Sums in 32 bits, of four products at a time, with the VNNI instructions of AVX-512.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{USERS, code};
use crate::prefilter::vnni::sums;
use crate::simd::{VNNI, with_best_instructions};

/// The negatives and the users whose sums stay in registers.
const STRIP: usize = 32;
const GROUP: usize = 8;
/// No sum can overflow, so this bounds only the scale of a vector of zeros.
const LENGTH: f32 = 1e6;

/// It exists only where the processor has those instructions.
pub(super) struct Negatives {
    /// For each strip and each four columns, the negatives' codes plus 128.
    codes: Vec<[__m512i; 2]>,
    units: Vec<f32>,
}

impl Negatives {
    pub fn new(negatives: &[f32], width: usize) -> Option<Self> {
        VNNI.as_ref()?;
        let mut codes: Vec<[__m512i; 2]> = vec![cast([0_u32; STRIP]); negatives.len() / (4 * STRIP)];
        let (mut own, mut units) = (vec![0_u32; width / 4], Vec::new());
        with_best_instructions(
            #[inline(always)]
            || {
                let strips: &mut [[u32; STRIP]] = bytemuck::cast_slice_mut(&mut codes);
                for (at, negative) in negatives.chunks_exact(width).enumerate() {
                    units.push(code(negative, LENGTH, 127.0, bytemuck::cast_slice_mut(&mut own)));
                    for (strip, four) in strips[at / STRIP * width / 4..].iter_mut().zip(&own) {
                        strip[at % STRIP] = four ^ 0x8080_8080;
                    }
                }
            },
        );
        Some(Self { codes, units })
    }

    pub fn fill(&self, users: &[f32], width: usize, factor: f32, out: &mut [f32]) {
        #[allow(unsafe_code)]
        // SAFETY: `new` has checked that the processor has the instructions.
        unsafe {
            self.fill_by_vnni(users, width, factor, out);
        }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    fn fill_by_vnni(&self, users: &[f32], width: usize, factor: f32, out: &mut [f32]) {
        let (count, fours) = (self.units.len(), width / 4);
        let (mut codes, mut own) = (vec![[0; GROUP]; USERS / GROUP * fours], vec![0_i32; fours]);
        let (mut starts, mut units) = ([0; USERS], [0.0; USERS]);
        for (at, user) in users.chunks_exact(width).enumerate() {
            let bytes = bytemuck::cast_slice_mut(&mut own);
            units[at] = factor * code(user, LENGTH, 127.0, bytes);
            starts[at] = -128 * bytes.iter().map(|&code| i32::from(code)).sum::<i32>();
            for (group, &four) in codes[at / GROUP * fours..].iter_mut().zip(&own) {
                group[at % GROUP] = four;
            }
        }
        for (strip, negatives) in self.codes.chunks_exact(fours).enumerate() {
            let scales: [__m512; 2] = cast(self.units.as_chunks::<STRIP>().0[strip]);
            for (first, users) in (0..USERS).step_by(GROUP).zip(codes.chunks_exact(fours)) {
                for (user, sums) in (first..).zip(sums(negatives, users)) {
                    let mut logits = scales;
                    for (logit, sum) in logits.iter_mut().zip(sums) {
                        let sum = _mm512_cvtepi32_ps(_mm512_add_epi32(sum, _mm512_set1_epi32(starts[user])));
                        *logit = _mm512_mul_ps(_mm512_mul_ps(sum, *logit), _mm512_set1_ps(units[user]));
                    }
                    out[user * count..].as_chunks_mut::<STRIP>().0[strip] = cast(logits);
                }
            }
        }
    }
}
