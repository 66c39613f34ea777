//! What the threads of one server share.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use crate::http::Access;
use crate::metrics::Metrics;
use crate::snapshot::Snapshot;
use crate::workers::Queue;
use crate::{Event, Limits};

pub type Observer = Box<dyn Fn(&Event) + Send + Sync>;

pub struct Shared {
    pub snapshot: ArcSwap<Snapshot>,
    /// For each kind of file whose newest contents are not being served, why.
    pub stale: Mutex<BTreeMap<&'static str, String>>,
    pub queue: Queue,
    pub limits: Limits,
    pub access: Access,
    pub metrics: Metrics,
    pub observer: Observer,
}

/// No lock here guards anything that a panic could leave half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
