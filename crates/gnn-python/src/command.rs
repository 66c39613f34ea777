//! Runs a command on other threads, while the caller's waits without the GIL, passes on its messages and looks out for Ctrl-C.

use std::collections::HashMap;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use gnn_cli::host::{self, Call, Outcome};
use gnn_graph::{Observer, Progress};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow::{self, Rows};
use crate::errors::{exception, raise};
use crate::model::{Model, ids_and_numbers};
use crate::pools::Pool;

/// The time between two looks for Ctrl-C, and between two reports of progress.
const TICK: Duration = Duration::from_millis(100);

enum Event {
    Progress { stage: String, share: f64 },
    Note(String),
    Warning(String),
    Done(Box<std::thread::Result<anyhow::Result<Outcome>>>),
}

struct Messenger {
    events: Sender<Event>,
    stop: Arc<AtomicBool>,
    reported: Option<Instant>,
}

// A caller that has stopped waiting gets no message, which is no failure.
impl Observer for Messenger {
    fn progress(&mut self, progress: &Progress) {
        if self.reported.is_none_or(|time| time.elapsed() >= TICK) {
            self.reported = Some(Instant::now());
            self.events.send(Event::Progress { stage: progress.stage.into(), share: progress.share() }).ok();
        }
    }

    fn note(&mut self, note: &str) {
        self.events.send(Event::Note(note.into())).ok();
    }

    fn warn(&mut self, warning: &str) {
        self.events.send(Event::Warning(warning.into())).ok();
    }

    fn should_stop(&mut self) -> bool {
        self.stop.load(Relaxed)
    }
}

#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| gnn_cli::main(arguments))
}

#[pyfunction]
pub fn describe_flags() -> String {
    host::describe_flags().to_string()
}

#[pyfunction]
pub fn run<'py>(
    arguments: Vec<OsString>,
    inputs: HashMap<String, Bound<'py, PyAny>>,
    threads: Option<usize>,
    listener: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, mut call) = (listener.py(), Call { arguments, ..Call::default() });
    for (name, input) in inputs {
        match input.cast::<Model>() {
            Ok(model) => drop(call.models.insert(name.into(), model.get().model.clone())),
            Err(_) => drop(call.tables.insert(PathBuf::from(&name), arrow::source(&name, &input)?)),
        }
    }
    let ((sender, mut events), stop) = (channel(), Arc::new(AtomicBool::new(false)));
    let messenger = Messenger { events: sender.clone(), stop: stop.clone(), reported: None };
    let pool = Pool::take(py, threads)?;
    pool.threads.spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| host::run(call, messenger)));
        sender.send(Event::Done(result.into())).ok();
    });

    let mut takes_steps = false;
    let result = follow(&mut events, &listener, &mut takes_steps).inspect_err(|_| {
        stop.store(true, Relaxed);
        // A job that takes steps ends soon, and may have a checkpoint to write first. Another is left to end by itself.
        while takes_steps && !matches!(next(py, &mut events), Err(_) | Ok(Some(Event::Done(_)))) {}
    })?;
    let outcome = result.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        raise(py, "Error", format!("this is a bug in gnn: {}", text.unwrap_or("a panic")))
    })?;
    pool.put_back(py);
    to_python(py, outcome.map_err(|error| exception(py, error))?)
}

/// Tells the listener of each event up to the last. Fails on Ctrl-C, or if the listener does.
fn follow(
    events: &mut Receiver<Event>,
    listener: &Bound<PyAny>,
    takes_steps: &mut bool,
) -> PyResult<std::thread::Result<anyhow::Result<Outcome>>> {
    loop {
        match next(listener.py(), events)? {
            Some(Event::Progress { stage, share }) => {
                *takes_steps = true;
                listener.call_method1("progress", (stage, share))?
            }
            Some(Event::Note(note)) => listener.call_method1("note", (note,))?,
            Some(Event::Warning(warning)) => listener.call_method1("warn", (warning,))?,
            Some(Event::Done(result)) => return Ok(*result),
            None => continue,
        };
    }
}

/// The event of the next tick, if there is one.
fn next(py: Python, events: &mut Receiver<Event>) -> PyResult<Option<Event>> {
    py.check_signals()?;
    Ok(py.detach(move || events.recv_timeout(TICK).ok()))
}

fn to_python(py: Python, Outcome { facts, rows, vectors, model, page }: Outcome) -> PyResult<Bound<PyDict>> {
    let outcome = PyDict::new(py);
    outcome.set_item("facts", facts.to_string())?;
    outcome.set_item("rows", rows.map(Rows))?;
    outcome.set_item("vectors", vectors.as_ref().map(|vectors| ids_and_numbers(py, vectors)))?;
    outcome.set_item("model", model.map(|model| Model { model: model.into(), page }))?;
    Ok(outcome)
}
