//! A job from start to end: each run or fold, then the means.

use std::time::Instant;

use gnn_data::{Dataset, Interactions};
use gnn_eval::Metrics;
use gnn_graph::{Pattern, Seed};
use gnn_recommend::{Evaluation, HeldOut, Model, Recommender, evaluate};

use crate::fit::{Fitted, Plan};
use crate::journal::Journal;
use crate::models::popular;
use crate::rows::{Partition, Pool};
use crate::session::Session;
use crate::{Error, Job, Observer, Report};

/// A model and the popularity baseline on the same test rows.
struct Tested {
    model: Evaluation,
    baseline: Evaluation,
    seconds: f64,
}

pub(crate) fn run(job: &Job, data: Dataset, observer: &mut dyn Observer) -> Result<(Model, Report), Error> {
    let started = Instant::now();
    if Journal::would_replace(job)? {
        observer.note("starting afresh, which replaces the checkpoint; --resume would go on from it");
    }
    let catalogue = data.catalogue().cloned();
    let pool = Pool::new(data, job.valid.as_ref())?;
    let (runs, folds) = (job.runs.unwrap_or(1), job.folds.unwrap_or(1));
    let mut session = Session::new(job, observer, runs * folds);
    Plan::check_fits(&session, pool.all.pattern())?;

    let (first, kept) = one_run(&mut session, &pool, job.seed, 0, true)?;
    let (fitted, rows) = kept.expect("the first run keeps its model");
    let validation = std::mem::take(&mut session.journal.trials);
    let mut tested = Vec::from_iter(first);
    for (run, fold) in (0..runs).flat_map(|run| (0..folds).map(move |fold| (run, fold))).skip(1) {
        if session.stopped || session.observer.should_stop() {
            session.stopped = true;
            break;
        }
        let seed = if run == 0 { job.seed } else { job.seed.named("run").at(run as u64) };
        match one_run(&mut session, &pool, seed, fold, false) {
            Err(Error::Stopped) => break,
            result => tested.extend(result?.0),
        }
    }

    let Fitted { scorer, weights, settings, epochs, steps, skipped_users } = fitted;
    let (model, interrupted) = (job.kind.name().to_owned(), session.stopped);
    let mut report = Report {
        model,
        settings,
        epochs,
        steps,
        skipped_users,
        validation,
        interrupted,
        ..summary(job, &tested)
    };
    report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;

    let mut settings = report.settings.clone();
    if steps > 0 {
        settings.extend(
            [("epochs", epochs), ("steps", steps), ("seed", job.seed.value())]
                .map(|(name, value)| (name.into(), value.into())),
        );
    }
    let model = Model::new(job.kind.name(), pool.users, pool.items, rows.unwrap_or(pool.all), scorer)?;
    let model = model.with_settings(settings).with_weights(weights);
    Ok((catalogue.into_iter().fold(model, Model::with_catalogue), report))
}

/// A fitted model, and its rows unless they are the whole pool.
type Kept = (Fitted, Option<Interactions>);

/// Tests one model. If `keep`, it also fits the one that the job returns.
fn one_run(
    session: &mut Session,
    pool: &Pool,
    seed: Seed,
    fold: usize,
    keep: bool,
) -> Result<(Option<Tested>, Option<Kept>), Error> {
    let job = session.job;
    let partition = Partition::new(job, pool, seed, fold)?;
    let learnable = partition.learnable();
    let seen = learnable.pattern();
    let (test, is_sample) = partition.test(job, seen)?;
    let has_test = test.check().is_ok();
    if keep && !has_test {
        session.observer.note("no rows could be held out for testing, so quality is not measured");
    } else if keep && is_sample {
        let users = test.counts().users;
        session.observer.note(&format!("quality is measured on a random sample of {users} users"));
    }

    let validation = if job.epochs.is_none() { partition.validation(job)? } else { None };
    let stages = [pool.all.pattern(), seen].into_iter().chain(validation.as_ref().map(|rows| &rows.train));
    session.start_run(seed, Journal::start(job, &stages.collect::<Vec<_>>())?);
    let refit_on_all = keep && job.split.is_none() && learnable.len() < pool.all.len();
    let mut plan = Plan::choose(session, validation, 1 + u64::from(refit_on_all))?;

    let fitted = plan.fit(session, "final fit", seen, refit_on_all.into())?;
    let tested = (has_test && !session.stopped)
        .then(|| test_beside_baseline(job, fitted.scorer.recommender(), seen, &test));
    let kept = if refit_on_all {
        drop(fitted);
        Some((plan.fit(session, "final fit on all rows", pool.all.pattern(), 0)?, None))
    } else {
        keep.then_some((fitted, Some(learnable)))
    };
    Ok((tested.transpose()?, kept))
}

fn test_beside_baseline(
    job: &Job,
    model: &dyn Recommender,
    seen: &Pattern,
    test: &HeldOut,
) -> Result<Tested, Error> {
    let started = Instant::now();
    let model = evaluate(model, seen, test, &job.protocol)?;
    let baseline = evaluate(&popular(seen)?, seen, test, &job.protocol)?;
    Ok(Tested { model, baseline, seconds: started.elapsed().as_secs_f64() })
}

fn summary(job: &Job, tested: &[Tested]) -> Report {
    let over_runs = |metrics: fn(&Tested) -> &Metrics| {
        Metrics::mean_and_deviation(&tested.iter().map(metrics).collect::<Vec<_>>())
    };
    let (metrics, deviations) = over_runs(|tested| tested.model.metrics());
    let mut report = Report {
        metrics,
        std: job.runs.or(job.folds).map(|_| deviations),
        known_metrics: over_runs(|tested| tested.model.known_metrics()).0,
        held_out: tested.first().map(|tested| tested.model.counts()).unwrap_or_default(),
        evaluations: tested.len(),
        ..Report::default()
    };
    report.baseline.model = "popular".into();
    report.baseline.metrics = over_runs(|tested| tested.baseline.metrics()).0;
    report.seconds.evaluate = tested.iter().fold(0.0, |sum, tested| sum + tested.seconds);
    report
}
