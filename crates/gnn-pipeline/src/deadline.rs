//! The time that a job with a budget has left.

use std::time::{Duration, Instant};

use crate::Job;

/// The scores that one set of lists may take for each second of the budget. On two cores, that is about a twentieth of it.
const SCORES_PER_BUDGET_SECOND: f64 = 2e7;
/// A list takes about so many times as long if its scores are no inner products.
const OTHER_COST: f64 = 10.0;
const FEWEST_USERS: usize = 500;

impl Job {
    /// The number of users whose lists among so many `items` take a small share of the budget.
    pub(crate) fn affordable_users(&self, items: usize) -> usize {
        let scores =
            self.budget.map_or(f64::INFINITY, |budget| budget.as_secs_f64() * SCORES_PER_BUDGET_SECOND);
        let cost =
            if self.kind.traits().scores_by_vectors && !self.kind.is_blend() { 1.0 } else { OTHER_COST };
        ((scores / cost / items as f64) as usize).max(FEWEST_USERS)
    }
}

/// The moment by which some work should end, if there is one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(budget: Option<Duration>) -> Self {
        Self(budget.and_then(|budget| Instant::now().checked_add(budget)))
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    /// The seconds until then.
    pub fn left(self) -> f64 {
        self.0.map_or(f64::INFINITY, |end| end.saturating_duration_since(Instant::now()).as_secs_f64())
    }

    pub fn has_passed(self) -> bool {
        self.left() == 0.0
    }

    /// For a stage that may take this share of the time left.
    pub fn share(self, share: f64) -> Self {
        Self(self.0.map(|_| Instant::now() + Duration::from_secs_f64(share * self.left())))
    }

    /// So many `seconds` earlier, but not before now.
    pub fn less(self, seconds: f64) -> Self {
        Self(self.0.map(|_| Instant::now() + Duration::from_secs_f64((self.left() - seconds).max(0.0))))
    }

    /// Whether there is time to do the work since `began` so many times more.
    pub fn allows(self, times: f64, began: Instant) -> bool {
        self.left() > times * began.elapsed().as_secs_f64()
    }

    /// How many more steps there is time for, at the pace of those `done` since `began`.
    pub fn steps_left(self, done: u64, began: Instant) -> u64 {
        (self.left() * done as f64 / began.elapsed().as_secs_f64()) as u64
    }

    /// The shares of the time left for choosing settings, for the fit that is tested, and for a fit on all rows if one follows.
    /// What they leave is for the test.
    pub fn shares(refits_on_all: bool) -> [f64; 3] {
        if refits_on_all { [0.4, 0.45, 0.85] } else { [0.5, 0.8, 0.0] }
    }
}
