//! A vector for a history, in the space of a model that was trained by gradients, whatever its layers.
//!
//! A linear map, fitted on the model's own users, takes the mean of the history's item vectors to a user's. For the softmax a few
//! steps on that loss follow, with the items fixed.

use gnn_graph::algebra::{inner_product_table, solve_positive};
use gnn_graph::{Csr, Dense, Item};
use gnn_kernels::{BLOCK, SoftmaxDescent, inner_product, normalise_rows};
use rayon::prelude::*;

use super::failed;
use crate::{Error, Table};

/// The map is fitted on at most so many users, at even distances.
const USERS: usize = 4096;
/// How strongly it is drawn to the identity, as a share of the mean square of its inputs.
const RIDGE: f64 = 0.03;
const STEPS: usize = 6;
/// The softmax's negatives are so many draws by popularity, as in training.
const DRAWS: usize = 8192;

pub(crate) struct Projection {
    /// An item's vectors, which stand side by side in the map's input. A last 1 follows.
    items: Vec<Table>,
    /// A row for each input.
    map: Dense,
    is_unit: bool,
    softmax: Option<SoftmaxDescent>,
}

impl Projection {
    /// `history` has the rows of the users. `temperature` is that of a softmax on cosines.
    pub fn fit(
        users: &[&Table],
        items: Vec<Table>,
        history: &Csr,
        temperature: Option<f32>,
    ) -> Result<Self, Error> {
        let active =
            Vec::from_iter((0..history.rows() as u32).filter(|&user| !history.row(user as usize).is_empty()));
        let chosen = Vec::from_iter(active.iter().copied().step_by(active.len().div_ceil(USERS).max(1)));
        let rows =
            chosen.iter().flat_map(|&user| users.iter().flat_map(move |table| table.row(user as usize)));
        let width = users.iter().map(|table| table.width()).sum();
        let wanted = Dense::new(rows.copied().collect(), width).map_err(failed)?;
        let is_unit = wanted.iter().all(|row| (inner_product(row, row) - 1.0).abs() < 1e-3);
        let softmax = temperature
            .filter(|_| is_unit)
            .map(|temperature| descent(&items[0], history.column_counts(), temperature));
        let mut projection = Self { items, map: Dense::zeros(width + 1, width), is_unit, softmax };

        let inputs = projection.inputs(&history.select_rows(&chosen)?)?.0;
        let (mut squares, mut mixed) =
            (inner_product_table(&inputs, &inputs), inner_product_table(&inputs, &wanted));
        let trace = |table: &Dense<f64>| (0..width).map(|at| table.row(at)[at]).sum::<f64>();
        let (size, gain) = (trace(&squares).max(1e-20), trace(&mixed));
        // Few users tell little of most directions.
        let ridge = (RIDGE + 0.1 * width as f64 / chosen.len().max(1) as f64) * size / width as f64;
        (0..=width).for_each(|at| squares.row_mut(at)[at] += ridge);
        (0..width).for_each(|at| mixed.row_mut(at)[at] += ridge * (gain / size).abs());
        let map = solve_positive(&squares, &mixed).map_err(failed)?;
        projection.map.values_mut().iter_mut().zip(map.values()).for_each(|(to, &value)| *to = value as f32);
        Ok(projection)
    }

    /// For unit vectors with no users to fit a map on. The steps start from the mean itself. `counts` are the items' numbers of users.
    pub fn identity(items: Table, counts: Vec<u32>, temperature: f32) -> Self {
        let mut map = Dense::zeros(items.width() + 1, items.width());
        (0..items.width()).for_each(|at| map.row_mut(at)[at] = 1.0);
        Self { softmax: Some(descent(&items, counts, temperature)), items: vec![items], map, is_unit: true }
    }

    /// Each history's input, and what its weighted sum of items was multiplied by for that.
    fn inputs(&self, history: &Csr) -> Result<(Dense, Vec<f32>), Error> {
        let (mut inputs, mut first) = (Dense::zeros(history.rows(), self.map.rows()), 0);
        for table in &self.items {
            for (user, sum) in
                history.multiply(table.values(), table.width())?.chunks(table.width()).enumerate()
            {
                inputs.row_mut(user)[first..][..sum.len()].copy_from_slice(sum);
            }
            first += table.width();
        }
        let scale = |user: usize| {
            let input = inputs.row_mut(user);
            let total = if self.is_unit {
                inner_product(input, input).sqrt()
            } else {
                history.row_entries(user).map(|entry| entry.1).sum()
            };
            let factor = if total > 1e-12 { total.recip() } else { 0.0 };
            input.iter_mut().for_each(|value| *value *= factor);
            input[first] = f32::from(!self.is_unit);
            factor
        };
        let factors = (0..history.rows()).map(scale).collect();
        Ok((inputs, factors))
    }

    /// The map's results, and what each was multiplied by to have a user's length.
    fn mapped(&self, inputs: &Dense) -> (Vec<f32>, Vec<f32>) {
        let mut vectors = vec![0.0; inputs.rows() * self.map.width()];
        vectors.par_chunks_mut(self.map.width()).enumerate().with_min_len(BLOCK).for_each(
            |(user, vector)| {
                for (input, row) in inputs.row(user).iter().zip(self.map.iter()) {
                    vector.iter_mut().zip(row).for_each(|(sum, value)| *sum += input * value);
                }
            },
        );
        let factors = if self.is_unit {
            normalise_rows(&mut vectors, self.map.width())
        } else {
            vec![1.0; inputs.rows()]
        };
        (vectors, factors)
    }

    /// For each of the users' tables, a row for each history.
    pub fn vectors(&self, history: &Csr) -> Result<Vec<Table>, Error> {
        let (width, mut first) = (self.map.width(), 0);
        let (mut vectors, _) = self.mapped(&self.inputs(history)?.0);
        if let Some(softmax) = &self.softmax {
            let (sums, [totals, _]) = (history.multiply(self.items[0].values(), width)?, history.sums());
            let blocks = vectors
                .par_chunks_mut(BLOCK * width)
                .zip(sums.par_chunks(BLOCK * width))
                .zip(totals.par_chunks(BLOCK));
            blocks.for_each(|((vectors, sums), totals)| softmax.run(vectors, sums, totals));
        }
        let columns = |like: &Table| {
            first += like.width();
            let values = Vec::from_iter(
                vectors.chunks(width).flat_map(|row| &row[first - like.width()..first]).copied(),
            );
            Table::new(values, history.rows(), like.width())
        };
        self.items.iter().map(columns).collect()
    }

    /// What each item of the only history adds, through the map, to its inner product with `item`.
    pub fn parts(&self, history: &Csr, item: Item) -> Result<Vec<f32>, Error> {
        let ((inputs, factors), target) = (self.inputs(history)?, self.items[0].row(item.index()));
        let pull = Vec::from_iter(self.map.iter().map(|row| inner_product(&row[..target.len()], target)));
        let factor = factors[0] * self.mapped(&inputs).1[0];
        let part = |(own, weight): (u32, f32)| {
            let input = self.items.iter().flat_map(|table| table.row(own as usize));
            factor * weight * input.zip(&pull).map(|(value, pull)| value * pull).sum::<f32>()
        };
        Ok(history.row_entries(0).map(part).collect())
    }
}

/// The descent against so many `DRAWS` of the items, which have these numbers of users.
fn descent(items: &Table, counts: Vec<u32>, temperature: f32) -> SoftmaxDescent {
    let chances = Vec::from_iter(counts.into_iter().map(|users| f64::from(users).powf(0.75)));
    let (unit, mut total) = (chances.iter().sum::<f64>() / DRAWS as f64, 0.0);
    let (mut negatives, mut log_weights) = (Vec::new(), Vec::new());
    for (item, chance) in chances.into_iter().enumerate() {
        let before = total;
        total += chance / unit;
        if total.floor() > before.floor() {
            negatives.extend(items.row(item));
            log_weights.push((chance / unit).max(1.0).ln() as f32);
        }
    }
    // Below this, the kernel's exponentials would run out of range.
    let temperature = temperature.max(0.04);
    SoftmaxDescent { steps: STEPS, rate: (4.0 * temperature).min(0.4), temperature, negatives, log_weights }
}
