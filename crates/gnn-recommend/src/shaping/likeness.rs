//! How alike two items are, for any kind of model.

use gnn_graph::{Item, Pattern};
use gnn_kernels::inner_product;

use crate::{Model, Table};

/// The cosine of two items' vectors or, for a model without any, of their sets of users.
pub(super) enum Likeness<'a> {
    Vectors(&'a Table),
    Users(&'a Pattern),
}

impl<'a> Likeness<'a> {
    pub fn of(model: &'a Model) -> Self {
        match model.dominant_part().tables().filter(|tables| tables.has_vectors()) {
            Some(tables) => Self::Vectors(tables.item_vectors()),
            None => Self::Users(model.users_of_items()),
        }
    }

    /// That of any item to this one.
    pub fn to(&self, item: Item) -> Box<dyn Fn(Item) -> f32 + 'a> {
        let cosine = |product: f32, squares: f32| product / squares.sqrt().max(f32::MIN_POSITIVE);
        match *self {
            Self::Vectors(vectors) => {
                let own = vectors.row(item.index());
                let square = inner_product(own, own);
                Box::new(move |other| {
                    let other = vectors.row(other.index());
                    cosine(inner_product(own, other), square * inner_product(other, other))
                })
            }
            Self::Users(users) => {
                let (own, mut is_own) = (users.row(item.index()), vec![false; users.columns()]);
                own.iter().for_each(|&user| is_own[user as usize] = true);
                Box::new(move |other| {
                    let other = users.row(other.index());
                    let shared = other.iter().filter(|&&user| is_own[user as usize]).count();
                    cosine(shared as f32, own.len() as f32 * other.len() as f32)
                })
            }
        }
    }

    /// One minus the mean over all pairs of a list; 0 without a pair.
    pub fn diversity(&self, items: &[Item]) -> f64 {
        let distances = |at: usize| {
            let like = self.to(items[at]);
            items[..at].iter().map(|&other| 1.0 - f64::from(like(other))).sum::<f64>()
        };
        let pairs = items.len() * items.len().saturating_sub(1) / 2;
        (1..items.len()).map(distances).fold(0.0, |sum, part| sum + part) / pairs.max(1) as f64
    }
}
