//! The mean of the samples' predictions.
//!
//! Factors turn freely from sample to sample, so their means would be wrong. The mean of the products is itself a product, of
//! the samples' tables side by side, which is cut back to its strongest directions as it grows.

use gnn_graph::Dense;
use gnn_graph::algebra::truncate_product;
use gnn_recommend::Table;
use gnn_recommend::ratings::{Calendar, Factors};
use rayon::prelude::*;

use super::NODES;
use super::chains::{CHAINS, Chains};
use super::column::Column;
use crate::Error;
use crate::ratings::table;

/// The columns that are kept of the users × items product, for each of a sample's.
pub(super) const KEPT: usize = 4;
/// The same for the product with the days.
pub(super) const KEPT_OF_DAYS: usize = 2;

/// A sum of products of two tables.
#[derive(Clone)]
struct Product {
    sides: [Dense; 2],
    width: usize,
}

impl Product {
    fn new(rows: [usize; 2], width: usize) -> Self {
        Self { sides: rows.map(|rows| Dense::zeros(rows, width)), width }
    }

    /// Adds each chain's product. `value` takes a side, a row and one of `dim` columns.
    fn add(&mut self, dim: usize, value: impl Fn(usize, usize, usize) -> Chains + Sync) -> Result<(), Error> {
        for (side, table) in self.sides.iter_mut().enumerate() {
            let (kept, width) = (self.width, self.width + CHAINS * dim);
            table.set_width(width);
            table.values_mut().par_chunks_mut(width).with_min_len(NODES).enumerate().for_each(
                |(row, values)| {
                    let columns = values[kept..].chunks_exact_mut(CHAINS).enumerate();
                    columns.for_each(|(column, lanes)| lanes.copy_from_slice(&value(side, row, column).0));
                },
            );
        }
        let [left, right] = &mut self.sides;
        truncate_product(left, right, self.width)
    }

    fn mean(&self, samples: usize) -> [Table; 2] {
        let scale = ((samples * CHAINS) as f32).sqrt().recip();
        let scaled = |side: &Dense| side.values().iter().map(|value| value * scale).collect();
        self.sides.each_ref().map(|side| table(scaled(side), side.rows(), self.width))
    }
}

#[derive(Clone)]
pub(super) struct Average {
    pub samples: usize,
    /// Sums for the users, the items and the days.
    biases: [Vec<f64>; 3],
    pairs: Product,
    /// Users and then items, times days.
    calendar: Option<Product>,
}

impl Average {
    pub fn new(counts @ [users, items, days]: [usize; 3], dim: usize, has_days: bool) -> Self {
        Self {
            samples: 0,
            biases: counts.map(|count| vec![0.0; count]),
            pairs: Product::new([users, items], KEPT * dim),
            calendar: has_days.then(|| Product::new([users + items, days], KEPT_OF_DAYS * dim)),
        }
    }

    /// Each field has its factors and then its biases. What a usual day adds goes to the users and items, so that a day
    /// without training rows adds nothing.
    pub fn add(&mut self, fields: &[Vec<Column>; 3]) -> Result<(), Error> {
        let (dim, users, days) = (fields[0].len() - 1, self.biases[0].len(), &fields[2]);
        for (field, sums) in self.biases.iter_mut().enumerate() {
            sums.par_iter_mut().with_min_len(NODES).enumerate().for_each(|(node, sum)| {
                let (columns, usual) = (&fields[field], days[dim].usual());
                let with_days =
                    || Chains::sum((0..dim).map(|at| columns[at].totals[node] * days[at].usual()));
                let bias = match field {
                    0 => columns[dim].totals[node] + with_days() + usual,
                    1 => columns[dim].totals[node] + with_days(),
                    _ => columns[dim].totals[node] - usual,
                };
                *sum += f64::from(bias.mean());
            });
        }
        let with_day = |side, row: usize, column: usize| match (side, row.checked_sub(users)) {
            (0, None) => fields[0][column].totals[row],
            (0, Some(item)) => fields[1][column].totals[item],
            _ => days[column].totals[row] - days[column].usual(),
        };
        self.samples += 1;
        let (pairs, calendar) = rayon::join(
            || self.pairs.add(dim, |side, row, column| fields[side][column].totals[row]),
            || self.calendar.iter_mut().try_for_each(|calendar| calendar.add(dim, with_day)),
        );
        pairs.and(calendar)
    }

    pub fn factors(&self, days: &[i64]) -> Factors {
        let mean =
            |sums: &Vec<f64>| Vec::from_iter(sums.iter().map(|sum| (sum / self.samples as f64) as f32));
        let ([user_bias, item_bias, bias], [users, items]) =
            (self.biases.each_ref().map(mean), self.pairs.mean(self.samples));
        let calendar = self.calendar.as_ref().map(|calendar| {
            let [nodes, vectors] = calendar.mean(self.samples);
            let (users, items) = (nodes.slice(0..users.rows()), nodes.slice(users.rows()..nodes.rows()));
            Calendar { days: days.to_vec(), bias, vectors, users, items }
        });
        Factors { user_bias, item_bias, users, items, drift: None, calendar }
    }
}
