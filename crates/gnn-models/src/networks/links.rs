//! Learning which pairs of nodes have an edge: any encoder, and the inner product as the decoder.

use burn::tensor::{Device, Tensor, TensorData};
use gnn_eval::auc;
use gnn_graph::{Csr, Pattern, Seed};
use gnn_kernels::{Pointwise, Rows};
use rand::RngExt;
use rayon::prelude::*;

use super::fit::{TrainingTask, ValidationScore, share_of, shuffled};
use super::network::Network;
use super::nodes::{Shape, View};
use super::{History, NodeModel, Nodes, ResolvedNetwork, Run};
use crate::Error;
use crate::layers::Noise;
use crate::ops::{SparseMatrix, column_sums, edge_dots, pointwise};
use crate::training::to_table;

/// With mini-batches, this many validation edges are enough to choose an epoch.
const MOST_VALIDATED: usize = 10_000;

/// Pairs that are not in the graph, to choose the epoch on; without any, the last one is kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkExamples<'a> {
    /// Edges that were held out.
    pub edges: &'a [(u32, u32)],
    /// As many pairs without one.
    pub non_edges: &'a [(u32, u32)],
    /// In a bipartite graph, each node's side. A pair then has a node of each.
    pub sides: Option<&'a [bool]>,
}

struct LinkLesson<'a> {
    nodes: &'a Nodes<'a>,
    valid: LinkExamples<'a>,
    edges: Vec<(u32, u32)>,
    /// What the two ends of a negative pair are drawn from.
    ends: [Vec<u32>; 2],
    negatives: usize,
    shape: Shape,
    device: Device,
    batch: usize,
    /// Without mini-batches: every node, for training and for validation.
    full: Option<[View; 2]>,
    seed: Seed,
}

/// Pairs of rows. Each entry's value is the weight of its loss, and negative for a pair without an edge.
struct Pairs {
    view: Option<View>,
    matrix: SparseMatrix,
}

impl LinkLesson<'_> {
    /// With mini-batches, the view of these pairs' nodes. The pairs are renumbered to its rows.
    fn narrow(&self, pairs: &mut [(u32, u32)], seed: Seed, device: &Device) -> Option<View> {
        if self.batch == 0 {
            return None;
        }
        let rows =
            Rows::collect(self.nodes.features.rows(), pairs.iter().flat_map(|&(one, other)| [one, other]));
        pairs
            .iter_mut()
            .for_each(|pair| *pair = (rows.slots()[pair.0 as usize], rows.slots()[pair.1 as usize]));
        Some(self.nodes.view(&self.shape, rows.members(), Some(seed), device))
    }

    fn view<'v>(&'v self, narrowed: &'v Option<View>, for_validation: bool) -> &'v View {
        let full = self.full.as_ref().map(|views| &views[usize::from(for_validation)]);
        narrowed.as_ref().or(full).expect("one of them is there")
    }
}

impl TrainingTask<Network> for LinkLesson<'_> {
    type Batch = Pairs;

    fn steps(&self) -> usize {
        if self.batch == 0 { 1 } else { self.edges.len().div_ceil(self.batch) }
    }

    fn order(&self, seed: Seed) -> Vec<u32> {
        let order = (0..self.edges.len() as u32).collect();
        if self.batch == 0 { order } else { shuffled(order, seed) }
    }

    fn draws_beside_a_step(&self) -> bool {
        self.batch == 0
    }

    /// Edges and other pairs weigh half each, as in the auto-encoder's loss over all pairs, of which this is a sample.
    fn batch(&self, order: &[u32], step: usize, seed: Seed) -> Result<Pairs, Error> {
        let mut pairs =
            Vec::from_iter(share_of(order, step, self.steps()).iter().map(|&edge| self.edges[edge as usize]));
        let (positives, known, mut random) =
            (pairs.len(), self.nodes.incoming.graph().pattern(), seed.named("pairs").random());
        let drawn = (0..positives * self.negatives)
            .map(|_| self.ends.each_ref().map(|ends| ends[random.random_range(0..ends.len())]));
        let drawn = Vec::from_iter(drawn.map(<(u32, u32)>::from)).into_par_iter().with_min_len(1 << 12);
        pairs.par_extend(drawn.filter(|&(one, other)| one != other && !known.contains(one, other)));
        let view = self.narrow(&mut pairs, seed, &self.device);
        let weights = [0.5 / positives as f32, -0.5 / (pairs.len() - positives) as f32];
        // A pair's kind goes through the sort as the lowest bit of its column.
        let rows = self.view(&view, false).field.centres;
        (0..).zip(&mut pairs).for_each(|(at, pair)| pair.1 = 2 * pair.1 + u32::from(at >= positives));
        let (marked, counts) = Pattern::counted((rows, 2 * rows), pairs)?;
        let mut values = Vec::from_iter(marked.indices().iter().map(|column| weights[*column as usize % 2]));
        values.iter_mut().zip(counts.unwrap_or_default()).for_each(|(value, count)| *value *= count as f32);
        let columns = marked.indices().iter().map(|column| column / 2).collect();
        let matrix = Csr::from_parts((rows, rows), marked.offsets().to_vec(), columns, values)?;
        Ok(Pairs { matrix: SparseMatrix::new(matrix).with_transpose(), view })
    }

    fn loss(&self, network: &Network, Pairs { view, matrix }: Pairs, noise: &mut Noise) -> Tensor<1> {
        let vectors = self.view(&view, false).forward(network, None, noise);
        let column = |map: fn(f32) -> f32| {
            let values = Vec::from_iter(matrix.csr().values().iter().copied().map(map));
            Tensor::<2>::from_data(TensorData::new(values, [matrix.csr().entries(), 1]), &self.device)
        };
        let scores = edge_dots(&matrix, 1, vectors.clone(), vectors);
        let terms = pointwise(Pointwise::LogSigmoid, scores * column(f32::signum)) * column(f32::abs);
        column_sums(terms).sum().neg()
    }

    fn validate(&self, network: &Network) -> Result<Option<ValidationScore>, Error> {
        let most = if self.batch == 0 { usize::MAX } else { MOST_VALIDATED };
        let count = self.valid.edges.len().min(most);
        if count == 0 {
            return Ok(None);
        }
        let mut pairs = [&self.valid.edges[..count], &self.valid.non_edges[..count]].concat();
        let view = self.narrow(&mut pairs, self.seed, &self.device.clone().inner());
        let vectors = to_table(self.view(&view, true).forward(network, None, &mut Noise::off()))?;
        let scores = NodeModel::pair_scores(&vectors, &pairs);
        let quality = if scores.iter().all(|score| score.is_finite()) {
            auc(&scores[..count], &scores[count..])
        } else {
            f64::NAN
        };
        Ok(Some(ValidationScore { loss: 1.0 - quality, quality }))
    }
}

impl NodeModel {
    /// The inner product of each pair's vectors.
    pub fn pair_scores(vectors: &gnn_recommend::Table, pairs: &[(u32, u32)]) -> Vec<f64> {
        let score = |&(one, other): &(u32, u32)| {
            let products = vectors.row(one as usize).iter().zip(vectors.row(other as usize));
            products.map(|(&one, &other)| f64::from(one) * f64::from(other)).sum()
        };
        pairs.par_iter().with_min_len(1 << 11).map(score).collect()
    }
}

/// Trains an encoder on an undirected graph, which must have an edge and no self-loop.
pub fn fit_links(
    config: &ResolvedNetwork,
    nodes: &Nodes,
    valid: LinkExamples,
    run: Run,
) -> Result<(NodeModel, History), Error> {
    let (mut init, device) = run.init()?;
    let (network, graph) = (Network::new(config, &mut init), nodes.incoming.graph());
    let (design, shape, all) =
        (network.design.clone(), Shape::of(&network, true), Vec::from_iter(0..graph.nodes() as u32));
    let on_side = |side| {
        all.iter()
            .copied()
            .filter(|&node| valid.sides.is_none_or(|sides| sides[node as usize] == side))
            .collect()
    };
    let task = LinkLesson {
        nodes,
        valid,
        edges: graph.pattern().pairs().filter(|(one, other)| one < other).collect(),
        ends: [false, true].map(on_side),
        negatives: design.train_negatives,
        full: (design.batch == 0).then(|| {
            let view = |device: Device| nodes.view(&shape, &all, None, &device);
            rayon::join(|| view(device.clone()), || view(device.clone().inner())).into()
        }),
        shape,
        device,
        batch: design.batch,
        seed: run.seed.named("validation"),
    };
    let l2 = network.l2();
    let (network, history) = run.fit(network, &design, &l2, &task)?;
    Ok((NodeModel { network, known: Default::default(), device: task.device.inner() }, history))
}
