//! New users, reasons, filters, approximate search and exports.

use std::collections::BTreeSet;
use std::fs;

use gnn_data::{Dataset, ItemOptions, ItemTable, ReadOptions, Source, Vectors};
use gnn_recommend::Model;
use serde_json::Value;

use crate::folder::Folder;
use crate::networks::metric;
use crate::recommenders::{is_impersonal, models};

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn each_model_serves_and_explains_a_history() {
    let folder = Folder::with_groups(240, 8);
    let others = ["--loss triplet", "--loss bce", "--model blend --parts als,itemknn,ppr"]
        .map(|flags| format!("{flags} --dim 8"));
    for model in models().chain(others).filter(|model| !is_impersonal(model)) {
        folder.text(&format!("train train.csv --test test.csv --out m.gnn {model}"));
        let list = folder.column("recommend m.gnn --history i20 i21 --history i22 -k 7", 2);
        assert_eq!(BTreeSet::from_iter(list), (23..30).map(|item| format!("i{item}")).collect(), "{model}");
        assert!(
            metric(&folder.json("evaluate m.gnn test.csv --histories train.csv -k 2"), "recall@2") > 0.9,
            "{model}"
        );

        let score = folder.json("recommend m.gnn --history i20 i50 -k 1")["rows"][0].clone();
        let item = score["item"].as_str().unwrap();
        let why = folder.json(&format!("explain m.gnn --history i20 i50 --item {item}"));
        let parts =
            Vec::from_iter(why["history"].as_array().unwrap().iter().map(|part| number(&part["part"])));
        // NeuMF's network, which is in the rest, may make all of a score.
        let is_of_its_group = why["history"][0]["id"].as_str().unwrap()[..2] == item[..2] && parts[0] > 0.0;
        assert!(is_of_its_group || model.contains("neumf"), "{model}: {why}");
        let sum = parts.iter().sum::<f64>() + number(&why["bias"]) + number(&why["rest"]);
        assert!((sum - number(&score["score"])).abs() < 1e-4, "{model}: {why}, {score}");
    }
}

/// These models are functions of the history, so a user's own must give their list, and explain all of a score.
#[test]
fn a_known_users_history_gives_their_scores() {
    let folder = Folder::with_shop();
    for model in [
        "itemknn --weighted",
        "gfcf --decay 200d",
        "chebycf",
        "ppr",
        "als --sweeps 200 --dim 4 --l2 5 --confidence 4 --weighted",
        "blend --parts gfcf,itemknn",
    ] {
        folder.text(&format!("train shop.csv --no-newest --out m.gnn --model {model}"));
        let [own, folded] = ["--all", "--histories shop.csv"]
            .map(|who| folder.column(&format!("recommend m.gnn {who} -k 3"), 3));
        let is_near = |(own, folded): (&String, &String)| {
            (own.parse::<f64>().unwrap() - folded.parse::<f64>().unwrap()).abs() < 2e-3
        };
        assert!(own.len() == folded.len() && own.iter().zip(&folded).all(is_near), "{model}");

        let best = folder.json("recommend m.gnn --user ava-0001 -k 1")["rows"][0].clone();
        let why = folder
            .json(&format!("explain m.gnn --user ava-0001 -k 1 --item {}", best["item"].as_str().unwrap()));
        assert!(
            (number(&why["score"]) - number(&best["score"])).abs() < 1e-5
                && number(&why["rest"]).abs() < 2e-3,
            "{model}: {why}"
        );
    }
}

#[test]
fn unknown_items_are_skipped_and_an_empty_history_gets_popular_items() {
    let folder = Folder::new();
    folder.write("rows.csv", "u,a;u,b;v,b;v,c;w,b;w,c");
    folder.text("train rows.csv --model itemknn --out m.gnn");
    let (list, warning) = folder.run("recommend m.gnn --history a nope");
    assert!(
        list == folder.text("recommend m.gnn --history a")
            && list.contains("new\t1\tb")
            && warning.contains("\"nope\"")
    );
    for history in ["", "nope"] {
        assert_eq!(
            folder.text(&format!("recommend m.gnn -k 2 --history {history}")),
            "user\trank\titem\tscore\npopular\t1\tb\t3\npopular\t2\tc\t2\n"
        );
    }
    let object = folder.json("recommend m.gnn --history nope");
    assert!(object["popular"] == true && object["unknown_items"][0] == "nope");
    folder.write("visits.csv", "x,a;y,nope");
    assert_eq!(folder.column("recommend m.gnn --histories visits.csv -k 1", 4), ["history", "popular"]);
}

#[test]
fn a_model_that_cannot_do_something_names_one_that_can() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --model popular --out popular.gnn");
    folder.text("train shop.csv --task rating --model biases --out stars.gnn");
    for call in [
        "explain popular.gnn --user ava-0001 --item sku-0001",
        "export popular.gnn",
        "recommend popular.gnn --all --approximate",
        "recommend stars.gnn --history sku-0001",
    ] {
        folder.refuses(call, 1, &["lightgcn"]);
    }
    for call in [
        "update stars.gnn shop.csv --out x.gnn",
        "train shop.csv --model ppr --decay 9d",
        "train shop.csv --model gfcf --approximate",
    ] {
        folder.refuses(call, 2, &["lightgcn"]);
    }
}

#[test]
fn conditions_fill_the_list_and_follow_a_fresh_table() {
    let folder = Folder::with_groups(30, 3);
    let table = |stock: fn(usize) -> usize| {
        String::from_iter(
            (0..29).map(|item| format!(";i{item},T{item},{},{}", stock(item), ["red", "blue"][item % 2])),
        )
    };
    folder.write("items.csv", &format!("item,title,stock,color{}", table(|item| item % 3)));
    folder.write("now.csv", "item,stock;i24,0;i25,1;i26,1;i27,1;i28,1");
    folder.text("train train.csv --items items.csv --dim 8 --epochs 20 --out m.gnn");
    for call in ["recommend m.gnn --user u0", "recommend m.gnn --history i3", "similar m.gnn --item i3"] {
        let items = |flags: &str| {
            Vec::from_iter(
                folder
                    .column(&format!("{call} {flags}"), 2)
                    .iter()
                    .map(|id| id[1..].parse::<usize>().unwrap()),
            )
        };
        let passing = items("-k 99").into_iter().filter(|item| item % 3 > 0 && item % 2 == 0);
        assert_eq!(
            items("-k 5 --where stock>0 --where Color=RED"),
            Vec::from_iter(passing.take(5)),
            "{call}"
        );
        assert_eq!(
            BTreeSet::from_iter(items("--where stock=1 --items now.csv")),
            (25..29).collect(),
            "{call}"
        );
    }
    assert_eq!(
        folder.json("recommend m.gnn --user u0 --items now.csv --where title=t25")["rows"][0]["title"],
        "T25"
    );
    assert!(folder.text("explain m.gnn --user u0 --item i8 -k 8").contains("i3 (T3)"));
    folder.refuses("recommend m.gnn --user u0 --where size=1", 1, &["\"size\"", "\"stock\""]);
}

#[test]
fn a_renamed_column_does_not_bring_back_the_stock_of_the_last_training() {
    let folder = Folder::new();
    folder.write("rows.csv", "u,z;v,x;v,y;v,z");
    folder.write("trained.csv", "sku,title,stock;x,X,5;y,Y,5");
    folder.text("train rows.csv --model popular --items trained.csv --out m.gnn");
    for (rows, column) in [("sku,stock_qty;x,0;y,0", "\"stock_qty\""), ("x,0;y,0", "\"title\"")] {
        folder.write("now.csv", rows);
        let call = "recommend m.gnn --user u --items now.csv --where stock>0";
        folder.refuses(call, 1, &["no column \"stock\"", column, "--items-columns"]);
        assert_eq!(folder.column(&format!("{call} --items-columns item,stock"), 2), [""; 0]);
    }
}

#[test]
fn approximate_lists_are_nearly_exact_for_each_kind_of_score() {
    let folder = Folder::new();
    folder.text("datasets generate --users 400 --items 1500 --interactions 12000 --out shop.csv --items-out items.csv");
    for model in ["--epochs 8", "--epochs 8 --loss triplet", "--model als --l2 7 --confidence 8"] {
        let train = |threads| {
            let report = folder.json(&format!("train shop.csv --items items.csv --no-newest --dim 16 {model} --approximate --out m.gnn --threads {threads}"));
            (folder.read("m.gnn"), number(&report["index"]["recall@20"]))
        };
        let (one, eight) = (train(1), train(8));
        assert!(
            one == eight && one.1 > 0.94 && number(&folder.json("info m.gnn")["index"]["recall@20"]) == one.1,
            "{model}: {}",
            one.1
        );
        for flags in
            ["--all", "--all --where category!=Kitchen --include-seen", "--histories shop.csv --threads 8"]
        {
            let rows = |search: &str| {
                let text = folder.text(&format!("recommend m.gnn -k 20 {flags} {search}"));
                BTreeSet::from_iter(
                    text.lines()
                        .map(|line| Vec::from_iter(line.split('\t')))
                        .map(|cells| [0, 2, 3].map(|at| cells[at].to_owned())),
                )
            };
            let (exact, found) = (rows("--exact"), rows("--approximate"));
            assert!(
                exact.len() == found.len() && exact.intersection(&found).count() > exact.len() * 93 / 100,
                "{model} {flags}"
            );
        }
    }
    folder.write("few.txt", "sku-0001;sku-0002");
    assert_eq!(
        folder
            .column("recommend m.gnn --user ava-0001 --allow few.txt --include-seen --approximate", 2)
            .len(),
        2
    );
}

const AWKWARD: [&str; 6] = ["=1+1", "say \"hi\"", "tab\there", "two\nlines", "007", "'@é"];

fn with_awkward_ids() -> Folder {
    let (folder, quoted) = (Folder::new(), AWKWARD.map(|id| Value::from(id).to_string()));
    let rows = (0..12)
        .map(|at| format!("{{\"user\":{},\"item\":{}}}\n", quoted[at / 2], quoted[(at / 2 + at % 2) % 6]));
    fs::write(folder.path("rows.jsonl"), String::from_iter(rows)).unwrap();
    fs::write(
        folder.path("items.jsonl"),
        String::from_iter(quoted.iter().map(|id| format!("{{\"item\":{id},\"title\":{id}}}\n"))),
    )
    .unwrap();
    folder.text("train rows.jsonl --items items.jsonl --dim 4 --epochs 3 --out m.gnn");
    folder
}

#[test]
fn exported_vectors_are_read_back_and_give_the_scores() {
    let folder = with_awkward_ids();
    fs::remove_file(folder.path("items.jsonl")).unwrap();
    let model = Model::load(folder.path("m.gnn")).unwrap();
    for format in ["tsv", "csv", "jsonl", "parquet", "npy"] {
        let [users, items] = ["users", "items"].map(|side| {
            folder.text(&format!("export m.gnn --of {side} --with-bias --out {side}.{format}"));
            Vectors::read(&Source::path(folder.path(&format!("{side}.{format}"))), None).unwrap()
        });
        assert!(users.ids().iter().eq(AWKWARD) && items.ids().iter().eq(AWKWARD), "{format}");
        let product: f32 =
            users.table().row(0).iter().zip(items.table().row(3)).map(|(user, item)| user * item).sum();
        assert!(
            (product - model.predict(AWKWARD[0], AWKWARD[3], None).value.unwrap()).abs() < 1e-5,
            "{format}"
        );
    }
    assert!(String::from_utf8(folder.read("items.csv")).unwrap().contains("\n'=1+1,"));
    folder.refuses("export m.gnn --out v.w2v", 1, &["say"]);
}

#[test]
fn exported_lists_are_read_back() {
    let folder = with_awkward_ids();
    for format in ["tsv", "csv", "jsonl", "parquet"] {
        folder.text(&format!("recommend m.gnn --all --titles --out all.{format}"));
        let data =
            Dataset::read(&Source::path(folder.path(&format!("all.{format}"))), &ReadOptions::default())
                .unwrap();
        assert!(data.users().iter().eq(AWKWARD) && data.interactions().len() == 24, "{format}");
        folder.text(&format!("recommend m.gnn --user 007 --include-seen --titles --out one.{format}"));
        let table =
            ItemTable::read(&Source::path(folder.path(&format!("one.{format}"))), &ItemOptions::default())
                .unwrap();
        assert!(AWKWARD.iter().all(|id| table.title(id) == Some(id)), "{format}");
    }
    // The last row, as NumPy lays out (U3, int64, U4, float32).
    folder.write("one.txt", "=1+1");
    let score: f32 = folder.column("recommend m.gnn --user 007 --allow one.txt", 3)[0].parse().unwrap();
    folder.text("recommend m.gnn --user 007 --allow one.txt --out one.npy");
    let letters =
        |text: &str| Vec::from_iter(text.chars().flat_map(|letter| u32::from(letter).to_le_bytes()));
    let file = folder.read("one.npy");
    assert!(file.ends_with(
        &[letters("007"), 1_i64.to_le_bytes().into(), letters("=1+1"), score.to_le_bytes().into()].concat()
    ));
    assert!(String::from_utf8_lossy(&file).contains("('item', '<U4')"));
}
