//! gnn's side of the races in `benches/races/`. Prints its times as one JSON object.
//!
//! `gnn-race step TRAIN_FILE`, `gnn-race ngcf-step TRAIN_FILE` or `gnn-race top-k TRAIN_FILE`, on a file of
//! `user item item ...` lines. `gnn-race disenhan-step INTERACTIONS ITEM_RELATION...` takes files of pairs, and
//! `gnn-race search MODEL` a model with an index.

use std::error::Error;
use std::time::Instant;

use gnn_data::{Dataset, ReadOptions, Relation, SideData, Source, TableOptions};
use gnn_graph::{Pattern, Seed, User};
use gnn_models::recommenders::disenhan::DISENHAN;
use gnn_models::recommenders::ngcf::NGCF;
use gnn_models::{Backend, Loss, Settings, Trainer};
use gnn_recommend::{Filter, Model, top_k};
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let call: Vec<String> = std::env::args().skip(1).collect();
    let read = |path| Dataset::read(&Source::path(path), &ReadOptions::default().lists(true));
    let ngcf = Settings::default().encoder(&NGCF).loss(Loss::Bpr);
    let report = match call.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["step", path] => step(&lightgcn(), read(path)?.interactions().pattern())?,
        ["ngcf-step", path] => step(&ngcf, read(path)?.interactions().pattern())?,
        ["top-k", path] => lists(read(path)?.interactions().pattern())?,
        ["search", path] => search(&Model::load(path)?)?,
        ["disenhan-step", path, ref relations @ ..] => typed_step(path, relations)?,
        _ => {
            return Err(
                "usage: gnn-race (step | ngcf-step | top-k | disenhan-step) TRAIN_FILE | gnn-race search MODEL".into(),
            );
        }
    };
    println!("{report}");
    Ok(())
}

fn lightgcn() -> Settings {
    Settings::default().loss(Loss::Bpr).layers(3).dim(64).batch(2048).lr(0.001)
}

/// Drawing the batch, both passes and Adam.
fn step(settings: &Settings, seen: &Pattern) -> Outcome<Value> {
    let mut trainer = Trainer::new(settings, seen, Seed::new(1), Backend::default())?;
    time(5, 41, || Ok(trainer.step()?))
}

/// The same for DisenHAN with its default settings.
fn typed_step(path: &str, relations: &[&str]) -> Outcome<Value> {
    let (mut users, mut items, mut rows) =
        Dataset::read(&Source::path(path), &ReadOptions::default().every_row(true))?.into_parts();
    let read = |(at, path): (usize, &&str)| {
        Relation::read(format!("item:r{at}:t{at}").parse()?, &Source::path(path), &TableOptions::default())
    };
    let relations = relations.iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()?;
    let side = SideData::join(&relations, [&mut users, &mut items], &mut rows, &mut |_| {})?;
    let settings = Settings::default().encoder(&DISENHAN);
    let mut trainer =
        Trainer::typed(&settings, rows.pattern(), None, Some(&side.graph), Seed::new(1), Backend::default())?;
    time(8, 25, || Ok(trainer.step()?))
}

/// The top 20 for every user, seen items left out.
fn lists(seen: &Pattern) -> Outcome<Value> {
    let recommender = Trainer::new(&lightgcn(), seen, Seed::new(1), Backend::default())?.recommender()?;
    let users: Vec<User> = (0..seen.rows() as u32).map(User).collect();
    time(0, 3, || Ok(top_k(&recommender, seen, &users, 20, &Filter::new()).map(drop)?))
}

/// The top 20 of a thousand users by exact and by approximate search, one query at a time and all at once.
fn search(model: &Model) -> Outcome<Value> {
    let users = Vec::from_iter(model.known_users().step_by(model.users().len().div_ceil(1000)));
    let (mut report, mut lists) = (json!({}), Vec::new());
    for (name, approximate) in [("exact", false), ("approximate", true)] {
        let filter = Filter::new().approximate(approximate);
        let mut singles = users.chunks(1).cycle();
        let one = time(200, 300, || {
            Ok(model.recommend(singles.next().unwrap_or_default(), 20, &filter).map(drop)?)
        })?;
        lists.push(model.recommend(&users, 20, &filter)?);
        let all = time(0, 9, || Ok(model.recommend(&users, 20, &filter).map(drop)?))?;
        let in_bulk = all["median_seconds"].as_f64().map(|seconds| seconds / users.len() as f64);
        report[name] = json!({ "one": one["median_seconds"], "in_bulk": in_bulk });
    }
    let shared = lists[0]
        .iter()
        .zip(&lists[1])
        .flat_map(|(exact, found)| exact.iter().filter(|item| found.contains(item)));
    report["recall"] = json!(shared.count() as f64 / lists[0].concat().len() as f64);
    Ok(report)
}

fn time(warm_up: usize, rounds: usize, mut work: impl FnMut() -> Outcome<()>) -> Outcome<Value> {
    let mut seconds = Vec::new();
    for _ in 0..warm_up + rounds {
        let started = Instant::now();
        work()?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    let seconds = &mut seconds[warm_up..];
    seconds.sort_by(f64::total_cmp);
    Ok(json!({ "median_seconds": seconds[rounds / 2], "best_seconds": seconds[0] }))
}
