//! What `/metrics` tells. Every label's value comes from the program, never from a request, so the series are few.

use std::time::{Duration, SystemTime};

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::snapshot::Snapshot;

pub const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The route of a request that has none.
pub const NO_ROUTE: &str = "other";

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
    generation: Gauge,
    loaded: Gauge,
    users: Gauge,
    items: Gauge,
    queued: Gauge,
    pub connections: Gauge,
    pub passes: Counter,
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
        self.loaded.set(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64);
        self.users.set(snapshot.model().users().len() as i64);
        self.items.set(snapshot.model().items().len() as i64);
    }

    pub fn text(&self, queued: usize) -> String {
        self.queued.set(queued as i64);
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("a string takes any text");
        page
    }
}
