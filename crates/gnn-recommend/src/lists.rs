//! A model's lists for its own users, or for new ones.

use gnn_data::{Interactions, union};
use gnn_graph::{Pattern, User};

use crate::error::require;
use crate::lazy_cache::LazyCache;
use crate::ranking::best_items;
use crate::{DotProduct, Error, Filter, List, Model, Recommender, Table, TrendScorer, top_k};

impl Model {
    /// The lists of a recommender whose users have these `rows`. `touched` keeps their liked and disliked pairs together. An index searches
    /// the second recommender.
    pub(crate) fn lists(
        &self,
        [recommender, searched]: [&dyn Recommender; 2],
        (rows, touched): (&Interactions, &LazyCache<Pattern>),
        users: &[User],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        let liked = rows.pattern();
        require(users.iter().all(|user| user.index() < liked.rows()), "a user index is past the last user")?;
        let hiding = rows.disliked().map(|_| filter.clone().include_seen(false));
        let hidden = match rows.disliked() {
            None => liked,
            Some(disliked) if filter.include_seen => disliked,
            Some(disliked) => touched.get_or_make(|| union(liked, disliked)),
        };
        let filter = hiding.as_ref().unwrap_or(filter);

        let has_scores = |user: &User| !liked.row(user.index()).is_empty() || self.rater().is_some();
        let (known, others): (Vec<User>, Vec<User>) = users.iter().copied().partition(has_scores);
        let own = match self.index.as_ref().filter(|_| filter.approximate).zip(searched.as_dot_product()) {
            Some((index, tables)) => index.top_k(self, tables, hidden, &known, k, filter)?,
            None => top_k(recommender, hidden, &known, k, filter)?,
        };
        if others.is_empty() {
            return Ok(own);
        }
        let popular = self.popular()?.with_users(Table::new([], liked.rows(), 0)?)?;
        let (mut own, mut popular) =
            (own.into_iter(), top_k(&popular, hidden, &others, k, filter)?.into_iter());
        Ok(users
            .iter()
            .filter_map(|user| if has_scores(user) { own.next() } else { popular.next() })
            .collect())
    }

    /// The list of a user of whom nothing is known.
    pub(crate) fn popular_items(&self, k: usize, filter: &Filter) -> Result<List, Error> {
        let popular = self.popular()?.with_users(Table::new([], 1, 0)?)?;
        Ok(best_items(&popular, None, &[User(0)], k, &filter.excluded(self.items.len())).concat())
    }

    /// The scores of the model `popular`, with the rows weighted as this model's are, unless it follows a trend. Items that it knows
    /// only by their content come last, by their biases.
    pub(crate) fn popular(&self) -> Result<&DotProduct, Error> {
        if let Some(popular) = self.popular.get() {
            return Ok(popular);
        }
        let mut totals = match self.scorer.parts().into_iter().find_map(|part| part.0.downcast()) {
            Some(TrendScorer(trend)) => trend.bias().to_vec(),
            None => self.item_totals(),
        };
        if let Some(tables) = self.content.as_ref().and_then(|_| self.dominant_part().tables()) {
            let untouched = totals.iter_mut().zip(tables.bias()).filter(|item| *item.0 <= 0.0);
            untouched.for_each(|(total, bias)| *total = -(-bias).exp());
        }
        Ok(self.popular.keep(DotProduct::of_totals(0, &totals)?))
    }
}
