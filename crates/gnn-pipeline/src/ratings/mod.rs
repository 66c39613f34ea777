//! A job that predicts ratings, from start to end.

mod config;
pub(crate) mod models;
mod plan;
mod validation;

use std::time::Instant;

use gnn_data::{Dataset, Interactions, Part};
use gnn_eval::Metrics;
use gnn_graph::User;
use gnn_recommend::ratings::{RatingScorer, Ratings, Scale, day_of};
use gnn_recommend::{Model, RatingEvaluation, Scorer};

use self::plan::{Plan, Session};
use self::validation::Validation;
use crate::budget::time_shares;
use crate::details::{Breakdown, Details};
use crate::partition::Partition;
use crate::training_set::TrainingSet;
use crate::{Error, Job, Observer, Report};

/// What a job's runs and folds came to.
pub(crate) struct Outcome {
    pub report: Report,
    /// The first one's test.
    pub first: Option<RatingEvaluation>,
    /// Its model, and that model's rows unless they are the whole training set.
    pub scorer: Scorer,
    pub rows: Option<Interactions>,
}

/// One run or fold.
struct Round {
    plan: Plan,
    scorer: RatingScorer,
    rows: Option<Interactions>,
    /// The model and plain biases on the test rows.
    tested: Option<[RatingEvaluation; 2]>,
    breakdowns: Option<[Breakdown; 2]>,
    test_seconds: f64,
}

/// Fails unless there is something to predict.
pub(crate) fn check_data(job: &Job, data: &Dataset) -> Result<(), Error> {
    for data in [data].into_iter().chain(job.valid.as_deref()).chain(job.test.as_deref()) {
        if data.interactions().ratings().is_none() {
            let problem = "there are no ratings; name their column with `rating_column` or `columns`";
            return Err(Error::about(data.summary().source(), problem));
        }
    }
    let Scale { least, most, .. } = Ratings::new(data.interactions())?.scale;
    if least == most {
        let problem = format!(
            "every rating is {least}, so there is nothing to predict; name another column with `rating_column`, or leave out \
             `task=rating` to rank items"
        );
        return Err(Error::about(data.summary().source(), problem));
    }
    match stray(data.interactions().ratings().unwrap_or_default())
        .filter(|_| !data.rules().counts_every_row())
    {
        Some(stray) => Err(Error::about(
            data.summary().source(),
            format!(
                "the rating {stray} lies far from all others, and would distort the model; mend its row, or pass `every_row`"
            ),
        )),
        None => Ok(()),
    }
}

/// A rating that is likelier a slip or a code than an opinion: several scales away from a usual scale that holds nearly all.
fn stray(ratings: &[f32]) -> Option<f32> {
    let within = |top: f32| ratings.iter().filter(|rating| rating.abs() <= top).count();
    let top = [5.0, 10.0].into_iter().find(|&top| ratings.len() - within(top) <= ratings.len() / 200)?;
    ratings.iter().copied().find(|rating| rating.abs() > 5.0 * top)
}

pub(crate) fn run(job: &Job, data: Dataset, observer: &mut dyn Observer) -> Result<(Model, Report), Error> {
    check_data(job, &data)?;
    let training_set = TrainingSet::new(data, job, observer)?;
    let Outcome { report, scorer, rows, .. } = repeat(job, &training_set, observer, !job.keeps_tested)?;
    let model = Model::new(
        job.kind.name(),
        training_set.users,
        training_set.items,
        rows.unwrap_or(training_set.all).without_log(),
        scorer,
    )?;
    let model = model.with_settings(report.model_settings(job.seed)).with_provenance(training_set.provenance);
    Ok((model, report))
}

/// Does each run or fold. If `on_all_rows`, the first one's model learns from its test rows in the end.
pub(crate) fn repeat(
    job: &Job,
    training_set: &TrainingSet,
    observer: &mut dyn Observer,
    on_all_rows: bool,
) -> Result<Outcome, Error> {
    let (started, plan) = (Instant::now(), Plan::new(job, training_set.all.times().is_some())?);
    check_times(&plan, training_set, observer)?;
    let (mut session, folds) = (Session::new(job, observer, &plan), job.folds.unwrap_or(1));
    let first = round(&mut session, &plan, training_set, 0, on_all_rows)?;
    if first.tested.is_none() && !session.stopped {
        session.observer.note("no rows could be held out for testing, so quality is not measured");
    }
    let validation = std::mem::take(&mut session.trials);
    let details = Details {
        curves: std::mem::take(&mut session.curves),
        breakdowns: first.breakdowns,
        has_test_file: job.test.is_some(),
        rmse: first.tested.as_ref().map(Details::rmse_of),
    };
    let (mut tested, mut test_seconds) = (Vec::from_iter(first.tested), first.test_seconds);
    for (run, fold) in
        (0..job.runs.unwrap_or(1)).flat_map(|run| (0..folds).map(move |fold| (run, fold))).skip(1)
    {
        if session.stopped {
            break;
        }
        session.seed = job.seed_of_run(run);
        let next = round(&mut session, &plan, training_set, fold, false)?;
        tested.extend(next.tested);
        test_seconds += next.test_seconds;
    }

    let over_runs = |metrics: fn(&[RatingEvaluation; 2]) -> Metrics| {
        Metrics::mean_and_deviation(&Vec::from_iter(&Vec::from_iter(tested.iter().map(metrics))))
    };
    let (metrics, deviations) = over_runs(|[model, _]| model.metrics());
    let mut report = Report {
        model: job.kind.name().into(),
        settings: first.plan.settings(job.kind.is_blend()),
        metrics,
        std: job.runs.or(job.folds).map(|_| deviations),
        known_metrics: over_runs(|[model, _]| model.known_metrics()).0,
        held_out: tested.first().map(|[model, _]| model.counts()).unwrap_or_default(),
        split: job.splitting().0,
        evaluations: tested.len(),
        epochs: first.plan.epochs(),
        steps: first.plan.epochs(),
        validation,
        interrupted: session.stopped,
        details,
        ..Report::default()
    };
    report.baseline.model = models::biases::BIASES.name.into();
    report.baseline.metrics = over_runs(|[_, baseline]| baseline.metrics()).0;
    report.seconds.evaluate = test_seconds;
    report.seconds.train = started.elapsed().as_secs_f64() - test_seconds;
    let first_test = tested.into_iter().next().map(|[model, _]| model);
    Ok(Outcome { report, first: first_test, scorer: first.scorer.into(), rows: first.rows })
}

fn check_times(plan: &Plan, training_set: &TrainingSet, observer: &mut dyn Observer) -> Result<(), Error> {
    let Some(model) = plan.0.iter().find_map(|part| part.0.needs_times()) else { return Ok(()) };
    let Some(times) = training_set.all.times() else {
        let problem = format!(
            "{model} needs times, and the ratings have none; name their column with `time_column` or `columns`"
        );
        return Err(gnn_graph::Error::Input(problem).into());
    };
    if times.iter().all(|&time| day_of(time) == day_of(times[0])) {
        observer.warn("all ratings fall on one day, so nothing can move with time; bare numbers are read as Unix seconds");
    }
    Ok(())
}

/// After a stop, the model is the last one that was finished, or else the one in training.
fn round(
    session: &mut Session,
    plan: &Plan,
    training_set: &TrainingSet,
    fold: usize,
    on_all_rows: bool,
) -> Result<Round, Error> {
    let (job, untested) = (session.job, |(plan, scorer), rows| Round {
        plan,
        scorer,
        rows: Some(rows),
        tested: None,
        breakdowns: None,
        test_seconds: 0.0,
    });
    let partition = Partition::new(job, training_set, session.seed, fold)?;
    // Times are half of a copy's memory.
    let (lean, mut chosen) =
        (|rows: Interactions| if job.uses_times() { rows } else { rows.without_times() }, None);
    let [to_choose, to_fit, to_refit] = time_shares(on_all_rows && partition.has_test_rows());
    if job.epochs.is_none() && plan.has_choices() {
        session.deadline = job.deadline.share(to_choose);
        let train = lean(partition.part(Part::Train));
        let ratings = Ratings::new(&train)?;
        match Validation::new(&partition.part(Part::Valid), &ratings) {
            Some(rows) => chosen = Some(session.choose(plan, ratings, &rows)?),
            None => session
                .observer
                .note("there are too few validation rows to choose by, so the defaults are used"),
        }
    }
    let plan = chosen.as_ref().map_or(plan, |chosen| &chosen.0).clone();
    let learnable = lean(partition.learnable());
    session.deadline = job.deadline.share(to_fit);
    let fitted =
        (!session.stopped).then(|| session.fit(&plan, Ratings::new(&learnable)?, "final fit")).transpose()?;
    let mut round = match (chosen.filter(|_| session.stopped), fitted) {
        (Some(chosen), _) => return Ok(untested(chosen, partition.part(Part::Train))),
        (None, fitted) => untested(fitted.ok_or(Error::Stopped)?, learnable),
    };
    let Some(learnable) = round.rows.take_if(|_| !session.stopped) else { return Ok(round) };

    let (started, seen) = (Instant::now(), learnable.pattern());
    let test = |scorer: &RatingScorer| match &job.test {
        Some(test) => scorer.evaluate_by_id(test, [&training_set.users, &training_set.items], seen),
        None => Ok(scorer.evaluate(&partition.part(Part::Test), seen)),
    };
    let tested = [test(&round.scorer)?, test(&round.scorer.baseline(seen)?)?];
    let rows_of = |User(user)| {
        let own =
            job.test.as_ref().map_or(Some(user), |test| training_set.users.index(test.users().id(user)));
        own.map_or(0, |user| seen.row(user as usize).len() as u32)
    };
    round.breakdowns = Some(tested.each_ref().map(|tested| Breakdown::of_errors(tested, &rows_of)));
    (round.tested, round.test_seconds) =
        ((tested[0].counts().rows > 0).then_some(tested), started.elapsed().as_secs_f64());
    let has_more = learnable.len() < training_set.all.len();
    drop(learnable);
    if !(on_all_rows && has_more) {
        return Ok(Round { rows: has_more.then(|| partition.learnable()), ..round });
    }
    session.deadline = job.deadline.share(to_refit);
    let (_, scorer) = session.fit(&plan, Ratings::new(&training_set.all)?, "final fit on all rows")?;
    Ok(if session.stopped {
        Round { rows: Some(partition.learnable()), ..round }
    } else {
        Round { scorer, ..round }
    })
}
