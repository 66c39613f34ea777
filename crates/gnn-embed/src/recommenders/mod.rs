//! Recommenders that need no gradient training. Each is an [`Estimator`](gnn_recommend::Estimator).

pub mod als;
pub mod baselines;
pub mod content;
pub mod ease;
pub mod filters;
pub mod item_knn;
pub mod recent_ease;
pub mod transitions;

use std::borrow::Cow;

use gnn_graph::{Csr, Dense};
use gnn_recommend::{DotProduct, Error, Table};

/// A history is outsized past this many items and this many times the median. Such a one, a crawler's or a shared
/// account's, says nothing of which items go together, and would cost the square of its length.
const OUTSIZED: (usize, usize) = (4096, 8);

/// The inner products of these tables, which never list an item without a row.
fn products(history: &Csr, users: &[f32], items: &Dense) -> Result<DotProduct, Error> {
    let table = |values: &[f32]| Table::new(values.to_vec(), values.len() / items.width(), items.width());
    let bias = |count| if count == 0 { f32::NEG_INFINITY } else { 0.0 };
    DotProduct::new(
        table(users)?,
        table(items.values())?,
        history.column_counts().into_iter().map(bias).collect(),
    )
}

/// The histories with the outsized ones emptied.
fn without_outsized(history: &Csr) -> Cow<'_, Csr> {
    let length = |user| history.span(user).len();
    let mut lengths = Vec::from_iter((0..history.rows()).map(length).filter(|&length| length > 0));
    lengths.sort_unstable();
    let median = lengths.get(lengths.len().saturating_sub(1) / 2).unwrap_or(&0);
    let most = OUTSIZED.0.max(OUTSIZED.1 * median);
    if lengths.last() <= Some(&most) {
        return Cow::Borrowed(history);
    }
    Cow::Owned(only_rows(history, |user| length(user) <= most))
}

/// The matrix with its other rows emptied.
fn only_rows(matrix: &Csr, is_kept: impl Fn(usize) -> bool) -> Csr {
    let kept = |row| matrix.row_entries(row).take(if is_kept(row) { usize::MAX } else { 0 });
    Csr::from_rows(matrix.columns(), (0..matrix.rows()).map(kept))
}

/// The Euclidean length of each row.
fn lengths(matrix: &Csr) -> Vec<f32> {
    let length = |row| matrix.row_entries(row).map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    (0..matrix.rows()).map(length).collect()
}
