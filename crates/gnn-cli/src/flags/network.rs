//! What the commands for neural networks share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{Encoding, Features};
use gnn_pipeline::{Balance, NetworkJob, NetworkSettings};

use super::{Common, side_options, source};
use crate::UsageError;
use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Features")]
pub struct FeatureFlags {
    /// The nodes' features: a table of numbers, categories and text, node,feature,value rows, .mtx, .npy or .npz (default: a graph file's own)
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Task {
    /// The labels are classes
    Classification,
    /// The labels are numbers
    Regression,
}

/// What the labels of nodes or graphs are.
#[derive(Args)]
pub struct TargetFlags {
    /// What to predict (default: classification)
    #[arg(long, value_name = "NAME")]
    task: Option<Task>,
    /// Count every class equally, and choose thresholds on validation: auto (default; if one class has 85%), always or never
    #[arg(long, value_name = "WHEN")]
    balance: Option<Balance>,
}

impl TargetFlags {
    pub fn apply(&self, job: NetworkJob) -> NetworkJob {
        job.regression(self.task == Some(Task::Regression)).balance(self.balance.unwrap_or_default())
    }
}

impl Common {
    /// Opens the backend too.
    pub fn network_job(
        &self,
        model: Option<&str>,
        settings: &NetworkSettings,
        runs: Option<usize>,
    ) -> Result<NetworkJob> {
        self.open_backend()?;
        Ok(model
            .map_or_else(NetworkJob::default, NetworkJob::new)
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
