//! What `/metrics` tells. Every label's value comes from the program, never from a request, so the series are few.

use std::time::{Duration, SystemTime};

use gnn_recommend::RankedList;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::question::Endpoint;
use crate::snapshot::Snapshot;

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The route of a request that has none.
pub const NO_ROUTE: &str = "other";

const UNKNOWN_USER: &str = "unknown_user";
const NO_HISTORY: &str = "no_history";

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
struct Outcome {
    route: &'static str,
    status: u16,
}

pub struct Metrics {
    registry: Registry,
    requests: Family<Outcome, Counter>,
    seconds: Family<Labels<1>, Histogram>,
    reloads: Family<Labels<2>, Counter>,
    stale: Family<Labels<1>, Gauge>,
    lists: Family<Labels<1>, Counter>,
    short_lists: Family<Labels<1>, Counter>,
    fallbacks: Family<Labels<1>, Counter>,
    ages: Family<Labels<1>, Gauge>,
    generation: Gauge,
    loaded: Gauge,
    users: Gauge,
    items: Gauge,
    queued: Gauge,
    pub connections: Gauge,
    pub passes: Counter,
}

/// Counters that start at zero for each value of their label, so that alerts see their first change.
fn counters(label: &'static str, values: &[&'static str]) -> Family<Labels<1>, Counter> {
    let family = Family::<_, Counter>::default();
    for &value in values {
        family.get_or_create(&[(label, value)]).inc_by(0);
    }
    family
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("gnn");
        let mut gauge = |name, help| add::<Gauge>(&mut registry, name, help, Gauge::default());
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_25, 2.0, 16));
        let listing = [Endpoint::Recommend, Endpoint::Similar, Endpoint::Audience].map(Endpoint::path);
        Self {
            generation: gauge("generation", "The number of states that the served files have had"),
            loaded: gauge("loaded_timestamp_seconds", "When the present state was taken in"),
            users: gauge("model_users", "The users of the model"),
            items: gauge("model_items", "The items of the model"),
            queued: gauge("queued_questions", "Questions that wait for a thread"),
            connections: gauge("connections", "Open connections"),
            passes: add(
                &mut registry,
                "passes",
                "Passes over the model, each for one or more questions",
                Counter::default(),
            ),
            requests: add(&mut registry, "requests", "Requests that have been answered", Family::default()),
            seconds: add(
                &mut registry,
                "request_duration_seconds",
                "The time from a request's headers to its answer",
                Family::new_with_constructor(buckets),
            ),
            reloads: add(
                &mut registry,
                "reloads",
                "Changed files that were taken in or refused",
                Family::default(),
            ),
            stale: add(
                &mut registry,
                "stale",
                "1 while a file's newest contents are not served",
                Family::default(),
            ),
            lists: add(&mut registry, "lists", "Lists that have been made", counters("route", &listing)),
            short_lists: add(
                &mut registry,
                "short_lists",
                "Lists with fewer entries than were asked for",
                counters("route", &listing),
            ),
            fallbacks: add(
                &mut registry,
                "fallbacks",
                "Lists for unknown users, and lists of popular items for want of a history",
                counters("cause", &[UNKNOWN_USER, NO_HISTORY]),
            ),
            ages: add(
                &mut registry,
                "data_age_seconds",
                "The time since the model's newest interaction, and since each served file was written",
                Family::default(),
            ),
            registry,
        }
    }
}

impl Metrics {
    pub fn count(&self, route: &'static str, status: u16) {
        self.requests.get_or_create(&Outcome { route, status }).inc();
    }

    pub fn time(&self, route: &'static str, taken: Duration) {
        self.seconds.get_or_create(&[("route", route)]).observe(taken.as_secs_f64());
    }

    /// `k` is the length that was asked for.
    pub fn list(&self, endpoint: Endpoint, list: &RankedList, k: usize) {
        let route = [("route", endpoint.path())];
        self.lists.get_or_create(&route).inc();
        self.short_lists.get_or_create(&route).inc_by((list.items.len() < k).into());
        if list.is_fallback || list.is_popular {
            let cause = if list.is_fallback { UNKNOWN_USER } else { NO_HISTORY };
            self.fallbacks.get_or_create(&[("cause", cause)]).inc();
        }
    }

    /// Starts a file's series at zero, so that alerts see their first change.
    pub fn watch(&self, file: &'static str) {
        self.stale.get_or_create(&[("file", file)]).set(0);
        for result in ["ok", "refused"] {
            self.reloads.get_or_create(&[("file", file), ("result", result)]).inc_by(0);
        }
    }

    pub fn reload(&self, file: &'static str, is_refused: bool) {
        self.reloads
            .get_or_create(&[("file", file), ("result", if is_refused { "refused" } else { "ok" })])
            .inc();
        self.stale.get_or_create(&[("file", file)]).set(is_refused.into());
    }

    pub fn serve(&self, snapshot: &Snapshot) {
        self.generation.set(snapshot.generation as i64);
        self.loaded.set(unix_seconds(SystemTime::now()));
        self.users.set(snapshot.model().users().len() as i64);
        self.items.set(snapshot.model().items().len() as i64);
    }

    pub fn text(&self, snapshot: &Snapshot, queued: usize) -> String {
        let (now, contents) = (unix_seconds(SystemTime::now()), &snapshot.contents);
        let files = contents.written.iter().map(|(&file, &time)| (file, unix_seconds(time)));
        for (of, time) in files.chain(contents.newest_row.map(|time| ("interactions", time))) {
            self.ages.get_or_create(&[("of", of)]).set(now.saturating_sub(time));
        }
        if contents.newest_row.is_none() {
            self.ages.remove(&[("of", "interactions")]);
        }
        self.queued.set(queued as i64);
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("a string takes any text");
        page
    }
}

fn unix_seconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}
