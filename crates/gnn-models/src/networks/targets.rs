//! The losses of [`Examples`], on tensors.

use burn::tensor::activation::log_sigmoid;
use burn::tensor::{Device, Tensor};
use gnn_graph::{Examples, Targets};
use gnn_kernels::Buffer;

use crate::ops;

/// A row for each of `members`, with its number, or its weight under each of its labels.
pub(super) fn truth(examples: &Examples, members: &[u32], device: &Device) -> Tensor<2> {
    let width = examples.outputs();
    let mut truth = Buffer::zeros(members.len() * width);
    for (&member, row) in members.iter().zip(truth.chunks_exact_mut(width)) {
        examples.truth(member).for_each(|(at, value)| row[at] = value * examples.weight(member));
    }
    ops::tensor(truth, [members.len(), width], device)
}

/// The mean of [`Examples::loss`].
pub(super) fn loss(targets: Targets, outputs: Tensor<2>, truth: Tensor<2>) -> Tensor<1> {
    let likelihoods = match targets {
        Targets::Single => return ops::cross_entropy(outputs, truth),
        Targets::Multiple => log_sigmoid(outputs * (truth * 2.0 - 1.0)),
        Targets::Numeric => {
            let errors = outputs - truth;
            errors.clone() * errors * -0.5
        }
    };
    // burn sums a whole large table in an order that depends on the threads.
    ops::column_means(likelihoods).sum().neg()
}
