use std::fmt::Display;
use std::io;

/// What went wrong. Each displays as one line that names the place, the value and the remedy where known.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened or read.
    #[error("cannot read {}: {cause}", one_line(file))]
    #[non_exhaustive]
    Read {
        /// The file's name.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A file could not be created or written.
    #[error("cannot write {}: {cause}", one_line(file))]
    #[non_exhaustive]
    Write {
        /// The file's name.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A public set's file did not arrive, or is not the one expected.
    #[error("cannot fetch {}: {}", one_line(address), one_line(problem))]
    #[non_exhaustive]
    Download {
        /// Where it was asked for.
        address: String,
        /// What went wrong.
        problem: String,
    },
    /// A file's content is wrong or ambiguous.
    #[error("{}{}: {problem}", one_line(file), line.map(|line| format!(", line {line}")).unwrap_or_default())]
    #[non_exhaustive]
    Content {
        /// The file's name.
        file: String,
        /// The line, counted from 1, unless the problem concerns the whole file.
        line: Option<u64>,
        /// The problem and its remedy.
        problem: String,
    },
    /// A setting has a value that cannot work.
    #[error("`{name}` {problem}")]
    Setting {
        /// Its name, in snake case.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// An argument cannot be used.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the reader of the output went away, as `head` does. A program should then end quietly.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn reading(file: impl Display, cause: io::Error) -> Self {
        Self::Read { file: file.to_string(), cause }
    }

    /// A failure to write this file.
    pub fn writing(file: impl Display, cause: io::Error) -> Self {
        Self::Write { file: file.to_string(), cause }
    }

    pub(crate) fn invalid(problem: impl Display) -> Self {
        Self::Invalid(problem.to_string())
    }

    pub(crate) fn setting(name: &str, problem: impl Display) -> Self {
        Self::Setting { name: name.into(), problem: problem.to_string() }
    }

    pub(crate) fn in_file(file: impl Display, problem: impl Display) -> Self {
        Self::Content { file: file.to_string(), line: None, problem: problem.to_string() }
    }

    pub(crate) fn at_line(file: impl Display, line: u64, problem: impl Display) -> Self {
        Self::Content { file: file.to_string(), line: Some(line), problem: problem.to_string() }
    }
}

/// Escapes line breaks and terminal codes, which a file or its name may hold.
pub fn one_line(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// A value as messages show it: quoted, on one line and of bounded length.
pub(crate) fn quoted(value: &str) -> String {
    const SHOWN: usize = 50;
    match value.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("\"{}...\"", one_line(&value[..cut])),
        None => format!("\"{}\"", one_line(value)),
    }
}

/// Values as messages list them.
pub(crate) fn listed<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 30;
    let mut values = values.into_iter();
    let shown: Vec<_> = values.by_ref().take(SHOWN).map(|value| quoted(value.as_ref())).collect();
    match values.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "12,345".
pub fn grouped(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// "1 row", "1,200 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_grouped_by_three() {
        assert_eq!([0, 999, 1000, 12_003_045].map(grouped), ["0", "999", "1,000", "12,003,045"]);
    }
}
