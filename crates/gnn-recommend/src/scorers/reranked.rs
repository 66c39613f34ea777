//! The lists of a network that is too slow to score every item.

use std::sync::Arc;

use gnn_graph::{Csr, Item, User};

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{DotProduct, Error, FoldIn, FoldInContext, Recommender, Scores};

const TENSORS: [&str; 3] = ["offsets", "candidates", "scores"];

/// A cheap model, and for each user some candidates whose scores a network has replaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Reranked {
    cheap: DotProduct,
    candidates: Csr,
}

impl Reranked {
    /// `candidates` has a row for each user and a column for each item.
    pub fn new(cheap: DotProduct, candidates: Csr) -> Result<Self, Error> {
        let fits = (candidates.rows(), candidates.columns()) == (cheap.users(), cheap.items());
        require(fits, "the candidates are not those of these users and items")?;
        Ok(Self { cheap, candidates })
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        Ok(Self::new(file.tables()?, file.sparse(TENSORS, file.seen().rows())?)?.into())
    }
}

impl Recommender for Reranked {
    fn users(&self) -> usize {
        self.cheap.users()
    }

    fn items(&self) -> usize {
        self.cheap.items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        let of_lane = |(lane, user): (usize, &User)| {
            self.candidates.row_entries(user.index()).map(move |(item, score)| (item as usize, lane, score))
        };
        let mut replaced = Vec::from_iter(users.iter().enumerate().flat_map(of_lane));
        replaced.sort_unstable_by_key(|&(item, ..)| item);
        let mut replaced = replaced.into_iter().peekable();
        self.cheap.score_block_plus(users, scores, |tile| {
            let end = tile.first_item + tile.scores.len() / tile.lanes;
            while let Some((item, lane, score)) = replaced.next_if(|&(item, ..)| item < end) {
                tile.scores[(item - tile.first_item) * tile.lanes + lane] = score;
            }
        });
    }

    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        let own =
            |item: &Item| self.candidates.position(user.0, item.0).map(|at| self.candidates.values()[at]);
        items
            .iter()
            .zip(self.cheap.score_items(user, items))
            .map(|(item, cheap)| own(item).unwrap_or(cheap))
            .collect()
    }
}

impl StoredScorer for Reranked {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.cheap);
        file.sparse(TENSORS, &self.candidates);
        "reranked"
    }

    /// New users get the cheap model's lists.
    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        super::dot::fold_in(&self.cheap, context)
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.cheap)
    }
}
