//! Deals out rows, and not their sums, so that nothing after a cut in time reaches the interactions before it.

use std::ops::{Range, RangeInclusive};

use gnn_graph::{Random, Seed};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::units::{Grouping, Units};
use super::{Part, SplitMethod};
use crate::interactions::{Moment, Row, Settlement};
use crate::{Error, Interactions, Shares};

const TRAIN: u8 = Part::Train as u8;
const USERS_AT_ONCE: usize = 1024;

/// The part of each row behind some interactions. All start as training rows.
#[derive(Clone)]
pub struct Holdout<'a> {
    all: &'a Interactions,
    /// Where each user's rows start.
    starts: Vec<usize>,
    parts: Vec<u8>,
    is_by_time: bool,
    test_start: Option<i64>,
}

/// One user, for a dealer.
struct Hand<'a> {
    user: usize,
    rows: &'a [Row],
    units: &'a mut Units,
    parts: &'a mut [u8],
}

impl<'a> Holdout<'a> {
    /// With nothing held out.
    pub fn new(all: &'a Interactions) -> Self {
        let length = |rows: &mut Vec<Row>, user| {
            all.history(user, rows);
            rows.len()
        };
        let users = (0..all.pattern().rows()).into_par_iter().with_min_len(USERS_AT_ONCE);
        let mut starts = vec![0];
        starts.par_extend(users.map_init(Vec::new, length));
        (1..starts.len()).for_each(|user| starts[user] += starts[user - 1]);
        let parts = vec![TRAIN; starts[starts.len() - 1]];
        Self { all, starts, parts, is_by_time: false, test_start: None }
    }

    /// Splits the rows that are still training rows.
    pub fn deal(
        &mut self,
        method: SplitMethod,
        shares: Shares,
        grouping: Grouping,
        seed: Seed,
    ) -> Result<(), Error> {
        let is_ordered = self.all.is_ordered();
        if method == SplitMethod::Time && is_ordered {
            return Err(Error::invalid(
                "`split=time` needs times, and `ordered` only orders each user's own rows; use `split=leave-last` or \
                 `split=time-per-user`",
            ));
        } else if method != SplitMethod::Random && !self.all.is_sequential() {
            return Err(Error::Invalid(format!(
                "`split={method}` needs times and the data has none; name their column with `time_column` or \
                 `columns`, pass `ordered` if each user's rows are in order, or use `split=random`"
            )));
        }
        self.is_by_time |= method != SplitMethod::Random;
        if method == SplitMethod::Time {
            return self.cut_in_time(shares, grouping);
        }
        // Without a log, the file's order is unknown, and that of the items would leak their popularity.
        let draws_ties = !is_ordered && (grouping.cuts_orders || self.all.log.is_none());
        let seed = seed.named("split");
        self.par_for_each_hand(grouping, |mut hand| {
            let mut random = hand.shuffle(seed);
            let (rows, count) = (hand.rows, hand.units.list.len());
            let moment = |at: usize| if draws_ties { rows[at].time.seconds } else { at as i64 };
            if method != SplitMethod::Random {
                hand.units.list.sort_by_key(|unit| moment(unit.anchor));
            }
            let (held, test) = if method == SplitMethod::LeaveLast {
                let test = usize::from(shares.test() > 0.0);
                (test + usize::from(shares.valid() > 0.0), test)
            } else {
                // Rounding up at random keeps the shares right on average, however short the histories are.
                let nudge: f64 = random.random();
                let rounded = |share: f64| (count as f64 * share + nudge) as usize;
                (rounded(shares.valid() + shares.test()), rounded(shares.test()))
            };
            let part = |nth: usize| match count - nth {
                from_last if nth == 0 || from_last > held => Part::Train,
                from_last if from_last > test => Part::Valid,
                _ => Part::Test,
            };
            if method == SplitMethod::Random {
                return hand.assign(|nth| part(nth) as u8);
            }
            let cuts = [Part::Valid, Part::Test].map(|wanted| {
                let held = hand.units.list.iter().enumerate().filter(|&(nth, _)| part(nth) >= wanted);
                held.flat_map(|(_, unit)| hand.units.rows_of(unit)).map(moment).min().unwrap_or(i64::MAX)
            });
            hand.assign_in_time(|nth| part(nth) as u8, moment, cuts);
        });
        Ok(())
    }

    /// Holds out one of `count` folds as the test rows.
    pub fn deal_fold(
        &mut self,
        count: usize,
        fold: usize,
        grouping: Grouping,
        seed: Seed,
    ) -> Result<(), Error> {
        let part = |own| if usize::from(own) == fold { Part::Test as u8 } else { TRAIN };
        self.deal_folds(count, grouping, seed, part)
    }

    pub(super) fn deal_folds(
        &mut self,
        count: usize,
        grouping: Grouping,
        seed: Seed,
        label: impl Fn(u8) -> u8,
    ) -> Result<(), Error> {
        let (mut dealt, seed, is_allowed) = (0, seed.named("folds"), (2..=255).contains(&count));
        self.for_each_hand(grouping, |mut hand| {
            hand.shuffle(seed);
            hand.assign(|nth| label(((dealt + nth) % count.max(1)) as u8));
            dealt += hand.units.list.len();
        });
        if is_allowed && count <= dealt {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "cannot make {count} folds of {dealt} interactions or orders; `folds` takes 2 to 255, and each needs a row"
        )))
    }

    /// Makes the validation rows training rows again.
    pub fn forget_validation(&mut self) {
        self.parts.iter_mut().filter(|part| **part == Part::Valid as u8).for_each(|part| *part = TRAIN);
    }

    /// The number of rows in a part.
    pub fn count(&self, part: Part) -> usize {
        self.parts.iter().filter(|&&own| own == part as u8).count()
    }

    /// Under one cut in time, the time from which rows are test rows.
    pub fn test_start(&self) -> Option<i64> {
        self.test_start
    }

    /// The interactions of these parts. Under a split by time, they know nothing of later parts. Only those that `keep_rows`
    /// can be split again or updated.
    pub fn select(&self, parts: RangeInclusive<Part>, keep_rows: bool) -> Interactions {
        let (first, last) = (*parts.start() as u8, *parts.end() as u8);
        Interactions::of_histories(self.all.shape(), keep_rows, |user, history| {
            self.all.history(user, &mut history.rows);
            let own = &self.parts[self.starts[user]..self.starts[user + 1]];
            let is_visible = |part: &&u8| !self.is_by_time || **part <= last;
            let mut visible = own.iter().map(|part| is_visible(&part));
            history.rows.retain(|_| visible.next() == Some(true));
            history.wanted.extend(own.iter().filter(is_visible).map(|part| (first..=last).contains(part)));
        })
    }

    /// For each entry, the label of its first row.
    pub(super) fn by_entry(&self) -> Vec<u8> {
        let (mut labels, mut settlement) = (Vec::with_capacity(self.all.len()), Settlement::default());
        self.all.for_each_history(|user, rows| {
            settlement.settle(rows, &self.all.feedback);
            let firsts = settlement.pairs().filter_map(|mut pair| pair.find(|&at| settlement.left[at] > 0.0));
            labels.extend(firsts.map(|at| self.parts[self.starts[user] + at]));
        });
        labels
    }

    /// Shows `visit` each user, with the units of the rows that are still training rows.
    fn for_each_hand(&mut self, grouping: Grouping, visit: impl FnMut(Hand)) {
        let mut parts = std::mem::take(&mut self.parts);
        self.show_hands(0..self.starts.len() - 1, &mut parts, grouping, visit);
        self.parts = parts;
    }

    /// The same in any order, on all threads.
    fn par_for_each_hand(&mut self, grouping: Grouping, visit: impl Fn(Hand) + Sync) {
        let (mut parts, users) = (std::mem::take(&mut self.parts), self.starts.len() - 1);
        let mut rest = &mut parts[..];
        let blocks = Vec::from_iter((0..users).step_by(USERS_AT_ONCE).map(|first| {
            let end = users.min(first + USERS_AT_ONCE);
            (
                first..end,
                rest.split_off_mut(..self.starts[end] - self.starts[first]).expect("each row has a part"),
            )
        }));
        blocks.into_par_iter().for_each(|(users, parts)| self.show_hands(users, parts, grouping, &visit));
        self.parts = parts;
    }

    /// `parts` are those of the rows of these `users`.
    fn show_hands(
        &self,
        users: Range<usize>,
        mut parts: &mut [u8],
        grouping: Grouping,
        mut visit: impl FnMut(Hand),
    ) {
        let (mut units, mut rows) = (Units::default(), Vec::new());
        for user in users {
            self.all.history(user, &mut rows);
            let parts = parts.split_off_mut(..rows.len()).expect("each row has a part");
            units.group(&rows, |at| parts[at] == TRAIN, &self.all.feedback, grouping, self.is_by_time);
            visit(Hand { user, rows: &rows, units: &mut units, parts });
        }
    }

    fn cut_in_time(&mut self, shares: Shares, grouping: Grouping) -> Result<(), Error> {
        let mut times = Vec::new();
        self.for_each_hand(grouping, |Hand { rows, units, .. }| {
            for unit in &units.list {
                times.extend(std::iter::repeat_n(rows[unit.anchor].time.seconds, unit.size));
            }
        });
        times.retain(|&time| time != Moment::NONE.seconds);
        let cuts = cuts_in(times, shares)?;
        self.test_start = Some(cuts[1]).filter(|&cut| cut < i64::MAX).or(self.test_start);
        self.par_for_each_hand(grouping, |mut hand| {
            let rows = hand.rows;
            let moment = |at: usize| rows[at].time.seconds;
            let parts = Vec::from_iter(hand.units.list.iter().map(|unit| part_at(moment(unit.anchor), cuts)));
            hand.assign_in_time(|nth| parts[nth], moment, cuts);
        });
        Ok(())
    }
}

impl Hand<'_> {
    /// Puts the units in random order, and gives the user's own generator.
    fn shuffle(&mut self, seed: Seed) -> Random {
        let mut random = seed.at(self.user as u64).random();
        self.units.list.shuffle(&mut random);
        random
    }

    /// Gives each unit's rows the label of its place in the list.
    fn assign(&mut self, label: impl Fn(usize) -> u8) {
        for (nth, unit) in self.units.list.iter().enumerate() {
            self.units.rows_of(unit).for_each(|at| self.parts[at] = label(nth));
        }
    }

    /// The same, where all other rows, such as returns and a pair's later repeats, go by the `cuts`.
    fn assign_in_time(&mut self, label: impl Fn(usize) -> u8, moment: impl Fn(usize) -> i64, cuts: [i64; 2]) {
        for (at, part) in self.parts.iter_mut().enumerate().filter(|(_, part)| **part == TRAIN) {
            *part = part_at(moment(at), cuts);
        }
        for (nth, unit) in self.units.list.iter().enumerate() {
            let own =
                self.units.rows_of(unit).filter(|&at| unit.is_whole || moment(at) == moment(unit.anchor));
            own.for_each(|at| self.parts[at] = label(nth));
        }
    }
}

/// `cuts` are the first moments of validation and test.
fn part_at(moment: i64, cuts: [i64; 2]) -> u8 {
    if moment >= cuts[1] { Part::Test as u8 } else { u8::from(moment >= cuts[0]) }
}

/// The first times of validation and test.
fn cuts_in(mut times: Vec<i64>, shares: Shares) -> Result<[i64; 2], Error> {
    times.sort_unstable();
    let ending_at = |share: f64| share * times.len() as f64;
    let before_test = if shares.test() > 0.0 {
        nearest_cut(&times, ending_at(1.0 - shares.test()))
    } else {
        Some(times.len())
    };
    let before_valid = before_test.and_then(|end| {
        let cut = nearest_cut(&times[..end], ending_at(shares.train())).filter(|_| shares.valid() > 0.0);
        // With only two distinct times validation goes empty, which leaves a test worth running.
        cut.or((shares.test() > 0.0 || shares.valid() == 0.0).then_some(end))
    });
    let cuts = before_valid.zip(before_test).map(<[usize; 2]>::from);
    let cuts = cuts.map(|cuts| cuts.map(|cut| times.get(cut).copied().unwrap_or(i64::MAX)));
    cuts.ok_or_else(|| Error::invalid("`split=time` needs two or more distinct times; use `split=random`"))
}

/// The position nearest to `target` at which the time changes.
fn nearest_cut(sorted: &[i64], target: f64) -> Option<usize> {
    let time = *sorted.get(target as usize).or(sorted.last())?;
    let distance = |cut: &usize| (*cut as f64 - target).abs();
    [sorted.partition_point(|&other| other < time), sorted.partition_point(|&other| other <= time)]
        .into_iter()
        .filter(|cut| (1..sorted.len()).contains(cut))
        .min_by(|one, other| distance(one).total_cmp(&distance(other)))
}
