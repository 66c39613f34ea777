//! One model's line in a comparison.

use gnn_eval::{Errors, Metrics, mean_and_interval};
use gnn_graph::{Item, User};
use gnn_recommend::{HeldOutCounts, Model, Scorer};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::details::Details;
use crate::training_set::TrainingSet;
use crate::{Error, Group, Job, Observer, Report, Seconds, Standings, ratings, run};

/// One model of a [`Comparison`](crate::Comparison). Recall is at the protocol's first cutoff. Models of ratings have no groups.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ComparisonRow {
    /// Its name.
    pub model: String,
    /// Its settings, with defaults and choices filled in.
    pub settings: Map<String, Value>,
    /// Quality on the test rows.
    pub metrics: Metrics,
    /// The sample standard deviations, if runs or folds were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub std: Option<Metrics>,
    /// Half the width of each metric's 95% confidence interval over users.
    pub intervals: Metrics,
    /// How far its recall is below the best model's, or its RMSE above.
    pub behind: f64,
    /// Half the width of that difference's interval, which is narrower, since the users are the same.
    pub behind_interval: f64,
    /// Its quality for known and for new users apart, beside the baselines.
    #[serde(flatten)]
    pub standings: Standings,
    /// The mean recall of users, by their numbers of training rows.
    pub by_activity: Vec<Group>,
    /// The share of test rows that were found, by their item's number of training rows.
    pub by_popularity: Vec<Group>,
    /// The epochs behind the tested model; 0 without gradient training.
    pub epochs: u64,
    /// Its steps.
    pub steps: u64,
    /// Wall-clock times.
    pub seconds: Seconds,
    /// The bytes of the numbers that it scores with.
    pub bytes: u64,
}

/// A tested model.
pub(crate) struct Entry {
    pub contender: ComparisonRow,
    pub held_out: HeldOutCounts,
    /// A figure for each user, whose mean is the recall or minus the RMSE.
    pub user_scores: Vec<f64>,
    pub details: Details,
    /// If asked for, the model of the first test, and for a ranking the test rows.
    pub kept: Option<(Model, Vec<(User, Item)>)>,
}

impl Entry {
    /// Fits and tests the job's model. A stop is an [`Error::Stopped`].
    pub fn new(
        job: &Job,
        training_set: &TrainingSet,
        observer: &mut dyn Observer,
        keep: bool,
    ) -> Result<Self, Error> {
        if job.kind.predicts_ratings() {
            let ratings::Outcome { report, first, scorer, rows } =
                ratings::repeat(job, training_set, observer, false)?;
            let columns =
                by_user(&Vec::from_iter(finished(&report, first)?.per_user().iter().map(|user| user.1)));
            let mut entry = Self::of(report, &scorer, columns);
            entry.user_scores.iter_mut().for_each(|error| *error = -*error);
            if keep {
                let rows = rows.unwrap_or_else(|| training_set.all.clone());
                let model = Model::new(
                    job.kind.name(),
                    training_set.users.clone(),
                    training_set.items.clone(),
                    rows,
                    scorer,
                )?;
                entry.kept = Some((model, Vec::new()));
            }
            return Ok(entry);
        }
        let run::Outcome { report, first, fitted, rows } = run::repeat(job, training_set, observer, false)?;
        let (evaluation, sessions) = (finished(&report, first)?, report.standings.sessions);
        let users = Vec::from_iter(evaluation.per_user().map(|(_, _, metrics)| metrics));
        let column =
            |(name, _): (&str, f64)| (name.into(), users.iter().filter_map(|user| user.get(name)).collect());
        let mut entry = Self::of(report, &fitted.scorer, users[0].iter().map(column).collect());
        [entry.contender.by_activity, entry.contender.by_popularity] =
            Group::of(&evaluation, rows.as_ref().unwrap_or(&training_set.all).pattern());
        if keep {
            let model = training_set.clone().into_model(
                job.kind.name(),
                entry.contender.settings.clone(),
                rows,
                fitted,
            )?;
            let tested = evaluation
                .found()
                .iter()
                .filter(|_| !sessions)
                .map(|&(user, item, _)| (user, item))
                .collect();
            entry.kept = Some((model, tested));
        }
        Ok(entry)
    }

    /// `columns` has each metric's figure for each user.
    fn of(report: Report, scorer: &Scorer, mut columns: Vec<(String, Vec<f64>)>) -> Self {
        let mut intervals = Metrics::default();
        columns.iter().for_each(|(name, column)| intervals.set(name, mean_and_interval(column).1));
        let Report {
            model,
            settings,
            metrics,
            std,
            epochs,
            steps,
            seconds,
            held_out,
            standings,
            details,
            ..
        } = report;
        let bytes = scorer.bytes();
        let contender = ComparisonRow {
            model,
            settings,
            metrics,
            std,
            intervals,
            standings,
            epochs,
            steps,
            seconds,
            bytes,
            ..ComparisonRow::default()
        };
        Self { contender, held_out, user_scores: columns.swap_remove(0).1, details, kept: None }
    }
}

fn finished<T>(report: &Report, evaluation: Option<T>) -> Result<T, Error> {
    let nothing =
        || gnn_recommend::Error::NothingHeldOut("no rows could be held out; give some with `test`".into());
    if report.interrupted { Err(Error::Stopped) } else { Ok(evaluation.ok_or_else(nothing)?) }
}

/// RMSE and MAE are means over rows. To first order, each varies from one set of users to another as the mean of these figures.
pub(crate) fn by_user(users: &[Errors]) -> Vec<(String, Vec<f64>)> {
    let mut all = Errors::default();
    users.iter().for_each(|&user| all.merge(user));
    let (rmse, mae) = (all.rmse().max(f64::MIN_POSITIVE), all.mae());
    let weight = |user: &Errors| (user.count() * users.len()) as f64 / all.count() as f64;
    let of_rmse = |user: &Errors| rmse + weight(user) * (user.rmse().powi(2) - rmse * rmse) / (2.0 * rmse);
    let of_mae = |user: &Errors| mae + weight(user) * (user.mae() - mae);
    vec![
        ("rmse".into(), users.iter().map(of_rmse).collect()),
        ("mae".into(), users.iter().map(of_mae).collect()),
    ]
}
