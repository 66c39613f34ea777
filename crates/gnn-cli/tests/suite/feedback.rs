//! What a user has seen is not always what that user likes.

use gnn_recommend::Model;

use crate::folder::Folder;
use crate::networks::metric;
use crate::recommenders::models;

const RATINGS: &str = "user,item,rating;a,awful,1;b,awful,1;c,awful,1;d,awful,1;a,good,5;b,good,5;a,pen,4;b,pen,4;c,pen,4;e,pen,5";

#[test]
fn low_ratings_make_no_item_popular_unless_every_row_counts() {
    let folder = Folder::new();
    folder.write("rows.csv", RATINGS);
    folder.text("train rows.csv --model popular --out m.gnn");
    assert_eq!(folder.column("recommend m.gnn --user e", 2), ["good"]);
    // A user with only a low rating still gets a list.
    assert_eq!(folder.column("recommend m.gnn --user d", 2), ["pen", "good"]);
    assert!(folder.column("recommend m.gnn --all", 0).contains(&"d".into()));
    folder.text("train rows.csv --model popular --every-row --out all.gnn");
    assert_eq!(folder.column("recommend all.gnn --user e", 2), ["awful", "good"]);

    // A test file is read as the model's own rows were.
    folder.write("test.csv", "user,item,rating;e,good,2;c,good,4;e,awful,1");
    let tested = |model: &str| folder.json(&format!("evaluate {model} test.csv"))["held_out"]["rows"].clone();
    assert_eq!([tested("m.gnn"), tested("all.gnn")], [1, 3]);
}

#[test]
fn no_model_lists_what_a_user_disliked() {
    let folder = Folder::with_groups(80, 8);
    let rows = String::from_utf8(folder.read("train.csv")).unwrap();
    let likes = String::from_iter(
        rows.lines().filter(|line| !line.starts_with("user")).map(|line| format!(";{line},like")),
    );
    let test = String::from_utf8(folder.read("test.csv")).unwrap();
    let item = test.lines().find_map(|line| line.strip_prefix("u0,")).unwrap();
    folder.write("rows.csv", &format!("user,item,event{likes};u0,{item},dislike"));
    folder
        .write("visit.csv", &format!("user,item,event;new,i1,like;new,{item},dislike;other,{item},dislike"));
    for model in models() {
        folder.text(&format!("train rows.csv --test test.csv --out m.gnn {model}"));
        for who in ["--user u0", "--user u0 --include-seen", "--histories visit.csv"] {
            let list = folder.column(&format!("recommend m.gnn {who} -k 200"), 2);
            assert!(list.len() > 40 && !list.contains(&item.into()), "{model} {who}");
        }
        assert!(folder.column("recommend m.gnn --all -k 200", 2).contains(&item.into()), "{model}");
    }
}

#[test]
fn an_update_takes_a_like_back_and_the_index_heeds_it() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --dim 8 --epochs 5 --min-rating 2 --approximate --no-newest --out m.gnn");
    let user = Model::load(folder.path("m.gnn")).unwrap().users().id(0).to_owned();
    let list = |flags: &str| folder.column(&format!("recommend m.gnn --user {user} {flags}"), 2);
    let best = list("")[0].clone();
    folder.write("today.csv", &format!("user,item,rating,time;{user},{best},1,2030-01-01"));
    folder.text("update m.gnn today.csv --out m.gnn");
    assert!(["", "--approximate", "--include-seen"].iter().all(|flags| !list(flags).contains(&best)));
}

/// Each order is a kit of three items that sell only together, and a user's kits have nothing to do with each other.
#[test]
fn a_test_on_whole_orders_finds_no_more_than_chance() {
    let line = |at: usize| {
        let (order, user) = (at / 3, at / 9);
        format!(
            ";{order},u{user},k{}-{},{}",
            (order * order * 7 + order * 31 + user * user / 3) % 97,
            at % 3,
            1000 + order
        )
    };
    let folder = Folder::new();
    folder.write("rows.csv", &format!("order,user,item,time{}", String::from_iter((0..1800).map(line))));
    let recall = |flags: &str| {
        metric(&folder.json(&format!("train rows.csv --model itemknn -k 5 {flags}")), "recall@5")
    };
    for flags in ["--split leave-last", "--split time-per-user", "", "--folds 3"] {
        assert!(recall(flags) < 0.2, "{flags}: {}", recall(flags));
    }
    assert!(recall("--split leave-last --split-pairs") > 0.9);
}

#[test]
fn a_saved_model_has_learnt_from_the_newest_rows_unless_the_tested_one_is_kept() {
    let folder = Folder::new();
    folder.write(
        "rows.csv",
        "user,item,quantity,time;a,x,1,1;b,x,1,2;b,y,1,3;c,y,1,4;a,y,1,8;a,x,-1,9;d,x,1,9",
    );
    let train = |flags: &str| {
        let report = folder
            .json(&format!("train rows.csv --model popular --split time --shares 67,33 --out m.gnn {flags}"));
        (
            report["metrics"].clone(),
            folder.column("recommend m.gnn --user a", 2),
            folder.json("info m.gnn")["users"].clone(),
        )
    };
    let (all, tested) = (train(""), train("--keep-tested"));
    assert_eq!(all.0, tested.0);
    assert_eq!((all.1, all.2), (vec!["x".into()], 4.into()));
    assert_eq!((tested.1, tested.2), (vec!["y".into()], 3.into()));
}

#[test]
fn the_last_fit_has_the_repeats_and_orders_of_the_validation_file() {
    let folder = Folder::new();
    folder.write("a.csv", "order,user,item,time;1,ann,pen,1;2,ann,ink,2;3,ann,ink,3;4,bob,pad,2");
    folder.write("b.csv", "order,user,item,time;5,ann,pen,11;6,ann,pen,12;7,ann,pen,13;7,ann,pad,13");
    folder.write("t.csv", "user,item,time;ann,pen,21");
    folder.text("train a.csv --valid b.csv --test t.csv --model again --repeat --fade 1000000 --out m.gnn");
    assert_eq!(folder.column("recommend m.gnn --user ann", 2), ["pen", "ink", "pad"]);
    assert_eq!(folder.column("similar m.gnn --item pen --by basket", 2), ["pad"]);
}

#[test]
fn a_relation_does_not_give_the_test_rows_away() {
    let folder = Folder::new();
    let pair = |at: usize| format!("u{},i{};", at / 8, (at * at * 13 + at * 7 + at / 5) % 211);
    folder.write("rows.csv", &String::from_iter((0..1600).map(pair)));
    let recall = |flags: &str| {
        metric(&folder.json(&format!("train rows.csv --dim 32 --epochs 40 -k 5 {flags}")), "recall@5")
    };
    let (plain, copied) = (recall(""), recall("--relation user:wishes:item=rows.csv"));
    assert!(copied < plain + 0.1, "{plain} {copied}");
}

#[test]
fn a_stray_rating_is_refused_before_it_distorts_a_model_of_ratings() {
    let folder = Folder::new();
    let rows = String::from_iter((0..400).map(|at| format!(";u{},i{},{}", at / 20, at % 20, 1 + at * 7 % 5)));
    folder.write("rows.csv", &format!("user,item,rating{rows};u0,other,999"));
    folder.refuses("train rows.csv --task rating --model biases", 1, &["rows.csv", "999", "--every-row"]);
    assert_eq!(folder.json("train rows.csv --task rating --model biases --every-row")["scale"][1], 999.0);
}

#[test]
fn a_test_of_repeats_leaves_out_the_rows_that_were_learnt_from() {
    let folder = Folder::new();
    for (column, [first, later]) in [("date", ["2024-01-01", "2024-02-01"]), ("order_id", ["1", "2"])] {
        let old = format!("user,item,{column};ann,pen,{first};ann,ink,{first};bob,pad,{first}");
        folder.write("old.csv", &old);
        folder.write("all.csv", &format!("{old};ann,pen,{later};bob,ink,{later}"));
        let trained =
            folder.json("train old.csv --test all.csv --model again --repeat --no-newest --out m.gnn");
        for report in [trained, folder.json("evaluate m.gnn all.csv")] {
            let counts = &report["held_out"];
            assert_eq!([&counts["rows"], &counts["already_seen_rows"]], [2, 2], "{column}");
        }
        folder.refuses("evaluate m.gnn old.csv", 1, &["later rows"]);
    }
}
