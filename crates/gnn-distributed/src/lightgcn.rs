//! LightGCN with the sampled softmax, on all interactions in every step.
//!
//! Â is the normalised users × items matrix, and U₀ and I₀ are the base embeddings. The sums of the layers are then
//!
//! ```text
//! I = I₀ + Âᵀ(U₀ + Â·I₀)    two layers
//! U = U₀ + Â·I              three layers
//! ```
//!
//! A third layer for the items would take two more rounds. As it is, a step takes three: forward to I, the loss's gradient for I, and
//! back to U₀ and I₀.

use gnn_graph::algebra::random_table;
use gnn_graph::{Csr, Dense, Pattern, Seed};
use gnn_kernels::{AdamStep, Contrast, normalise_rows, packed_adam, softmax};
use gnn_recommend::{DotProduct, Scorer, Table};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::task::Work;
use crate::{Cluster, Counts, Effect, Error, LightGcnSettings, Partition, Settings, Task};

/// The first weights are uniform within ± this.
const INITIAL_REACH: f64 = 0.05;
/// Adam's β₁ and β₂, for few steps with little noise.
const DECAYS: [f32; 2] = [0.6, 0.9];
/// A negative is drawn in proportion to its number of users to this power.
const POPULARITY_EXPONENT: f64 = 0.75;
/// Added to an item's number of users in its bias, since the difference between small counts is mostly chance.
const SMOOTHING: f64 = 10.0;

/// A partition's state is U₀, then Adam's moments, and within a step the loss's gradient for U. The extras are always the items'
/// numbers of users.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Round {
    /// Draws U₀, and goes forward.
    Start { seed: Seed },
    /// From I₀ to Âᵀ(U₀ + Â·I₀).
    Forward,
    /// From I to the loss's gradient for it.
    Gradient { seed: Seed, temperature: f32, negatives: usize },
    /// From that gradient G to ÂᵀÂ·G. Takes the users' step of this number.
    Backward { step: u64, rate: f32 },
    /// From I to a state of U, at length 1.
    Finish,
}

pub(crate) fn fit(
    cluster: &mut dyn Cluster,
    counts: &Counts,
    settings: &LightGcnSettings,
    seed: Seed,
) -> Result<(Scorer, Settings), Error> {
    let (dim, count, epochs) = (settings.dim, counts.of_items.len(), settings.epochs);
    let temperature = settings.temperature.unwrap_or_else(|| likely_temperature(counts));
    let negatives = settings.train_negatives.min(2 * count);
    let mut sum = |round, table: &[f32]| {
        cluster.sum(&Task::new(Work::LightGcn(round), Dense::new(table.to_vec(), dim)?, &counts.of_items))
    };

    let mut base: Dense = random_table(count, dim, INITIAL_REACH, seed.named("items"));
    let (base, mut moments) = (base.values_mut(), vec![0.0; count * dim]);
    let mut items = plus(sum(Round::Start { seed: seed.named("users") }, base)?, base);
    for step in 1..=epochs {
        let loss = Round::Gradient { seed: seed.at(step), temperature: temperature as f32, negatives };
        let gradient = sum(loss, &items)?;
        let rate = (settings.lr * (epochs + 1 - step) as f64 / epochs as f64) as f32;
        let gradient = plus(sum(Round::Backward { step, rate }, &gradient)?, &gradient);
        packed_adam(AdamStep::new(rate, DECAYS, step), base, &mut moments, &gradient);
        items = plus(sum(Round::Forward, base)?, base);
    }
    sum(Round::Finish, &items)?;

    let scorer = scorer(items, &counts.of_items, settings.popularity * temperature)?;
    let used = LightGcnSettings { temperature: Some(temperature), train_negatives: negatives, ..*settings };
    Ok((scorer, Settings::LightGcn(used)))
}

fn plus(mut sums: Vec<f32>, terms: &[f32]) -> Vec<f32> {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    sums
}

/// Sparser data needs a sharper softmax.
fn likely_temperature(counts: &Counts) -> f64 {
    (72.0 / (counts.cells_per_pair() / 2.0).ln().max(2.0)).round() / 100.0
}

/// Ranks by the cosine, with the popularity added back that the negatives have taught it to discount.
fn scorer(mut units: Vec<f32>, counts: &[f32], popularity: f64) -> Result<Scorer, Error> {
    let dim = units.len() / counts.len();
    normalise_rows(&mut units, dim);
    let bias = counts.iter().map(|&count| (popularity * (f64::from(count) + SMOOTHING).ln()) as f32);
    let tables =
        DotProduct::new(Table::new([], 0, dim)?, Table::new(units, counts.len(), dim)?, bias.collect())?;
    Ok(tables.into())
}

/// The partition's rows of Â. `counts` are the items' numbers of users in all partitions.
fn normalised(seen: &Pattern, counts: &[f32]) -> Csr {
    let weight = |(user, item): (u32, u32)| {
        (seen.span(user as usize).len() as f32 * counts[item as usize]).sqrt().recip()
    };
    seen.with_values(seen.pairs().map(weight).collect())
}

impl Round {
    pub fn effect(self) -> Effect {
        match self {
            Self::Start { .. } => Effect::Replaces,
            Self::Forward => Effect::Reads,
            _ => Effect::Updates,
        }
    }

    pub fn run(self, partition: &Partition, task: &Task, state: &mut Vec<f32>) -> Result<Vec<f32>, Error> {
        let (Partition { number, seen }, table, dim) = (partition, task.table.values(), task.table.width());
        let (graph, size) = (normalised(seen, &task.extras), seen.rows() * dim);
        if let Self::Start { seed } = self {
            *state = random_table::<f32>(seen.rows(), dim, INITIAL_REACH, seed.at((*number).into()))
                .values()
                .to_vec();
            state.resize(2 * size, 0.0);
        }
        if state.len() != size * if let Self::Backward { .. } = self { 3 } else { 2 } {
            return Err(Error::Mismatch("the state is not that of this partition and round".into()));
        }
        let (spread, to_items) =
            (graph.multiply(table, dim)?, |users: &[f32]| graph.transposed().multiply(users, dim));
        Ok(match self {
            Self::Start { .. } | Self::Forward => to_items(&plus(spread, state))?,
            Self::Gradient { .. } if size == 0 => vec![0.0; table.len()],
            Self::Gradient { seed, temperature, negatives } => {
                let batch = batch(seen, &task.extras, negatives, seed.at((*number).into()));
                let mut vectors = [&plus(spread, state), table].concat();
                let mut slopes = vec![0.0; vectors.len()];
                softmax(&mut vectors, dim, &batch, temperature, &mut slopes);
                drop((vectors, batch));
                // The partitions' sums add up, and their means would not.
                slopes.iter_mut().for_each(|slope| *slope *= seen.entries() as f32);
                state.extend(&slopes[..size]);
                plus(to_items(&slopes[..size])?, &slopes[size..])
            }
            Self::Backward { step, rate } => {
                let gradient = plus(state.split_off(2 * size), &spread);
                let (base, moments) = state.split_at_mut(size);
                packed_adam(AdamStep::new(rate, DECAYS, step), base, moments, &gradient);
                to_items(&spread)?
            }
            Self::Finish => {
                *state = plus(spread, state);
                normalise_rows(state, dim);
                Vec::new()
            }
        })
    }
}

/// All the partition's pairs and some negatives, as rows of one table in which the items follow the users.
fn batch(seen: &Pattern, counts: &[f32], negatives: usize, seed: Seed) -> Contrast {
    let (users, node) = (seen.rows(), |item: u32| seen.rows() as u32 + item);
    let group = (users / 16).clamp(128, 1024).next_multiple_of(64);
    let drawn =
        draw_negatives(counts, users.div_ceil(group), negatives, seed).into_iter().map(node).collect();
    let pairs = Vec::from_iter(seen.pairs().map(|(user, item)| [user, node(item)]));
    Contrast::new(users + seen.columns(), users, &pairs, group, drawn)
}

/// For each group, an item from each of so many equal slices of the total weight.
fn draw_negatives(counts: &[f32], groups: usize, slices: usize, seed: Seed) -> Vec<u32> {
    let (mut random, mut whole) = (seed.random(), 0.0);
    let totals = Vec::from_iter(counts.iter().map(|&count| {
        whole += f64::from(count).powf(POPULARITY_EXPONENT);
        whole
    }));
    let draw = |at: usize| {
        let point = ((at % slices) as f64 + random.random::<f64>()) / slices as f64 * whole;
        totals[..totals.len() - 1].partition_point(|&total| total <= point) as u32
    };
    (0..groups * slices).map(draw).collect()
}
