//! All that a job learns from, under one set of ids.

use gnn_data::{Baskets, Dataset, IdMap, Interactions, SideData};
use gnn_graph::Pattern;
use gnn_graph::relations::RelationGraph;
use gnn_recommend::Model;

use crate::error::refuse_if;
use crate::fit::Fitted;
use crate::{Error, Job, Observer};

/// The data, any given validation rows, and the relations.
#[derive(Clone)]
pub(crate) struct Pool {
    pub users: IdMap,
    pub items: IdMap,
    pub all: Interactions,
    /// The job's relations, if it has any.
    pub side: Option<SideData>,
    /// For each entry, whether only the validation file has it; empty without such a file.
    pub given_as_valid: Vec<bool>,
    /// All pairs of that file, for a job with repeats.
    pub valid_pairs: Option<Pattern>,
    baskets: Option<Baskets>,
}

impl Pool {
    pub fn new(data: Dataset, job: &Job, observer: &mut dyn Observer) -> Result<Self, Error> {
        let mut pool = Self::of_rows(data, job)?;
        if job.repeat
            && job.is_weighted()
            && pool.all.amounts().is_some()
            && pool.all.times().is_none()
            && job.test.is_none()
        {
            observer.warn(
                "without times, a pair's weight also tells of its held-out rows, so the figures may flatter",
            );
        }
        if job.relations.is_empty() {
            refuse_if(
                job.settings.given().contains_key("relation_weight"),
                "--relation-weight needs --relation or --attributes",
            )?;
            return Ok(pool);
        }
        let (items, ids) = (pool.items.len(), [&mut pool.users, &mut pool.items]);
        pool.side =
            Some(SideData::join(&job.relations, ids, &mut pool.all, &mut |warning| observer.warn(warning))?);
        if pool.items.len() > items {
            observer.note(&format!(
                "items with attributes and no interaction, which a model of relations can recommend too: {}",
                pool.items.len() - items
            ));
        }
        Ok(pool)
    }

    /// The relations, if the job's model learns from them.
    pub fn graph_for(&self, job: &Job) -> Option<&RelationGraph> {
        self.side.as_ref().filter(|_| job.has("relation")).map(|side| &side.graph)
    }

    /// The items that can be ranked without a training row. They are the same for all models of a comparison.
    pub fn described(&self) -> Vec<bool> {
        self.side.as_ref().map(|side| side.graph.described_items()).unwrap_or_default()
    }

    /// The model that has learnt from `rows`, or else from all, without its settings.
    pub fn into_model(self, name: &str, rows: Option<Interactions>, fitted: Fitted) -> Result<Model, Error> {
        let model = Model::new(name, self.users, self.items, rows.unwrap_or(self.all), fitted.scorer)?;
        let model = model.with_weights(fitted.weights).with_baskets(self.baskets.as_ref());
        let seen = model.interactions().pattern();
        let side = match self.side {
            Some(side) => SideData { graph: side.graph.with_interactions(seen.clone()), ..side },
            None if fitted.aspects.is_some() => SideData { graph: RelationGraph::new(seen), ids: Vec::new() },
            None => return Ok(model),
        };
        Ok(model.with_side(side, fitted.aspects)?)
    }

    fn of_rows(data: Dataset, job: &Job) -> Result<Self, Error> {
        [&data].into_iter().chain(job.valid.as_deref()).try_for_each(|data| job.emphasis().check(data))?;
        let rows = data.interactions();
        if job.is_weighted() && (0..rows.len()).all(|entry| rows.amount(entry) == rows.amount(0)) {
            let problem = "--weighted needs ratings or repeated rows, and all pairs weigh the same; see --rating-column";
            return Err(Error::about(data.summary().source(), problem));
        }
        let (baskets, (users, items, all)) = (data.baskets().cloned(), data.into_parts());
        let mut pool =
            Self { users, items, all, side: None, given_as_valid: Vec::new(), valid_pairs: None, baskets };
        let Some(valid) = &job.valid else { return Ok(pool) };
        let (mut own, more) = (pool.all, valid.renumbered(&mut pool.users, &mut pool.items)?);
        if job.is_weighted() {
            // A union drops the ratings and counts that one side lacks.
            let amounts = (0..own.len()).map(|entry| own.amount(entry)).collect();
            own = own.with_amounts(amounts)?;
        }
        pool.all = own.union(&more);
        pool.given_as_valid =
            pool.all.pattern().pairs().map(|(user, item)| !own.pattern().contains(user, item)).collect();
        pool.valid_pairs = job.repeat.then(|| more.pattern().clone());
        Ok(pool)
    }
}
