use burn::backend::TensorMetadata;
use burn::backend::tensor::FloatTensor;
use gnn_kernels::{Buffer, Interaction};

use super::Host;
use crate::ops::interact::InteractKernels;

fn view<B: Host>(inputs: &[FloatTensor<B>; 3]) -> Interaction<'_> {
    let [aggregated, own, weights] = inputs.each_ref().map(B::values);
    Interaction { aggregated, own, weights, width: inputs[0].shape()[1] }
}

impl<B: Host> InteractKernels for B {
    fn interact(inputs: [FloatTensor<B>; 3]) -> FloatTensor<B> {
        let (shape, inputs) = (inputs[0].shape().dims::<2>(), inputs.map(B::row_major));
        let mut out = Buffer::scratch(shape[0] * shape[1]);
        view::<B>(&inputs).forward(&mut out);
        B::wrap(out, &shape)
    }

    fn interact_back(inputs: [FloatTensor<B>; 3], incoming: FloatTensor<B>) -> [FloatTensor<B>; 3] {
        let ([rows, width], inputs) = (inputs[0].shape().dims(), inputs.map(B::row_major));
        let [mut of_aggregated, mut of_own] = [0; 2].map(|_| Buffer::scratch(rows * width));
        let of_weights =
            view::<B>(&inputs).back(B::values(&B::row_major(incoming)), &mut of_aggregated, &mut of_own);
        let [of_aggregated, of_own] = [of_aggregated, of_own].map(|table| B::wrap(table, &[rows, width]));
        [of_aggregated, of_own, B::wrap(Buffer::from_slice(&of_weights), &[2 * width, width])]
    }
}
