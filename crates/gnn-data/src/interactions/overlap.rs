//! Joins stored rows and later ones, where a later export may repeat some of the stored.
//!
//! An order's id tells its rows apart, and so does a time of day. With only a date, or no time, the same row twice may be two
//! purchases or one. Then the rest of the file decides: an export that reaches back repeats all of a day's rows.

use std::collections::BTreeMap;
use std::str::FromStr;

use foldhash::{HashMap, HashSet};

use super::{Interactions, Kind, Moment, Row, Shape};
use crate::Error;
use crate::error::quoted;

/// What later rows are that have the user, the item and the time of stored ones, and no order. Parses from `add` or `replace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overlap {
    /// Further rows.
    Add,
    /// The same rows again, perhaps corrected.
    Replace,
}

impl FromStr for Overlap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "add" => Ok(Self::Add),
            "replace" => Ok(Self::Replace),
            _ => Err(Error::Invalid(format!("{} is not add or replace", quoted(text)))),
        }
    }
}

/// Later rows, in the indices of the stored ones.
pub(crate) struct Later<'a> {
    pub rows: &'a Interactions,
    pub overlap: Option<Overlap>,
    /// Whether the model depends on how often a pair occurs.
    pub counts_matter: bool,
    /// Whether the file begins with the rows of an earlier one, or has the last rows of the previous one.
    pub extends_earlier: bool,
}

/// A later row that may be a stored one again.
pub(crate) struct Unclear {
    pub user: u32,
    pub row: Row,
}

/// How a later row stands to the stored row at some position, which has its item, order, time and kind.
#[derive(Clone, Copy, PartialEq)]
enum Match {
    Same(usize),
    Changed(usize),
}

/// Of the stored rows without an order at one moment: how many there are, and how many come again or changed.
#[derive(Clone, Copy, Default)]
struct Tally {
    stored: usize,
    same: usize,
    changed: usize,
}

/// What the later rows as a whole show.
#[derive(Default)]
struct Evidence {
    /// Whether any row with a time comes again.
    has_same: bool,
    /// The latest moment of which every row does.
    covered: Option<Moment>,
    /// Whether the rows without a time look like an earlier export that has grown.
    has_grown: bool,
    /// Whether some total is the sum of later rows.
    has_same_total: bool,
    has_amounts: bool,
}

struct Join<'a> {
    stored: &'a Interactions,
    later: Later<'a>,
    /// Whether both sides have times, and orders.
    by_time: bool,
    by_order: bool,
    latest: Option<i64>,
    /// The time of later rows, if only they lack times.
    present: Option<Moment>,
    evidence: Evidence,
}

impl Interactions {
    /// With the later rows that it does not have yet. If only they lack times, they get that of its newest row. If it has
    /// an order in place of times, theirs only put them in order.
    pub(crate) fn followed_by(&self, later: Later) -> Result<Self, Unclear> {
        if self.is_ordered() && later.rows.times.is_some() {
            return self.followed_by(Later { rows: &later.rows.in_order_only(), ..later });
        }
        let (rows, ours, theirs) = (later.rows, self.shape(), later.rows.shape());
        let mut join = Join {
            stored: self,
            by_time: self.times.is_some() && rows.times.is_some(),
            by_order: self.has_orders() && rows.has_orders(),
            latest: self.latest_time(),
            present: rows.times.is_none().then(|| self.present()).flatten().map(Moment::at),
            later,
            evidence: Evidence::default(),
        };
        join.evidence = join.gather_evidence();
        let mut history = Vec::new();
        for user in (0..theirs.users).filter(|&user| rows.has_rows(user)) {
            join.merge(user, &mut history).map_err(|row| Unclear { user: user as u32, row })?;
        }
        let shape = Shape {
            earliest: ours.earliest.into_iter().chain(theirs.earliest).min(),
            is_rated: ours.is_rated || theirs.is_rated,
            feedback: self.feedback.followed_by(rows.feedback, self.all_ratings(), rows.all_ratings()),
            ..theirs
        };
        Ok(Self::of_histories(shape, true, |user, history| {
            join.merge(user, &mut history.rows).expect("each user was tried above");
            shape.sort(&mut history.rows);
        }))
    }
}

impl Join<'_> {
    fn has_order(&self, row: &Row) -> bool {
        self.by_order && row.order != 0
    }

    /// For each of the `new` rows, the stored one that it may be.
    fn matches(&self, stored: &[Row], new: &[Row]) -> Vec<Option<Match>> {
        // An export may date an order by its latest change, so in the end its lines match at `any_time`.
        let key = |row: &Row, any_time: bool| {
            let order = if self.by_order { row.order } else { 0 };
            let is_timeless = order != 0 && (!self.by_time || (any_time && row.kind == Kind::Like));
            (row.item, order, if is_timeless { Moment::NONE } else { row.time }, row.kind)
        };
        let values = |row: &Row| (row.amount.to_bits(), row.rating.map(f32::to_bits));
        let (mut matches, mut is_taken) = (vec![None; new.len()], vec![false; stored.len()]);
        for (is_exact, any_time) in [(true, false), (false, false), (true, true)] {
            let mut open = BTreeMap::<_, Vec<usize>>::new();
            let place = |row: &Row| (key(row, any_time), is_exact.then(|| values(row)));
            for at in (0..stored.len()).rev().filter(|&at| !is_taken[at]) {
                open.entry(place(&stored[at])).or_default().push(at);
            }
            for (row, found) in new.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
                if let Some(at) = open.get_mut(&place(row)).and_then(Vec::pop) {
                    is_taken[at] = true;
                    *found = Some(if is_exact { Match::Same(at) } else { Match::Changed(at) });
                }
            }
        }
        matches
    }

    fn gather_evidence(&self) -> Evidence {
        let (mut evidence, mut tallies, mut stored) =
            (Evidence::default(), BTreeMap::<_, Tally>::new(), Vec::new());
        let has_amount = |row: &Row| row.amount != 1.0 || row.kind.is_return();
        self.later.rows.for_each_history(|user, new| {
            if new.is_empty() {
                return;
            }
            self.stored.history(user, &mut stored);
            evidence.has_amounts |= stored.iter().chain(new).any(has_amount);
            evidence.has_same_total |= has_same_total(&stored, new);
            for (row, found) in
                new.iter().zip(self.matches(&stored, new)).filter(|(row, _)| !self.has_order(row))
            {
                match found {
                    Some(Match::Same(_)) => tallies.entry(row.time).or_default().same += 1,
                    Some(Match::Changed(_)) => tallies.entry(row.time).or_default().changed += 1,
                    None => {}
                }
            }
        });
        if !tallies.is_empty() {
            self.stored.for_each_history(|_, rows| {
                for row in rows.iter().filter(|row| !self.has_order(row) && row.kind != Kind::Total) {
                    tallies.get_mut(&row.time).into_iter().for_each(|tally| tally.stored += 1);
                }
            });
        }
        let untimed = tallies.remove(&Moment::NONE).unwrap_or_default();
        let is_whole = |tally: &Tally| tally.same > 0 && tally.same + tally.changed == tally.stored;
        Evidence {
            has_same: tallies.values().any(|tally| tally.same > 0),
            covered: tallies.iter().rfind(|(_, tally)| is_whole(tally)).map(|(&time, _)| time),
            has_grown: self.later.extends_earlier || (untimed.same > 1 && untimed.same == untimed.stored),
            ..evidence
        }
    }

    /// What to do with a row that matches a stored one; `None` if that cannot be told.
    fn decide(&self, row: &Row, found: Match) -> Option<Overlap> {
        let (Evidence { has_same, covered, has_grown, has_amounts, .. }, is_same) =
            (&self.evidence, matches!(found, Match::Same(_)));
        let clear = if self.has_order(row) {
            Some(Overlap::Replace)
        } else if self.later.overlap.is_some() {
            self.later.overlap
        } else if !row.time.is_known() {
            match (is_same, covered, has_grown) {
                (true, Some(_), _) => Some(Overlap::Replace),
                (true, None, true) => None,
                _ => Some(Overlap::Add),
            }
        } else if Some(row.time) <= *covered || (is_same && row.time.has_time_of_day()) {
            Some(Overlap::Replace)
        } else {
            (!has_same && !row.time.has_time_of_day()).then_some(Overlap::Add)
        };
        // Where only a count of duplicates depends on it, nobody needs to be asked.
        let is_harmless = !self.later.counts_matter && !has_amounts;
        clear.or(is_harmless.then_some(if is_same { Overlap::Replace } else { Overlap::Add }))
    }

    /// Puts the user's stored rows and the new ones among the later in `rows`. Fails with a row that is unclear.
    fn merge(&self, user: usize, rows: &mut Vec<Row>) -> Result<(), Row> {
        self.stored.history(user, rows);
        let mut new = Vec::new();
        self.later.rows.history(user, &mut new);
        if new.is_empty() {
            return Ok(());
        }
        if rows.iter().any(|row| row.kind == Kind::Total) {
            self.replace_totals(rows, &mut new);
        }
        let mut matches = self.matches(rows, &new);
        self.unmatch_reversals(rows, &new, &mut matches);
        for (&row, found) in new.iter().zip(matches) {
            match found.map(|found| (found, self.decide(&row, found))) {
                Some((_, None)) => return Err(row),
                Some((Match::Same(_), Some(Overlap::Replace))) => {}
                Some((Match::Changed(at), Some(Overlap::Replace))) => {
                    (rows[at].amount, rows[at].rating) = (row.amount, row.rating.or(rows[at].rating))
                }
                _ => rows.push(Row { time: self.present.unwrap_or(row.time), ..row }),
            }
        }
        Ok(())
    }

    /// A rating or a status may go back to an earlier value. If the file lacks the stored row that had changed that value, its
    /// own row is the latest word, and no duplicate.
    fn unmatch_reversals(&self, stored: &[Row], new: &[Row], matches: &mut [Option<Match>]) {
        let feedback = &self.stored.feedback;
        let says = |row: &Row| match row.kind {
            Kind::Like | Kind::Dislike => Some((row.kind, row.rating.filter(|_| feedback.are_opinions()))),
            Kind::Cancelled if row.order != 0 || row.time.is_known() => Some((row.kind, None)),
            _ => None,
        };
        let latest = |rows: &[Row]| {
            let statements = rows.iter().enumerate().filter(|(_, row)| says(row).is_some());
            let key =
                |row: &Row| (row.item, row.order, if self.has_order(row) { Moment::NONE } else { row.time });
            HashMap::from_iter(statements.map(|(at, row)| (key(row), at)))
        };
        let matched = matches.iter().flatten().map(|&(Match::Same(at) | Match::Changed(at))| at);
        let matched = HashSet::from_iter(matched);
        if matched.is_empty() {
            return;
        }
        let stored_latest = latest(stored);
        for (key, at) in latest(new) {
            let is_other = |&last: &usize| !matched.contains(&last) && says(&stored[last]) != says(&new[at]);
            matches[at].take_if(|found| {
                matches!(found, Match::Same(_)) && stored_latest.get(&key).is_some_and(is_other)
            });
        }
    }

    /// A total cannot be matched row by row, so it gives way to the later rows of its moment if those are the same rows again.
    fn replace_totals(&self, stored: &mut Vec<Row>, new: &mut Vec<Row>) {
        let of_kind = |kind: Kind| stored.iter().filter(move |row| row.kind == kind);
        let listed = HashSet::from_iter(of_kind(Kind::Listed).map(|row| (row.item, row.order)));
        let is_again = |row: &Row| match self.later.overlap {
            _ if row.order != 0 && !listed.is_empty() => listed.contains(&(row.item, row.order)),
            Some(overlap) => overlap == Overlap::Replace,
            None => row.time.is_known() && (self.evidence.has_same_total || row.time.has_time_of_day()),
        };
        let again = new.iter().filter(|row| row.kind.is_positive() && is_again(row));
        let again = HashSet::from_iter(again.map(|row| (row.item, row.time.seconds)));
        let gives_way = |row: &Row| row.time.is_known() && again.contains(&(row.item, row.time.seconds));
        let staying =
            HashSet::from_iter(of_kind(Kind::Total).filter(|row| !gives_way(row)).map(|row| row.item));
        new.retain(|row| {
            // A total that stays has had the returns of its time taken off already.
            let is_counted = if row.kind.is_return() {
                self.evidence.has_same_total && row.time.is_known() && Some(row.time.seconds) <= self.latest
            } else {
                row.kind.is_positive() && !self.by_time && is_again(row)
            };
            !(is_counted && staying.contains(&row.item))
        });
        stored.retain(|row| row.kind != Kind::Total || !gives_way(row));
    }
}

/// Whether some stored total is the sum of the new rows of its item and time.
fn has_same_total(stored: &[Row], new: &[Row]) -> bool {
    let sums = |rows: &[Row], counts: fn(Kind) -> bool| {
        let mut sums = BTreeMap::<_, f32>::new();
        for row in rows.iter().filter(|row| counts(row.kind) && row.time.is_known()) {
            *sums.entry((row.item, row.time.seconds)).or_default() += row.amount;
        }
        sums
    };
    let (totals, again) = (sums(stored, |kind| kind == Kind::Total), sums(new, Kind::is_positive));
    let is_same =
        |(key, total): (_, &f32)| again.get(key).is_some_and(|sum| (sum - total).abs() <= 1e-4 * total);
    totals.iter().any(is_same)
}
