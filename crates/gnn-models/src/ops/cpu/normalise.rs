use burn::backend::TensorMetadata;
use burn::backend::tensor::FloatTensor;
use gnn_kernels::{Buffer, ColumnNorm, column_moments};

use super::{Host, width};
use crate::ops::normalise::{Columns, NormKernels};

fn list<B: Host>(values: Vec<f32>) -> FloatTensor<B> {
    B::wrap(Buffer::from_slice(&values), &[values.len()])
}

/// The table that `kernel` fills from `table` and `other`, and what else it returns.
fn run<B: Host, T>(
    [table, other]: [FloatTensor<B>; 2],
    (lists, epsilon): Columns<B>,
    kernel: fn(ColumnNorm, &[f32], &[f32], &mut [f32]) -> T,
) -> (FloatTensor<B>, T) {
    let (shape, lists) = (table.shape().dims::<2>(), lists.map(B::row_major));
    let ([means, variances, scales], mut out) =
        (lists.each_ref().map(B::values), Buffer::scratch(shape[0] * shape[1]));
    let norm = ColumnNorm { means, variances, scales, epsilon: epsilon as f32 };
    let rest = kernel(norm, B::values(&B::row_major(table)), B::values(&B::row_major(other)), &mut out);
    (B::wrap(out, &shape), rest)
}

impl<B: Host> NormKernels for B {
    fn moments(table: FloatTensor<B>) -> [FloatTensor<B>; 2] {
        let width = width(&table);
        column_moments(B::values(&B::row_major(table)), width).map(list::<B>)
    }

    fn normalise(table: FloatTensor<B>, columns: Columns<B>, shifts: FloatTensor<B>) -> FloatTensor<B> {
        run::<B, _>([table, shifts], columns, |norm, table, shifts, out| norm.apply(table, shifts, out)).0
    }

    fn normalise_back(
        table: FloatTensor<B>,
        columns: Columns<B>,
        incoming: FloatTensor<B>,
    ) -> [FloatTensor<B>; 3] {
        let (of_table, [of_scales, of_shifts]) =
            run::<B, _>([table, incoming], columns, |norm, table, incoming, out| {
                norm.apply_back(table, incoming, out)
            });
        [of_table, list::<B>(of_scales), list::<B>(of_shifts)]
    }
}
