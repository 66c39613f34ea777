use crate::{Csr, Pattern, SparseError};
use gnn_kernels::scattered_room;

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
    let mut offsets = Vec::with_capacity(nodes + 1);
    let (mut columns, mut values) =
        (scattered_room(2 * by_user.entries()), scattered_room(2 * by_user.entries()));
    offsets.push(0);
    for (side, other_side, first_column) in [(by_user, &by_item, by_user.rows()), (&by_item, by_user, 0)] {
        let mut other_degrees = scattered_room(other_side.rows());
        other_degrees.extend((0..other_side.rows()).map(|row| other_side.span(row).len() as f32));
        let start = values.len();
        columns.extend(side.indices().iter().map(|&neighbour| (first_column + neighbour as usize) as u32));
        // In a loop of their own, many of these reads wait for memory at once.
        values.extend(side.indices().iter().map(|&neighbour| other_degrees[neighbour as usize]));
        for span in (0..side.rows()).map(|row| side.span(row)) {
            let degree = span.len() as f32;
            offsets.push(start + span.end);
            values[start..][span]
                .iter_mut()
                .for_each(|value: &mut f32| *value = (degree * *value).sqrt().recip());
        }
    }
    Csr::from_parts((nodes, nodes), offsets, columns, values)
}
