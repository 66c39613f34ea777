//! The places for connections. When all are taken, the connection that has waited longest for a request gives up its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::socket::Progress;
use crate::shared::locked;

/// A connection that is asked to leave may have just got a request. After so long, the next one is asked.
const HANDOVER: Duration = Duration::from_secs(1);

/// The connections that have not been asked to leave, by their numbers.
type Holders = Arc<Mutex<HashMap<u64, (Progress, Arc<Notify>)>>>;

pub struct Places {
    count: usize,
    free: Arc<Semaphore>,
    holders: Holders,
    given: u64,
}

/// Free again once it is dropped.
pub struct Place {
    pub progress: Progress,
    notice: Arc<Notify>,
    holders: Holders,
    number: u64,
    _permit: OwnedSemaphorePermit,
}

impl Places {
    pub fn new(count: usize) -> Self {
        Self { count, free: Arc::new(Semaphore::new(count)), holders: Holders::default(), given: 0 }
    }

    /// `None` if every connection has a request under way.
    pub async fn take(&mut self) -> Option<Place> {
        let permit = loop {
            if let Ok(permit) = self.free.clone().try_acquire_owned() {
                break permit;
            } else if !self.evict() {
                return None;
            } else if let Ok(permit) = timeout(HANDOVER, self.free.clone().acquire_owned()).await {
                break permit.ok()?;
            }
        };
        self.given += 1;
        let (progress, notice) = (Progress::start(), Arc::new(Notify::new()));
        locked(&self.holders).insert(self.given, (progress.clone(), notice.clone()));
        Some(Place { progress, notice, holders: self.holders.clone(), number: self.given, _permit: permit })
    }

    /// Asks the connection that has waited longest for a request to leave. False if there is none.
    pub fn evict(&self) -> bool {
        let mut holders = locked(&self.holders);
        let waiting = holders.iter().filter_map(|(&number, (progress, _))| {
            let (phase, since) = progress.get();
            phase.awaits_request().then_some((since, number))
        });
        let longest = waiting.min().and_then(|(_, number)| holders.remove(&number));
        longest.map(|(_, notice)| notice.notify_one()).is_some()
    }

    pub async fn all_free(&self) {
        drop(self.free.acquire_many(self.count as u32).await);
    }
}

impl Place {
    /// Returns, once, when a new connection needs it.
    pub async fn is_wanted(&self) {
        self.notice.notified().await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        locked(&self.holders).remove(&self.number);
    }
}
