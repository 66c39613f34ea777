//! One trial of a search.

use std::time::Instant;

use gnn_models::Settings;
use gnn_recommend::TrainingData;
use serde_json::{Map, Value};

use super::Trial;
use crate::Error;
use crate::fit::Plan;
use crate::models::Method;
use crate::search::{EarlyStopping, highest};
use crate::session::Session;
use crate::validation::Validation;

/// A trial is judged against the others from this validation on.
const GRACE: usize = 2;
/// It may be this far below their median, as a share.
const SLACK: f64 = 0.02;

/// What all trials share.
pub(super) struct Bench<'a, F> {
    rows: &'a Validation,
    is_late: F,
    data: Option<TrainingData<'a>>,
}

/// The median rule: whether a curve is clearly below half of the earlier ones at the same point.
fn has_fallen_behind(scores: &[f64], earlier: &[Trial]) -> bool {
    let mut others =
        Vec::from_iter(earlier.iter().map(|trial| highest(trial.scores.iter().take(scores.len()))));
    others.sort_by(f64::total_cmp);
    scores.len() >= GRACE
        && others.get(others.len() / 2).is_some_and(|median| highest(scores) < (1.0 - SLACK) * median)
}

impl<'a, F: Fn() -> bool> Bench<'a, F> {
    pub fn new(rows: &'a Validation, is_late: F) -> Self {
        Self { rows, is_late, data: None }
    }

    /// The trial, and whether it came to its own end.
    pub fn run(
        &mut self,
        session: &mut Session,
        varied: Map<String, Value>,
        earlier: &[Trial],
    ) -> Result<(Trial, bool), Error> {
        let (started, mut job) = (Instant::now(), session.job.clone());
        varied.iter().try_for_each(|(name, value)| job.settings.set(name, &value.to_string()))?;
        let mut attempt = Trial { settings: varied, scores: Vec::new(), dropped: false, seconds: 0.0 };
        let result = match job.kind.method {
            Method::Classical(model) => {
                let data = self.data.get_or_insert_with(|| session.training_data(self.rows.train()));
                let settings = model.filled(&job.settings, self.rows.train())?;
                // A resumed search has not made the earlier fits.
                data.is_independent = true;
                let scorer = model.fit(data, &settings);
                session.stopped = session.observer.should_stop();
                scorer.and_then(|scorer| self.rows.score(&scorer, &settings, job.backend)).map(|score| {
                    attempt.scores.push(score);
                    true
                })
            }
            _ => Plan::check_fits(&job, session.training_set, self.rows.train())
                .and_then(|()| self.train(session, &job.with_preset(), &mut attempt, earlier)),
        };
        attempt.seconds = started.elapsed().as_secs_f64();
        match result {
            // Settings of the search's own choosing may diverge, or be too large for the machine.
            Err(_) if !earlier.is_empty() => {
                Ok((Trial { dropped: true, scores: Vec::new(), ..attempt }, true))
            }
            result => Ok((attempt, result?)),
        }
    }

    fn train(
        &self,
        session: &mut Session,
        settings: &Settings,
        attempt: &mut Trial,
        earlier: &[Trial],
    ) -> Result<bool, Error> {
        let stage = format!("trial {}", earlier.len() + 1);
        let mut trainer = session.trainer(&stage, settings, self.rows.train(), None)?;
        let pace = EarlyStopping::of(&trainer);
        while pace.checks_left(&attempt.scores) > 0 && !attempt.dropped {
            let (done, left) = (attempt.scores.len() as u64, pace.checks_left(&attempt.scores) as u64);
            let is_due = !(self.is_late)() || (earlier.is_empty() && done == 0);
            if !is_due
                || !session.advance(
                    &stage,
                    &mut trainer,
                    (done + 1) * pace.interval,
                    (left - 1) * pace.interval,
                )?
            {
                return Ok(false);
            }
            attempt.scores.push(self.rows.score(
                &trainer.scorer()?,
                &trainer.settings(),
                session.job.backend,
            )?);
            attempt.dropped = has_fallen_behind(&attempt.scores, earlier);
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_is_dropped_once_it_is_clearly_below_the_median() {
        let curves = [vec![0.1, 0.2, 0.5], vec![0.1, 0.3], vec![0.2, 0.4, 0.4]];
        let earlier =
            curves.map(|scores| Trial { settings: Map::new(), scores, dropped: false, seconds: 0.0 });
        let curves: [&[f64]; 4] = [&[0.0], &[0.1, 0.29], &[0.1, 0.299], &[0.1, 0.35, 0.38]];
        assert_eq!(curves.map(|scores| has_fallen_behind(scores, &earlier)), [false, true, false, true]);
        assert!(!has_fallen_behind(&[0.0, 0.0], &[]));
    }
}
