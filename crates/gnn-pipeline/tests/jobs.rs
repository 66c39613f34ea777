//! Whole jobs: what each stage may see, stopping and resuming.

use gnn_data::{Dataset, Shares, SplitMethod};
use gnn_graph::Seed;
use gnn_pipeline::{Error, Job, LayerWeights, Loss, Observer, Progress, Settings};
use rand::RngExt;

/// Users in five groups, who mostly touch their group's items.
fn rows(users: u32, per_user: usize, seed: u64) -> Dataset {
    let mut random = Seed::new(seed).random();
    let mut draw = |user: u32| {
        let group = if random.random_bool(0.9) { user % 5 } else { random.random_range(0..5) };
        (format!("u{user}"), format!("i{}", 40 * group + random.random_range(0..40)))
    };
    let pairs: Vec<_> =
        (0..users).flat_map(|user| std::iter::repeat_n(user, per_user)).map(&mut draw).collect();
    Dataset::from_pairs(pairs.iter().map(|(user, item)| (&**user, &**item))).unwrap()
}

fn data() -> Dataset {
    rows(150, 16, 1)
}

/// Enough nodes for the brief search of a large graph.
fn large() -> Dataset {
    rows(20_000, 4, 1)
}

fn job() -> Job {
    Job::new("lightgcn").unwrap().settings(Settings::default().dim(8).train_negatives(64))
}

/// Asks to stop after so many steps, and keeps what it is told.
#[derive(Default)]
struct Watcher {
    stop_at: Option<u64>,
    steps: u64,
    notes: Vec<String>,
}

impl Watcher {
    fn stopping_at(step: u64) -> Self {
        Self { stop_at: Some(step), ..Self::default() }
    }
}

impl Observer for Watcher {
    fn progress(&mut self, progress: &Progress) {
        assert!(progress.steps == self.steps + 1 && progress.steps <= progress.expected_steps);
        self.steps = progress.steps;
    }

    fn note(&mut self, note: &str) {
        self.notes.push(note.into());
    }

    fn should_stop(&mut self) -> bool {
        self.stop_at.is_some_and(|step| self.steps >= step)
    }
}

#[test]
fn the_default_job_beats_popularity_and_learns_from_every_row() {
    let (model, report) = job().run(data(), &mut ()).unwrap();
    let recall = |metrics: &gnn_eval::Metrics| metrics.get("recall@20").unwrap();
    assert!(recall(&report.metrics) > 3.0 * recall(&report.baseline.metrics), "{report:?}");
    assert!(report.validation.len() >= 3, "temperatures on both sides of the best were tried");
    assert_eq!(model.interactions(), data().interactions());
}

#[test]
fn a_large_graph_keeps_the_layer_weights_that_validate_best_unless_some_are_given() {
    let (_, report) = job().run(large(), &mut ()).unwrap();
    let [uniform, propagated] = [0, 1].map(|trial| &report.validation[trial]);
    assert_eq!([uniform.layer_weights, propagated.layer_weights], [None, Some(LayerWeights::Propagated)]);
    // These users have few items.
    let winner = if propagated.scores[0] > 1.03 * uniform.scores[0] { "propagated" } else { "uniform" };
    assert_eq!(report.settings["layer_weights"], winner);
    // Half of a group's items fit in a list, and nine tenths of a user's items are from the group.
    assert!(report.metrics.get("recall@20").unwrap() > 0.4, "{report:?}");

    let given = Settings::default().dim(8).train_negatives(64).layer_weights(LayerWeights::Harmonic);
    let (_, report) = job().settings(given).run(large(), &mut ()).unwrap();
    assert!(report.validation.iter().all(|trial| trial.layer_weights.is_none()));
    assert_eq!(report.settings["layer_weights"], "harmonic");
}

#[test]
fn test_rows_change_nothing_but_the_figures() {
    let [(first, first_report), (second, second_report)] =
        [2, 3].map(|seed| job().test(rows(150, 3, seed)).run(data(), &mut ()).unwrap());
    assert_eq!(first, second);
    assert_ne!(first_report.metrics, second_report.metrics);
}

/// On rows without any pattern, a test row that leaked into training would lift recall far above chance.
#[test]
fn a_jobs_own_test_rows_do_not_leak() {
    let mut random = Seed::new(4).random();
    let pairs: Vec<_> =
        (0..4000).map(|row| ((row / 20).to_string(), random.random_range(0..400).to_string())).collect();
    let noise = Dataset::from_pairs(pairs.iter().map(|(user, item)| (&**user, &**item))).unwrap();
    for job in [job().epochs(20), job(), job().folds(2)] {
        let (_, report) =
            job.settings(Settings::default().temperature(0.2)).run(noise.clone(), &mut ()).unwrap();
        assert!(report.metrics.get("recall@20").unwrap() < 0.1, "chance is 0.052: {report:?}");
    }
}

#[test]
fn the_tested_model_lacks_its_test_rows_and_the_usual_one_has_all() {
    for shares in ["80,10,10", "70,30"] {
        let job = job().split(SplitMethod::Random, shares.parse::<Shares>().unwrap());
        assert_eq!(job.run(data(), &mut ()).unwrap().0.interactions().len(), data().interactions().len());
        let (model, report) = job.keep_tested(true).run(data(), &mut ()).unwrap();
        assert_eq!(model.interactions().len() + report.held_out.rows, data().interactions().len());
        assert!(!report.validation.is_empty());
    }
}

#[test]
fn given_validation_rows_choose_and_are_then_learnt_from() {
    let (valid, test) = (rows(160, 3, 2), rows(150, 3, 3));
    let (model, report) = job().valid(valid.clone()).test(test.clone()).run(data(), &mut ()).unwrap();
    for (user, item) in valid.interactions().pattern().pairs() {
        let (user, item) =
            (model.user(valid.users().id(user)).unwrap(), model.item(valid.items().id(item)).unwrap());
        assert!(model.interactions().pattern().contains(user.0, item.0));
    }
    assert_ne!(report.validation, job().test(test).run(data(), &mut ()).unwrap().1.validation);
}

#[test]
fn a_job_stopped_anywhere_keeps_a_model_and_resumes_to_the_same_one() {
    let folder = tempfile::tempdir().unwrap();
    let bpr = job().settings(Settings::default().dim(4).loss(Loss::Bpr).lr(0.05));
    let small = [job(), job().epochs(5), bpr].map(|job| (job, data()));
    for (job, data) in small.into_iter().chain([(job(), large())]) {
        let data = || data.clone();
        let mut whole = Watcher::default();
        let (expected, expected_report) = job.run(data(), &mut whole).unwrap();
        let job = job.checkpoint(folder.path().join("state"));
        for stop in [1, 16, 17, 40, whole.steps / 2, whole.steps * 4 / 5, whole.steps - 1]
            .into_iter()
            .filter(|&stop| stop < whole.steps)
        {
            let (partial, report) = job.run(data(), &mut Watcher::stopping_at(stop)).unwrap();
            assert!(report.interrupted && report.steps > 0, "at {stop}");
            assert_eq!(partial.interactions(), expected.interactions());

            let mut rest = Watcher::default();
            let (resumed, report) = job.clone().resume(true).run(data(), &mut rest).unwrap();
            assert!(resumed == expected && report.metrics == expected_report.metrics, "at {stop}");
            assert_eq!(stop + rest.steps, whole.steps, "no step is taken twice");
        }
    }
}

#[test]
fn a_stop_early_in_the_last_fit_keeps_the_finished_weights_of_the_one_before() {
    let mut first_fit = Watcher::default();
    let (finished, _) =
        job().epochs(5).split(SplitMethod::Random, Shares::default()).run(data(), &mut first_fit).unwrap();
    let (stopped, _) = job().epochs(5).run(data(), &mut Watcher::stopping_at(first_fit.steps + 2)).unwrap();
    assert_eq!(stopped.weights(), finished.weights());
}

#[test]
fn on_a_large_graph_too_a_stop_early_in_the_last_fit_keeps_those_weights() {
    let mut first_fit = Watcher::default();
    let (finished, _) = job().keep_tested(true).run(large(), &mut first_fit).unwrap();
    let (stopped, _) = job().run(large(), &mut Watcher::stopping_at(first_fit.steps + 2)).unwrap();
    assert_eq!(stopped.weights(), finished.weights());
}

#[test]
fn stopping_before_the_first_step_gives_no_model() {
    for job in [job(), job().epochs(2)] {
        assert!(matches!(job.run(data(), &mut Watcher::stopping_at(0)), Err(Error::Stopped)));
    }
}

#[test]
fn a_checkpoint_of_another_job_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let job = job().epochs(2).checkpoint(folder.path().join("state"));
    job.run(data(), &mut ()).unwrap();
    let job = job.resume(true);
    let others = [
        (job.clone(), rows(150, 16, 2)),
        (job.clone().seed(Seed::new(9)), data()),
        (job.clone().settings(Settings::default()), data()),
        (job.epochs(1), data()),
    ];
    for (job, data) in others {
        assert!(matches!(job.run(data, &mut ()), Err(Error::Resume(_))));
    }
}

#[test]
fn a_hundred_rows_get_a_fixed_schedule_and_a_note() {
    let mut watcher = Watcher::default();
    let (_, report) = Job::new("lightgcn").unwrap().run(rows(10, 10, 1), &mut watcher).unwrap();
    assert!(watcher.notes.iter().any(|note| note.contains("fixed schedule")), "{:?}", watcher.notes);
    assert!(report.steps > 0 && report.validation.is_empty());
}

#[test]
fn runs_and_folds_report_means_and_return_a_model_of_all_rows() {
    let (single, _) = job().epochs(2).run(data(), &mut ()).unwrap();
    let (model, report) = job().epochs(2).runs(3).run(data(), &mut Watcher::default()).unwrap();
    assert!(
        model == single && report.evaluations == 3 && report.std.unwrap().get("recall@20").unwrap() > 0.0
    );

    let (model, report) = job().epochs(2).folds(4).run(data(), &mut Watcher::default()).unwrap();
    let rows = data().interactions().len();
    assert_eq!((report.evaluations, model.interactions().len()), (4, rows));
    assert!(report.held_out.rows.abs_diff(rows / 4) <= 1);
}
