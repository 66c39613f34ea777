//! Link prediction by boosted trees on the structure around a pair of nodes.
//!
//! Training hides a tenth of the edges at a time, and learns to tell them from pairs that a [mixture of walks](proposal) draws. The
//! chance q of drawing a pair is known, so the trees' logit plus ln q orders all pairs, however unlikely they were to be drawn
//! (noise-contrastive estimation: Gutmann and Hyvärinen, 2010).

mod content;
mod explorer;
mod proposal;
mod structure;

use std::time::Instant;

pub use content::Content;
use explorer::Explorer;
use gnn_graph::{Deadline, Error, Examples, Graph, Parallel, Pattern, Seed, Targets, Watch, best_pairs};
use rand::seq::SliceRandom;
use rayon::prelude::*;
pub use structure::Structure;

use crate::tabular::Boosted;

/// One edge in so many is hidden at a time.
const FOLDS: usize = 10;
/// Training hides edges until it has so many, but no edge more than twice.
const POSITIVES: usize = 12_000;
const DRAWS_PER_POSITIVE: usize = 8;
const MOST_TREES: usize = 300;
/// The share of the time until a deadline that the rounds may take, before the trees.
const FOR_ROUNDS: f64 = 0.55;
/// Rounds run side by side while they have no more nodes in all, since each has tables with a row for every node.
const NODES_AT_ONCE: usize = 100_000;
/// The pairs that a list for the whole graph scores, unless that leaves a node fewer than 8.
const CANDIDATES: usize = 1_000_000;

/// Trees that score pairs in any graph.
#[derive(Clone, Debug)]
pub struct LinkTrees(pub Boosted);

impl LinkTrees {
    /// Learns from an undirected graph without self-loops, which must have an edge. With `sides`, a pair has a node of each.
    ///
    /// A deadline leaves out rounds and trees. If the fit `is_optional`, it fails with [`Error::TooSlow`] unless one round has time.
    pub fn fit(
        graph: &Graph,
        sides: Option<&[bool]>,
        content: Option<&Content>,
        seed: Seed,
        watch: Watch,
        is_optional: bool,
    ) -> Result<Self, Error> {
        let (edges, began, Watch { deadline, progress, .. }) = (graph.edges(), Instant::now(), watch);
        let for_rounds = Watch { deadline: deadline.share(FOR_ROUNDS), ..watch };
        let for_first = if is_optional { for_rounds.deadline } else { Deadline::default() };
        let rounds = (POSITIVES / edges.div_ceil(FOLDS)).clamp(1, 2 * FOLDS);
        let shuffled = |order: &mut Vec<usize>, round: usize| {
            order.shuffle(&mut seed.at(round as u64).named("folds").random());
            Some(order.clone())
        };
        let orders = Vec::from_iter((0..rounds).step_by(FOLDS).scan(Vec::from_iter(0..edges), shuffled));
        let of_round = |round: usize| {
            let seed = seed.at(round as u64);
            let (mut is_hidden, mut kept, mut pairs) = (vec![false; edges], graph.to_edge_list(), Vec::new());
            orders[round / FOLDS]
                .iter()
                .skip(round % FOLDS)
                .step_by(FOLDS)
                .for_each(|&edge| is_hidden[edge] = true);
            kept.retain(|edge, from, to| {
                pairs.extend(is_hidden[edge].then_some((from, to)));
                !is_hidden[edge]
            });
            pairs.shuffle(&mut seed.named("positives").random());
            pairs.truncate(POSITIVES);
            let limit = if round == 0 { for_first } else { Deadline::default() };
            let (structure, count) =
                (Structure::new(kept.to_graph(Parallel::Once)?, sides, content, seed, limit)?, pairs.len());
            let drawn = proposal::draw(structure.graph(), DRAWS_PER_POSITIVE * count, seed);
            pairs.extend(drawn.filter(|&(one, other)| {
                structure.may_link(one, other) && !graph.pattern().contains(one, other)
            }));
            Ok::<_, Error>((count as u32, describe(&structure, &pairs)))
        };
        let (mut columns, mut positives) = (vec![Vec::new(); Self::features(content.is_some())], Vec::new());
        let most = if deadline.is_set() { rayon::current_num_threads() } else { rounds };
        let at_once = (NODES_AT_ONCE / graph.nodes()).clamp(1, most);
        for start in (0..rounds).step_by(at_once) {
            let end = rounds.min(start + at_once);
            for described in (start..end).into_par_iter().map(of_round).collect::<Vec<_>>() {
                let (first, (count, own)) = (columns[0].len() as u32, described?);
                positives.extend((first..first + count).map(|row| (row, 0)));
                columns.iter_mut().zip(own).for_each(|(column, values)| column.extend(values));
            }
            progress(0.5 * end as f64 / rounds as f64)?;
            if end < rounds && for_rounds.lacks_time_for(at_once as f64 / end as f64, began) {
                break;
            }
        }
        let rows = Vec::from_iter(0..columns[0].len() as u32);
        let labels = Pattern::from_pairs((rows.len(), 1), positives.iter().copied())?;
        let (examples, trees) =
            (Examples::new(&labels, Targets::Multiple, &rows), (20 + edges / 12).min(MOST_TREES));
        let second_half = Watch { progress: &|share| progress(0.5 + 0.5 * share), ..watch };
        Ok(Self(Boosted::fit(&columns, &examples, trees, seed, second_half)?.learner))
    }

    /// The numbers that describe a pair.
    pub fn features(has_content: bool) -> usize {
        explorer::FEATURES + 2 * usize::from(has_content)
    }

    /// For each pair without an edge, the chance that it has one if a tenth of the edges are missing.
    pub fn scores(&self, structure: &Structure, pairs: &[(u32, u32)]) -> Vec<f64> {
        pairs.chunks(1 << 18).flat_map(|pairs| self.chances(structure, &describe(structure, pairs))).collect()
    }

    /// The `k` likeliest pairs without an edge, among each node's [candidates](Explorer::candidates).
    pub fn missing(&self, structure: &Structure, k: usize) -> Vec<(u32, u32, f32)> {
        let nodes = Vec::from_iter(0..structure.graph().nodes() as u32);
        let each = (CANDIDATES / nodes.len()).clamp(8, 400).max(2 * k / nodes.len() + 1);
        let of_chunk = |nodes: &[u32]| {
            let (mut explorer, mut best) = (Explorer::new(structure), Vec::new());
            for nodes in nodes.chunks((4096 / each).max(1).max(k / each)) {
                let (mut columns, mut pairs) = (explorer.no_columns(), Vec::new());
                for &node in nodes {
                    for other in explorer.candidates(node, each) {
                        explorer.describe(node, other, &mut columns);
                        pairs.push(structure.ordered(node, other));
                    }
                }
                let scored = pairs.into_iter().zip(self.chances(structure, &columns));
                best.extend(scored.map(|((one, other), chance)| (one, other, chance as f32)));
                best = best_pairs(best, k);
            }
            best
        };
        let lists: Vec<_> = nodes.par_chunks(nodes.len().div_ceil(32)).map(of_chunk).collect();
        lists.into_iter().fold(Vec::new(), |best, list| best_pairs([best, list].concat(), k))
    }

    fn chances(&self, structure: &Structure, columns: &[Vec<f32>]) -> Vec<f64> {
        // Either order of a pair may be drawn.
        let draws = (2 * DRAWS_PER_POSITIVE * structure.graph().edges().max(1)) as f64 / (FOLDS - 1) as f64;
        let logits = self.0.outputs(columns, &Vec::from_iter(0..columns[0].len() as u32));
        let odds = logits
            .into_iter()
            .zip(&columns[0])
            .map(|(logit, log_chance)| draws * f64::from(logit + log_chance).exp());
        odds.map(|odds| 1.0 / (1.0 + odds.recip())).collect()
    }
}

/// Each feature's values for these pairs.
fn describe(structure: &Structure, pairs: &[(u32, u32)]) -> Vec<Vec<f32>> {
    let mut order = Vec::from_iter(0..pairs.len());
    order.par_sort_by_key(|&at| pairs[at].0);
    let of_chunk = |explorer: &mut Explorer, order: &[usize]| {
        let mut columns = explorer.no_columns();
        order.iter().for_each(|&at| explorer.describe(pairs[at].0, pairs[at].1, &mut columns));
        columns
    };
    let chunks: Vec<_> = order
        .par_chunks(order.len().div_ceil(128).max(256))
        .map_init(|| Explorer::new(structure), of_chunk)
        .collect();
    let of_feature = |feature: usize| {
        let mut column = vec![0.0; pairs.len()];
        order
            .iter()
            .zip(chunks.iter().flat_map(|chunk| &chunk[feature]))
            .for_each(|(&at, &value)| column[at] = value);
        column
    };
    (0..LinkTrees::features(structure.content.is_some())).into_par_iter().map(of_feature).collect()
}
