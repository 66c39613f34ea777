//! What the commands for neural networks share.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, Features};
use gnn_pipeline::{NetworkJob, NetworkSettings};

use super::{Common, side_options, source};
use crate::UsageError;
use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Features")]
pub struct FeatureFlags {
    /// The nodes' features: MatrixMarket, a table with an id column, .npy or .parquet (default: none)
    #[arg(long, value_name = "FILE")]
    pub features: Option<PathBuf>,
    /// That table's first columns, such as _,node; _ leaves one out, and the rest are features
    #[arg(long, value_name = "NAMES", requires = "features")]
    features_columns: Option<String>,
    /// That table's text encoding
    #[arg(long, value_name = "NAME", requires = "features")]
    features_encoding: Option<Encoding>,
}

impl FeatureFlags {
    pub fn read(&self, console: Console) -> Result<Option<Features>> {
        let Some(path) = &self.features else { return Ok(None) };
        let features =
            Features::read(&source(path)?, &side_options(&self.features_columns, self.features_encoding))?;
        console.note(&features);
        Ok(Some(features))
    }
}

impl Common {
    /// Opens the backend too.
    pub fn network_job(
        &self,
        model: &str,
        settings: &NetworkSettings,
        runs: Option<usize>,
    ) -> Result<NetworkJob> {
        self.open_backend()?;
        Ok(NetworkJob::new(model)
            .settings(settings.clone())
            .seed(self.seed())
            .backend(self.backend)
            .runs(runs.unwrap_or(1)))
    }
}

/// A setting beside `--load` would be ignored.
pub fn refuse_unused(settings: &NetworkSettings, is_loaded: bool) -> Result<(), UsageError> {
    match settings.given().keys().next().filter(|_| is_loaded) {
        Some(name) => {
            Err(UsageError(format!("--{} is for training, and --load does none", name.replace('_', "-"))))
        }
        None => Ok(()),
    }
}
