//! What the times say about a user and an item, in words.

use gnn_data::{Interactions, counted};
use gnn_graph::{Item, User};

use crate::Clock;
use crate::clock::extent;

/// An item's share of the events up to the first of these ages is compared with its share from there to the second.
const PERIODS: [f32; 2] = [0.1, 0.5];

/// `all` are the model's rows, and `own` those of the user.
pub(super) fn remarks(
    clock: &Clock,
    all: &Interactions,
    own: &Interactions,
    user: User,
    item: Item,
) -> Vec<String> {
    let entry = own.pattern().position(user.0, item.0).filter(|_| own.times().is_some());
    let habit = entry.map(|entry| extent(clock.events(own, entry))).filter(|extent| extent.2 > 2.0);
    let habit = habit.map(|(first, last, count)| {
        let (interval, since) = (period((first - last) / (count - 1.0)), period(last));
        format!(
            "bought every {}, {count} times in all; the last was {since} before the data ends",
            interval.trim_start_matches("1 ")
        )
    });
    habit.into_iter().chain(trend(clock, all, item)).collect()
}

fn trend(clock: &Clock, rows: &Interactions, item: Item) -> Option<String> {
    let (seen, mut counts) = (rows.pattern(), [0.0_f32; 2]);
    let entries = (0..seen.rows() as u32).filter_map(|user| seen.position(user, item.0));
    for age in entries.flat_map(|entry| clock.events(rows, entry)).map(|days| clock.age(days)) {
        PERIODS.iter().position(|&end| age < end).into_iter().for_each(|period| counts[period] += 1.0);
    }
    let [newest, both] = PERIODS.map(|age| clock.share_below(age));
    let (recent, expected) = (counts[0], (both > newest).then(|| counts[1] * newest / (both - newest))?);
    // Counts vary by about their square root.
    let is_clear = |more: f32, less: f32| more >= 1.5 * less && more - less > 2.0 * (less + 1.0).sqrt() + 2.0;
    let word = match () {
        () if is_clear(recent, expected) => "rising",
        () if is_clear(expected, recent) => "falling",
        () => return None,
    };
    let (recent, percent) = (counted(recent as usize, "interaction"), 100.0 * newest);
    Some(format!(
        "{word}: {recent} in the newest {percent:.0}% of the data, where its earlier rate would give {expected:.0}"
    ))
}

fn period(days: f32) -> String {
    let units = [("year", 365.0), ("month", 30.0), ("week", 7.0), ("day", 1.0), ("hour", 1.0 / 24.0)];
    let (unit, length) =
        units.into_iter().find(|unit| days >= 1.9 * unit.1).unwrap_or(("minute", 1.0 / 1440.0));
    counted((days / length).round() as usize, unit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_period_is_in_the_largest_unit_of_which_it_has_two() {
        let periods = [0.0, 1.0, 7.0, 20.6, 64.0, 800.0].map(super::period);
        assert_eq!(periods, ["0 minutes", "24 hours", "7 days", "3 weeks", "2 months", "2 years"]);
    }
}
