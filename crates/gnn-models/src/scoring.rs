//! From node vectors to what ranks.

use gnn_graph::Pattern;
use gnn_kernels::{Buffer, normalise_rows};
use gnn_recommend::{DistanceScorer, DotProduct, Scorer, Table};

use crate::config::{ResolvedConfig, Similarity};
use crate::losses::POPULARITY_EXPONENT;
use crate::training::{on_device, to_lazy_table};
use crate::{Error, ops};

/// Added to each item's number of users, since the difference between small counts is mostly chance.
const SMOOTHING: f64 = 10.0;

/// Ranks as the loss compares.
pub(crate) fn of_vectors(
    config: &ResolvedConfig,
    seen: &Pattern,
    demand: &[f32],
    described: &[bool],
    vectors: Table,
) -> Result<Scorer, Error> {
    let (users, nodes, mut bias) = (seen.rows(), vectors.rows(), bias(config, demand, described));
    let table = match config.similarity() {
        Similarity::Cosine => unit_rows(&vectors)?,
        _ if vectors.device_memory().is_some() => vectors,
        _ => Table::new(Buffer::from_slice(vectors.values()), nodes, vectors.width())?,
    };
    let (users, items) = (table.slice(0..users), table.slice(users..nodes));
    if config.similarity() != Similarity::Distance {
        return Ok(DotProduct::new(users, items, bias)?.into());
    }
    (0..)
        .zip(&mut bias)
        .for_each(|(item, bias)| *bias -= items.row(item).iter().map(|x| x * x).sum::<f32>() / 2.0);
    Ok(DistanceScorer(DotProduct::new(users, items, bias)?).into())
}

pub(crate) fn unit_rows(vectors: &Table) -> Result<Table, Error> {
    if let Some(tensor) = on_device(vectors) {
        return to_lazy_table(ops::unit_rows(tensor));
    }
    let mut values = Buffer::from_slice(vectors.values());
    normalise_rows(&mut values, vectors.width());
    Ok(Table::new(values, vectors.rows(), vectors.width())?)
}

/// Each item's number of users or, with a decay, the sum of their weights, which follows what is in demand now.
pub(crate) fn demand(config: &ResolvedConfig, seen: &Pattern, weights: Option<&[f32]>) -> Vec<f32> {
    let mut sums = vec![0.0; seen.columns()];
    let weights = weights.filter(|_| config.decay.seconds() > 0.0);
    for (entry, &item) in seen.indices().iter().enumerate() {
        sums[item as usize] += weights.map_or(1.0, |weights| f64::from(weights[entry]));
    }
    sums.into_iter().map(|sum| sum as f32).collect()
}

/// Negatives drawn by popularity teach the softmax to discount it, and this adds it back. An item without a
/// training row has a meaningless vector, and is never listed, unless it is `described` by relations.
pub(crate) fn bias(config: &ResolvedConfig, demand: &[f32], described: &[bool]) -> Vec<f32> {
    // A full softmax has learnt all of it already.
    let learnt = if config.has_full_softmax(demand.len()) { POPULARITY_EXPONENT } else { 0.0 };
    let weight =
        if config.shares_negatives() { (config.popularity - learnt) * config.temperature } else { 0.0 };
    let of_count = |(item, count): (usize, f32)| {
        if count == 0.0 && described.get(item) != Some(&true) {
            f64::NEG_INFINITY
        } else {
            weight * (f64::from(count) + SMOOTHING).ln()
        }
    };
    demand.iter().copied().enumerate().map(|counted| of_count(counted) as f32).collect()
}
