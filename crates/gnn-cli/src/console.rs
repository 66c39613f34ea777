//! Results go to standard output, and everything else to standard error. Neither panics on a closed pipe.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

pub use gnn_data::{counted, one_line};
use gnn_pipeline::Observer;
use serde::Serialize;

use crate::host::{self, Listener};
use crate::spelling::with_flags;

#[derive(Clone, Copy)]
pub struct Console {
    pub quiet: bool,
}

impl Console {
    /// What was read or done, unless `--quiet`.
    pub fn note(self, note: impl Display) {
        match Listener::current() {
            _ if self.quiet => {}
            Some(mut host) => host.note(&note.to_string()),
            None => drop(writeln!(stderr(), "{}", line(note))),
        }
    }

    /// Something that may make the result other than expected; `--quiet` does not hide it.
    pub fn warn(self, warning: impl Display) {
        match Listener::current() {
            Some(mut host) => host.warn(&warning.to_string()),
            None => drop(writeln!(stderr(), "warning: {}", line(warning))),
        }
    }

    pub fn error(error: &anyhow::Error) {
        writeln!(stderr(), "error: {}", line(error)).ok();
    }

    pub fn print(self, text: impl Display) -> std::io::Result<()> {
        writeln!(stdout(), "{text}")
    }

    /// The same for text that comes before a file is written, which a reader who has left must not prevent.
    pub fn print_first(self, text: impl Display) -> std::io::Result<()> {
        self.print(text)
            .or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }

    pub fn print_json(self, object: &impl Serialize) -> anyhow::Result<()> {
        if host::is_present() {
            let facts = serde_json::to_value(object)?;
            host::keep(|outcome| outcome.facts = facts);
            return Ok(());
        }
        Ok(self.print(serde_json::to_string(object)?)?)
    }
}

fn line(message: impl Display) -> String {
    one_line(&with_flags(&message.to_string()))
}

impl Observer for Console {
    fn note(&mut self, note: &str) {
        Self::note(*self, note);
    }

    fn warn(&mut self, warning: &str) {
        Self::warn(*self, warning);
    }
}
