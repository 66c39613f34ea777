//! DisenHAN (Wang et al., 2020).

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_graph::relations::RelationGraph;
use gnn_recommend::{AspectLayer, Aspects};

use super::typed::{Hops, near_identities, node_table};
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::Error;
use crate::config::ResolvedConfig;
use crate::ops::Route;
use crate::training::{normal_table, to_table};

/// DisenHAN (Wang et al., 2020).
pub const DISENHAN: Encoder = Encoder {
    name: "disenhan",
    summary: "attention over typed relations in several aspects, which explains its scores",
    settings: &[
        "relation",
        "attributes",
        "fanouts",
        "dropout",
        "node_dropout",
        "layers",
        "aspects",
        "iterations",
        "signed",
    ],
    graph: GraphUse::Messages,
    defaults: |given, loss, seen| {
        let dim = typed::dim_for(given, 100, &given.filled().aspects.0.0);
        let base =
            typed::defaults(loss, seen).dim(dim).layers(typed::layers_for(given)).fanouts([20, 10].into());
        base.aspects([typed::largest_divisor(dim, 5)].into()).iterations(5).dropout(0.1)
    },
    check: |given| typed::check_divisors(given, "aspects", &given.filled().aspects.0.0),
    // Each layer's inputs, projections, sampled edges and messages.
    memory: |config, sizes| {
        (4 + 5 * config.layers as u64) * sizes.table + (1 + config.layers as u64) * sizes.graph
    },
    build: |build| {
        let is_fused = build.backend.adapter()?.is_none();
        Ok(Box::new(DisenHan::new(build.config, build.graph(), build.seed, build.device, is_fused)))
    },
    ..Encoder::USUAL
};

/// DisenHAN (Wang et al., 2020). In each layer a node t has, for each aspect k, the content cₖ = unit(ReLU(Pₖ x)). From
/// zₖ = cₖ and rₖ = 1/K, each round does this for every relation, and then zₖ = unit(cₖ + Σ rₖ W yₖ) over them:
///
/// - α = softmax over the neighbours s of Σₖ rₖ ReLU(a₁·zₖ + a₂·cₛₖ)
/// - yₖ = Σₛ αₛ cₛₖ
/// - r = softmax over the aspects of q·tanh(W yₖ)
#[derive(Module, Debug)]
pub(crate) struct DisenHan {
    table: Param<Tensor<2>>,
    layers: Vec<Layer>,
    #[module(skip)]
    hops: Hops,
    iterations: usize,
    is_signed: bool,
    is_fused: bool,
}

#[derive(Module, Debug)]
struct Layer {
    /// Each type's P, with all aspects side by side.
    projections: Param<Tensor<2>>,
    /// Each type's W.
    mixers: Param<Tensor<2>>,
    /// Each relation's a₁, a₂ and q.
    probes: Param<Tensor<2>>,
}

/// Contents have the length 1 whatever the table's scale, so a small one only lets Adam turn its rows sooner.
const INITIAL_SPREAD: f32 = 0.02;

impl DisenHan {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
        is_fused: bool,
    ) -> Self {
        let (dim, types) = (config.dim, graph.types().len());
        let layer = |depth: usize| {
            let (width, seed) = (dim / config.aspects.0.at(depth), seed.at(depth as u64));
            let squares =
                |size, name| Param::from_tensor(near_identities(types, size, seed.named(name), device));
            let probes = normal_table(3 * graph.edge_types().len(), width, 1.0, seed.named("probes"), device);
            Layer {
                projections: squares(dim, "projections"),
                mixers: squares(width, "mixers"),
                probes: Param::from_tensor(probes),
            }
        };
        let layers = (0..config.layers).map(layer).collect();
        let table = node_table(graph, dim, INITIAL_SPREAD, seed, device);
        Self {
            table,
            layers,
            hops: Hops::new(config, config.dropout),
            iterations: config.iterations,
            is_signed: config.signed,
            is_fused,
        }
    }

    /// `watch` sees each layer's inputs.
    fn through_layers(&self, pass: Pass, mut watch: impl FnMut(&Route, &[Tensor<2>; 4])) -> Tensor<2> {
        let (blocks, &Self { iterations, is_signed, .. }) = (self.hops.blocks(pass), self);
        let mut rows = pass.inputs(self.table.val(), &blocks[0].sources);
        for (layer, block) in self.layers.iter().zip(blocks) {
            let route = Route { block: block.into(), iterations, is_signed };
            let inputs = [rows, layer.projections.val(), layer.mixers.val(), layer.probes.val()];
            watch(&route, &inputs);
            rows = if self.is_fused { route.fused(inputs) } else { route.composed(inputs) };
        }
        rows
    }
}

impl Encode for DisenHan {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        self.through_layers(pass, |_, _| {})
    }

    fn aspects(&self, pass: Pass) -> Option<Result<Aspects, Error>> {
        let mut layers = Vec::new();
        self.through_layers(pass, |route, [rows, projections, mixers, probes]| {
            let (aspects, projected) =
                (rows.dims()[1] / mixers.dims()[1], route.project(rows.clone(), projections.clone()));
            let [projected, projections, mixers, probes] =
                [&projected, projections, mixers, probes].map(|tensor| to_table(tensor.clone()));
            layers.push(projected.and_then(|projected| {
                Ok(AspectLayer {
                    aspects,
                    projected,
                    projections: projections?,
                    mixers: mixers?,
                    probes: probes?,
                })
            }));
        });
        let layers = layers.into_iter().collect::<Result<_, Error>>();
        Some(layers.map(|layers| Aspects { iterations: self.iterations, is_signed: self.is_signed, layers }))
    }
}
