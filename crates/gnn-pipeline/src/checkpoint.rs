//! A job's state, in memory and in a checkpoint file.
//!
//! A job is a deterministic series of named stages. Resuming replays it: recorded validation scores are not
//! computed again, and a stage with a snapshot goes on from there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gnn_graph::Pattern;
use gnn_models::Snapshot;
use gnn_recommend::archive::{Archive, Format, Writer, header_of};
use serde::{Deserialize, Serialize};

use crate::training_set::TrainingSet;
use crate::{Error, Job, ValidationCurve};

const FORMAT: Format = Format { kind: "checkpoint", version: 2, command: "train" };

#[derive(Default)]
pub(crate) struct Checkpoint {
    identity: Identity,
    pub trials: Vec<ValidationCurve>,
    pub snapshots: BTreeMap<String, Snapshot>,
}

/// What must be equal for a checkpoint to belong to a job. The number of epochs is not part of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    options: String,
    rows: u32,
    /// Whether the job began under format 1, which has no such key.
    #[serde(default = "yes")]
    pub is_format_1: bool,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize)]
struct Header {
    identity: Identity,
    trials: Vec<ValidationCurve>,
    steps: BTreeMap<String, u64>,
}

impl Identity {
    /// `rows` are all that the job learns from.
    pub fn of(job: &Job, rows: &[&Pattern], training_set: &TrainingSet) -> Self {
        let mut options = job.settings.given();
        options.insert("model".into(), job.kind.name().into());
        options.insert("early_stop".into(), job.epochs.is_none().into());
        options.insert("seed".into(), job.seed.value().into());
        options.extend(job.repeat.then(|| ("repeat".into(), true.into())));
        options.extend(
            job.attributes
                .iter()
                .filter(|_| job.kind.tries_ranker())
                .map(|own| ("attributes".into(), own.columns.clone().into())),
        );
        options.sort_keys();
        let mut checksum = crc32fast::Hasher::new();
        let relations = training_set.graph_for(job).into_iter().flat_map(|graph| graph.side_relations());
        for rows in rows.iter().copied().chain(relations.map(|edge_type| &*edge_type.pairs)) {
            checksum.update(bytemuck::cast_slice(rows.offsets()));
            checksum.update(bytemuck::cast_slice(rows.indices()));
        }
        if job.is_weighted() {
            (0..training_set.all.len())
                .for_each(|entry| checksum.update(&training_set.all.amount(entry).to_ne_bytes()));
        }
        if options.contains_key("decay") || job.reads_sequences() {
            checksum.update(bytemuck::cast_slice(training_set.all.times().unwrap_or_default()));
        }
        Self {
            options: serde_json::Value::from(options).to_string(),
            rows: checksum.finalize(),
            is_format_1: job.is_format_1,
        }
    }

    /// That of the checkpoint of a training or a tuning at `path`, if there is one.
    pub fn stored(path: &Path) -> Option<Self> {
        #[derive(Deserialize)]
        struct Start {
            identity: Identity,
        }
        let open = |format| header_of::<Start>(path, format);
        Some(open(FORMAT).or_else(|| open(crate::tune::FORMAT))?.identity)
    }

    /// Fails unless the checkpoint at `path` has this identity.
    pub fn require(&self, stored: &Self, path: &Path) -> Result<(), Error> {
        let how = if stored.options != self.options {
            format!("the checkpoint was made with other options, {}", stored.options)
        } else if stored.rows != self.rows {
            "the checkpoint was made from other rows or relations, or another split of them".into()
        } else {
            return Ok(());
        };
        Err(Error::Resume(format!("{}: {how}; repeat the first call, or drop `resume`", path.display())))
    }
}

impl Checkpoint {
    /// The checkpoint's state if the job resumes, and otherwise an empty one.
    pub fn start(job: &Job, rows: &[&Pattern], training_set: &TrainingSet) -> Result<Self, Error> {
        let Some(path) = &job.checkpoint else { return Ok(Self::default()) };
        let identity = Identity::of(job, rows, training_set);
        if job.resume { Self::load(path, identity) } else { Ok(Self { identity, ..Self::default() }) }
    }

    /// Whether a job that does not resume would replace a checkpoint. Any other file there is an error.
    pub fn would_replace(job: &Job) -> Result<bool, Error> {
        let is_taken = |path: &&PathBuf| !job.resume && path.metadata().is_ok_and(|file| file.len() > 0);
        let Some(path) = job.checkpoint.as_ref().filter(is_taken) else { return Ok(false) };
        match header_of::<Header>(path, FORMAT) {
            Some(_) => Ok(true),
            None => Err(Error::Resume(format!(
                "{} exists and is no checkpoint; remove it, or give `checkpoint` another name",
                path.display()
            ))),
        }
    }

    fn load(path: &Path, identity: Identity) -> Result<Self, Error> {
        let (archive, header): (_, Header) = Archive::open(path, FORMAT)?;
        identity.require(&header.identity, path)?;
        let snapshot = |(stage, steps): (String, u64)| {
            let tables = archive.tables(&format!("{stage}/"))?;
            Ok((stage, Snapshot::new(steps, tables)))
        };
        let snapshots = header.steps.into_iter().map(snapshot).collect::<Result<_, Error>>()?;
        Ok(Self { identity, trials: header.trials, snapshots })
    }

    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let mut writer = Writer::default();
        for (stage, snapshot) in &self.snapshots {
            snapshot.tables.iter().for_each(|(name, table)| writer.table(format!("{stage}/{name}"), table));
        }
        let steps = self.snapshots.iter().map(|(stage, snapshot)| (stage.clone(), snapshot.steps)).collect();
        let header = Header { identity: self.identity.clone(), trials: self.trials.clone(), steps };
        Ok(writer.save(path, FORMAT, header)?)
    }
}
