//! Models that turn the user-item graph into an embedding for each node. Each file has one model and its [`Encoder`].

pub mod disenhan;
mod encoder;
pub mod fmg;
pub mod gcmc;
pub mod han;
pub mod lightgcn;
pub mod magnn;
pub mod mcrec;
pub mod neuacf;
pub mod neumf;
pub mod ngcf;
pub(crate) mod paths;
pub mod sage;
pub mod sasrec;
mod typed;

use std::sync::Arc;

use burn::module::Module;
use burn::tensor::{Gradients, Tensor};
pub(crate) use encoder::{Build, GraphUse};
pub use encoder::{Encoder, Layers};
use gnn_graph::relations::RelationGraph;
use gnn_graph::{Pattern, Seed};
use gnn_kernels::Rows;
use gnn_recommend::{Aspects, Scorer, SequenceNetwork, Sequences};

use crate::layers::Noise;
use crate::ops::{SparseMatrix, penalise_rows};
use crate::training::{Adam, export, import};
use crate::{Error, Weights};

/// What one forward pass is for.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    /// Â.
    pub graph: &'a SparseMatrix,
    /// The graph of a model that reads it relation by relation.
    pub typed: Option<&'a RelationGraph>,
    /// The nodes whose vectors are needed.
    pub rows: &'a Arc<Rows>,
    /// For a model of sequences in training, the inputs whose vectors come before those of the rows.
    pub sequences: Option<&'a Sequences>,
    /// Each use of a row of the table costs half of this times its squared length.
    pub l2: f32,
    /// The source of dropout and noise in training.
    pub noise: Option<Seed>,
}

impl Pass<'_> {
    /// The masks of dropout, which drop nothing outside training.
    fn masks(&self) -> Noise {
        self.noise.map_or_else(Noise::off, Noise::new)
    }

    fn penalised(&self, table: Tensor<2>) -> Tensor<2> {
        if self.l2 > 0.0 { penalise_rows(table, self.rows, self.l2) } else { table }
    }
}

/// The pairs that a loss asks for, as rows of its table of vectors.
#[derive(Clone, Copy)]
pub(crate) struct Pairs<'a> {
    /// Each example's user.
    pub users: &'a [u32],
    /// Examples × rows: the touched items, and the negatives.
    pub items: [&'a SparseMatrix; 2],
    /// Each row's node.
    pub nodes: &'a [u32],
}

/// A network that scores a pair from its two vectors.
pub(crate) trait PairNetwork {
    /// A score for each entry of both matrices.
    fn scores(&self, vectors: Tensor<2>, pairs: Pairs) -> [Tensor<2>; 2];

    /// What ranks like it without burn, from the vectors of all users and items.
    fn scorer(&self, vectors: Tensor<2>, seen: &Pattern, bias: Vec<f32>) -> Result<Scorer, Error>;
}

/// What a model has to supply.
pub(crate) trait Encode: Module + 'static {
    /// A vector for each of the pass's rows.
    fn forward(&self, pass: Pass) -> Tensor<2>;

    /// Those vectors under noise of this size, and a second view of them to contrast with, if it has its own way.
    fn views(&self, _pass: Pass, _size: f32) -> Option<[Tensor<2>; 2]> {
        None
    }

    /// What scores a pair, if that is not left to the loss.
    fn pair_network(&self) -> Option<&dyn PairNetwork> {
        None
    }

    /// What makes a user's vector from their events, if the table has only items.
    fn sequence_network(&self) -> Option<Result<SequenceNetwork, Error>> {
        None
    }

    /// What explains its scores, from a pass over all nodes.
    fn aspects(&self, _pass: Pass) -> Option<Result<Aspects, Error>> {
        None
    }

    /// The model after a step of this size, for a penalty that has no gradient.
    fn after_step(self, _lr: f64) -> Self {
        self
    }

    /// The model that goes on from `stored` weights, which may have learnt from other rows than this new one has.
    fn warm_start(&self, stored: Self) -> Result<Self, Error> {
        Ok(stored)
    }
}

/// Any of them, as the training loop sees it.
pub(crate) trait Model: Send {
    fn vectors(&self, pass: Pass) -> Tensor<2>;
    fn noisy_views(&self, pass: Pass, size: f32) -> Option<[Tensor<2>; 2]>;
    fn network(&self) -> Option<&dyn PairNetwork>;
    fn reader(&self) -> Option<Result<SequenceNetwork, Error>>;
    fn reasons(&self, pass: Pass) -> Option<Result<Aspects, Error>>;
    fn without_gradients(&self) -> Box<dyn Model>;
    fn updated(
        self: Box<Self>,
        adam: &mut Adam,
        gradients: Gradients,
        lr: f32,
        decays: [f32; 2],
    ) -> Box<dyn Model>;
    fn weights(&self) -> Result<Weights, Error>;
    /// The model that these tables hold, and their optimiser, of the kind of `adam`.
    fn restored(&self, adam: &Adam, tables: &Weights) -> Result<(Box<dyn Model>, Adam), Error>;
}

impl<M: Encode> Model for M {
    fn vectors(&self, pass: Pass) -> Tensor<2> {
        self.forward(pass)
    }

    fn noisy_views(&self, pass: Pass, size: f32) -> Option<[Tensor<2>; 2]> {
        self.views(pass, size)
    }

    fn network(&self) -> Option<&dyn PairNetwork> {
        self.pair_network()
    }

    fn reader(&self) -> Option<Result<SequenceNetwork, Error>> {
        self.sequence_network()
    }

    fn reasons(&self, pass: Pass) -> Option<Result<Aspects, Error>> {
        self.aspects(pass)
    }

    fn without_gradients(&self) -> Box<dyn Model> {
        Box::new(self.valid())
    }

    fn updated(
        self: Box<Self>,
        adam: &mut Adam,
        gradients: Gradients,
        lr: f32,
        decays: [f32; 2],
    ) -> Box<dyn Model> {
        Box::new(adam.step(*self, gradients, lr, decays).after_step(lr.into()))
    }

    fn weights(&self) -> Result<Weights, Error> {
        export(self)
    }

    fn restored(&self, adam: &Adam, tables: &Weights) -> Result<(Box<dyn Model>, Adam), Error> {
        let model = self.warm_start(import(self.clone(), tables)?)?;
        let adam = adam.import(&model, tables)?;
        Ok((Box::new(model), adam))
    }
}
