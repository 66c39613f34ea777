//! The progress bar, and Ctrl-C.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gnn_pipeline::{Observer, Progress};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::console::Console;
use crate::host::Listener;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static CATCH_INTERRUPTS: Once = Once::new();

/// From the first step on there is something to keep: a first Ctrl-C asks the job to stop, and a second ends the
/// process.
fn catch_interrupts(console: Console) {
    let handler = || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    };
    if let Err(cause) = ctrlc::set_handler(handler) {
        console.warn(format_args!("Ctrl-C will not keep the model: {cause}"));
    }
}

/// Draws on standard error if that is a terminal. Elsewhere it writes a line as each stage starts.
pub struct Watcher {
    bar: ProgressBar,
    console: Console,
    stage: String,
    started: Instant,
    catches_without_steps: bool,
    host: Option<Listener>,
}

impl Watcher {
    pub fn start(console: Console) -> anyhow::Result<Self> {
        let host = Listener::current();
        let bar =
            if console.quiet || host.is_some() { ProgressBar::hidden() } else { ProgressBar::no_length() };
        bar.set_style(ProgressStyle::with_template("{bar:24} {wide_msg}")?);
        Ok(Self {
            bar,
            console,
            stage: String::new(),
            started: Instant::now(),
            catches_without_steps: false,
            host,
        })
    }

    /// Lets Ctrl-C stop a job that takes no steps, and still has something to keep.
    pub fn catching(mut self) -> Self {
        self.catches_without_steps = true;
        self
    }

    /// Keeps the bar out of the way of a line, and does not draw it before the first step.
    fn above_bar(&self, write: impl FnOnce()) {
        if self.bar.position() == 0 { write() } else { self.bar.suspend(write) }
    }
}

impl Observer for Watcher {
    fn progress(&mut self, progress: &Progress) {
        if let Some(host) = &mut self.host {
            return host.progress(progress);
        }
        let Progress { stage, steps, expected_steps, epochs, loss, .. } = *progress;
        CATCH_INTERRUPTS.call_once(|| catch_interrupts(self.console));
        if self.bar.is_hidden() {
            if self.stage != stage {
                self.stage = stage.into();
                self.console.note(format_args!("training: {stage}"));
            }
            return;
        }
        // Reading does not count, and each model of a comparison counts its own steps.
        if self.bar.position() == 0 || steps < self.bar.position() {
            self.started = Instant::now();
        }
        // The mean since the start includes the pauses for validation, which a recent rate would miss.
        let left = self
            .started
            .elapsed()
            .mul_f64((expected_steps.saturating_sub(steps) as f64 / steps as f64).min(1e9));
        let loss = loss.map_or(String::new(), |loss| format!(", loss {loss:.4}"));
        self.bar.set_length(expected_steps);
        self.bar.set_position(steps);
        self.bar.set_message(format!("about {} left | {stage}: epoch {epochs}{loss}", HumanDuration(left)));
    }

    fn note(&mut self, note: &str) {
        self.above_bar(|| self.console.note(note));
    }

    fn warn(&mut self, warning: &str) {
        self.above_bar(|| self.console.warn(warning));
    }

    fn should_stop(&mut self) -> bool {
        if let Some(host) = &mut self.host {
            return host.should_stop();
        } else if self.catches_without_steps {
            CATCH_INTERRUPTS.call_once(|| catch_interrupts(self.console));
        }
        INTERRUPTED.load(Ordering::Relaxed)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// A bar with the time left, for a job that knows its share done. It draws only on a terminal.
pub struct ShareBar(ProgressBar, Option<Listener>, Console);

impl ShareBar {
    const PARTS: u64 = 10_000;

    pub fn start(console: Console) -> anyhow::Result<Self> {
        let host = Listener::current();
        let bar = if console.quiet || host.is_some() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(Self::PARTS)
        };
        Ok(Self(bar.with_style(ProgressStyle::with_template("{bar:24} about {eta} left")?), host, console))
    }
}

impl Observer for ShareBar {
    fn progress(&mut self, progress: &Progress) {
        self.0.set_position((progress.share() * Self::PARTS as f64) as u64);
        self.1.iter_mut().for_each(|host| host.progress(progress));
    }

    fn note(&mut self, note: &str) {
        self.0.suspend(|| self.2.note(note));
    }

    fn should_stop(&mut self) -> bool {
        self.1.as_mut().is_some_and(Observer::should_stop)
    }
}

impl Drop for ShareBar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
