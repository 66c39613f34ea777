//! `gnn._native`, on which the Python package in `python/gnn` is built. `_native.pyi` there describes it.

mod arrow;
mod command;
mod errors;
mod model;
mod partitions;
mod pools;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::command::{describe_flags, main, run};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::partitions::{check_settings, fit, partition, run_task, with_users};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
