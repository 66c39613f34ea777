//! The layout in a model file of its interactions, the rows behind them, and where those came from.

use std::borrow::Cow;

use gnn_data::{Feedback, Interactions, LogColumns, Provenance, ReadRules};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::archive::{Archive, Element, Writer};
use crate::error::require;
use crate::{Error, Model};

/// Format 1 has neither key.
#[derive(Serialize, Deserialize)]
pub(crate) struct HistoryHeader {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reading: Option<ReadRules>,
    /// There if the file has the rows behind its interactions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    feedback: Option<Feedback>,
}

impl HistoryHeader {
    pub fn write<'a>(model: &'a Model, writer: &mut Writer<'a>) -> Self {
        let (rows, Provenance { rules, files, ending, removed }) = (&model.interactions, &model.provenance);
        let seen = rows.pattern();
        writer.offsets("interactions.offsets", seen.offsets());
        writer.list("interactions.items", seen.indices());
        rows.times().inspect(|&times| writer.list("interactions.times", times));
        rows.ratings().inspect(|&ratings| writer.list("interactions.ratings", ratings));
        rows.counts().inspect(|&counts| writer.list("interactions.counts", counts));
        rows.amounts().inspect(|&amounts| writer.list("interactions.amounts", amounts));
        if !rows.repeats().is_empty() {
            let repeats = rows.repeats().iter();
            writer.list("repeats.entries", Vec::from_iter(repeats.clone().map(|repeat| repeat.0 as u64)));
            writer.list("repeats.times", Vec::from_iter(repeats.clone().map(|repeat| repeat.1)));
            writer.list("repeats.amounts", Vec::from_iter(repeats.map(|repeat| repeat.2)));
        }
        if let Some(disliked) = rows.disliked() {
            writer.offsets("disliked.offsets", disliked.offsets());
            writer.list("disliked.items", disliked.indices());
        }
        let feedback = rows.log().map(|(log, feedback)| {
            unless_empty(writer, "log.ends", log.ends);
            unless_empty(writer, "log.items", log.items);
            unless_empty(writer, "log.seconds", log.seconds);
            unless_empty(writer, "log.nanos", log.nanos);
            unless_empty(writer, "log.orders", log.orders);
            unless_empty(writer, "log.ratings", log.ratings);
            unless_empty(writer, "log.amounts", log.amounts);
            unless_empty(writer, "log.kinds", log.kinds);
            feedback
        });
        unless_empty(writer, "files", files.as_flattened());
        unless_empty(writer, "files.ending", ending.as_slice());
        unless_empty(writer, "removed.hashes", Vec::from_iter(removed.keys().copied()));
        unless_empty(writer, "removed.times", Vec::from_iter(removed.values().copied()));
        Self { reading: Some(rules.clone()), feedback }
    }

    pub fn provenance(
        self,
        archive: &Archive,
        settings: &Map<String, Value>,
        rows: &Interactions,
    ) -> Result<Provenance, Error> {
        let (hashes, times) =
            (optional::<u64>(archive, "removed.hashes")?, optional::<i64>(archive, "removed.times")?);
        require(hashes.len() == times.len(), "a removed user has no time")?;
        Ok(Provenance {
            rules: self.reading.unwrap_or_else(|| ReadRules::from_settings(settings, rows.times().is_some())),
            files: optional(archive, "files")?.as_chunks().0.to_vec(),
            ending: optional(archive, "files.ending")?.first().copied(),
            removed: hashes.iter().copied().zip(times.iter().copied()).collect(),
        })
    }
}

fn unless_empty<'a, T: Element>(writer: &mut Writer<'a>, name: &str, values: impl Into<Cow<'a, [T]>>) {
    Some(values.into())
        .filter(|values| !values.is_empty())
        .into_iter()
        .for_each(|values| writer.list(name, values));
}

fn optional<'a, T: Element>(archive: &'a Archive, name: &str) -> Result<&'a [T], Error> {
    if archive.has(name) { archive.list(name) } else { Ok(&[]) }
}

pub(crate) fn read_interactions(
    archive: &Archive,
    header: &HistoryHeader,
    shape: (usize, usize),
) -> Result<Interactions, Error> {
    let mut interactions =
        Interactions::new(archive.pattern(shape, "interactions.offsets", "interactions.items")?);
    if archive.has("interactions.times") {
        interactions = interactions.with_times(archive.list("interactions.times")?.to_vec())?;
    }
    if archive.has("interactions.ratings") {
        interactions = interactions.with_ratings(archive.list("interactions.ratings")?.to_vec())?;
    }
    if archive.has("interactions.counts") {
        interactions = interactions.with_counts(archive.list("interactions.counts")?.to_vec())?;
    }
    if archive.has("interactions.amounts") {
        interactions = interactions.with_amounts(archive.list("interactions.amounts")?.to_vec())?;
    }
    if archive.has("repeats.entries") {
        let values =
            archive.list::<i64>("repeats.times")?.iter().zip(archive.list::<f32>("repeats.amounts")?);
        let repeats = archive.offsets("repeats.entries")?.into_iter().zip(values);
        interactions = interactions
            .with_repeats(repeats.map(|(entry, (&time, &amount))| (entry, time, amount)).collect())?;
    }
    if archive.has("disliked.offsets") {
        interactions =
            interactions.with_disliked(archive.pattern(shape, "disliked.offsets", "disliked.items")?);
    }
    let Some(feedback) = header.feedback else { return Ok(interactions) };
    let log = LogColumns {
        ends: optional(archive, "log.ends")?.into(),
        items: optional(archive, "log.items")?,
        seconds: optional(archive, "log.seconds")?,
        nanos: optional(archive, "log.nanos")?,
        orders: optional(archive, "log.orders")?,
        ratings: optional(archive, "log.ratings")?,
        amounts: optional(archive, "log.amounts")?,
        kinds: optional(archive, "log.kinds")?.into(),
    };
    Ok(interactions.with_log(log, feedback)?)
}
