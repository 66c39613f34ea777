//! Scores that are inner products of embeddings.

use std::sync::Arc;

use gnn_graph::{Item, User};

use super::{LeastSquaresScorer, Scorer, ScorerReader, ScorerWriter, SequenceScorer, StoredScorer};
use crate::{DotProduct, Error, FoldIn, FoldInContext, Histories, Recommender, Scores, Table};

pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
    Ok(match file.parameter("l2").zip(file.parameter("confidence")) {
        Some((l2, confidence)) => LeastSquaresScorer::new(file.tables()?, l2, confidence).into(),
        None => file.tables()?.into(),
    })
}

impl StoredScorer for DotProduct {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(self);
        "dot"
    }

    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        fold_in(&self, context)
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(self)
    }

    fn with_tables(&self, tables: DotProduct) -> Option<Scorer> {
        Some(tables.into())
    }
}

/// A history gets an embedding by a linear map, or just the biases if there are no embeddings.
pub(super) fn fold_in(tables: &DotProduct, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
    let own = tables.clone();
    if !tables.has_vectors() {
        return Ok(Box::new(BiasesAlone(own)));
    }
    context.project(&[tables.user_vectors()], vec![tables.item_vectors().clone()], move |users| {
        Ok(Box::new(own.with_users(users[0].clone())?))
    })
}

struct BiasesAlone(DotProduct);

impl FoldIn for BiasesAlone {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        Ok(Box::new(self.0.with_users(Table::new([], histories.weights().rows(), 0)?)?))
    }
}

/// Embeddings whose bias is minus half an item's squared length, so that they rank by Euclidean distance.
#[derive(Clone, Debug)]
pub struct DistanceScorer(pub DotProduct);

impl DistanceScorer {
    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        Ok(Self(file.tables()?).into())
    }
}

impl StoredScorer for DistanceScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.0);
        "distance"
    }

    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        fold_in(&self.0, context)
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.0)
    }

    fn ranks_by_distance(&self) -> bool {
        true
    }
}

/// The items' recent popularity, as biases alone. A model with such a part also gives it to users without a history.
#[derive(Clone, Debug)]
pub struct TrendScorer(pub DotProduct);

impl TrendScorer {
    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        Ok(Self(file.tables()?).into())
    }
}

impl StoredScorer for TrendScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.0);
        "trend"
    }

    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        fold_in(&self.0, context)
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.0)
    }

    fn with_tables(&self, tables: DotProduct) -> Option<Scorer> {
        Some(Self(tables).into())
    }
}

/// Lets a type rank exactly as the [`DotProduct`] in one of its fields does.
macro_rules! ranks_as {
    ($scorer:ty, $field:tt) => {
        impl Recommender for $scorer {
            fn users(&self) -> usize {
                self.$field.users()
            }

            fn items(&self) -> usize {
                self.$field.items()
            }

            fn score_block(&self, users: &[User], scores: &mut Scores) {
                self.$field.score_block(users, scores);
            }

            fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
                self.$field.score_items(user, items)
            }

            fn as_dot_product(&self) -> Option<&DotProduct> {
                Some(&self.$field)
            }
        }
    };
}

ranks_as!(DistanceScorer, 0);
ranks_as!(TrendScorer, 0);
ranks_as!(LeastSquaresScorer, tables);
ranks_as!(SequenceScorer, tables);
