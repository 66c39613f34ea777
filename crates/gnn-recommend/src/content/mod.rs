//! Embeddings for items from their content, so that an item needs no interaction to be listed.

mod file;
mod new_items;

pub(crate) use file::ContentHeader;
use gnn_data::Vectoriser;
use gnn_graph::Csr;
use gnn_kernels::{BLOCK, inner_product, normalise_rows, softmax_means, turn};
use rayon::prelude::*;

use crate::error::require;
use crate::{DotProduct, Error, Model, Table};

/// A new item attends to at most so many known ones, which keeps the cost linear.
const MOST_ATTENDED: usize = 1 << 15;
// These were chosen on items held out of the training sets of Amazon Beauty, Amazon Toys and CiteULike-t.
const ATTENTION_TEMPERATURE: f32 = 0.05;
const ATTENTION_WEIGHT: f32 = 0.5;

/// A linear map from an item's features to its embedding and its bias.
#[derive(Clone, Debug, PartialEq)]
pub struct ContentMap {
    /// Features × the columns of an embedding.
    pub weights: Table,
    /// The length of a new item's embedding, if its content tells enough.
    pub length: f32,
    /// A new item's usual bias.
    pub bias: f32,
    /// What each feature adds to that.
    pub bias_weights: Vec<f32>,
}

impl ContentMap {
    /// A row of length 1 for each row of `features`, or a shorter one for features that tell little.
    pub fn directions(&self, features: &Csr) -> Result<Vec<f32>, Error> {
        let mut rows = features.multiply(self.weights.values(), self.weights.width())?;
        for row in rows.chunks_exact_mut(self.weights.width()) {
            let length = inner_product(row, row).sqrt().max(1.0);
            row.iter_mut().for_each(|value| *value /= length);
        }
        Ok(rows)
    }

    /// `tables` with the new items at `places`, which have a row of `features` each. `counts` are the known items' numbers of users.
    ///
    /// A linear map blurs related kinds of item, so each prediction is turned towards the known items that are nearest to it.
    pub fn add(
        &self,
        tables: &DotProduct,
        counts: &[u32],
        places: &[u32],
        features: &Csr,
    ) -> Result<DotProduct, Error> {
        let (own, width) = (tables.item_vectors(), self.weights.width());
        let known = Vec::from_iter(
            (0..counts.len()).filter(|&item| counts[item] > 0 && tables.bias()[item].is_finite()),
        );
        let attended = known.iter().step_by(known.len().div_ceil(MOST_ATTENDED).max(1));
        let mut keys = own.gathered(attended.copied());
        normalise_rows(&mut keys, width);
        let (evenly, mut directions) = (vec![0.0; keys.len() / width], self.directions(features)?);
        directions.par_chunks_mut(BLOCK * width).for_each(|block| {
            let nearest = softmax_means(block, width, ATTENTION_TEMPERATURE, &keys, &evenly);
            let rows = block.chunks_mut(width).zip(nearest.chunks(width));
            rows.for_each(|(direction, nearest)| turn(direction, nearest, ATTENTION_WEIGHT));
        });

        let (mut vectors, mut bias) = (own.values().to_vec(), tables.bias().to_vec());
        let rows = directions.chunks_exact(width).zip(features.multiply(&self.bias_weights, 1)?);
        for (&place, (direction, own_bias)) in places.iter().zip(rows) {
            let row = &mut vectors[place as usize * width..][..width];
            row.iter_mut().zip(direction).for_each(|(to, value)| *to = self.length * value);
            bias[place as usize] = self.bias + own_bias;
        }
        DotProduct::new(tables.user_vectors().clone(), Table::new(vectors, own.rows(), width)?, bias)
    }
}

/// What a model has learnt from its items' content.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Content {
    vectoriser: Vectoriser,
    /// One for each part of the model.
    maps: Vec<Option<ContentMap>>,
}

impl Model {
    /// Keeps what gives new items their embeddings: a map for each of its parts that has learnt from content.
    pub fn with_content(self, vectoriser: Vectoriser, maps: Vec<Option<ContentMap>>) -> Result<Self, Error> {
        let parts = self.scorer.parts();
        let fits = parts.iter().zip(&maps).all(|((part, _), map)| {
            let width = part.tables().map(|tables| tables.item_vectors().width()).filter(|&width| width > 0);
            map.iter()
                .all(|map| (map.weights.rows(), Some(map.weights.width())) == (vectoriser.features(), width))
        });
        require(fits && maps.len() == parts.len(), "the maps of the content do not fit the model")?;
        Ok(Self {
            content: maps.iter().any(Option::is_some).then(|| Content { vectoriser, maps }.into()),
            ..self
        })
    }

    /// That of the part at this position.
    pub(crate) fn content_map(&self, part: usize) -> Option<&ContentMap> {
        self.content.as_ref()?.maps[part].as_ref()
    }

    /// How it reads the items' content, if it has learnt from that.
    pub fn vectoriser(&self) -> Option<&Vectoriser> {
        self.content.as_ref().map(|content| &content.vectoriser)
    }
}
