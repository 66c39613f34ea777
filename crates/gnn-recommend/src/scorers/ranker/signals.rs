//! What the times of interactions say about items, users and pairs. Stored trees refer to these features by position, so a new one
//! goes at the end of its list.

use gnn_data::Interactions;

use crate::error::require;
use crate::{Error, ScorerReader, ScorerWriter, Table};

pub(super) const OF_ITEM: usize = 14;
pub(super) const OF_USER: usize = 7;
pub(super) const OF_PAIR: usize = 9;

const QUANTILES: usize = 1024;
/// The half-lives of an item's trends, as [ages](Clock::age).
const TRENDS: [f32; 4] = [0.005, 0.02, 0.08, 0.3];
const YEAR: f32 = 365.0;
const MONTH: f32 = 30.0;
/// The position of an item's usual interval among its features.
const INTERVAL: usize = 11;

/// Tells how long ago something was.
#[derive(Clone, Debug)]
struct Clock {
    now: i64,
    /// Quantiles of the days since each event, rising.
    days: Vec<f32>,
}

impl Clock {
    fn new(rows: &Interactions) -> Self {
        let clock = Self { now: rows.present().unwrap_or_default(), days: Vec::new() };
        let mut all = Vec::from_iter((0..rows.len()).flat_map(|entry| clock.events(rows, entry)));
        all.sort_unstable_by(f32::total_cmp);
        let days = (0..QUANTILES).filter_map(|at| all.get(at * all.len() / QUANTILES).copied()).collect();
        Self { days, ..clock }
    }

    /// The days since each event of a pair, the oldest first. A history without times is from just now.
    fn events(&self, rows: &Interactions, entry: usize) -> impl Iterator<Item = f32> + Clone {
        let times = rows.times_of(entry).chain(rows.times().is_none().then_some(self.now));
        times.map(|time| self.now.saturating_sub(time).max(0) as f32 / 86_400.0)
    }

    /// The share of all events that are newer. It means the same for a week of clicks as for ten years of orders.
    fn age(&self, days: f32) -> f32 {
        self.days.partition_point(|&other| other < days) as f32 / QUANTILES as f32
    }
}

/// The first and the last of a pair's events, and their number.
fn extent(events: impl Iterator<Item = f32>) -> (f32, f32, f32) {
    events.fold((0.0, f32::MAX, 0.0), |(first, last, count), days| {
        (days.max(first), days.min(last), count + 1.0)
    })
}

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
}

impl ItemSums {
    fn add_event(&mut self, days: f32, age: f32) {
        self.trends.iter_mut().zip(TRENDS).for_each(|(sum, half_life)| *sum += (-age / half_life).exp2());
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
        ]
    }
}

/// The features of each item, and the clock of the data that they come from.
#[derive(Clone, Debug)]
pub(super) struct ItemSignals {
    clock: Clock,
    pub table: Table,
}

impl ItemSignals {
    /// Without `repeat`, only a user's first event with an item counts for its trend.
    pub fn new(rows: &Interactions, repeat: bool) -> Result<Self, Error> {
        let clock = Clock::new(rows);
        let mut sums = vec![ItemSums::default(); rows.pattern().columns()];
        for (entry, &item) in rows.pattern().indices().iter().enumerate() {
            let (own, events) = (&mut sums[item as usize], clock.events(rows, entry));
            let (first, last, count) = extent(events.clone());
            events
                .take(if repeat { usize::MAX } else { 1 })
                .for_each(|days| own.add_event(days, clock.age(days)));
            own.users += 1.0;
            own.repeats += count - 1.0;
            own.intervals += first - last;
            own.first = own.first.max(first);
            own.last = Some(own.last.map_or(last, |other| other.min(last)));
        }
        let total =
            |of: &dyn Fn(&ItemSums) -> f32| sums.iter().map(|own| f64::from(of(own))).sum::<f64>() as f32;
        let all = ItemSums {
            trends: std::array::from_fn(|at| total(&|own| own.trends[at])),
            users: total(&|own| own.users),
            last_year: [total(&|own| own.last_year[0]), 0.0],
            ..ItemSums::default()
        };
        let values = Vec::from_iter(sums.iter().flat_map(|own| own.features(&all, &clock)));
        Ok(Self { table: Table::new(values, sums.len(), OF_ITEM)?, clock })
    }

    pub fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        file.parameter("now", self.clock.now as f64);
        file.list("features.days", &self.clock.days[..]);
        file.table("features.items", &self.table);
    }

    pub fn read(file: &ScorerReader) -> Result<Self, Error> {
        let clock = Clock {
            now: file.parameter("now").unwrap_or_default() as i64,
            days: file.list("features.days")?,
        };
        Ok(Self { clock, table: read_table(file, "features.items", file.seen().columns(), OF_ITEM)? })
    }
}

fn read_table(file: &ScorerReader, name: &str, rows: usize, width: usize) -> Result<Table, Error> {
    let table = file.table(name)?;
    require((table.rows(), table.width()) == (rows, width), "a feature is missing")?;
    Ok(table)
}

/// The features of each user and, for repeats, of each of their pairs.
#[derive(Clone, Debug)]
pub(crate) struct UserSignals {
    pub(super) users: Table,
    pub(super) pairs: Option<Table>,
}

impl UserSignals {
    pub(super) fn new(rows: &Interactions, items: &ItemSignals, repeat: bool) -> Result<Self, Error> {
        let (seen, clock) = (rows.pattern(), &items.clock);
        let (mut users, mut pairs) = (Vec::with_capacity(seen.rows() * OF_USER), Vec::new());
        for user in 0..seen.rows() {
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
        }
        let pairs = repeat.then(|| Table::new(pairs, rows.len(), OF_PAIR)).transpose()?;
        Ok(Self { users: Table::new(users, seen.rows(), OF_USER)?, pairs })
    }

    pub(super) fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        file.table("features.users", &self.users);
        if let Some(pairs) = &self.pairs {
            file.table("features.pairs", pairs);
        }
    }

    pub(super) fn read(file: &ScorerReader, repeat: bool) -> Result<Self, Error> {
        let seen = file.seen();
        let pairs =
            repeat.then(|| read_table(file, "features.pairs", seen.entries(), OF_PAIR)).transpose()?;
        Ok(Self { users: read_table(file, "features.users", seen.rows(), OF_USER)?, pairs })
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
    let by_age =
        |half_life: f32| events.clone().map(|days| (-clock.age(days) / half_life).exp2()).sum::<f32>();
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
        let users = UserSignals::new(data.interactions(), &items, true).unwrap();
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
