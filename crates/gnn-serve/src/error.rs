use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a server could not start, or could not take in a file. Each displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: std::io::Error,
    },
    /// Other machines could reach it, and it has no token and was not asked to be [open](crate::Server::open).
    #[error("without a token, anyone who reaches {address} could read every user's history")]
    #[non_exhaustive]
    Unguarded {
        /// The address.
        address: SocketAddr,
    },
    /// The token cannot stand in a header.
    #[error("the token must be one or more visible ASCII characters, without blanks")]
    Token,
    /// A table of items is a folder of parts, whose changes the server cannot follow.
    #[error("{} is a folder, and the server follows only files; export the table as one file", .0.display())]
    Folder(PathBuf),
    /// The system gave no threads or signals.
    #[error("cannot start the server: {0}")]
    System(#[from] std::io::Error),
    /// The model could not be opened, or does not fit the settings.
    #[error(transparent)]
    Model(#[from] gnn_recommend::Error),
    /// A file of items could not be read.
    #[error(transparent)]
    Data(#[from] gnn_data::Error),
}
