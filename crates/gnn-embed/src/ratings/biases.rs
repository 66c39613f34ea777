use gnn_kernels::map_blocks;
use gnn_recommend::ratings::{Factors, Ratings};

/// Each block of users has sums of its own for all items, and needs so many ratings for each to be worth them.
const RATINGS_PER_SUM: usize = 8;
const FEWEST_RATINGS: usize = 1 << 16;

/// The mean, plus a bias for the user and one for the item, by alternating least squares.
#[derive(Clone, Copy, Debug)]
pub struct Biases {
    /// A user's bias shrinks as if it had this many more ratings that showed none.
    pub user_l2: f64,
    /// The same for an item.
    pub item_l2: f64,
    /// How often both sides are solved for.
    pub sweeps: usize,
}

impl Default for Biases {
    fn default() -> Self {
        Self { user_l2: 5.0, item_l2: 3.0, sweeps: 10 }
    }
}

impl Biases {
    /// A user or item without ratings gets 0.
    pub fn fit(&self, ratings: &Ratings) -> Factors {
        let (pattern, counts) = (ratings.pattern, ratings.pattern.column_counts());
        let blocks = pattern.entries() / FEWEST_RATINGS.max(RATINGS_PER_SUM * pattern.columns());
        let shrunk = |sum: f64, count: usize, l2: f64| sum / (count.max(1) as f64 + l2);
        // The biases that `of_user` gives, and what they leave of each item's ratings.
        let pass = |of_user: &(dyn Fn(usize) -> f64 + Sync)| {
            let of_block = |users: std::ops::Range<usize>| {
                let (biases, mut left) =
                    (Vec::from_iter(users.clone().map(of_user)), vec![0.0; pattern.columns()]);
                for (user, bias) in users.zip(&biases) {
                    for (entry, &item) in pattern.span(user).zip(pattern.row(user)) {
                        left[item as usize] += f64::from(ratings.standard(entry)) - bias;
                    }
                }
                (biases, left)
            };
            map_blocks(0..pattern.rows(), pattern.rows().div_ceil(blocks.max(1)).max(1), of_block)
        };
        let (mut users, mut items) = (pass(&|_| 0.0), vec![0.0; pattern.columns()]);
        for _ in 0..self.sweeps {
            for (item, bias) in items.iter_mut().enumerate() {
                *bias = shrunk(
                    users.iter().map(|block| block.1[item]).sum(),
                    counts[item] as usize,
                    self.item_l2,
                );
            }
            users = pass(&|user| {
                let rated = pattern.span(user).zip(pattern.row(user));
                let left =
                    rated.map(|(entry, &item)| f64::from(ratings.standard(entry)) - items[item as usize]);
                shrunk(left.sum(), pattern.row(user).len(), self.user_l2)
            });
        }
        let users = users.into_iter().flat_map(|block| block.0).collect();
        let narrow = |biases: Vec<f64>| biases.into_iter().map(|bias| bias as f32).collect();
        Factors::of_biases(narrow(users), narrow(items))
    }
}
