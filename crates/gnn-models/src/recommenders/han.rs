//! HAN (Wang et al., 2019).

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_graph::relations::{ITEMS, MetaPath, RelationGraph, USERS};
use gnn_kernels::Pointwise;

use super::paths::{JUDGE_WIDTH, starting_at, weigh_for_all};
use super::typed::node_table;
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::Error;
use crate::config::ResolvedConfig;
use crate::layers::{Adjacency, Gat, Init, Linear, Noise};
use crate::ops::{pointwise, select};

/// HAN (Wang et al., 2019).
pub const HAN: Encoder = Encoder {
    name: "han",
    summary: "attention along meta-paths",
    settings: &["relation", "attributes", "fanouts", "dropout", "node_dropout", "heads", "meta_paths"],
    graph: GraphUse::Messages,
    defaults: |given, loss, seen| {
        let dim = typed::dim_for(given, 64, given.heads.as_slice());
        typed::defaults(loss, seen)
            .dim(dim)
            .fanouts([20].into())
            .heads(typed::largest_divisor(dim, 8))
            .dropout(0.1)
    },
    check: |given| typed::check_divisors(given, "heads", given.heads.as_slice()),
    // For each path a dozen tables, and several numbers for each head on each edge.
    memory: |config, sizes| {
        let per_node = 12 * sizes.row_bytes + (config.fanouts.at(0) * (24 + 20 * config.heads)) as u64;
        (sizes.users + sizes.items) * sizes.paths.div_ceil(2) * per_node
    },
    build: |build| Ok(Box::new(Han::new(build.config, build.graph(), build.seed, build.device)?)),
    ..Encoder::USUAL
};

/// HAN (Wang et al., 2019), for users and for items: zᴾ = ELU(GAT) over the ends of each meta-path P, and
/// z = Σ βᴾ zᴾ, where β is the softmax of the nodes' mean q·tanh(W zᴾ + b).
#[derive(Module, Debug)]
pub(crate) struct Han {
    table: Param<Tensor<2>>,
    sides: Vec<Side>,
    walks: usize,
    dropout: f64,
}

#[derive(Module, Debug)]
struct Side {
    #[module(skip)]
    paths: Vec<MetaPath>,
    /// One for each path.
    layers: Vec<Gat>,
    judge: Linear,
    /// q.
    verdict: Linear,
}

impl Han {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let (init, dim) = (&mut Init::new(seed, device), config.dim);
        let mut side = |of_type: usize| {
            let paths = starting_at(of_type, config, graph, MetaPath::within_sides)?;
            let layers = paths
                .iter()
                .map(|_| {
                    Gat::concatenating(dim, dim / config.heads, config.heads, init).dropout(config.dropout)
                })
                .collect();
            Ok::<_, Error>(Side {
                paths,
                layers,
                judge: Linear::new(dim, JUDGE_WIDTH, init),
                verdict: Linear::new(JUDGE_WIDTH, 1, init).bias(false),
            })
        };
        Ok(Self {
            sides: vec![side(USERS)?, side(ITEMS)?],
            table: node_table(graph, dim, 0.02, seed, device),
            walks: config.fanouts.at(0),
            dropout: config.dropout,
        })
    }

    fn of_side(&self, of_type: usize, pass: Pass, rows: Tensor<2>, noise: &mut Noise) -> Tensor<2> {
        let (side, nodes) = (&self.sides[of_type], rows.dims()[0]);
        let (walks, seed) = pass.walks(self.walks);
        let seed = seed.at(of_type as u64);
        let along = |(at, (path, layer)): (u64, (&MetaPath, &Gat))| {
            let ends =
                Adjacency::of_part(path.neighbours(pass.relations(), walks, seed.at(at)), vec![0.0; nodes]);
            pointwise(Pointwise::Elu, layer.forward(&ends, noise.dropout(rows.clone(), self.dropout), noise))
        };
        let views = Vec::from_iter((0..).zip(side.paths.iter().zip(&side.layers)).map(along));
        weigh_for_all(views, &side.judge, &side.verdict)
    }
}

impl Encode for Han {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (graph, mut noise) = (pass.relations(), pass.masks());
        let rows = pass.inputs(self.table.val(), &Vec::from_iter(0..graph.span(ITEMS).end as u32));
        let of_side = |of_type: usize| {
            let span = graph.span(of_type);
            self.of_side(of_type, pass, rows.clone().narrow(0, span.start, span.len()), &mut noise)
        };
        select(Tensor::cat([USERS, ITEMS].map(of_side).into(), 0), pass.rows.members().iter().copied())
    }
}
