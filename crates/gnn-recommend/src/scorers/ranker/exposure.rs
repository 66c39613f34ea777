//! How much each part recommends an item, over how much the item is really taken. One user's scores cannot show that a part lists
//! an item for everybody.

use gnn_graph::User;

use crate::scorers::blend::{on_scale, scale_of};
use crate::{Blend, Error, Table};

/// The lists that are in memory at a time.
const AT_ONCE: usize = 8192;

/// Items × parts. Each user shares out their number of items among a part's best, by the scores on the blend's scale. What an item
/// gets is divided by its number of users. At most so many `users`, at even distances, stand for all.
pub(super) fn exposure(blend: &Blend, users: usize) -> Result<Table, Error> {
    let (seen, parts) = (&blend.seen, blend.parts.len());
    let users =
        Vec::from_iter((0..seen.rows() as u32).step_by(seen.rows().div_ceil(users.max(1)).max(1)).map(User));
    let activity = |user: &User| seen.span(user.index()).len() as f32;
    let stands_for = seen.rows() as f32 / users.len() as f32;
    let mut sums = vec![0.0; seen.columns() * parts];
    for (part, recommender) in blend.recommenders().enumerate() {
        for users in users.chunks(AT_ONCE) {
            for (user, list) in users.iter().zip(blend.best_of(recommender, seen, users)) {
                let (scale, each) =
                    (scale_of(list.iter().map(|best| best.1)), activity(user) / list.len() as f32);
                for (item, score) in list {
                    sums[item.index() * parts + part] += each * on_scale(score, scale);
                }
            }
        }
    }
    for (of_item, count) in sums.chunks_exact_mut(parts).zip(seen.column_counts()) {
        of_item.iter_mut().for_each(|sum| *sum *= stands_for / count.max(1) as f32);
    }
    Table::new(sums, seen.columns(), parts)
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;
    use crate::DotProduct;

    #[test]
    fn exposure_has_its_worked_values() {
        // The part scores the items 5, 3, 2 and 1 for everybody.
        let seen = Pattern::from_pairs((3, 4), [(0, 0), (1, 1), (1, 2), (2, 2)].into_iter()).unwrap();
        let [users, items] = [3, 4].map(|rows| Table::new(vec![0.0; rows], rows, 1).unwrap());
        let part = DotProduct::new(users, items, vec![5.0, 3.0, 2.0, 1.0]).unwrap();
        let found = exposure(&Blend::new(vec![(part.into(), 1.0)], seen).unwrap(), 3).unwrap();
        // Above their last, user 0 has items 1 and 2 at 2 and 1, user 1 only item 0, and user 2 items 0 and 1 at 4 and 2.
        let wanted = [2.0 + 2.0 / 3.0, 2.0 / 3.0 + 1.0 / 3.0, 1.0 / 3.0 / 2.0, 0.0];
        assert!(
            found.values().iter().zip(wanted).all(|(one, other)| (one - other).abs() < 1e-5),
            "{found:?}"
        );
    }
}
