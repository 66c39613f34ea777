//! Runs an iterator on another thread, a little ahead of its reader.

use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

/// The items that may wait.
const WAITING: usize = 32;

pub(super) struct Ahead<T>(Option<(Receiver<T>, JoinHandle<()>)>);

impl<T: Send + 'static> Ahead<T> {
    pub fn new(mut items: impl Iterator<Item = T> + Send + 'static) -> Self {
        let (sender, receiver) = sync_channel(WAITING);
        // Not a task of the pool, whose threads may all be waiting for it.
        Self(Some((receiver, thread::spawn(move || _ = items.try_for_each(|item| sender.send(item))))))
    }
}

impl<T> Ahead<T> {
    fn finish(&mut self) -> thread::Result<()> {
        let Some((receiver, worker)) = self.0.take() else { return Ok(()) };
        drop(receiver);
        worker.join()
    }
}

impl<T> Iterator for Ahead<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        // A panic must not pass for the end of the items.
        self.0.as_ref()?.0.recv().ok().or_else(|| {
            self.finish().unwrap_or_else(|panic| resume_unwind(panic));
            None
        })
    }
}

/// The thread ends first, so that it never outlives a host's table.
impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        self.finish().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_in_order_and_an_endless_source_ends_with_its_reader() {
        assert!(Ahead::new(0..1000).eq(0..1000));
        assert!(Ahead::new(0_u64..).take(3).eq(0..3));
    }

    #[test]
    #[should_panic(expected = "midway")]
    fn a_panic_reaches_the_reader() {
        Ahead::new((0..9).inspect(|&item| assert!(item < 5, "midway"))).for_each(drop);
    }
}
