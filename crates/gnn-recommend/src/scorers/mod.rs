//! The kinds of recommender that a model file can hold. Each file has one kind's scoring, storage, fold-in and explanation.

mod blend;
mod dot;
mod file;
mod filter;
mod least_squares;
mod neighbours;
mod page_rank;
mod pair_mlp;
mod ranker;
mod reranked;
mod sequence;

use std::any::Any;
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

pub use blend::{Blend, Shortlist};
pub use dot::{DistanceScorer, TrendScorer};
pub(crate) use file::Scoring;
pub use file::{ReadScorer, ScorerReader, ScorerWriter};
pub use filter::{GraphFilterScorer, LowPass};
use gnn_graph::{Csr, Item, Pattern};
pub use least_squares::LeastSquaresScorer;
pub use neighbours::NeighbourScorer;
pub use page_rank::PageRankScorer;
pub use pair_mlp::PairMlp;
pub use ranker::{Candidates, Ranker, Tree, Trees};
pub(crate) use ranker::{Ranking, UserSignals};
pub use reranked::Reranked;
pub use sequence::{SequenceNetwork, SequenceScorer};

use crate::ratings::RatingScorer;
use crate::{DotProduct, Error, FoldIn, FoldInContext, Recommender};

/// What reads each kind that gnn itself writes.
const KINDS: &[(&str, ReadScorer)] = &[
    ("dot", dot::read),
    ("distance", DistanceScorer::read),
    ("pagerank", PageRankScorer::read),
    ("tower", PairMlp::read),
    ("reranked", Reranked::read),
    ("neighbours", NeighbourScorer::read),
    ("filter", GraphFilterScorer::read),
    ("blend", Blend::read),
    ("trend", TrendScorer::read),
    ("ranker", Ranker::read),
    ("sequence", SequenceScorer::read),
    ("ratings", RatingScorer::read),
];

/// A recommender that a [`Model`](crate::Model) can hold, save and serve. A kind of your own also has to be
/// [registered](Scorer::register) before its files are opened.
pub trait StoredScorer: Recommender + Debug + Any {
    /// Adds its tensors to a model file, and gives the name of its kind.
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str;

    /// Prepares to score users that it has not learnt about. By default it cannot.
    fn fold_in(self: Arc<Self>, _context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        Err(Error::Mismatch("this model cannot take a new user's history".into()))
    }

    /// The embeddings behind all or some of the scores, which also tell what is similar.
    fn tables(&self) -> Option<&DotProduct> {
        None
    }

    /// The same with these in place of its tables, if nothing else in it depends on their values or the number of items.
    fn with_tables(&self, _tables: DotProduct) -> Option<Scorer> {
        None
    }

    /// The same with room for so many items in all, if it can grow. It does not [know](Self::knows) the further ones.
    fn grown(&self, items: usize) -> Option<Scorer> {
        self.with_tables(self.tables()?.grown(items))
    }

    /// Whether the tables are compared by Euclidean distance, and not by their angle.
    fn ranks_by_distance(&self) -> bool {
        false
    }

    /// An items × items matrix that tells what is similar, in their place.
    fn neighbours(&self) -> Option<&Csr> {
        None
    }

    /// Whether an item can be listed at all.
    fn knows(&self, item: Item) -> bool {
        self.tables().is_none_or(|tables| tables.bias()[item.index()] > f32::NEG_INFINITY)
    }

    /// Whether an item of a history weighs by its number of events.
    fn counts_events(&self) -> bool {
        false
    }

    /// Whether the histories that it scores from, which a file holds only once, are these.
    fn reads(&self, _seen: &Pattern) -> bool {
        true
    }
}

/// Any [`StoredScorer`]. Clones share it, and two are equal if their files would be.
#[derive(Clone, Debug)]
pub struct Scorer(pub(crate) Arc<dyn StoredScorer>);

impl<S: StoredScorer> From<S> for Scorer {
    fn from(scorer: S) -> Self {
        Self(Arc::new(scorer))
    }
}

impl Deref for Scorer {
    type Target = dyn StoredScorer;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Scorer {
    /// What gives the scores.
    pub fn recommender(&self) -> &dyn Recommender {
        &*self.0
    }

    /// The scorer, if it is of this type.
    pub fn downcast<S: StoredScorer>(&self) -> Option<&S> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// The blend that it is, or whose candidates it orders.
    pub(crate) fn blend(&self) -> Option<&Blend> {
        self.downcast().or_else(|| self.downcast().map(|ranker: &Ranker| &ranker.blend))
    }

    /// What an index searches: a ranker's first part, or else itself.
    pub(crate) fn searched(&self) -> &Self {
        self.downcast().map_or(self, |ranker: &Ranker| &ranker.blend.parts[0].0)
    }

    /// A blend's parts with their weights, or else itself.
    pub(crate) fn parts(&self) -> Vec<(&Self, f32)> {
        match self.blend() {
            Some(blend) => blend.parts.iter().map(|(part, weight)| (part, *weight)).collect(),
            None => vec![(self, 1.0)],
        }
    }
}

fn has_pattern(history: &Csr, seen: &Pattern) -> bool {
    (history.offsets(), history.indices()) == (seen.offsets(), seen.indices())
}

/// The history of one user who has this item alone.
fn only(item: Item, items: usize) -> Csr {
    Csr::from_rows(items, [[(item.0, 1.0)].into_iter()].into_iter())
}
