//! Scores that are a user's history after a filter on the graph of items.

use std::sync::Arc;

use gnn_graph::{Csr, Item, Pattern, User};
use gnn_kernels::{Lanes, PANEL, inner_product, panel_product};

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer, has_pattern};
use crate::error::require;
use crate::{DotProduct, Error, FoldIn, FoldInContext, Histories, Recommender, Scores, Table};

/// For a history r, r D^−β (Σ cₖ Tₖ(I − 2P)) D^β plus an inner product. D holds the items' degrees, and P = R̃ᵀR̃, for the
/// normalised histories R̃, is never formed: each degree of the polynomial costs a user two passes over them.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphFilterScorer {
    history: Csr,
    coefficients: Vec<f32>,
    exponent: f32,
    low_pass: LowPass,
    /// R̃ and its transpose.
    normalised: [Csr; 2],
    /// The diagonal of D^β.
    lifts: Vec<f32>,
}

/// For a history r, α · r D^−γ V Vᵀ D^γ.
#[derive(Clone, Debug, PartialEq)]
pub struct LowPass {
    /// An item's embedding is its row of D^γ V.
    pub tables: DotProduct,
    /// α.
    pub alpha: f32,
    /// γ.
    pub exponent: f32,
}

impl GraphFilterScorer {
    /// `history` is users × items, with weights above 0. `exponent` is β.
    pub fn new(
        history: Csr,
        coefficients: Vec<f32>,
        exponent: f32,
        low_pass: LowPass,
    ) -> Result<Self, Error> {
        let fits = (history.rows(), history.columns()) == (low_pass.tables.users(), low_pass.tables.items());
        require(fits && !coefficients.is_empty(), "the filter does not fit the interactions")?;
        let lift = |&degree: &f32| if degree > 0.0 { degree.powf(exponent) } else { 1.0 };
        let (by_user, lifts) = (history.normalised(), history.sums()[1].iter().map(lift).collect());
        let by_item = by_user.transposed();
        Ok(Self { history, coefficients, exponent, low_pass, normalised: [by_user, by_item], lifts })
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let exponent = file.number("exponent")?;
        let low_pass = LowPass {
            tables: file.tables()?,
            alpha: file.parameter("alpha").unwrap_or(0.0) as f32,
            exponent: file.parameter("low_pass_exponent").map_or(exponent, |own| own as f32),
        };
        Ok(Self::new(file.history()?, file.list("coefficients")?, exponent, low_pass)?.into())
    }

    /// The polynomial's part before the last factor, by Clenshaw's recurrence, into the zeros of `out`. The other two panels
    /// are scratch space.
    fn filter(
        &self,
        history: &Csr,
        users: &[User],
        out: &mut [Lanes<f32>],
        later: &mut [Lanes<f32>],
        at_users: &mut [Lanes<f32>],
    ) {
        let [by_user, by_item] = &self.normalised;
        let (forth, back) = (by_user.values(), by_item.values());
        later.fill(Lanes::default());
        // The two change places once for each degree, and the result must end in `out`.
        let (mut current, mut later) =
            if self.coefficients.len() % 2 == 1 { (out, later) } else { (later, out) };
        for (order, coefficient) in self.coefficients.iter().enumerate().rev() {
            if order + 1 < self.coefficients.len() {
                let factor = if order == 0 { 1.0 } else { 2.0 };
                panel_product(by_user, current, at_users, |_, entry, _| forth[entry], |_, sum, _| sum);
                panel_product(
                    by_item,
                    at_users,
                    later,
                    |_, entry, _| back[entry],
                    #[inline(always)]
                    |item, sum, later| (current[item] - sum * 2.0) * factor - later,
                );
                std::mem::swap(&mut later, &mut current);
            }
            for (lane, user) in users.iter().enumerate() {
                for (item, weight) in history.row_entries(user.index()) {
                    current[item as usize].0[lane] += coefficient * weight / self.lifts[item as usize];
                }
            }
        }
    }

    /// The scores of users with these histories.
    fn score_histories(&self, history: &Csr, low_pass: &DotProduct, users: &[User], scores: &mut Scores) {
        // One allocation is large enough for huge pages where a single panel is not.
        let mut space = Lanes::panel(self.users() + (1 + users.len().div_ceil(PANEL)) * self.items());
        let (at_users, space) = space.split_at_mut(self.users());
        let (later, panels) = space.split_at_mut(self.items());
        let mut panels = Vec::from_iter(panels.chunks_exact_mut(self.items().max(1)));
        users
            .chunks(PANEL)
            .zip(&mut panels)
            .for_each(|(users, out)| self.filter(history, users, out, later, at_users));
        low_pass.score_block_plus(users, scores, |tile| {
            for (item, scores) in (tile.first_item..).zip(tile.scores.chunks_exact_mut(tile.lanes)) {
                for (scores, panel) in scores.as_chunks_mut::<PANEL>().0.iter_mut().zip(&panels) {
                    *scores = (Lanes(*scores) + panel[item] * self.lifts[item]).0;
                }
            }
        });
    }
}

impl Recommender for GraphFilterScorer {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_histories(&self.history, &self.low_pass.tables, users, scores);
    }
}

impl StoredScorer for GraphFilterScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.low_pass.tables);
        file.parameter("alpha", self.low_pass.alpha.into());
        file.parameter("low_pass_exponent", self.low_pass.exponent.into());
        file.history(&self.history);
        file.list("coefficients", &self.coefficients[..]);
        file.list("exponent", vec![self.exponent]);
        "filter"
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        let ([_, degrees], LowPass { alpha, exponent, .. }) = (self.history.sums(), &self.low_pass);
        let factors = degrees.iter().map(|degree| alpha * degree.max(1e-9).powf(-2.0 * exponent)).collect();
        Ok(Box::new(FilterFoldIn { scorer: self, degrees, factors }))
    }

    fn grown(&self, items: usize) -> Option<Scorer> {
        let low_pass = LowPass { tables: self.low_pass.tables.grown(items), ..self.low_pass };
        let history = self.history.grown((self.users(), items));
        Some(Self::new(history, self.coefficients.clone(), self.exponent, low_pass).ok()?.into())
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.low_pass.tables)
    }

    fn reads(&self, seen: &Pattern) -> bool {
        has_pattern(&self.history, seen)
    }
}

struct FilterFoldIn {
    scorer: Arc<GraphFilterScorer>,
    degrees: Vec<f32>,
    /// What each item's embedding is multiplied by in a user's.
    factors: Vec<f32>,
}

impl FoldIn for FilterFoldIn {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        let (history, tables) = (histories.into_weights(), &self.scorer.low_pass.tables);
        let lowered = history.map_values(|_, item, weight| weight * self.factors[item as usize]);
        let items = tables.item_vectors();
        let users =
            Table::new(lowered.multiply(items.values(), items.width())?, history.rows(), items.width())?;
        Ok(Box::new(ForHistories { scorer: &self.scorer, history, low_pass: tables.with_users(users)? }))
    }

    /// The filter is symmetric up to the degrees, so one pass back from the item gives every part.
    fn contributions(&self, history: &Csr, item: Item) -> Result<Option<Vec<f32>>, Error> {
        let (scorer, items) = (&*self.scorer, history.columns());
        let low_pass = DotProduct::new(Table::new([], 1, 0)?, Table::new([], items, 0)?, vec![0.0; items])?;
        let own = Vec::from_iter(history.row(0).iter().copied().map(Item));
        let back =
            ForHistories { scorer, history: super::only(item, items), low_pass }.score_items(User(0), &own);
        let vectors = scorer.low_pass.tables.item_vectors();
        let part = |((own, weight), back): ((u32, f32), f32)| {
            let own = own as usize;
            let lift = (self.degrees[item.index()] / self.degrees[own].max(1e-9)).powf(2.0 * scorer.exponent);
            weight
                * (lift * back
                    + self.factors[own] * inner_product(vectors.row(own), vectors.row(item.index())))
        };
        Ok(Some(history.row_entries(0).zip(back).map(part).collect()))
    }
}

/// The scorer for users with other histories.
struct ForHistories<'a> {
    scorer: &'a GraphFilterScorer,
    history: Csr,
    low_pass: DotProduct,
}

impl Recommender for ForHistories<'_> {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.scorer.score_histories(&self.history, &self.low_pass, users, scores);
    }
}
