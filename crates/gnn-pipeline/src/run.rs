//! A job from start to end: each run or fold, then the means.

use std::time::Instant;

use gnn_data::{Dataset, Interactions, SplitMethod};
use gnn_embed::recommenders::baselines::{Again, Popular};
use gnn_eval::Metrics;
use gnn_graph::{Deadline, Seed};
use gnn_recommend::{Estimator, Evaluation, HeldOutCounts, Model};

use crate::budget::time_shares;
use crate::checkpoint::Checkpoint;
use crate::details::{Breakdown, Details};
use crate::fit::{Fitted, Plan};
use crate::partition::Partition;
use crate::session::Session;
use crate::standing::{Judge, Judged};
use crate::training_set::TrainingSet;
use crate::validation::Validation;
use crate::{Error, Job, Observer, Report, Standings, TemporalHoldout};

/// A model and the baseline on the same test rows.
struct Tested {
    metrics: Metrics,
    known_metrics: Metrics,
    baseline: Metrics,
    counts: HeldOutCounts,
    standings: Standings,
    /// Each user's result, unless its memory has gone to a further fit.
    evaluation: Option<Evaluation>,
    breakdowns: [Breakdown; 2],
    seconds: f64,
}

/// What a job's runs and folds came to.
pub(crate) struct Outcome {
    pub report: Report,
    /// The first one's test, unless its model went on to learn from all rows.
    pub first: Option<Evaluation>,
    /// Its model, and that model's rows unless they are the whole training set.
    pub fitted: Fitted,
    pub rows: Option<Interactions>,
}

pub(crate) fn run(job: &Job, data: Dataset, observer: &mut dyn Observer) -> Result<(Model, Report), Error> {
    if Checkpoint::would_replace(job)? {
        observer.note("starting afresh, which replaces the checkpoint; `resume` would go on from it");
    }
    let training_set = TrainingSet::new(data, job, observer)?;
    let job = &job.with_default_model(&training_set)?;
    let Outcome { report, fitted, rows, .. } = repeat(job, &training_set, observer, !job.keeps_tested)?;
    let mut settings = report.model_settings(job.seed);
    settings.extend(job.repeat.then(|| ("repeat".into(), true.into())));
    Ok((training_set.into_model(job.kind.name(), settings, rows, fitted)?, report))
}

/// Does each run or fold. If `on_all_rows`, the first one's model learns from its test rows in the end.
pub(crate) fn repeat(
    job: &Job,
    training_set: &TrainingSet,
    observer: &mut dyn Observer,
    on_all_rows: bool,
) -> Result<Outcome, Error> {
    let (started, runs, folds) = (Instant::now(), job.runs.unwrap_or(1), job.folds.unwrap_or(1));
    let mut session = Session::new(job, training_set, observer, runs * folds);
    Plan::check_fits(job, training_set, training_set.all.pattern())?;

    let (first, kept) = one_run(&mut session, training_set, job.seed, 0, Some(on_all_rows))?;
    let Kept { fitted, rows, newest } = kept.expect("the first run keeps its model");
    // A blend's checkpoint has the curves of only one part.
    let validation =
        if job.kind.is_blend() { Vec::new() } else { std::mem::take(&mut session.checkpoint.trials) };
    let breakdowns = first.as_ref().map(|first| first.breakdowns.clone());
    let details = Details {
        curves: std::mem::take(&mut session.curves),
        breakdowns,
        has_test_file: job.test.is_some(),
        rmse: None,
    };
    let mut tested = Vec::from_iter(first);
    for (run, fold) in (0..runs).flat_map(|run| (0..folds).map(move |fold| (run, fold))).skip(1) {
        if session.stopped || session.observer.should_stop() {
            session.stopped = true;
            break;
        }
        match one_run(&mut session, training_set, job.seed_of_run(run), fold, None) {
            Err(Error::Stopped) => break,
            result => tested.extend(result?.0),
        }
    }

    let Fitted { epochs, steps, skipped_users, .. } = fitted;
    let (model, interrupted) = (job.kind.name().to_owned(), session.stopped);
    let mut report = Report {
        model,
        settings: fitted.settings.clone(),
        epochs,
        steps,
        skipped_users,
        validation,
        interrupted,
        newest,
        details,
        ..summary(job, &tested)
    };
    let newest_seconds = report.newest.as_ref().map_or(0.0, |newest| newest.seconds);
    report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate - newest_seconds;
    Ok(Outcome {
        report,
        first: tested.into_iter().next().and_then(|tested| tested.evaluation),
        fitted,
        rows,
    })
}

/// What only the first run gives.
struct Kept {
    fitted: Fitted,
    /// The model's rows, unless they are the whole training set.
    rows: Option<Interactions>,
    newest: Option<TemporalHoldout>,
}

/// Tests one model. With `on_all_rows` it also keeps one, which if that is true has learnt from the test rows too.
fn one_run(
    session: &mut Session,
    training_set: &TrainingSet,
    seed: Seed,
    fold: usize,
    on_all_rows: Option<bool>,
) -> Result<(Option<Tested>, Option<Kept>), Error> {
    let (job, keep, began) = (session.job, on_all_rows.is_some(), Instant::now());
    let partition = Partition::new(job, training_set, seed, fold)?;
    // The rows are selected anew for each stage, since that is quick and keeping them would add to training's peak.
    let learnable = partition.learnable();
    let (seen, (test, is_sample)) = (learnable.pattern().clone(), partition.test(job, &learnable)?);
    drop(learnable);
    let refit_on_all = on_all_rows == Some(true) && partition.has_test_rows();
    let has_test = test[0].held_out.check().is_ok();
    if keep && !has_test {
        session.observer.note("no rows could be held out for testing, so quality is not measured");
    } else if keep && is_sample {
        let users = test[0].held_out.counts().users;
        session.observer.note(&format!("quality is measured on a random sample of {users} users"));
    }

    let validation = if job.epochs.is_none() { partition.validation(job)? } else { None };
    let stages =
        [training_set.all.pattern(), &seen].into_iter().chain(validation.as_ref().map(Validation::train));
    session.start_run(seed, Checkpoint::start(job, &stages.collect::<Vec<_>>(), training_set)?);
    drop(seen);
    session.values = validation.as_ref().and_then(Validation::values);
    let [to_choose, to_fit, to_refit] = time_shares(refit_on_all);
    session.deadline = job.deadline.share(to_choose);
    let mut plan = Plan::choose(session, validation.as_ref(), 1 + u64::from(refit_on_all), None)?;
    drop(validation);

    let learnable = partition.learnable();
    session.learn_from(&learnable);
    if matches!(plan, Plan::Open) {
        session.values = Some(partition.tested_rows().into());
    }
    let seen = learnable.pattern().clone();
    drop(learnable);
    session.deadline = job.deadline.share(to_fit);
    let fitted = plan.fit(session, "final fit", &seen, refit_on_all.into())?;
    drop(seen);
    let learnable = partition.learnable();
    let (started, method) = (Instant::now(), job.splitting().0);
    let cut = partition.test_start().filter(|_| method == SplitMethod::Time);
    let (wants_newest, mut tested, mut newest) =
        (job.newest && training_set.all.times().is_some(), None, None);
    if has_test && !session.stopped {
        let judge = Judge::new(&learnable, job.judging(), method != SplitMethod::Random)?;
        let cohorts = if keep { &test } else { &test[..1] };
        let (judged, standings) = judge.standings(job.kind.name(), fitted.trained(&learnable), cohorts)?;
        newest =
            cut.filter(|_| wants_newest).map(|from| TemporalHoldout::of(&judged, standings.clone(), from));
        let first = Tested::new(judged, standings, &learnable);
        tested = Some(Tested { seconds: started.elapsed().as_secs_f64(), ..first });
    }
    if !keep {
        return Ok((tested, None));
    }

    let (mut fitted, rows) = if refit_on_all {
        if let (Plan::Blend(mixture), false) =
            (&mut plan, session.stopped || !job.deadline.allows(4.0, started))
        {
            mixture.add_cut(job, fitted.trained(&learnable), &test, seed)?;
        }
        tested.iter_mut().for_each(|tested| tested.evaluation = None);
        drop((fitted, learnable, test, partition));
        session.learn_from(&training_set.all);
        session.deadline = job.deadline.share(to_refit);
        (plan.fit(session, "final fit on all rows", training_set.all.pattern(), 0)?, None)
    } else {
        (fitted, partition.has_test_rows().then(|| partition.tested_rows()))
    };
    let started = Instant::now();
    // A ranker's trees have learnt from some of the newest rows, and another fit of its parts would keep them.
    let wants_newest = wants_newest && cut.is_none() && !session.stopped && !job.kind.tries_ranker();
    session.deadline = Deadline::default();
    if wants_newest && !job.deadline.allows(1.0, began) {
        session.observer.note("`budget` leaves no time to measure quality on the newest rows");
    } else if wants_newest {
        let kept = (&mut fitted, rows.as_ref().unwrap_or(&training_set.all));
        newest = plan
            .without_vectors(session, kept, TemporalHoldout::measure)?
            .map(|newest| TemporalHoldout { seconds: started.elapsed().as_secs_f64(), ..newest });
        // The model was whole before this test began.
        if std::mem::take(&mut session.stopped) {
            session.observer.note("interrupted, so quality on the newest rows is not measured");
        }
    }
    Ok((tested, Some(Kept { fitted, rows, newest })))
}

impl Tested {
    fn new(Judged { model, baselines }: Judged, standings: Standings, rows: &Interactions) -> Self {
        let baseline = &baselines[0].1;
        Self {
            metrics: model.metrics().clone(),
            known_metrics: model.known_metrics().clone(),
            baseline: baseline.metrics().clone(),
            counts: model.counts(),
            standings,
            breakdowns: [&model, baseline].map(|evaluation| Breakdown::of_ranks(evaluation, rows.pattern())),
            evaluation: Some(model),
            seconds: 0.0,
        }
    }
}

fn summary(job: &Job, tested: &[Tested]) -> Report {
    let over_runs = |metrics: fn(&Tested) -> &Metrics| {
        Metrics::mean_and_deviation(&tested.iter().map(metrics).collect::<Vec<_>>())
    };
    let (metrics, deviations) = over_runs(|tested| &tested.metrics);
    let mut report = Report {
        metrics,
        std: job.runs.or(job.folds).map(|_| deviations),
        known_metrics: over_runs(|tested| &tested.known_metrics).0,
        held_out: tested.first().map(|tested| tested.counts).unwrap_or_default(),
        split: job.splitting().0,
        standings: tested.first().map(|tested| tested.standings.clone()).unwrap_or_default(),
        evaluations: tested.len(),
        ..Report::default()
    };
    report.baseline.model = if job.repeat { Again::NAME } else { Popular::NAME }.into();
    report.baseline.metrics = over_runs(|tested| &tested.baseline).0;
    report.seconds.evaluate = tested.iter().fold(0.0, |sum, tested| sum + tested.seconds);
    report
}
