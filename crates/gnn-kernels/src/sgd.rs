//! Stochastic gradient descent on ratings, a user at a time.

use pulp::Simd;

use super::simd::{WIDEST, add_scaled, prefetch, vectorised};

/// In standard deviations. A wilder rating pulls no harder, so a heavy tail cannot make training diverge.
const LARGEST_ERROR: f32 = 6.0;

/// One rating, among those of a [`UserRatings`].
#[derive(Clone, Copy, Debug)]
pub struct Rated {
    /// The item's row.
    pub item: u32,
    /// The position of its [`UserDay`], if there are any.
    pub day: u32,
    /// The rating.
    pub value: f32,
}

/// Consecutive ratings of one user.
#[derive(Clone, Copy, Debug)]
pub struct UserRatings {
    /// The user's row.
    pub user: u32,
    /// The first rating.
    pub start: u32,
    /// The one after the last.
    pub end: u32,
}

/// A day on which a user rated.
#[derive(Clone, Copy, Debug)]
pub struct UserDay {
    /// The user's bias on it.
    pub bias: f32,
    /// Its distance from the user's mean day.
    pub distance: f32,
    /// Its period.
    pub bin: u32,
}

/// The step and the L2 penalty of one kind of number.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepConfig {
    /// The learning rate.
    pub rate: f32,
    /// Applied at every update.
    pub l2: f32,
}

impl StepConfig {
    #[inline(always)]
    fn kept(self) -> f32 {
        (1.0 - self.rate * self.l2).max(0.0)
    }

    #[inline(always)]
    fn pull(self, value: &mut f32, gradient: f32) {
        *value = self.kept() * *value + self.rate * gradient;
    }

    #[inline(always)]
    fn pull_lanes<S: Simd>(self, simd: S, values: &mut S::f32s, error: f32, along: S::f32s) {
        let kept = simd.mul_f32s(simd.splat_f32s(self.kept()), *values);
        *values = simd.mul_add_e_f32s(simd.splat_f32s(self.rate * error), along, kept);
    }
}

/// The layout of the tables, and how fast each kind of number learns.
///
/// A user's row has a vector, then its slope if `moving` is not 0, then the bias and its slope. An item's has a vector, then
/// the bias, then one for each of the `bins`. Vectors and rows are padded with zeros.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each pace is named for what it moves")]
pub struct Sgd {
    /// The padded length of a vector.
    pub width: usize,
    /// The same if vectors move with time, and otherwise 0.
    pub moving: usize,
    /// 0 if nothing moves with time.
    pub bins: usize,
    pub users: StepConfig,
    pub items: StepConfig,
    pub user_bias: StepConfig,
    pub item_bias: StepConfig,
    pub implicit: StepConfig,
    pub slopes: StepConfig,
    pub periods: StepConfig,
    pub day_bias: StepConfig,
    pub day_vectors: StepConfig,
}

/// The numbers that a pass changes.
pub struct SgdTables<'a> {
    /// The users' rows.
    pub users: &'a mut [f32],
    /// The items' rows.
    pub items: &'a mut [f32],
    /// Each item's vector as a part of its raters'; empty without SVD++. A visit must then have all its user's ratings.
    pub implicit: &'a mut [f32],
    /// The users' days.
    pub days: &'a mut [UserDay],
    /// `moving` numbers for each of them.
    pub day_vectors: &'a mut [f32],
}

impl Sgd {
    /// The padded length of a vector of `dim` numbers.
    pub fn padded(dim: usize) -> usize {
        dim.next_multiple_of(WIDEST)
    }

    /// The length of a user's row.
    pub fn user_row(&self) -> usize {
        self.width + self.moving + WIDEST
    }

    /// The length of an item's row.
    pub fn item_row(&self) -> usize {
        self.width + Self::padded(1 + self.bins)
    }

    /// A step for each rating in turn. Returns the sum of the squared errors before their steps.
    pub fn pass(&self, visits: &[UserRatings], ratings: &[Rated], mut tables: SgdTables) -> f64 {
        let (mut scratch, mut squares) = (super::Buffer::zeros(3 * self.width), 0.0);
        vectorised!(|simd| for (at, visit) in visits.iter().enumerate() {
            if let Some(next) = visits.get(at + 1) {
                prefetch(&tables.users[next.user as usize * self.user_row()..][..self.user_row()]);
                prefetch(&ratings[next.start as usize..][..1]);
            }
            let ratings = &ratings[visit.start as usize..visit.end as usize];
            squares += f64::from(self.visit(simd, visit.user as usize, ratings, &mut tables, &mut scratch));
        });
        squares
    }

    /// All implicit vectors of a user take the same steps, so only their sum is moved, and they follow it at the end. That is
    /// exact, and costs a rating one vector where it would cost all of the user's.
    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        user: usize,
        ratings: &[Rated],
        tables: &mut SgdTables,
        scratch: &mut [f32],
    ) -> f32 {
        let (width, share) = (self.width, (ratings.len() as f32).sqrt().recip());
        let (first_sum, scratch) = scratch.split_at_mut(width);
        let (sum, taste) = scratch.split_at_mut(width);
        let is_implicit = !tables.implicit.is_empty();
        if is_implicit {
            sum.fill(0.0);
            for rated in ratings {
                add_scaled(simd, sum, share, &tables.implicit[rated.item as usize * width..][..width]);
            }
            first_sum.copy_from_slice(sum);
        }
        let mut squares = 0.0;
        for (at, rated) in ratings.iter().enumerate() {
            if let Some(later) = ratings.get(at + 2) {
                prefetch(&tables.items[later.item as usize * self.item_row()..][..self.item_row()]);
            }
            squares += self.step(simd, user, rated, tables, sum, taste).powi(2);
        }
        if is_implicit {
            let kept = self.implicit.kept().powi(ratings.len() as i32);
            add_scaled(simd, sum, -kept, first_sum);
            for rated in ratings {
                let vector =
                    S::as_mut_simd_f32s(&mut tables.implicit[rated.item as usize * width..][..width]).0;
                for (lanes, &moved) in vector.iter_mut().zip(S::as_simd_f32s(sum).0) {
                    *lanes = simd.mul_add_e_f32s(
                        simd.splat_f32s(share),
                        moved,
                        simd.mul_f32s(simd.splat_f32s(kept), *lanes),
                    );
                }
            }
        }
        squares
    }

    #[inline(always)]
    fn step<S: Simd>(
        &self,
        simd: S,
        user: usize,
        rated: &Rated,
        tables: &mut SgdTables,
        sum: &mut [f32],
        taste: &mut [f32],
    ) -> f32 {
        let (own, rest) = tables.users[user * self.user_row()..].split_at_mut(self.width);
        let (slopes, user_bias) = rest.split_at_mut(self.moving);
        let (item, item_bias) =
            tables.items[rated.item as usize * self.item_row()..].split_at_mut(self.width);
        let today = &mut tables.day_vectors[rated.day as usize * self.moving..][..self.moving];
        let (own, slopes, today) =
            (S::as_mut_simd_f32s(own).0, S::as_mut_simd_f32s(slopes).0, S::as_mut_simd_f32s(today).0);
        let (item, sum, taste) =
            (S::as_mut_simd_f32s(item).0, S::as_mut_simd_f32s(sum).0, S::as_mut_simd_f32s(taste).0);
        let (day, is_implicit) = (tables.days.get_mut(rated.day as usize), !tables.implicit.is_empty());
        let (distance, mut biases) =
            (day.as_ref().map_or(0.0, |day| day.distance), user_bias[0] + item_bias[0]);
        if let Some(day) = &day {
            biases += distance * user_bias[1] + day.bias + item_bias[1 + day.bin as usize];
        }

        let mut products = simd.splat_f32s(0.0);
        for (at, ((taste, &own), &item)) in taste.iter_mut().zip(&*own).zip(&*item).enumerate() {
            *taste = if is_implicit { simd.add_f32s(own, sum[at]) } else { own };
            if self.moving > 0 {
                *taste = simd
                    .add_f32s(*taste, simd.mul_add_e_f32s(simd.splat_f32s(distance), slopes[at], today[at]));
            }
            products = simd.mul_add_e_f32s(*taste, item, products);
        }
        let error =
            (rated.value - biases - simd.reduce_sum_f32s(products)).clamp(-LARGEST_ERROR, LARGEST_ERROR);

        for (at, ((&taste, own), item)) in taste.iter().zip(own).zip(item).enumerate() {
            self.users.pull_lanes(simd, own, error, *item);
            if is_implicit {
                self.implicit.pull_lanes(simd, &mut sum[at], error, *item);
            }
            if self.moving > 0 {
                self.slopes.pull_lanes(simd, &mut slopes[at], error * distance, *item);
                self.day_vectors.pull_lanes(simd, &mut today[at], error, *item);
            }
            self.items.pull_lanes(simd, item, error, taste);
        }
        self.user_bias.pull(&mut user_bias[0], error);
        self.item_bias.pull(&mut item_bias[0], error);
        if let Some(day) = day {
            self.slopes.pull(&mut user_bias[1], error * distance);
            self.periods.pull(&mut item_bias[1 + day.bin as usize], error);
            self.day_bias.pull(&mut day.bias, error);
        }
        error
    }
}
