//! MCRec (Hu et al., 2018).

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::activation::sigmoid;
use burn::tensor::{Device, Tensor};
use gnn_graph::relations::{ITEMS, MetaPath, PathBeamSearch, RelationGraph, TO_ITEMS, USERS};
use gnn_graph::{Csr, Pattern, Seed, User};
use gnn_kernels::{Buffer, normalise_rows};
use gnn_recommend::{DotProduct, Filter, Reranked, Scorer, Table, top_k};
use rand::RngExt;

use super::paths::{Entries, fork_fault, starting_at, user_to_item_fault, weigh_for_each};
use super::{Encode, Encoder, GraphUse, PairNetwork, Pairs, Pass, typed};
use crate::config::{ResolvedConfig, Similarity};
use crate::layers::{Init, Linear, relu};
use crate::ops::{self, gather, runs, segment_max, select, sparse_product};
use crate::training::{Sizes, normal_table, to_table};
use crate::{Error, Settings};

/// The nodes under the convolution at a time.
const WINDOW: usize = 4;
/// The width of the last hidden layer.
const NARROW: usize = 16;
/// At the start a logit is this times one less the distance of the two vectors.
const FIRST_SLOPE: f32 = 9.0;
/// Outside training, so many pairs are scored at a time.
const CHUNK: usize = 8192;

/// MCRec (Hu et al., 2018).
pub const MCREC: Encoder = Encoder {
    name: "mcrec",
    summary: "a network on the paths between a user and an item, which re-ranks candidates",
    settings: &["relation", "attributes", "meta_paths", "fanouts", "candidates", "dropout"],
    graph: GraphUse::Typed,
    own_score: Some(Similarity::Learnt),
    defaults: |_, _, seen| {
        typed::small_steps(seen)
            .train_negatives(1)
            .dim(32)
            .lr(0.003)
            .fanouts([5].into())
            .candidates(50)
            .dropout(0.5)
    },
    // Its dropout holds it back already, but it starts from a trained model and soon learns few rows by heart.
    for_few_rows: Some(|_| Settings::default()),
    steps_for_few_rows: Some(12),
    path_fault: |path, graph| {
        let is_interaction = path.as_path().is_some_and(|path| path.steps() == [TO_ITEMS]);
        let own = is_interaction.then(|| "is the interaction that mcrec has to predict".into());
        user_to_item_fault(path, graph).or(fork_fault(path)).or(own)
    },
    // The beams, the candidates, and each pair's windows and layers with their gradients.
    memory: |config, &Sizes { users, items, rows, examples, drawn, paths, row_bytes, .. }| {
        let (pairs, windows) = (examples * (drawn + 1), paths * config.fanouts.at(0) as u64);
        let candidates = rows + users * items.min(config.candidates as u64);
        paths * (16 * rows).min(256 * users) * 16
            + 32 * candidates
            + pairs * (40 + 8 * paths + 2 * windows) * row_bytes
    },
    build: |build| {
        Ok(Box::new(McRec::new(build.config, build.graph(), (build.pretrain)()?, build.seed, build.device)?))
    },
    ..Encoder::USUAL
};

/// MCRec (Hu et al., 2018). For a user with the row x and an item with y:
///
/// - cᴾ is the largest output of a convolution along the strongest instances of the meta-path P between them.
/// - c = Σ α cᴾ, where α is the softmax over the paths of q·ReLU(W [x ‖ y ‖ cᴾ] + b).
/// - The score is an MLP of [x ⊙ ReLU(W′ [x ‖ c] + b′) ‖ c ‖ y ⊙ ReLU(W″ [y ‖ c] + b″)].
///
/// A cheap model is trained first. Its vectors rank the instances and start the table, and it proposes the candidates.
#[derive(Module, Debug)]
pub(crate) struct McRec {
    table: Param<Tensor<2>>,
    /// The weights for each node of a window, side by side.
    convolution: Param<Tensor<2>>,
    convolution_bias: Param<Tensor<2>>,
    attention: Joint,
    /// q.
    verdict: Linear,
    /// For the user and for the item.
    gates: Vec<Joint>,
    first: Joint,
    layers: Vec<Linear>,
    #[module(skip)]
    fixed: Arc<Fixed>,
}

/// A linear layer on several tables side by side, without the copy that would put them there.
#[derive(Module, Debug)]
struct Joint {
    parts: Vec<Linear>,
}

#[derive(Debug)]
struct Fixed {
    cheap: DotProduct,
    paths: Vec<PathBeamSearch>,
    /// Each type's first node.
    starts: Vec<u32>,
    instances: usize,
    candidates: usize,
    /// The share of a step's users whose x is zero.
    dropout: f64,
}

impl Joint {
    /// Only the first part has a bias.
    fn new(weights: Vec<Tensor<2>>, bias: f32) -> Self {
        let part = |(at, weight)| Linear::starting_at(weight, bias).bias(at == 0);
        Self { parts: weights.into_iter().enumerate().map(part).collect() }
    }

    /// The sum over the first inputs.
    fn forward(&self, inputs: &[&Tensor<2>]) -> Tensor<2> {
        let terms = self.parts.iter().zip(inputs).map(|(part, &input)| part.forward(input.clone()));
        terms.reduce(|sum, term| sum + term).expect("there is an input")
    }
}

impl McRec {
    /// `vectors` has the `cheap` model's for every node.
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        (cheap, vectors): (DotProduct, Table),
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let (dim, mut vectors, init) =
            (config.dim, Buffer::from_slice(vectors.values()), &mut Init::new(seed, device));
        normalise_rows(&mut vectors, dim);
        let paths = starting_at(USERS, config, graph, MetaPath::to_items)?;
        // Cosines are at most 1, so all scores are then below the network's.
        let ceiling = cheap.bias().iter().copied().fold(0.0, f32::max) + 1.001;
        let bias = cheap.bias().iter().map(|bias| bias - ceiling).collect();
        let fixed = Fixed {
            cheap: DotProduct::new(cheap.user_vectors().clone(), cheap.item_vectors().clone(), bias)?,
            paths: paths.iter().map(|path| PathBeamSearch::new(graph, path, &vectors)).collect(),
            starts: (0..graph.types().len()).map(|of_type| graph.span(of_type).start as u32).collect(),
            instances: config.fanouts.at(0),
            candidates: config.candidates,
            dropout: config.dropout,
        };

        let mut drawn = 0;
        let mut noise = |rows: usize, width: usize, size: f32| {
            drawn += 1;
            normal_table(rows, width, size / (rows as f32).sqrt(), seed.at(drawn), device)
        };
        // An MLP is slow to learn what is near (Rendle et al., 2020), so it starts as about the distance of x and y: the first
        // layer holds |x − y| in halves, and each unit of the second their sum.
        let both_ways =
            Tensor::cat(vec![Tensor::<2>::eye(dim, device), Tensor::<2>::eye(dim, device).neg()], 1);
        let to_length = (std::f32::consts::FRAC_PI_2 / dim as f32).sqrt();
        Ok(Self {
            table: Param::from_tensor(ops::tensor(vectors, [graph.nodes(), dim], device)),
            convolution: Param::from_tensor(noise(dim, WINDOW * dim, 0.5)),
            convolution_bias: Param::from_tensor(Tensor::zeros([1, dim], device)),
            attention: Joint::new((0..3).map(|_| noise(dim, NARROW, 1.0)).collect(), 0.0),
            verdict: Linear::new(NARROW, 1, init).bias(false),
            gates: (0..2).map(|_| Joint::new((0..2).map(|_| noise(dim, dim, 0.1)).collect(), 1.0)).collect(),
            first: Joint::new(vec![both_ways.clone(), noise(dim, 2 * dim, 0.1), both_ways.neg()], 0.0),
            layers: vec![
                Linear::starting_at(noise(2 * dim, NARROW, 0.3) + to_length, 0.0),
                Linear::starting_at(
                    Tensor::full([NARROW, 1], -FIRST_SLOPE / NARROW as f32, device),
                    FIRST_SLOPE,
                ),
            ],
            fixed: fixed.into(),
        })
    }

    /// What each node adds to a window, with a row for each place in it.
    fn terms(&self) -> Tensor<2> {
        self.table.val().matmul(self.convolution.val()).reshape([-1, self.table.dims()[1] as i32])
    }

    /// cᴾ for each pair of a user and an item, path after path. A pair without an instance is one of zeros.
    fn contexts(&self, pairs: &[[u32; 2]], terms: Tensor<2>) -> Tensor<2> {
        let (Fixed { paths, starts, instances, .. }, [places, dim]) = (&*self.fixed, terms.dims());
        let (mut windows, mut counts) = (Entries::default(), Vec::new());
        for path in paths {
            let (found, width) = (path.between(pairs, *instances), WINDOW.min(path.types().len()));
            for pair in 0..pairs.len() {
                let before = windows.rows();
                for (nodes, types) in
                    found.of(pair).flat_map(|nodes| nodes.windows(width).zip(path.types().windows(width)))
                {
                    let mut own = [u32::MAX; WINDOW];
                    (0..width)
                        .for_each(|at| own[at] = (starts[types[at]] + nodes[at]) * WINDOW as u32 + at as u32);
                    own.sort_unstable();
                    windows.push_row(own[..width].iter().map(|&place| (place, 1.0)));
                }
                counts.push(windows.rows() - before);
            }
        }
        // The largest of some ReLUs is the ReLU of the largest.
        let largest = match windows.rows() {
            0 => Tensor::zeros([counts.len(), dim], &terms.device()),
            _ => segment_max(&runs(counts.into_iter()), sparse_product(&windows.into_matrix(places), terms)),
        };
        relu(ops::add_row(largest, self.convolution_bias.val()))
    }

    fn logits(&self, pairs: &[[u32; 2]], [users, items]: [Tensor<2>; 2], terms: Tensor<2>) -> Tensor<2> {
        let (contexts, paths) = (self.contexts(pairs, terms), self.fixed.paths.len());
        let of_pairs = self.attention.forward(&[&users, &items]);
        let of_pairs = select(of_pairs, (0..paths).flat_map(|_| 0..pairs.len() as u32));
        let logits = self.verdict.forward(relu(of_pairs + self.attention.parts[2].forward(contexts.clone())));
        let context = weigh_for_each(contexts, logits, paths);
        let gated = |side: usize, own: Tensor<2>| relu(self.gates[side].forward(&[&own, &context])) * own;
        let first = self.first.forward(&[&gated(USERS, users), &context, &gated(ITEMS, items)]);
        self.layers.iter().fold(first, |hidden, layer| layer.forward(relu(hidden)))
    }
}

impl Encode for McRec {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let vectors = gather(pass.graph, pass.penalised(self.table.val()), pass.rows);
        let Some(mut random) = pass.noise.map(Seed::random) else { return vectors };
        // The table starts out fitting the training pairs, so the paths would have nothing left to explain.
        let is_kept =
            |&node: &u32| node >= self.fixed.starts[ITEMS] || !random.random_bool(self.fixed.dropout);
        let kept = Vec::from_iter(pass.rows.members().iter().map(is_kept).map(f32::from));
        let kept = ops::tensor(Buffer::from_slice(&kept), [kept.len(), 1], &vectors.device());
        vectors * kept
    }

    fn pair_network(&self) -> Option<&dyn PairNetwork> {
        Some(self)
    }
}

impl PairNetwork for McRec {
    fn scores(&self, vectors: Tensor<2>, Pairs { users, nodes, items }: Pairs) -> [Tensor<2>; 2] {
        let rows = items
            .iter()
            .flat_map(|of| of.csr().pairs())
            .map(|(example, item)| [users[example as usize], item]);
        let (rows, first_item) = (Vec::from_iter(rows), self.fixed.starts[ITEMS]);
        let pairs =
            rows.iter().map(|&[user, item]| [nodes[user as usize], nodes[item as usize] - first_item]);
        let sides = [USERS, ITEMS].map(|side| select(vectors.clone(), rows.iter().map(|pair| pair[side])));
        let logits = self.logits(&Vec::from_iter(pairs), sides, self.terms());
        let [liked, others] = items.map(|of| of.csr().entries());
        [logits.clone().narrow(0, 0, liked), logits.narrow(0, liked, others)]
    }

    /// The network's chance for each user's own items and the cheap model's best others.
    fn scorer(&self, vectors: Tensor<2>, seen: &Pattern, _: Vec<f32>) -> Result<Scorer, Error> {
        let (Fixed { cheap, starts, candidates, .. }, terms) = (&*self.fixed, self.terms());
        let users = Vec::from_iter((0..seen.rows() as u32).map(User));
        let lists = top_k(cheap, seen, &users, *candidates, &Filter::new())?;
        let proposed =
            (0..).zip(&lists).flat_map(|(user, list)| list.iter().map(move |(item, _)| (user, item.0)));
        let (all, mut chances) =
            (Pattern::from_pairs((seen.rows(), seen.columns()), seen.pairs().chain(proposed))?, Vec::new());
        for pairs in Vec::from_iter(all.pairs().map(<[u32; 2]>::from)).chunks(CHUNK) {
            let rows =
                |side: usize| select(vectors.clone(), pairs.iter().map(|pair| starts[side] + pair[side]));
            let logits = self.logits(pairs, [USERS, ITEMS].map(rows), terms.clone());
            chances.extend_from_slice(to_table(sigmoid(logits))?.values());
        }
        Ok(Reranked::new(cheap.clone(), Csr::on(&all, Some(chances)))?.into())
    }
}
