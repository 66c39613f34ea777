//! Predicted ratings. `gnn-embed` and `gnn-models` fit what is scored and stored here.
//!
//! A [`Predictor`] works in standard units, the rating's distance from the mean in standard deviations, so that one set of
//! defaults serves every scale. It takes a day since 1970, or `None` for "after the last one in training".

mod evaluate;
mod factors;
mod file;
mod levels;
mod scorer;
mod time;

pub use evaluate::RatingEvaluation;
pub use factors::Factors;
use gnn_data::Interactions;
use gnn_graph::{Pattern, User};
pub use levels::Levels;
pub use scorer::RatingScorer;
pub use time::{BINS, Calendar, Drift, Timeline, day_of};

use crate::error::require;
use crate::{Error, Table};

/// The range and the unit of some ratings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The lowest.
    pub least: f32,
    /// The highest.
    pub most: f32,
    /// Their mean.
    pub mean: f32,
    /// Their standard deviation, or 1 if they are all equal.
    pub spread: f32,
}

impl Scale {
    /// Of at least one rating.
    pub fn of(ratings: &[f32]) -> Self {
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            ratings.iter().map(|&rating| term(rating.into())).sum::<f64>() / ratings.len() as f64
        };
        let mean = mean_of(&|rating| rating);
        let spread = mean_of(&|rating| (rating - mean).powi(2)).sqrt() as f32;
        Self {
            least: ratings.iter().copied().fold(f32::MAX, f32::min),
            most: ratings.iter().copied().fold(f32::MIN, f32::max),
            mean: mean as f32,
            spread: if spread > 0.0 { spread } else { 1.0 },
        }
    }

    /// A rating in standard units.
    pub fn standard(self, rating: f32) -> f32 {
        ((f64::from(rating) - f64::from(self.mean)) / f64::from(self.spread)) as f32
    }

    /// The reverse, which may leave the range.
    pub fn rating(self, standard: f32) -> f32 {
        (f64::from(self.mean) + f64::from(self.spread) * f64::from(standard)) as f32
    }

    /// The nearest number within the range.
    pub fn clip(self, rating: f32) -> f32 {
        rating.max(self.least).min(self.most)
    }
}

/// Rows to learn from.
#[derive(Clone, Copy, Debug)]
pub struct Ratings<'a> {
    /// Who rated what.
    pub pattern: &'a Pattern,
    /// Each entry's rating as it was given.
    pub values: &'a [f32],
    /// Each entry's Unix seconds.
    pub times: Option<&'a [i64]>,
    /// The scale of `values`.
    pub scale: Scale,
}

impl<'a> Ratings<'a> {
    /// Fails unless there are ratings.
    pub fn new(rows: &'a Interactions) -> Result<Self, Error> {
        let values = rows.ratings().unwrap_or_default();
        require(!values.is_empty(), "there are no ratings to learn from")?;
        Ok(Self { pattern: rows.pattern(), values, times: rows.times(), scale: Scale::of(values) })
    }

    /// An entry's rating in standard units.
    pub fn standard(&self, entry: usize) -> f32 {
        self.scale.standard(self.values[entry])
    }
}

/// What predicts for users and items with training rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Predictor {
    /// Biases and inner products.
    Factors(Box<Factors>),
    /// The expectation over levels of rating.
    Levels(Box<Levels>),
    /// A weighted sum.
    Blend(Vec<(Predictor, f32)>),
}

impl Predictor {
    /// One rating in standard units.
    pub fn rate(&self, user: usize, item: usize, day: Option<i64>) -> f32 {
        match self {
            Self::Factors(factors) => factors.rate(user, item, day),
            Self::Levels(levels) => levels.rate(user, item),
            Self::Blend(parts) => {
                parts.iter().map(|(part, weight)| weight * part.rate(user, item, day)).sum()
            }
        }
    }

    /// Adds `weight` times the latest ratings to `scores`, which has a row for each item and a column for each user.
    fn add_block(&self, users: &[User], weight: f32, scores: &mut [f32]) {
        match self {
            Self::Factors(factors) => factors.add_block(users, weight, scores),
            Self::Levels(levels) => {
                for (item, scores) in scores.chunks_exact_mut(users.len()).enumerate() {
                    for (score, user) in scores.iter_mut().zip(users) {
                        *score += weight * levels.rate(user.index(), item);
                    }
                }
            }
            Self::Blend(parts) => {
                parts.iter().for_each(|part| part.0.add_block(users, weight * part.1, scores))
            }
        }
    }

    fn fits(&self, shape: (usize, usize)) -> bool {
        match self {
            Self::Factors(factors) => factors.fits(shape),
            Self::Levels(levels) => (levels.users.rows(), levels.items.rows()) == shape,
            Self::Blend(parts) => !parts.is_empty() && parts.iter().all(|part| part.0.fits(shape)),
        }
    }

    fn uses_times(&self) -> bool {
        match self {
            Self::Factors(factors) => factors.drift.is_some() || factors.calendar.is_some(),
            Self::Levels(_) => false,
            Self::Blend(parts) => parts.iter().any(|part| part.0.uses_times()),
        }
    }

    /// The users' and the items' vectors: of a blend, those of the weightiest part that has any.
    fn vectors(&self) -> [&Table; 2] {
        match self {
            Self::Factors(factors) => [&factors.users, &factors.items],
            Self::Levels(levels) => [&levels.users, &levels.items],
            Self::Blend(parts) => {
                let claim = |(part, weight): &&(Self, f32)| {
                    if part.vectors()[0].width() > 0 { *weight } else { -1.0 }
                };
                let leader = parts.iter().rev().max_by(|one, other| claim(one).total_cmp(&claim(other)));
                leader.expect("a blend has a part").0.vectors()
            }
        }
    }
}

impl From<Factors> for Predictor {
    fn from(factors: Factors) -> Self {
        Self::Factors(factors.into())
    }
}
