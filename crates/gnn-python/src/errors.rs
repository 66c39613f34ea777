//! Raises each error as one of the exceptions in `gnn.errors`.

use std::io::ErrorKind;

use pyo3::prelude::*;

/// The exception of this class, with the flags in its message spelled as keywords.
pub fn raise(py: Python, class: &str, message: String) -> PyErr {
    let made = py.import("gnn._keywords").and_then(|keywords| {
        let message = keywords.call_method1("respell", (message,))?;
        py.import("gnn.errors")?.call_method1(class, (message,))
    });
    made.map_or_else(|failure| failure, PyErr::from_value)
}

pub fn exception(py: Python, error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let class = (error.downcast_ref().map(|_: &gnn_cli::UsageError| "SettingError"))
        .or_else(|| error.downcast_ref().map(of_pipeline))
        .or_else(|| error.downcast_ref().map(of_recommend))
        .or_else(|| error.downcast_ref().map(of_data))
        .or_else(|| error.downcast_ref().map(of_graph));
    raise(py, class.unwrap_or("DataError"), error.to_string())
}

fn of_pipeline(error: &gnn_pipeline::Error) -> &'static str {
    use gnn_pipeline::Error::*;
    match error {
        Setting { .. } | Options(_) | Resume(_) => "SettingError",
        Memory { .. } => "TooLargeError",
        Data(error) => of_data(error),
        Recommend(error) => of_recommend(error),
        Graph(error) => of_graph(error),
        _ => "Error",
    }
}

fn of_recommend(error: &gnn_recommend::Error) -> &'static str {
    use gnn_recommend::Error::*;
    match error {
        Io { cause, .. } => of_file(cause),
        UnknownUser(_) | UnknownItem(_) | UndescribedItem(_) => "UnknownIdError",
        Data(error) => of_data(error),
        Graph(error) => of_graph(error),
        _ => "DataError",
    }
}

fn of_data(error: &gnn_data::Error) -> &'static str {
    use gnn_data::Error::*;
    match error {
        // The readers report a column that they cannot decode in this way too.
        Read { cause, .. } if cause.raw_os_error().is_none() && cause.kind() != ErrorKind::NotFound => {
            "DataError"
        }
        Read { cause, .. } | Write { cause, .. } => of_file(cause),
        Setting { .. } => "SettingError",
        _ => "DataError",
    }
}

fn of_graph(error: &gnn_graph::Error) -> &'static str {
    match error {
        gnn_graph::Error::Setting { .. } => "SettingError",
        gnn_graph::Error::TooLarge(_) => "TooLargeError",
        _ => "DataError",
    }
}

fn of_file(cause: &std::io::Error) -> &'static str {
    if cause.kind() == ErrorKind::NotFound { "MissingFileError" } else { "FileError" }
}
