//! Implicit alternating least squares.
//!
//! A partition solves for its own users X. An item's equations (XᵀX + λI + Σ e·x·xᵀ) y = Σ (1 + e)·x have terms in every
//! partition, and their matrices would be too large to send. So each item takes one preconditioned step of steepest descent in a sweep:
//! one round gives its residual, and another the curvature along its direction.
//!
//! An item starts as a scaled sum of random embeddings of its users. That is half a step of the power method, for no further round.

use gnn_embed::recommenders::als::{likely_confidence, likely_penalty};
use gnn_graph::algebra::{align_with_axes, inner_product_table, product, random_table, solve_positive};
use gnn_graph::{Csr, Dense, Pattern, Seed};
use gnn_kernels::{improve_rows, inner_product};
use gnn_recommend::{DotProduct, LeastSquaresScorer, Scorer, Table};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::task::Work;
use crate::{AlsSettings, Cluster, Counts, Effect, Error, Partition, Settings, Task};

/// Steps of conjugate gradients for a user. They start from zero, so that no sweep needs an earlier one's state.
const USER_STEPS: usize = 3;
/// Those for the final embeddings.
const LAST_STEPS: usize = 12;
/// The root mean square of the items' first embeddings.
const START_SIZE: f32 = 0.01;

/// A partition's state is its users' embeddings. For solving, the table is the items', and the extras are the diagonal of YᵀY + λI.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Round {
    /// The answer has the [counts](Partition::counts), and then the sum of random embeddings of each item's users.
    Start { seed: Seed },
    /// Solves for the users. The answer has Σ (1 + e − e·x·y)·x for each item, and then XᵀX. With `from_zero`, that
    /// is for y = 0, since the items' first embeddings only serve to start the users.
    Residual { confidence: f32, from_zero: bool },
    /// Only solves for the users.
    Finish { confidence: f32 },
    /// The table has a direction p for each item, and the answer has Σ (x·p)².
    Curvature,
}

pub(crate) fn fit(
    cluster: &mut dyn Cluster,
    count: usize,
    settings: &AlsSettings,
    seed: Seed,
) -> Result<(Counts, Scorer, Settings), Error> {
    let dim = settings.dim;
    let mut answer = cluster.sum(&Task::new(Work::Als(Round::Start { seed }), Dense::zeros(0, dim), &[]))?;
    let sums = answer.split_off(answer.len().min(count + 1));
    let counts = Counts::new(answer, count)?;
    let confidence =
        settings.confidence.unwrap_or_else(|| likely_confidence(counts.cells_per_pair() as usize));
    let singular_value = counts.pairs / (counts.users * count as f64).sqrt();
    let l2 = settings.l2.unwrap_or_else(|| likely_penalty(singular_value, confidence));

    // Along the items' own axes, the users' sum over all pairs is a diagonal.
    let aligned = |round, mut items: Dense| -> Result<Task, Error> {
        let squares = align_with_axes(&mut items, &mut Dense::zeros(0, dim))?;
        let diagonal = Vec::from_iter(squares.iter().map(|square| (square.max(0.0) + l2) as f32));
        Ok(Task::new(Work::Als(round), items, &diagonal))
    };
    let mut items = first_items(Dense::new(sums, dim)?, &counts.of_items);
    for sweep in 0..settings.sweeps {
        let from_zero = sweep == 0;
        let mut task = aligned(Round::Residual { confidence: confidence as f32, from_zero }, items)?;
        let sums = cluster.sum(&task)?;
        if from_zero {
            task.table.values_mut().fill(0.0);
        }
        items = improve_items(cluster, task.table, sums, l2, confidence as f32)?;
    }
    let last = aligned(Round::Finish { confidence: confidence as f32 }, items)?;
    cluster.sum(&last)?;

    let items = Table::new(last.table.values().to_vec(), count, dim)?;
    let tables = DotProduct::new(Table::new([], 0, dim)?, items, vec![0.0; count])?;
    let used = AlsSettings { confidence: Some(confidence), l2: Some(l2), ..*settings };
    Ok((counts, LeastSquaresScorer::new(tables, l2, confidence).into(), Settings::Als(used)))
}

fn first_items(mut sums: Dense, counts: &[f32]) -> Dense {
    for (item, users) in counts.iter().enumerate() {
        sums.row_mut(item).iter_mut().for_each(|value| *value /= users.sqrt());
    }
    let squares: f64 = sums.iter().map(|row| f64::from(inner_product(row, row))).sum();
    let factor = START_SIZE / (squares / sums.values().len() as f64).sqrt().max(1e-12) as f32;
    sums.values_mut().iter_mut().for_each(|value| *value *= factor);
    sums
}

/// Moves each item to the minimum along its direction. `sums` is the answer to [`Round::Residual`].
fn improve_items(
    cluster: &mut dyn Cluster,
    mut items: Dense,
    mut sums: Vec<f32>,
    l2: f64,
    confidence: f32,
) -> Result<Dense, Error> {
    // XᵀX + λI is part of every item's matrix, and preconditions.
    let dim = items.width();
    let mut shared =
        Dense::new(sums.split_off(items.values().len()).into_iter().map(f64::from).collect(), dim)?;
    let mut identity = Dense::zeros(dim, dim);
    for at in 0..dim {
        shared.row_mut(at)[at] += l2;
        identity.row_mut(at)[at] = 1.0;
    }
    add_scaled(&mut sums, -1.0, product(&items, &shared).values());
    let residuals = Dense::new(sums, dim)?;
    let directions = product(&residuals, &solve_positive(&shared, &identity)?);

    let task = Task::new(Work::Als(Round::Curvature), directions, &[]);
    for ((item, direction), squares) in task.table.iter().enumerate().zip(cluster.sum(&task)?) {
        // This is also the shared matrix's part of the curvature.
        let slope = inner_product(residuals.row(item), direction);
        if slope > 0.0 {
            add_scaled(items.row_mut(item), slope / (slope + (confidence - 1.0) * squares), direction);
        }
    }
    Ok(items)
}

impl Round {
    pub fn effect(self) -> Effect {
        if matches!(self, Self::Start { .. } | Self::Curvature) { Effect::Reads } else { Effect::Replaces }
    }

    pub fn run(self, partition: &Partition, task: &Task, users: &mut Vec<f32>) -> Result<Vec<f32>, Error> {
        let (seen, table, dim) = (&partition.seen, &task.table, task.table.width());
        match self {
            Self::Start { seed } => {
                let random: Dense = random_table(seen.rows(), dim, 1.0, seed.at(partition.number.into()));
                let shares = Csr::on(seen, None)
                    .map_values(|user, _, _| (seen.span(user).len() as f32).sqrt().recip());
                Ok([partition.counts(), shares.transposed().multiply(random.values(), dim)?].concat())
            }
            Self::Residual { confidence, from_zero } => {
                let extra = if from_zero { 0.0 } else { confidence - 1.0 };
                *users = solve_users(seen, task, confidence, USER_STEPS);
                let mut sums = over_users(seen, users, table, dim, |sum, user, product| {
                    add_scaled(sum, confidence - extra * product, user);
                })?;
                let users = Dense::new(users.clone(), dim)?;
                sums.extend(inner_product_table(&users, &users).values().iter().map(|&value| value as f32));
                Ok(sums)
            }
            Self::Finish { confidence } => {
                *users = solve_users(seen, task, confidence, LAST_STEPS);
                Ok(Vec::new())
            }
            Self::Curvature => {
                over_users(seen, users, table, 1, |sum, _, product| sum[0] += product * product)
            }
        }
    }
}

fn solve_users(seen: &Pattern, task: &Task, confidence: f32, steps: usize) -> Vec<f32> {
    let extras = Csr::on(seen, Some(vec![confidence - 1.0; seen.entries()]));
    let mut users = vec![0.0; seen.rows() * task.table.width()];
    improve_rows(&extras, task.table.values(), &task.extras, steps, &mut users);
    users
}

/// A sum of this width for each item, to which `add` adds each of its users, given that user's product with the item's row of `table`.
fn over_users(
    seen: &Pattern,
    users: &[f32],
    table: &Dense,
    width: usize,
    add: impl Fn(&mut [f32], &[f32], f32) + Sync,
) -> Result<Vec<f32>, Error> {
    let (dim, by_item) = (table.width(), seen.transposed());
    if users.len() != seen.rows() * dim {
        return Err(Error::Mismatch("the state is not that of this partition".into()));
    }
    let mut sums = vec![0.0; table.rows() * width];
    sums.par_chunks_mut(width).enumerate().with_min_len(256).for_each(|(item, sum)| {
        for &user in by_item.row(item) {
            let user = &users[user as usize * dim..][..dim];
            add(sum, user, inner_product(user, table.row(item)));
        }
    });
    Ok(sums)
}

#[inline(always)]
fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}
