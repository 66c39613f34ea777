//! Quality on the newest rows. A random split lets a model learn from the future, and flatters it.

use gnn_eval::Metrics;
use gnn_recommend::HeldOutCounts;
use serde::Serialize;

use crate::fit::{Fitted, Plan};
use crate::partition::Partition;
use crate::session::Session;
use crate::standing::{Judge, Judged};
use crate::{Baseline, Error, Standings};

/// The quality of a model that has learnt only from the rows before some time, on the rows from then on.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TemporalHoldout {
    /// That time, in Unix seconds.
    pub from: i64,
    /// As the [`Report`](crate::Report::metrics) counts them.
    pub metrics: Metrics,
    /// Without the rows of unknown users and items.
    pub known_metrics: Metrics,
    /// `recently-popular`: the items with the most rows in the last tenth before that time.
    pub baseline: Baseline,
    /// The same for known and for new users apart, beside all baselines.
    #[serde(flatten)]
    pub standings: Standings,
    /// How many rows there were of each kind.
    pub held_out: HeldOutCounts,
    /// The wall-clock time of any further fit, and its test.
    pub seconds: f64,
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
        if test[0].size == 0 {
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
                let (judge, (test, _)) =
                    (Judge::new(&past, job.judging(), true)?, partition.own_test(job, &past));
                let (judged, standings) = judge.standings(job.kind.name(), fitted.trained(&past), &test)?;
                Ok(Some(Self::of(&judged, standings, from)))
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

    /// From the results on the rows since a time.
    pub(crate) fn of(Judged { model, baselines }: &Judged, standings: Standings, from: i64) -> Self {
        let (name, trend) = baselines.last().expect("there is a baseline");
        let (metrics, known_metrics) = (trend.metrics().clone(), Some(trend.known_metrics().clone()));
        Self {
            from,
            metrics: model.metrics().clone(),
            known_metrics: model.known_metrics().clone(),
            baseline: Baseline { model: (*name).into(), metrics, known_metrics },
            standings,
            held_out: model.counts(),
            seconds: 0.0,
        }
    }
}
