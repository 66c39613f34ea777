//! How long ago an event was.

use gnn_data::Interactions;
use rayon::prelude::*;

use crate::{Error, ScorerReader, ScorerWriter};

const QUANTILES: usize = 1024;

/// Measures an event's age as the share of all events that are newer. That means the same for a week of clicks as for ten years of
/// orders.
#[derive(Clone, Debug)]
pub struct Clock {
    now: i64,
    /// Quantiles of the days since each event, rising.
    days: Vec<f32>,
}

impl Clock {
    /// That of these events.
    pub fn new(rows: &Interactions) -> Self {
        let clock = Self { now: rows.present().unwrap_or_default(), days: Vec::new() };
        let entries = (0..rows.len()).into_par_iter().with_min_len(1 << 12);
        let mut all: Vec<_> = entries.flat_map_iter(|entry| clock.events(rows, entry)).collect();
        all.par_sort_unstable_by(f32::total_cmp);
        let days = (0..QUANTILES).filter_map(|at| all.get(at * all.len() / QUANTILES).copied()).collect();
        Self { days, ..clock }
    }

    /// The days since a Unix time.
    pub fn days_since(&self, time: i64) -> f32 {
        self.now.saturating_sub(time).max(0) as f32 / 86_400.0
    }

    /// The age of an event so many days ago, from 0 to 1.
    pub fn age(&self, days: f32) -> f32 {
        self.days.partition_point(|&other| other < days) as f32 / QUANTILES as f32
    }

    /// The share of all events that are younger than `age`. That is more than `age` where many share a time.
    pub(crate) fn share_below(&self, age: f32) -> f32 {
        self.days.partition_point(|&days| self.age(days) < age) as f32 / QUANTILES as f32
    }

    /// The weight of an event so many days ago, which halves with every `half_life` of its age.
    pub fn freshness(&self, days: f32, half_life: f32) -> f32 {
        (-self.age(days) / half_life).exp2()
    }

    /// Each item's number of users, where a user counts by the [freshness](Self::freshness) of their latest event with it. The
    /// counts keep their sum.
    pub fn demand(&self, rows: &Interactions, half_life: f32) -> Vec<f32> {
        let mut sums = vec![0.0_f64; rows.pattern().columns()];
        let weight = |entry| self.freshness(self.events(rows, entry).last().unwrap_or_default(), half_life);
        let weights: Vec<_> = (0..rows.len()).into_par_iter().with_min_len(1 << 12).map(weight).collect();
        for (&item, weight) in rows.pattern().indices().iter().zip(weights) {
            sums[item as usize] += f64::from(weight);
        }
        let factor = rows.len() as f64 / sums.iter().sum::<f64>();
        sums.into_iter().map(|sum| (sum * factor) as f32).collect()
    }

    /// The days since each event of a pair, the oldest first. A history without times is from just now.
    pub(crate) fn events(&self, rows: &Interactions, entry: usize) -> impl Iterator<Item = f32> + Clone {
        rows.times_of(entry)
            .chain(rows.times().is_none().then_some(self.now))
            .map(|time| self.days_since(time))
    }

    pub(crate) fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        file.parameter("now", self.now as f64);
        file.list("features.days", &self.days[..]);
    }

    pub(crate) fn read(file: &ScorerReader) -> Result<Self, Error> {
        Ok(Self { now: file.parameter("now").unwrap_or_default() as i64, days: file.list("features.days")? })
    }
}

/// The days since the first and the last of a pair's events, and their number.
pub(crate) fn extent(events: impl Iterator<Item = f32>) -> (f32, f32, f32) {
    events.fold((0.0, f32::MAX, 0.0), |(first, last, count), days| {
        (days.max(first), days.min(last), count + 1.0)
    })
}
