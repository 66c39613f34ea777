//! NeuMF (He et al., 2017).

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::{Pattern, Seed};
use gnn_recommend::{DotProduct, Scorer};

use super::{Encode, Encoder, PairNetwork, Pairs, Pass};
use crate::config::{ResolvedConfig, Similarity};
use crate::layers::{Init, Linear, relu};
use crate::ops::{SparseMatrix, edge_dots, edge_scores, gather, select, times_row};
use crate::training::{Sizes, normal_table, to_table};
use crate::{Error, Settings};

/// The columns of a vector that feed the network, which is the paper's 64-32-16-8.
const TOWER_INPUTS: usize = 32;
const WIDTHS: [usize; 4] = [32, 16, 8, 1];
/// Where w starts. Adam's steps have one size, so a smaller w soon grows to undo the penalty on the table.
const FIRST_FACTOR: f32 = 4.0;

/// NeuMF (He et al., 2017).
pub const NEUMF: Encoder = Encoder {
    name: "neumf",
    summary: "embeddings, and a small network for each pair",
    own_score: Some(Similarity::Learnt),
    keeps_sides_apart: true,
    // Its weights can undo a penalty, so it is slowed instead. Wide vectors average out their random start.
    for_few_rows: Some(|seen| Settings::default().dim(256).batch(seen.entries()).lr(0.001).l2(0.1)),
    width: |config| config.dim + TOWER_INPUTS,
    // The network's first layer is the widest; its later ones, and all their gradients, come on top.
    batch_memory: Some(|&Sizes { examples, drawn, row_bytes, .. }| {
        (
            examples * row_bytes,
            128 * examples * drawn,
            768 * examples * (drawn + 1) + 4 * examples * row_bytes,
        )
    }),
    build: |build| Ok(Box::new(NeuMf::new(build.config, build.nodes, build.seed, build.device))),
    ..Encoder::USUAL
};

/// NeuMF (He et al., 2017): w · (p ⊙ q) + MLP(p′ ‖ q′), where a row of the table is p beside p′.
#[derive(Module, Debug)]
pub(crate) struct NeuMf {
    table: Param<Tensor<2>>,
    tower: Tower,
}

/// All of NeuMF but the table. The first layer is split by its two inputs, so that it costs nothing for each pair.
#[derive(Module, Debug)]
struct Tower {
    /// w.
    factors: Param<Tensor<2>>,
    of_users: Linear,
    of_items: Linear,
    layers: Vec<Linear>,
}

impl NeuMf {
    pub fn new(config: &ResolvedConfig, nodes: usize, seed: Seed, device: &Device) -> Self {
        let init = &mut Init::new(seed.named("tower"), device);
        let tower = Tower {
            factors: Param::from_tensor(Tensor::full([1, config.dim], FIRST_FACTOR, device)),
            of_users: Linear::new(TOWER_INPUTS, WIDTHS[0], init),
            of_items: Linear::new(TOWER_INPUTS, WIDTHS[0], init).bias(false),
            layers: WIDTHS.windows(2).map(|widths| Linear::new(widths[0], widths[1], init)).collect(),
        };
        Self { table: Param::from_tensor(normal_table(nodes, config.width(), 0.01, seed, device)), tower }
    }
}

impl Encode for NeuMf {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        gather(pass.graph, pass.penalised(self.table.val()), pass.rows)
    }

    fn pair_network(&self) -> Option<&dyn PairNetwork> {
        Some(&self.tower)
    }
}

impl Tower {
    /// Of users and of items: the factors of the inner product, and the terms of the first layer.
    fn sides(&self, users: Tensor<2>, items: Tensor<2>) -> [[Tensor<2>; 2]; 2] {
        let dim = self.factors.dims()[1];
        let halves = |table: Tensor<2>| (table.clone().narrow(1, 0, dim), table.narrow(1, dim, TOWER_INPUTS));
        let (users, items) = (halves(users), halves(items));
        [
            [times_row(users.0, self.factors.val()), items.0],
            [self.of_users.forward(users.1), self.of_items.forward(items.1)],
        ]
    }

    /// The score of each entry of `pairs`, from the [`sides`](Self::sides) of its rows and its columns.
    fn of_entries(
        &self,
        pairs: &SparseMatrix,
        [[users, items], [left, right]]: [[Tensor<2>; 2]; 2],
    ) -> Tensor<2> {
        let network = self
            .layers
            .iter()
            .fold(edge_scores(pairs, left, right), |hidden, layer| layer.forward(relu(hidden)));
        edge_dots(pairs, 1, users, items) + network
    }
}

impl PairNetwork for Tower {
    fn scores(&self, vectors: Tensor<2>, pairs: Pairs) -> [Tensor<2>; 2] {
        let sides = self.sides(select(vectors.clone(), pairs.users.iter().copied()), vectors);
        pairs.items.map(|items| self.of_entries(items, sides.clone()))
    }

    fn scorer(&self, vectors: Tensor<2>, seen: &Pattern, bias: Vec<f32>) -> Result<Scorer, Error> {
        let (users, items) =
            (vectors.clone().narrow(0, 0, seen.rows()), vectors.narrow(0, seen.rows(), seen.columns()));
        let [[users, items], [left, right]] = self.sides(users, items).map(|sides| sides.map(to_table));
        let layers = self.layers.iter().map(|layer| to_table(layer.stacked())).collect::<Result<_, _>>()?;
        let products = DotProduct::new(users?, items?, bias)?;
        Ok(gnn_recommend::PairMlp::new(products, [left?, right?], layers)?.into())
    }
}
