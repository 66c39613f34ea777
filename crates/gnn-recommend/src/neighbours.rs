//! Scores from each item's nearest items.

use gnn_graph::kernels::Tile;
use gnn_graph::{Csr, User};

use crate::error::require;
use crate::{Error, Recommender, Scores};

/// Each of an item's users adds this, so that popular items fill a list that the neighbours leave short.
const TIE_BREAK: f32 = 1e-15;
/// A block with more scores than this for each term is summed tile by tile.
const SPARSE: usize = 8;

/// Scores an item by the sum of its weights for the items that a user has touched.
#[derive(Clone, Debug, PartialEq)]
pub struct NeighbourScorer {
    pub(crate) history: Csr,
    pub(crate) weights: Csr,
    pub(crate) bias: Vec<f32>,
}

impl NeighbourScorer {
    /// `history` is users × items. `weights` has a row for each touched item, and a column for each scored one.
    pub fn new(history: Csr, weights: Csr) -> Result<Self, Error> {
        require(
            [weights.rows(), weights.columns()] == [history.columns(); 2],
            "the neighbours are not those of the items",
        )?;
        let bias = |count: u32| if count == 0 { f32::NEG_INFINITY } else { TIE_BREAK * count as f32 };
        Ok(Self { bias: history.column_counts().into_iter().map(bias).collect(), history, weights })
    }

    /// The scores of users with these histories.
    pub(crate) fn score_histories(&self, history: &Csr, users: &[User], scores: &mut Scores) {
        let touched = users.iter().flat_map(|user| history.row(user.index()));
        let terms: usize = touched.map(|&item| self.weights.span(item as usize).len()).sum();
        if terms * SPARSE < self.items() * users.len() {
            self.sum_by_tile(history, users, scores);
        } else {
            self.sum_by_user(history, users, scores);
        }
    }

    /// Hands each term to its tile, so that the items out of reach cost only their bias. The sums have the same bits.
    fn sum_by_tile(&self, history: &Csr, users: &[User], scores: &mut Scores) {
        let mut terms = vec![Vec::new(); self.items().div_ceil(Tile::ITEMS)];
        for (lane, user) in users.iter().enumerate() {
            for (touched, strength) in history.row_entries(user.index()) {
                for (item, weight) in self.weights.row_entries(touched as usize) {
                    let place = item as usize % Tile::ITEMS * users.len() + lane;
                    terms[item as usize / Tile::ITEMS].push((place as u32, strength * weight));
                }
            }
        }
        let mut sums = vec![0.0; Tile::ITEMS * users.len()];
        for (bias, terms) in self.bias.chunks(Tile::ITEMS).zip(terms) {
            sums.chunks_exact_mut(users.len()).zip(bias).for_each(|(sums, &bias)| sums.fill(bias));
            terms.into_iter().for_each(|(place, term)| sums[place as usize] += term);
            scores.push(&sums[..bias.len() * users.len()]);
        }
    }

    fn sum_by_user(&self, history: &Csr, users: &[User], scores: &mut Scores) {
        // One user's sums fit the cache, and a block's do not. So they are interleaved only afterwards.
        let items = self.items();
        let mut by_user = Vec::with_capacity(items * users.len());
        for (lane, user) in users.iter().enumerate() {
            by_user.extend_from_slice(&self.bias);
            let sums = &mut by_user[lane * items..];
            for (touched, strength) in history.row_entries(user.index()) {
                for (item, weight) in self.weights.row_entries(touched as usize) {
                    sums[item as usize] += strength * weight;
                }
            }
        }
        let mut by_item = vec![0.0; Tile::ITEMS * users.len()];
        for first in (0..items).step_by(Tile::ITEMS) {
            let count = Tile::ITEMS.min(items - first);
            for (lane, sums) in by_user.chunks_exact(items).enumerate() {
                for (of_item, &sum) in by_item.chunks_exact_mut(users.len()).zip(&sums[first..first + count])
                {
                    of_item[lane] = sum;
                }
            }
            scores.push(&by_item[..count * users.len()]);
        }
    }
}

impl Recommender for NeighbourScorer {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_histories(&self.history, users, scores);
    }
}
