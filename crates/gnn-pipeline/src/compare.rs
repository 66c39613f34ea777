//! Several models on one split.

use std::collections::BTreeMap;

use gnn_data::{AtomicFile, Dataset, ReadSummary, SplitMethod};
use gnn_eval::mean_and_interval;
use gnn_recommend::HeldOutCounts;
use serde::{Serialize, Serializer};

use crate::checkpoint::Checkpoint;
use crate::comparison_row::Entry;
use crate::fit::Plan;
use crate::inputs::Loaded;
use crate::models::Method;
use crate::pages::Gallery;
use crate::training_set::TrainingSet;
use crate::{ComparisonRow, Error, Inputs, Job, ModelKind, Observer, ratings};

const QUICK: &[&str] = &["lightgcn", "mf", "als", "itemknn", "gfcf", "chebycf", "popular"];
const QUICK_FOR_RATINGS: &[&str] = &["biases", "mf", "svdpp", "timesvdpp", "bayesian-fm"];
/// The last is for repeats.
const OF_TIME: &[&str] = &["auto", "transitions", "recent-ease", "recently-popular", "again"];

/// What [`Job::compare`] measured. It serialises as the object that `gnn compare --json` prints.
///
/// Over several runs or folds, `metrics` are means and seconds are sums; the rest describes the first.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The models that were tested, in the order given. Serialises as a map from their names.
    #[serde(serialize_with = "by_name")]
    pub models: Vec<ComparisonRow>,
    /// Why each of the others could not be fitted, by its name.
    pub failed: BTreeMap<String, String>,
    /// How rows were held out.
    pub split: SplitMethod,
    /// How many test rows there were of each kind.
    pub held_out: HeldOutCounts,
    /// Whether it was stopped before the last model's test.
    pub interrupted: bool,
    /// How the interactions were read.
    pub data: ReadSummary,
}

fn by_name<S: Serializer>(models: &[ComparisonRow], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(models.iter().map(|model| (&model.model, model)))
}

/// Wrong meta-paths are a wrong call, not one model's failure, but only the graph can show them.
fn check_meta_paths(job: &Job, training_set: &TrainingSet) -> Result<(), Error> {
    let has_paths = job.settings.given().contains_key("meta_paths");
    match has_paths.then(|| Plan::check_fits(job, training_set, training_set.all.pattern())) {
        Some(Err(error @ Error::Setting { .. })) => Err(error),
        _ => Ok(()),
    }
}

impl Job {
    /// Runs this job, whatever its own model, for each of `models` on the same split. A setting goes to those that have it.
    /// Each model with a checkpoint keeps its own, at that path with a dot and its name added.
    ///
    /// Without any `models`, it takes some quick ones. The [default](Self::default) job adds those that follow time if the data suits
    /// `auto`.
    pub fn compare(
        &self,
        models: &[&str],
        inputs: impl Into<Inputs>,
        observer: &mut dyn Observer,
    ) -> Result<Comparison, Error> {
        let Loaded { job, data, seconds, .. } =
            inputs.into().load(self, &self.contenders(models)?, observer)?;
        job.compare_into(models, data, seconds, observer, None)
    }

    /// The same for data that took so many seconds to read. A gallery sees each model before it is dropped.
    pub(crate) fn compare_into(
        &self,
        models: &[&str],
        data: Dataset,
        read_seconds: f64,
        observer: &mut dyn Observer,
        mut gallery: Option<&mut Gallery>,
    ) -> Result<Comparison, Error> {
        let mut comparison = Comparison { data: data.summary().clone(), ..Comparison::default() };
        if self.kind.predicts_ratings() {
            ratings::check_data(self, &data)?;
        }
        let job = self.as_checkpointed();
        let training_set = TrainingSet::new(data, &job, observer)?;
        let jobs = if models.is_empty() && job.with_default_model(&training_set)?.kind.tries_ranker() {
            job.contenders(&[&OF_TIME[..OF_TIME.len() - usize::from(!job.repeat)], QUICK].concat())?
        } else {
            job.contenders(models)?
        };
        comparison.split = jobs[0].splitting().0;
        let mut user_scores = Vec::new();
        for job in &jobs {
            check_meta_paths(job, &training_set)?;
            job.checkpoint.as_ref().map(AtomicFile::check).transpose()?;
            if Checkpoint::would_replace(job)? {
                observer.note("starting afresh, which replaces a checkpoint; `resume` would go on from it");
            }
        }
        let parts = jobs.iter().flat_map(|job| job.parts().unwrap_or_default()).chain(jobs.clone());
        let penalised = parts.filter(|job| job.kind.has("l2") && job.settings.given().contains_key("l2"));
        let penalised = Vec::from_iter(penalised.map(|job| job.kind));
        let classical = penalised.iter().find(|kind| matches!(kind.method, Method::Classical(_)));
        if let Some(name) =
            classical.map(ModelKind::name).filter(|&name| penalised.iter().any(|kind| kind.name() != name))
        {
            observer.note(&format!(
                "`l2` also goes to {name}, whose usual values are far larger than the other models'"
            ));
        }
        let mut first_failure = None;
        for (number, job) in (1..).zip(&jobs) {
            observer.note(&format!("model {number} of {}: {}", jobs.len(), job.kind.name()));
            if observer.should_stop() {
                comparison.interrupted = true;
                break;
            }
            match Entry::new(job, &training_set, observer, gallery.is_some()) {
                Ok(mut entry) => {
                    gallery.iter_mut().for_each(|gallery| gallery.add(job, &mut entry));
                    comparison.held_out = entry.held_out;
                    entry.contender.seconds.read = read_seconds;
                    comparison.models.push(entry.contender);
                    user_scores.push(entry.user_scores);
                }
                Err(Error::Stopped) => {
                    comparison.interrupted = true;
                    break;
                }
                Err(error) => {
                    comparison.failed.insert(job.kind.name().into(), error.to_string());
                    first_failure.get_or_insert(error);
                }
            }
        }
        if comparison.models.is_empty() {
            let stopped =
                || Error::about(comparison.data.source(), "stopped before the first model was tested");
            return Err(first_failure.unwrap_or_else(stopped));
        }
        let best =
            user_scores.iter().max_by(|one, other| one.iter().sum::<f64>().total_cmp(&other.iter().sum()));
        for (contender, user_scores) in comparison.models.iter_mut().zip(&user_scores) {
            let gaps =
                Vec::from_iter(best.into_iter().flatten().zip(user_scores).map(|(best, own)| best - own));
            (contender.behind, contender.behind_interval) = mean_and_interval(&gaps);
        }
        Ok(comparison)
    }

    /// The job that [`compare`](Self::compare) runs for each of `models`. Fails as that would for these options, before any data
    /// is read.
    pub fn contenders(&self, models: &[&str]) -> Result<Vec<Self>, Error> {
        let usual = if self.kind.predicts_ratings() { QUICK_FOR_RATINGS } else { QUICK };
        let models = if models.is_empty() { usual } else { models };
        self.check_resume()?;
        let contender = |kind: ModelKind| {
            let job = self.for_model(kind);
            let checkpoint = self
                .checkpoint
                .as_ref()
                .filter(|_| job.has("checkpoint"))
                .map(|path| path.with_added_extension(kind.name()));
            let resume = self.resume && checkpoint.as_ref().is_some_and(|path| path.exists());
            Self { checkpoint, resume, newest: false, ..job }
        };
        let mut jobs = Vec::from_iter(self.kind.siblings(models.iter().copied())?.into_iter().map(contender));
        // All share one split, so a model that needs a cut in time decides it.
        let prefers_time = jobs.iter().any(Self::follows_time);
        jobs.iter_mut().for_each(|job| job.prefers_time = prefers_time);
        jobs.iter().try_for_each(Self::check)?;
        match self.options().find(|name| !jobs.iter().any(|job| job.has(name))) {
            Some(name) => Err(Error::setting(&name, "is a setting of none of these models")),
            None => Ok(jobs),
        }
    }
}
