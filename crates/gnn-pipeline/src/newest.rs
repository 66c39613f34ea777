//! Quality on the newest rows. A random split lets a model learn from the future, and flatters it.

use std::fmt;

use gnn_data::Interactions;
use gnn_embed::recommenders::baselines::{Again, RecentlyPopular};
use gnn_eval::Metrics;
use gnn_recommend::{Estimator, Evaluation, HeldOut, HeldOutCounts, Recommender, evaluate};
use serde::Serialize;

use crate::comparison_row::mean_and_interval;
use crate::fit::{Fitted, Plan};
use crate::partition::Partition;
use crate::session::Session;
use crate::{Baseline, Error, Job};

/// The share of the rows, from the last one back, that counts as recent.
const RECENT: f64 = 0.1;

/// The quality of a model that has learnt only from the rows before some time, on the rows from then on.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TemporalHoldout {
    /// That time, in Unix seconds.
    pub from: i64,
    /// With the rows of later users and items as misses.
    pub metrics: Metrics,
    /// Without those rows.
    pub known_metrics: Metrics,
    /// `recently-popular`: the items with the most rows in the last tenth before that time.
    pub baseline: Baseline,
    /// With repeats, the model `again`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub again: Option<Baseline>,
    /// How the model compares with the better of those.
    pub lead: Lead,
    /// How many rows there were of each kind.
    pub held_out: HeldOutCounts,
    /// The wall-clock time of any further fit, and its test.
    pub seconds: f64,
}

/// A model's lead over a baseline in recall, on the same users. It displays as a sentence.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Lead {
    /// The baseline's name.
    pub over: String,
    /// The mean of the users' differences.
    pub recall: f64,
    /// Half the width of its 95% confidence interval.
    pub interval: f64,
}

impl Lead {
    fn new(model: &Evaluation, name: &str, baseline: &Evaluation) -> Self {
        let recalls = |of: &Evaluation| {
            Vec::from_iter(of.per_user().filter_map(|(.., metrics)| Some(metrics.iter().next()?.1)))
        };
        let gaps =
            Vec::from_iter(recalls(model).into_iter().zip(recalls(baseline)).map(|(own, other)| own - other));
        let (recall, interval) = mean_and_interval(&gaps);
        Self { over: name.into(), recall, interval: if gaps.len() > 1 { interval } else { 1.0 } }
    }
}

impl fmt::Display for Lead {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { over, recall, interval } = self;
        if recall.abs() <= *interval {
            write!(formatter, "In recall, the model is within the noise of {over}.")
        } else {
            let verb = if *recall > 0.0 { "beats" } else { "loses to" };
            write!(formatter, "In recall, the model {verb} {over} by more than the noise.")
        }
    }
}

impl TemporalHoldout {
    /// Fits the plan anew, as it was fitted last. `None`, with a note, if the rows allow no such test.
    pub(crate) fn measure(
        plan: &mut Plan,
        session: &mut Session,
        kept: &Fitted,
    ) -> Result<Option<Self>, Error> {
        let (job, training_set) = (session.job, session.training_set);
        // The kept model has vectors and weights, and a plan's estimate has room for one of the two.
        let weights = kept.weights.values().map(|table| size_of_val(table.values()) as u64).sum();
        if let Err(Error::Memory { .. }) =
            Plan::check_fits_beside(job, training_set, training_set.all.pattern(), weights)
        {
            session.observer.warn(
                "quality on the newest rows is not measured, since its extra fit would not fit in memory",
            );
            return Ok(None);
        }
        let Ok(partition) = Partition::by_newest(job, training_set) else {
            session.observer.note("all rows have one time, so there are no newest ones to test on");
            return Ok(None);
        };
        let (past, from) = (partition.learnable(), partition.test_start().unwrap_or_default());
        let (test, _) = partition.own_test(job, &past);
        if test.rankable().next().is_none() {
            session
                .observer
                .note("each of the newest rows has a new user or item, so quality on them is not measured");
            return Ok(None);
        }
        plan.start_over();
        session.learn_from(&past);
        let seen = past.pattern().clone();
        // These are quick to make again, and would add to the peak.
        drop((past, test, partition));
        match plan.fit(session, "fit without the newest rows", &seen, 0) {
            Ok(fitted) if !session.stopped => {
                let partition = Partition::by_newest(job, training_set)?;
                let past = partition.learnable();
                Self::judge(job, fitted.scorer.recommender(), &past, &partition.own_test(job, &past).0, from)
                    .map(Some)
            }
            Ok(_) | Err(Error::Stopped) => Ok(None),
            // The model itself is done, and must not be lost over this.
            Err(Error::Model(cause)) => {
                session.observer.warn(&format!("quality on the newest rows is not measured: {cause}"));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// For a model that has learnt from `past`.
    pub(crate) fn judge(
        job: &Job,
        model: &dyn Recommender,
        past: &Interactions,
        test: &HeldOut,
        from: i64,
    ) -> Result<Self, Error> {
        let judged = |model: &dyn Recommender| evaluate(model, past.pattern(), test, &job.judging());
        let model = judged(model)?;
        let beside = |name: &str, baseline: &dyn Recommender| {
            let baseline = judged(baseline)?;
            let (metrics, known_metrics) =
                (baseline.metrics().clone(), Some(baseline.known_metrics().clone()));
            Ok::<_, Error>((
                Baseline { model: name.into(), metrics, known_metrics },
                Lead::new(&model, name, &baseline),
            ))
        };
        let (baseline, lead) =
            beside(RecentlyPopular::NAME, &RecentlyPopular { recent: RECENT }.scores(past)?)?;
        let (again, over_again) =
            job.repeat.then(|| beside(Again::NAME, Again::scores(past)?.recommender())).transpose()?.unzip();
        Ok(Self {
            from,
            metrics: model.metrics().clone(),
            known_metrics: model.known_metrics().clone(),
            baseline,
            again,
            lead: over_again.filter(|other| other.recall < lead.recall).unwrap_or(lead),
            held_out: model.counts(),
            seconds: 0.0,
        })
    }
}
