//! The library beside the commands: the same inputs give the same file.

use gnn_data::{ReadOptions, Source};
use gnn_pipeline::{Inputs, Job, Reader, Settings, Update};
use gnn_recommend::Model;

use crate::folder::Folder;

fn job(model: &str) -> Job {
    Job::new(model).unwrap()
}

fn shop(folder: &Folder) -> Inputs {
    Inputs::new(folder.path("shop.csv"))
}

#[track_caller]
fn assert_writes(folder: &Folder, call: &str, model: &Model) {
    folder.text(&format!("{call} --out command.gnn"));
    model.save(folder.path("library.gnn")).unwrap();
    assert!(folder.read("library.gnn") == folder.read("command.gnn"), "{call}");
}

#[track_caller]
fn trained_alike(folder: &Folder, call: &str, job: Job, inputs: Inputs) -> Model {
    let (model, _) = job.run(inputs, &mut ()).unwrap();
    assert_writes(folder, call, &model);
    model
}

#[test]
fn a_plain_job_gives_the_commands_model_and_report() {
    let folder = Folder::with_shop();
    let (model, report) = Job::default().run(folder.path("shop.csv"), &mut ()).unwrap();
    assert_writes(&folder, "train shop.csv", &model);
    let printed = folder.json("train shop.csv");
    let report = serde_json::to_value(report).unwrap();
    assert!(report["newest"]["metrics"].is_object());
    for key in ["/metrics", "/validation", "/newest/metrics", "/data/rows"] {
        assert_eq!(report.pointer(key), printed.pointer(key), "{key}");
    }
}

#[test]
fn a_typed_job_learns_from_the_item_table_unasked() {
    let folder = Folder::with_shop();
    let call = "train shop.csv --model disenhan --dim 10 --epochs 2 --items items.csv";
    let job = job("disenhan").settings(Settings::default().dim(10)).epochs(2);
    let model = trained_alike(&folder, call, job, shop(&folder).items(folder.path("items.csv")));
    assert!(model.relations().contains(&"item:brand:brand".into()), "{:?}", model.relations());
}

#[test]
fn unequal_event_weights_make_a_job_weighted() {
    let folder = Folder::new();
    let row = |at: usize| format!(";u{},i{},{}", at % 40, at * 7 % 31, ["view", "view", "purchase"][at % 3]);
    folder.write("shop.csv", &format!("user,item,event{}", String::from_iter((0..400).map(row))));
    let call = "train shop.csv --epochs 2 --event-weights view=1,purchase=5";
    let options = ReadOptions::default().event_weights("view=1,purchase=5".parse().unwrap());
    let model = trained_alike(&folder, call, job("lightgcn").epochs(2), shop(&folder).options(options));
    assert_eq!(model.settings()["weighted"], true);
}

#[test]
fn repeats_and_ratings_give_the_commands_models() {
    let folder = Folder::with_shop();
    let repeats = job("lightgcn").epochs(2).repeat(true);
    assert!(trained_alike(&folder, "train shop.csv --epochs 2 --repeat", repeats, shop(&folder)).repeats());
    let ratings = Job::for_ratings("timesvdpp").unwrap().epochs(2);
    let call = "train shop.csv --task rating --model timesvdpp --epochs 2";
    assert!(trained_alike(&folder, call, ratings, shop(&folder)).uses_times());
}

#[test]
fn an_update_keeps_the_rules_for_reading_and_the_index() {
    let folder = Folder::with_shop();
    let call = "train shop.csv --epochs 2 --min-rating 4 --approximate";
    let inputs = shop(&folder).options(ReadOptions::default().min_rating(4.0));
    let old = trained_alike(&folder, call, job("lightgcn").epochs(2).index(true), inputs);

    folder.write("today.csv", "user,item,rating,time;zed,sku-0001,5,2030-01-01;zed,sku-0002,3,2030-01-01");
    let reader = Reader::new(&old, ReadOptions::default()).unwrap();
    let today = reader.interactions(&Source::path(folder.path("today.csv")), &mut ()).unwrap();
    let (model, changes) = Update::default().rows(today).run(&old, &mut ()).unwrap();
    assert_eq!(changes.new_interactions, 1);
    assert!(model.index_recall().is_some());

    let notes = |flags| folder.run(&format!("update command.gnn today.csv --out other.gnn {flags}")).1;
    assert!(notes("").contains("as in training, --min-rating is 4"));
    assert!(!notes("--min-rating 2").contains("as in training"));
    assert_writes(&folder, "update command.gnn today.csv", &model);
}

#[test]
fn several_files_are_one_table() {
    let folder = Folder::with_shop();
    let text = String::from_utf8(folder.read("shop.csv")).unwrap();
    let lines = Vec::from_iter(text.lines());
    folder.write("early.csv", &lines[..1000].join(";"));
    folder.write("late.csv", &[&lines[..1], &lines[1000..]].concat().join(";"));
    let (model, _) = job("itemknn").run(shop(&folder), &mut ()).unwrap();
    assert_writes(&folder, "train early.csv late.csv --model itemknn", &model);
    assert_eq!(folder.json("info early.csv late.csv")["interactions"], model.interactions().len());
}
