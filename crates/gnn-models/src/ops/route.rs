//! A layer of DisenHAN: one operation on a CPU, and the same from the operations of message passing elsewhere.

use std::ops::Range;
use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, TensorMetadata, backend_extension};
use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use gnn_graph::relations::Block;
use gnn_kernels::{Buffer, GroupedProduct, Messages, Routing};

use super::cpu::Host;
use super::gradients::register_all;
use super::{SparseMatrix, edge_scores, edge_softmax, select, square, tensor, unit_rows, weighted_product};
use crate::layers::relu;

/// A layer's sources and targets, and its number of iterations.
#[derive(Clone, Debug)]
pub struct Route {
    /// The targets and their neighbours.
    pub block: Arc<Block>,
    /// At least 1.
    pub iterations: usize,
    /// Whether contents have no ReLU.
    pub is_signed: bool,
}

#[derive(Debug)]
struct Kept {
    projected: Buffer,
    messages: Messages,
}

impl Route {
    /// From a row for each source to a row for each target. The other inputs are each type's square projection, and the
    /// mixers and probes of [`Routing`], which are as wide as an aspect. The tensors must be on a CPU backend.
    pub fn fused(&self, inputs: [Tensor<2>; 4]) -> Tensor<2> {
        let [rows, projections, mixers, probes] = inputs.map(Tensor::into_dispatch);
        Tensor::from_dispatch(<Dispatch as Routed>::routed(rows, projections, mixers, probes, self.clone()))
    }

    /// Each source's row times its type's projection.
    pub fn project(&self, rows: Tensor<2>, projections: Tensor<2>) -> Tensor<2> {
        let spans = self.block.source_spans.iter().enumerate().filter(|(_, span)| !span.is_empty());
        let products = spans.map(|(at, span)| {
            rows.clone().narrow(0, span.start, span.len()).matmul(square(&projections, at))
        });
        Tensor::cat(products.collect(), 0)
    }

    /// What [`fused`](Self::fused) does, on any backend.
    pub fn composed(&self, [rows, projections, mixers, probes]: [Tensor<2>; 4]) -> Tensor<2> {
        let projected = self.project(rows, projections);
        let (block, [sources, dim], width, device) =
            (&*self.block, projected.dims(), mixers.dims()[1], projected.device());
        let aspects = dim / width;
        let projected = if self.is_signed { projected } else { relu(projected) };
        let contents = unit_rows(projected.reshape([sources * aspects, width]));
        let of_type = |(of_type, targets): (usize, Range<usize>)| {
            let (count, own) = (targets.len(), block.own[targets].iter().copied());
            let own = select(contents.clone().reshape([sources, dim]), own).reshape([count * aspects, width]);
            let channel = |at: usize| {
                let (span, edges) =
                    (&block.source_spans[block.ends[at][1]], SparseMatrix::new(block.edges[at].clone()));
                let theirs = contents.clone().narrow(0, span.start * aspects, span.len() * aspects);
                let [of_target, of_source, judge] =
                    [0, 1, 2].map(|which| probes.clone().narrow(0, 3 * at + which, 1).reshape([width, 1]));
                let keys = theirs.clone().matmul(of_source).reshape([span.len(), aspects]);
                let messages = theirs.matmul(square(&mixers, of_type)).reshape([span.len(), dim]);
                let factors =
                    tensor(Buffer::from_slice(edges.csr().values()), [edges.csr().entries(), 1], &device);
                let mut weights = Tensor::full([count, aspects], 1.0 / aspects as f32, &device);
                move |state: Tensor<2>| {
                    let queries = state.matmul(of_target.clone()).reshape([count, aspects]);
                    let scores = relu(edge_scores(&edges, queries, keys.clone()))
                        * edge_scores(&edges, weights.clone(), keys.zeros_like());
                    let attention = edge_softmax(&edges, scores.sum_dim(1)) * factors.clone();
                    let sums = weighted_product(&edges, attention, messages.clone())
                        .reshape([count * aspects, width]);
                    weights = softmax(sums.clone().tanh().matmul(judge.clone()).reshape([count, aspects]), 1);
                    sums * weights.clone().reshape([count * aspects, 1])
                }
            };
            let mut channels = Vec::from_iter(block.edge_types_of(of_type).map(channel));
            let round = |state: Tensor<2>, _| {
                unit_rows(channels.iter_mut().fold(own.clone(), |sum, hear| sum + hear(state.clone())))
            };
            (0..self.iterations).fold(own.clone(), round).reshape([count, dim])
        };
        Tensor::cat(block.target_types().map(of_type).collect(), 0)
    }

    fn kernels<'a, B: Host>(
        &'a self,
        [rows, projections, mixers, probes]: &'a [FloatTensor<B>; 4],
    ) -> (GroupedProduct<'a>, Routing<'a>) {
        let (dim, width, &Self { iterations, is_signed, .. }) = (rows.shape()[1], mixers.shape()[1], self);
        let [squares, mixers, probes] = [projections, mixers, probes].map(B::values);
        (
            GroupedProduct { spans: &self.block.source_spans, squares, width: dim },
            Routing { aspects: dim / width, width, iterations, is_signed, mixers, probes },
        )
    }

    /// The result, and what the backward pass needs. The inputs must be row-major.
    fn forward<B: Host>(&self, inputs: &[FloatTensor<B>; 4]) -> (FloatTensor<B>, Kept) {
        let ((projection, routing), rows) = (self.kernels::<B>(inputs), B::values(&inputs[0]));
        let shape = [self.block.own.len(), projection.width];
        let (mut projected, mut out) = (Buffer::scratch(rows.len()), Buffer::scratch(shape[0] * shape[1]));
        projection.apply(rows, false, &mut projected);
        let messages = routing.forward(&self.block, &projected, &mut out);
        (B::wrap(out, &shape), Kept { projected, messages })
    }

    fn backward<B: Host>(
        &self,
        inputs: &[FloatTensor<B>; 4],
        Kept { projected, messages }: &Kept,
        incoming: &[f32],
    ) -> [FloatTensor<B>; 4] {
        let (projection, routing) = self.kernels::<B>(inputs);
        let mut of_projected = Buffer::scratch(projected.len());
        let [of_mixers, of_probes] =
            routing.backward(&self.block, projected, messages, incoming, &mut of_projected);
        let (of_projections, mut of_rows) =
            (projection.of_squares(B::values(&inputs[0]), &of_projected), Buffer::scratch(projected.len()));
        projection.apply(&of_projected, true, &mut of_rows);
        let [second, third, fourth] =
            [of_projections, of_mixers, of_probes].map(|values| Buffer::from_slice(&values));
        [(of_rows, 0), (second, 1), (third, 2), (fourth, 3)]
            .map(|(values, at)| B::wrap(values, &inputs[at].shape().dims::<2>()))
    }
}

/// Routes the operation to the tensors' backend.
#[backend_extension(Autodiff, Flex, NdArray: cfg(feature = "ndarray"))]
pub(crate) trait Routed: Backend {
    fn routed(
        rows: FloatTensor<Self>,
        projections: FloatTensor<Self>,
        mixers: FloatTensor<Self>,
        probes: FloatTensor<Self>,
        route: Route,
    ) -> FloatTensor<Self>;
}

impl<B: Host> Routed for B {
    fn routed(
        rows: FloatTensor<B>,
        projections: FloatTensor<B>,
        mixers: FloatTensor<B>,
        probes: FloatTensor<B>,
        route: Route,
    ) -> FloatTensor<B> {
        route.forward::<B>(&[rows, projections, mixers, probes].map(B::row_major)).0
    }
}

impl<B: Host, C: CheckpointStrategy> Routed for Autodiff<B, C> {
    fn routed(
        rows: FloatTensor<Self>,
        projections: FloatTensor<Self>,
        mixers: FloatTensor<Self>,
        probes: FloatTensor<Self>,
        route: Route,
    ) -> FloatTensor<Self> {
        let [first, second, third, fourth] =
            [rows, projections, mixers, probes].map(|tensor| tensor.into_parts());
        let (inputs, nodes) = (
            [first.0, second.0, third.0, fourth.0].map(B::row_major),
            [first.1, second.1, third.1, fourth.1],
        );
        let (output, kept) = route.forward::<B>(&inputs);
        match Backward::<B, 4>::prepare::<C>(RouteBackward, nodes).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((route, inputs, Arc::new(kept)), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct RouteBackward;

impl<B: Host> Backward<B, 4> for RouteBackward {
    type State = (Route, [FloatTensor<B>; 4], Arc<Kept>);

    fn backward(self, ops: Ops<Self::State, 4>, gradients: &mut Gradients, _: &mut Checkpointer) {
        register_all::<B, _, 4>(ops, gradients, |(route, inputs, kept), incoming| {
            route.backward::<B>(&inputs, &kept, B::values(&B::row_major(incoming)))
        });
    }
}
