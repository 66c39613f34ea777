//! Batch normalisation of a table's columns. Sums over rows are in 64 bits, since there may be millions.

use super::map_parts;
use super::simd::with_best_instructions;

/// What turns a number x of each column into `scales` · (x − `means`) / √(`variances` + `epsilon`).
#[derive(Clone, Copy, Debug)]
pub struct ColumnNorm<'a> {
    /// Of the columns.
    pub means: &'a [f32],
    /// Of the columns.
    pub variances: &'a [f32],
    /// The deviations that they get.
    pub scales: &'a [f32],
    /// Keeps a constant column from a division by zero.
    pub epsilon: f32,
}

/// The mean and the variance of each of `width` columns.
pub fn column_moments(table: &[f32], width: usize) -> [Vec<f32>; 2] {
    let mean =
        |sums: Vec<f64>| Vec::from_iter(sums.iter().map(|sum| (sum / (table.len() / width) as f64) as f32));
    let [means] = column_sums(table, table, &vec![0.0; width], |value, _| [value]).map(mean);
    let [variances] = column_sums(table, table, &means, |centred, _| [centred * centred]).map(mean);
    [means, variances]
}

/// For each column, Σ `terms(table − centre, other)` over the rows.
fn column_sums<const N: usize>(
    table: &[f32],
    other: &[f32],
    centres: &[f32],
    terms: impl Fn(f32, f32) -> [f32; N] + Sync,
) -> [Vec<f64>; N] {
    let width = centres.len();
    let of_block = |(table, other): (&[f32], &[f32])| {
        let mut sums = [(); N].map(|()| vec![0.0; width]);
        with_best_instructions(
            #[inline(always)]
            || {
                for (row, other) in table.chunks_exact(width).zip(other.chunks_exact(width)) {
                    for (nth, sums) in sums.iter_mut().enumerate() {
                        for (((sum, value), &other), centre) in
                            sums.iter_mut().zip(row).zip(other).zip(centres)
                        {
                            *sum += f64::from(terms(value - centre, other)[nth]);
                        }
                    }
                }
            },
        );
        sums
    };
    let blocks = map_parts(table.chunks(block(width)).zip(other.chunks(block(width))).collect(), of_block);
    std::array::from_fn(|nth| (0..width).map(|at| blocks.iter().map(|sums| sums[nth][at]).sum()).collect())
}

/// The numbers that a thread takes at a time, in whole rows.
fn block(width: usize) -> usize {
    (1_usize << 16).next_multiple_of(width)
}

impl ColumnNorm<'_> {
    fn inverse_deviations(&self) -> Vec<f32> {
        self.variances.iter().map(|variance| (variance + self.epsilon).sqrt().recip()).collect()
    }

    /// The normalised table, plus a shift for each column.
    pub fn apply(&self, table: &[f32], shifts: &[f32], out: &mut [f32]) {
        let (width, mut factors) = (self.means.len(), self.inverse_deviations());
        factors.iter_mut().zip(self.scales).for_each(|(factor, scale)| *factor *= scale);
        let [means, factors, shifts] = [self.means, &factors, shifts].map(|list| &list[..width]);
        map_parts(out.chunks_mut(block(width)).zip(table.chunks(block(width))).collect(), |(out, table)| {
            with_best_instructions(
                #[inline(always)]
                || {
                    for (out, row) in out.chunks_exact_mut(width).zip(table.chunks_exact(width)) {
                        for at in 0..width {
                            out[at] = (row[at] - means[at]) * factors[at] + shifts[at];
                        }
                    }
                },
            )
        });
    }

    /// From the result's gradient, writes that of the table, whose own moments these must be, and returns those of the
    /// scales and the shifts.
    pub fn apply_back(&self, table: &[f32], gradient: &[f32], out: &mut [f32]) -> [Vec<f32>; 2] {
        let (width, inverses) = (self.means.len(), self.inverse_deviations());
        let each = |number: &dyn Fn(usize) -> f32| Vec::from_iter((0..width).map(number));
        let [sums, dots] =
            column_sums(table, gradient, self.means, |centred, gradient| [gradient, centred * gradient]);
        let (of_scales, of_shifts) =
            (each(&|at| dots[at] as f32 * inverses[at]), each(&|at| sums[at] as f32));

        let rows = (table.len() / width) as f32;
        let factors = each(&|at| self.scales[at] * inverses[at]);
        let (slopes, offsets) =
            (each(&|at| of_scales[at] * inverses[at] / rows), each(&|at| of_shifts[at] / rows));
        let [means, factors, slopes, offsets] =
            [self.means, &factors, &slopes, &offsets].map(|list| &list[..width]);
        let given = table.chunks(block(width)).zip(gradient.chunks(block(width)));
        map_parts(out.chunks_mut(block(width)).zip(given).collect(), |(out, (table, gradient))| {
            let given = table.chunks_exact(width).zip(gradient.chunks_exact(width));
            with_best_instructions(
                #[inline(always)]
                || {
                    for (out, (row, gradient)) in out.chunks_exact_mut(width).zip(given) {
                        for at in 0..width {
                            out[at] = factors[at]
                                * (gradient[at] - offsets[at] - slopes[at] * (row[at] - means[at]));
                        }
                    }
                },
            )
        });
        [of_scales, of_shifts]
    }
}
