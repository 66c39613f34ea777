//! Jobs with a budget of time. Only the two extremes do not depend on the machine's speed.

use std::time::Duration;

use gnn::embed::Embedding;
use gnn::{Deadline, Job, Model, NetworkJob, Observer, Report, Request, Settings, Source};

use crate::observers::ring_with_chords;
use crate::own_layer::rings;

#[derive(Default)]
struct Warnings(Vec<String>);

impl Observer for Warnings {
    fn warn(&mut self, warning: &str) {
        self.0.push(warning.into());
    }
}

/// Notes and warnings alike.
#[derive(Default)]
struct Messages(Vec<String>);

impl Observer for Messages {
    fn note(&mut self, note: &str) {
        self.0.push(note.into());
    }
}

fn jobs() -> Vec<Job> {
    let small = |name| Job::new(name).unwrap().settings(Settings::default().dim(8));
    let classical = ["itemknn", "ease", "gfcf"].map(|name| Job::new(name).unwrap());
    let others = classical.into_iter().chain([Job::for_ratings("mf").unwrap()]);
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

fn a_day_and_no_time() -> [Deadline; 2] {
    [Duration::from_secs(86_400), Duration::ZERO].map(Deadline::after)
}

#[test]
fn a_classifier_with_a_day_is_the_usual_one_and_with_no_time_that_of_one_step() {
    let (data, [day, none]) = (rings(), a_day_and_no_time());
    for name in ["auto", "gcn", "deep"] {
        let run = |deadline| {
            let mut notes = Messages::default();
            let (classifier, report) =
                NetworkJob::new(name).deadline(deadline).classify(&data, &mut notes).unwrap();
            let predictions = classifier.predict(&data).unwrap();
            (Vec::from_iter((0..200).map(|node| predictions.of(node))), report, notes.0)
        };
        let (generous, usual, hurried) = (run(day), run(Deadline::default()), run(none));
        assert!(generous.0 == usual.0 && generous.2.is_empty(), "{name}");
        assert!(hurried.1.steps <= 1 && hurried.1.metrics.get("accuracy").is_some(), "{name}");
        assert!(hurried.2[0].contains("shortened") && hurried.2[1].contains("first test is kept"), "{name}");
        let tried = hurried.1.selection.into_iter().flat_map(|selection| selection.recipes);
        assert!(tried.enumerate().all(|(at, recipe)| recipe.shortened && recipe.dropped == (at > 0)));
    }
}

#[test]
fn links_with_no_time_are_still_missing_ones_and_auto_takes_its_heuristic() {
    let (data, [day, none]) = (rings(), a_day_and_no_time());
    let run = |name, deadline| {
        let (scorer, report) = NetworkJob::new(name).deadline(deadline).link(&data, ()).unwrap();
        (scorer.missing(100).unwrap(), report.steps)
    };
    for name in ["auto", "gcn"] {
        assert_eq!(run(name, day), run(name, Deadline::default()), "{name}");
        let (listed, steps) = run(name, none);
        assert!(steps <= 1 && listed.len() == 100, "{name}");
        assert!(listed.iter().all(|&(one, other, _)| !data.graph().pattern().contains(one, other)), "{name}");
    }
    assert_eq!(run("auto", none), run("resource-allocation", day));
}

#[test]
fn embeddings_with_no_time_do_less_and_with_a_day_all() {
    let (graph, [day, none]) = (ring_with_chords(), a_day_and_no_time());
    for method in ["deepwalk", "netmf", "prone", "spectral", "adjacency"] {
        let embedding = Embedding::new(method.parse().unwrap()).dim(8);
        let [usual, generous, hurried] = [Deadline::default(), day, none]
            .map(|deadline| embedding.clone().deadline(deadline).run(&graph, ()).unwrap());
        assert!(usual.vectors == generous.vectors && usual.vectors != hurried.vectors, "{method}");
        assert!(hurried.vectors.values().iter().any(|&value| value != 0.0), "{method}");
        let expected = if method == "deepwalk" { "7 of 6000 walks" } else { "shortened the factorisation" };
        assert!(hurried.notes.iter().any(|note| note.contains(expected)), "{method}: {:?}", hurried.notes);
    }
}
