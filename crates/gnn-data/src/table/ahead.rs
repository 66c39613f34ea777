//! Runs iterators on other threads, a little ahead of their reader.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

/// The items of all `parts`, in order. So many parts are under way `at_once`, and each gets at most `lead` items ahead.
pub(super) fn chained_ahead<T: Send + 'static>(
    parts: impl Iterator<Item = impl Iterator<Item = T> + Send + 'static>,
    at_once: usize,
    lead: usize,
) -> impl Iterator<Item = T> {
    let (mut waiting, mut running) = (parts.map(move |part| Ahead::new(part, lead)).fuse(), VecDeque::new());
    let next = move || {
        running.extend(waiting.by_ref().take(at_once - running.len()));
        running.pop_front()
    };
    std::iter::from_fn(next).flatten()
}

struct Ahead<T>(Option<(Receiver<T>, JoinHandle<()>)>);

impl<T: Send + 'static> Ahead<T> {
    fn new(mut items: impl Iterator<Item = T> + Send + 'static, lead: usize) -> Self {
        let (sender, receiver) = sync_channel(lead);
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
        assert!(chained_ahead([0..700, 700..700, 700..701, 701..1000].into_iter(), 3, 8).eq(0..1000));
        assert!(chained_ahead(std::iter::repeat(0_u64..), 2, 8).take(3).eq(0..3));
    }

    #[test]
    #[should_panic(expected = "midway")]
    fn a_panic_reaches_the_reader() {
        Ahead::new((0..9).inspect(|&item| assert!(item < 5, "midway")), 8).for_each(drop);
    }
}
