//! NGCF's messages, as one operation.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, TensorMetadata, backend_extension};
use burn::tensor::Tensor;

use super::gradients::register_all;
use super::kernels::Kernels;

/// The kernels, which are burn's dense operations unless a backend has faster ones. The inputs are as for [`interact`].
pub(crate) trait InteractKernels: Backend {
    fn interact([aggregated, own, weights]: [FloatTensor<Self>; 3]) -> FloatTensor<Self> {
        Self::float_matmul(mixed::<Self>(aggregated, own), weights)
    }

    /// The gradient for each input.
    fn interact_back(
        [aggregated, own, weights]: [FloatTensor<Self>; 3],
        incoming: FloatTensor<Self>,
    ) -> [FloatTensor<Self>; 3] {
        let (width, of_mixed) =
            (own.shape()[1], Self::float_matmul(incoming.clone(), Self::float_transpose(weights)));
        let half =
            |first: usize| Self::float_slice(of_mixed.clone(), &[(..).into(), (first..first + width).into()]);
        let [of_aggregated, of_own] = [&own, &aggregated]
            .map(|other| Self::float_add(half(0), Self::float_mul(half(width), other.clone())));
        [
            of_aggregated,
            of_own,
            Self::float_matmul(Self::float_transpose(mixed::<Self>(aggregated, own)), incoming),
        ]
    }
}

fn mixed<B: Backend>(aggregated: FloatTensor<B>, own: FloatTensor<B>) -> FloatTensor<B> {
    B::float_cat(vec![B::float_add(aggregated.clone(), own.clone()), B::float_mul(aggregated, own)], 1)
}

/// (`aggregated` + `own`) W₁ + (`aggregated` ⊙ `own`) W₂, where `weights` has W₁ above W₂, both square.
pub fn interact(aggregated: Tensor<2>, own: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    let [aggregated, own, weights] = [aggregated, own, weights].map(Tensor::into_dispatch);
    Tensor::from_dispatch(<Dispatch as Interacting>::interacted(aggregated, own, weights))
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait Interacting: Backend {
    fn interacted(
        aggregated: FloatTensor<Self>,
        own: FloatTensor<Self>,
        weights: FloatTensor<Self>,
    ) -> FloatTensor<Self>;
}

impl<B: Kernels> Interacting for B {
    fn interacted(
        aggregated: FloatTensor<B>,
        own: FloatTensor<B>,
        weights: FloatTensor<B>,
    ) -> FloatTensor<B> {
        B::interact([aggregated, own, weights])
    }
}

impl<B: Kernels, C: CheckpointStrategy> Interacting for Autodiff<B, C> {
    fn interacted(
        aggregated: FloatTensor<Self>,
        own: FloatTensor<Self>,
        weights: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let [aggregated, own, weights] = [aggregated, own, weights].map(|tensor| tensor.into_parts());
        let (inputs, nodes) = ([aggregated.0, own.0, weights.0], [aggregated.1, own.1, weights.1]);
        let output = B::interact(inputs.clone());
        match Backward::<B, 3>::prepare::<C>(InteractBackward, nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(inputs, output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct InteractBackward;

impl<B: Kernels> Backward<B, 3> for InteractBackward {
    type State = [FloatTensor<B>; 3];

    fn backward(self, ops: Ops<Self::State, 3>, gradients: &mut Gradients, _: &mut Checkpointer) {
        register_all::<B, _, 3>(ops, gradients, B::interact_back);
    }
}
