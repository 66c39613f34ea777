//! `recommend`, `similar`, `audience`, `evaluate` and `info`.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::Stdio;

use gnn_recommend::{Model, Query, Request};
use serde_json::json;

use crate::folder::Folder;

/// A folder with `shop.gnn`, and its first user.
fn with_model() -> (Folder, String) {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --items items.csv --epochs 2 --out shop.gnn");
    let user = folder.column("recommend shop.gnn --all -k 1", 0).remove(0);
    (folder, user)
}

#[test]
fn huge_numbers_are_ids_like_any_other() {
    let folder = Folder::new();
    folder.write("rows.txt", "1 4294967297;9007199254740992 9007199254740993;18446744073709551616 1");
    folder.text("train rows.txt --out m.gnn");
    let ids = |column| BTreeSet::from_iter(folder.column("recommend m.gnn --all", column));
    assert_eq!(ids(0), ["1", "9007199254740992", "18446744073709551616"].map(String::from).into());
    assert_eq!(ids(2), ["1", "4294967297", "9007199254740993"].map(String::from).into());
}

#[test]
fn ids_are_text() {
    let folder = Folder::new();
    folder.write("rows.csv", "007,a;7,b;NA,a;null,b");
    folder.text("train rows.csv --out m.gnn");
    assert_eq!(folder.json("info m.gnn")["users"], 4);
    assert_eq!(folder.column("recommend m.gnn --user 007", 2), ["b"]);
    folder.refuses("recommend m.gnn --user 0", 1, &["unknown user \"0\""]);
}

#[test]
fn a_test_user_without_items_is_left_out_of_the_means() {
    let folder = Folder::new();
    folder.write("train.txt", "0 0;1 1 2;2 1");
    folder.write("test.txt", "0 1 2;1 ;2 0");
    folder.text("train train.txt --lists --model popular --out m.gnn");
    assert!(folder.text("evaluate m.gnn test.txt --lists").contains("Means over 2 users"));
    // Items 1, 0 and 2 have 2, 1 and 1 users, so each of the two lists starts with a hit.
    let metrics = &folder.json("evaluate m.gnn test.txt --lists -k 1 2 --per-user users.csv")["metrics"];
    assert_eq!((&metrics["recall@1"], &metrics["recall@2"]), (&json!(0.75), &json!(1.0)));
    let per_user = String::from_utf8(folder.read("users.csv")).unwrap();
    let starts: Vec<_> =
        per_user.lines().map(|line| line.split(',').take(3).collect::<Vec<_>>().join(",")).collect();
    assert_eq!(starts, ["user,held_out,recall@1", "0,2,0.5", "2,1,1"]);
}

#[test]
fn duplicates_are_merged_and_reported() {
    let folder = Folder::new();
    folder.write("rows.csv", "u,a;u,a;u,a;u,b;v,a;v,b");
    let info = folder.json("info rows.csv");
    assert_eq!(["users", "items", "interactions", "duplicates"].map(|key| &info[key]), [2, 2, 4, 2]);
}

#[test]
fn filters_still_fill_the_list() {
    let (folder, user) = with_model();
    let list = |flags: &str| folder.column(&format!("recommend shop.gnn --user {user} {flags}"), 2);
    let twenty = list("-k 20");
    folder.write("top.txt", &twenty[..10].join(";"));
    assert_eq!(list("-k 10 --deny top.txt"), twenty[10..]);
    assert_eq!(list("-k 99 --allow top.txt"), twenty[..10]);
    assert_eq!(list("-k 999 --include-seen").len(), 120);

    folder.write("strange.txt", "no-such-item");
    assert!(
        folder
            .run(&format!("recommend shop.gnn --user {user} --deny strange.txt"))
            .1
            .contains("no-such-item")
    );
}

#[test]
fn one_users_list_is_the_same_alone_among_all_in_a_file_and_as_json() {
    let (folder, user) = with_model();
    let alone = folder.text(&format!("recommend shop.gnn --user {user} --titles"));
    assert!(alone.starts_with("user\trank\titem\tscore\ttitle\n"));
    folder.text("recommend shop.gnn --all --titles --out all.tsv");
    assert!(folder.read("all.tsv").starts_with(alone.as_bytes()));

    let first: Vec<&str> = alone.lines().nth(1).unwrap().split('\t').collect();
    let expected = json!({ "user": user, "rank": 1, "item": first[2], "score": first[3].parse::<f64>().unwrap(), "title": first[4] });
    assert_eq!(folder.json(&format!("recommend shop.gnn --user {user} --titles"))["rows"][0], expected);
}

#[test]
fn similarity_is_symmetric_and_leaves_the_query_out() {
    let (folder, user) = with_model();
    assert!(
        folder.text(&format!("similar shop.gnn --user {user}")).starts_with("id\trank\tsimilar\tscore\n")
    );
    let item = folder.column(&format!("recommend shop.gnn --user {user}"), 2).remove(0);
    let others = |id: &str| {
        folder.json(&format!("similar shop.gnn --item {id} -k 999"))["rows"].as_array().unwrap().clone()
    };
    let forth = others(&item);
    assert_eq!(forth.len(), 119);
    let back = others(forth[0]["similar"].as_str().unwrap());
    assert_eq!(back.iter().find(|row| row["similar"] == item).unwrap()["score"], forth[0]["score"]);
}

#[test]
fn the_commands_give_the_librarys_shaped_lists_and_audiences() {
    let (folder, user) = with_model();
    let model = Model::load(folder.path("shop.gnn")).unwrap();
    let item = model.items().id(5);
    folder.write("users.txt", &user);
    let flags = "--max-per brand=1 --diversity 0.3 --new-share 0.2 --new-below 12";
    let shaped = |query| {
        Request::new(query, Default::default())
            .max_per("brand", 1)
            .diversity(0.3)
            .new_share(0.2)
            .new_below(12)
    };
    for (call, request) in [
        (format!("recommend shop.gnn --all {flags}"), shaped(Query::All)),
        (format!("similar shop.gnn --all {flags}"), shaped(Query::AllSimilarItems)),
        (format!("similar shop.gnn --all --by basket {flags}"), shaped(Query::AllBoughtTogether)),
        (
            format!("audience shop.gnn --item {item} -k 999 --deny users.txt"),
            Request::audience([item]).k(999).deny([&user]),
        ),
    ] {
        let lists = model.query(&request).unwrap().into_iter();
        let expected = Vec::from_iter(lists.flat_map(|list| list.items).map(|listed| listed.0));
        assert!(expected.len() > 100 && folder.column(&call, 2) == expected, "{call}");
    }
    folder.refuses("recommend shop.gnn --all --max-per maker=1", 1, &["no column \"maker\"", "brand"]);
}

#[test]
fn one_unknown_user_does_not_fail_a_batch_under_a_fallback() {
    let (folder, user) = with_model();
    let call = format!("recommend shop.gnn --user nobody {user} -k 1");
    folder.refuses(&call, 1, &["nobody", "--fallback popular"]);
    let call = format!("{call} --fallback popular");
    assert_eq!(folder.column(&call, 4), ["popular", "model"]);
    assert_eq!(folder.column(&call, 2)[..1], folder.column("recommend shop.gnn -k 1 --history", 2));
    assert_eq!(folder.json(&call)["unknown_users"], json!(["nobody"]));
    assert!(folder.run(&call).1.contains("1 unknown user"));
}

#[test]
fn evaluate_shows_what_diversity_costs() {
    let (folder, _) = with_model();
    // The plain lists are the test rows, so whatever leaves them is lost.
    let rows = |flags: &str| {
        let [users, items] =
            [0, 2].map(|at| folder.column(&format!("recommend shop.gnn --all -k 5 {flags}"), at));
        BTreeSet::from_iter(users.iter().zip(items).map(|(user, item)| format!("{user},{item};")))
    };
    let (plain, diverse) = (rows(""), rows("--diversity 0.6"));
    folder.write("test.csv", &format!("user,item;{}", String::from_iter(plain.iter().cloned())));
    let lost = plain.difference(&diverse).count() as f64 / plain.len() as f64;
    let call = "evaluate shop.gnn test.csv -k 5 --diversity 0.6";
    let cost = &folder.json(call)["shaping"];
    assert!(lost > 0.0 && (cost["recall_lost"].as_f64().unwrap() - lost).abs() < 1e-9, "{lost}: {cost}");
    assert!(folder.text(call).contains(&format!("Shaping costs {lost:.4} ± ")));
    folder.refuses(&format!("{call} --negatives 9"), 1, &["--negatives"]);
    folder.refuses(&format!("{call} --every-prefix"), 2, &["known users"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (folder, _) = with_model();
    for call in ["recommend shop.gnn --all -k 100", "recommend shop.gnn --all -k 100 --json"] {
        let mut child = folder.command(call).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{call}: {output:?}");
    }
}
