//! The blocks of a causal transformer: one operation on a CPU, and the same from the operations of message passing elsewhere.

use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, TensorMetadata, backend_extension};
use burn::tensor::Tensor;
use gnn_graph::Csr;
use gnn_kernels::{Buffer, Mask, Pointwise, Tape, Transformer};

use super::cpu::Host;
use super::gradients::register_all;
use super::{SparseMatrix, edge_dots, edge_softmax, pointwise, select, square, unit_rows, weighted_product};
use crate::layers::relu;

/// Packed sequences, on their way through a [`Transformer`].
#[derive(Clone, Debug)]
pub struct Transform {
    /// Where each sequence starts among the rows, and where the last one ends.
    pub offsets: Vec<usize>,
    /// The dropout of each block's attention and feed-forward network, or none.
    pub masks: Vec<[Mask; 2]>,
}

impl Transform {
    /// From a row for each position to the same. The other inputs are the weights and the distances of [`Transformer::new`]. The
    /// tensors must be on a CPU backend.
    pub fn fused(&self, inputs: [Tensor<2>; 3]) -> Tensor<2> {
        let [rows, weights, distances] = inputs.map(Tensor::into_dispatch);
        Tensor::from_dispatch(<Dispatch as Transformed>::transformed(rows, weights, distances, self.clone()))
    }

    /// What [`fused`](Self::fused) does, on any backend.
    pub fn composed(&self, [mut rows, weights, distances]: [Tensor<2>; 3]) -> Tensor<2> {
        let ([count, width], [blocks, length]) = (rows.dims(), distances.dims());
        let seen = self
            .offsets
            .windows(2)
            .flat_map(|ends| (ends[0]..ends[1]).map(|own| ends[0] as u32..=own as u32));
        let seen = Vec::from_iter(seen);
        let edges = SparseMatrix::new(Csr::from_rows(
            count,
            seen.iter().map(|keys| keys.clone().map(|key| (key, 1.0))),
        ));
        let (root, size) = ((width as f32).sqrt(), Transformer::rows_per_block(width));
        for depth in 0..blocks {
            let own = weights.clone().narrow(0, depth * size, size);
            let dropped = |half: usize, table| match self.masks.get(depth) {
                Some(masks) => pointwise(Pointwise::Dropout(masks[half]), table),
                None => table,
            };
            let apart = seen.iter().flat_map(|keys| keys.clone().map(|key| keys.end() - key));
            let biases = select(distances.clone().narrow(0, depth, 1).reshape([length, 1]), apart);
            let keys = unit_rows(rows.clone()) * root;
            let [queries, values] = [0, 1].map(|at| keys.clone().matmul(square(&own, at)));
            let attention = edge_softmax(&edges, edge_dots(&edges, 1, queries, keys) / root + biases);
            rows = rows + dropped(0, weighted_product(&edges, attention, values));

            let bias = select(own.clone(), std::iter::repeat_n(size as u32 - 1, count));
            let hidden = relu((unit_rows(rows.clone()) * root).matmul(square(&own, 2)) + bias);
            rows = rows + dropped(1, hidden.matmul(square(&own, 3)));
        }
        rows
    }

    fn forward<B: Host>(&self, inputs: [FloatTensor<B>; 3]) -> (FloatTensor<B>, (Transformer, Tape)) {
        let [mut rows, weights, distances] = inputs.map(B::row_major);
        let (width, length) = (rows.shape()[1], distances.shape()[1]);
        let transformer = Transformer::new(width, B::values(&weights), length, B::values(&distances));
        let tape = transformer.forward(&self.offsets, &self.masks, B::values_mut(&mut rows));
        (rows, (transformer, tape))
    }
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"))]
pub(crate) trait Transformed: Backend {
    fn transformed(
        rows: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        distances: FloatTensor<Self>,
        transform: Transform,
    ) -> FloatTensor<Self>;
}

impl<B: Host> Transformed for B {
    fn transformed(
        rows: FloatTensor<B>,
        weights: FloatTensor<B>,
        distances: FloatTensor<B>,
        transform: Transform,
    ) -> FloatTensor<B> {
        transform.forward::<B>([rows, weights, distances]).0
    }
}

impl<B: Host, C: CheckpointStrategy> Transformed for Autodiff<B, C> {
    fn transformed(
        rows: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        distances: FloatTensor<Self>,
        transform: Transform,
    ) -> FloatTensor<Self> {
        let [first, second, third] = [rows, weights, distances].map(|tensor| tensor.into_parts());
        let shapes = [&second.0, &third.0].map(|tensor| tensor.shape().dims::<2>());
        let (output, kept) = transform.forward::<B>([first.0, second.0, third.0]);
        let nodes = [first.1, second.1, third.1];
        match Backward::<B, 3>::prepare::<C>(TransformBackward, nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((Arc::new(kept), shapes), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct TransformBackward;

impl<B: Host> Backward<B, 3> for TransformBackward {
    type State = (Arc<(Transformer, Tape)>, [[usize; 2]; 2]);

    fn backward(self, ops: Ops<Self::State, 3>, gradients: &mut Gradients, _: &mut Checkpointer) {
        register_all::<B, _, 3>(ops, gradients, |(kept, shapes), incoming| {
            let mut slope = B::row_major(incoming);
            let [weights, distances]: [Buffer; 2] = kept.0.backward(&kept.1, B::values_mut(&mut slope));
            [slope, B::wrap(weights, &shapes[0]), B::wrap(distances, &shapes[1])]
        });
    }
}
