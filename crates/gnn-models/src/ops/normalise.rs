//! Batch normalisation in training. burn's own transposes the table four times, which took a CPU longer than all the
//! products of a step.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, TensorMetadata, backend_extension};
use burn::nn::BatchNorm;
use burn::tensor::Tensor;

use super::columns::{add_row, column_means, needs_stages, times_row};
use super::gradients::register_all;
use super::kernels::{InPlace, Kernels};

/// The means, variances and scales of a table's columns, and the ε that is added to a variance.
pub(crate) type Columns<B> = ([FloatTensor<B>; 3], f64);

/// The kernels, which are burn's unless a backend has faster ones.
pub(crate) trait NormKernels: Backend {
    /// The columns' means and variances.
    fn moments(table: FloatTensor<Self>) -> [FloatTensor<Self>; 2] {
        let (width, means) = (table.shape()[1], Self::float_mean_dim(table.clone(), 0));
        let centred = Self::float_sub(table, means.clone());
        let variances = Self::float_mean_dim(Self::float_mul(centred.clone(), centred), 0);
        [means, variances].map(|row| Self::float_reshape(row, [width].into()))
    }

    fn normalise(
        table: FloatTensor<Self>,
        columns: Columns<Self>,
        shifts: FloatTensor<Self>,
    ) -> FloatTensor<Self> {
        let ([means, variances, scales], epsilon) = columns;
        Self::batch_norm(table, scales, shifts, means, variances, epsilon)
    }

    /// The gradients for the table, the scales and the shifts.
    fn normalise_back(
        table: FloatTensor<Self>,
        columns: Columns<Self>,
        incoming: FloatTensor<Self>,
    ) -> [FloatTensor<Self>; 3] {
        let ([means, variances, scales], epsilon) = columns;
        let gradients = Self::batch_norm_train_backward(table, scales, means, variances, epsilon, incoming);
        [gradients.x_grad, gradients.gamma_grad, gradients.beta_grad]
    }
}

/// What `norm.forward(table)` does.
pub fn batch_norm(norm: &BatchNorm, table: Tensor<2>) -> Tensor<2> {
    if !table.device().is_autodiff() || !norm.training.is_enabled() {
        return norm.forward(table);
    }
    if needs_stages(&table) {
        return in_stages(norm, table);
    }
    let moments: [_; 2] = <Dispatch as InPlace>::moments(table.clone().inner().into_dispatch()).into();
    let moments = moments.map(Tensor::<1>::from_dispatch);
    track(norm, moments.clone());
    let [means, variances] = moments.map(|moment| Tensor::from_inner(moment).into_dispatch());
    let [scales, shifts] = [&norm.gamma, &norm.beta].map(|weights| weights.val().into_dispatch());
    let table = table.into_dispatch();
    Tensor::from_dispatch(<Dispatch as Normalising>::normalised(
        table,
        means,
        variances,
        scales,
        shifts,
        norm.epsilon,
    ))
}

fn in_stages(norm: &BatchNorm, table: Tensor<2>) -> Tensor<2> {
    let means = column_means(table.clone());
    let centred = add_row(table, means.clone().neg());
    let variances = column_means(centred.clone().square());
    track(norm, [means, variances.clone()].map(|row| row.inner().reshape([-1])));
    let scales = norm.gamma.val().unsqueeze() / (variances + norm.epsilon).sqrt();
    add_row(times_row(centred, scales), norm.beta.val().unsqueeze())
}

/// Moves the running means and variances towards these.
fn track(norm: &BatchNorm, moments: [Tensor<1>; 2]) {
    for (running, latest) in [&norm.running_mean, &norm.running_var].into_iter().zip(moments) {
        let earlier = running.value_sync().inner();
        running.update(Tensor::from_inner(earlier * (1.0 - norm.momentum) + latest * norm.momentum));
    }
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"), Cube: cfg(feature = "wgpu"))]
pub(crate) trait Normalising: Backend {
    fn normalised(
        table: FloatTensor<Self>,
        means: FloatTensor<Self>,
        variances: FloatTensor<Self>,
        scales: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        epsilon: f64,
    ) -> FloatTensor<Self>;
}

impl<B: Kernels> Normalising for B {
    fn normalised(
        table: FloatTensor<B>,
        means: FloatTensor<B>,
        variances: FloatTensor<B>,
        scales: FloatTensor<B>,
        shifts: FloatTensor<B>,
        epsilon: f64,
    ) -> FloatTensor<B> {
        B::normalise(table, ([means, variances, scales], epsilon), shifts)
    }
}

impl<B: Kernels, C: CheckpointStrategy> Normalising for Autodiff<B, C> {
    fn normalised(
        table: FloatTensor<Self>,
        means: FloatTensor<Self>,
        variances: FloatTensor<Self>,
        scales: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        epsilon: f64,
    ) -> FloatTensor<Self> {
        let [(table, of_table), (scales, of_scales), (shifts, of_shifts)] =
            [table, scales, shifts].map(|tensor| tensor.into_parts());
        let columns = ([means.into_parts().0, variances.into_parts().0, scales], epsilon);
        let output = B::normalise(table.clone(), columns.clone(), shifts);
        let step = Backward::<B, 3>::prepare::<C>(NormBackward, [of_table, of_scales, of_shifts]);
        match step.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((table, columns), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct NormBackward;

impl<B: Kernels> Backward<B, 3> for NormBackward {
    type State = (FloatTensor<B>, Columns<B>);

    fn backward(self, ops: Ops<Self::State, 3>, gradients: &mut Gradients, _: &mut Checkpointer) {
        register_all::<B, _, 3>(ops, gradients, |(table, columns), incoming| {
            B::normalise_back(table, columns, incoming)
        });
    }
}
