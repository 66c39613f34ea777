//! What the times of interactions say about items, users and pairs. Stored trees refer to these features by position, so a new one
//! goes at the end of its list.

use gnn_data::Interactions;
use gnn_kernels::map_blocks;
use rayon::prelude::*;

use crate::clock::extent;
use crate::error::require;
use crate::{Clock, Error, ScorerReader, ScorerWriter, Table};

/// Whether a score may only rise (1) or only fall (-1) with each feature of an item.
pub(super) const ITEM_DIRECTIONS: [i8; OF_ITEM] = [1, 1, 1, 1, 0, 1, 1, 1, -1, -1, 0, 0, 1, 1, 1, 1, 1, 1, 0];
pub(super) const OF_ITEM: usize = 19;
pub(super) const OF_USER: usize = 7;
pub(super) const OF_PAIR: usize = 9;

/// The half-lives of an item's trends, as [ages](Clock::age).
const TRENDS: [f32; 4] = [0.005, 0.02, 0.08, 0.3];
/// Events within so many days of a user's first belong to that visit.
const SAME_VISIT: f32 = 0.25;
const YEAR: f32 = 365.0;
const MONTH: f32 = 30.0;
/// The position of an item's usual interval among its features.
const INTERVAL: usize = 11;
/// The users or items that a thread takes at a time.
const BLOCK: usize = 256;

/// The sums over one item's events.
#[derive(Clone, Copy, Default)]
struct ItemSums {
    trends: [f32; TRENDS.len()],
    users: f32,
    /// The events after a user's first, and the days between those and the ones before them.
    repeats: f32,
    intervals: f32,
    first: f32,
    last: Option<f32>,
    /// A year ago, the events of the month to come and of the month before.
    last_year: [f32; 2],
    /// The second and third trend among users who had been there before, and who may want other things than first-time visitors.
    returning: [f32; 2],
    /// The second trend by the events that the others do not count: all of them, or with repeats only a user's first.
    other_trend: f32,
    /// The logarithms of its users' numbers of items, weighted as for the third trend.
    activity: f32,
}

impl ItemSums {
    /// `first_visit` and `activity` are those of the event's user.
    fn add_event(&mut self, days: f32, age: f32, first_visit: f32, activity: f32) {
        let weights = TRENDS.map(|half_life| (-age / half_life).exp2());
        self.trends.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
        if days < first_visit - SAME_VISIT {
            self.returning = [self.returning[0] + weights[1], self.returning[1] + weights[2]];
        }
        self.activity += weights[2] * activity;
        if (days - YEAR).abs() < MONTH {
            self.last_year[usize::from(days > YEAR)] += 1.0;
        }
    }

    /// Counts become shares of `all`, so that trees fitted on the past still suit them when there is more data.
    fn features(&self, all: &Self, clock: &Clock) -> [f32; OF_ITEM] {
        let share = |own: f32, all: f32| own / all.max(1.0);
        let trend = |at: usize| share(self.trends[at], all.trends[at]);
        // The recent events, over those that the item's longer record would lead one to expect.
        let rise = |at: usize, usual: f32| (self.trends[at] + 1.0) / (usual * all.trends[at] + 1.0);
        let popularity = share(self.users, all.users);
        [
            trend(0),
            trend(1),
            trend(2),
            trend(3),
            popularity,
            rise(0, trend(2)),
            rise(1, trend(3)),
            rise(2, popularity),
            clock.age(self.first),
            self.last.map_or(1.0, |days| clock.age(days)),
            self.repeats / (self.users + 2.0),
            self.intervals / self.repeats.max(1.0),
            share(self.last_year[0], all.last_year[0]),
            (self.last_year[0] + 1.0) / (self.last_year[1] + 1.0),
            share(self.returning[0], all.returning[0]),
            share(self.returning[1], all.returning[1]),
            (self.returning[1] + 0.5) / (self.trends[2] + 1.0),
            share(self.other_trend, all.other_trend),
            self.activity / self.trends[2].max(1e-6),
        ]
    }
}

/// The features of each item, and the clock of the data that they come from.
#[derive(Clone, Debug)]
pub(super) struct ItemSignals {
    pub clock: Clock,
    pub table: Table,
}

impl ItemSignals {
    /// Without `repeat`, only a user's first event with an item counts for its trend.
    pub fn new(rows: &Interactions, repeat: bool) -> Result<Self, Error> {
        let clock = Clock::new(rows);
        let seen = rows.pattern();
        let of_user = |user: usize| {
            let first_visit = extent(seen.span(user).flat_map(|entry| clock.events(rows, entry))).0;
            (first_visit, (seen.span(user).len() as f32).ln())
        };
        let users: Vec<_> = (0..seen.rows()).into_par_iter().with_min_len(BLOCK).map(of_user).collect();
        let by_item = seen.with_values(Vec::from_iter(0..seen.entries())).transposed();
        let of_item = |item: usize| {
            let mut own = ItemSums::default();
            for (&user, &entry) in by_item.row(item).iter().zip(&by_item.values()[by_item.span(item)]) {
                let ((first_visit, activity), events) = (users[user as usize], clock.events(rows, entry));
                let [counted, others] =
                    [repeat, !repeat].map(|all| events.clone().take(if all { usize::MAX } else { 1 }));
                counted.for_each(|days| own.add_event(days, clock.age(days), first_visit, activity));
                own.other_trend += others.map(|days| clock.freshness(days, TRENDS[1])).sum::<f32>();
                let (first, last, count) = extent(events);
                own.users += 1.0;
                own.repeats += count - 1.0;
                own.intervals += first - last;
                own.first = own.first.max(first);
                own.last = Some(own.last.map_or(last, |other| other.min(last)));
            }
            own
        };
        let sums: Vec<_> = (0..seen.columns()).into_par_iter().with_min_len(BLOCK).map(of_item).collect();
        let total =
            |of: &dyn Fn(&ItemSums) -> f32| sums.iter().map(|own| f64::from(of(own))).sum::<f64>() as f32;
        let all = ItemSums {
            trends: std::array::from_fn(|at| total(&|own| own.trends[at])),
            users: total(&|own| own.users),
            returning: std::array::from_fn(|at| total(&|own| own.returning[at])),
            other_trend: total(&|own| own.other_trend),
            last_year: [total(&|own| own.last_year[0]), 0.0],
            ..ItemSums::default()
        };
        let values = Vec::from_iter(sums.iter().flat_map(|own| own.features(&all, &clock)));
        Ok(Self { table: Table::new(values, sums.len(), OF_ITEM)?, clock })
    }

    /// With so many items in all, of which the further ones have no events.
    pub fn grown(&self, items: usize) -> Self {
        let none = ItemSums::default();
        Self { table: self.table.grown(items, &none.features(&none, &self.clock)), clock: self.clock.clone() }
    }

    pub fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        self.clock.write(file);
        file.table("features.items", &self.table);
    }

    pub fn read(file: &ScorerReader) -> Result<Self, Error> {
        let clock = Clock::read(file)?;
        Ok(Self { clock, table: read_table(file, "features.items", file.seen().columns(), OF_ITEM)? })
    }
}

pub(super) fn read_table(file: &ScorerReader, name: &str, rows: usize, width: usize) -> Result<Table, Error> {
    let table = file.table(name)?;
    require((table.rows(), table.width()) == (rows, width), "a feature is missing")?;
    Ok(table)
}

/// The features of each user and, for repeats, of each of their pairs.
#[derive(Clone, Debug)]
pub(crate) struct UserSignals {
    pub(super) users: Table,
    pub(super) pairs: Option<Table>,
    /// For attributes, each pair's weight, which halves with every later visit of its user.
    pub(super) recency: Option<Table>,
}

impl UserSignals {
    pub(super) fn new(
        rows: &Interactions,
        items: &ItemSignals,
        repeat: bool,
        has_attributes: bool,
    ) -> Result<Self, Error> {
        let (seen, clock) = (rows.pattern(), &items.clock);
        let add = |[mut users, mut pairs, mut recency]: [Vec<f32>; 3], user: usize| {
            let mut visits = Vec::from_iter(seen.span(user).flat_map(|entry| clock.events(rows, entry)));
            let events = visits.len() as f32;
            visits.sort_unstable_by(f32::total_cmp);
            visits.dedup();
            let [last, first] = [visits.first(), visits.last()].map(|days| days.copied().unwrap_or(0.0));
            let of_item = |entry: usize| items.table.row(seen.indices()[entry] as usize);
            let count = seen.span(user).len().max(1) as f32;
            let mean = |feature: usize| {
                seen.span(user).map(|entry| of_item(entry)[feature].sqrt()).sum::<f32>() / count
            };
            let features: [f32; OF_USER] = [
                count,
                visits.len() as f32,
                clock.age(last),
                clock.age(first),
                events / count,
                mean(1),
                mean(4),
            ];
            users.extend(features);
            for entry in seen.span(user).filter(|_| repeat) {
                pairs.extend(of_pair(clock.events(rows, entry), &visits, of_item(entry)[INTERVAL], clock));
            }
            for entry in seen.span(user).filter(|_| has_attributes) {
                let last = extent(clock.events(rows, entry)).1;
                recency.push((-(visits.partition_point(|&other| other < last) as f32)).exp2());
            }
            [users, pairs, recency]
        };
        let blocks = map_blocks(0..seen.rows(), BLOCK, |users| users.fold(Default::default(), add));
        let [users, pairs, recency] =
            [0, 1, 2].map(|list| Vec::from_iter(blocks.iter().map(|block| &block[list][..])).concat());
        let recency = has_attributes.then(|| Table::new(recency, rows.len(), 1)).transpose()?;
        let pairs = repeat.then(|| Table::new(pairs, rows.len(), OF_PAIR)).transpose()?;
        Ok(Self { users: Table::new(users, seen.rows(), OF_USER)?, pairs, recency })
    }

    pub(super) fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        file.table("features.users", &self.users);
        if let Some(pairs) = &self.pairs {
            file.table("features.pairs", pairs);
        }
        if let Some(recency) = &self.recency {
            file.table("features.recency", recency);
        }
    }

    pub(super) fn read(file: &ScorerReader, repeat: bool, has_attributes: bool) -> Result<Self, Error> {
        let seen = file.seen();
        let pairs =
            repeat.then(|| read_table(file, "features.pairs", seen.entries(), OF_PAIR)).transpose()?;
        let recency =
            has_attributes.then(|| read_table(file, "features.recency", seen.entries(), 1)).transpose()?;
        Ok(Self { users: read_table(file, "features.users", seen.rows(), OF_USER)?, pairs, recency })
    }
}

/// `visits` are the days since each of the user's distinct times, rising. `usual` is the item's interval among all users.
fn of_pair(
    events: impl Iterator<Item = f32> + Clone,
    visits: &[f32],
    usual: f32,
    clock: &Clock,
) -> [f32; OF_PAIR] {
    let (first, last, count) = extent(events.clone());
    let visits_since = |days: f32| visits.partition_point(|&other| other < days) as f32;
    let by_age = |half_life: f32| events.clone().map(|days| clock.freshness(days, half_life)).sum::<f32>();
    let by_visits =
        |half_life: f32| events.clone().map(|days| (-visits_since(days) / half_life).exp2()).sum::<f32>();
    let overdue = |interval: f32| if interval > 0.0 { (last + 1.0) / (interval + 1.0) } else { -1.0 };
    [
        by_age(0.3),
        by_age(0.07),
        by_visits(6.0),
        count,
        count / (visits_since(first) + 3.0),
        1.0 - clock.age(last),
        1.0 / (1.0 + visits_since(last)),
        overdue((first - last) / (count - 1.0).max(1.0)),
        overdue(usual),
    ]
}

#[cfg(test)]
mod tests {
    use gnn_data::{Dataset, ReadOptions, Source};

    use super::*;

    #[test]
    fn features_have_their_worked_values() {
        // Ann bought milk 20, 10 and 0 days ago, and a pen 10 days ago. Bob bought milk 20 days ago.
        let text = "user,item,date\nann,milk,2024-01-01\nann,milk,2024-01-11\nann,pen,2024-01-11\nann,milk,2024-01-21\nbob,milk,2024-01-01";
        let data =
            Dataset::read(&Source::bytes("rows.csv", text.as_bytes().to_vec()), &ReadOptions::default())
                .unwrap();
        let items = ItemSignals::new(data.interactions(), true).unwrap();
        let users = UserSignals::new(data.interactions(), &items, true, false).unwrap();
        let assert_near = |found: &[f32], wanted: &[f32]| {
            let is_near = found.iter().zip(wanted).all(|(one, other)| (one - other).abs() < 0.005);
            assert!(is_near, "{found:?} is not {wanted:?}");
        };
        // Of the five events, none, a fifth and three fifths are newer than those of each day.
        let [today, earlier, earliest] = [0.0_f32, 0.2, 0.6].map(|age| (-age / 0.3).exp2());
        let milk = today + earlier + 2.0 * earliest;
        assert_near(&items.table.row(0)[3..5], &[milk / (milk + earlier), 2.0 / 3.0]);
        assert_near(&items.table.row(0)[8..12], &[0.6, 0.0, 2.0 / 4.0, 10.0]);
        assert_near(&users.users.row(0)[..5], &[2.0, 3.0, 0.0, 0.6, 2.0]);
        let pairs = users.pairs.unwrap();
        assert_near(&pairs.row(0)[..1], &[today + earlier + earliest]);
        assert_near(&pairs.row(0)[3..], &[3.0, 3.0 / 5.0, 1.0, 1.0, 1.0 / 11.0, 1.0 / 11.0]);
        assert_near(&pairs.row(2)[3..], &[1.0, 1.0 / 3.0, 0.4, 1.0, -1.0, 21.0 / 11.0]);
    }
}
