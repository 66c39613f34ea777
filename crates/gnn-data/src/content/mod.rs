//! Turns the attributes of items or users into feature vectors.

mod columns;
mod text;

use std::collections::HashMap;
use std::fmt;

pub use columns::{ContentColumn, is_yes_or_no};
use gnn_graph::{Csr, Seed};
use gnn_kernels::normalise_rows;
use rayon::prelude::*;

use crate::{Error, IdMap, ItemTable};

/// The most frequent terms are kept, which bounds the size of a model.
const MOST_TERMS: usize = 1 << 16;
/// In a table of so many rows, a term that only one has is left out, since it tells nothing of any other.
const MANY_ROWS: usize = 50;

/// Gives each row of a table a feature vector of length 1: the TF-IDF weights of its words, categories and ranges of numbers, and
/// then any [vector](ItemTable::with_vectors) of its own. It displays as a line on what it makes of each column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vectoriser {
    columns: Vec<ContentColumn>,
    /// The hashes of the terms, ascending.
    terms: Vec<u32>,
    /// Each term's inverse document frequency.
    idf: Vec<f32>,
    /// The mean of the unit vectors. Those of language models share a large part, which says nothing.
    centre: Vec<f32>,
    left_out: Vec<String>,
}

impl Vectoriser {
    /// Learns the kinds of the `chosen` columns, or else of all, and their terms. Fails if one of those is missing.
    pub fn fit(table: &ItemTable, chosen: Option<&[String]>) -> Result<Self, Error> {
        let positions = match chosen {
            Some(names) => names.iter().map(|name| table.column(name)).collect::<Result<_, _>>()?,
            None => Vec::from_iter(0..table.columns().len()),
        };
        Ok(Self::of_columns(table, positions, |at| ContentColumn::of(table, at, chosen.is_some())))
    }

    /// The same for a table of users, without the columns that tell one person from another, such as names, addresses and all other text.
    pub fn of_groups(table: &ItemTable) -> Self {
        Self::of_columns(table, 0..table.columns().len(), |at| {
            ContentColumn::of(table, at, false)?.unless_personal()
        })
    }

    fn of_columns(
        table: &ItemTable,
        positions: impl IntoIterator<Item = usize>,
        understand: impl Fn(usize) -> Result<ContentColumn, &'static str>,
    ) -> Self {
        let mut own = Self::default();
        for at in positions {
            match understand(at) {
                Ok(column) => own.columns.push(column),
                Err(reason) => own.left_out.push(format!("{} ({reason})", table.columns()[at])),
            }
        }
        own.count_terms(table);
        if let Some(vectors) = table.vectors() {
            own.centre = vec![0.0; vectors.table().width()];
            for vector in vectors.table().iter() {
                let share = (vectors.ids().len() as f32).recip();
                own.centre
                    .iter_mut()
                    .zip(unit(vector.into()))
                    .for_each(|(mean, value)| *mean += share * value);
            }
        }
        own
    }

    /// The opposite of [`parts`](Self::parts).
    pub fn from_parts(
        columns: Vec<ContentColumn>,
        terms: Vec<u32>,
        [idf, centre]: [Vec<f32>; 2],
    ) -> Result<Self, Error> {
        if terms.len() != idf.len() || !terms.is_sorted_by(|one, next| one < next) {
            return Err(Error::Invalid("the terms are out of order, or lack their weights".into()));
        }
        Ok(Self { columns, terms, idf, centre, left_out: Vec::new() })
    }

    /// What a file has to store: the columns, the terms, their weights and the centre of the vectors.
    pub fn parts(&self) -> (&[ContentColumn], &[u32], [&[f32]; 2]) {
        (&self.columns, &self.terms, [&self.idf, &self.centre])
    }

    /// The names of the columns in use.
    pub fn columns(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// The length of the [vectors](ItemTable::with_vectors) that it takes; 0 for none.
    pub fn vector_width(&self) -> usize {
        self.centre.len()
    }

    /// The length of a feature vector.
    pub fn features(&self) -> usize {
        self.terms.len() + self.centre.len()
    }

    /// A row for each of `ids`, which is empty if the table says nothing known about it.
    pub fn transform(&self, table: &ItemTable, ids: &IdMap) -> Csr {
        let positions = self.positions(table);
        let features = |index: u32| {
            let id = ids.id(index);
            let terms = table.ids().index(id).map(|row| self.weighted_terms(table, &positions, row));
            let mut entries = terms.unwrap_or_default();
            entries
                .extend((self.terms.len() as u32..).zip(self.centred_vector(table, id).unwrap_or_default()));
            scale(&mut entries, 1.0);
            entries
        };
        let rows: Vec<_> = (0..ids.len() as u32).into_par_iter().with_min_len(256).map(features).collect();
        Csr::from_rows(self.features(), rows.into_iter().map(Vec::into_iter))
    }

    /// Those of `ids` for which the table has a vector, or any known word or category, each once and with their features.
    pub fn describe<'a>(
        &self,
        table: &ItemTable,
        ids: impl Iterator<Item = &'a str>,
    ) -> Result<(IdMap, Csr), Error> {
        let positions = self.positions(table);
        let has_terms = |row: u32| {
            let telling =
                positions.iter().copied().filter(|&(column, at)| column.identifies(table.value(row, at)));
            !self.weighted_terms(table, &Vec::from_iter(telling), row).is_empty()
        };
        let is_described = |id: &&str| {
            table.ids().index(id).is_some_and(has_terms) || self.centred_vector(table, id).is_some()
        };
        let mut described = IdMap::new();
        for id in Vec::from_iter(ids).into_par_iter().filter(is_described).collect::<Vec<_>>() {
            described.intern(id)?;
        }
        let features = self.transform(table, &described);
        Ok((described, features))
    }

    fn count_terms(&mut self, table: &ItemTable) {
        let (positions, rows) = (self.positions(table), table.ids().len());
        let distinct = |row: usize| {
            let groups = positions.iter().flat_map(|&(column, at)| column.terms(table.value(row as u32, at)));
            let mut terms = Vec::from_iter(groups.flat_map(|group| group.1).map(|term| hash(&term)));
            terms.sort_unstable();
            terms.dedup();
            terms
        };
        let mut counts = HashMap::<u32, u32, foldhash::fast::FixedState>::default();
        for first in (0..rows).step_by(1 << 16) {
            let some: Vec<_> = (first..rows.min(first + (1 << 16))).into_par_iter().map(distinct).collect();
            some.into_iter().flatten().for_each(|term| *counts.entry(term).or_default() += 1);
        }
        let mut counts =
            Vec::from_iter(counts.into_iter().filter(|&(_, count)| count > 1 || rows < MANY_ROWS));
        counts.sort_unstable_by_key(|&(term, count)| (u32::MAX - count, term));
        counts.truncate(MOST_TERMS);
        counts.sort_unstable();
        let idf = |count: u32| 1.0 + ((1 + rows) as f32 / (1 + count) as f32).ln();
        (self.terms, self.idf) = counts.into_iter().map(|(term, count)| (term, idf(count))).unzip();
    }

    /// Its columns that the table has, and where.
    fn positions(&self, table: &ItemTable) -> Vec<(&ContentColumn, usize)> {
        self.columns.iter().filter_map(|column| Some((column, table.column(&column.name).ok()?))).collect()
    }

    /// Each kind of a column's terms is scaled on its own first, so that a long description does not drown the others.
    fn weighted_terms(
        &self,
        table: &ItemTable,
        positions: &[(&ContentColumn, usize)],
        row: u32,
    ) -> Vec<(u32, f32)> {
        let mut all = Vec::new();
        for (weight, terms) in positions.iter().flat_map(|&(column, at)| column.terms(table.value(row, at))) {
            let mut terms =
                Vec::from_iter(terms.iter().filter_map(|term| self.terms.binary_search(&hash(term)).ok()));
            terms.sort_unstable();
            let weighted =
                |same: &[usize]| (same[0] as u32, (1.0 + (same.len() as f32).ln()) * self.idf[same[0]]);
            let mut entries = Vec::from_iter(terms.chunk_by(usize::eq).map(weighted));
            scale(&mut entries, weight);
            all.append(&mut entries);
        }
        all.sort_by_key(|entry| entry.0);
        let summed = |same: &[(u32, f32)]| (same[0].0, same.iter().map(|entry| entry.1).sum());
        let mut all = Vec::from_iter(all.chunk_by(|one, next| one.0 == next.0).map(summed));
        scale(&mut all, 1.0);
        all
    }

    fn centred_vector(&self, table: &ItemTable, id: &str) -> Option<Vec<f32>> {
        let vectors = table.vectors().filter(|vectors| vectors.table().width() == self.centre.len())?;
        let vector = vectors.table().row(vectors.ids().index(id)? as usize);
        let centred = unit(vector.into()).into_iter().zip(&self.centre).map(|(value, mean)| value - mean);
        vector.iter().any(|&value| value != 0.0).then(|| unit(centred.collect()))
    }
}

impl fmt::Display for Vectoriser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let vectors = (!self.centre.is_empty()).then(|| format!("vectors of {} numbers", self.centre.len()));
        let used = Vec::from_iter(self.columns.iter().map(ToString::to_string).chain(vectors));
        formatter.write_str(&if used.is_empty() { "nothing".into() } else { used.join(", ") })?;
        if !self.left_out.is_empty() {
            write!(formatter, "; left out: {}", self.left_out.join(", "))?;
        }
        Ok(())
    }
}

/// Model files hold these, so they must never change. Two terms rarely share one, and then count as the same.
fn hash(term: &str) -> u32 {
    Seed::new(0).named(term).value() as u32
}

fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let width = vector.len();
    normalise_rows(&mut vector, width);
    vector
}

fn scale(entries: &mut [(u32, f32)], length: f32) {
    let factor = length / entries.iter().map(|entry| entry.1 * entry.1).sum::<f32>().sqrt().max(1e-12);
    entries.iter_mut().for_each(|entry| entry.1 *= factor);
}
