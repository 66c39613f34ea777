//! A pool of threads for each call in progress.
//!
//! rayon's global pool has one size for ever, and has lost its threads in a forked process. Two commands must not share a pool
//! either, since a thread that waits in one would start the other, under the first one's host.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// That of a program's main thread, on which commands otherwise run.
const STACK_BYTES: usize = 8 << 20;

/// It is locked only by a thread that holds the GIL, so no fork happens meanwhile.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

pub struct Pool {
    pub threads: ThreadPool,
    /// The process that made it, and the size that was asked for.
    key: (u32, Option<usize>),
}

impl Pool {
    /// One of so many threads, or else of one for each core.
    pub fn take(_: Python, threads: Option<usize>) -> PyResult<Self> {
        let key = (std::process::id(), threads);
        let idle =
            IDLE.lock().unwrap_or_else(PoisonError::into_inner).extract_if(.., |pool| pool.key == key).next();
        idle.map(Ok).unwrap_or_else(|| {
            let builder = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(STACK_BYTES);
            Ok(Self { threads: builder.build().map_err(|cause| PyOSError::new_err(cause.to_string()))?, key })
        })
    }

    /// Keeps it for another call, once its work is done.
    pub fn put_back(self, _: Python) {
        IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(self);
    }
}

/// Does short work on a pool, without the GIL.
pub fn compute<T: Send, E: Into<anyhow::Error> + Send>(
    py: Python,
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T, E> + Send,
) -> PyResult<T> {
    let pool = Pool::take(py, threads)?;
    let result = py.detach(|| pool.threads.install(work));
    pool.put_back(py);
    result.map_err(|error| crate::errors::exception(py, error))
}
