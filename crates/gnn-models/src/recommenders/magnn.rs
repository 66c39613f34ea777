//! MAGNN (Fu et al., 2020).

use std::ops::Range;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor, TensorData};
use gnn_graph::Seed;
use gnn_graph::relations::{ITEMS, MetaPath, RelationGraph, USERS};
use gnn_kernels::{Pointwise, Rows};
use rayon::prelude::*;

use super::paths::{Entries, JUDGE_WIDTH, starting_at, weigh_for_all};
use super::typed::{near_identities, node_table};
use super::{Encode, Encoder, GraphUse, Pass, typed};
use crate::Error;
use crate::config::ResolvedConfig;
use crate::layers::{Init, Linear, Noise};
use crate::ops::{
    SparseMatrix, edge_scores, edge_softmax, pointwise, runs, select, sparse_product, weighted_product,
};
use crate::training::normal_table;

const ATTENTION_LEAK: f32 = 0.01;

/// MAGNN (Fu et al., 2020).
pub const MAGNN: Encoder = Encoder {
    name: "magnn",
    summary: "attention over whole instances of meta-paths",
    settings: &["relation", "attributes", "fanouts", "dropout", "node_dropout", "heads", "meta_paths"],
    graph: GraphUse::Messages,
    defaults: |_, loss, seen| typed::defaults(loss, seen).fanouts([10].into()).lr(0.02).heads(2).dropout(0.1),
    check: |given| match given.dim.unwrap_or(0) % 2 {
        0 => Ok(()),
        _ => Err(Error::setting("dim", "must be even for magnn, whose vectors are of complex numbers")),
    },
    // For each path a few tables of every head, and the entries of several matrices for each instance.
    memory: |config, sizes| {
        let instances = config.fanouts.at(0) * 5 * (200 + 24 * config.heads);
        let per_node = (8 + 8 * config.heads as u64) * sizes.row_bytes + instances as u64;
        (sizes.users + sizes.items) * sizes.paths.div_ceil(2) * per_node
    },
    build: |build| Ok(Box::new(Magnn::new(build.config, build.graph(), build.seed, build.device)?)),
    ..Encoder::USUAL
};

/// MAGNN (Fu et al., 2020), for users and for items. The halves of a row are the parts of complex numbers.
///
/// - An instance of a meta-path is the mean h of all its nodes, each turned by the relations between it and the target t.
///   A relation turns each number by an angle of its own, and its reverse turns it back.
/// - Each head gives ELU(Σ α h), where α is the softmax over t's instances of LeakyReLU(a₁·xₜ + a₂·h).
/// - The heads stand side by side, the paths are weighed as in HAN, and a linear layer follows.
#[derive(Module, Debug)]
pub(crate) struct Magnn {
    /// Nodes have no features, so each type's map to the common space is its rows.
    table: Param<Tensor<2>>,
    /// A row for each of the graph's edge types, of which those of reverses are not used.
    angles: Param<Tensor<2>>,
    sides: Vec<Side>,
    walks: usize,
    dropout: f64,
}

#[derive(Module, Debug)]
struct Side {
    #[module(skip)]
    paths: Vec<MetaPath>,
    /// Each path's a₁, with a column for each head.
    of_targets: Vec<Param<Tensor<2>>>,
    /// a₂.
    of_instances: Vec<Param<Tensor<2>>>,
    judge: Linear,
    verdict: Linear,
    output: Linear,
}

/// One path's instances as sparse matrices, so that none of them needs a vector of its own. A place is a node at a position
/// of the path; the first position's come first, and are the targets.
struct Sample {
    /// For each position, the nodes that stand there in some instance.
    nodes: Vec<Vec<u32>>,
    /// Targets × instances.
    choices: SparseMatrix,
    /// Instances × places, whose rows take the mean.
    members: SparseMatrix,
    /// Targets × the places in any of their instances.
    reached: SparseMatrix,
    /// The entries of `reached` × instances: what share of each instance that place is.
    shares: SparseMatrix,
}

impl Sample {
    /// For ascending targets. One without an instance has itself alone as one.
    fn draw(graph: &RelationGraph, path: &MetaPath, targets: &[u32], walks: usize, seed: Seed) -> Self {
        let spans = Vec::from_iter(path.types(graph).into_iter().map(|of_type| graph.span(of_type)));
        let starts = Vec::from_iter(targets.iter().map(|target| target - spans[0].start as u32));
        let instances = path.instances(graph, &starts, walks, seed);
        let of = |target: usize| {
            instances.of(target).chain((instances.of(target).len() == 0).then_some(&starts[target..=target]))
        };
        let at_position = |(at, span): (usize, &Range<usize>)| {
            Rows::collect(
                span.len(),
                (0..starts.len()).flat_map(of).filter_map(|nodes| nodes.get(at).copied()),
            )
        };
        let used = Vec::from_iter(spans.iter().enumerate().map(at_position));
        let before = |at: usize| used[..at].iter().map(|rows| rows.members().len()).sum::<usize>();
        let (firsts, places) =
            (Vec::from_iter((0..used.len()).map(|at| before(at) as u32)), before(used.len()));

        let (mut members, mut shares) = (Entries::default(), Entries::default());
        let (mut reached, mut met) = (Entries::default(), Vec::new());
        for target in 0..starts.len() {
            for nodes in of(target) {
                let (instance, share) = (members.rows(), (nodes.len() as f32).recip());
                let own =
                    nodes.iter().enumerate().map(|(at, &node)| firsts[at] + used[at].slots()[node as usize]);
                members.push_row(own.clone().map(|place| (place, share)));
                met.extend(own.map(|place| (u64::from(place) << 32 | instance as u64, share)));
            }
            met.sort_unstable_by_key(|&(both, _)| both);
            let by_place = met.chunk_by(|one, other| one.0 >> 32 == other.0 >> 32);
            reached.push_row(by_place.clone().map(|uses| ((uses[0].0 >> 32) as u32, 1.0)));
            by_place.for_each(|uses| shares.push_row(uses.iter().map(|&(both, share)| (both as u32, share))));
            met.clear();
        }
        let nodes = |(rows, span): (&Rows, &Range<usize>)| {
            rows.members().iter().map(|node| span.start as u32 + node).collect()
        };
        Self {
            nodes: used.iter().zip(&spans).map(nodes).collect(),
            choices: runs((0..starts.len()).map(|target| instances.of(target).len().max(1))),
            shares: shares.into_matrix(members.rows()),
            members: members.into_matrix(places),
            reached: reached.into_matrix(places),
        }
    }
}

impl Magnn {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let (init, &ResolvedConfig { dim, heads, .. }) = (&mut Init::new(seed, device), config);
        let mut side = |of_type: usize| {
            let paths = starting_at(of_type, config, graph, MetaPath::within_sides)?;
            let mut probes = || Vec::from_iter(paths.iter().map(|_| init.weight(dim, heads)));
            let mean_head = near_identities(heads, dim, seed.at(of_type as u64), device) / heads as f32;
            Ok::<_, Error>(Side {
                of_targets: probes(),
                of_instances: probes(),
                judge: Linear::new(heads * dim, JUDGE_WIDTH, init),
                verdict: Linear::new(JUDGE_WIDTH, 1, init).bias(false),
                output: Linear::starting_at(mean_head, 0.0).bias(false),
                paths,
            })
        };
        let angles = normal_table(graph.edge_types().len(), dim / 2, 0.1, seed.named("angles"), device);
        Ok(Self {
            sides: vec![side(USERS)?, side(ITEMS)?],
            table: node_table(graph, dim, 0.02, seed, device),
            angles: Param::from_tensor(angles),
            walks: config.fanouts.at(0),
            dropout: config.dropout,
        })
    }

    /// The matrix that turns a row by the relations of these steps.
    fn rotation(&self, graph: &RelationGraph, steps: &[usize]) -> Tensor<2> {
        let ([edge_types, half], device) = (self.angles.dims(), self.angles.device());
        let mut turns = vec![0.0_f32; edge_types];
        for &at in steps {
            turns[at.min(graph.reverse(at))] += if graph.reverse(at) < at { -1.0 } else { 1.0 };
        }
        let angles = Tensor::<2>::from_data(TensorData::new(turns, [1, edge_types]), &device)
            .matmul(self.angles.val());
        let [cos, sin] =
            [angles.clone().cos(), angles.sin()].map(|part| Tensor::<2>::eye(half, &device) * part);
        Tensor::cat(
            vec![Tensor::cat(vec![cos.clone(), sin.clone()], 1), Tensor::cat(vec![sin.neg(), cos], 1)],
            0,
        )
    }

    /// Each target's heads along the side's path number `at`.
    fn along(
        &self,
        graph: &RelationGraph,
        (side, at): (&Side, usize),
        sample: &Sample,
        table: &Tensor<2>,
        noise: &mut Noise,
    ) -> Tensor<2> {
        let turned = |(position, nodes): (usize, &Vec<u32>)| {
            let (rows, steps) =
                (select(table.clone(), nodes.iter().copied()), &side.paths[at].steps()[..position]);
            if steps.is_empty() { rows } else { rows.matmul(self.rotation(graph, steps)) }
        };
        let places =
            Vec::from_iter(sample.nodes.iter().take_while(|nodes| !nodes.is_empty()).enumerate().map(turned));
        let (of_targets, places) =
            (places[0].clone().matmul(side.of_targets[at].val()), Tensor::cat(places, 0));
        let of_instances =
            sparse_product(&sample.members, places.clone().matmul(side.of_instances[at].val()));
        let scores = edge_scores(&sample.choices, of_targets, of_instances);
        let attention = edge_softmax(&sample.choices, pointwise(Pointwise::Rectify(ATTENTION_LEAK), scores));
        let weights = sparse_product(&sample.shares, noise.dropout(attention, self.dropout));
        let head = |head: usize| {
            weighted_product(&sample.reached, weights.clone().narrow(1, head, 1), places.clone())
        };
        pointwise(Pointwise::Elu, Tensor::cat((0..weights.dims()[1]).map(head).collect(), 1))
    }
}

impl Encode for Magnn {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let (graph, mut noise) = (pass.relations(), pass.masks());
        let table = pass.inputs(self.table.val(), &Vec::from_iter(0..graph.nodes() as u32));
        let table = noise.dropout(table, self.dropout);

        let (targets, (walks, seed)) = (pass.sides(), pass.walks(self.walks));
        let draw = |(at, path): (usize, &&MetaPath)| {
            Sample::draw(graph, path, targets[path.ends(graph)[0]], walks, seed.at(at as u64))
        };
        let paths = Vec::from_iter(self.sides.iter().flat_map(|side| &side.paths));
        let mut samples = paths.par_iter().enumerate().map(draw).collect::<Vec<_>>().into_iter();

        let of_side = |side: &Side| {
            let along = |(at, sample)| self.along(graph, (side, at), &sample, &table, &mut noise);
            let views = (0..side.paths.len()).zip(&mut samples).map(along).collect();
            side.output.forward(weigh_for_all(views, &side.judge, &side.verdict))
        };
        Tensor::cat(self.sides.iter().map(of_side).collect(), 0)
    }
}
