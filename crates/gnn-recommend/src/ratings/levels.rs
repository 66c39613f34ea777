use gnn_kernels::inner_product;

use crate::error::require;
use crate::{Error, Table};

/// GC-MC's decoder: the expected rating under a softmax over levels, whose logits are mixes of two bilinear forms.
#[derive(Clone, Debug, PartialEq)]
pub struct Levels {
    pub(super) users: Table,
    pub(super) items: Table,
    /// Each user's vector times the first form's matrix, and then times the second's.
    pub(super) queries: Table,
    /// For each level, its weights for the two forms.
    pub(super) mixes: Table,
    /// Each level in standard units.
    pub(super) values: Vec<f32>,
}

impl Levels {
    /// The number of bilinear forms.
    pub const FORMS: usize = 2;

    /// Fails unless the shapes fit each other.
    pub fn new([users, items, queries, mixes]: [Table; 4], values: Vec<f32>) -> Result<Self, Error> {
        let fits = users.width() == items.width()
            && (queries.rows(), queries.width()) == (users.rows(), Self::FORMS * items.width())
            && (mixes.rows(), mixes.width()) == (values.len(), Self::FORMS)
            && !values.is_empty();
        require(fits, "the tables of the levels differ in shape")?;
        Ok(Self { users, items, queries, mixes, values })
    }

    pub(super) fn rate(&self, user: usize, item: usize) -> f32 {
        let (item, (first, second)) =
            (self.items.row(item), self.queries.row(user).split_at(self.items.width()));
        let forms = [inner_product(first, item), inner_product(second, item)];
        let logits =
            self.mixes.values().chunks_exact(Self::FORMS).map(|mix| mix[0] * forms[0] + mix[1] * forms[1]);
        let (largest, mut sum, mut total) = (logits.clone().fold(f32::MIN, f32::max), 0.0, 0.0);
        for (logit, value) in logits.zip(&self.values) {
            let odds = (logit - largest).exp();
            (sum, total) = (sum + odds * value, total + odds);
        }
        sum / total
    }
}
