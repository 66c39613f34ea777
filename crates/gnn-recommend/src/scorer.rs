use crate::{DotProduct, PageRankScorer, Recommender};

/// The kinds of recommender that a [`Model`](crate::Model) can hold and save.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scorer {
    /// Two tables and a bias.
    Dot(DotProduct),
    /// Walks on the interactions.
    PageRank(Box<PageRankScorer>),
}

impl Scorer {
    /// What gives the scores.
    pub fn recommender(&self) -> &dyn Recommender {
        match self {
            Self::Dot(tables) => tables,
            Self::PageRank(walks) => &**walks,
        }
    }
}

impl From<DotProduct> for Scorer {
    fn from(tables: DotProduct) -> Self {
        Self::Dot(tables)
    }
}

impl From<PageRankScorer> for Scorer {
    fn from(walks: PageRankScorer) -> Self {
        Self::PageRank(Box::new(walks))
    }
}
