//! The embeddings of ALS, under which a history gets the one that one more sweep would give it.

use std::sync::Arc;

use gnn_graph::algebra::{inner_product_table, solve_positive};
use gnn_graph::{Csr, Dense, Item};
use rayon::prelude::*;

use super::{Scorer, ScorerWriter, StoredScorer};
use crate::fold_in::failed;
use crate::{DotProduct, Error, FoldIn, FoldInContext, Histories, Recommender, Table};

/// Inner products, with the settings that they were solved under.
#[derive(Clone, Debug)]
pub struct LeastSquaresScorer {
    pub(super) tables: DotProduct,
    l2: f64,
    confidence: f64,
}

impl LeastSquaresScorer {
    /// `confidence` is what a pair of weight 1 counts beside an unobserved one.
    pub fn new(tables: DotProduct, l2: f64, confidence: f64) -> Self {
        Self { tables, l2, confidence }
    }
}

impl StoredScorer for LeastSquaresScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.parameter("l2", self.l2);
        file.parameter("confidence", self.confidence);
        self.tables.write(file)
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        let items = self.tables.item_vectors();
        let table = Dense::new(items.values().to_vec(), items.width()).map_err(failed)?;
        let mut base = inner_product_table(&table, &table);
        (0..items.width()).for_each(|at| base.row_mut(at)[at] += self.l2.max(1e-6));
        Ok(Box::new(LeastSquares { items: items.clone(), base, scorer: self }))
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.tables)
    }

    fn grown(&self, items: usize) -> Option<Scorer> {
        Some(Self { tables: self.tables.grown(items), ..*self }.into())
    }
}

/// Solves (YᵀY + λI + Σ e·y·yᵀ) x = Σ (1 + e)·y, over a history's items y, where e is (confidence − 1) · weight.
struct LeastSquares {
    scorer: Arc<LeastSquaresScorer>,
    items: Table,
    /// YᵀY + λI.
    base: Dense<f64>,
}

impl LeastSquares {
    fn entries<'a>(&'a self, history: &'a Csr, user: usize) -> impl Iterator<Item = (&'a [f32], f64)> {
        history.row_entries(user).map(|(item, weight)| {
            (self.items.row(item as usize), (self.scorer.confidence - 1.0) * f64::from(weight))
        })
    }

    fn solve(&self, history: &Csr, user: usize, right: &Dense<f64>) -> Result<Dense<f64>, Error> {
        let mut left = self.base.clone();
        for (item, extra) in self.entries(history, user) {
            for (at, &factor) in item.iter().enumerate() {
                left.row_mut(at)
                    .iter_mut()
                    .zip(item)
                    .for_each(|(sum, &value)| *sum += extra * f64::from(factor * value));
            }
        }
        solve_positive(&left, right).map_err(failed)
    }
}

impl FoldIn for LeastSquares {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        let history = histories.weights();
        let of_user = |user: usize| {
            let mut right = Dense::zeros(self.items.width(), 1);
            for (item, extra) in self.entries(history, user) {
                right
                    .values_mut()
                    .iter_mut()
                    .zip(item)
                    .for_each(|(sum, &value)| *sum += (1.0 + extra) * f64::from(value));
            }
            Ok(Vec::from_iter(self.solve(history, user, &right)?.values().iter().map(|&value| value as f32)))
        };
        let rows: Vec<_> = (0..history.rows()).into_par_iter().map(of_user).collect::<Result<_, Error>>()?;
        let users = Table::new(rows.concat(), history.rows(), self.items.width())?;
        Ok(Box::new(self.scorer.tables.with_users(users)?))
    }

    /// As in Hu, Koren and Volinsky (2008), section 5.
    fn contributions(&self, history: &Csr, item: Item) -> Result<Option<Vec<f32>>, Error> {
        let target = self.items.row(item.index()).iter().map(|&value| value.into()).collect();
        let pull = self.solve(history, 0, &Dense::new(target, 1).map_err(failed)?)?;
        let part = |(own, extra): (&[f32], f64)| {
            (1.0 + extra)
                * own.iter().zip(pull.values()).map(|(&value, pull)| f64::from(value) * pull).sum::<f64>()
        };
        Ok(Some(self.entries(history, 0).map(|entry| part(entry) as f32).collect()))
    }
}
