use gnn_kernels::{scattered_room, scattered_zeros};
use rayon::prelude::*;

use crate::{Csr, Pattern, SparseError};

const CHUNK: usize = 1 << 14;

/// The symmetric adjacency of a users × items matrix, normalised as in LightGCN.
///
/// Users come first and items after them. The entry between a user and an item is
/// 1 / √(the user's degree · the item's degree), and there are no self-loops. Linear time and memory.
///
/// ```
/// use gnn_graph::{Pattern, normalised_bipartite};
///
/// let touched = Pattern::from_pairs((1, 4), (0..4).map(|item| (0, item)))?;
/// let graph = normalised_bipartite(&touched)?;
/// assert_eq!((graph.rows(), graph.row(0), graph.values()[0]), (5, &[1, 2, 3, 4][..], 0.5));
/// # Ok::<(), gnn_graph::SparseError>(())
/// ```
pub fn normalised_bipartite(by_user: &Pattern) -> Result<Csr, SparseError> {
    let by_item = by_user.transposed();
    let nodes = by_user.rows() + by_user.columns();
    let entries = by_user.entries();
    let later_offsets = by_item.offsets()[1..].iter().map(|offset| entries + offset);
    let offsets = Vec::from_iter(by_user.offsets().iter().copied().chain(later_offsets));
    let mut columns = scattered_room(2 * entries);
    columns.extend(by_user.indices().iter().map(|&item| (by_user.rows() + item as usize) as u32));
    columns.extend_from_slice(by_item.indices());
    drop(by_item);

    let (mut degrees, mut values) = (scattered_room(nodes), scattered_zeros(2 * entries));
    degrees.extend(offsets.windows(2).map(|span| (span[1] - span[0]) as f32));
    values.par_chunks_mut(CHUNK).zip(columns.par_chunks(CHUNK)).enumerate().for_each(
        |(chunk, (values, columns))| {
            // In a loop of their own, many of these reads wait for memory at once.
            values.iter_mut().zip(columns).for_each(|(value, &column)| *value = degrees[column as usize]);
            let within = |offset: usize| offset.saturating_sub(chunk * CHUNK).min(columns.len());
            let first = offsets.partition_point(|&offset| offset <= chunk * CHUNK) - 1;
            for node in (first..nodes).take_while(|&node| within(offsets[node]) < columns.len()) {
                for value in &mut values[within(offsets[node])..within(offsets[node + 1])] {
                    *value = (degrees[node] * *value).sqrt().recip();
                }
            }
        },
    );
    Csr::from_parts((nodes, nodes), offsets, columns, values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_cross_chunks_or_are_empty_get_their_weights() {
        let pairs = (0..30_000).flat_map(|user| (0..user % 4).map(move |nth| (user, nth * (user % 50))));
        let by_user = Pattern::from_pairs((30_001, 120), pairs).unwrap();
        let graph = normalised_bipartite(&by_user).unwrap();
        assert_eq!(graph.entries(), 2 * by_user.entries());
        for ((row, column), value) in graph.pairs().zip(graph.values()) {
            assert!(by_user.contains(row.min(column), row.max(column) - 30_001));
            let degrees = graph.row(row as usize).len() * graph.row(column as usize).len();
            assert!((value * (degrees as f32).sqrt() - 1.0).abs() < 1e-6);
        }
    }
}
