//! Jobs with a budget of time. Only the two extremes do not depend on the machine's speed.

use std::time::Duration;

use gnn::{Job, Model, Observer, Report, Request, Settings, Source};

#[derive(Default)]
struct Warnings(Vec<String>);

impl Observer for Warnings {
    fn warn(&mut self, warning: &str) {
        self.0.push(warning.into());
    }
}

fn jobs() -> Vec<Job> {
    let small = |name| Job::new(name).unwrap().settings(Settings::default().dim(8));
    let others = [Job::new("itemknn").unwrap(), Job::new("ease").unwrap(), Job::for_ratings("mf").unwrap()];
    [small("lightgcn"), small("als"), small("auto")].into_iter().chain(others).collect()
}

fn run(job: Job) -> (Model, Report, bool) {
    let rows = (0..6000_u64).map(|at| {
        let (user, draw) = (at % 300, gnn::Seed::new(1).at(at).value());
        format!("u{user},i{},{},{}\n", user % 5 * 40 + draw % 60, 3 + draw / 60 % 3, 1_700_000_000 + 600 * at)
    });
    let text = String::from_iter(["user,item,rating,time\n".into()].into_iter().chain(rows));
    let mut warnings = Warnings::default();
    let (model, report) = job.run(Source::bytes("shop.csv", text.into_bytes()), &mut warnings).unwrap();
    (model, report, warnings.0.iter().any(|warning| warning.contains("over `budget`")))
}

#[test]
fn a_generous_budget_changes_nothing() {
    for job in jobs() {
        let (model, _, is_late) = run(job.clone().budget(Duration::from_secs(86_400)));
        assert!(!is_late && model == run(job).0, "{}", model.name());
    }
}

#[test]
fn no_time_at_all_gives_a_tested_model_of_all_rows_and_a_warning() {
    for job in jobs() {
        let (model, report, is_late) = run(job.clone().budget(Duration::from_nanos(1)));
        assert!(is_late && !report.interrupted && report.evaluations == 1, "{}", model.name());
        assert!(report.epochs <= 1 && report.newest.is_none_or(|newest| newest.seconds == 0.0));
        assert_eq!(model.interactions().pattern(), run(job).0.interactions().pattern());
        assert_eq!(model.query(&Request::users(["u1"]).k(5)).unwrap().lists[0].items.len(), 5);
    }
}

#[test]
fn no_time_at_all_leaves_auto_the_parts_that_it_needs_or_was_given() {
    let parts = |job: Job| {
        let settings = run(job.budget(Duration::from_nanos(1))).1.settings;
        assert_eq!(settings["trees"], 0);
        Vec::from_iter(settings.into_iter().filter(|entry| entry.1.is_object()).map(|entry| entry.0))
    };
    let auto = Job::new("auto").unwrap();
    assert_eq!(parts(auto.clone().repeat(true)), ["lightgcn", "recently-popular", "again"]);
    let mut settings = Settings::default();
    settings.set("parts", "lightgcn,transitions").unwrap();
    assert_eq!(parts(auto.settings(settings)), ["lightgcn", "transitions"]);
}

#[test]
fn a_budget_cannot_go_with_another_length() {
    let job = Job::default().budget(Duration::from_secs(60));
    for job in
        [job.clone().epochs(3), job.clone().runs(2), job.clone().checkpoint("c"), job.budget(Duration::ZERO)]
    {
        assert!(job.check().unwrap_err().to_string().contains("budget"));
    }
}
