//! One side of implicit alternating least squares (Hu, Koren and Volinsky, 2008), by conjugate gradients.

use super::product::{Entries, entries_and_rows, for_row_runs};
use super::simd::{add_scaled, dot, vectorised};
use crate::Csr;

/// Moves each row x of `table` so many `steps` towards the solution of (D + Σ e·y·yᵀ) x = Σ (1 + e)·y, over its entries
/// e in `extras` and their rows y of `others`. D is `diagonal`, which also preconditions.
pub fn improve_rows(extras: &Csr, others: &[f32], diagonal: &[f32], steps: usize, table: &mut [f32]) {
    let (width, entries) = (diagonal.len(), Entries::of(extras));
    assert_eq!((others.len(), table.len()), (extras.columns() * width, extras.rows() * width));
    let (other, inverse) = (
        |row: u32| &others[row as usize * width..][..width],
        Vec::from_iter(diagonal.iter().map(|d| d.recip())),
    );
    for_row_runs(table, width, &entries_and_rows(entries.offsets), &|run, table| {
        let [mut rest, mut direction, mut image] = [0; 3].map(|_| vec![0.0; width]);
        vectorised!(|simd| for (row, own) in run.zip(table.chunks_exact_mut(width)) {
            scale_by(&mut rest, -1.0, own, diagonal);
            for (column, extra) in entries.row(row) {
                add_scaled(
                    simd,
                    &mut rest,
                    1.0 + extra - extra * dot(simd, other(column), own),
                    other(column),
                );
            }
            let mut last_size = f32::INFINITY;
            direction.fill(0.0);
            for _ in 0..steps {
                scale_by(&mut image, 1.0, &rest, &inverse);
                let size = dot(simd, &rest, &image);
                if size < 1e-20 {
                    break;
                }
                add_scaled(simd, &mut image, size / last_size, &direction);
                std::mem::swap(&mut image, &mut direction);
                scale_by(&mut image, 1.0, &direction, diagonal);
                for (column, extra) in entries.row(row) {
                    add_scaled(simd, &mut image, extra * dot(simd, other(column), &direction), other(column));
                }
                let length = size / dot(simd, &direction, &image);
                add_scaled(simd, own, length, &direction);
                add_scaled(simd, &mut rest, -length, &image);
                last_size = size;
            }
        })
    });
}

/// `out = sign · values ⊙ factors`.
#[inline(always)]
fn scale_by(out: &mut [f32], sign: f32, values: &[f32], factors: &[f32]) {
    for ((out, value), factor) in out.iter_mut().zip(values).zip(factors) {
        *out = sign * value * factor;
    }
}
