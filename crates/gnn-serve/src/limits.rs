use std::time::Duration;

/// The bytes of a path with its query.
pub(crate) const URL_BYTES: usize = 8 << 10;
/// The bytes of a request's first line and headers.
pub(crate) const HEAD_BYTES: usize = 32 << 10;
/// Each condition costs a pass over the item table, for each of its values. A request may have as many quotas.
pub(crate) const CONDITIONS: usize = 16;
pub(crate) const CONDITION_BYTES: usize = 1024;
/// How long an unused connection is kept: longer than the minute of most proxies, so that they are the ones to close it.
pub(crate) const IDLE: Duration = Duration::from_secs(75);

/// What a server allows its clients. No limit is less than 1.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Limits {
    pub(crate) k: usize,
    pub(crate) history: usize,
    pub(crate) body_bytes: usize,
    pub(crate) connections: usize,
    pub(crate) queue: usize,
    pub(crate) timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        // The connections fit under the usual limit of 1,024 open files.
        Self {
            k: 1000,
            history: 1000,
            body_bytes: 1 << 20,
            connections: 900,
            queue: 512,
            timeout: Duration::from_secs(10),
        }
    }
}

impl Limits {
    /// The longest list; 1,000 by default.
    pub fn k(self, k: usize) -> Self {
        Self { k: k.max(1), ..self }
    }

    /// The most ids in a history; 1,000 by default.
    pub fn history(self, ids: usize) -> Self {
        Self { history: ids.max(1), ..self }
    }

    /// The largest body of a request; 1 MiB by default.
    pub fn body_bytes(self, bytes: usize) -> Self {
        Self { body_bytes: bytes.max(1), ..self }
    }

    /// The most open connections; 900 by default. Past that, the one that has waited longest for a request is closed.
    pub fn connections(self, connections: usize) -> Self {
        Self { connections: connections.clamp(1, 1 << 24), ..self }
    }

    /// The most questions that wait for a thread; 512 by default.
    pub fn queue(self, questions: usize) -> Self {
        Self { queue: questions.max(1), ..self }
    }

    /// The time for each of a request's headers, its body, its answer's making, and its answer's sending; 10 seconds by
    /// default, and at most a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(Duration::from_millis(1), Duration::from_secs(86_400)), ..self }
    }
}
