//! A sum of oblivious decision trees.

use gnn_kernels::with_best_instructions;

use crate::error::require;
use crate::{Error, ScorerReader, ScorerWriter};

/// Trees that ask the same question at every node of a level. The answers are then the bits of a leaf's number, which needs no
/// branches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trees(pub Vec<Tree>);

/// One of [`Trees`].
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// Each level's feature and threshold. A larger value sets that level's bit, from the lowest up.
    pub splits: [(usize, f32); Self::DEPTH],
    /// What each leaf adds to the score.
    pub leaves: [f32; Self::LEAVES],
}

impl Tree {
    /// The number of levels.
    pub const DEPTH: usize = 5;
    /// The number of leaves.
    pub const LEAVES: usize = 1 << Self::DEPTH;
}

impl Trees {
    /// The score of each row. `columns` has each feature's values for all rows.
    pub fn predict(&self, columns: &[Vec<f32>]) -> Vec<f32> {
        let rows = columns.first().map_or(0, Vec::len);
        let (mut scores, mut leaves) = (vec![0.0; rows], vec![0_u32; rows]);
        with_best_instructions(
            #[inline(always)]
            || {
                for tree in &self.0 {
                    leaves.fill(0);
                    for (level, &(feature, threshold)) in tree.splits.iter().enumerate() {
                        for (leaf, &value) in leaves.iter_mut().zip(&columns[feature]) {
                            *leaf |= u32::from(value > threshold) << level;
                        }
                    }
                    for (score, &leaf) in scores.iter_mut().zip(&leaves) {
                        *score += tree.leaves[leaf as usize % Tree::LEAVES];
                    }
                }
            },
        );
        scores
    }

    pub(super) fn reads_only(&self, features: usize) -> bool {
        self.0.iter().flat_map(|tree| tree.splits).all(|split| split.0 < features)
    }

    pub(super) fn write(&self, file: &mut ScorerWriter) {
        let splits = self.0.iter().flat_map(|tree| tree.splits);
        file.list("trees.features", Vec::from_iter(splits.clone().map(|split| split.0 as f32)));
        file.list("trees.thresholds", Vec::from_iter(splits.map(|split| split.1)));
        file.list("trees.leaves", Vec::from_iter(self.0.iter().flat_map(|tree| tree.leaves)));
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Self, Error> {
        let features = file.list("trees.features")?;
        let thresholds = file.list("trees.thresholds")?;
        let leaves = file.list("trees.leaves")?;
        let count = leaves.len() / Tree::LEAVES;
        require([features.len(), thresholds.len()] == [count * Tree::DEPTH; 2], "a tree is incomplete")?;
        let split = |at: usize| (features[at] as usize, thresholds[at]);
        let tree = |tree: usize| Tree {
            splits: std::array::from_fn(|level| split(tree * Tree::DEPTH + level)),
            leaves: std::array::from_fn(|leaf| leaves[tree * Tree::LEAVES + leaf]),
        };
        Ok(Self((0..count).map(tree).collect()))
    }
}
