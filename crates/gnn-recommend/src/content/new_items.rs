//! Adds items to a trained model, from their content alone.

use gnn_data::{Baskets, IdMap, ItemTable};

use super::Content;
use crate::{Error, Model, Ranker, Scorer};

impl Model {
    /// Fails unless it can take vectors of this width for new items.
    pub fn check_item_vectors(&self, width: usize) -> Result<(), Error> {
        match self.vectoriser().map_or(0, |vectoriser| vectoriser.vector_width()) {
            own if own == width => Ok(()),
            0 => Err(Error::Mismatch(
                "the model has not learnt from item vectors; train it with `item_vectors`".into(),
            )),
            own => Err(Error::Mismatch(format!(
                "the vectors have {width} columns, and the model has learnt from vectors of {own}"
            ))),
        }
    }

    /// The model with each item that `fresh` describes and that it did not know. `None` if there is none, or if it cannot take any.
    /// `whole` is `fresh` laid over its own table.
    pub(crate) fn with_new_items(&self, fresh: &ItemTable, whole: &ItemTable) -> Result<Option<Self>, Error> {
        fresh.vectors().iter().try_for_each(|vectors| self.check_item_vectors(vectors.table().width()))?;
        let Some(Content { vectoriser, maps }) = self.content.as_deref() else { return Ok(None) };
        let unknown = fresh.described().filter(|id| self.item(id).is_err());
        let (new, features) = vectoriser.describe(whole, unknown)?;
        if new.is_empty() {
            return Ok(None);
        }
        let mut items = self.items.clone();
        let places = new.iter().map(|id| items.intern(id)).collect::<Result<Vec<_>, _>>()?;
        let (counts, mut parts) = (self.interactions.pattern().column_counts(), Vec::new());
        for ((part, _), map) in self.scorer.parts().into_iter().zip(maps) {
            let grown = match (map, part.tables()) {
                (Some(map), Some(tables)) => {
                    part.with_tables(map.add(&tables.grown(items.len()), &counts, &places, &features)?)
                }
                _ => part.grown(items.len()),
            };
            let Some(grown) = grown else { return Ok(None) };
            parts.push(grown);
        }
        let scorer = self.assembled(parts, &items, (whole, &new))?;

        let shape = (self.users.len(), items.len());
        let mut interactions = self.interactions.clone();
        interactions.grow(shape);
        let grown = |own: &Baskets| {
            Baskets::new(
                own.items().grown((own.owners().len(), shape.1)),
                own.owners().into(),
                own.codes().into(),
            )
        };
        let index = self.index.as_ref().zip(scorer.searched().as_dot_product());
        Ok(Some(Self {
            index: index.map(|(index, tables)| index.with_items(self, tables, &places)).transpose()?,
            baskets: self.baskets.as_ref().map(grown).transpose()?,
            settings: self.settings.clone(),
            weights: self.weights.clone(),
            provenance: self.provenance.clone(),
            content: self.content.clone(),
            demographics: self.demographics.clone(),
            ..Self::new(&self.name, self.users.clone(), items, interactions, scorer)?
        }))
    }

    /// Its own kind of scorer on these parts. A ranker sees the attributes of the `new` items, and the stored ones of all others.
    fn assembled(
        &self,
        mut parts: Vec<Scorer>,
        items: &IdMap,
        (whole, new): (&ItemTable, &IdMap),
    ) -> Result<Scorer, Error> {
        let Some(blend) = self.scorer.blend() else { return Ok(parts.remove(0)) };
        let blend = blend.with_parts(parts)?;
        let Some(ranker) = self.scorer.downcast::<Ranker>() else { return Ok(blend.into()) };
        let columns = self.ranker_columns();
        let table = self.catalogue_under(&whole.select(&columns, |id| new.index(id).is_some()));
        Ok(ranker
            .with_blend(blend, &Vec::from_iter(columns.iter().map(|name| table.groups(name, items))))?
            .into())
    }

    /// The columns of its item table that the trees of `auto` see.
    pub fn ranker_columns(&self) -> Vec<String> {
        self.settings
            .get("attributes")
            .and_then(|names| serde_json::from_value(names.clone()).ok())
            .unwrap_or_default()
    }
}
