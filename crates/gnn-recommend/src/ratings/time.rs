//! What time adds to a rating.

use gnn_graph::Pattern;
use gnn_kernels::inner_product;

use crate::Table;

/// The periods in which an item has a bias of its own.
pub const BINS: usize = 30;
/// Koren's β: a user changes less with each further day.
const POWER: f32 = 0.4;
/// Some 11,000 years either way, within which every day is an exact `f32`.
const MOST_DAYS: i64 = 1 << 22;
/// The periods are cut by about this many ratings.
const SAMPLE: usize = 1 << 16;

/// The UTC day since 1970.
pub fn day_of(seconds: i64) -> i64 {
    seconds.div_euclid(86_400).clamp(-MOST_DAYS, MOST_DAYS)
}

/// How the days of training are measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The first day of each period, and then the last day of all. The periods hold equally many ratings, so that a stray
    /// date cannot leave most of them empty.
    pub(super) cuts: Vec<i64>,
    /// Each user's mean day, counted from the first.
    pub(super) centres: Vec<f32>,
    /// What gives the training rows' distances a mean square of 1.
    pub(super) unit: f32,
}

impl Timeline {
    /// Of these entries' Unix seconds, of which there must be one.
    pub fn new(pattern: &Pattern, times: &[i64]) -> Self {
        let days = || times.iter().map(|&time| day_of(time));
        let mut sample = Vec::from_iter(days().step_by(times.len().div_ceil(SAMPLE)));
        sample.sort_unstable();
        let inner = (1..BINS).map(|bin| sample[bin * sample.len() / BINS]);
        let cuts = Vec::from_iter(days().min().into_iter().chain(inner).chain(days().max()));
        let centre = |user| {
            let own = &times[pattern.span(user)];
            (own.iter().map(|&time| (day_of(time) - cuts[0]) as f64).sum::<f64>() / own.len().max(1) as f64)
                as f32
        };
        let raw = Self { centres: (0..pattern.rows()).map(centre).collect(), cuts, unit: 1.0 };
        let square = |((user, _), day)| f64::from(raw.distance(user as usize, day).powi(2));
        let mean_square = pattern.pairs().zip(days()).map(square).sum::<f64>() / times.len() as f64;
        Self { unit: mean_square.max(1.0).sqrt().recip() as f32, ..raw }
    }

    /// The number of days from the first to the last.
    pub fn days(&self) -> usize {
        (self.cuts[BINS] - self.cuts[0] + 1) as usize
    }

    /// A day counted from the first; `None` outside training's.
    pub fn offset(&self, day: i64) -> Option<u32> {
        (self.cuts[0]..=self.cuts[BINS]).contains(&day).then(|| (day - self.cuts[0]) as u32)
    }

    /// Koren's dev: how far a day is from the user's mean.
    pub fn distance(&self, user: usize, day: i64) -> f32 {
        let days = (day - self.cuts[0]) as f32 - self.centres[user];
        self.unit * days.abs().powf(POWER).copysign(days)
    }

    /// A day's period.
    pub fn bin(&self, day: i64) -> usize {
        self.cuts[1..BINS].partition_point(|&cut| cut <= day.max(self.cuts[0]))
    }

    fn fits(&self, users: usize) -> bool {
        self.cuts.len() == BINS + 1
            && self.cuts.is_sorted()
            && self.cuts.iter().all(|day| (-MOST_DAYS..=MOST_DAYS).contains(day))
            && self.centres.len() == users
    }
}

/// The terms of timeSVD++ (Koren, 2009). Its two tables of vectors have no columns if only biases move.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    /// The measure of days.
    pub timeline: Timeline,
    /// How each user's bias changes with the distance.
    pub slopes: Vec<f32>,
    /// How each user's vector does.
    pub vector_slopes: Table,
    /// Each item's bias in each period.
    pub bins: Table,
    /// Users × days from the first: when each user rated.
    pub days: Pattern,
    /// The user's bias on each of those.
    pub day_bias: Vec<f32>,
    /// The user's vector on each of those.
    pub day_vectors: Table,
}

impl Drift {
    /// It stops at the user's first and last day, since nothing shows that a slope goes on.
    pub(super) fn distance(&self, user: usize, day: i64) -> f32 {
        let (own, absolute) =
            (self.days.row(user), |&offset: &u32| self.timeline.cuts[0] + i64::from(offset));
        let within = |(first, last)| self.timeline.distance(user, day.clamp(absolute(first), absolute(last)));
        own.first().zip(own.last()).map_or(0.0, within)
    }

    pub(super) fn at(&self, user: usize, item: usize, item_vector: &[f32], day: Option<i64>) -> f32 {
        let along = |table: &Table, row| inner_product(table.row(row), &item_vector[..table.width()]);
        let own_day = day.and_then(|day| self.days.position(user as u32, self.timeline.offset(day)?));
        let day = day.unwrap_or(i64::MAX);
        self.distance(user, day) * (self.slopes[user] + along(&self.vector_slopes, user))
            + self.bins.row(item)[self.timeline.bin(day)]
            + own_day.map_or(0.0, |at| self.day_bias[at] + along(&self.day_vectors, at))
    }

    pub(super) fn fits(&self, (users, items): (usize, usize), dim: usize) -> bool {
        self.timeline.fits(users)
            && [self.slopes.len(), self.vector_slopes.rows(), self.days.rows()] == [users; 3]
            && (self.bins.rows(), self.bins.width()) == (items, BINS)
            && [self.day_bias.len(), self.day_vectors.rows()] == [self.days.entries(); 2]
            && self.vector_slopes.width().max(self.day_vectors.width()) <= dim
    }
}

/// How each day of training differs from a usual one, for everyone and for each user and item.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    /// Rising.
    pub days: Vec<i64>,
    /// For each of them.
    pub bias: Vec<f32>,
    /// For each of them.
    pub vectors: Table,
    /// What each user brings to a day's vector.
    pub users: Table,
    /// What each item does.
    pub items: Table,
}

impl Calendar {
    pub(super) fn at(&self, user: usize, item: usize, day: i64) -> f32 {
        self.days.binary_search(&day).map_or(0.0, |at| {
            let vector = self.vectors.row(at);
            self.bias[at]
                + inner_product(vector, self.users.row(user))
                + inner_product(vector, self.items.row(item))
        })
    }

    pub(super) fn fits(&self, shape: (usize, usize)) -> bool {
        [self.bias.len(), self.vectors.rows()] == [self.days.len(); 2]
            && (self.users.rows(), self.items.rows()) == shape
            && [self.users.width(), self.items.width()] == [self.vectors.width(); 2]
    }
}
