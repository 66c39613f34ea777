//! The files of a job, and what the job decides from them.

use std::path::{Path, PathBuf};
use std::time::Instant;

use gnn_data::{
    Dataset, ItemOptions, ItemTable, Need, ReadOptions, Relation, RelationName, Source, SplitMethod,
    TableOptions,
};
use gnn_recommend::ratings::Scale;

use crate::content::ItemContent;
use crate::error::refuse_setting_if;
use crate::job::Timing;
use crate::ranker::Attributes;
use crate::reading::{
    check_test_ratings, read_interactions, read_item_vectors, read_items, read_ratings, read_users,
};
use crate::{Error, Job, ModelKind, Observer};

/// A table that is still to be read: a path, a [`Source`], or a text such as `orders.csv`, `@shop` or `-`, which means what it
/// does on the command line.
#[derive(Clone, Debug)]
pub struct Input(Origin);

#[derive(Clone, Debug)]
enum Origin {
    Argument(String),
    Source(Source),
}

impl Input {
    fn source(&self) -> Result<Source, Error> {
        match &self.0 {
            Origin::Argument(text) => Ok(Source::parse(text.as_ref())?),
            Origin::Source(source) => Ok(source.clone()),
        }
    }
}

impl From<&str> for Input {
    fn from(argument: &str) -> Self {
        Self(Origin::Argument(argument.into()))
    }
}

impl From<Source> for Input {
    fn from(source: Source) -> Self {
        Self(Origin::Source(source))
    }
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        Source::path(path).into()
    }
}

impl From<&Path> for Input {
    fn from(path: &Path) -> Self {
        Source::path(path).into()
    }
}

/// What a [`Job`] learns from. The job reads each file for what its model needs, and tells its observer what it found.
///
/// An [`Input`] or a [`Dataset`] converts into the inputs that have only those interactions.
///
/// ```no_run
/// use gnn_pipeline::{Inputs, Job};
///
/// let inputs = Inputs::new("orders.csv").items("products.csv").test("next-week.csv");
/// let (model, report) = Job::new("disenhan")?.run(inputs, &mut ())?;
/// # Ok::<(), gnn_pipeline::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Inputs {
    data: Data,
    valid: Option<Input>,
    test: Option<Input>,
    options: ReadOptions,
    items: Option<Input>,
    item_options: ItemOptions,
    item_vectors: Option<Input>,
    users: Option<Input>,
    user_options: ItemOptions,
    attributes: Option<Vec<String>>,
    relations: Vec<(RelationName, Input)>,
    relation_options: TableOptions,
}

#[derive(Clone, Debug)]
enum Data {
    Unread(Input),
    Read(Box<Dataset>),
}

impl<I: Into<Input>> From<I> for Inputs {
    fn from(data: I) -> Self {
        Self::new(data)
    }
}

impl From<Dataset> for Inputs {
    fn from(data: Dataset) -> Self {
        Self::of(Data::Read(data.into()))
    }
}

/// A job that has all it needs in memory.
pub(crate) struct Loaded {
    pub job: Job,
    pub data: Dataset,
    pub catalogue: Option<ItemTable>,
    pub users: Option<ItemTable>,
    pub seconds: f64,
}

impl Inputs {
    /// The interactions to learn from.
    pub fn new(data: impl Into<Input>) -> Self {
        Self::of(Data::Unread(data.into()))
    }

    fn of(data: Data) -> Self {
        Self {
            data,
            valid: None,
            test: None,
            options: ReadOptions::default(),
            items: None,
            item_options: ItemOptions::default(),
            item_vectors: None,
            users: None,
            user_options: ItemOptions::default(),
            attributes: None,
            relations: Vec::new(),
            relation_options: TableOptions::default(),
        }
    }

    /// The [validation rows](Job::valid), which are read as the interactions were.
    pub fn valid(self, valid: impl Into<Input>) -> Self {
        Self { valid: Some(valid.into()), ..self }
    }

    /// Likewise, the [test rows](Job::test).
    pub fn test(self, test: impl Into<Input>) -> Self {
        Self { test: Some(test.into()), ..self }
    }

    /// How to read the interactions. The job itself says how much it needs their times and ratings. Unequal
    /// [event weights](ReadOptions::event_weights) imply the setting `weighted`.
    pub fn options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// The items' titles and attributes, which the model keeps. A model of embeddings learns from their content.
    pub fn items(self, items: impl Into<Input>) -> Self {
        Self { items: Some(items.into()), ..self }
    }

    /// How to read that table.
    pub fn item_options(self, item_options: ItemOptions) -> Self {
        Self { item_options, ..self }
    }

    /// Embeddings of the items that were made elsewhere, as further content.
    pub fn item_vectors(self, vectors: impl Into<Input>) -> Self {
        Self { item_vectors: Some(vectors.into()), ..self }
    }

    /// The users' attributes, by which a user without any like gets a first list.
    pub fn users(self, users: impl Into<Input>) -> Self {
        Self { users: Some(users.into()), ..self }
    }

    /// How to read that table.
    pub fn user_options(self, user_options: ItemOptions) -> Self {
        Self { user_options, ..self }
    }

    /// The columns of the item table that become relations, in place of its content. With none, nothing is learnt from the table.
    /// By default `auto` and the models of typed graphs take all that sort items into groups.
    pub fn attributes(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { attributes: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Adds a file of pairs to the job's [relations](Job::relations).
    pub fn relation(mut self, name: RelationName, pairs: impl Into<Input>) -> Self {
        self.relations.push((name, pairs.into()));
        self
    }

    /// How to read those files.
    pub fn relation_options(self, relation_options: TableOptions) -> Self {
        Self { relation_options, ..self }
    }

    /// Fails if there are relations and none of these jobs learns from any. A job asks too, but a caller may want to know earlier.
    pub fn check(&self, jobs: &[Job]) -> Result<(), Error> {
        let option = match self.attributes.as_deref() {
            _ if !self.relations.is_empty() => "relation",
            Some([_, ..]) => "attributes",
            _ => return Ok(()),
        };
        let able = ModelKind::ALL.iter().filter(|kind| kind.has("relation")).map(ModelKind::name);
        refuse_setting_if(
            !jobs.iter().any(|job| job.has("relation")),
            option,
            format!("needs a model that learns from relations: {}", Vec::from_iter(able).join(", ")),
        )
    }

    /// Reads all that `job` needs to fit `models`: itself, or those that it compares.
    pub(crate) fn load(
        self,
        job: &Job,
        models: &[Job],
        observer: &mut dyn Observer,
    ) -> Result<Loaded, Error> {
        self.check(models)?;
        let (started, mut job) = (Instant::now(), job.clone());
        let of_ratings = job.kind.predicts_ratings();
        let read_source = if of_ratings { read_ratings } else { read_interactions };
        let options = if job.resumes_format_1() { self.options.as_format_1() } else { self.options };
        let times = need_for_times(models);
        let data = match self.data {
            Data::Unread(input) => read_source(&input.source()?, options.clone().times(times), observer)?,
            Data::Read(data) => *data,
        };

        job.timing = Timing::of(data.interactions());
        // What the inputs add from here on is no choice of a model.
        job.picks_model = job.picks_model && job.options().next().is_none();

        let is_timed = models.iter().any(|model| model.uses_times() || model.reads_sequences())
            && data.interactions().times().is_some();
        let like_data = |times| options.clone().times(times).like(data.rules());
        if let Some(valid) = &self.valid {
            let options = like_data(if is_timed { Need::Required } else { times })?;
            job = job.valid(read_source(&valid.source()?, options, observer)?);
        }
        if let Some(test) = &self.test {
            // Times also tell which of a pair's ratings is the latest.
            let options = like_data(if is_timed && of_ratings { Need::IfPresent } else { Need::IfClear })?;
            let test = read_source(&test.source()?, options, observer)?;
            if let Some(ratings) = data.interactions().ratings().filter(|_| of_ratings) {
                let Scale { least, most, .. } = Scale::of(ratings);
                check_test_ratings(&test, (least, most), is_timed, observer);
            }
            job = job.test(test);
        }
        if implies_weights(&job, &data, models, observer) {
            job.settings = job.settings.weighted(true);
        }

        let mut catalogue = match &self.items {
            Some(items) => {
                Some(read_items(&items.source()?, &self.item_options, Some(data.items()), observer)?)
            }
            None => data.catalogue().cloned(),
        };
        if let Some(vectors) = &self.item_vectors {
            let vectors = read_item_vectors(&vectors.source()?, data.items(), None, observer)?;
            catalogue = Some(catalogue.unwrap_or_default().with_vectors(vectors));
        }
        refuse_setting_if(
            self.users.is_some() && of_ratings,
            "users",
            "is for ranking; leave out `task=rating`",
        )?;
        let users = self
            .users
            .map(|users| read_users(&users.source()?, &self.user_options, data.users(), None, observer));
        let users = users.transpose()?;
        let may_rank = (job.picks_model && job.timing != Timing::None)
            || models.iter().any(|model| model.kind.tries_ranker());
        if let Some(table) = catalogue.as_ref().filter(|_| may_rank) {
            job.attributes =
                Attributes::new(table, self.attributes.clone().unwrap_or_else(|| table.grouping_columns()));
        }
        let mut relations = job.relations.to_vec();
        for (name, pairs) in self.relations {
            relations.push(Relation::read(name, &pairs.source()?, &self.relation_options)?);
        }
        match &self.attributes {
            Some(columns) => relations.extend(chosen_attributes(catalogue.as_ref(), columns, observer)?),
            None if models.iter().any(|model| model.has("attributes")) => {
                add_attributes(catalogue.as_ref(), &mut relations, observer);
            }
            None => {}
        }
        relations.iter().for_each(|relation| observer.note(&relation.to_string()));
        let takes_content =
            relations.is_empty() && self.attributes.is_none() && models.iter().any(Job::takes_content);
        if let Some(table) = catalogue.as_ref().filter(|_| takes_content) {
            let content = ItemContent::new(table, None)?;
            observer.note(&format!("the items' content: {}", content.vectoriser));
            job.content = Some(content).filter(|content| content.vectoriser.features() > 0);
        }
        let needs = "needs a model of embeddings such as lightgcn, sasrec or auto, without `relation` and `attributes`";
        refuse_setting_if(self.item_vectors.is_some() && !takes_content, "item_vectors", needs)?;
        refuse_setting_if(
            job.settings.given().contains_key("content") && job.content.is_none(),
            "content",
            if takes_content { "needs `items` or `item_vectors` that tell something" } else { needs },
        )?;
        Ok(Loaded {
            job: job.relations(relations),
            data,
            catalogue,
            users,
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

fn need_for_times(models: &[Job]) -> Need {
    let timeless = Vec::from_iter(models.iter().map(|model| Job {
        timing: Timing::None,
        prefers_time: false,
        ..model.clone()
    }));
    let splits_by_time = timeless.iter().any(|model| model.splitting().0 != SplitMethod::Random);
    if splits_by_time || timeless.iter().all(Job::needs_times) {
        Need::Required
    } else if models.iter().any(Job::uses_times) {
        Need::IfPresent
    } else {
        Need::IfClear
    }
}

/// Whether unequal event weights make the job weighted. If it is so already, says where its weights come from.
fn implies_weights(job: &Job, data: &Dataset, models: &[Job], observer: &mut dyn Observer) -> bool {
    let rows = data.interactions();
    if job.is_weighted() {
        match (rows.amounts(), rows.ratings(), rows.counts()) {
            (Some(_), ..) => {
                observer.note("weights come from each pair's quantities and events, and any rating")
            }
            (_, Some(_), Some(_)) => {
                observer.note("weights come from each pair's rating, times its number of rows")
            }
            (_, Some(_), None) => observer.note("weights come from the ratings"),
            (_, None, Some(_)) => {
                observer.warn("there are no usable ratings, so weights come from each pair's number of rows");
            }
            (_, None, None) => {}
        }
    }
    let is_implied = !job.settings.given().contains_key("weighted")
        && data.rules().settings().contains_key("event_weights")
        && rows.amounts().is_some_and(|all| all.iter().any(|&amount| amount != all[0]));
    let is_possible = models.iter().any(|model| model.has("weighted"));
    if is_implied && !is_possible {
        observer
            .warn("this model has no weights, so `event_weights` only sets rows aside; lightgcn has them");
    }
    is_implied && is_possible
}

fn chosen_attributes(
    table: Option<&ItemTable>,
    columns: &[String],
    observer: &mut dyn Observer,
) -> Result<Vec<Relation>, Error> {
    let of_column = |column: &String| {
        let table = table.ok_or_else(|| Error::setting("attributes", "needs `items`"))?;
        let relation = Relation::of_column(table, column)?;
        if !relation.is_grouping() {
            observer.warn(&format!(
                "the column {column:?} says little: all items share one value, or few share any"
            ));
        }
        Ok(relation)
    };
    columns.iter().map(of_column).collect()
}

/// Adds each column that sorts items into groups, unless a relation has its name.
fn add_attributes(table: Option<&ItemTable>, relations: &mut Vec<Relation>, observer: &mut dyn Observer) {
    let mut found = table.map(Relation::of_attributes).unwrap_or_default();
    found.retain(|attribute| relations.iter().all(|given| given.name() != attribute.name()));
    relations.extend(found);
    if relations.is_empty() {
        observer.note("there are only the interactions to learn from; `relation` and `attributes` add more");
    }
}
