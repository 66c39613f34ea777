//! A Bayesian factorisation machine, by Gibbs sampling (Rendle, 2012 and 2013).
//!
//! A rating has three fields: the user with the user's items, the item with the item's users, and the day. The prediction is
//! the sum of the fields' biases and of the inner product of each two fields' vectors.

mod average;
mod chains;
mod column;

use gnn_graph::memory::check_memory;
use gnn_graph::{Pattern, Random, Seed};
use gnn_recommend::ratings::{Factors, Ratings, day_of};

use self::average::{Average, KEPT, KEPT_OF_DAYS};
use self::chains::{CHAINS, Chains};
use self::column::{Column, Evidence, Implicit};
use crate::Error;

/// Of every prior at the start, so the first numbers have the deviation 0.1.
const FIRST_PRECISION: f32 = 100.0;
/// One sweep in so many is a sample. Neighbouring ones are much alike.
const THINNING: u64 = 2;

const USERS: usize = 0;
const ITEMS: usize = 1;
const DAYS: usize = 2;

/// The chains, and the mean of their predictions so far.
pub struct Sampler<'a> {
    pattern: &'a Pattern,
    by_item: Pattern,
    shares: [Vec<f32>; 2],
    /// The days with a rating, rising; empty without times.
    days: Vec<i64>,
    /// Each rating's position among them. Without times all share one day, whose numbers stay 0.
    day_at: Vec<u32>,
    residuals: Vec<Chains>,
    /// Each field's factors, and then its biases.
    fields: [Vec<Column>; 3],
    average: Average,
    random: Random,
    /// The sweeps that are left, and the last so many that count.
    left: u64,
    counted: u64,
}

impl<'a> Sampler<'a> {
    /// A sampler for this many sweeps, with `dim` factors. The first fifth of the sweeps does not count.
    pub fn new(ratings: Ratings<'a>, dim: usize, sweeps: u64, seed: Seed) -> Result<Self, Error> {
        let (pattern, times, mut random) =
            (ratings.pattern, ratings.times.unwrap_or_default(), seed.random());
        let mut days = Vec::from_iter(times.iter().map(|&time| day_of(time)));
        days.sort_unstable();
        days.dedup();
        days.shrink_to_fit();
        let counts = [pattern.rows(), pattern.columns(), days.len().max(1)];
        let numbers = counts.iter().sum::<usize>() * dim * (5 * CHAINS + 2 * (KEPT + KEPT_OF_DAYS))
            + pattern.entries() * (CHAINS + 2);
        check_memory(4.0 * numbers as f64, "lower `dim`")?;

        let day = |entry| {
            times.get(entry).map_or(0, |&time| days.partition_point(|&day| day < day_of(time)) as u32)
        };
        let fields = [USERS, ITEMS, DAYS].map(|field| {
            let features = if field == DAYS { 0 } else { counts[1 - field] };
            let mut column = |_| Column::new(counts[field], features, FIRST_PRECISION, &mut random);
            let mut columns = Vec::from_iter((0..=dim).map(&mut column));
            if field == DAYS && days.is_empty() {
                columns.iter_mut().for_each(|column| column.totals[0] = Chains::default());
            }
            columns
        });
        let by_item = pattern.transposed();
        let shares = |rows: &Pattern| {
            (0..rows.rows()).map(|row| (rows.row(row).len().max(1) as f32).sqrt().recip()).collect()
        };
        let mut sampler = Self {
            pattern,
            shares: [shares(pattern), shares(&by_item)],
            by_item,
            day_at: (0..pattern.entries()).map(day).collect(),
            residuals: (0..pattern.entries()).map(|entry| Chains::all(ratings.standard(entry))).collect(),
            average: Average::new(counts, dim, !days.is_empty()),
            days,
            fields,
            random,
            left: sweeps,
            counted: sweeps - sweeps / 5,
        };
        for column in 0..=dim {
            sampler.for_ratings(column, |_, [user, item, day], residual| {
                *residual -=
                    if column == dim { user + item + day } else { user * item + (user + item) * day };
            });
        }
        Ok(sampler)
    }

    /// Draws every number once. Returns the samples' mean squared error.
    pub fn sweep(&mut self) -> Result<f32, Error> {
        let squares = Chains::sum(self.residuals.iter().map(|&residual| residual * residual));
        let noise = Chains::precision(self.residuals.len(), squares, &mut self.random);
        let dim = self.fields[USERS].len() - 1;
        self.draw_fields::<true>(dim, noise);
        (0..dim).for_each(|column| self.draw_fields::<false>(column, noise));
        self.left = self.left.saturating_sub(1);
        if self.left < self.counted && self.left.is_multiple_of(THINNING) {
            self.average.add(&self.fields)?;
        }
        Ok(squares.mean() / self.residuals.len() as f32)
    }

    /// The mean prediction; before any sample counts, the present one.
    pub fn factors(&self) -> Result<Factors, Error> {
        let mut average = std::borrow::Cow::Borrowed(&self.average);
        if average.samples == 0 {
            average.to_mut().add(&self.fields)?;
        }
        Ok(average.factors(&self.days))
    }

    fn draw_fields<const BIAS: bool>(&mut self, column: usize, noise: Chains) {
        self.draw::<USERS, BIAS>(column, noise);
        self.draw::<ITEMS, BIAS>(column, noise);
        if !self.days.is_empty() {
            self.draw::<DAYS, BIAS>(column, noise);
        }
    }

    fn draw<const FIELD: usize, const BIAS: bool>(&mut self, column: usize, noise: Chains) {
        let coefficient = |values: [Chains; 3]| {
            if BIAS { Chains::all(1.0) } else { values[(FIELD + 1) % 3] + values[(FIELD + 2) % 3] }
        };
        let mut evidence = vec![Evidence::default(); self.fields[FIELD][column].totals.len()];
        self.for_ratings(column, |nodes, values, residual| {
            let (sums, coefficient) = (&mut evidence[nodes[FIELD]], coefficient(values));
            sums.weight += coefficient * coefficient;
            sums.pull += coefficient * *residual;
        });
        let holders = if FIELD == USERS { &self.by_item } else { self.pattern };
        let implicit = self.shares.get(FIELD).map(|shares| Implicit { holders, shares });
        let changes = self.fields[FIELD][column].draw(&evidence, noise, implicit, &mut self.random);
        self.for_ratings(column, |nodes, values, residual| {
            *residual -= coefficient(values) * changes[nodes[FIELD]]
        });
    }

    /// Visits each rating with its three nodes, their numbers in a column, and its residual.
    #[inline(always)]
    fn for_ratings(&mut self, column: usize, mut visit: impl FnMut([usize; 3], [Chains; 3], &mut Chains)) {
        let [users, items, days] = self.fields.each_ref().map(|field| &field[column].totals[..]);
        for (user, &own) in users.iter().enumerate() {
            let span = self.pattern.span(user);
            let nodes = self.pattern.row(user).iter().zip(&self.day_at[span.clone()]);
            for ((&item, &day), residual) in nodes.zip(&mut self.residuals[span]) {
                let (item, day) = (item as usize, day as usize);
                visit([user, item, day], [own, items[item], days[day]], residual);
            }
        }
    }
}
