//! Data of awkward shapes: too few rows to validate on, repeats in a blend, and one huge history.

use gnn_data::{Dataset, ReadOptions, Source};
use gnn_graph::{Item, Seed, User};
use gnn_pipeline::{Job, Loss, ModelKind, Report, Settings, Update};
use gnn_recommend::{Filter, Model, Protocol};
use rand::RngExt;
use rand::seq::index::sample;

fn table(header: &str, rows: &str) -> Dataset {
    let source = Source::bytes("rows.csv", format!("{header}\n{rows}").into_bytes());
    Dataset::read(&source, &ReadOptions::default()).unwrap()
}

/// Training and test rows of groups of ten users, who each have `own` of their group's items and one more to come.
fn groups(count: usize, items: usize, own: usize) -> [String; 2] {
    let (mut random, mut parts) = (Seed::new(1).random(), [String::new(), String::new()]);
    for user in 0..10 * count {
        for (nth, item) in sample(&mut random, items, own + 1).into_iter().enumerate() {
            parts[usize::from(nth == own)] += &format!("u{user},g{}-{item}\n", user % count);
        }
    }
    parts
}

fn run(job: Job, header: &str, [train, test]: &[String; 2], k: usize) -> (Model, Report) {
    let job = job.test(table(header, test)).protocol(Protocol::default().cutoffs([k]));
    job.run(table(header, train), &mut ()).unwrap()
}

fn recall(job: Job, rows: &[String; 2]) -> f64 {
    let (_, report) = run(job, "user,item", rows, 5);
    assert!(report.validation.is_empty());
    report.metrics.get("recall@5").unwrap()
}

fn job(model: &str) -> Job {
    Job::new(model).unwrap()
}

fn blend(parts: &str) -> Job {
    let mut settings = Settings::default();
    settings.set("parts", parts).unwrap();
    job("blend").settings(settings)
}

#[test]
fn every_model_finds_small_groups_without_validation_rows() {
    let rows = groups(15, 8, 3);
    for model in ModelKind::ALL
        .iter()
        .filter(|kind| !kind.needs_times())
        .map(ModelKind::name)
        .filter(|name| !["popular", "again"].contains(name))
    {
        let found = recall(job(model), &rows);
        assert!(found >= 0.9, "{model}: {found}");
    }
}

#[test]
fn every_loss_finds_them() {
    let rows = groups(15, 8, 3);
    for (model, loss) in ["lightgcn", "mf"]
        .iter()
        .flat_map(|model| [Loss::Bpr, Loss::Bce, Loss::Squared, Loss::Triplet].map(|loss| (model, loss)))
    {
        let found = recall(job(model).settings(Settings::default().loss(loss)), &rows);
        assert!(found >= 0.9, "{model} {loss:?}: {found}");
    }
}

#[test]
fn least_squares_does_not_collapse_at_any_size_or_given_confidence() {
    for (rows, confidence) in [(groups(2, 6, 2), 2.0), (groups(15, 8, 3), 1.0), (groups(60, 8, 3), 2.0)] {
        for settings in [Settings::default(), Settings::default().confidence(confidence)] {
            let (model, report) = run(job("als").settings(settings), "user,item", &rows, 5);
            let best = model.recommend(&[User(0)], 1, &Filter::new().include_seen(true)).unwrap()[0][0].1;
            assert!(best > 0.05 && report.metrics.get("recall@5").unwrap() >= 0.9, "{best} {report:?}");
        }
    }
}

#[test]
fn factors_of_ratings_find_two_tastes_in_few_rows() {
    let (mut random, mut rows) = (Seed::new(1).random(), [String::new(), String::new()]);
    for user in 0..30 {
        for (nth, item) in sample(&mut random, 16, 12).into_iter().enumerate() {
            let stars = if user % 2 == item % 2 { 4 } else { 1 } + random.random_range(0..2);
            rows[usize::from(nth >= 8)] += &format!("u{user},i{item},{stars}\n");
        }
    }
    // The noise alone gives 0.5, and biases 1.6.
    for model in ["mf", "svdpp", "bayesian-fm", "gcmc", "blend"] {
        let (_, report) = run(Job::for_ratings(model).unwrap(), "user,item,rating", &rows, 5);
        assert!(report.metrics.get("rmse").unwrap() < 0.75, "{model}: {:?}", report.metrics);
    }
}

#[test]
fn a_blend_without_validation_rows_is_not_dragged_down_by_a_useless_part() {
    // Three items that no group wants are by far the most popular.
    let mut rows = groups(15, 8, 3);
    rows[0].extend((0..100).map(|user| format!("passer{user},hit{}\n", user % 3)));
    let (best, both) = (recall(job("itemknn"), &rows), recall(blend("popular,again,itemknn"), &rows));
    assert!(best > 0.9 && both >= best - 0.01, "{both} against {best}");
}

const ORDERS: &str = "user,item,date";

/// Each month's order has two of the user's own three staples, and six items of a random theme. The last is the test.
fn staples(users: usize) -> [String; 2] {
    let (mut random, mut parts) = (Seed::new(1).random(), [String::new(), String::new()]);
    for user in 0..users {
        let own = sample(&mut random, 400, 3).into_vec();
        for month in 1..=7 {
            let theme = random.random_range(0..40);
            let staples = sample(&mut random, 3, 2).into_iter().map(|at| format!("s{}", own[at]));
            let items = staples.chain((0..6).map(|item| format!("t{theme}-{item}")));
            parts[usize::from(month == 7)]
                .extend(items.map(|item| format!("u{user},{item},2024-0{month}-01\n")));
        }
    }
    parts
}

#[test]
fn a_blend_with_again_is_as_good_as_again() {
    let (job, rows) = (blend("lightgcn,again").repeat(true), staples(200));
    let one_row = table(ORDERS, "u0,t0-0,2024-06-02\n");
    for job in [job.clone(), job.valid(one_row)] {
        let (_, report) = run(job, ORDERS, &rows, 5);
        let [both, again] = [&report.metrics, &report.baseline.metrics].map(|of| of.get("recall@5").unwrap());
        assert!(again > 0.2 && both >= again - 0.005, "{both} against {again}: {:?}", report.settings);
    }
}

/// A blend for repeats whose weights are equal, since its rows are too few to choose by.
fn even_blend() -> (Model, Dataset) {
    let rows = "ann,pen\nann,pen\nann,pen\nann,ink\nbob,ink\nbob,pad\ncyd,ink\ncyd,pad\n";
    let job = blend("popular,again").repeat(true).test(table("user,item", "ann,pen\n"));
    (job.run(table("user,item", rows), &mut ()).unwrap().0, table("user,item", rows))
}

/// Ann's scores: `popular` has 1, 3, 2 and `again` 2, 1, 0, which are 0, 2, 1 and 2, 1, 0 on the common scale.
const BLENDED: [(Item, f32); 3] = [(Item(1), 1.5), (Item(0), 1.0), (Item(2), 0.5)];

fn list_of_ann(model: &Model) -> Vec<(Item, f32)> {
    model.recommend(&[User(0)], 3, &Filter::new().include_seen(true)).unwrap().concat()
}

#[test]
fn lists_files_histories_and_explanations_share_the_scale_of_repeats() {
    let ((model, rows), folder) = (even_blend(), tempfile::tempdir().unwrap());
    model.save(folder.path().join("m.gnn")).unwrap();
    let model = Model::load(folder.path().join("m.gnn")).unwrap();
    assert_eq!(list_of_ann(&model), BLENDED);
    let newcomers = model.newcomers_of(&rows).unwrap();
    assert_eq!(newcomers.recommend(&[User(0)], 3, &Filter::new().include_seen(true)).unwrap()[0], BLENDED);
    for (item, score) in BLENDED {
        assert_eq!(model.explain_by_history(User(0), item, 3).unwrap().score, score);
        assert_eq!(newcomers.explain(User(0), item, 3).unwrap().score, score);
    }
}

#[test]
fn an_update_keeps_the_scale_of_repeats() {
    let (model, _) = Update::default().run(&even_blend().0, &mut ()).unwrap();
    assert_eq!(list_of_ann(&model), BLENDED);
}

#[test]
fn an_outsized_history_changes_no_neighbours() {
    let mut rows = groups(15, 8, 3);
    let settings = Settings::default().neighbors(100).shrink(5.0).balance(0.5);
    let fit = |rows: &[String; 2]| run(job("itemknn").settings(settings.clone()), "user,item", rows, 5).0;
    let before = fit(&rows);
    rows[0].extend(before.items().iter().map(|item| format!("crawler,{item}\n")));
    rows[0].extend((0..20_000).map(|item| format!("crawler,page{item}\n")));
    let (after, users) = (fit(&rows), Vec::from_iter(before.known_users()));
    let lists = |model: &Model| model.recommend(&users, 1, &Filter::new()).unwrap();
    assert_eq!(lists(&after), lists(&before));
    assert_eq!(after.similar_items(Item(0), 100).unwrap(), before.similar_items(Item(0), 100).unwrap());
}

#[test]
fn the_neighbours_settings_are_chosen_beside_an_outsized_history() {
    let mut rows = groups(40, 12, 7);
    rows[0].extend((0..20_000).map(|item| format!("crawler,page{item}\n")));
    assert!(recall(job("itemknn"), &rows) > 0.99);
}

#[test]
fn the_parts_of_an_explanation_are_the_scores_of_single_items() {
    let (rows, item) = (groups(2, 12, 4), Item(5));
    for name in ["itemknn", "gfcf", "chebycf", "ppr"] {
        let (model, _) = run(job(name), "user,item", &rows, 5);
        let user = model.user("u3").unwrap();
        let why = model.explain_by_history(user, item, 4).unwrap();
        assert!(
            why.history.len() == 4 && why.history[0].part > 0.0 && why.rest.abs() < 1e-4,
            "{name}: {why:?}"
        );
        for part in why.history {
            let alone = model.newcomers(&[vec![model.item(&part.id).unwrap()]]).unwrap();
            let score =
                alone.explain(User(0), item, 1).unwrap().score / if name == "ppr" { 4.0 } else { 1.0 };
            assert!((part.part - score).abs() <= 1e-3 * score.abs() + 1e-6, "{name}: {part:?}, not {score}");
        }
    }
}
