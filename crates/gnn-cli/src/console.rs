//! Results go to standard output, and everything else to standard error. Neither panics on a closed pipe.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Console {
    pub quiet: bool,
}

impl Console {
    /// What was read or done, unless `--quiet`.
    pub fn note(self, note: impl Display) {
        if !self.quiet {
            writeln!(stderr(), "{}", printable(&note.to_string())).ok();
        }
    }

    /// Something that may make the result other than expected; `--quiet` does not hide it.
    pub fn warn(self, warning: impl Display) {
        writeln!(stderr(), "warning: {}", printable(&warning.to_string())).ok();
    }

    pub fn error(error: &anyhow::Error) {
        writeln!(stderr(), "error: {}", printable(&error.to_string())).ok();
    }

    pub fn print(self, text: impl Display) -> std::io::Result<()> {
        writeln!(stdout(), "{text}")
    }

    pub fn print_json(self, object: &impl Serialize) -> anyhow::Result<()> {
        Ok(self.print(serde_json::to_string(object)?)?)
    }
}

/// Escapes line breaks and terminal codes, which ids, titles and file names may hold.
pub fn printable(text: &str) -> String {
    let escape = |letter: char| {
        if letter.is_control() { letter.escape_default().collect() } else { letter.to_string() }
    };
    text.chars().map(escape).collect()
}

/// "1 row", "1,200 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count as u64), if count == 1 { "" } else { "s" })
}
