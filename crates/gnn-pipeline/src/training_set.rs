//! All that a job learns from, under one set of ids.

use std::borrow::Cow;
use std::sync::Arc;

use gnn_data::{Dataset, IdMap, Interactions, Provenance, SideData};
use gnn_graph::relations::RelationGraph;
use gnn_graph::{Csr, Pattern};
use gnn_recommend::Model;
use serde_json::{Map, Value};

use crate::content::ItemContent;
use crate::error::refuse_setting_if;
use crate::fit::Fitted;
use crate::{Error, Job, Observer};

/// The data, any given validation rows, and the relations.
#[derive(Clone)]
pub(crate) struct TrainingSet {
    pub users: IdMap,
    pub items: IdMap,
    pub all: Interactions,
    /// The job's relations, if it has any.
    pub side: Option<SideData>,
    /// The items' content with a row of features for each, if the job learns from it.
    pub content: Option<(Arc<ItemContent>, Csr)>,
    /// With a validation file, the rows of the data and of that file apart.
    pub files: Option<[Interactions; 2]>,
    pub provenance: Provenance,
}

impl TrainingSet {
    pub fn new(data: Dataset, job: &Job, observer: &mut dyn Observer) -> Result<Self, Error> {
        let mut training_set = Self::of_rows(data, job)?;
        if job.relations.is_empty() {
            refuse_setting_if(
                job.settings.given().contains_key("relation_weight"),
                "relation_weight",
                "needs `relation` or `attributes`",
            )?;
            if let Some(content) = job.content.as_ref().filter(|_| !job.is_format_1) {
                training_set.add_content(content, observer)?;
            }
            return Ok(training_set);
        }
        let (items, ids) = (training_set.items.len(), [&mut training_set.users, &mut training_set.items]);
        training_set.side =
            Some(SideData::join(&job.relations, ids, &mut training_set.all, &mut |warning| {
                observer.warn(warning)
            })?);
        let shape = (training_set.users.len(), training_set.items.len());
        training_set.files.iter_mut().flatten().for_each(|rows| rows.grow(shape));
        if let (Some(side), Some(test)) =
            (&mut training_set.side, job.test.as_ref().filter(|_| !job.is_format_1))
        {
            let is_tested = |user, item| {
                let pair = test
                    .users()
                    .index(training_set.users.id(user))
                    .zip(test.items().index(training_set.items.id(item)));
                let is_held =
                    pair.is_some_and(|(user, item)| test.interactions().pattern().contains(user, item));
                is_held && !training_set.all.pattern().contains(user, item)
            };
            side.without_pairs(is_tested).into_iter().for_each(|graph| side.graph = graph);
        }
        if training_set.items.len() > items {
            observer.note(&format!(
                "items with attributes and no interaction, which a model of relations can recommend too: {}",
                training_set.items.len() - items
            ));
        }
        Ok(training_set)
    }

    fn add_content(&mut self, content: &Arc<ItemContent>, observer: &mut dyn Observer) -> Result<(), Error> {
        let items = self.items.len();
        self.content = Some((content.clone(), content.join(&mut self.items)?));
        if self.items.len() > items {
            let shape = (self.users.len(), self.items.len());
            self.files.iter_mut().flatten().chain([&mut self.all]).for_each(|rows| rows.grow(shape));
            observer.note(&format!(
                "items with content and no interaction, which can be recommended too: {}",
                shape.1 - items
            ));
        }
        Ok(())
    }

    /// The relations, if the job's model learns from them.
    pub fn graph_for(&self, job: &Job) -> Option<&RelationGraph> {
        self.side.as_ref().filter(|_| job.has("relation")).map(|side| &side.graph)
    }

    /// The same for a fit on `rows`, without the pairs that would give the other interactions away.
    pub fn graph_beside(&self, job: &Job, rows: &Pattern) -> Option<Cow<'_, RelationGraph>> {
        let graph = self.graph_for(job)?;
        let is_held_out = |user, item| self.all.pattern().contains(user, item) && !rows.contains(user, item);
        let reduced =
            self.side.as_ref().filter(|_| !job.is_format_1).and_then(|side| side.without_pairs(is_held_out));
        Some(reduced.map_or(Cow::Borrowed(graph), Cow::Owned))
    }

    /// The items that can be ranked without a training row. They are the same for all models of a comparison.
    pub fn described(&self) -> Vec<bool> {
        match (&self.side, &self.content) {
            (Some(side), _) => side.graph.described_items(),
            (_, Some((_, features))) => {
                (0..features.rows()).map(|item| !features.row(item).is_empty()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The model that has learnt from `rows`, or else from all.
    pub fn into_model(
        mut self,
        name: &str,
        settings: Map<String, Value>,
        rows: Option<Interactions>,
        fitted: Fitted,
    ) -> Result<Model, Error> {
        if rows.is_some() {
            // It lacks some of its files' rows, so those files must count again.
            self.provenance.files.clear();
        }
        let model = Model::new(name, self.users, self.items, rows.unwrap_or(self.all), fitted.scorer)?;
        let model =
            model.with_weights(fitted.weights).with_settings(settings).with_provenance(self.provenance);
        let model = match self.content {
            Some((content, _)) => model.with_content(content.vectoriser.clone(), fitted.maps)?,
            None => model,
        };
        let seen = model.interactions().pattern();
        let side = match self.side {
            Some(side) => SideData { graph: side.graph.with_interactions(seen.clone()), ..side },
            None if fitted.aspects.is_some() => SideData { graph: RelationGraph::new(seen), ids: Vec::new() },
            None => return Ok(model),
        };
        Ok(model.with_side(side, fitted.aspects)?)
    }

    fn of_rows(data: Dataset, job: &Job) -> Result<Self, Error> {
        let data =
            if job.kind.predicts_ratings() || job.is_format_1 { data.with_every_rating() } else { data };
        [&data].into_iter().chain(job.valid.as_deref()).try_for_each(|data| job.weighting().check(data))?;
        let rows = data.interactions();
        if job.is_weighted() && (0..rows.len()).all(|entry| rows.amount(entry) == rows.amount(0)) {
            let problem = "`weighted` needs ratings or repeated rows, and all pairs weigh the same; see `rating_column`";
            return Err(Error::about(data.summary().source(), problem));
        }
        let (mut provenance, (mut users, mut items, mut all)) = (data.provenance(), data.into_parts());
        let mut files = None;
        if let Some(valid) = &job.valid {
            let more = valid.renumbered(&mut users, &mut items)?;
            all.grow((users.len(), items.len()));
            provenance.files.extend(valid.provenance().files);
            let both = all.with_more(&more);
            files = Some([std::mem::replace(&mut all, both), more]);
        }
        Ok(Self { users, items, all, side: None, content: None, files, provenance })
    }
}
