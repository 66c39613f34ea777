//! Orders, repeats, time and updates.

use gnn_recommend::Model;

use crate::folder::Folder;
use crate::networks::metric;
use crate::recommenders::{is_impersonal, models};

#[test]
fn bought_together_goes_by_orders_and_not_by_users() {
    let folder = Folder::new();
    folder.write(
        "orders.csv",
        "order_id,customer,sku;1,ann,pen;1,ann,ink;2,ann,cup;3,,pen;3,,ink;4,,pen;4,,hat;5,bob,ink",
    );
    folder.text("train orders.csv --model popular --out m.gnn");
    let rows = folder.json("similar m.gnn --item pen --by basket")["rows"].clone();
    let expected = [("ink", 2.0 / f64::sqrt(3.0 * 13.0)), ("hat", 1.0 / f64::sqrt(3.0 * 11.0))];
    assert_eq!(rows.as_array().unwrap().len(), 2);
    for (row, (item, score)) in rows.as_array().unwrap().iter().zip(expected) {
        assert!(row["similar"] == item && (row["score"].as_f64().unwrap() - score).abs() < 1e-6, "{rows}");
    }
    folder.write("more.csv", "order_id,customer,sku;6,cyd,cup;6,cyd,hat");
    folder.text("update m.gnn more.csv --remove-user guest:4 --out m.gnn");
    assert_eq!(folder.column("similar m.gnn --item hat --by basket", 2), ["cup"]);
}

/// Each user buys a staple every day, and one other item.
fn with_staples() -> Folder {
    let day =
        |at: usize| format!(";u{0},s{1},{2};u{0},i{3},{2}", at % 60, at % 60 % 20, at / 60, at * 7 % 97);
    let folder = Folder::new();
    folder.write("rows.csv", &format!("user,item,time{}", String::from_iter((0..600).map(day))));
    folder
}

#[test]
fn repeats_are_listed_and_judged_only_if_asked_for() {
    let folder = with_staples();
    let plain = folder.json("train rows.csv --split time --model itemknn --out plain.gnn -k 1");
    let report = folder.json("train rows.csv --split time --model again --repeat --out m.gnn -k 1");
    assert!(plain["held_out"]["rows"] == 60 && report["held_out"]["rows"] == 120);
    assert_eq!((metric(&report, "precision@1"), metric(&report["baseline"], "precision@1")), (1.0, 1.0));
    assert_eq!(folder.column("recommend m.gnn --user u3 -k 1", 2), ["s3"]);
    assert!(!folder.column("recommend m.gnn --user u3 -k 200 --no-repeat", 2).contains(&"s3".into()));
    folder.write("next.csv", "u3,s3");
    assert_eq!(metric(&folder.json("evaluate m.gnn next.csv -k 1"), "recall@1"), 1.0);
    folder.refuses("evaluate plain.gnn next.csv", 1, &["--repeat"]);
    assert!(metric(&folder.json("train rows.csv --repeat --weighted --dim 64 -k 3"), "hit@3") > 0.5);
}

#[test]
fn a_split_by_time_keeps_later_repeats_out_of_the_weights() {
    let folder = with_staples();
    for flags in ["", "--repeat"] {
        folder.text(&format!(
            "train rows.csv --split time --model popular --weighted --keep-tested --out m.gnn {flags}"
        ));
        let model = Model::load(folder.path("m.gnn")).unwrap();
        assert_eq!(
            (model.interactions().latest_time(), model.interactions().amount(0)),
            (Some(8), 9.0),
            "{flags}"
        );
    }
}

/// Each user moves from one group of items to another, and stays there.
#[test]
fn decay_follows_a_change_of_taste_on_the_newest_rows() {
    let row = |at: usize| {
        let (user, day) = (at % 300, at / 300);
        let group = if day < 6 { user % 10 } else { (user + 1 + user / 10 % 9) % 10 };
        format!(
            ";u{user},i{},{}",
            group * 8 + (user / 10 + day) % 8,
            (day + 100 * usize::from(day >= 6)) * 86_400 + 1_700_000_000
        )
    };
    let folder = Folder::new();
    folder.write("rows.csv", &format!("user,item,time{}", String::from_iter((0..3000).map(row))));
    for model in ["--dim 16 --epochs 30", "--model itemknn", "--model als --dim 16"] {
        let [plain, decayed] = ["", "--decay 2w"]
            .map(|flag| folder.json(&format!("train rows.csv -k 2 {model} {flag}"))["newest"].clone());
        assert!(
            plain["from"] == 1_700_000_000 + 109 * 86_400
                && plain["held_out"]["rows"] == 300
                && plain["baseline"]["model"] == "recently-popular"
        );
        assert!(
            metric(&decayed, "recall@2") > metric(&plain, "recall@2") + 0.15,
            "{model}: {plain} {decayed}"
        );
    }
    assert!(folder.text("train rows.csv --model popular").contains("recently-popular"));
    folder.write("timeless.csv", "u,a;v,b");
    folder.refuses("train timeless.csv --decay 9d", 1, &["timeless.csv", "time"]);
}

#[test]
fn the_test_on_the_newest_rows_leaves_the_model_alone_and_sees_no_future() {
    let folder = Folder::with_shop();
    let train = |flags: &str| {
        (folder.json(&format!("train shop.csv --dim 8 --out m.gnn {flags}")), folder.read("m.gnn"))
    };
    let (with, without) = (train("--seed 2"), train("--seed 2 --no-newest"));
    assert!(with.1 == without.1 && with.0["newest"].is_object() && without.0["newest"].is_null());
    assert_eq!(
        train("--epochs 4").0["newest"]["metrics"],
        train("--epochs 4 --split time --shares 90,10").0["metrics"]
    );
}

#[test]
fn each_model_takes_in_new_users_and_items_and_lets_a_user_go() {
    let folder = Folder::with_groups(240, 8);
    let fans = String::from_iter((0..20).map(|fan| format!("u{},novelty;", 8 * fan + 3)));
    folder.write("new.csv", &format!("{fans}zoe,i50;zoe,i51;zoe,i52"));
    for model in models() {
        folder.text(&format!("train train.csv --test test.csv --out m.gnn {model}"));
        let update = |threads| {
            (
                folder.json(&format!(
                    "update m.gnn new.csv --remove-user u100 --out n.gnn --threads {threads}"
                )),
                folder.read("n.gnn"),
            )
        };
        let (changes, file) = update(1);
        assert!(file == update(8).1 && !file.windows(4).any(|bytes| bytes == b"u100"), "{model}");
        let counts = ["new_users", "new_items", "new_interactions", "removed_users", "removed_interactions"]
            .map(|key| changes[key].as_u64().unwrap());
        assert_eq!(counts, [1, 1, 23, 1, 8], "{model}");
        if !is_impersonal(&model) {
            assert!(
                folder
                    .column("recommend n.gnn --user zoe -k 4", 2)
                    .iter()
                    .all(|item| item.len() == 3 && item.starts_with("i5")),
                "{model}"
            );
            assert!(
                folder.column("recommend n.gnn --user u235 -k 3", 2).contains(&"novelty".into()),
                "{model}"
            );
            assert!(metric(&folder.json("evaluate n.gnn test.csv -k 3"), "recall@3") > 0.9, "{model}");
        }
    }
}

#[test]
fn an_update_carries_relations_titles_and_the_index_along() {
    let folder = Folder::with_groups(80, 8);
    folder.write(
        "items.csv",
        &format!(
            "item,title,brand{}",
            String::from_iter((0..80).map(|item| format!(";i{item},T{item},b{}", item / 10)))
        ),
    );
    folder.write("ages.csv", &String::from_iter((0..80).map(|user| format!("u{user},a{};", user % 3))));
    folder.text("train train.csv --model disenhan --dim 20 --epochs 30 --items items.csv --relation user:age:age=ages.csv --approximate --out m.gnn");
    folder.write("fresh.csv", "item,title,brand;novelty,New,b4");
    folder.write("more.csv", "u1,a7");
    folder.write("gone.txt", "user;u77;nobody");
    let (_, notes) = folder.run(
        "update m.gnn --items fresh.csv --relation user:age:age=more.csv --remove-users gone.txt --out m.gnn",
    );
    assert!(notes.contains("\"nobody\"") && !folder.read("m.gnn").windows(3).any(|bytes| bytes == b"u77"));
    assert!(
        folder.column("recommend m.gnn --user u4 -k 3 --titles --approximate", 4).contains(&"New".into())
    );
    assert!(
        folder.text("explain m.gnn --user u1 --item i3").contains("a7")
            && folder.json("info m.gnn")["index"].is_object()
    );
    folder.refuses(
        "update m.gnn --relation user:city:city=ages.csv --out m.gnn",
        1,
        &["ages.csv", "user:age:age"],
    );
}

#[test]
fn a_failed_update_leaves_the_model_whole() {
    let folder = Folder::new();
    folder.write("rows.csv", "user,item,rating;u,a,5;u,b,4;v,a,5;v,c,1");
    folder.text("train rows.csv --min-rating 3 --dim 4 --out m.gnn");
    let before = folder.read("m.gnn");
    folder.write("ragged.csv", "user,item,rating;w,a,5;w");
    folder.write("unrated.csv", "user,item;w,a");
    folder.refuses("update m.gnn ragged.csv --out m.gnn", 1, &["ragged.csv", "line 3"]);
    folder.refuses("update m.gnn unrated.csv --out m.gnn", 1, &["unrated.csv", "rating"]);
    folder.refuses("update m.gnn --remove-user u v --out m.gnn", 1, &["no rows"]);
    folder.refuses("update m.gnn rows.csv --out rows.csv", 2, &["rows.csv"]);
    assert!(folder.read("m.gnn") == before);
    assert_eq!(folder.json("update m.gnn rows.csv --out m.gnn")["new_interactions"], 0);
}
