//! Quality by how much history a user or an item has.

use gnn_graph::{Item, Pattern, User};
use gnn_recommend::Evaluation;
use serde::Serialize;

const GROUPS: usize = 4;

/// About a quarter of the users or test rows that could be ranked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The fewest training rows of a member.
    pub from: u32,
    /// The most.
    pub to: u32,
    /// Its members.
    pub count: usize,
    /// Their mean recall.
    pub recall: f64,
}

impl Group {
    /// By the user's and by the item's number of rows in `seen`. Items without any are a group of their own, and do not
    /// count for the users, so that the other groups are the same whether or not a model can list them.
    pub fn of(evaluation: &Evaluation, seen: &Pattern) -> [Vec<Self>; 2] {
        let popularity = seen.column_counts();
        let (new, known): (Vec<(User, Item, bool)>, Vec<_>) =
            evaluation.found().iter().partition(|row| popularity[row.1.index()] == 0);
        let of_users = known.chunk_by(|one, other| one.0 == other.0).map(|rows| {
            (
                evaluation.history_length(rows[0].0),
                rows.iter().filter(|row| row.2).count() as f64 / rows.len() as f64,
            )
        });
        let by_activity = groups(of_users.collect());
        let of_items = [new, known].map(|rows| {
            groups(rows.iter().map(|row| (popularity[row.1.index()], u8::from(row.2).into())).collect())
        });
        [by_activity, of_items.concat()]
    }
}

/// Cuts (size, recall) pairs at the quartiles of their sizes. Equal sizes stay together.
pub(crate) fn groups(mut members: Vec<(u32, f64)>) -> Vec<Group> {
    members.sort_by_key(|member| member.0);
    let group_of = |size: u32| GROUPS * members.partition_point(|member| member.0 < size) / members.len();
    let summary = |group: &[(u32, f64)]| {
        let (count, total) = (group.len(), group.iter().map(|member| member.1).sum::<f64>());
        Group { from: group[0].0, to: group[count - 1].0, count, recall: total / count as f64 }
    };
    members
        .chunk_by(|one, other| one.0 == other.0 || group_of(one.0) == group_of(other.0))
        .map(summary)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_quarters_that_keep_equal_sizes_together() {
        let found = groups(
            [9, 1, 1, 1, 5, 6, 7, 8].into_iter().zip([1.0, 0.0, 0.0, 0.75, 0.5, 1.0, 0.0, 1.0]).collect(),
        );
        let found =
            Vec::from_iter(found.iter().map(|group| (group.from, group.to, group.count, group.recall)));
        assert_eq!(found, [(1, 1, 3, 0.25), (5, 5, 1, 0.5), (6, 7, 2, 0.5), (8, 9, 2, 1.0)]);
    }
}
