use gnn_graph::{Item, Pattern};

use crate::ratings::RatingScorer;
use crate::{Blend, DotProduct, FilterScorer, NeighbourScorer, PageRankScorer, Recommender, Reranked, Tower};

/// The kinds of recommender that a [`Model`](crate::Model) can hold and save.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scorer {
    /// Two tables and a bias.
    Dot(DotProduct),
    /// Walks on the interactions.
    PageRank(Box<PageRankScorer>),
    /// Two tables whose bias is minus half an item's squared length, so that they rank by Euclidean distance.
    Distance(DotProduct),
    /// Two tables, and a small network for each pair.
    #[doc(hidden)]
    Tower(Box<Tower>),
    /// The nearest items of those that a user has touched.
    #[doc(hidden)]
    Neighbours(Box<NeighbourScorer>),
    /// A filter on the graph of items.
    #[doc(hidden)]
    Filter(Box<FilterScorer>),
    /// A weighted sum of others.
    #[doc(hidden)]
    Blend(Box<Blend>),
    /// Predicted ratings.
    #[doc(hidden)]
    Ratings(Box<RatingScorer>),
    /// Two tables, and other scores for each user's best items.
    #[doc(hidden)]
    Reranked(Box<Reranked>),
}

impl Scorer {
    /// What gives the scores.
    pub fn recommender(&self) -> &dyn Recommender {
        match self {
            Self::Dot(tables) | Self::Distance(tables) => tables,
            Self::PageRank(walks) => &**walks,
            Self::Tower(tower) => &**tower,
            Self::Reranked(lists) => &**lists,
            Self::Neighbours(lists) => &**lists,
            Self::Filter(filter) => &**filter,
            Self::Blend(blend) => &**blend,
            Self::Ratings(ratings) => &**ratings,
        }
    }

    /// The tables behind all or some of the scores.
    pub(crate) fn tables(&self) -> Option<&DotProduct> {
        match self {
            Self::Dot(tables) | Self::Distance(tables) => Some(tables),
            Self::Tower(tower) => Some(&tower.products),
            Self::Reranked(lists) => Some(&lists.cheap),
            Self::Filter(filter) => Some(&filter.low_pass),
            Self::Ratings(ratings) => Some(&ratings.vectors),
            Self::PageRank(_) | Self::Neighbours(_) | Self::Blend(_) => None,
        }
    }

    /// A blend's parts with their weights, or else itself.
    pub(crate) fn parts(&self) -> Vec<(&Self, f32)> {
        match self {
            Self::Blend(blend) => blend.parts.iter().map(|(part, weight)| (part, *weight)).collect(),
            _ => vec![(self, 1.0)],
        }
    }

    /// The part that tells what is similar: of a blend, the weightiest that has vectors.
    pub(crate) fn leader(&self) -> &Self {
        let Self::Blend(blend) = self else { return self };
        let has_vectors = |part: &Self| part.tables().is_some_and(DotProduct::has_vectors);
        let parts = blend.parts.iter().rev();
        let best = parts.max_by(|one, other| {
            has_vectors(&one.0).cmp(&has_vectors(&other.0)).then(one.1.total_cmp(&other.1))
        });
        &best.expect("a blend has a part").0
    }

    pub(crate) fn knows(&self, item: Item) -> bool {
        match self {
            Self::PageRank(walks) => walks.knows(item),
            Self::Neighbours(lists) => lists.bias[item.index()] > f32::NEG_INFINITY,
            Self::Blend(blend) => blend.parts.iter().all(|part| part.0.knows(item)),
            _ => self.tables().is_some_and(|tables| tables.bias()[item.index()] > f32::NEG_INFINITY),
        }
    }

    /// Whether the histories that it scores from, which a file holds only once, are these.
    pub(crate) fn reads(&self, seen: &Pattern) -> bool {
        let is_seen = |offsets, items| (offsets, items) == (seen.offsets(), seen.indices());
        match self {
            Self::Neighbours(lists) => is_seen(lists.history.offsets(), lists.history.indices()),
            Self::Filter(filter) => is_seen(filter.history.offsets(), filter.history.indices()),
            Self::Blend(blend) => blend.seen == *seen && blend.parts.iter().all(|part| part.0.reads(seen)),
            _ => true,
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
