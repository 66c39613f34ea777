//! A scorer's part of a model file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use gnn_graph::{Csr, Pattern};
use serde::{Deserialize, Serialize};

use super::KINDS;
use crate::archive::{Archive, Writer};
use crate::error::require;
use crate::{DotProduct, Error, Scorer, Table};

/// Reads what a scorer [wrote](super::StoredScorer::write).
pub type ReadScorer = fn(&ScorerReader) -> Result<Scorer, Error>;

static REGISTERED: RwLock<BTreeMap<&str, ReadScorer>> = RwLock::new(BTreeMap::new());

/// How scores are made, from the tensors under `prefix`.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scoring {
    pub score: String,
    pub prefix: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Scoring>,
}

impl Scoring {
    pub fn name(&self, own: &str) -> String {
        format!("{}.{own}", self.prefix)
    }
}

impl Scorer {
    /// Lets this process open models whose scorer is of a further kind. gnn's own kinds cannot be replaced.
    pub fn register(kind: &'static str, read: ReadScorer) {
        REGISTERED.write().unwrap_or_else(PoisonError::into_inner).insert(kind, read);
    }

    /// The bytes of its numbers in a model file.
    pub fn bytes(&self) -> u64 {
        self.written().0.bytes()
    }

    pub(crate) fn write_to<'a>(&'a self, writer: &mut Writer<'a>, prefix: &str) -> Scoring {
        ScorerWriter::under(prefix, writer, |file| self.write(file))
    }

    fn written(&self) -> (Writer<'_>, Scoring) {
        let mut writer = Writer::default();
        let scoring = self.write_to(&mut writer, "");
        (writer, scoring)
    }
}

impl PartialEq for Scorer {
    fn eq(&self, other: &Self) -> bool {
        self.written() == other.written()
    }
}

/// Takes a scorer's tensors, whose names need only differ from each other.
pub struct ScorerWriter<'w, 'a> {
    pub(crate) writer: &'w mut Writer<'a>,
    pub(crate) scoring: Scoring,
}

impl<'a> ScorerWriter<'_, 'a> {
    fn under(
        prefix: &str,
        writer: &mut Writer<'a>,
        write: impl FnOnce(&mut ScorerWriter<'_, 'a>) -> &'static str,
    ) -> Scoring {
        let mut file =
            ScorerWriter { writer, scoring: Scoring { prefix: prefix.into(), ..Scoring::default() } };
        Scoring { score: write(&mut file).into(), ..file.scoring }
    }

    /// Adds a finite number to the file's header.
    pub fn parameter(&mut self, name: &str, value: f64) {
        self.scoring.parameters.insert(name.into(), value);
    }

    /// Adds a list of numbers.
    pub fn list(&mut self, name: &str, values: impl Into<Cow<'a, [f32]>>) {
        self.writer.list(self.scoring.name(name), values);
    }

    /// Adds a dense matrix.
    pub fn table(&mut self, name: &str, table: &'a Table) {
        self.writer.table(self.scoring.name(name), table);
    }

    /// Adds `users`, `items` and `bias`.
    pub fn tables(&mut self, tables: &'a DotProduct) {
        self.table("users", tables.user_vectors());
        self.table("items", tables.item_vectors());
        self.list("bias", tables.bias());
    }

    /// Adds a sparse matrix with a column for each item, under these names for its offsets, columns and values.
    pub fn sparse(&mut self, [offsets, columns, values]: [&str; 3], matrix: &'a Csr) {
        self.writer.offsets(self.scoring.name(offsets), matrix.offsets());
        self.writer.list(self.scoring.name(columns), matrix.indices());
        self.list(values, matrix.values());
    }

    /// Adds the weights of the model's interactions, unless all are 1.
    pub fn history(&mut self, history: &'a Csr) {
        if history.values().iter().any(|&weight| weight != 1.0) {
            self.list("history", history.values());
        }
    }

    /// Adds the next part, whose kind `write` gives.
    pub(crate) fn part(&mut self, write: impl FnOnce(&mut ScorerWriter<'_, 'a>) -> &'static str) {
        let prefix = self.scoring.name(&self.scoring.parts.len().to_string());
        self.part_under(&prefix, write);
    }

    /// The same with a prefix of its own.
    pub(crate) fn part_under(
        &mut self,
        prefix: &str,
        write: impl FnOnce(&mut ScorerWriter<'_, 'a>) -> &'static str,
    ) {
        self.scoring.parts.push(Self::under(prefix, self.writer, write));
    }
}

/// Gives back what a [`ScorerWriter`] took. A file may be damaged, so the scorer has to check the shapes.
#[derive(Clone, Copy)]
pub struct ScorerReader<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) scoring: &'a Scoring,
    pub(crate) seen: &'a Pattern,
}

impl<'a> ScorerReader<'a> {
    /// The interactions that the model has learnt from.
    pub fn seen(&self) -> &'a Pattern {
        self.seen
    }

    /// A number in the file's header, if it is there.
    pub fn parameter(&self, name: &str) -> Option<f64> {
        self.scoring.parameters.get(name).copied()
    }

    /// Whether there is a tensor of this name.
    pub fn has(&self, name: &str) -> bool {
        self.archive.has(&self.name(name))
    }

    /// A list of numbers.
    pub fn list(&self, name: &str) -> Result<Vec<f32>, Error> {
        self.archive.list(&self.name(name)).map(<[f32]>::to_vec)
    }

    /// A dense matrix, without a copy.
    pub fn table(&self, name: &str) -> Result<Table, Error> {
        self.archive.table(&self.name(name))
    }

    /// `users`, `items` and `bias`.
    pub fn tables(&self) -> Result<DotProduct, Error> {
        DotProduct::new(self.table("users")?, self.table("items")?, self.list("bias")?)
    }

    /// A sparse matrix of so many rows.
    pub fn sparse(&self, [offsets, columns, values]: [&str; 3], rows: usize) -> Result<Csr, Error> {
        let offsets = self.archive.offsets(&self.name(offsets))?;
        let columns = self.archive.list(&self.name(columns))?.to_vec();
        Ok(Csr::from_parts((rows, self.seen.columns()), offsets, columns, self.list(values)?)?)
    }

    /// The model's interactions, with their weights.
    pub fn history(&self) -> Result<Csr, Error> {
        let weights = self.has("history").then(|| self.list("history")).transpose()?;
        let fits = weights.as_ref().is_none_or(|weights| weights.len() == self.seen.entries());
        require(fits, "a weight is missing")?;
        Ok(Csr::on(self.seen, weights))
    }

    /// The only number of a list.
    pub(crate) fn number(&self, name: &str) -> Result<f32, Error> {
        Ok(self.list(name)?.first().copied().unwrap_or(f32::NAN))
    }

    pub(crate) fn name(&self, own: &str) -> String {
        self.scoring.name(own)
    }

    pub(crate) fn scorer(&self) -> Result<Scorer, Error> {
        let kind = &*self.scoring.score;
        let own = KINDS.iter().find(|own| own.0 == kind).map(|own| own.1);
        let registered = || REGISTERED.read().unwrap_or_else(PoisonError::into_inner).get(kind).copied();
        own.or_else(registered).ok_or_else(|| self.unknown_kind())?(self)
    }

    pub(crate) fn unknown_kind(&self) -> Error {
        self.archive.refusal(format!("this gnn cannot score by {:?}; upgrade gnn", self.scoring.score))
    }

    /// What `read` makes of each part of a blend, with that part's weight.
    pub(crate) fn weighted_parts<T>(
        &self,
        read: impl Fn(&Self) -> Result<T, Error>,
    ) -> Result<Vec<(T, f32)>, Error> {
        let (parts, weights) = (&self.scoring.parts, self.list("weights")?);
        require(weights.len() == parts.len(), "a part of the blend has no weight")?;
        parts
            .iter()
            .zip(weights)
            .map(|(scoring, weight)| Ok((read(&Self { scoring, ..*self })?, weight)))
            .collect()
    }
}
