use crate::{Csr, Pattern, SparseError};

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
    let mut columns = Vec::with_capacity(2 * by_user.entries());
    let mut values = Vec::with_capacity(2 * by_user.entries());
    offsets.push(0);
    for (side, other_side, first_column) in [(by_user, &by_item, by_user.rows()), (&by_item, by_user, 0)] {
        let other_degrees: Vec<f32> =
            (0..other_side.rows()).map(|row| other_side.span(row).len() as f32).collect();
        for row in 0..side.rows() {
            let neighbours = side.row(row);
            for &neighbour in neighbours {
                columns.push((first_column + neighbour as usize) as u32);
                values.push((neighbours.len() as f32 * other_degrees[neighbour as usize]).sqrt().recip());
            }
            offsets.push(columns.len());
        }
    }
    Csr::from_parts((nodes, nodes), offsets, columns, values)
}
