use burn::backend::TensorMetadata;
use burn::backend::tensor::FloatTensor;
use gnn_kernels::{Buffer, TallProducts};

use super::{Host, width};
use crate::ops::products::{Factors, ProductKernels};

fn view<B: Host, const N: usize>(factors: &Factors<B, N>) -> TallProducts<'_, N> {
    let [tables, weights] = [0, 1].map(|at| factors.each_ref().map(|pair| B::values(&pair[at])));
    TallProducts { tables, weights, width: width(&factors[0][1]) }
}

impl<B: Host> ProductKernels for B {
    fn products<const N: usize>(factors: Factors<B, N>) -> FloatTensor<B> {
        let factors = factors.map(|pair| pair.map(B::row_major));
        let shape = [factors[0][0].shape()[0], width(&factors[0][1])];
        let mut out = Buffer::scratch(shape[0] * shape[1]);
        view::<B, N>(&factors).forward(&mut out);
        B::wrap(out, &shape)
    }

    fn products_back<const N: usize>(
        factors: Factors<B, N>,
        wanted: [bool; N],
        incoming: FloatTensor<B>,
    ) -> [[Option<FloatTensor<B>>; 2]; N] {
        let (factors, incoming) = (factors.map(|pair| pair.map(B::row_major)), B::row_major(incoming));
        std::array::from_fn(|which| {
            let [rows, columns] = factors[which][0].shape().dims();
            let mut of_table = Buffer::scratch(if wanted[which] { rows * columns } else { 0 });
            let of_weights = view::<B, N>(&factors).back(which, B::values(&incoming), &mut of_table);
            [
                wanted[which].then(|| B::wrap(of_table, &[rows, columns])),
                Some(B::wrap(Buffer::from_slice(&of_weights), &[columns, width(&incoming)])),
            ]
        })
    }
}
