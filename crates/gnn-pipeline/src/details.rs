//! What a job notes of its first run for a page, and leaves out of its JSON. It is small, so it is always gathered.

use gnn_eval::{Errors, RankBin, mean_and_interval};
use gnn_graph::{Pattern, User};
use gnn_recommend::{Evaluation, RatingEvaluation};

use crate::Group;
use crate::comparison_row::by_user;
use crate::groups::groups;

#[derive(Clone, Debug, Default)]
pub(crate) struct Details {
    pub curves: Curves,
    /// Of the model and of its baseline, if there was a test.
    pub breakdowns: Option<[Breakdown; 2]>,
    /// Whether the test rows were given, and not held out.
    pub has_test_file: bool,
    /// For ratings, the RMSE of the model and of its baseline, and half the width of their gap's 95% interval.
    pub rmse: Option<([f64; 2], f64)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Curves {
    pub validation: Vec<Curve>,
    pub losses: Vec<Curve>,
}

/// One stage of the training of a model, or of a blend's part.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub model: &'static str,
    pub stage: String,
    /// By rising epochs, which need not be whole.
    pub points: Vec<[f64; 2]>,
}

impl Details {
    /// From the first test of a model of ratings, and of its baseline.
    pub fn rmse_of(tested: &[RatingEvaluation; 2]) -> ([f64; 2], f64) {
        let [own, baseline] = tested.each_ref().map(|tested| {
            by_user(&Vec::from_iter(tested.per_user().iter().map(|user| user.1))).swap_remove(0).1
        });
        let gaps = Vec::from_iter(baseline.iter().zip(&own).map(|(baseline, own)| baseline - own));
        ([own, baseline].map(|users| mean_and_interval(&users).0), mean_and_interval(&gaps).1)
    }
}

impl Curves {
    /// `interval` is the epochs between scores.
    pub fn add_validation(&mut self, model: &'static str, stage: &str, interval: f64, scores: &[f64]) {
        let points = (1u32..).zip(scores).map(|(nth, &score)| [f64::from(nth) * interval, score]).collect();
        self.validation.extend((!scores.is_empty()).then(|| Curve { model, stage: stage.into(), points }));
    }

    pub fn add_loss(&mut self, model: &'static str, stage: &str, epochs: f64, loss: f32) {
        let known = self.losses.iter().position(|curve| curve.model == model && curve.stage == stage);
        let at = known.unwrap_or_else(|| {
            self.losses.push(Curve { model, stage: stage.into(), points: Vec::new() });
            self.losses.len() - 1
        });
        // A stage that is taken up again goes on from its best state, which may lie before its last.
        let points = &mut self.losses[at].points;
        points.truncate(points.partition_point(|point| point[0] < epochs));
        points.push([epochs, loss.into()]);
    }
}

/// Where a model does well and badly. For ratings there are only groups of users, whose `recall` is their RMSE.
#[derive(Clone, Debug, Default)]
pub(crate) struct Breakdown {
    pub ranks: Vec<RankBin>,
    pub by_activity: Vec<Group>,
    pub by_popularity: Vec<Group>,
}

impl Breakdown {
    pub fn of_ranks(evaluation: &Evaluation, seen: &Pattern) -> Self {
        let [by_activity, by_popularity] = Group::of(evaluation, seen);
        Self { ranks: evaluation.histogram(), by_activity, by_popularity }
    }

    /// `rows_of` gives a tested user's number of training rows.
    pub fn of_errors(evaluation: &RatingEvaluation, rows_of: &dyn Fn(User) -> u32) -> Self {
        let users =
            Vec::from_iter(evaluation.per_user().iter().map(|&(user, errors)| (rows_of(user), errors)));
        let mut by_activity = groups(users.iter().map(|user| (user.0, 0.0)).collect());
        for group in &mut by_activity {
            let mut all = Errors::default();
            users
                .iter()
                .filter(|user| (group.from..=group.to).contains(&user.0))
                .for_each(|user| all.merge(user.1));
            group.recall = all.rmse();
        }
        Self { by_activity, ..Self::default() }
    }
}
