//! What the driver sends to the partitions in a round.

use gnn_graph::Dense;
use serde::{Deserialize, Serialize};

use crate::{Error, als, lightgcn};

/// A round's work, with a row of numbers for each item.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub(crate) work: Work,
    pub(crate) table: Dense,
    /// Further numbers, which each kind of work describes.
    pub(crate) extras: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    Count,
    Als(als::Round),
    LightGcn(lightgcn::Round),
}

/// What a task does to a partition's state, which tells a cluster what it must keep to recover from a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It stays as it is.
    Reads,
    /// The new one does not depend on the old one.
    Replaces,
    /// The new one does.
    Updates,
}

impl Task {
    pub(crate) fn new(work: Work, table: Dense, extras: &[f32]) -> Self {
        Self { work, table, extras: extras.to_vec() }
    }

    pub(crate) fn count() -> Self {
        Self::new(Work::Count, Dense::zeros(0, 1), &[])
    }

    /// What it does to a partition's state.
    pub fn effect(&self) -> Effect {
        match self.work {
            Work::Count => Effect::Reads,
            Work::Als(round) => round.effect(),
            Work::LightGcn(round) => round.effect(),
        }
    }

    /// About how many numbers a partition answers with, for so many items.
    pub fn answer_length(&self, items: usize) -> usize {
        match self.work {
            Work::Als(als::Round::Finish { .. }) | Work::LightGcn(lightgcn::Round::Finish) => 0,
            Work::Count | Work::Als(als::Round::Curvature) => items,
            _ => items * self.table.width(),
        }
    }

    /// A line of JSON, and then the numbers. Only the same version of this crate reads it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = serde_json::json!((self.work, self.table.width(), self.extras.len())).to_string();
        let [extras, table] = [&self.extras, self.table.values()].map(bytemuck::cast_slice);
        [header.as_bytes(), b"\n", extras, table].concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let read = || {
            let (header, numbers) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
            let (work, width, extras): (_, _, usize) = serde_json::from_slice(header).ok()?;
            let (extras, table) = numbers.split_at_checked(extras.checked_mul(size_of::<f32>())?)?;
            let table = Dense::new(bytemuck::pod_collect_to_vec(table), width).ok()?;
            Some(Self { work, table, extras: bytemuck::pod_collect_to_vec(extras) })
        };
        read().ok_or_else(|| Error::Mismatch("the task is damaged, or from another version of gnn".into()))
    }
}
