//! NeuMF's score (He et al., 2017).

use std::sync::Arc;

use gnn_graph::User;
use gnn_kernels::PairMlpKernel;

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{DotProduct, Error, FoldIn, FoldInContext, Recommender, Scores, Table};

/// An inner product, plus a network on the sum of a user's and an item's row of two more tables.
#[derive(Clone, Debug, PartialEq)]
pub struct PairMlp {
    products: DotProduct,
    /// For users and for items.
    inputs: [Table; 2],
    layers: Vec<Table>,
}

impl PairMlp {
    /// Each layer follows a ReLU, and has a row of weights for each input and a last row of biases.
    pub fn new(products: DotProduct, inputs: [Table; 2], layers: Vec<Table>) -> Result<Self, Error> {
        let [users, items] = &inputs;
        let follows =
            |width: usize, layer: &Table| (width > 0 && layer.rows() == width + 1).then(|| layer.width());
        let fits = (users.rows(), items.rows(), users.width())
            == (products.users(), products.items(), items.width());
        let ends_in_one = layers.iter().try_fold(users.width(), follows) == Some(1);
        require(fits && ends_in_one, "the network's tables do not fit each other")?;
        Ok(Self { products, inputs, layers })
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let layers = file.archive.tables(&file.name("layers."))?.into_values().collect();
        Ok(Self::new(file.tables()?, [file.table("user_inputs")?, file.table("item_inputs")?], layers)?
            .into())
    }
}

impl Recommender for PairMlp {
    fn users(&self) -> usize {
        self.products.users()
    }

    fn items(&self) -> usize {
        self.products.items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        let ([of_users, of_items], layers) =
            (&self.inputs, self.layers.iter().map(|layer| (layer.width(), layer.values())));
        let queries = users.iter().map(|user| of_users.row(user.index()));
        let mut network = PairMlpKernel::new(queries, of_users.width(), layers.collect());
        self.products.score_block_plus(users, scores, |tile| network.add_to(tile, of_items.values()));
    }
}

impl StoredScorer for PairMlp {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.products);
        file.table("user_inputs", &self.inputs[0]);
        file.table("item_inputs", &self.inputs[1]);
        (0..).zip(&self.layers).for_each(|(at, layer)| file.table(&format!("layers.{at:02}"), layer));
        "tower"
    }

    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        let (own, items) = (self.clone(), vec![self.products.item_vectors().clone(), self.inputs[1].clone()]);
        context.project(&[self.products.user_vectors(), &self.inputs[0]], items, move |users| {
            let inputs = [users[1].clone(), own.inputs[1].clone()];
            Ok(Box::new(Self::new(own.products.with_users(users[0].clone())?, inputs, own.layers.clone())?))
        })
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.products)
    }
}
