//! Lets a model of embeddings learn from the content of its items.

use std::sync::Arc;

use gnn_data::{IdMap, ItemTable, Vectoriser};
use gnn_embed::recommenders::content::ContentEmbeddings;
use gnn_graph::{Csr, Pattern};
use gnn_models::Settings;
use gnn_recommend::{ContentMap, Scorer, SequenceScorer, Sequences};

use crate::search::climb;
use crate::session::Session;
use crate::validation::Validation;
use crate::{Error, Job};

/// A search starts at the fifth.
const STRENGTHS: [f64; 6] = [0.0, 0.03, 0.1, 0.25, 0.5, 1.0];
/// The strength on data that is too small to validate on.
pub(crate) const CAUTIOUS: f64 = 0.1;

/// An item table, and how it is read.
#[derive(Debug)]
pub(crate) struct ItemContent {
    pub table: ItemTable,
    pub vectoriser: Vectoriser,
}

impl ItemContent {
    /// Of these columns, or else of all that tell anything.
    pub fn new(table: &ItemTable, columns: Option<&[String]>) -> Result<Arc<Self>, Error> {
        Ok(Self { table: table.clone(), vectoriser: Vectoriser::fit(table, columns)? }.into())
    }

    /// Adds the items that only it describes, and gives a row of features for each of all.
    pub fn join(&self, items: &mut IdMap) -> Result<Csr, Error> {
        let others = self.table.described().filter(|id| items.index(id).is_none());
        self.vectoriser
            .describe(&self.table, others)?
            .0
            .iter()
            .try_for_each(|id| items.intern(id).map(drop))?;
        Ok(self.vectoriser.transform(&self.table, items))
    }
}

impl Job {
    /// Whether the model, or a part of it, can learn from content. One that has relations learns from those instead.
    pub(crate) fn takes_content(&self) -> bool {
        self.has("content")
            && !self.has("attributes")
            && self.relations.is_empty()
            && !self.kind.predicts_ratings()
    }
}

/// A trained scorer beside the content of its items.
pub(crate) struct Mixer {
    scorer: Scorer,
    content: ContentEmbeddings,
    /// The users' events, for a scorer that reads them.
    sequences: Option<Sequences>,
}

impl Mixer {
    /// For a scorer that has learnt from `rows`. `None` without content, or if the scorer is more than an inner product.
    pub fn new(session: &Session, scorer: &Scorer, rows: &Pattern) -> Result<Option<Self>, Error> {
        let tables = scorer.as_dot_product().filter(|&tables| scorer.with_tables(tables.clone()).is_some());
        let Some((tables, (_, features))) = tables.zip(session.training_set.content.as_ref()) else {
            return Ok(None);
        };
        let history = Csr::on(rows, session.weights());
        let sequences =
            session.values.as_deref().filter(|_| session.job.reads_sequences()).map(Sequences::of);
        let content = ContentEmbeddings::fit(tables, &history, features, sequences.is_none())?;
        Ok(content.map(|content| Self { scorer: scorer.clone(), content, sequences }))
    }

    /// Such a scorer [mixed](Self::mixed) with any content, and the map of that content.
    pub fn apply(
        session: &Session,
        scorer: Scorer,
        rows: &Pattern,
        settings: &Settings,
    ) -> Result<(Scorer, Option<ContentMap>), Error> {
        Ok(match Self::new(session, &scorer, rows)? {
            Some(mixer) => (mixer.mixed(settings)?, Some(mixer.content.map)),
            None => (scorer, None),
        })
    }

    /// The scorer with its content at the strength of these settings, or else with only its new items.
    pub fn mixed(&self, settings: &Settings) -> Result<Scorer, Error> {
        let strength = settings.given().get("content").and_then(|strength| strength.as_f64()).unwrap_or(0.0);
        let tables = self.content.mixed(strength as f32)?;
        Ok(match self.scorer.downcast::<SequenceScorer>().zip(self.sequences.as_ref()) {
            Some((own, users)) => {
                own.with_items(tables.item_vectors().clone(), tables.bias().into(), users)?.into()
            }
            None => tables.into(),
        })
    }

    /// The settings with the strength that is best on validation rows, unless one is given.
    pub fn choose(
        &self,
        session: &Session,
        settings: Settings,
        rows: &Validation,
    ) -> Result<Settings, Error> {
        if settings.given().contains_key("content") {
            return Ok(settings);
        }
        let at = |step: i32| STRENGTHS.get((4 + step) as usize).map(|&own| settings.clone().content(own));
        let score =
            |step| at(step).map_or(Ok(0.0), |own| rows.score(&self.mixed(&own)?, &own, session.job.backend));
        Ok(at(climb(score)?).expect("no score is below 0"))
    }
}
