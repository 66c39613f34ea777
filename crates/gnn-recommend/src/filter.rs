//! Scores that are a user's history after a filter on the graph of items.

use gnn_graph::{Csr, User};
use gnn_kernels::{Lanes, PANEL, panel_product};

use crate::error::require;
use crate::{DotProduct, Error, Recommender, Scores};

/// For a history r, r D^−β (Σ cₖ Tₖ(I − 2P)) D^β plus an inner product. D holds the items' degrees, and P = R̃ᵀR̃, for the
/// normalised histories R̃, is never formed: each degree of the polynomial costs a user two passes over them.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterScorer {
    pub(crate) history: Csr,
    pub(crate) coefficients: Vec<f32>,
    pub(crate) exponent: f32,
    pub(crate) low_pass: DotProduct,
    /// R̃ and its transpose.
    normalised: [Csr; 2],
    /// The diagonal of D^β.
    lifts: Vec<f32>,
}

impl FilterScorer {
    /// `history` is users × items, with weights above 0. `exponent` is β.
    pub fn new(
        history: Csr,
        coefficients: Vec<f32>,
        exponent: f32,
        low_pass: DotProduct,
    ) -> Result<Self, Error> {
        let fits = (history.rows(), history.columns()) == (low_pass.users(), low_pass.items());
        require(fits && !coefficients.is_empty(), "the filter does not fit the interactions")?;
        let lift = |&degree: &f32| if degree > 0.0 { degree.powf(exponent) } else { 1.0 };
        let (by_user, lifts) = (history.normalised(), history.sums()[1].iter().map(lift).collect());
        let by_item = by_user.transposed();
        Ok(Self { history, coefficients, exponent, low_pass, normalised: [by_user, by_item], lifts })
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
    pub(crate) fn score_histories(
        &self,
        history: &Csr,
        low_pass: &DotProduct,
        users: &[User],
        scores: &mut Scores,
    ) {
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

impl Recommender for FilterScorer {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_histories(&self.history, &self.low_pass, users, scores);
    }
}
