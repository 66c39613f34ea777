//! The dense part of a layer that keeps a node's own row apart from its neighbours', as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, backend_extension};
use burn::tensor::Tensor;

use super::gradients::register_all;
use super::kernels::Kernels;

/// The kernels, which are burn's unless a backend has faster ones. The inputs are a table, its weights, another table and its weights.
pub(crate) trait ProductKernels: Backend {
    fn two_products([one, of_one, other, of_other]: [FloatTensor<Self>; 4]) -> FloatTensor<Self> {
        Self::float_add(Self::float_matmul(one, of_one), Self::float_matmul(other, of_other))
    }

    /// The gradient for each input.
    fn two_products_back(
        inputs: [FloatTensor<Self>; 4],
        incoming: FloatTensor<Self>,
    ) -> [FloatTensor<Self>; 4] {
        let [one, of_one, other, of_other] = inputs.map(Self::float_transpose);
        [
            Self::float_matmul(incoming.clone(), of_one),
            Self::float_matmul(one, incoming.clone()),
            Self::float_matmul(incoming.clone(), of_other),
            Self::float_matmul(other, incoming),
        ]
    }
}

/// The sum of two tables, each times its weights.
pub fn two_products(one: [Tensor<2>; 2], other: [Tensor<2>; 2]) -> Tensor<2> {
    let [[one, of_one], [other, of_other]] = [one, other].map(|pair| pair.map(Tensor::into_dispatch));
    Tensor::from_dispatch(<Dispatch as Multiplying>::multiplied(one, of_one, other, of_other))
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait Multiplying: Backend {
    fn multiplied(
        one: FloatTensor<Self>,
        of_one: FloatTensor<Self>,
        other: FloatTensor<Self>,
        of_other: FloatTensor<Self>,
    ) -> FloatTensor<Self>;
}

impl<B: Kernels> Multiplying for B {
    fn multiplied(
        one: FloatTensor<B>,
        of_one: FloatTensor<B>,
        other: FloatTensor<B>,
        of_other: FloatTensor<B>,
    ) -> FloatTensor<B> {
        B::two_products([one, of_one, other, of_other])
    }
}

impl<B: Kernels, C: CheckpointStrategy> Multiplying for Autodiff<B, C> {
    fn multiplied(
        one: FloatTensor<Self>,
        of_one: FloatTensor<Self>,
        other: FloatTensor<Self>,
        of_other: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let [one, of_one, other, of_other] = [one, of_one, other, of_other].map(|tensor| tensor.into_parts());
        let (inputs, nodes) =
            ([one.0, of_one.0, other.0, of_other.0], [one.1, of_one.1, other.1, of_other.1]);
        let output = B::two_products(inputs.clone());
        match Backward::<B, 4>::prepare::<C>(ProductsBackward, nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(inputs, output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct ProductsBackward;

impl<B: Kernels> Backward<B, 4> for ProductsBackward {
    type State = [FloatTensor<B>; 4];

    fn backward(self, ops: Ops<Self::State, 4>, gradients: &mut Gradients, _: &mut Checkpointer) {
        register_all::<B, _, 4>(ops, gradients, B::two_products_back);
    }
}
