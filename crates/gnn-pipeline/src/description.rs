//! A job as plain data, for serde.

use std::path::PathBuf;
use std::time::Duration;

use gnn_data::{Shares, SplitMethod};
use gnn_graph::Seed;
use gnn_models::{Backend, Settings};
use gnn_recommend::Protocol;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::{Error, Job, ModelKind};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Task {
    #[default]
    Ranking,
    Rating,
}

/// What is left out has its default.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Description {
    task: Task,
    model: Option<String>,
    settings: Settings,
    epochs: Option<u64>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    budget: Option<f64>,
    seed: Option<Seed>,
    backend: Option<String>,
    split: Option<SplitMethod>,
    shares: Option<Shares>,
    split_pairs: bool,
    keep_tested: bool,
    protocol: Protocol,
    repeat: bool,
    newest: Option<bool>,
    index: bool,
    runs: Option<usize>,
    folds: Option<usize>,
    checkpoint: Option<PathBuf>,
    resume: bool,
}

impl Description {
    fn into_job(self) -> Result<Job, Error> {
        let default = match (self.task, self.model.as_deref()) {
            (Task::Ranking, model) => model.map_or(Ok(Job::default()), Job::new)?,
            (Task::Rating, model) => Job::for_ratings(model.unwrap_or(ModelKind::FOR_RATINGS[0].name()))?,
        };
        let has_split = self.split.is_some() || self.shares.is_some();
        let job = Job {
            settings: self.settings,
            epochs: self.epochs,
            budget: self.budget.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default()),
            seed: self.seed.unwrap_or(default.seed),
            backend: self.backend.map_or(Ok(Backend::default()), |name| name.parse())?,
            split: has_split.then(|| (self.split.unwrap_or_default(), self.shares.unwrap_or_default())),
            cuts_orders: self.split_pairs,
            keeps_tested: self.keep_tested,
            repeat: self.repeat,
            newest: self.newest.unwrap_or(default.newest),
            index: self.index,
            runs: self.runs,
            folds: self.folds,
            checkpoint: self.checkpoint,
            resume: self.resume,
            ..default
        };
        let job = job.protocol(self.protocol);
        job.check().map(|()| job)
    }
}

impl<'de> Deserialize<'de> for Job {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Description::deserialize(deserializer)?.into_job().map_err(de::Error::custom)
    }
}

impl Serialize for Job {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.valid.is_some() || self.test.is_some() || !self.relations.is_empty() {
            return Err(ser::Error::custom(
                "a job that holds rows cannot be serialised; give them as Inputs",
            ));
        }
        let description = Description {
            task: if self.kind.predicts_ratings() { Task::Rating } else { Task::Ranking },
            model: (!self.picks_model).then(|| self.kind.name().into()),
            settings: self.settings.clone(),
            epochs: self.epochs,
            budget: self.budget.map(|budget| budget.as_secs_f64()),
            seed: Some(self.seed),
            backend: Some(self.backend.to_string()),
            split: self.split.map(|(method, _)| method),
            shares: self.split.map(|(_, shares)| shares),
            split_pairs: self.cuts_orders,
            keep_tested: self.keeps_tested,
            protocol: self.protocol.clone(),
            repeat: self.repeat,
            newest: Some(self.newest),
            index: self.index,
            runs: self.runs,
            folds: self.folds,
            checkpoint: self.checkpoint.clone(),
            resume: self.resume,
        };
        description.serialize(serializer)
    }
}
