//! Scores from each item's nearest items.

use gnn_graph::{Csr, User};
use gnn_kernels::{Tile, TopK};

use crate::error::require;
use crate::kept::Kept;
use crate::reach::Neighbourhood;
use crate::{Error, Recommender, Scores};

/// Each of an item's users adds this, so that popular items fill a list that the neighbours leave short.
const TIE_BREAK: f32 = 1e-15;

/// Scores an item by the sum of its weights for the items that a user has touched.
#[derive(Clone, Debug, PartialEq)]
pub struct NeighbourScorer {
    pub(crate) history: Csr,
    pub(crate) weights: Csr,
    pub(crate) bias: Vec<f32>,
    by_bias: Kept<Vec<(u32, f32)>>,
}

impl NeighbourScorer {
    /// `history` is users × items. `weights` has a row for each touched item, and a column for each scored one.
    pub fn new(history: Csr, weights: Csr) -> Result<Self, Error> {
        require(
            [weights.rows(), weights.columns()] == [history.columns(); 2],
            "the neighbours are not those of the items",
        )?;
        let bias = |count: u32| if count == 0 { f32::NEG_INFINITY } else { TIE_BREAK * count as f32 };
        let bias = history.column_counts().into_iter().map(bias).collect();
        Ok(Self { bias, history, weights, by_bias: Kept::default() })
    }

    /// The items with their biases, in the order of a list.
    pub(crate) fn by_bias(&self) -> &[(u32, f32)] {
        self.by_bias.get().unwrap_or_else(|| {
            let mut items = Vec::from_iter((0..).zip(self.bias.iter().copied()));
            items.sort_unstable_by(TopK::best_first);
            self.by_bias.keep(items)
        })
    }

    /// The scores of users with these histories.
    pub(crate) fn score_histories(&self, history: &Csr, users: &[User], scores: &mut Scores) {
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

    fn as_neighbourhood(&self) -> Option<Neighbourhood<'_>> {
        Some((self, &self.history))
    }
}
