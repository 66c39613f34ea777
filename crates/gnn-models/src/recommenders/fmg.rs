//! FMG (Zhao et al., 2017).

use std::ops::Range;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::algebra::{factorise, inner_product_table, solve_positive};
use gnn_graph::relations::{ITEMS, MetaGraph, RelationGraph, USERS};
use gnn_graph::{Csr, Dense, Seed};
use gnn_kernels::{Buffer, inner_product};
use gnn_recommend::Table;

use super::{Encode, Encoder, GraphUse, Pass, paths, typed};
use crate::config::{ResolvedConfig, Similarity};
use crate::ops::{self, select, squared_lengths};
use crate::training::{Sizes, normal_table, to_table};
use crate::{Error, Settings};

/// Of the subspace iteration. The factors are only features, so they need not be exact.
const ROUNDS: usize = 3;

/// FMG (Zhao et al., 2017).
pub const FMG: Encoder = Encoder {
    name: "fmg",
    summary: "a factorisation machine on the factors of meta-graphs",
    settings: &["relation", "attributes", "meta_paths", "neighbors", "rank", "group_lasso"],
    graph: GraphUse::Typed,
    own_score: Some(Similarity::Product),
    keeps_sides_apart: true,
    defaults: |_, _, seen| {
        typed::small_steps(seen).dim(32).lr(0.01).rank(32).neighbors(500).group_lasso(0.05)
    },
    // Factors of nearly full rank would only repeat the rows.
    for_few_rows: Some(|seen| Settings::default().rank((seen.rows().min(seen.columns()) / 10).clamp(4, 32))),
    path_fault: paths::user_to_item_fault,
    width: |config| config.dim + 2,
    // One meta-graph's counts in a few forms, those of a fork between items, and the factors of all.
    memory: |config, &Sizes { users, items, nodes, paths, .. }| {
        let rows = if paths > 2 { users + items } else { users };
        rows * 32 * items.min(config.neighbors.max(512) as u64)
            + nodes * 24 * (paths + 2) * config.rank as u64
    },
    build: |build| Ok(Box::new(Fmg::new(build.config, build.graph(), build.seed, build.device)?)),
    ..Encoder::USUAL
};

/// FMG (Zhao et al., 2017). Each meta-graph's counts are factorised, and all factors x of a user and an item go into a
/// factorisation machine, w₀ + w·x + Σ (vᵢ·vⱼ) xᵢ xⱼ over i < j, with a group lasso on each meta-graph's part of w and of v.
///
/// Like every such machine on two fields, that is a term for the user, one for the item, and the inner product of their sums
/// Σ xᵢ vᵢ. So the model ends in two vectors.
#[derive(Module, Debug)]
pub(crate) struct Fmg {
    /// Each node's factors, one meta-graph after another. They are not trained.
    table: Param<Tensor<2>>,
    /// w₀.
    offset: Param<Tensor<2>>,
    /// For the users' factors and for the items'.
    sides: Vec<Side>,
    #[module(skip)]
    spans: [Range<usize>; 2],
    rank: usize,
    l2: f64,
    lasso: f64,
}

#[derive(Module, Debug)]
struct Side {
    /// w.
    weights: Param<Tensor<2>>,
    /// v.
    vectors: Param<Tensor<2>>,
}

impl Fmg {
    pub fn new(
        config: &ResolvedConfig,
        graph: &RelationGraph,
        seed: Seed,
        device: &Device,
    ) -> Result<Self, Error> {
        let given = Some(paths::given(config, graph)?).filter(|given| !given.is_empty());
        let (meta_graphs, rank) = (given.unwrap_or_else(|| MetaGraph::to_items(graph)), config.rank);
        let (width, spans) = (meta_graphs.len() * rank, [USERS, ITEMS].map(|of_type| graph.span(of_type)));
        let mut table = Buffer::zeros(graph.nodes() * width);
        for (at, meta_graph) in meta_graphs.iter().enumerate() {
            let damped = damped(&meta_graph.counts(graph, config.neighbors));
            for (factors, span) in factorise(&damped, rank, ROUNDS, seed.at(at as u64))?.iter().zip(&spans) {
                let length = usual_length(factors);
                for (node, row) in span.clone().zip(factors.iter()) {
                    let to = table[node * width + at * rank..].iter_mut();
                    to.zip(row).for_each(|(to, value)| *to = value / length);
                }
            }
        }
        let side = |name: &str| Side {
            weights: Param::from_tensor(Tensor::zeros([width, 1], device)),
            vectors: Param::from_tensor(normal_table(width, config.dim, 0.03, seed.named(name), device)),
        };
        Ok(Self {
            table: fixed(table, [graph.nodes(), width], device),
            offset: Param::from_tensor(Tensor::zeros([1, 1], device)),
            sides: vec![side("users"), side("items")],
            spans,
            rank,
            l2: config.l2,
            lasso: config.group_lasso,
        })
    }
}

/// Counts span orders of magnitude, and the largest would take all factors. So would every small island of nodes, if the sums
/// that they are divided by were not raised by their mean.
fn damped(counts: &Csr) -> Csr {
    let logs = counts.map_values(|_, _, count| count.ln_1p());
    let [of_rows, of_columns] = logs.sums().map(|sums| {
        let mean = sums.iter().sum::<f32>() / sums.len() as f32;
        Vec::from_iter(sums.iter().map(|sum| (sum + mean).sqrt().recip()))
    });
    logs.map_values(|row, column, log| log * of_rows[row] * of_columns[column as usize])
}

/// The root of the rows' mean square. Empty rows count only up to nine for each other one: in a catalogue that is mostly
/// untouched, they would make the few factors, and so the first scores, huge.
fn usual_length(factors: &Dense) -> f32 {
    let reached = factors.iter().filter(|row| row.iter().any(|&value| value != 0.0)).count();
    let rows = factors.rows().min(10 * reached).max(1);
    (inner_product(factors.values(), factors.values()) / rows as f32).sqrt().max(1e-12)
}

fn fixed(values: Buffer, shape: [usize; 2], device: &Device) -> Param<Tensor<2>> {
    Param::from_tensor(ops::tensor(values, shape, device)).set_require_grad(false)
}

impl Side {
    /// Σ xᵢ vᵢ, and all terms of the machine that need no other side.
    fn sums(&self, factors: Tensor<2>) -> [Tensor<2>; 2] {
        let sums = factors.clone().matmul(self.vectors.val());
        let alone = (factors.clone() * factors.clone()).matmul(squared_lengths(self.vectors.val()));
        [sums.clone(), factors.matmul(self.weights.val()) + (squared_lengths(sums) - alone) / 2.0]
    }
}

/// The proximal step of a group lasso and of an L2 penalty: each run of `rows` rows gets shorter by `by`, but not past zero,
/// and is then multiplied by `decay`.
fn shrunk(weights: Param<Tensor<2>>, rows: usize, by: f64, decay: f64) -> Param<Tensor<2>> {
    weights.map(|weights| {
        let shape = weights.dims();
        let groups = weights.inner().reshape([shape[0] / rows, rows * shape[1]]);
        let lengths = squared_lengths(groups.clone()).sqrt().clamp_min(1e-12);
        let kept = (lengths.recip() * -by + 1.0).clamp_min(0.0) * decay;
        Tensor::from_inner((groups * kept).reshape(shape)).require_grad()
    })
}

/// The linear mix of some `fresh` factors that is nearest to the `stored` ones, which it leaves as they are if it can match them.
fn aligned(fresh: &Dense, stored: Dense) -> Result<Dense, Error> {
    let mut squares = inner_product_table(fresh, fresh);
    (0..fresh.width()).for_each(|at| squares.row_mut(at)[at] += 1e-6 * fresh.rows() as f64);
    let mix = solve_positive(&squares, &inner_product_table(fresh, &stored))?;
    let mixed = |row: &[f32], to: usize| row.iter().zip(mix.iter()).map(|(&x, mix)| x * mix[to] as f32).sum();
    let values = Vec::from_iter(fresh.iter().flat_map(|row| (0..row.len()).map(move |to| mixed(row, to))));
    let errors =
        Vec::from_iter(values.iter().zip(stored.values()).map(|(one, other): (&f32, _)| one - other));
    let is_same = inner_product(&errors, &errors) <= 1e-5 * inner_product(stored.values(), stored.values());
    Ok(if is_same { stored } else { Dense::new(values, fresh.width())? })
}

impl Encode for Fmg {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let [users, items] = pass.sides();
        let sums = |side: usize, nodes: &[u32]| {
            self.sides[side].sums(select(self.table.val(), nodes.iter().copied()))
        };
        let ([users, of_users], [items, of_items]) = (sums(USERS, users), sums(ITEMS, items));
        let users = Tensor::cat(
            vec![users, ops::add_row(of_users.clone(), self.offset.val()), of_users.ones_like()],
            1,
        );
        Tensor::cat(vec![users, Tensor::cat(vec![items, of_items.ones_like(), of_items], 1)], 0)
    }

    fn after_step(self, lr: f64) -> Self {
        let shrink = |weights| shrunk(weights, self.rank, lr * self.lasso, (1.0 + lr * self.l2).recip());
        let side = |side: Side| Side { weights: shrink(side.weights), vectors: shrink(side.vectors) };
        Self { sides: self.sides.into_iter().map(side).collect(), ..self }
    }

    /// The factors of other rows have other axes, so they are turned to those that the machine has learnt on.
    fn warm_start(&self, stored: Self) -> Result<Self, Error> {
        let (new, old) = (to_table(self.table.val())?, to_table(stored.table.val())?);
        let (mut table, width) = (Buffer::zeros(new.values().len()), new.width());
        for (span, first) in
            self.spans.iter().flat_map(|span| (0..width).step_by(self.rank).map(move |at| (span, at)))
        {
            let block = |table: &Table| {
                Dense::new(
                    span.clone().flat_map(|node| &table.row(node)[first..][..self.rank]).copied().collect(),
                    self.rank,
                )
            };
            for (node, row) in span.clone().zip(aligned(&block(&new)?, block(&old)?)?.iter()) {
                table[node * width + first..][..self.rank].copy_from_slice(row);
            }
        }
        Ok(Self { table: fixed(table, self.table.dims(), &self.table.device()), ..stored })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_empty_rows_do_not_inflate_the_others() {
        for (rows, length) in [(1, 10.0), (4, 5.0), (10, 10f32.sqrt()), (100_000, 10f32.sqrt())] {
            let mut values = vec![0.0; 2 * rows];
            values[..2].copy_from_slice(&[6.0, 8.0]);
            assert_eq!(usual_length(&Dense::new(values, 2).unwrap()), length);
        }
    }
}
