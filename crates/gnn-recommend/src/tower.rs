//! NeuMF's score (He et al., 2017).

use gnn_graph::User;
use gnn_kernels::TowerScorer;

use crate::error::require;
use crate::{DotProduct, Error, Recommender, Scores, Table};

/// An inner product, plus a network on the sum of a user's and an item's row of two more tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Tower {
    pub(crate) products: DotProduct,
    /// For users and for items.
    pub(crate) inputs: [Table; 2],
    pub(crate) layers: Vec<Table>,
}

impl Tower {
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
}

impl Recommender for Tower {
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
        let mut network = TowerScorer::new(queries, of_users.width(), layers.collect());
        self.products.score_block_plus(users, scores, |tile| network.add_to(tile, of_items.values()));
    }
}
