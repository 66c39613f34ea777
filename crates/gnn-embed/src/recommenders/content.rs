//! Joins the content of items with embeddings that have learnt from interactions.
//!
//! A ridge regression predicts an item's embedding from its features. That prediction is all that a new item has, and it steadies the
//! embedding of an item with few users. A user's content is that of the items in the history.

use gnn_graph::algebra::whiten;
use gnn_graph::{Csr, Dense};
use gnn_kernels::{BLOCK, SoftmaxDescent, inner_product, normalise_rows, turn};
use gnn_recommend::{ContentMap, DotProduct, Error, Table};
use rayon::prelude::*;

// These were chosen on items and rows held out of the training sets of Amazon Beauty, Amazon Toys and CiteULike-t.
const RIDGE: f32 = 2.0;
const ITERATIONS: usize = 6;
/// An item with so many users counts half in the regression.
const HALF_TRUSTED: f32 = 2.0;
/// The regression keeps the strong directions best, and this power of the variances gives the others some weight back.
const WHITENING: f64 = -0.2;
/// A prediction that is shorter than this, of a unit vector, is not stretched in full.
const CONFIDENT: f64 = 0.3;
/// At the strength 1, an item's content weighs as so many users, and a user's so many times as much as the user's embedding.
const AS_USERS: f32 = 20.0;
const FOR_USERS: f32 = 4.0;
/// More drowns the order of a list's first places.
const MOST_FOR_USERS: f32 = 2.0;
/// A popular item says less about a user, and weighs as its number of users to this power.
const POPULARITY_POWER: f32 = -0.25;
/// A new item is a guess, and with a full length it would push too many known ones out of the lists.
const NEW_LENGTH: f32 = 0.955;
/// Past so many new items for each known one, their length falls by this power of their number.
const CROWDING: (f32, f32) = (0.5, -0.05);
/// The negatives of the softmax on a user's content.
const NEGATIVES: usize = 1024;

/// The content of a model's items and users, in the space of its embeddings.
pub struct ContentEmbeddings {
    /// What gives any item's.
    pub map: ContentMap,
    trained: DotProduct,
    /// Each item's number of users.
    counts: Vec<u32>,
    /// A row for each item, of zeros if it has no content.
    items: Vec<f32>,
    /// Empty if the users are to stay as they are.
    users: Vec<f32>,
    /// The items that have only their content, with their features.
    new: (Vec<u32>, Csr),
}

impl ContentEmbeddings {
    /// For embeddings that have learnt from `history`, which is users × items. `features` has a row for each item. `None` if no item
    /// has both features and a user. Only `with_users` do the users get content too.
    pub fn fit(
        trained: &DotProduct,
        history: &Csr,
        features: &Csr,
        with_users: bool,
    ) -> Result<Option<Self>, Error> {
        let (vectors, bias, counts) = (trained.item_vectors(), trained.bias(), history.column_counts());
        let described = (0..counts.len() as u32).filter(|&item| !features.row(item as usize).is_empty());
        let (mut examples, new): (Vec<_>, _) = described.partition(|&item| bias[item as usize].is_finite());
        examples.retain(|&item| counts[item as usize] > 0);
        let users_of = Vec::from_iter(examples.iter().map(|&item| counts[item as usize] as f32));
        let Some(fewest) = users_of.iter().copied().reduce(f32::min) else { return Ok(None) };

        let (inputs, width) = (features.select_rows(&examples)?, vectors.width());
        let trust = Vec::from_iter(users_of.iter().map(|users| users / (users + HALF_TRUSTED)));
        let regress = |table: &[f32]| {
            let mut targets = rows_of(table, width, &examples);
            normalise_rows(&mut targets, width);
            centre(&mut targets, width);
            Table::new(
                whitened(ridge(&inputs, &targets, &trust)?, &inputs, width)?,
                features.columns(),
                width,
            )
        };
        // A new item is most like those with the fewest users.
        let rare = Vec::from_iter(examples.iter().zip(&users_of).filter(|example| *example.1 == fewest));
        let mean = |of: &dyn Fn(usize) -> f32| {
            (rare.iter().map(|example| f64::from(of(*example.0 as usize))).sum::<f64>() / rare.len() as f64)
                as f32
        };
        let mut biases = rows_of(bias, 1, &examples);
        centre(&mut biases, 1);
        let map = ContentMap {
            weights: regress(vectors.values())?,
            length: NEW_LENGTH
                * (new.len() as f32 / examples.len() as f32 / CROWDING.0).max(1.0).powf(CROWDING.1)
                * mean(&|item| inner_product(vectors.row(item), vectors.row(item)).sqrt()),
            bias: mean(&|item| bias[item]),
            bias_weights: ridge(&inputs, &biases, &vec![1.0; examples.len()])?,
        };
        let (items, new_features) = (map.directions(features)?, features.select_rows(&new)?);
        let mut own = Self {
            map,
            trained: trained.clone(),
            counts,
            items,
            users: Vec::new(),
            new: (new, new_features),
        };
        if with_users {
            // An item's users, once they have content, are a better target than its embedding: they are what it will be scored against.
            own.users = own.of_users(history, &examples)?;
            let [totals, _] = history.sums();
            let shares =
                history.map_values(|user, _, weight| weight / totals[user].sqrt().max(1e-6)).transposed();
            own.map.weights = regress(&shares.multiply(own.turned_users(MOST_FOR_USERS)?.values(), width)?)?;
            own.items = own.map.directions(features)?;
            own.users = own.of_users(history, &examples)?;
        }
        Ok(Some(own))
    }

    /// Each user's content: the mean of their items', and then a few steps away from the other `examples`, so that the largest
    /// interest does not hide the others.
    fn of_users(&self, history: &Csr, examples: &[u32]) -> Result<Vec<f32>, Error> {
        let width = self.map.weights.width();
        let drawn = Vec::from_iter(examples.iter().copied().step_by(examples.len().div_ceil(NEGATIVES)));
        let descent = SoftmaxDescent {
            steps: 2,
            rate: 0.8,
            temperature: 0.1,
            negatives: rows_of(&self.items, width, &drawn),
            log_weights: vec![0.0; drawn.len()],
        };
        let weights =
            Vec::from_iter(self.counts.iter().map(|&users| (users as f32 + 1.0).powf(POPULARITY_POWER)));
        let history = history.map_values(|_, item, weight| weight * weights[item as usize]);
        let (mut users, [totals, _]) = (history.multiply(&self.items, width)?, history.sums());
        users.par_chunks_mut(BLOCK * width).zip(totals.par_chunks(BLOCK)).for_each(|(vectors, totals)| {
            let sums = vectors.to_vec();
            normalise_rows(vectors, width);
            descent.run(vectors, &sums, totals);
        });
        Ok(users)
    }

    fn turned_users(&self, weight: f32) -> Result<Table, Error> {
        turned(self.trained.user_vectors(), &self.users, |_| weight)
    }

    /// The trained embeddings, turned towards their content. At the strength 0, only the items without any user change.
    pub fn mixed(&self, strength: f32) -> Result<DotProduct, Error> {
        let of_item = |item: usize| strength * AS_USERS / self.counts[item].max(1) as f32;
        let known = DotProduct::new(
            self.turned_users((strength * FOR_USERS).min(MOST_FOR_USERS))?,
            turned(self.trained.item_vectors(), &self.items, of_item)?,
            self.trained.bias().into(),
        )?;
        self.map.add(&known, &self.counts, &self.new.0, &self.new.1)
    }
}

fn rows_of(table: &[f32], width: usize, rows: &[u32]) -> Vec<f32> {
    rows.iter().flat_map(|&row| &table[row as usize * width..][..width]).copied().collect()
}

/// Each row of `table` that has one in `content`, turned towards that by its `weight`.
fn turned(table: &Table, content: &[f32], weight: impl Fn(usize) -> f32 + Sync) -> Result<Table, Error> {
    let (mut values, width) = (table.values().to_vec(), table.width());
    let rows = values.par_chunks_mut(width).zip(content.par_chunks(width)).enumerate();
    rows.for_each(|(row, (vector, content))| turn(vector, content, weight(row)));
    Table::new(values, table.rows(), width)
}

fn centre(table: &mut [f32], width: usize) {
    let (mut sums, rows) = (vec![0.0; width], (table.len() / width) as f64);
    table
        .chunks(width)
        .for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value)));
    table
        .chunks_mut(width)
        .for_each(|row| row.iter_mut().zip(&sums).for_each(|(value, sum)| *value -= (sum / rows) as f32));
}

/// The W that minimises Σ `trust` · |`inputs` · W − `targets`|² + λ|W|², by conjugate gradients with Jacobi's preconditioner.
fn ridge(inputs: &Csr, targets: &[f32], trust: &[f32]) -> Result<Vec<f32>, Error> {
    let width = targets.len() / trust.len();
    let back = inputs.map_values(|row, _, value| trust[row] * value).transposed();
    let [_, squares] = inputs.map_values(|row, _, value| trust[row] * value * value).sums();
    let scales = Vec::from_iter(squares.iter().map(|square| (square + RIDGE).recip()));
    // Sums are taken row by row and then in order, so that their bits do not depend on the threads.
    let total = |rows: Vec<f32>| rows.into_iter().map(f64::from).sum::<f64>();
    let size = |residual: &[f32]| {
        total(
            residual
                .par_chunks(width)
                .zip(&scales)
                .map(|(row, scale)| scale * inner_product(row, row))
                .collect(),
        )
    };

    let mut residual = back.multiply(targets, width)?;
    let (mut weights, mut direction) = (vec![0.0; residual.len()], vec![0.0; residual.len()]);
    let mut earlier = f64::INFINITY;
    for _ in 0..ITERATIONS {
        let now = size(&residual);
        if now < 1e-20 {
            break;
        }
        let kept = (now / std::mem::replace(&mut earlier, now)) as f32;
        direction.par_chunks_mut(width).zip(residual.par_chunks(width)).zip(&scales).for_each(
            |((to, row), scale)| {
                to.iter_mut().zip(row).for_each(|(to, value)| *to = scale * value + kept * *to);
            },
        );
        let image = back.multiply(&inputs.multiply(&direction, width)?, width)?;
        let rows = || direction.par_chunks(width).zip(image.par_chunks(width));
        let curvature = total(
            rows().map(|(row, image)| inner_product(row, image) + RIDGE * inner_product(row, row)).collect(),
        );
        let step = (now / curvature) as f32;
        weights.par_chunks_mut(width).zip(residual.par_chunks_mut(width)).zip(rows()).for_each(
            |((weights, residual), (row, image))| {
                weights.iter_mut().zip(row).for_each(|(to, value)| *to += step * value);
                residual
                    .iter_mut()
                    .zip(row.iter().zip(image))
                    .for_each(|(to, (value, image))| *to -= step * (image + RIDGE * value));
            },
        );
    }
    Ok(weights)
}

/// The `weights` for predictions whose directions vary more evenly, in units of a [confident](CONFIDENT) length.
fn whitened(weights: Vec<f32>, inputs: &Csr, width: usize) -> Result<Vec<f32>, Error> {
    let failed =
        |cause: gnn_graph::Error| Error::Mismatch(format!("the items' content cannot be fitted: {cause}"));
    let predictions = Dense::new(inputs.multiply(&weights, width)?, width).map_err(failed)?;
    let mut weights = Dense::new(weights, width).map_err(failed)?;
    whiten(&mut weights, &predictions, WHITENING, CONFIDENT.recip()).map_err(failed)?;
    Ok(weights.values().to_vec())
}

#[cfg(test)]
mod tests {
    use gnn_graph::Seed;
    use gnn_graph::algebra::{inner_product_table, random_table, solve_positive};

    use super::*;

    #[test]
    fn the_regression_solves_its_normal_equations() {
        let [dense, targets] =
            [(5, 1), (3, 2)].map(|(width, seed)| random_table::<f32>(12, width, 1.0, Seed::new(seed)));
        let inputs = Csr::from_rows(5, dense.iter().map(|row| (0..).zip(row.iter().copied())));
        let trust = Vec::from_iter((1..=12).map(|row| row as f32 / 12.0));
        let mut trusted = dense.clone();
        trusted.values_mut().iter_mut().enumerate().for_each(|(at, value)| *value *= trust[at / 5]);
        let mut matrix = inner_product_table(&trusted, &dense);
        (0..5).for_each(|at| matrix.row_mut(at)[at] += f64::from(RIDGE));
        let exact = solve_positive(&matrix, &inner_product_table(&trusted, &targets)).unwrap();

        let found = ridge(&inputs, targets.values(), &trust).unwrap();
        assert!(
            found.iter().zip(exact.values()).all(|(&found, exact)| (f64::from(found) - exact).abs() < 1e-4)
        );
    }
}
