use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gnn_data::{AtomicFile, Dataset, InteractionWeighting, Interactions, Relation, Shares, SplitMethod};
use gnn_graph::{Deadline, Seed};
use gnn_models::{Backend, Settings};
use gnn_recommend::{Model, Protocol};

use crate::checkpoint::Identity;
use crate::content::ItemContent;
use crate::error::{check_epochs, check_runs_and_folds, refuse_setting_if};
use crate::inputs::Loaded;
use crate::models::Method;
use crate::ranker::Attributes;
use crate::{Error, Inputs, ModelKind, Observer, Report, build_index};

/// The options that are no settings of a model.
pub(crate) const OF_TRAINING: [&str; 2] = ["epochs", "checkpoint"];
const DEFAULT_PARTS: &str = "lightgcn,chebycf,itemknn";
const AUTO_PARTS: &str = "lightgcn,transitions,recent-ease,recently-popular";
const AUTO_PARTS_WITHOUT_TIMES: &str = "lightgcn,ease,itemknn";
/// Without times, `svdpp` stands in for the last.
const DEFAULT_RATING_PARTS: &str = "bayesian-fm,gcmc,timesvdpp";

/// What to train and how to judge it. The defaults are those of `gnn train`.
///
/// By default a tenth of the rows is held out for validation and another for test: the newest ones for a model that follows times,
/// or each user's last ones if there is only an order, and otherwise random ones of each user. The model that comes back has then learnt from every row, unless the job is to [keep the tested one](Self::keep_tested).
///
/// It serialises with serde, unless it holds rows. A description that fails [`check`](Self::check) is refused.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    pub(crate) kind: ModelKind,
    /// Whether the data may still change the kind.
    pub(crate) picks_model: bool,
    pub(crate) settings: Settings,
    pub(crate) epochs: Option<u64>,
    pub(crate) budget: Option<Duration>,
    /// When that runs out, once the job has begun.
    pub(crate) deadline: Deadline,
    pub(crate) seed: Seed,
    pub(crate) backend: Backend,
    pub(crate) split: Option<(SplitMethod, Shares)>,
    pub(crate) cuts_orders: bool,
    pub(crate) keeps_tested: bool,
    pub(crate) valid: Option<Arc<Dataset>>,
    pub(crate) test: Option<Arc<Dataset>>,
    pub(crate) relations: Arc<[Relation]>,
    pub(crate) protocol: Protocol,
    pub(crate) repeat: bool,
    pub(crate) newest: bool,
    pub(crate) index: bool,
    pub(crate) runs: Option<usize>,
    pub(crate) folds: Option<usize>,
    pub(crate) checkpoint: Option<PathBuf>,
    pub(crate) resume: bool,
    pub(crate) is_format_1: bool,
    pub(crate) timing: Timing,
    /// Whether it is judged by time although it could do without: it uses times that suit this, or is compared with a model
    /// that needs them.
    pub(crate) prefers_time: bool,
    /// Whether it is a part of `auto`.
    pub(crate) serves_ranker: bool,
    pub(crate) attributes: Option<Attributes>,
    pub(crate) content: Option<Arc<ItemContent>>,
}

impl Job {
    /// The seed of a job that is given none.
    pub const SEED: u64 = 1;

    /// A job for the model of this name, among [`ModelKind::ALL`].
    pub fn new(model: &str) -> Result<Self, Error> {
        ModelKind::for_ranking(model).map(Self::of_kind)
    }

    /// A job that predicts ratings, with the model of this name among [`ModelKind::FOR_RATINGS`]. It reports `rmse` and `mae`
    /// beside the model `biases`, and ignores the [`protocol`](Self::protocol). A [`Dataset`] for it has to be read with
    /// [`latest_times`](gnn_data::ReadOptions::latest_times).
    pub fn for_ratings(model: &str) -> Result<Self, Error> {
        ModelKind::for_ratings(model).map(Self::of_kind)
    }

    pub(crate) fn of_kind(kind: ModelKind) -> Self {
        Self {
            kind,
            picks_model: false,
            settings: Settings::default(),
            epochs: None,
            budget: None,
            deadline: Deadline::default(),
            seed: Seed::new(Self::SEED),
            backend: Backend::default(),
            split: None,
            cuts_orders: false,
            keeps_tested: false,
            valid: None,
            test: None,
            relations: Arc::default(),
            protocol: Protocol::default(),
            repeat: false,
            newest: true,
            index: false,
            runs: None,
            folds: None,
            checkpoint: None,
            resume: false,
            is_format_1: false,
            timing: Timing::Times,
            prefers_time: false,
            serves_ranker: false,
            attributes: None,
            content: None,
        }
    }

    /// The model's settings.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Trains for exactly this many epochs on all rows but the test rows, and chooses nothing by validation.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// Shortens the search and the training of [`run`](Self::run), so that it takes about this long at most. The model then
    /// depends on the machine's speed.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// The source of every random choice, the split included.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// Where training runs.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// How rows are held out. A part that is given as a dataset is not split off.
    pub fn split(self, method: SplitMethod, shares: Shares) -> Self {
        Self { split: Some((method, shares)), ..self }
    }

    /// Whether splits deal out single pairs, as papers do: they then cut orders in two, and break ties in time at random.
    pub fn split_pairs(self, cuts_orders: bool) -> Self {
        Self { cuts_orders, ..self }
    }

    /// Whether the model that comes back is the one that was tested, which has not learnt from the split's test rows.
    pub fn keep_tested(self, keeps_tested: bool) -> Self {
        Self { keeps_tested, ..self }
    }

    /// Validation rows, matched to the data by id. The final model learns from them too.
    pub fn valid(self, valid: Dataset) -> Self {
        Self { valid: Some(valid.into()), ..self }
    }

    /// Test rows, matched to the data by id. They play no part in any choice.
    pub fn test(self, test: Dataset) -> Self {
        Self { test: Some(test.into()), ..self }
    }

    /// What else is known of the users and items, matched to the data by id, for a model that learns from typed graphs. An
    /// item that only these name can be recommended.
    pub fn relations(self, relations: impl IntoIterator<Item = Relation>) -> Self {
        Self { relations: relations.into_iter().collect(), ..self }
    }

    /// How the test rows are ranked and judged.
    pub fn protocol(self, protocol: Protocol) -> Self {
        Self { repeat: self.repeat || protocol.repeats(), protocol, ..self }
    }

    /// Whether touching an item again counts. Splits then deal out a pair's occasions, and lists keep the user's own items.
    pub fn repeat(self, repeat: bool) -> Self {
        Self { repeat, ..self }
    }

    /// Whether a ranking of data with times is also judged on the [newest rows](Report::newest), which takes one more fit.
    /// By default it is.
    pub fn newest(self, newest: bool) -> Self {
        Self { newest, ..self }
    }

    /// Whether the model gets an index for approximate search.
    pub fn index(self, index: bool) -> Self {
        Self { index, ..self }
    }

    /// Repeats the job with this many seeds, and reports means and deviations.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// Tests on each of this many folds of every user's rows, and reports means and deviations.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// Writes the job's state to this file every minute, when it is stopped, and when it ends.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// The file that [`checkpoint`](Self::checkpoint) has set.
    pub fn checkpoint_path(&self) -> Option<&Path> {
        self.checkpoint.as_deref()
    }

    /// Whether to go on from the checkpoint. The result is that of a job that was never stopped.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Whether the options belong together; [`run`](Self::run) asks too, but a caller may want to know before
    /// reading the data. Every failure is an [`Error::Setting`] or an [`Error::Options`].
    pub fn check(&self) -> Result<(), Error> {
        let (model, parts) = (self.kind.name(), self.parts()?);
        parts.iter().try_for_each(Self::check)?;
        let foreign = self.options().find(|name| !self.has(name));
        if let Some(name) = foreign {
            let able =
                Vec::from_iter(self.kind.family().iter().filter(|kind| kind.has(&name)).map(ModelKind::name));
            return Err(Error::setting(
                &name,
                format!(
                    "is not a setting of the model {model}{}{}{}",
                    if self.kind.predicts_ratings() { " for ratings" } else { "" },
                    if parts.is_empty() || OF_TRAINING.contains(&&*name) {
                        ""
                    } else {
                        " with these `parts`"
                    },
                    if able.is_empty() {
                        String::new()
                    } else {
                        format!("; it is one of {}", able.join(", "))
                    }
                ),
            ));
        }
        refuse_setting_if(
            self.repeat && self.kind.predicts_ratings(),
            "repeat",
            "is for ranking; leave out `task=rating`",
        )?;
        if let Method::Classical(model) = self.kind.method {
            model.check(&self.settings)?;
        }
        if parts.is_empty() {
            self.with_preset().check().map_err(Error::of_settings)?;
        }
        self.kind.rater().map(|rater| (rater.check)(&self.settings.given())).transpose()?;
        self.protocol.check().map_err(|error| Error::Options(error.to_string()))?;
        self.epochs.map(check_epochs).transpose()?;
        check_runs_and_folds(self.runs.unwrap_or(1), self.folds)?;
        refuse_setting_if(
            self.folds.is_some() && (self.split.is_some() || self.test.is_some()),
            "folds",
            "chooses the test rows itself, so it cannot go with `test`, `split` or `shares`",
        )?;
        refuse_setting_if(
            self.index && !self.kind.traits().scores_by_vectors,
            "approximate",
            format!(
                "needs a ranking model that scores by vectors, such as lightgcn, mf or als, and not {model}"
            ),
        )?;
        refuse_setting_if(self.budget.is_some_and(|budget| budget.is_zero()), "budget", "must be above 0")?;
        refuse_setting_if(
            self.budget.is_some()
                && (self.epochs.is_some() || self.checkpoint.is_some() || self.runs.or(self.folds).is_some()),
            "budget",
            "sets the length of one run, so it cannot go with `epochs`, `checkpoint`, `runs` or `folds`",
        )?;
        self.check_resume()?;
        refuse_setting_if(
            self.checkpoint.is_some() && (self.runs.is_some_and(|runs| runs > 1) || self.folds.is_some()),
            "checkpoint",
            "holds one run, so it cannot go with `runs` or `folds`",
        )
    }

    /// Reads, trains and evaluates. The same data, options and seed give the same model at any thread count.
    pub fn run(
        &self,
        inputs: impl Into<Inputs>,
        observer: &mut dyn Observer,
    ) -> Result<(Model, Report), Error> {
        self.check()?;
        self.checkpoint.as_ref().map(AtomicFile::check).transpose()?;
        let deadline = self.budget.map(Deadline::after).unwrap_or_default();
        let Loaded { mut job, data, catalogue, users, seconds } =
            inputs.into().load(self, std::slice::from_ref(self), observer)?;
        job.deadline = deadline.share(if job.index { 0.9 } else { 1.0 });
        // The inputs may have added rows, relations and settings.
        job.check()?;
        let summary = data.summary().clone();
        let (mut model, mut report) = if job.kind.predicts_ratings() {
            crate::ratings::run(&job, data, observer)?
        } else {
            crate::run::run(&job.as_checkpointed(), data, observer)?
        };
        report.data = summary;
        report.seconds.read = seconds;
        if let Some(catalogue) = catalogue {
            model = model.with_catalogue(catalogue);
        }
        model = users.into_iter().fold(model, Model::with_user_table);
        if job.index && !report.interrupted {
            model = build_index(model, job.seed, observer)?;
        }
        deadline.overrun().inspect(|warning| observer.warn(warning));
        Ok((model, report))
    }

    /// Whether it goes on from a checkpoint of format 1. That has learnt from every row, on a split of single pairs, so its data
    /// has to be read [as it was then](gnn_data::ReadOptions::as_format_1).
    pub(crate) fn resumes_format_1(&self) -> bool {
        let Some(path) = self.checkpoint.as_ref().filter(|_| self.resume) else { return false };
        let of_comparison = ModelKind::ALL.iter().map(|kind| path.with_added_extension(kind.name()));
        [path.clone()]
            .into_iter()
            .chain(of_comparison)
            .find_map(|path| Identity::stored(&path))
            .is_some_and(|stored| stored.is_format_1)
    }

    /// The job with the protocol of the checkpoint that it resumes.
    pub(crate) fn as_checkpointed(&self) -> Self {
        let is_format_1 = self.resumes_format_1();
        let keeps_tested = if is_format_1 { self.split.is_some() } else { self.keeps_tested };
        Self { is_format_1, keeps_tested, cuts_orders: self.cuts_orders || is_format_1, ..self.clone() }
    }

    pub(crate) fn check_resume(&self) -> Result<(), Error> {
        refuse_setting_if(self.resume && self.checkpoint.is_none(), "resume", "needs `checkpoint`")
    }

    /// The seed of one of the runs, counted from 0.
    pub(crate) fn seed_of_run(&self, run: usize) -> Seed {
        if run == 0 { self.seed } else { self.seed.named("run").at(run as u64) }
    }

    /// The names of all that is given and that a model may lack.
    pub(crate) fn options(&self) -> impl Iterator<Item = String> {
        let of_training = [
            ("epochs", self.epochs.is_some()),
            ("checkpoint", self.checkpoint.is_some()),
            ("relation", !self.relations.is_empty()),
        ];
        let of_training = of_training.into_iter().filter(|option| option.1).map(|option| option.0.to_owned());
        self.settings.given().into_iter().map(|(name, _)| name).chain(of_training)
    }

    /// Whether the model, or a part of it, has this setting or option.
    pub(crate) fn has(&self, option: &str) -> bool {
        let is_passed_on = option != "epochs" && (option != "checkpoint" || !self.kind.predicts_ratings());
        self.kind.has(option)
            || (is_passed_on && self.part_kinds().unwrap_or_default().iter().any(|part| part.has(option)))
    }

    /// Whether the model cannot do without times.
    pub(crate) fn needs_times(&self) -> bool {
        let given = self.settings.given();
        given.contains_key("decay")
            || self.follows_time()
            || self.kind.rater().is_some_and(|rater| (rater.needs_times)(&given).is_some())
    }

    /// Whether the model, or a part of it, ranks by times. A random split would mislead its choices.
    pub(crate) fn follows_time(&self) -> bool {
        (self.kind.tries_ranker() && self.timing != Timing::None)
            || self.part_kinds().unwrap_or_default().iter().chain([&self.kind]).any(ModelKind::needs_times)
    }

    /// Whether the model is a ranker for data without times, ordered or not.
    pub(crate) fn ranks_without_times(&self) -> bool {
        self.kind.tries_ranker() && self.timing != Timing::Times
    }

    /// The given split, or else the one that suits the model.
    pub(crate) fn splitting(&self) -> (SplitMethod, Shares) {
        let method = match self.folds {
            None if self.timing == Timing::Order => SplitMethod::LeaveLast,
            None if self.follows_time() || self.prefers_time => SplitMethod::Time,
            _ => SplitMethod::Random,
        };
        self.split.unwrap_or((method, Shares::default()))
    }

    /// Whether the model, or a part of it, reads the order of its rows.
    pub(crate) fn reads_sequences(&self) -> bool {
        self.part_kinds()
            .unwrap_or_default()
            .iter()
            .chain([&self.kind])
            .any(|kind| kind.traits().reads_sequences)
    }

    /// Whether the model, or a part of it, would be wrong if the data's times were lost.
    pub(crate) fn uses_times(&self) -> bool {
        self.needs_times()
            || self.kind.rater().is_some_and(|rater| rater.takes_times)
            || self.parts().unwrap_or_default().iter().any(Self::uses_times)
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.settings.given().get("weighted").is_some_and(|weighted| weighted == true)
    }

    pub(crate) fn weighting(&self) -> InteractionWeighting {
        InteractionWeighting::of(&self.settings.given(), self.kind.traits().counts_events)
    }

    /// Whether the model, or a part of it, needs more of its rows than their pairs.
    pub(crate) fn weighs_rows(&self) -> bool {
        !self.weighting().is_even()
            || self.reads_sequences()
            || self.parts().unwrap_or_default().iter().any(Self::weighs_rows)
    }

    /// How the test rows are judged.
    pub(crate) fn judging(&self) -> Protocol {
        self.protocol.clone().repeat(self.repeat)
    }

    /// The settings, with those that make a trainer this model.
    pub(crate) fn with_preset(&self) -> Settings {
        let settings = self.settings.clone();
        if let Some(encoder) = self.kind.encoder() { settings.encoder(encoder) } else { settings }
    }

    /// The same job for another model, with the options that it has.
    pub(crate) fn for_model(&self, kind: ModelKind) -> Self {
        let job = Self { kind, ..self.clone() };
        let (settings, epochs) =
            (job.settings.only(|name| job.has(name)), job.epochs.filter(|_| job.has("epochs")));
        let relations = if job.has("relation") { job.relations.clone() } else { Arc::default() };
        Self { settings, epochs, relations, index: false, checkpoint: None, resume: false, ..job }
    }

    /// The jobs of a blend's parts; none for any other model. The first that can keep a checkpoint gets the blend's. The others
    /// are fitted again when it resumes.
    pub(crate) fn parts(&self) -> Result<Vec<Self>, Error> {
        let (mut checkpoint, serves_ranker) = (self.checkpoint.clone(), self.kind.tries_ranker());
        let part = |kind: ModelKind| {
            let checkpoint = checkpoint.take_if(|_| kind.has("checkpoint") && !kind.predicts_ratings());
            Self { checkpoint, serves_ranker, ..self.for_model(kind) }
        };
        Ok(self.part_kinds()?.into_iter().map(part).collect())
    }

    fn part_kinds(&self) -> Result<Vec<ModelKind>, Error> {
        if !self.kind.is_blend() {
            return Ok(Vec::new());
        }
        let usual = match self.kind.tries_ranker() {
            true if self.timing == Timing::None => AUTO_PARTS_WITHOUT_TIMES,
            true => AUTO_PARTS,
            false if self.kind.predicts_ratings() => DEFAULT_RATING_PARTS,
            false => DEFAULT_PARTS,
        };
        let given = self.settings.given();
        let kinds = match given.get("parts").and_then(|parts| parts.as_str()) {
            Some(names) => self.kind.siblings(names.split(','))?,
            None => {
                let of_repeats = (self.kind.tries_ranker() && self.repeat).then_some("again");
                self.kind.siblings(usual.split(',').chain(of_repeats))?
            }
        };
        refuse_setting_if(kinds.iter().any(ModelKind::is_blend), "parts", "cannot have a blend among them")?;
        Ok(kinds)
    }
}

/// What the data tells of the order of its rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Timing {
    Times,
    /// Only each user's own order.
    Order,
    None,
}

impl Timing {
    pub fn of(rows: &Interactions) -> Self {
        // One time for all rows, such as the date of an export, tells nothing.
        let varies = |times: &[i64]| times.iter().any(|&time| time != times[0]);
        match rows.times() {
            _ if rows.is_ordered() => Self::Order,
            Some(times) if varies(times) => Self::Times,
            _ => Self::None,
        }
    }
}
