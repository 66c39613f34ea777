use std::fmt;
use std::path::PathBuf;

/// What a server tells its [observer](crate::Server::observer). Each displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A changed file is now being served.
    Reloaded(PathBuf),
    /// A changed file was not taken in, for this reason, and what it held before is still being served.
    Refused(String),
    /// Something that may make the lists, or who can get them, other than expected.
    Warning(String),
    /// No more connections are taken, and the requests under way are being finished.
    Stopping,
}

impl Event {
    /// Whether someone should look into it.
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Warning(_))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reloaded(path) => write!(formatter, "reloaded {}", path.display()),
            Self::Refused(reason) => write!(formatter, "still serving the old contents: {reason}"),
            Self::Warning(warning) => formatter.write_str(warning),
            Self::Stopping => formatter.write_str("stopping"),
        }
    }
}
