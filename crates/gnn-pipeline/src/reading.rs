//! Reads a table, and tells an observer what a person should know of it.

use gnn_data::{
    Dataset, IdMap, ItemOptions, ItemTable, Need, Pairs, ReadOptions, Source, Vectoriser, Vectors, counted,
};
use gnn_recommend::ratings::Scale;
use gnn_recommend::{Model, user_table};

use crate::{Error, ModelKind, Observer};

/// Reads later files for a saved model as its own data was read, apart from the options that are set.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    model: &'a Model,
    options: ReadOptions,
}

impl<'a> Reader<'a> {
    /// A reader for this model.
    pub fn new(model: &'a Model, options: ReadOptions) -> Result<Self, Error> {
        Ok(Self { model, options: options.like(model.read_rules())? })
    }

    /// Rows for an [`Update`](crate::Update), or the histories of new users. Neither needs to have a like.
    pub fn interactions(&self, source: &Source, observer: &mut dyn Observer) -> Result<Dataset, Error> {
        self.note_stored_rules(observer);
        let needs_times = |name| ModelKind::for_ranking(name).is_ok_and(|kind| kind.needs_times());
        let uses_times = self
            .model
            .parts()
            .iter()
            .any(|&(name, settings)| settings.contains_key("decay") || needs_times(name));
        let times = if uses_times { Need::IfPresent } else { Need::IfClear };
        let options = self.options.clone().times(times).follows_earlier(true);
        // Where the file has no times, its order is all that tells which rows are the latest.
        read_interactions(source, if uses_times { options.ordered(true) } else { options }, observer)
    }

    /// Test rows for [`Model::evaluate`].
    pub fn test(&self, source: &Source, observer: &mut dyn Observer) -> Result<Dataset, Error> {
        self.note_stored_rules(observer);
        read_interactions(source, self.options.clone().times(Need::IfClear), observer)
    }

    /// Test rows for [`Model::evaluate_ratings`].
    pub fn test_ratings(&self, source: &Source, observer: &mut dyn Observer) -> Result<Dataset, Error> {
        let times = if self.model.uses_times() { Need::IfPresent } else { Need::IfClear };
        let test = read_ratings(source, self.options.clone().times(times), observer)?;
        if let Some(scale) = self.model.rating_scale() {
            check_test_ratings(&test, scale, self.model.uses_times(), observer);
        }
        Ok(test)
    }

    /// Rows for [`Model::predict_pairs`], in their order.
    pub fn pairs(&self, source: &Source, observer: &mut dyn Observer) -> Result<Pairs, Error> {
        let times = if self.model.uses_times() { Need::IfPresent } else { Need::Ignore };
        let pairs = Pairs::read(source, &self.options.clone().times(times))?;
        let (file, set_aside) = (pairs.summary().source(), pairs.summary().set_aside());
        observer.note(&pairs.summary().to_string());
        if set_aside > 0 {
            observer.warn(&format!(
                "{file}: {} set aside, and missing from the result",
                counted(set_aside, "row")
            ));
        }
        if self.model.uses_times() && pairs.times().is_none() {
            warn_of_missing_times(file, observer);
        }
        Ok(pairs)
    }

    /// A stored rule is in force if setting it once more changes nothing.
    fn note_stored_rules(&self, observer: &mut dyn Observer) {
        let stored = self.model.read_rules().settings();
        if let Some(least) = stored.get("min_rating").and_then(|least| least.as_f64())
            && self.options.clone().min_rating(least as f32) == self.options
        {
            observer.note(&format!("as in training, `min_rating` is {least:?}"));
        }
        if let Some(text) = stored.get("event_weights").and_then(|weights| weights.as_str())
            && text.parse().is_ok_and(|weights| self.options.clone().event_weights(weights) == self.options)
        {
            observer.note(&format!("as in training, `event_weights` is {text}"));
        }
    }
}

/// Reads an item table, and warns if it lacks any of the `expected` items.
pub fn read_items(
    source: &Source,
    options: &ItemOptions,
    expected: Option<&IdMap>,
    observer: &mut dyn Observer,
) -> Result<ItemTable, Error> {
    let table = ItemTable::read(source, options)?;
    let rows = counted(table.ids().len(), "item");
    observer.note(&format!("{source}: {rows}, with {}", table.columns().join(", ")));
    let Some(expected) = expected else { return Ok(table) };
    let missing = Vec::from_iter(expected.iter().filter(|id| table.ids().index(id).is_none()));
    if let Some(first) = missing.first() {
        let lacks_all = missing.len() == expected.len();
        let hint =
            if lacks_all { "; if another column has the ids, name it with `items_columns`" } else { "" };
        let items = counted(missing.len(), "item");
        observer.warn(&format!("{source} lacks {items} of the data, such as {first:?}{hint}"));
    }
    Ok(table)
}

/// Reads embeddings of items that were made elsewhere. For training, fails unless any of the `known` items has one; for a saved
/// `model`, unless they are as wide as those that it has learnt from.
pub fn read_item_vectors(
    source: &Source,
    known: &IdMap,
    model: Option<&Model>,
    observer: &mut dyn Observer,
) -> Result<Vectors, Error> {
    let vectors = Vectors::read(source, None)?;
    let (ids, width) = (vectors.ids(), vectors.table().width());
    observer.note(&format!("{source}: {} of {}", counted(ids.len(), "vector"), counted(width, "number")));
    if let Some(model) = model {
        model.check_item_vectors(width).map_err(|cause| Error::about(&source.to_string(), cause))?;
    } else if !ids.iter().any(|id| known.index(id).is_some()) {
        return Err(Error::about(
            &source.to_string(),
            format!("none of its ids, such as {:?}, is an item of the data", ids.id(0)),
        ));
    }
    Ok(vectors)
}

/// Reads the users' attributes, and gives [what a model keeps](user_table) of them.
pub fn read_users(
    source: &Source,
    options: &ItemOptions,
    known: &IdMap,
    stored: Option<&ItemTable>,
    observer: &mut dyn Observer,
) -> Result<ItemTable, Error> {
    let table = ItemTable::read(source, &options.clone().of_users())?;
    let kept = user_table(&table, known, stored).map_err(|cause| Error::about(&source.to_string(), cause))?;
    let columns =
        if stored.is_some() { table.columns().join(", ") } else { Vectoriser::of_groups(&table).to_string() };
    observer.note(&format!("{source}: {}, with {columns}", counted(table.ids().len(), "user")));
    Ok(kept)
}

pub(crate) fn read_interactions(
    source: &Source,
    options: ReadOptions,
    observer: &mut dyn Observer,
) -> Result<Dataset, Error> {
    let data = Dataset::read(source, &options)?;
    observer.note(&data.summary().to_string());
    Ok(data)
}

/// The same for a file that must have ratings.
pub(crate) fn read_ratings(
    source: &Source,
    options: ReadOptions,
    observer: &mut dyn Observer,
) -> Result<Dataset, Error> {
    let data = read_interactions(source, options.ratings(Need::Required).latest_times(true), observer)?;
    let (rows, file) = (data.interactions(), data.summary().source());
    let Scale { least, most, mean, .. } = Scale::of(rows.ratings().unwrap_or_default());
    observer.note(&format!("{file}: ratings from {least} to {most}, with the mean {mean:.2}"));
    let repeated = rows.counts().unwrap_or_default().iter().filter(|&&count| count > 1).count();
    if repeated > 0 {
        let pairs = counted(repeated, "pair");
        let order = if rows.times().is_some() { "time" } else { "place in the file" };
        observer
            .warn(&format!("{file}: {pairs} rated more than once; the latest rating is kept, by {order}"));
    }
    Ok(data)
}

/// Warns of test rows that do not suit a model with this scale.
pub(crate) fn check_test_ratings(
    test: &Dataset,
    (least, most): (f32, f32),
    uses_times: bool,
    observer: &mut dyn Observer,
) {
    let (rows, file) = (test.interactions(), test.summary().source());
    let outside =
        rows.ratings().unwrap_or_default().iter().filter(|rating| !(least..=most).contains(*rating)).count();
    if 100 * outside > rows.len() {
        let ratings = counted(outside, "rating");
        observer.warn(&format!("{file}: {ratings} outside the model's scale, {least} to {most}"));
    }
    if uses_times && rows.times().is_none() {
        warn_of_missing_times(file, observer);
    }
}

fn warn_of_missing_times(file: &str, observer: &mut dyn Observer) {
    observer
        .warn(&format!("{file} has no times, so its rows are predicted for after the last day of training"));
}
