use burn::backend::TensorMetadata;
use burn::backend::tensor::FloatTensor;
use gnn_kernels::{Buffer, TwoProducts};

use super::{Host, width};
use crate::ops::two_products::ProductKernels;

fn view<B: Host>(inputs: &[FloatTensor<B>; 4]) -> TwoProducts<'_> {
    let [one, of_one, other, of_other] = inputs.each_ref().map(B::values);
    TwoProducts { tables: [one, other], weights: [of_one, of_other], width: width(&inputs[1]) }
}

impl<B: Host> ProductKernels for B {
    fn two_products(inputs: [FloatTensor<B>; 4]) -> FloatTensor<B> {
        let (shape, inputs) = ([inputs[0].shape()[0], width(&inputs[1])], inputs.map(B::row_major));
        let mut out = Buffer::scratch(shape[0] * shape[1]);
        view::<B>(&inputs).forward(&mut out);
        B::wrap(out, &shape)
    }

    fn two_products_back(inputs: [FloatTensor<B>; 4], incoming: FloatTensor<B>) -> [FloatTensor<B>; 4] {
        let (inputs, incoming) = (inputs.map(B::row_major), B::row_major(incoming));
        let [[one, of_one], [other, of_other]] = [0, 1].map(|which| {
            let [rows, columns] = inputs[2 * which].shape().dims();
            let mut of_table = Buffer::scratch(rows * columns);
            let of_weights =
                Buffer::from_slice(&view::<B>(&inputs).back(which, B::values(&incoming), &mut of_table));
            [B::wrap(of_table, &[rows, columns]), B::wrap(of_weights, &[columns, width(&incoming)])]
        });
        [one, of_one, other, of_other]
    }
}
