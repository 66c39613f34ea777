//! The dense part of a layer: tall tables times their weights, summed.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, backend_extension};
use burn::tensor::Tensor;

use super::kernels::Kernels;

/// With more columns in or out, burn's own product is faster.
const WIDEST: usize = 256;

/// Tables, each with its weights.
pub(crate) type Factors<B, const N: usize> = [[FloatTensor<B>; 2]; N];

/// The kernels, which are burn's unless a backend has faster ones.
pub(crate) trait ProductKernels: Backend {
    fn products<const N: usize>(factors: Factors<Self, N>) -> FloatTensor<Self> {
        let products = factors.into_iter().map(|[table, weights]| Self::float_matmul(table, weights));
        products.reduce(Self::float_add).expect("there is a table")
    }

    /// The gradient for each factor, but for a table only if that is `wanted`.
    fn products_back<const N: usize>(
        factors: Factors<Self, N>,
        wanted: [bool; N],
        incoming: FloatTensor<Self>,
    ) -> [[Option<FloatTensor<Self>>; 2]; N] {
        std::array::from_fn(|which| {
            let [table, weights] = factors[which].clone().map(Self::float_transpose);
            let of_table = wanted[which].then(|| Self::float_matmul(incoming.clone(), weights));
            [of_table, Some(Self::float_matmul(table, incoming.clone()))]
        })
    }
}

/// A table with many rows, times its weights.
pub fn product(table: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    if weights.dims().iter().any(|&size| size > WIDEST) {
        return table.matmul(weights);
    }
    Tensor::from_dispatch(<Dispatch as Multiplying>::product(table.into_dispatch(), weights.into_dispatch()))
}

/// The sum of two tables, each times its weights.
pub fn two_products(one: [Tensor<2>; 2], other: [Tensor<2>; 2]) -> Tensor<2> {
    let [[one, of_one], [other, of_other]] = [one, other].map(|pair| pair.map(Tensor::into_dispatch));
    Tensor::from_dispatch(<Dispatch as Multiplying>::two_products(one, of_one, other, of_other))
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait Multiplying: Backend {
    fn product(table: FloatTensor<Self>, weights: FloatTensor<Self>) -> FloatTensor<Self>;

    fn two_products(
        one: FloatTensor<Self>,
        of_one: FloatTensor<Self>,
        other: FloatTensor<Self>,
        of_other: FloatTensor<Self>,
    ) -> FloatTensor<Self>;
}

impl<B: Kernels> Multiplying for B {
    fn product(table: FloatTensor<B>, weights: FloatTensor<B>) -> FloatTensor<B> {
        B::products([[table, weights]])
    }

    fn two_products(
        one: FloatTensor<B>,
        of_one: FloatTensor<B>,
        other: FloatTensor<B>,
        of_other: FloatTensor<B>,
    ) -> FloatTensor<B> {
        B::products([[one, of_one], [other, of_other]])
    }
}

impl<B: Kernels, C: CheckpointStrategy> Multiplying for Autodiff<B, C> {
    fn product(table: FloatTensor<Self>, weights: FloatTensor<Self>) -> FloatTensor<Self> {
        record::<B, C, 1, 2>([table, weights])
    }

    fn two_products(
        one: FloatTensor<Self>,
        of_one: FloatTensor<Self>,
        other: FloatTensor<Self>,
        of_other: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        record::<B, C, 2, 4>([one, of_one, other, of_other])
    }
}

/// Multiplies `N` pairs, which are `M` tensors, and enters that in the autodiff graph.
fn record<B: Kernels, C: CheckpointStrategy, const N: usize, const M: usize>(
    inputs: [FloatTensor<Autodiff<B, C>>; M],
) -> FloatTensor<Autodiff<B, C>> {
    let inputs = inputs.map(|tensor| tensor.into_parts());
    let factors: Factors<B, N> = std::array::from_fn(|pair| [0, 1].map(|at| inputs[2 * pair + at].0.clone()));
    let (output, nodes) = (B::products(factors.clone()), inputs.map(|input| input.1));
    match Backward::<B, M>::prepare::<C>(ProductsBackward::<N>, nodes).compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish(factors, output),
        OpsKind::UnTracked(step) => step.finish(output),
    }
}

#[derive(Debug)]
struct ProductsBackward<const N: usize>;

impl<B: Kernels, const N: usize, const M: usize> Backward<B, M> for ProductsBackward<N> {
    type State = Factors<B, N>;

    fn backward(self, ops: Ops<Self::State, M>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (wanted, incoming) = (
            std::array::from_fn(|which| ops.parents[2 * which].is_some()),
            gradients.consume::<B>(&ops.node),
        );
        let all = B::products_back(ops.state, wanted, incoming).into_iter().flatten();
        for (parent, gradient) in ops.parents.into_iter().zip(all).filter_map(|own| own.0.zip(own.1)) {
            gradients.register::<B>(parent.id, gradient);
        }
    }
}
