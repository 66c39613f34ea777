//! Which ratings are likes.

use serde::{Deserialize, Serialize};

use super::row::{Kind, Row};

/// The tops of the usual scales.
const TOPS: [f32; 4] = [5.0, 10.0, 20.0, 100.0];
/// With so many ratings, the highest one is the top of its scale, even of an unusual one such as 1 to 7.
const PLENTY: usize = 100;

/// What the numbers in the column of ratings are, by its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RatingColumn {
    /// The name does not say, so the numbers do.
    #[default]
    Unnamed,
    Stars,
    /// Plays, weights and the like, of which any amount is a like.
    Counts,
    /// The column of quantities, which are in the rows' amounts already.
    Quantities,
}

/// What a row's rating makes of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Liked,
    /// A like that leaves an earlier rating in force.
    Unrated,
    /// As if there were no row.
    Neutral,
    Low,
}

/// How rows become likes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feedback {
    pub(crate) column: RatingColumn,
    /// The middle of the ratings' scale, if they have one.
    pub(crate) middle: Option<f32>,
    pub(crate) min_rating: Option<f32>,
    pub(crate) every_row: bool,
    /// Whether ratings are to be predicted, so that a pair has the time of its latest.
    pub(crate) latest_times: bool,
    /// Whether one column holds the orders and the users, so that a split has to cut orders.
    pub(crate) orders_are_users: bool,
    /// Whether each user's rows keep their order where there are no times.
    pub(crate) is_ordered: bool,
}

impl Feedback {
    #[inline]
    pub(crate) fn verdict(&self, row: &Row) -> Verdict {
        let Some(rating) = row.rating else { return Verdict::Unrated };
        let liked_from = |least: f32| if rating < least { Verdict::Low } else { Verdict::Liked };
        match (self.min_rating, self.middle) {
            _ if row.kind == Kind::Total => Verdict::Liked,
            (Some(least), _) => liked_from(least),
            _ if self.every_row || self.latest_times => Verdict::Liked,
            (_, None | Some(0.0)) if rating == 0.0 => Verdict::Neutral,
            (_, Some(middle)) if rating == 0.0 && middle > 1.0 => Verdict::Unrated,
            (_, middle) => liked_from(middle.unwrap_or(0.0)),
        }
    }

    /// Whether the row is a like by itself, whatever comes after it.
    #[inline]
    pub(crate) fn likes(&self, row: &Row) -> bool {
        row.kind.is_positive() && matches!(self.verdict(row), Verdict::Liked | Verdict::Unrated)
    }

    /// Whether ratings are opinions, of which the latest holds, and not amounts, which add up.
    pub(crate) fn are_opinions(&self) -> bool {
        match self.column {
            RatingColumn::Stars => true,
            RatingColumn::Unnamed => self.middle.is_some() || self.latest_times,
            RatingColumn::Counts | RatingColumn::Quantities => self.latest_times,
        }
    }

    /// What a rating multiplies its row's amount by.
    #[inline]
    pub(crate) fn factor(&self, rating: Option<f32>) -> f32 {
        rating.filter(|_| self.column != RatingColumn::Quantities).unwrap_or(1.0)
    }

    /// The rating that a like without one is given.
    pub(crate) fn usual_rating(&self) -> f32 {
        self.middle.map_or(1.0, |middle| middle.max(1.0))
    }

    /// With the scale that these ratings show. NaN stands for none.
    pub(crate) fn scaled(self, ratings: impl Iterator<Item = f32> + Clone) -> Self {
        let (ratings, are_stars) =
            (ratings.filter(|rating| !rating.is_nan()), self.column == RatingColumn::Stars);
        Self { middle: self.may_have_scale().then(|| middle_of(ratings, are_stars)).flatten(), ..self }
    }

    pub(crate) fn may_have_scale(&self) -> bool {
        matches!(self.column, RatingColumn::Unnamed | RatingColumn::Stars)
    }

    /// This rule for the `stored` ratings, after `new` ones that were read under a `later` rule. A scale that plenty of ratings
    /// have shown stays, so that no file judges the stored ones anew.
    pub(crate) fn followed_by(
        self,
        later: Self,
        stored: impl Iterator<Item = f32> + Clone,
        new: impl Iterator<Item = f32> + Clone,
    ) -> Self {
        let is_open = self.column == RatingColumn::Unnamed || stored.clone().all(f32::is_nan);
        let both = Self {
            column: if is_open && !new.clone().all(f32::is_nan) { later.column } else { self.column },
            min_rating: later.min_rating.or(self.min_rating),
            every_row: self.every_row || later.every_row,
            ..self
        };
        let is_settled = both.column == self.column && has_ratings(stored.clone(), PLENTY);
        if is_settled { both } else { both.scaled(stored.chain(new)) }
    }

    /// The top of the `stored` ratings' scale, if it says what is a like and too many `new` ones lie above it to be strays.
    pub(crate) fn outgrown_top(
        &self,
        stored: impl Iterator<Item = f32>,
        new: impl Iterator<Item = f32> + Clone,
    ) -> Option<f32> {
        let middle =
            self.middle.filter(|&middle| middle > 1.0 && self.min_rating.is_none() && !self.every_row)?;
        let top = TOPS.into_iter().find(|&top| top >= 2.0 * middle - 1.0)?;
        let above = new.clone().filter(|&rating| rating > top).count();
        let are_many = above >= 3 && 5 * above >= new.filter(|&rating| rating > 0.0).count();
        (are_many && has_ratings(stored, PLENTY / 5)).then_some(top)
    }
}

fn has_ratings(ratings: impl Iterator<Item = f32>, count: usize) -> bool {
    ratings.filter(|rating| rating.abs() > 0.0).nth(count - 1).is_some()
}

/// The middle of the scale of these numbers; `None` if they look like counts. A few strays do not move it.
fn middle_of(ratings: impl Iterator<Item = f32> + Clone, are_stars: bool) -> Option<f32> {
    let (mut least, mut most, mut has_other, mut within, mut positive) = (0.0_f32, 0.0_f32, false, [0; 4], 0);
    for rating in ratings.clone() {
        has_other |= rating <= 0.0 || (most > 0.0 && rating != most);
        (least, most) = (least.min(rating), most.max(rating));
        if rating > 0.0 {
            positive += 1;
            within.iter_mut().zip(TOPS).for_each(|(count, top)| *count += usize::from(rating <= top));
        }
    }
    // A few numbers far below zero, such as -99, stand for "missing" and are no end of the scale.
    let are_few_negative = || 20 * ratings.clone().filter(|&rating| rating < 0.0).count() <= positive;
    if least < 0.0 && -2.0 * least >= most && (-least <= most || !are_few_negative()) {
        return Some(0.0);
    } else if most == 0.0 {
        // Nothing is rated yet.
        return (are_stars && has_other).then_some(3.0);
    } else if most <= 1.0 {
        return (are_stars && has_other).then_some(0.5);
    } else if !has_other && most < 3.0 {
        return None;
    }
    let usual = TOPS.into_iter().zip(within).find(|&(_, count)| count >= positive - positive / 20)?.0;
    let top =
        if most <= 2.0 || (positive >= PLENTY && usual <= 10.0) { most.ceil().min(usual) } else { usual };
    let middle = (1.0 + top) / 2.0;
    // People rate high more often than not, while most counts are small.
    let are_high = || 3 * ratings.filter(|&rating| rating >= middle).count() >= positive;
    let is_scale = match (are_stars, top <= 10.0) {
        (true, true) => true,
        (true, false) => are_high(),
        (false, is_short) => is_short && top > 2.0 && are_high(),
    };
    is_scale.then_some(middle)
}
