//! The parts of a blend choose their settings in turn, and those that a budget has no time for are left out.

use std::time::Instant;

use gnn_recommend::Scorer;

use crate::fit::Plan;
use crate::session::Session;
use crate::validation::Validation;
use crate::{Error, Job};

/// Each step of choosing a blend, such as a part or the ranker, may take this share of the time that is left for it.
pub(crate) const CHOOSING_SHARE: f64 = 0.4;
/// A blend's fit gets so many times the seconds that cannot be shortened, since its steps and its test need some too.
pub(crate) const MARGIN: f64 = 1.5;
/// Leaving out a part whose fit takes fewer seconds would save nothing worth having.
const SLOW: f64 = 0.25;

/// The models of the parts so far, which have not learnt from the validation rows.
pub(crate) struct Validated {
    pub scorers: Vec<Scorer>,
    /// For each, the time of a fit that no deadline can shorten.
    pub seconds: Vec<f64>,
    /// For one fit of the next part.
    pub seconds_allowed: f64,
    /// Whether that part is left out if it needs longer. Otherwise it is shortened.
    pub is_optional: bool,
}

impl Job {
    /// Whether its parts were asked for, and are not the model's usual ones.
    pub(crate) fn names_parts(&self) -> bool {
        self.settings.given().contains_key("parts")
    }
}

impl Validated {
    /// A later fit will take as long as `make`, and at least so many `seconds`.
    pub fn add(&mut self, seconds: f64, make: impl FnOnce() -> Result<Scorer, Error>) -> Result<(), Error> {
        let began = Instant::now();
        self.scorers.push(make()?);
        self.seconds.push(began.elapsed().as_secs_f64().max(seconds));
        Ok(())
    }
}

/// Each part's plan and model, with time left for so many `fits` of them. The first part always stays, as do those that were asked for.
pub(crate) fn choose_parts(
    session: &mut Session,
    optional: Option<Job>,
    rows: &Validation,
    fits: u64,
) -> Result<(Vec<(Job, Plan)>, Validated), Error> {
    let (whole, reserve) = (session.job, MARGIN * fits as f64);
    let may_drop = |at: usize, part: &Job| at > 0 && !whole.names_parts() && !part.kind.traits().is_essential;
    let spare = |seconds: &[f64]| whole.deadline.less(reserve * seconds.iter().sum::<f64>());
    let leave_out = |session: &mut Session, part: &Job| {
        let (model, part) = (whole.kind.name(), part.kind.name());
        session.observer.note(&format!("{model}: `budget` leaves no time for {part}, so it is left out"));
    };
    let mut parts = Vec::new();
    let mut validated = Validated {
        scorers: Vec::new(),
        seconds: Vec::new(),
        seconds_allowed: f64::INFINITY,
        is_optional: false,
    };
    let jobs = Vec::from_iter(whole.parts()?.into_iter().chain(optional));
    // A part that must stay is fitted at least twice before the later fits.
    let fair_share = whole.deadline.left() / jobs.len() as f64 / (2.0 + reserve);
    for job in jobs {
        validated.is_optional = may_drop(parts.len(), &job);
        let left = spare(&validated.seconds).left();
        if validated.is_optional && left == 0.0 {
            leave_out(session, &job);
            continue;
        }
        validated.seconds_allowed =
            SLOW.max(if validated.is_optional { left / (1.0 + reserve) } else { fair_share });
        let choose = |session: &mut Session| Plan::choose(session, Some(rows), fits, Some(&mut validated));
        match session.as_part(&job, session.deadline.share(CHOOSING_SHARE), choose) {
            Err(Error::Stopped) if !parts.is_empty() => {}
            Err(Error::Recommend(gnn_recommend::Error::TooSlow)) => leave_out(session, &job),
            plan => parts.push((job, plan?)),
        }
        // Now, so that a slow part does not keep out the quick ones after it.
        while !session.stopped
            && spare(&validated.seconds).has_passed()
            && let Some(at) = slowest(&validated.seconds, |at| may_drop(at, &parts[at].0))
        {
            validated.scorers.remove(at);
            validated.seconds.remove(at);
            leave_out(session, &parts.remove(at).0);
        }
    }
    Ok((parts, validated))
}

/// The part whose absence would save most, if that is worth having.
fn slowest(seconds: &[f64], may_drop: impl Fn(usize) -> bool) -> Option<usize> {
    let slow = (0..seconds.len()).filter(|&at| may_drop(at) && seconds[at] > SLOW);
    slow.max_by(|&one, &other| seconds[one].total_cmp(&seconds[other]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_part_that_may_go_goes_first() {
        assert_eq!(slowest(&[9.0, 2.0, 3.0, 1.0], |at| at > 0), Some(2));
        assert_eq!(slowest(&[9.0, SLOW / 2.0], |at| at > 0), None);
    }
}
