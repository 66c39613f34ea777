//! Embeddings for items from their content, so that an item needs no interaction to be listed.

mod file;
mod new_items;

pub(crate) use file::ContentHeader;
use gnn_data::Vectoriser;
use gnn_graph::Csr;
use gnn_kernels::inner_product;

use crate::error::require;
use crate::{Error, Model, Table};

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

    /// A new item's bias for each row of `features`.
    pub fn biases(&self, features: &Csr) -> Result<Vec<f32>, Error> {
        Ok(features.multiply(&self.bias_weights, 1)?.into_iter().map(|own| self.bias + own).collect())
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
