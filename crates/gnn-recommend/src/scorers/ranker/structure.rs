//! The features for data without times, where the graph is all that there is.

use std::sync::Arc;

use gnn_graph::Item;

use super::exposure::exposure;
use super::peers::{self, Peers};
use super::signals::read_table;
use super::similarity;
use crate::{Blend, DotProduct, Error, ScorerReader, ScorerWriter, Table};

const MARK: &str = "similarities";
const EXPOSURE: &str = "features.exposure";

#[derive(Clone, Debug)]
pub(super) struct Structure {
    peers: Arc<Peers>,
    exposure: Table,
}

impl Structure {
    /// The exposure comes from at most so many `users`.
    pub fn new(blend: &Blend, users: usize) -> Result<Self, Error> {
        Ok(Self { peers: Peers::new(&blend.seen).into(), exposure: exposure(blend, users)? })
    }

    /// With so many items in all, of which the further ones have no users.
    pub fn grown(&self, items: usize) -> Self {
        Self {
            peers: self.peers.clone(),
            exposure: self.exposure.grown(items, &vec![0.0; self.exposure.width()]),
        }
    }

    /// Whether a score should only rise with each part's unscaled score and each feature (1), or is free (0).
    pub fn directions(&self) -> Vec<i8> {
        let parts = self.exposure.width();
        [vec![1; parts], vec![0; similarity::FEATURES + peers::FEATURES + parts]].concat()
    }

    /// What follows each part's unscaled score: the similarities to the `history`, those of the items' users, and each part's exposure.
    pub fn features(&self, blend: &Blend, history: &[u32], items: &[Item]) -> Vec<Vec<f32>> {
        let tables = blend.recommenders().find_map(|part| part.as_dot_product());
        let mut features =
            Vec::from(similarity::features(tables.map(DotProduct::item_vectors), history, items));
        features.extend(self.peers.features(history, items));
        let of_part = |part: usize| items.iter().map(|item| self.exposure.row(item.index())[part]).collect();
        features.extend((0..self.exposure.width()).map(of_part));
        features
    }

    pub fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) {
        file.parameter(MARK, 1.0);
        file.table(EXPOSURE, &self.exposure);
    }

    pub fn read(file: &ScorerReader, blend: &Blend) -> Result<Option<Self>, Error> {
        if file.parameter(MARK).is_none() {
            return Ok(None);
        }
        let (items, parts) = (blend.seen.columns(), blend.parts.len());
        let exposure = match file.has(EXPOSURE) {
            true => read_table(file, EXPOSURE, items, parts)?,
            // Its trees do not read those features.
            false => Table::new(vec![0.0; items * parts], items, parts)?,
        };
        Ok(Some(Self { peers: Peers::new(&blend.seen).into(), exposure }))
    }
}
