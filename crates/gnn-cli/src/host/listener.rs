//! The host's observer, for any thread of a job.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gnn_pipeline::{Observer, Progress};

#[derive(Clone)]
pub struct Listener(Arc<Mutex<dyn Observer + Send>>);

impl Listener {
    pub(super) fn new(observer: impl Observer + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(observer)))
    }

    /// That of this thread's host.
    pub fn current() -> Option<Self> {
        super::with(|host| host.listener.clone())
    }

    fn lock(&self) -> MutexGuard<'_, dyn Observer + Send + 'static> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Listener {
    fn progress(&mut self, progress: &Progress) {
        self.lock().progress(progress);
    }

    fn note(&mut self, note: &str) {
        self.lock().note(note);
    }

    fn warn(&mut self, warning: &str) {
        self.lock().warn(warning);
    }

    fn should_stop(&mut self) -> bool {
        self.lock().should_stop()
    }
}
