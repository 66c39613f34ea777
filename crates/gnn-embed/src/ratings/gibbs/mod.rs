//! A Bayesian factorisation machine, by Gibbs sampling (Rendle, 2012 and 2013).
//!
//! A rating has three fields: the user with the user's items, the item with the item's users, and the day. The prediction is
//! the sum of the fields' biases and of the inner product of each two fields' vectors.

mod average;
mod chains;
mod column;
mod residuals;

use gnn_graph::memory::check_memory;
use gnn_graph::{Pattern, Random, Seed};
use gnn_recommend::ratings::{Factors, Ratings, day_of};

use self::average::{Average, KEPT, KEPT_OF_DAYS};
use self::chains::{CHAINS, Chains};
use self::column::{Column, Evidence, Implicit};
use self::residuals::{Factor, Residuals};
use crate::Error;

/// Of every prior at the start, so the first numbers have the deviation 0.1.
const FIRST_PRECISION: f32 = 100.0;
/// One sweep in so many is a sample. Neighbouring ones are much alike.
const THINNING: u64 = 2;
/// So many nodes are one task.
const NODES: usize = 512;

const USERS: usize = 0;
const ITEMS: usize = 1;
const DAYS: usize = 2;

/// The chains, and the mean of their predictions so far.
pub struct Sampler<'a> {
    pattern: &'a Pattern,
    by_item: Pattern,
    shares: [Vec<f32>; 2],
    /// The days with a rating, rising. Without times this is empty, and all ratings share one day whose numbers stay 0.
    days: Vec<i64>,
    residuals: Residuals<'a>,
    /// The column of the last draw, and its changes, which the residuals still lack.
    pending: (usize, Vec<Chains>),
    /// Stands for the other two fields beside a bias, whose coefficient is 1.
    halves: Vec<Chains>,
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
            + pattern.entries() * (2 * CHAINS + 2);
        check_memory(4.0 * numbers as f64, "lower `dim`")?;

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
        let predict = |nodes: [usize; 3]| {
            let at =
                |column: usize| [USERS, ITEMS, DAYS].map(|field| fields[field][column].totals[nodes[field]]);
            Chains::sum(
                (0..dim).map(at).map(|[user, item, day]| user * item + (user + item) * day).chain(at(dim)),
            )
        };
        let most = counts[USERS].max(counts[ITEMS]).max(counts[DAYS]);
        Ok(Self {
            pattern,
            shares: [shares(pattern), shares(&by_item)],
            by_item,
            residuals: Residuals::new(&ratings, &days, predict),
            pending: (dim, vec![Chains::default(); most]),
            halves: vec![Chains::all(0.5); most],
            average: Average::new(counts, dim, !days.is_empty()),
            days,
            fields,
            random,
            left: sweeps,
            counted: sweeps - sweeps / 5,
        })
    }

    /// Draws every number once. Returns the samples' mean squared error.
    pub fn sweep(&mut self) -> Result<f32, Error> {
        let (dim, count) = (self.fields[USERS].len() - 1, self.pattern.entries());
        let mut evidence = self.evidence(USERS, dim);
        let squares = self.residuals.squares();
        let noise = Chains::precision(count, squares, &mut self.random);
        let fields = if self.days.is_empty() { USERS..DAYS } else { USERS..DAYS + 1 };
        for column in [dim].into_iter().chain(0..dim) {
            for field in fields.clone() {
                if (field, column) != (USERS, dim) {
                    evidence = self.evidence(field, column);
                }
                let holders = if field == USERS { &self.by_item } else { self.pattern };
                let implicit = self.shares.get(field).map(|shares| Implicit { holders, shares });
                self.pending =
                    (column, self.fields[field][column].draw(&evidence, noise, implicit, &mut self.random));
            }
        }
        self.left = self.left.saturating_sub(1);
        if self.left < self.counted && self.left.is_multiple_of(THINNING) {
            self.average.add(&self.fields)?;
        }
        Ok(squares.mean() / count as f32)
    }

    /// The mean prediction; before any sample counts, the present one.
    pub fn factors(&self) -> Result<Factors, Error> {
        let mut average = std::borrow::Cow::Borrowed(&self.average);
        if average.samples == 0 {
            average.to_mut().add(&self.fields)?;
        }
        Ok(average.factors(&self.days))
    }

    /// Brings the residuals up to date, and gathers what they say of the field that is drawn next.
    fn evidence(&mut self, field: usize, column: usize) -> Vec<Evidence> {
        let factor = |column: usize| -> Factor {
            self.fields.each_ref().map(|columns| match &columns[column].totals[..] {
                biases if column + 1 == columns.len() => &self.halves[..biases.len()],
                factors => factors,
            })
        };
        let (drawn, next) = ((factor(self.pending.0), &self.pending.1[..]), factor(column));
        match field {
            USERS if self.days.is_empty() => self.residuals.advance::<ITEMS, USERS>(drawn, next),
            USERS => self.residuals.advance::<DAYS, USERS>(drawn, next),
            ITEMS => self.residuals.advance::<USERS, ITEMS>(drawn, next),
            _ => self.residuals.advance::<ITEMS, DAYS>(drawn, next),
        }
    }
}
