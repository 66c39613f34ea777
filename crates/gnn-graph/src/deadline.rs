//! The time that a job with a budget has left.

use std::time::{Duration, Instant};

/// The moment by which some work should end. By default there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deadline(Option<(Instant, Duration)>);

impl Deadline {
    /// So long from now.
    pub fn after(budget: Duration) -> Self {
        Self(Some((Instant::now(), budget)))
    }

    /// So many `seconds` from now; none if they are infinite.
    pub fn after_seconds(seconds: f64) -> Self {
        Duration::try_from_secs_f64(seconds.max(0.0)).map(Self::after).unwrap_or_default()
    }

    /// Whether there is one.
    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    /// The seconds until then.
    pub fn left(self) -> f64 {
        self.0.map_or(f64::INFINITY, |(began, budget)| budget.saturating_sub(began.elapsed()).as_secs_f64())
    }

    /// The share of its time that is gone, from 0 to 1. It counts whole thousandths, so that a far deadline changes no schedule.
    pub fn used(self) -> f64 {
        let share = self.0.map_or(0.0, |(began, budget)| began.elapsed().div_duration_f64(budget).min(1.0));
        (1000.0 * share).floor() / 1000.0
    }

    /// Whether no time is left.
    pub fn has_passed(self) -> bool {
        self.left() == 0.0
    }

    /// For a stage that starts now, and may take this share of the time left.
    #[must_use]
    pub fn share(self, share: f64) -> Self {
        Self(self.0.and_then(|_| Self::after_seconds(share * self.left()).0))
    }

    /// The same moment, with its time [used](Self::used) counted from now.
    #[must_use]
    pub fn from_now(self) -> Self {
        self.share(1.0)
    }

    /// So many `seconds` earlier, but not before now.
    #[must_use]
    pub fn less(self, seconds: f64) -> Self {
        Self(self.0.and_then(|_| Self::after_seconds(self.left() - seconds).0))
    }

    /// Whether there is time to do the work since `began` so many times more.
    pub fn allows(self, times: f64, began: Instant) -> bool {
        self.left() > times * began.elapsed().as_secs_f64()
    }

    /// How many more steps there is time for, at the pace of those `done` since `began`.
    pub fn steps_left(self, done: u64, began: Instant) -> u64 {
        (self.left() * done as f64 / began.elapsed().as_secs_f64()) as u64
    }

    /// A warning for the user, if the work has taken over a tenth longer than it should.
    pub fn overrun(self) -> Option<String> {
        let (began, budget) = self.0?;
        let seconds = began.elapsed().as_secs_f64();
        (seconds > 1.1 * budget.as_secs_f64()).then(|| {
            format!(
                "the run took {seconds:.1} s, which is over `budget`: some of its work cannot be shortened"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_of_no_deadline_are_none_and_those_of_a_passed_one_have_passed() {
        let none = Deadline::default();
        for stage in [none, none.share(0.0), none.less(f64::INFINITY), Deadline::after_seconds(f64::INFINITY)]
        {
            assert_eq!((stage.left(), stage.used(), stage.overrun()), (f64::INFINITY, 0.0, None));
        }
        let (passed, day) = (Deadline::after(Duration::ZERO), Deadline::after_seconds(86_400.0));
        for stage in [passed, passed.share(0.5), day.less(1e6), day.share(0.0)] {
            assert!(stage.has_passed() && stage.used() == 1.0);
        }
        assert!((day.share(0.25).left() / 21_600.0 - 1.0).abs() < 0.01 && day.used() < 0.01);
    }
}
