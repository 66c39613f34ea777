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

/// Some users' biases, and for each item the sum of those of its raters among them.
struct Block {
    biases: Vec<f64>,
    of_raters: Vec<f64>,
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
        let (mut user_sums, mut item_sums) = (vec![0.0; pattern.rows()], vec![0.0; pattern.columns()]);
        for (entry, (user, item)) in pattern.pairs().enumerate() {
            user_sums[user as usize] += f64::from(ratings.standard(entry));
            item_sums[item as usize] += f64::from(ratings.standard(entry));
        }
        let shrunk = |sum: f64, count: usize, l2: f64| sum / (count.max(1) as f64 + l2);
        let blocks = pattern.entries() / FEWEST_RATINGS.max(RATINGS_PER_SUM * pattern.columns());
        let block_users = pattern.rows().div_ceil(blocks.max(1)).max(1);
        let (mut items, mut solved) = (vec![0.0; pattern.columns()], Vec::<Block>::new());
        for _ in 0..self.sweeps {
            for (item, bias) in items.iter_mut().enumerate() {
                let explained: f64 = solved.iter().map(|block| block.of_raters[item]).sum();
                *bias = shrunk(item_sums[item] - explained, counts[item] as usize, self.item_l2);
            }
            solved = map_blocks(0..pattern.rows(), block_users, |users| {
                let mut block = Block { biases: Vec::new(), of_raters: vec![0.0; pattern.columns()] };
                for user in users {
                    let rated = pattern.row(user);
                    let explained: f64 = rated.iter().map(|&item| items[item as usize]).sum();
                    let bias = shrunk(user_sums[user] - explained, rated.len(), self.user_l2);
                    rated.iter().for_each(|&item| block.of_raters[item as usize] += bias);
                    block.biases.push(bias);
                }
                block
            });
        }
        let mut users = Vec::from_iter(solved.into_iter().flat_map(|block| block.biases));
        // Without a sweep there are none yet.
        users.resize(pattern.rows(), 0.0);
        let narrow = |biases: Vec<f64>| biases.into_iter().map(|bias| bias as f32).collect();
        Factors::of_biases(narrow(users), narrow(items))
    }
}
