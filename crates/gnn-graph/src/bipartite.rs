use crate::memory::scattered_room;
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

impl Csr {
    /// The pattern's entries with these values, or with ones. Panics unless there is one for each.
    #[doc(hidden)]
    pub fn on(pattern: &Pattern, values: Option<Vec<f32>>) -> Self {
        pattern.with_values(values.unwrap_or_else(|| vec![1.0; pattern.entries()]))
    }

    /// The symmetric adjacency of this users × items matrix, with the users first.
    #[doc(hidden)]
    #[must_use]
    pub fn both_ways(&self) -> Self {
        let (by_item, users) = (self.transposed(), self.rows());
        let row = |node: usize| {
            let (side, row, shift) =
                if node < users { (self, node, users as u32) } else { (&by_item, node - users, 0) };
            side.row_entries(row).map(move |(column, value)| (column + shift, value))
        };
        Self::from_rows(users + self.columns(), (0..users + self.columns()).map(row))
    }

    /// The sums of the rows and of the columns.
    #[doc(hidden)]
    pub fn sums(&self) -> [Vec<f32>; 2] {
        let [mut of_rows, mut of_columns] = [self.rows(), self.columns()].map(|count| vec![0.0; count]);
        self.triplets().for_each(|(row, column, value)| {
            of_rows[row as usize] += f64::from(value);
            of_columns[column as usize] += f64::from(value);
        });
        [of_rows, of_columns].map(|sums| sums.into_iter().map(|sum| sum as f32).collect())
    }

    /// Each entry, which must be above 0, over the roots of its row's and its column's sum.
    #[doc(hidden)]
    #[must_use]
    pub fn normalised(&self) -> Self {
        let [of_rows, of_columns] =
            self.sums().map(|sums| Vec::from_iter(sums.iter().map(|sum| sum.sqrt().recip())));
        self.map_values(|row, column, value| value * (of_rows[row] * of_columns[column as usize]))
    }
}
