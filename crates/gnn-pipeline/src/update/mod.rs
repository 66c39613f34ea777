//! Takes new rows into a saved model, or users out of it.

mod warm;

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use gnn_data::{Dataset, IdMap, ItemTable, Joining, Overlap, Relation, counted};
use gnn_graph::Seed;
use gnn_models::{Backend, Settings, Snapshot};
use gnn_recommend::{Model, Ranker};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::blend::Mixture;
use crate::content::ItemContent;
use crate::error::{check_epochs, refuse_if, refuse_setting_if};
use crate::fit::Plan;
use crate::job::OF_TRAINING;
use crate::models::Method;
use crate::ranker::{Attributes, Boosted};
use crate::session::Session;
use crate::training_set::TrainingSet;
use crate::{Error, Job, Observer, build_index};

/// An update trains for at least this many epochs, and this share of the first training's.
const LEAST_EPOCHS: (u64, f64) = (2, 0.04);

/// Changes to a ranking model. It keeps its settings; one that is trained by gradients goes on from its weights, and any other
/// is computed again. An update that is run twice changes nothing the second time.
///
/// ```
/// use gnn_data::Dataset;
/// use gnn_pipeline::{Job, Update};
///
/// let (model, _) = Job::new("lightgcn")?.run(Dataset::from_pairs([("ann", "pen"), ("bob", "ink")])?, &mut ())?;
/// let today = Dataset::from_pairs([("cyd", "pen")])?;
/// let (model, _) = Update::default().rows(today).remove_users(["bob"]).run(&model, &mut ())?;
/// assert_eq!(model.users().iter().collect::<Vec<_>>(), ["ann", "cyd"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Update {
    rows: Option<Dataset>,
    joining: Joining,
    removed: Vec<String>,
    restored: Vec<String>,
    relations: Vec<Relation>,
    catalogue: Option<ItemTable>,
    users: Option<ItemTable>,
    epochs: Option<u64>,
    index: bool,
    seed: Option<Seed>,
    backend: Backend,
}

/// What an update changed. It serialises as the object that `gnn update --json` prints.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// The model's name.
    pub model: String,
    /// Whether the model had all of this already, and so stays as it was.
    pub unchanged: bool,
    /// Users who had no like before.
    pub new_users: usize,
    /// Likewise, items.
    pub new_items: usize,
    /// Pairs that it did not have.
    pub new_interactions: usize,
    /// Users that are gone.
    pub removed_users: usize,
    /// Their pairs, and those that were returned in full, cancelled or disliked.
    pub removed_interactions: usize,
    /// The epochs of this update; 0 without gradient training.
    pub epochs: u64,
    /// Its wall-clock time.
    pub seconds: f64,
}

impl Update {
    /// Rows to add, best read by a [`Reader`](crate::Reader). Those that it has already do not count again.
    pub fn rows(self, rows: Dataset) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// What to make of rows that may be stored ones again. By default the update fails if that cannot be told, and matters.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { joining: Joining { overlap: Some(overlap), ..self.joining }, ..self }
    }

    /// Whether rows count even if the model has taken in a file with just the same ones.
    pub fn reapply(self, reapply: bool) -> Self {
        Self { joining: Joining { reapply, ..self.joining }, ..self }
    }

    /// Removed users whose rows count again from now on, however old they are.
    pub fn restore_users(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.restored.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Users whose id, rows, orders, relations and vector are to go, also from the new rows. The model keeps a hash of each id
    /// and the end of the present hour, and takes in none of their rows from before that.
    pub fn remove_users(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.removed.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Pairs to add to the model's relations of the same names.
    pub fn relations(self, relations: impl IntoIterator<Item = Relation>) -> Self {
        Self { relations: relations.into_iter().collect(), ..self }
    }

    /// Titles and attributes to lay over the model's. Relations that came from its columns follow, and a model that has learnt
    /// from content gains its new items.
    pub fn catalogue(self, catalogue: ItemTable) -> Self {
        Self { catalogue: Some(catalogue), ..self }
    }

    /// The users' attributes, from [`read_users`](crate::read_users), in place of the model's.
    pub fn users(self, users: ItemTable) -> Self {
        Self { users: Some(users), ..self }
    }

    /// Trains for this many epochs. By default they grow with the share of new rows.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// Whether the model gets a new index for approximate search. One that had an index keeps one in any case.
    pub fn index(self, index: bool) -> Self {
        Self { index, ..self }
    }

    /// The source of every random choice.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Where training runs.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The changed model. A stop is an error.
    pub fn run(&self, old: &Model, observer: &mut dyn Observer) -> Result<(Model, Changes), Error> {
        if self.index {
            old.check_index()?;
        }
        let problem = "this model was trained in partitions and keeps no rows; train it again on all of them";
        crate::error::refuse_if(self.needs_fit(old) && !old.keeps_rows(), problem)?;
        let vectors = self.catalogue.as_ref().and_then(ItemTable::vectors);
        vectors.iter().try_for_each(|vectors| old.check_item_vectors(vectors.table().width()))?;
        let catalogue = self
            .catalogue
            .as_ref()
            .map(|fresh| old.catalogue_under(fresh))
            .or_else(|| old.catalogue().cloned());
        let (mut model, mut changes) = if self.needs_fit(old) {
            self.fit(old, catalogue.as_ref(), observer)?
        } else {
            let model = self.catalogue.iter().try_fold(old.clone(), Model::with_merged_items)?;
            let new_items =
                model.items().iter().filter(|id| model.item(id).is_ok() && old.item(id).is_err()).count();
            (model, Changes { model: old.name().into(), unchanged: true, new_items, ..Changes::default() })
        };
        model =
            self.users.as_ref().or(old.user_table()).cloned().into_iter().fold(model, Model::with_user_table);
        let unknown =
            self.catalogue.iter().flat_map(ItemTable::described).filter(|id| model.item(id).is_err()).count();
        if unknown > 0 {
            let why = if model.vectoriser().is_some() || !model.relations().is_empty() {
                "it can make nothing of their content"
            } else {
                "it was not trained on content, which `items` does for lightgcn, sasrec and auto"
            };
            observer.note(&format!(
                "the model cannot list {} of the table, since {why}",
                counted(unknown, "item")
            ));
        }
        changes.unchanged &=
            catalogue.as_ref() == old.catalogue() && model.user_table() == old.user_table() && !self.index;
        if let Some(catalogue) = catalogue {
            model = model.with_catalogue(catalogue);
        }
        if self.index || (old.index_recall().is_some() && model.index_recall().is_none()) {
            model = build_index(model, self.seed.unwrap_or(Seed::new(Job::SEED)), observer)?;
        }
        Ok((model, changes))
    }

    /// An index needs none, nor does an item table unless the model has relations.
    fn needs_fit(&self, old: &Model) -> bool {
        self.rows.is_some()
            || !self.removed.is_empty()
            || !self.restored.is_empty()
            || !self.relations.is_empty()
            || self.epochs.is_some()
            || (self.catalogue.is_some() && !old.relations().is_empty())
    }

    fn fit(
        &self,
        old: &Model,
        catalogue: Option<&ItemTable>,
        observer: &mut dyn Observer,
    ) -> Result<(Model, Changes), Error> {
        self.relations.iter().for_each(|relation| observer.note(&relation.to_string()));
        let (started, updates) =
            (Instant::now(), old.settings().get("updates").and_then(Value::as_u64).unwrap_or(0));
        let (mut job, parts) = self.jobs(old)?;
        let stored = old.to_dataset();
        let (data, removed_users) = self.data(stored.clone(), old.user_table(), &parts, observer)?;
        let provenance = data.provenance();
        refuse_if(
            old.relations().is_empty() && !self.relations.is_empty(),
            "this model has no relations to add to; train anew with `relation`",
        )?;
        if let Some(side) = old.side_data() {
            let tables = old.catalogue().zip(catalogue).map(Into::into);
            let is_removed = |id: &str| provenance.has_removed(id) && data.users().index(id).is_none();
            job = job.relations(side.revised(
                [old.users(), old.items()],
                &self.relations,
                is_removed,
                tables,
            )?);
        }
        job.attributes = catalogue.and_then(|table| Attributes::new(table, old.ranker_columns()));
        let content =
            catalogue.zip(old.vectoriser()).map(|(table, own)| ItemContent::new(table, Some(&own.columns())));
        job.content = content.transpose()?;
        job.seed = self.seed.unwrap_or(job.seed).named("update").at(updates);
        // What there is to say of the stored relations was said in training.
        let silence = &mut ();
        let training_set =
            TrainingSet::new(data, &job, if self.relations.is_empty() { silence } else { observer })?;
        let mut changes = Changes { removed_users, ..Changes::between(old, &training_set) };
        let has_its_graph = training_set.side.as_ref().is_none_or(|side| Some(side) == old.side_data());
        if training_set.users == *old.users() && training_set.all == *stored.interactions() && has_its_graph {
            changes.unchanged = training_set.provenance == stored.provenance();
            return Ok((old.clone().with_provenance(provenance), changes));
        }
        drop(stored);

        let trained = parts.iter().filter(|part| part.0.has("epochs")).count() as u64;
        let first = old.settings().get("epochs").and_then(Value::as_u64).unwrap_or(0) / trained.max(1);
        let share = (changes.new_interactions as f64 / training_set.all.len() as f64).max(LEAST_EPOCHS.1);
        let epochs = self.epochs.unwrap_or(((share * first as f64).round() as u64).max(LEAST_EPOCHS.0));
        changes.epochs = if trained > 0 { epochs } else { 0 };
        let mut plans = Vec::new();
        for (part, weight) in parts {
            Plan::check_fits(&part, &training_set, training_set.all.pattern())?;
            let prefix = if job.kind.is_blend() { format!("{}.", part.kind.name()) } else { String::new() };
            let plan = match part.kind.method {
                Method::Classical(model) => {
                    model.check(&part.settings)?;
                    Plan::Classical(model, part.settings.clone().into())
                }
                _ => {
                    let weights = warm::weights(old, &prefix, &training_set, &part, job.seed)?;
                    Plan::warm_start(part.with_preset(), Snapshot::new(0, weights), first, epochs)
                }
            };
            plans.push((part, plan, weight));
        }

        let mut session = Session::new(&job, &training_set, observer, 0);
        session.values = (job.weighs_rows() || plans.iter().any(|plan| plan.0.weighs_rows()))
            .then(|| training_set.all.clone().into());
        let fitted = match &mut plans[..] {
            [(part, plan, _)] if !job.kind.is_blend() => session.as_part(part, session.deadline, |session| {
                plan.fit(session, "update", training_set.all.pattern(), 0)
            }),
            _ => {
                let boosted = old.scorer().downcast::<Ranker>().map(Boosted::stored).unwrap_or_default();
                Mixture::new(plans, boosted).fit(&mut session, "update", training_set.all.pattern(), 0)
            }
        };
        let fitted = if session.stopped { Err(Error::Interrupted) } else { fitted }?;
        let mut settings = old.settings().clone();
        settings.insert("updates".into(), (updates + 1).into());
        let model = training_set.into_model(old.name(), settings, None, fitted)?;
        changes.seconds = started.elapsed().as_secs_f64();
        Ok((model, changes))
    }

    /// The model's job without settings, and the job and weight of each of its parts, or else of itself.
    fn jobs(&self, old: &Model) -> Result<(Job, Vec<(Job, f32)>), Error> {
        let of_ratings =
            "a model of ratings cannot be updated; train it anew, or use a ranking model such as lightgcn";
        refuse_if(old.rating_scale().is_some(), of_ratings)?;
        let whole = Job::new(old.name())?.backend(self.backend).repeat(old.repeats());
        let part = |name: &str, stored: &Map<String, Value>| {
            let job =
                Job { serves_ranker: whole.kind.tries_ranker(), ..Job::new(name)?.backend(self.backend) };
            let settings =
                Settings::stored(stored, |name| job.kind.has(name) && !OF_TRAINING.contains(&name))
                    .map_err(|cause| Error::about("the model's settings", cause))?;
            Ok::<_, Error>((
                job.settings(settings),
                stored.get("weight").and_then(Value::as_f64).unwrap_or(1.0) as f32,
            ))
        };
        let parts: Vec<_> =
            old.parts().into_iter().map(|(name, settings)| part(name, settings)).collect::<Result<_, _>>()?;
        if let Some(epochs) = self.epochs {
            check_epochs(epochs)?;
            refuse_setting_if(
                !parts.iter().any(|part| part.0.has("epochs")),
                "epochs",
                format!("is not a setting of the model {}", old.name()),
            )?;
        }
        Ok((whole, parts))
    }

    /// All rows from now on, and the number of users that were removed.
    fn data(
        &self,
        stored: Dataset,
        attributes: Option<&ItemTable>,
        parts: &[(Job, f32)],
        observer: &mut dyn Observer,
    ) -> Result<(Dataset, usize), Error> {
        let (removed, restored) = (id_map(&self.removed)?, id_map(&self.restored)?);
        let mut data = stored.restoring_users(&restored);
        if let Some(rows) = &self.rows {
            let source = rows.summary().source();
            let is_applied = data.has_applied(rows) && !self.joining.reapply;
            if is_applied && !restored.is_empty() {
                let joining = Joining { overlap: Some(Overlap::Replace), reapply: true, ..self.joining };
                data = data.followed_by(&rows.of_users(&restored), joining)?;
            } else if is_applied {
                observer.warn(&format!(
                    "{source} was already applied, so it changes nothing; `reapply` counts its rows again"
                ));
            } else {
                parts.iter().try_for_each(|part| part.0.weighting().check(rows))?;
                check_ids(&data, rows, observer)?;
                let counts_matter = parts.iter().any(|part| part.0.weighting().counts_rows());
                data = data.followed_by(rows, Joining { counts_matter, ..self.joining })?;
            }
        }
        let is_stored = |id: &&str| {
            attributes
                .map(ItemTable::ids)
                .into_iter()
                .chain([data.users()])
                .any(|ids| ids.index(id).is_some())
        };
        let (found, unknown): (Vec<_>, Vec<_>) = removed.iter().partition(is_stored);
        let provenance = data.provenance();
        let unknown = Vec::from_iter(unknown.into_iter().filter(|id| !provenance.has_removed(id)));
        if let Some(first) = unknown.first() {
            observer.warn(&format!(
                "the model has nothing of {} of the users to remove, such as {first:?}",
                unknown.len()
            ));
        }
        let data = data.without_users(&removed, end_of_hour());
        if data.interactions().is_empty() {
            return Err(Error::about("the update", "it would leave no rows"));
        }
        Ok((data, found.len()))
    }
}

fn id_map(ids: &[String]) -> Result<IdMap, Error> {
    let mut map = IdMap::new();
    ids.iter().try_for_each(|id| map.intern(id.trim()).map(drop))?;
    Ok(map)
}

/// A removal is dated by the hour, so that the file does not tell the very moment at which somebody asked for it.
fn end_of_hour() -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    (now + 1).next_multiple_of(3600) as i64
}

/// Fails if the new rows have their users and items the wrong way round, and warns of what else is odd about them.
fn check_ids(stored: &Dataset, rows: &Dataset, observer: &mut dyn Observer) -> Result<(), Error> {
    let share_any = |new: &IdMap, old: &IdMap| new.iter().any(|id| old.index(id).is_some());
    if rows.items().is_empty() {
        return Ok(());
    } else if !share_any(rows.users(), stored.users()) && !share_any(rows.items(), stored.items()) {
        if share_any(rows.users(), stored.items()) && share_any(rows.items(), stored.users()) {
            let problem = "its users are the model's items, and its items the model's users; give their order with `columns`";
            return Err(Error::about(rows.summary().source(), problem));
        }
        observer
            .warn("the model knows none of the new rows' users and items; check their ids and their columns");
    }
    for (new, old) in [(rows.users(), stored.users()), (rows.items(), stored.items())] {
        if let Some([new, old]) = gnn_data::respelt(new, old) {
            observer.warn(&format!(
                "new ids such as {new:?} are kept apart from the model's {old:?}; check their spelling"
            ));
        }
    }
    if stored.interactions().times().is_some() && rows.interactions().times().is_none() {
        observer.warn("the new rows have no times, so they get that of the model's newest row");
    }
    Ok(())
}

impl Changes {
    fn between(old: &Model, training_set: &TrainingSet) -> Self {
        let (before, after) = (old.interactions().pattern(), training_set.all.pattern());
        let (counts, new_counts, described) =
            (before.column_counts(), after.column_counts(), training_set.described());
        let users = Vec::from_iter(training_set.users.iter().map(|id| old.known_user(id)));
        // Items keep their indices.
        let kept = after
            .pairs()
            .filter(|&(user, item)| users[user as usize].is_some_and(|user| before.contains(user.0, item)))
            .count();
        Self {
            model: old.name().into(),
            new_users: (0..after.rows())
                .filter(|&user| users[user].is_none() && !after.row(user).is_empty())
                .count(),
            new_items: (0..after.columns())
                .filter(|&item| match counts.get(item) {
                    Some(&count) => count == 0 && new_counts[item] > 0,
                    None => new_counts[item] > 0 || described.get(item) == Some(&true),
                })
                .count(),
            new_interactions: after.entries() - kept,
            removed_interactions: before.entries() - kept,
            ..Self::default()
        }
    }
}
