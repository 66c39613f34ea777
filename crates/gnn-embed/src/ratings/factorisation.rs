//! Matrix factorisation, SVD++ and timeSVD++ (Koren, 2008 and 2009), by stochastic gradient descent.

use std::ops::Range;

use gnn_graph::memory::check_memory;
use gnn_graph::{Pattern, Seed};
use gnn_kernels::{Buffer, Sgd, SgdTables, StepConfig, UserDay};
use gnn_recommend::ratings::{BINS, Drift, Factors, Ratings, Timeline};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::blocks::{Block, days_of, groups_for, row_of_grid};
use super::table;
use crate::Error;

/// From a small start the strong directions grow first, which ends lower than a large one.
const FIRST_SPREAD: f32 = 0.01;
/// The epochs after which the learning rate is half the first.
const HALF_RATE_EPOCHS: f32 = 50.0;

/// Faster ones leave noise, and do worse on validation rows.
const MOST_BIAS_RATE: f32 = 0.005;
const MOST_IMPLICIT_RATE: f32 = 0.01;

/// What changes with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moving {
    /// Times are not read.
    Nothing,
    /// The users' and the items' biases.
    Biases,
    /// The users' vectors too.
    Vectors,
}

/// A model and how it is trained. Each penalty applies at every update.
#[derive(Clone, Copy, Debug)]
pub struct Factorisation {
    /// The columns of a vector.
    pub dim: usize,
    /// The first epoch's learning rate.
    pub lr: f32,
    /// The penalties on the users' and the items' vectors.
    pub l2: [f32; 2],
    /// Those on their biases; `None` for a model without biases.
    pub bias_l2: Option<[f32; 2]>,
    /// That on the implicit vectors of SVD++; `None` for a model without them.
    pub implicit_l2: Option<f32>,
    /// Anything but nothing needs times.
    pub moving: Moving,
    /// The penalty on what moves.
    pub time_l2: f32,
}

/// A [`Factorisation`] in training.
pub struct Factoriser<'a> {
    model: Factorisation,
    ratings: Ratings<'a>,
    timeline: Option<Timeline>,
    users: Vec<Users>,
    items: Vec<Items>,
    seed: Seed,
    epochs: u64,
}

struct Users {
    rows: Buffer,
    blocks: Vec<Block>,
    days: Vec<UserDay>,
    day_vectors: Buffer,
}

struct Items {
    group: usize,
    rows: Buffer,
    implicit: Buffer,
}

impl Factorisation {
    /// Before the first epoch.
    pub fn start<'a>(self, ratings: Ratings<'a>, seed: Seed) -> Result<Factoriser<'a>, Error> {
        let (pattern, layout) = (ratings.pattern, self.descent(0));
        let no_times = || Error::Input("this model moves with time, and the ratings have no times".into());
        let timeline = match self.moving {
            Moving::Nothing => None,
            _ => Some(Timeline::new(pattern, ratings.times.ok_or_else(no_times)?)),
        };
        // A user's implicit vectors are those of every group of items.
        let groups = if self.implicit_l2.is_some() { 1 } else { groups_for(pattern.entries()) };
        let grid: Vec<_> = (0..groups)
            .into_par_iter()
            .map(|group| row_of_grid(&ratings, timeline.as_ref(), group, groups))
            .collect();
        let days: usize = grid.iter().map(|(_, days)| days.len()).sum();
        let numbers =
            pattern.rows() * layout.user_row() + pattern.columns() * layout.item_row() + days * layout.moving;
        // Beside the tables stand the best copy so far and the one being judged. The ratings are held twice.
        check_memory(
            12.0 * numbers as f64 + 24.0 * pattern.entries() as f64,
            "lower `dim`, or use fewer rows",
        )?;

        let first_rows = |count: usize, length: usize, seed: Seed| {
            let (mut rows, mut random) = (Buffer::zeros(count.div_ceil(groups) * length), seed.random());
            for row in rows.chunks_exact_mut(length) {
                row[..self.dim].fill_with(|| FIRST_SPREAD * random.sample::<f32, _>(StandardNormal));
            }
            rows
        };
        let users = |(group, (blocks, days)): (usize, (_, Vec<_>))| Users {
            rows: first_rows(pattern.rows(), layout.user_row(), seed.named("users").at(group as u64)),
            day_vectors: Buffer::zeros(days.len() * layout.moving),
            blocks,
            days,
        };
        let items = |group| Items {
            group,
            rows: first_rows(pattern.columns(), layout.item_row(), seed.named("items").at(group as u64)),
            implicit: Buffer::zeros(self.implicit_l2.map_or(0, |_| pattern.columns() * layout.width)),
        };
        let (users, items) = (
            grid.into_par_iter().enumerate().map(users).collect(),
            (0..groups).into_par_iter().map(items).collect(),
        );
        Ok(Factoriser { model: self, ratings, timeline, users, items, seed, epochs: 0 })
    }

    /// The steps of an epoch, counted from 0. The more often a number is updated, or the less it explains, the slower it learns.
    fn descent(&self, epoch: u64) -> Sgd {
        let decay = (1.0 + epoch as f32 / HALF_RATE_EPOCHS).recip();
        let (width, lr) = (Sgd::padded(self.dim), self.lr * decay);
        let [users, items] = self.l2.map(|l2| StepConfig { rate: lr, l2 });
        let [user_bias, item_bias] = self.bias_l2.map_or_else(Default::default, |l2| {
            l2.map(|l2| StepConfig { rate: lr.min(MOST_BIAS_RATE * decay), l2 })
        });
        let slow = |share: f32| StepConfig { rate: lr * share, l2: self.time_l2 };
        Sgd {
            width,
            moving: if self.moving == Moving::Vectors { width } else { 0 },
            bins: if self.moving == Moving::Nothing { 0 } else { BINS },
            users,
            items,
            user_bias,
            item_bias,
            implicit: StepConfig {
                rate: lr.min(MOST_IMPLICIT_RATE * decay),
                l2: self.implicit_l2.unwrap_or_default(),
            },
            slopes: slow(0.05),
            periods: slow(0.05),
            day_bias: slow(0.2),
            day_vectors: slow(0.3),
        }
    }
}

impl Factoriser<'_> {
    /// A step for every rating. Returns their mean squared error.
    pub fn epoch(&mut self) -> f32 {
        let (descent, seed) = (self.model.descent(self.epochs), self.seed.named("order").at(self.epochs));
        let mut squares = 0.0;
        for turn in 0..self.items.len() as u64 {
            let pass = |(users, items): (&mut Users, &mut Items)| {
                let block = &mut users.blocks[items.group];
                block.shuffle(&mut seed.at(turn).at(items.group as u64).random());
                let tables = SgdTables {
                    users: &mut users.rows,
                    items: &mut items.rows,
                    implicit: &mut items.implicit,
                    days: &mut users.days,
                    day_vectors: &mut users.day_vectors,
                };
                descent.pass(&block.visits, &block.ratings, tables)
            };
            let diagonal: Vec<f64> =
                self.users.par_iter_mut().zip(&mut self.items).with_max_len(1).map(pass).collect();
            squares += diagonal.iter().sum::<f64>();
            self.items.rotate_left(1);
        }
        self.epochs += 1;
        (squares / self.ratings.values.len() as f64) as f32
    }

    /// The model as it stands.
    pub fn factors(&self) -> Factors {
        let (layout, dim, pattern) = (self.model.descent(0), self.model.dim, self.ratings.pattern);
        let (user_bias, mut users) = (layout.width + layout.moving, self.user_columns(0..dim));
        if self.model.implicit_l2.is_some() {
            let implicit = &self.items[0].implicit[..];
            users.par_chunks_mut(dim).enumerate().for_each(|(user, vector)| {
                let share = (pattern.row(user).len() as f32).sqrt().recip();
                for &item in pattern.row(user) {
                    let rated = &implicit[item as usize * layout.width..];
                    vector.iter_mut().zip(rated).for_each(|(value, rated)| *value += share * rated);
                }
            });
        }
        let mut user_bias = self.user_columns(user_bias..user_bias + 1);
        let drift = self.timeline.as_ref().map(|timeline| self.drift(timeline, &mut user_bias, &mut users));
        Factors {
            user_bias,
            item_bias: self.item_columns(layout.width..layout.width + 1),
            users: table(users, pattern.rows(), dim),
            items: table(self.item_columns(0..dim), pattern.columns(), dim),
            drift,
            calendar: None,
        }
    }

    /// What all of a user's days share is moved to the lasting bias and vector, where other days get it too.
    fn drift(&self, timeline: &Timeline, user_bias: &mut [f32], users: &mut [f32]) -> Drift {
        let (pattern, groups, layout) = (self.ratings.pattern, self.users.len(), self.model.descent(0));
        let (dim, mut next) = (self.model.dim.min(layout.moving), vec![0; groups]);
        let (mut offsets, mut days, mut day_bias, mut day_vectors) =
            (vec![0], Vec::new(), Vec::new(), Vec::new());
        for user in 0..pattern.rows() {
            let (group, next, first) = (&self.users[user % groups], &mut next[user % groups], days.len());
            for day in days_of(&self.ratings, user) {
                days.extend(timeline.offset(day));
                day_bias.push(group.days[*next].bias);
                day_vectors.extend_from_slice(&group.day_vectors[*next * layout.moving..][..dim]);
                *next += 1;
            }
            offsets.push(days.len());
            move_mean(&mut day_bias[first..], &mut user_bias[user..=user]);
            move_mean(&mut day_vectors[first * dim..], &mut users[user * dim..][..dim]);
        }
        let (count, slope) = (days.len(), layout.width + layout.moving + 1);
        let days = Pattern::from_parts((pattern.rows(), timeline.days()), offsets, days, vec![(); count]);
        Drift {
            timeline: timeline.clone(),
            slopes: self.user_columns(slope..slope + 1),
            vector_slopes: table(self.user_columns(layout.width..layout.width + dim), pattern.rows(), dim),
            bins: table(
                self.item_columns(layout.width + 1..layout.width + 1 + BINS),
                pattern.columns(),
                BINS,
            ),
            days: days.expect("each user's days rise"),
            day_bias,
            day_vectors: table(day_vectors, count, dim),
        }
    }

    fn user_columns(&self, columns: Range<usize>) -> Vec<f32> {
        let groups = Vec::from_iter(self.users.iter().map(|users| &users.rows[..]));
        interleave(&groups, self.ratings.pattern.rows(), self.model.descent(0).user_row(), columns)
    }

    fn item_columns(&self, columns: Range<usize>) -> Vec<f32> {
        let groups = Vec::from_iter(self.items.iter().map(|items| &items.rows[..]));
        interleave(&groups, self.ratings.pattern.columns(), self.model.descent(0).item_row(), columns)
    }
}

/// Some columns of `count` rows that were dealt to the groups in turn.
fn interleave(groups: &[&[f32]], count: usize, length: usize, columns: Range<usize>) -> Vec<f32> {
    let mut values = vec![0.0; count * columns.len()];
    values.par_chunks_mut(columns.len().max(1)).with_min_len(1024).enumerate().for_each(|(row, values)| {
        values.copy_from_slice(&groups[row % groups.len()][row / groups.len() * length..][columns.clone()]);
    });
    values
}

/// Takes the mean of `rows` from each of them, and adds it to the row `to`.
fn move_mean(rows: &mut [f32], to: &mut [f32]) {
    let width = to.len();
    for (column, to) in to.iter_mut().enumerate() {
        let mean = rows.iter().skip(column).step_by(width).sum::<f32>() / (rows.len() / width).max(1) as f32;
        rows.iter_mut().skip(column).step_by(width).for_each(|value| *value -= mean);
        *to += mean;
    }
}
