//! Joins the content of items with embeddings that have learnt from interactions.
//!
//! A ridge regression predicts an item's embedding from its features. That prediction is all that a new item has, and it steadies the
//! embedding of an item with few users. A user's content is that of the items in the history.

use gnn_graph::algebra::whiten;
use gnn_graph::{Csr, Dense};
use gnn_kernels::{BLOCK, inner_product, normalise_rows, softmax_means};
use gnn_recommend::{ContentMap, DotProduct, Error, Table};
use rayon::prelude::*;

// These were chosen on items and rows held out of the training sets of Amazon Beauty, Amazon Toys and CiteULike-t.
const RIDGE: f32 = 1.5;
const ITERATIONS: usize = 6;
/// An item with so many users counts half in the regression.
const HALF_TRUSTED: f32 = 2.0;
/// The regression keeps the strong directions best, and this power of the variances gives the others some weight back.
const WHITENING: f64 = -0.3;
/// A prediction that is shorter than this, of a unit vector, is not stretched in full.
const CONFIDENT: f64 = 0.3;
/// At the strength 1, an item's content weighs as so many users, and a user's so many times as much as the user's embedding.
const AS_USERS: f32 = 20.0;
const FOR_USERS: f32 = 4.0;
/// More drowns the order of a list's first places.
const MOST_FOR_USERS: f32 = 2.0;
/// The steps of a softmax on a user's content: their number, rate, temperature and negatives.
const DESCENT: (usize, f32, f32, usize) = (2, 0.8, 0.1, 1024);

/// The content of a model's items and users, in the space of its embeddings.
pub struct ContentEmbeddings {
    /// What gives any item's.
    pub map: ContentMap,
    trained: DotProduct,
    items: Vec<f32>,
    biases: Vec<f32>,
    /// Empty if the users are to stay as they are.
    users: Vec<f32>,
    /// Each item's number of users, if it has content.
    counts: Vec<Option<f32>>,
}

impl ContentEmbeddings {
    /// For embeddings that have learnt from `history`, which is users × items. `features` has a row for each item. `None` if no item
    /// has both features and a user.
    pub fn fit(trained: &DotProduct, history: &Csr, features: &Csr) -> Result<Option<Self>, Error> {
        let (vectors, width) = (trained.item_vectors(), trained.item_vectors().width());
        let counts = history.column_counts().into_iter().enumerate();
        let counts = Vec::from_iter(
            counts.map(|(item, users)| (!features.row(item).is_empty()).then_some(users as f32)),
        );
        let is_example = |item: usize| counts[item] > Some(0.0) && trained.bias()[item].is_finite();
        let examples = Vec::from_iter((0..counts.len() as u32).filter(|&item| is_example(item as usize)));
        let count = |item: u32| counts[item as usize].unwrap_or_default();
        let Some(fewest) = examples.iter().map(|&item| count(item)).reduce(f32::min) else { return Ok(None) };

        let (inputs, mut targets) = (features.select_rows(&examples)?, Vec::new());
        examples.iter().for_each(|&item| targets.extend(vectors.row(item as usize)));
        normalise_rows(&mut targets, width);
        centre(&mut targets, width);
        let trust = Vec::from_iter(examples.iter().map(|&item| count(item) / (count(item) + HALF_TRUSTED)));
        let weights = whitened(ridge(&inputs, &targets, &trust)?, &inputs, width)?;

        // A new item is most like those with the fewest users.
        let rare =
            Vec::from_iter(examples.iter().filter(|&&item| count(item) == fewest).map(|&item| item as usize));
        let mean = |of: &dyn Fn(usize) -> f32| {
            (rare.iter().map(|&item| f64::from(of(item))).sum::<f64>() / rare.len() as f64) as f32
        };
        let mut biases = Vec::from_iter(examples.iter().map(|&item| trained.bias()[item as usize]));
        centre(&mut biases, 1);
        let map = ContentMap {
            bias_weights: ridge(&inputs, &biases, &vec![1.0; examples.len()])?,
            weights: Table::new(weights, features.columns(), width)?,
            length: mean(&|item| length(vectors.row(item))),
            bias: mean(&|item| trained.bias()[item]),
        };
        Ok(Some(Self {
            items: map.directions(features)?,
            biases: map.biases(features)?,
            map,
            trained: trained.clone(),
            users: Vec::new(),
            counts,
        }))
    }

    /// Gives the users content too: the mean of their items', and then a few steps away from other items', so that the largest
    /// interest does not hide the others.
    pub fn with_users(self, history: &Csr) -> Result<Self, Error> {
        let (width, (steps, rate, temperature, draws)) = (self.map.weights.width(), DESCENT);
        let liked = self.items.chunks_exact(width).zip(&self.counts).filter(|item| *item.1 > Some(0.0));
        let stride = liked.clone().count().div_ceil(draws);
        let negatives = Vec::from_iter(liked.step_by(stride).flat_map(|item| item.0).copied());
        let evenly = vec![0.0; negatives.len() / width];

        let (mut users, [totals, _]) = (history.multiply(&self.items, width)?, history.sums());
        users.par_chunks_mut(BLOCK * width).zip(totals.par_chunks(BLOCK)).for_each(|(vectors, totals)| {
            let sums = vectors.to_vec();
            normalise_rows(vectors, width);
            for _ in 0..steps {
                let pushes = softmax_means(vectors, width, temperature, &negatives, &evenly);
                let rows =
                    vectors.chunks_mut(width).zip(sums.chunks(width).zip(pushes.chunks(width))).zip(totals);
                for ((vector, (sum, push)), total) in rows.filter(|row| length(row.0.0) > 0.5) {
                    let along = inner_product(sum, vector) / total - inner_product(push, vector);
                    for (value, (sum, push)) in vector.iter_mut().zip(sum.iter().zip(push)) {
                        *value += rate * (sum / total - push - along * *value);
                    }
                }
                normalise_rows(vectors, width);
            }
        });
        Ok(Self { users, ..self })
    }

    /// The trained embeddings, turned towards their content. At the strength 0, only the items without any user change.
    pub fn mixed(&self, strength: f32) -> Result<DotProduct, Error> {
        let (trained, width) = (&self.trained, self.map.weights.width());
        let is_new = |item: usize| self.counts[item].is_some() && !trained.bias()[item].is_finite();
        let mut items = trained.item_vectors().values().to_vec();
        items.par_chunks_mut(width).zip(self.items.par_chunks(width)).enumerate().for_each(
            |(item, (vector, content))| {
                if is_new(item) {
                    vector.iter_mut().zip(content).for_each(|(to, value)| *to = self.map.length * value);
                } else if let Some(users) = self.counts[item] {
                    turn(vector, content, strength * AS_USERS / users.max(1.0));
                }
            },
        );
        let mut users = trained.user_vectors().clone();
        if strength > 0.0 && !self.users.is_empty() {
            let mut values = users.values().to_vec();
            let rows = values.par_chunks_mut(width).zip(self.users.par_chunks(width));
            rows.for_each(|(vector, content)| {
                turn(vector, content, (strength * FOR_USERS).min(MOST_FOR_USERS))
            });
            users = Table::new(values, users.rows(), width)?;
        }
        let bias = trained
            .bias()
            .iter()
            .enumerate()
            .map(|(item, &own)| if is_new(item) { self.biases[item] } else { own });
        DotProduct::new(users, Table::new(items, self.counts.len(), width)?, bias.collect())
    }
}

fn length(vector: &[f32]) -> f32 {
    inner_product(vector, vector).sqrt()
}

/// Adds so much of `towards` to the direction of `vector`, which keeps its length.
fn turn(vector: &mut [f32], towards: &[f32], weight: f32) {
    if weight > 0.0 {
        let before = length(vector);
        vector.iter_mut().zip(towards).for_each(|(value, other)| *value += weight * before * other);
        let factor = before / length(vector).max(1e-12);
        vector.iter_mut().for_each(|value| *value *= factor);
    }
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

    #[test]
    fn a_turned_vector_keeps_its_length() {
        let mut vector = [2.0, 0.0];
        turn(&mut vector, &[0.0, 1.0], 0.75);
        assert!((vector[0] - 1.6).abs() + (vector[1] - 1.2).abs() < 1e-6, "{vector:?}");
    }
}
