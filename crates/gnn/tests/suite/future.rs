//! The models that follow time, on a synthetic shop with tastes, fashions, sequels and staples.

use std::sync::LazyLock;

use gnn::data::{Shares, SplitMethod};
use gnn::embed::recommenders::baselines::RecentlyPopular;
use gnn::recommend::{Blend, Ranker, Recommender, Subject, Trees};
use gnn::{
    Dataset, Inputs, Job, Model, Observer, Progress, Protocol, Query, ReadOptions, Report, Request, Seed,
    Settings, Source, Update,
};

const USERS: u64 = 1200;
const DAYS: u64 = 200;
const DAY: u64 = 86_400;
const START: u64 = 1_700_000_000;

/// A user, an item and a day.
type Row = (String, String, u64);

/// Each user comes every 12 to 16 days, and buys one item. Every other user buys a staple on every other visit too.
fn shop() -> Vec<Row> {
    let mut rows = Vec::new();
    for user in 0..USERS {
        let mut last = user % 200;
        for (visit, day) in (user % 13..DAYS).step_by(12 + user as usize % 5).enumerate() {
            let draw = |what: u64, among: u64| Seed::new(user).at(day).at(what).value() % among;
            let item = match draw(0, 3) {
                0 => format!("fashion{}", day / 4 + draw(1, 12)),
                kind => {
                    last = if kind == 1 { (last + 1) % 200 } else { user % 10 * 20 + draw(1, 20) };
                    format!("book{last}")
                }
            };
            rows.push((format!("u{user}"), item, day));
            if user % 2 == 0 && visit % 2 == 0 {
                rows.push((format!("u{user}"), format!("staple{}", user % 14), day));
            }
        }
    }
    rows.sort_by_key(|row| row.2);
    rows
}

fn read(rows: &[Row]) -> Dataset {
    let lines = rows.iter().map(|(user, item, day)| format!("{user},{item},{}\n", START + day * DAY));
    let text = String::from_iter(["user,item,time\n".to_owned()].into_iter().chain(lines));
    Dataset::read(&Source::bytes("shop.csv", text.into_bytes()), &ReadOptions::default()).unwrap()
}

fn job(model: &str) -> Job {
    let settings =
        if ["auto", "lightgcn"].contains(&model) { Settings::default().dim(16) } else { Settings::default() };
    Job::new(model).unwrap().settings(settings).protocol(Protocol::default().cutoffs([5]))
}

fn run(job: Job, rows: &[Row]) -> (Model, Report) {
    job.run(read(rows), &mut ()).unwrap()
}

static AUTO: LazyLock<(Model, Report)> = LazyLock::new(|| run(job("auto"), &shop()));

fn ndcg(report: &Report) -> f64 {
    report.standings.known_users.as_ref().unwrap().metrics.get("ndcg@5").unwrap()
}

fn list(model: &Model, request: Request) -> Vec<(String, f32)> {
    model.query(&request).unwrap().lists[0].items.iter().map(|&(item, score)| (item.into(), score)).collect()
}

pub fn ids(model: &Model, request: Request) -> Vec<String> {
    list(model, request).into_iter().map(|listed| listed.0).collect()
}

#[test]
fn auto_beats_each_of_its_parts_on_the_future() {
    let (model, report) = &*AUTO;
    assert!(!model.scorer().downcast::<Ranker>().unwrap().trees().0.is_empty());
    let lead = report.standings.known_users.as_ref().unwrap().lead.as_ref().unwrap();
    assert!(lead.recall > lead.interval && lead.to_string().contains("beats"), "{lead}");
    for part in ["lightgcn", "transitions", "recently-popular"] {
        let (_, of_part) = run(job(part).split(SplitMethod::Time, Shares::default()), &shop());
        let users = [&of_part, report].map(|report| report.standings.known_users.as_ref().unwrap().users);
        assert_eq!(users[0], users[1], "{part}");
        assert!(ndcg(report) > ndcg(&of_part), "{part}: {} against {}", ndcg(report), ndcg(&of_part));
    }
}

#[test]
fn auto_is_the_default_only_for_data_that_can_be_judged_by_time() {
    let (rows, quick) =
        (Vec::from_iter(shop().into_iter().filter(|row| row.0.len() < 4)), Job::default().newest(false));
    let (past, later) = rows.split_at(rows.len() * 9 / 10);
    let sample = Vec::from_iter(later.iter().map(|row| (row.0.clone(), row.1.clone(), row.2 % 150)));
    for (job, rows, model) in [
        (quick.clone(), &rows[..], "auto"),
        (quick.clone().test(read(later)), past, "auto"),
        (quick.clone().test(read(&sample)), past, "lightgcn"),
        (quick.clone().settings(Settings::default().dim(8)), &rows, "lightgcn"),
        (quick.clone().split(SplitMethod::Random, Shares::default()), &rows, "lightgcn"),
        (quick, &rows[..300], "lightgcn"),
    ] {
        assert_eq!(run(job.clone(), rows).1.model, model, "{job:?}");
    }
}

#[test]
fn an_index_searches_the_graph_models_vectors() {
    let model = AUTO.0.clone().with_index(Seed::new(1)).unwrap();
    let (tables, user) = (model.vectors().unwrap(), model.user("u3").unwrap());
    for (id, score) in list(&model, Request::users(["u3"]).approximate(true)) {
        assert!((tables.score_items(user, &[model.item(&id).unwrap()])[0] - score).abs() < 1e-4, "{id}");
    }
}

#[test]
fn auto_beats_buying_again_on_repeats() {
    let (model, report) = run(job("auto").repeat(true), &shop());
    let again = report.baseline.metrics.get("ndcg@5").unwrap();
    assert!(ndcg(&report) > 1.2 * again, "{} against {again}", ndcg(&report));
    // A new user with the same rows has the same features, so only the folded-in vector differs.
    let own = Vec::from_iter(shop().into_iter().filter(|row| row.0 == "u0"));
    let as_new = ids(&model, Request::new(Query::Interactions(read(&own).into()), Default::default()).k(5));
    let known = ids(&model, Request::users(["u0"]).k(5));
    assert!(known.iter().filter(|item| as_new.contains(item)).count() >= 3, "{known:?} {as_new:?}");
}

#[test]
fn auto_has_the_same_bytes_at_any_thread_count_and_after_saving() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (model, _) = one_thread.install(|| run(job("auto"), &shop()));
    assert!(model.scorer() == AUTO.0.scorer());
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("m.gnn")).unwrap();
    let loaded = Model::load(folder.path().join("m.gnn")).unwrap();
    for request in [Request::all(), Request::history(["book7", "book8"])] {
        assert_eq!(loaded.query(&request).unwrap(), model.query(&request).unwrap());
    }
}

#[test]
fn auto_fills_filtered_lists_and_explains_their_scores() {
    let model = &AUTO.0;
    let all = list(model, Request::users(["u3"]).k(1000));
    let seen = model.interactions().pattern().row(model.user("u3").unwrap().index()).len();
    assert_eq!(all.len() + seen, model.items().len());
    assert_eq!(list(model, Request::users(["u3"])), all[..10]);
    let with_seen = list(model, Request::users(["u3"]).include_seen(true).k(20));
    let (new, own): (Vec<_>, Vec<_>) = with_seen.into_iter().partition(|listed| all.contains(listed));
    assert!(!own.is_empty() && all.starts_with(&new), "{own:?}");
    let denied = all[..all.len() - 10].iter().map(|listed| &listed.0);
    assert_eq!(list(model, Request::users(["u3"]).deny(denied)), all[all.len() - 10..]);
    let reasons = serde_json::to_value(model.reasons(Subject::User("u3"), &all[0].0, None).unwrap()).unwrap();
    assert_eq!(reasons["score"].as_f64(), Some(all[0].1.into()));
    let similar =
        ids(model, Request::new(Query::SimilarItems(vec!["book50".into()]), Default::default()).k(1));
    assert!((40..60).any(|book| similar[0] == format!("book{book}")), "{similar:?}");
}

#[test]
fn an_update_keeps_the_trees_and_moves_the_trend_on() {
    let rows = Vec::from_iter((0..500).map(|user| (format!("u{user}"), "novelty".to_owned(), DAYS + 1)));
    let (updated, _) = Update::default().rows(read(&rows)).run(&AUTO.0, &mut ()).unwrap();
    let trees = |model: &Model| model.scorer().downcast::<Ranker>().unwrap().trees().clone();
    assert_eq!(trees(&updated), trees(&AUTO.0));
    assert_eq!(ids(&updated, Request::history(["unknown"]).k(1)), ["novelty"]);
}

#[test]
fn a_known_user_may_come_with_a_fresh_history() {
    let model = &AUTO.0;
    let mut cases = 0;
    for user in ["u3", "u13", "u23"] {
        let own = model.interactions().pattern().row(model.user(user).unwrap().index());
        let is_own = |id: &String| own.contains(&model.item(id).unwrap().0);
        let usual = ids(model, Request::users([user]).k(1000));
        // Books of this user's taste, of which the second is unlikely as yet.
        let series = (60..79).map(|book| (format!("book{book}"), format!("book{}", book + 1)));
        for (cart, next) in series.filter(|(cart, next)| usual.contains(cart) && usual[5..].contains(next)) {
            let listed = ids(model, Request::user_with_history(user, [&cart, "unknown"]).k(1000));
            assert!(listed[..3].contains(&next), "{user}, {next}: {:?}", &listed[..5]);
            assert!(!listed.iter().any(is_own) && listed.len() + own.len() + 1 == model.items().len());
            cases += 1;
        }
    }
    assert!(cases > 3);
    assert_eq!(
        list(model, Request::user_with_history("u3", ["unknown"])),
        list(model, Request::users(["u3"]))
    );
    assert!(model.query(&Request::user_with_history("nobody", ["book150"])).is_err());
}

#[test]
fn an_explanation_tells_of_habits_and_trends() {
    let remarks = |item: &str| {
        let reasons = AUTO.0.reasons(Subject::User("u2"), item, None).unwrap();
        serde_json::to_value(reasons).unwrap()["remarks"].to_string()
    };
    // This user comes every 14 days from day 2 on, and buys the staple on every other visit.
    assert!(remarks("staple2").contains("bought every 4 weeks, 8 times in all"), "{}", remarks("staple2"));
    assert!(remarks("fashion50").contains("rising") && remarks("fashion33").contains("falling"));
    assert_eq!(remarks("staple4"), "null");
}

#[test]
fn the_graph_models_bias_follows_the_trend() {
    let bias = |item: &str| AUTO.0.vectors().unwrap().bias()[AUTO.0.item(item).unwrap().index()];
    let users =
        |item: &str| AUTO.0.interactions().pattern().column_counts()[AUTO.0.item(item).unwrap().index()];
    assert!(users("fashion20") > users("fashion56") && bias("fashion20") < bias("fashion56"));
}

#[test]
fn the_ranker_learns_from_attributes_and_keeps_them_in_an_update() {
    // A user keeps to one of ten brands, which the only part cannot tell.
    let row = |at: u64| {
        let (user, item) = (at % 1000, Seed::new(at).at(0).value() % 10);
        (format!("u{user}"), format!("i{}", item * 10 + user % 10), at / 20)
    };
    let rows = Vec::from_iter((0..4000).map(row));
    let items = (0..100).map(|item| format!("i{item},b{}\n", item % 10));
    let text = String::from_iter(["item,brand\n".into()].into_iter().chain(items));
    let job = Job::new("auto").unwrap().settings(Settings::default().parts("recently-popular".into()));
    let inputs = Inputs::from(read(&rows)).items(Source::bytes("items.csv", text.into_bytes()));
    let ((model, with), (_, without)) = (job.run(inputs, &mut ()).unwrap(), run(job, &rows));
    let [with, without] = [with, without].map(|report| report.metrics.get("recall@20").unwrap());
    assert!(with > 0.95 && without < 0.3, "{with} against {without}");

    let (updated, _) =
        Update::default().rows(read(&[("u7".into(), "i8".into(), 300)])).run(&model, &mut ()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    updated.save(folder.path().join("m.gnn")).unwrap();
    let loaded = Model::load(folder.path().join("m.gnn")).unwrap();
    assert_eq!(loaded.settings()["attributes"][0], "brand");
    assert_eq!(list(&loaded, Request::users(["u3"])), list(&updated, Request::users(["u3"])));
}

#[test]
fn auto_resumes_to_the_same_model_from_any_stage() {
    struct StopIn(&'static str, bool);
    impl Observer for StopIn {
        fn progress(&mut self, progress: &Progress) {
            self.1 |= progress.stage == self.0;
        }

        fn should_stop(&mut self) -> bool {
            self.1
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let job = job("auto").checkpoint(folder.path().join("state.gnn"));
    for (resume, stage) in [(false, "final fit"), (true, "final fit on all rows")] {
        let (_, report) = job.clone().resume(resume).run(read(&shop()), &mut StopIn(stage, false)).unwrap();
        assert!(report.interrupted, "{stage}");
    }
    assert!(run(job.resume(true), &shop()).0.scorer() == AUTO.0.scorer());
}

#[test]
fn a_comparison_of_data_with_times_is_by_time() {
    let rows = Vec::from_iter(shop().into_iter().filter(|row| row.0.len() < 4));
    let comparison = Job::default().compare(&[], read(&rows), &mut ()).unwrap();
    assert_eq!((comparison.split, &*comparison.models[0].model), (SplitMethod::Time, "auto"));
    assert_eq!(comparison.models[0].metrics, run(Job::default(), &rows).1.metrics);
    for model in &comparison.models {
        let baselines = &model.standings.known_users.as_ref().unwrap().baselines;
        assert!(
            model.model == "recently-popular"
                || baselines.iter().any(|other| other.model == "recently-popular")
        );
    }
}

#[test]
fn nothing_after_the_cut_reaches_the_tested_model() {
    let (rows, job) = (shop(), job("auto").repeat(true).keep_tested(true));
    let (model, report) = run(job.clone(), &rows);
    let cut = (report.newest.unwrap().from as u64 - START) / DAY;
    // A few later rows get another item, which leaves the ids, the number of events and so the cuts as they are.
    let mut other = rows.clone();
    let is_later_book = |row: &&mut Row| row.2 > cut && row.1.starts_with("book");
    other.iter_mut().filter(is_later_book).take(20).for_each(|row| row.1 = "book0".into());
    assert!(run(job, &other).0.scorer() == model.scorer());

    // Features from rows that the first stage has not learnt from would know the labels.
    let (past, all) = (model.interactions(), read(&rows));
    let trend = RecentlyPopular { recent: 0.1 }.scores(past).unwrap();
    let blend = || Blend::new(vec![(trend.clone().into(), 1.0)], past.pattern().clone()).unwrap();
    assert!(Ranker::new(blend(), past, &[], Trees::default(), None).is_ok());
    assert!(Ranker::new(blend(), all.interactions(), &[], Trees::default(), None).is_err());
}

#[test]
fn no_figure_beats_chance_on_items_that_are_noise() {
    let noise =
        |(at, row): (usize, Row)| (row.0, format!("i{}", Seed::new(at as u64).at(0).value() % 200), row.2);
    let rows = Vec::from_iter(shop().into_iter().filter(|row| row.0.len() < 5).enumerate().map(noise));
    let (past, later) = rows.split_at(rows.len() * 9 / 10);
    for job in [job("auto"), job("auto").test(read(later))] {
        let (_, report) = run(job, past);
        for metrics in
            [&report.metrics].into_iter().chain(report.newest.as_ref().map(|newest| &newest.metrics))
        {
            assert!(metrics.get("recall@5") < Some(0.05), "{metrics:?}");
        }
    }
}

#[test]
fn transitions_follow_the_order_of_a_history() {
    let (model, _) = run(job("transitions"), &shop());
    for (history, next) in [(["book110", "book30"], "book31"), (["book30", "book110"], "book111")] {
        assert_eq!(ids(&model, Request::history(history).k(1)), [next]);
        let history = history.map(String::from);
        let reasons =
            serde_json::to_value(model.reasons(Subject::History(&history), next, None).unwrap()).unwrap();
        assert_eq!(reasons["history"][0]["id"], history[1]);
        assert!(reasons["rest"].as_f64().unwrap().abs() < 1e-6, "{reasons}");
    }
}

#[test]
fn each_takes_tiny_data_and_all_but_auto_refuse_data_without_times() {
    let rows = [("ann", "pen", 0), ("bob", "pen", 1), ("bob", "ink", 2), ("cyd", "pad", 3)];
    let rows = rows.map(|(user, item, day)| (user.to_owned(), item.to_owned(), day));
    for model in ["auto", "transitions", "recently-popular"] {
        assert_eq!(ids(&run(job(model), &rows).0, Request::users(["ann"])).len(), 2, "{model}");
        let result = job(model).run(Dataset::from_pairs([("ann", "pen")]).unwrap(), &mut ());
        let asks_for_times = result.map(drop).map_err(|error| error.to_string().contains("`time_column`"));
        assert_eq!(asks_for_times, if model == "auto" { Ok(()) } else { Err(true) }, "{model}");
    }
}

#[test]
fn without_times_auto_fits_its_ranker_on_random_rows() {
    let rows = shop();
    let pairs = || Dataset::from_pairs(rows.iter().map(|(user, item, _)| (&**user, &**item))).unwrap();
    let [(model, report), (_, alone)] =
        ["auto", "lightgcn"].map(|model| job(model).run(pairs(), &mut ()).unwrap());
    assert_eq!(report.split, SplitMethod::Random);
    assert_eq!(Vec::from_iter(model.parts().iter().map(|part| part.0)), ["lightgcn", "ease", "itemknn"]);
    assert_eq!(report.settings["trees"], 300);
    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(file.path()).unwrap();
    let stored = Model::load(file.path()).unwrap();
    assert!(stored.scorer().downcast::<Ranker>().unwrap().reads_structure());
    assert_eq!(ids(&stored, Request::users([&rows[0].0])), ids(&model, Request::users([&rows[0].0])));
    let one_day = Vec::from_iter(rows[..2000].iter().map(|(user, item, _)| (user.clone(), item.clone(), 0)));
    assert_eq!(run(job("auto"), &one_day).1.split, SplitMethod::Random);
    let few = Dataset::from_pairs(one_day.iter().map(|(user, item, _)| (&**user, &**item))).unwrap();
    assert_eq!(
        Job::default().compare(&["auto", "popular"], few, &mut ()).unwrap().split,
        SplitMethod::Random
    );
    let recall = |report: &Report| report.metrics.get("recall@5").unwrap();
    assert!(recall(&report) > recall(&alone), "{} against {}", recall(&report), recall(&alone));
}

#[test]
fn even_demand_on_a_few_dates_is_no_trend() {
    let row = |at: u64| (format!("u{}", at % 401), format!("item{}", at % 10), at / 1000);
    let (model, _) = run(job("auto").repeat(true), &Vec::from_iter((0..4000).map(row)));
    let reasons = model.reasons(Subject::History(&["item0".into()]), "item1", None).unwrap();
    assert!(serde_json::to_value(reasons).unwrap()["remarks"].is_null());
}

#[test]
fn again_is_judged_by_time_where_the_data_allows_it() {
    assert_eq!(run(job("again").repeat(true), &shop()).1.split, SplitMethod::Time);
    let at_once = Vec::from_iter(shop().into_iter().map(|(user, item, _)| (user, item, 0)));
    assert_eq!(run(job("again").repeat(true), &at_once).1.split, SplitMethod::Random);
}
