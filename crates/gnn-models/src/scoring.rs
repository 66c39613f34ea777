//! From node vectors to the tables that rank.

use gnn_graph::Pattern;
use gnn_graph::kernels::{Buffer, normalise_rows};
use gnn_recommend::{DotProduct, Table};

use crate::settings::Recipe;
use crate::{Error, Loss};

/// Added to each item's number of users, since the difference between small counts is mostly chance.
const SMOOTHING: f64 = 10.0;

/// Ranks as the loss compares: by inner product for BPR, and by cosine for the softmax.
pub(crate) fn recommender(recipe: &Recipe, seen: &Pattern, vectors: Table) -> Result<DotProduct, Error> {
    let mut values = Buffer::from_slice(vectors.values());
    if recipe.loss == Loss::Softmax {
        normalise_rows(&mut values, recipe.dim);
    }
    let (users, nodes) = (seen.rows(), vectors.rows());
    let table = Table::new(values, nodes, recipe.dim)?;
    Ok(DotProduct::new(table.slice(0..users), table.slice(users..nodes), bias(recipe, seen))?)
}

/// Negatives drawn by popularity teach the softmax to discount it, and this adds it back. An item without a
/// training row has a meaningless vector, and is never listed.
pub(crate) fn bias(recipe: &Recipe, seen: &Pattern) -> Vec<f32> {
    let weight = if recipe.loss == Loss::Softmax { recipe.popularity * recipe.temperature } else { 0.0 };
    let of_count = |count: u32| {
        if count == 0 { f64::NEG_INFINITY } else { weight * (f64::from(count) + SMOOTHING).ln() }
    };
    seen.column_counts().into_iter().map(|count| of_count(count) as f32).collect()
}
