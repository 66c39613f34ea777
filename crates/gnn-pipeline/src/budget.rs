//! How a recommender's job spends a budget of time.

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

/// The shares of the time left for choosing settings, for the fit that is tested, and for a fit on all rows if one follows.
/// What they leave is for the test.
pub(crate) fn time_shares(refits_on_all: bool) -> [f64; 3] {
    if refits_on_all { [0.4, 0.45, 0.85] } else { [0.5, 0.8, 0.0] }
}
