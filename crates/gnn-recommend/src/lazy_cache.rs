use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// A value that follows from its owner, is made when needed, and is shared by the owner's clones.
///
/// Nobody waits while it is made: its maker may use the thread pool, whose threads may ask for it.
pub(crate) struct LazyCache<T>(Arc<(OnceLock<T>, AtomicUsize)>);

impl<T> LazyCache<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.0.get()
    }

    /// Keeps `value`, unless another thread was quicker.
    pub fn keep(&self, value: T) -> &T {
        self.0.0.get_or_init(|| value)
    }

    pub fn get_or_make(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.keep(make()))
    }

    /// The value, if it is there. The call that brings the sum of all `demand` to `enough` makes it.
    pub fn after(&self, demand: usize, enough: usize, make: impl FnOnce() -> T) -> Option<&T> {
        self.get().or_else(|| {
            let before = self.0.1.fetch_add(demand, Ordering::Relaxed);
            (before < enough && before + demand >= enough).then(|| self.keep(make()))
        })
    }
}

impl<T> Clone for LazyCache<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for LazyCache<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

/// Equal owners have equal values, made or not.
impl<T> PartialEq for LazyCache<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> std::fmt::Debug for LazyCache<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad("LazyCache")
    }
}
