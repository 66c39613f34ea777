//! What a candidate's users have in common with the user. A few close ones say more than many distant ones, and so does one item
//! that nearly always goes with the candidate. No linear model can tell that.

use std::sync::{Mutex, PoisonError};

use gnn_graph::{Item, Pattern, Seed};

use super::similarity::{LONGEST_HISTORY, thinned};

pub(super) const FEATURES: usize = 11;
/// In a history, an item weighs its number of users to this power.
const RARITY: f32 = -0.3;
/// An item's first so many users stand for all, which bounds the time for a list.
const MOST_USERS: usize = 600;
/// A user with a larger cosine has the same history, and is probably the same user.
const SAME: f32 = 0.9999;

/// The users of each item. They are numbered in a random order, so that an item's first users are a fair sample.
#[derive(Debug)]
pub(super) struct Peers {
    by_item: Pattern,
    /// One over the length of each user's weighted history.
    scales: Vec<f32>,
    /// All zero. Making one for each list would take time for every user.
    spare: Mutex<Vec<Overlaps>>,
}

/// For each user, the inner product with a history, and a bit for each item of the [`thinned`] history that they have too.
type Overlaps = Vec<(f32, u64)>;

impl Peers {
    pub fn new(seen: &Pattern) -> Self {
        let mut order = Vec::from_iter(0..seen.rows() as u32);
        // Stored trees depend on the order, and a library's shuffle may change.
        order.sort_by_cached_key(|&user| Seed::new(0).at(user.into()).value());
        let by_item = seen.select_rows(&order).expect("they are its rows").transposed();
        let squares = Vec::from_iter((0..by_item.rows() as u32).map(|item| squared_weight(&by_item, item)));
        let scale = |user: u32| {
            seen.row(user as usize).iter().map(|&item| squares[item as usize]).sum::<f32>().sqrt().recip()
        };
        Self { scales: order.into_iter().map(scale).collect(), by_item, spare: Mutex::default() }
    }

    /// Those of [`by_user`](Self::by_user), and then those of [`by_history`](Self::by_history).
    pub fn features(&self, history: &[u32], candidates: &[Item]) -> [Vec<f32>; FEATURES] {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let overlaps = spare().pop();
        let mut overlaps = overlaps.unwrap_or_else(|| vec![(0.0, 0); self.scales.len()]);
        let mut square = 0.0;
        for &item in history {
            let weight = squared_weight(&self.by_item, item);
            self.users_of(item).iter().for_each(|&user| overlaps[user as usize].0 += weight);
            square += weight;
        }
        for (bit, item) in thinned(history).enumerate() {
            self.users_of(item).iter().for_each(|&user| overlaps[user as usize].1 |= 1 << bit);
        }
        let sizes = Vec::from_iter(thinned(history).map(|item| size(&self.by_item, item)));
        let (scale, mut features) = (square.sqrt().max(1e-9).recip(), [const { Vec::new() }; FEATURES]);
        for &Item(item) in candidates {
            let values = self
                .by_user(item, scale, &overlaps)
                .into_iter()
                .chain(self.by_history(item, &sizes, &overlaps));
            features.iter_mut().zip(values).for_each(|(feature, value)| feature.push(value));
        }
        // These sums mean most beside those of the other candidates.
        for sums in &mut features[..2] {
            let mean = sums.iter().sum::<f32>() / sums.len() as f32;
            sums.iter_mut().for_each(|sum| *sum /= mean.max(1e-30));
        }
        history
            .iter()
            .flat_map(|&item| self.users_of(item))
            .for_each(|&user| overlaps[user as usize] = (0.0, 0));
        spare().push(overlaps);
        features
    }

    /// Of the cosines between the history, which has this `scale`, and those of an item's users: the sums of their squares and of
    /// their cubes, their mean, the largest, and the share that are above 0.
    fn by_user(&self, item: u32, scale: f32, overlaps: &Overlaps) -> [f32; 5] {
        let (users, mut sums, mut largest) = (self.users_of(item), [0.0; 4], 0.0_f32);
        for &user in users {
            let cosine = scale * self.scales[user as usize] * overlaps[user as usize].0;
            let cosine = if cosine < SAME { cosine } else { 0.0 };
            let terms = [f32::from(cosine > 0.0), cosine, cosine.powi(2), cosine.powi(3)];
            sums = std::array::from_fn(|power| sums[power] + terms[power]);
            largest = largest.max(cosine);
        }
        let [share, mean, squares, cubes] = sums.map(|sum| sum / users.len().max(1) as f32);
        let all = size(&self.by_item, item);
        [all * squares, all * cubes, mean, largest, share]
    }

    /// Of the users that an item shares with each item of the history, which have these `sizes`, where a user counts by their scale:
    /// the largest share of the other item's users, the largest share of its own, the largest cosine, and the sum of the cosines.
    /// Then the number of items that share any, over that of all, and over the root of its size.
    fn by_history(&self, item: u32, sizes: &[f32], overlaps: &Overlaps) -> [f32; 6] {
        let (users, own, mut shared) =
            (self.users_of(item), size(&self.by_item, item), [0.0; LONGEST_HISTORY]);
        for &user in users {
            let mut bits = overlaps[user as usize].1;
            while bits != 0 {
                shared[bits.trailing_zeros() as usize] += self.scales[user as usize];
                bits &= bits - 1;
            }
        }
        let (mut largest, mut sum, mut count) = ([0.0_f32; 3], 0.0, 0.0);
        for (&shared, &other) in shared.iter().zip(sizes).filter(|pair| *pair.0 > 0.0) {
            let shared = shared * (own.max(other) / MOST_USERS as f32).max(1.0);
            let shares = [shared / other, shared / own, shared / (own * other).sqrt()];
            largest = std::array::from_fn(|at| largest[at].max(shares[at]));
            (sum, count) = (sum + shares[2], count + 1.0);
        }
        let ([of_other, of_own, cosine], all) = (largest, sizes.len().max(1) as f32);
        [of_other, of_own, cosine, sum / all.sqrt(), count / all, count / own.sqrt()]
    }

    fn users_of(&self, item: u32) -> &[u32] {
        let users = self.by_item.row(item as usize);
        &users[..users.len().min(MOST_USERS)]
    }
}

/// An item's number of users, or 1 for none.
fn size(by_item: &Pattern, item: u32) -> f32 {
    by_item.span(item as usize).len().max(1) as f32
}

fn squared_weight(by_item: &Pattern, item: u32) -> f32 {
    size(by_item, item).powf(2.0 * RARITY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_have_their_worked_values() {
        // Items 0 to 4 have two users each, so all weigh alike. Item 2 shares user 1, who has four items, with the history.
        let pairs = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3), (2, 2), (3, 3), (3, 4), (4, 4)];
        let peers = Peers::new(&Pattern::from_pairs((5, 6), pairs.into_iter()).unwrap());
        let root = 2.0_f32.sqrt();
        let (cosine, share) = (2.0 / 8.0_f32.sqrt(), 1.0 / (2.0 * 2.0_f32.powf(RARITY)) / 2.0);
        let wanted = [3.0, 3.0, cosine / 2.0, cosine, 0.5, share, share, share, root * share, 1.0, root];
        for (found, wanted) in peers.features(&[0, 1], &[2, 4, 5].map(Item)).iter().zip(wanted) {
            assert!((found[0] - wanted).abs() < 1e-5 && found[1..] == [0.0; 2], "{found:?} against {wanted}");
        }
        // User 0 has that very history, and does not count for its items.
        assert!((peers.features(&[0, 1], &[Item(0)])[3][0] - cosine).abs() < 1e-5);
        assert_eq!(peers.features(&[], &[Item(2)]), [[0.0]; FEATURES].map(Vec::from));
    }
}
