//! Updates as a shop runs them every day: again after a failure, beside each other, and on files of any shape.

use std::process::Stdio;

use gnn_recommend::Model;

use crate::folder::Folder;

const BASE: &str = "user,item,quantity,date;ann,pen,2,2024-01-05;ann,ink,1,2024-01-05;bob,pen,1,2024-01-06;bob,pad,1,2024-01-06";

/// What the model has of a pair.
pub fn amount(folder: &Folder, model: &str, user: &str, item: &str) -> Option<f32> {
    let model = Model::load(folder.path(model)).unwrap();
    let entry =
        model.interactions().pattern().position(model.users().index(user)?, model.items().index(item)?)?;
    Some(model.interactions().amount(entry))
}

#[test]
fn any_update_run_twice_equals_it_run_once() {
    let folder = Folder::new();
    folder.write("base.csv", BASE);
    folder.write("today.csv", "user,item,quantity,date;ann,pen,-1,2024-01-20;bob,ink,1,2024-01-20");
    folder.write("items.csv", "item,brand;pen,a;ink,a;pad,b");
    folder.write("fresh.csv", "item,brand;cup,b");
    folder.write("ages.csv", "ann,young;bob,old");
    folder.write("more.csv", "ann,old");
    folder.text("train base.csv --dim 4 --items items.csv --attributes brand --relation user:age:age=ages.csv --out m.gnn");
    for change in [
        "today.csv",
        "--items fresh.csv",
        "--relation user:age:age=more.csv",
        "--approximate",
        "--remove-user bob",
    ] {
        let before = folder.read("m.gnn");
        let [once, twice] = [(); 2]
            .map(|()| (folder.json(&format!("update m.gnn --out m.gnn {change}")), folder.read("m.gnn")));
        assert!(before != once.1 && once.1 == twice.1, "{change}");
        assert_eq!(twice.0["epochs"], 0, "{change}");
    }
    assert_eq!(amount(&folder, "m.gnn", "ann", "pen"), Some(1.0));
}

#[test]
fn a_file_that_was_applied_changes_nothing_and_the_run_says_so() {
    let folder = Folder::new();
    folder.write("base.csv", "user,item,quantity;ann,pen,2;ann,ink,1;bob,pen,1");
    folder.write("today.csv", "user,item,quantity;ann,ink,3");
    folder.text("train base.csv --model popular --weighted --out m.gnn");
    assert_eq!(folder.json("update m.gnn today.csv --out m.gnn")["unchanged"], false);
    for file in ["today.csv", "base.csv"] {
        let (text, notes) = folder.run(&format!("update m.gnn {file} --out m.gnn --quiet"));
        assert!(text.contains("nothing changed") && notes.contains("already applied"), "{text} {notes}");
        assert_eq!(amount(&folder, "m.gnn", "ann", "ink"), Some(4.0));
    }
    folder.text("update m.gnn today.csv --reapply --out m.gnn");
    assert_eq!(amount(&folder, "m.gnn", "ann", "ink"), Some(7.0));
}

#[test]
fn an_unclear_overlap_is_refused_until_a_flag_decides() {
    let folder = Folder::new();
    folder.write("base.csv", BASE);
    folder.write("same.csv", "user,item,quantity,date;ann,pen,2,2024-01-05");
    folder.text("train base.csv --model popular --out m.gnn");
    folder.refuses("update m.gnn same.csv --out m.gnn", 1, &["same.csv", "--overlap"]);
    folder.text("update m.gnn same.csv --overlap add --out m.gnn");
    assert_eq!(amount(&folder, "m.gnn", "ann", "pen"), Some(4.0));
}

#[test]
fn a_model_remembers_how_its_data_was_read() {
    let folder = Folder::new();
    let header = "customer_id,product_id,variant,date";
    folder.write("base.csv", &format!("{header};17,P1,P1-red,03/01/2024;18,P2,P2-s,04/01/2024"));
    folder.write("today.csv", &format!("{header};17.0,P2,P2-s,01/02/2024;,P1,P1-red,01/02/2024"));
    folder.text("train base.csv --model popular --item-column variant --date-order dmy --out m.gnn");
    assert_eq!(folder.column("predict m.gnn today.csv", 1), ["P2-s"]);
    assert_eq!(folder.json("evaluate m.gnn today.csv")["metrics"]["recall@20"], 1.0);
    folder.text("update m.gnn today.csv --out m.gnn");
    let model = Model::load(folder.path("m.gnn")).unwrap();
    assert!(model.users().iter().eq(["17", "18"]) && model.items().iter().eq(["P1-red", "P2-s"]));
    assert_eq!(model.interactions().latest_time(), Some(1_706_745_600));
    assert_eq!(folder.column("recommend m.gnn --user 18.0", 2), ["P1-red"]);

    folder.write("swapped.csv", "P1-red,18");
    folder.refuses("update m.gnn swapped.csv --out m.gnn", 1, &["swapped.csv", "--columns"]);
}

#[test]
fn a_removed_user_stays_out_when_old_rows_come_again() {
    let folder = Folder::new();
    folder.write("base.csv", &BASE.replace("bob", "robert"));
    folder.write(
        "old.csv",
        "user,item,quantity,date;robert,pen,1,2024-01-06;robert,ink,1,2024-03-01;cyd,ink,1,2024-03-01",
    );
    folder.write("new.csv", "user,item,quantity,date;robert,pad,1,2024-01-06;robert,ink,1,2999-01-01");
    folder.text("train base.csv --model popular --out m.gnn");
    folder.text("update m.gnn --remove-user robert --out m.gnn");
    assert_eq!(folder.json("update m.gnn old.csv --out m.gnn")["new_users"], 1);
    assert!(!folder.read("m.gnn").windows(6).any(|bytes| bytes == b"robert"));
    folder.text("update m.gnn new.csv --out back.gnn");
    assert_eq!(["pad", "ink"].map(|item| amount(&folder, "back.gnn", "robert", item)), [None, Some(1.0)]);
    folder.text("update m.gnn new.csv --restore-user robert --out back.gnn");
    assert_eq!(amount(&folder, "back.gnn", "robert", "pad"), Some(1.0));
}

#[test]
fn updates_at_once_take_turns_and_all_hold() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --dim 8 --epochs 2 --no-newest --out m.gnn");
    let gone = Model::load(folder.path("m.gnn")).unwrap().users().id(0).to_owned();
    let mut changes = vec![format!("--remove-user {gone}")];
    for user in 0..3 {
        folder.write(&format!("{user}.csv"), &format!("user,item,rating,time;new{user},other,5,2030-01-01"));
        changes.push(format!("{user}.csv"));
    }
    let start = |change: &String| {
        folder
            .command(&format!("update m.gnn --epochs 20 --quiet --out m.gnn {change}"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(Vec::from_iter(changes.iter().map(start)).iter_mut().all(|job| job.wait().unwrap().success()));
    let model = Model::load(folder.path("m.gnn")).unwrap();
    assert_eq!([&*gone, "new0", "new1", "new2"].map(|id| model.user(id).is_ok()), [false, true, true, true]);
}

/// Trains on the first file and updates with each of the others.
fn after(folder: &Folder, flags: &str, files: &[String]) {
    folder.write("first.csv", &files[0]);
    folder.text(&format!("train first.csv --model popular --no-newest --out m.gnn {flags}"));
    for rows in &files[1..] {
        folder.write("next.csv", rows);
        folder.text("update m.gnn next.csv --out m.gnn");
    }
}

#[test]
fn a_settled_scale_of_ratings_stays_and_another_is_refused() {
    let folder = Folder::new();
    let rows = |count: usize, top: usize| {
        String::from_iter((0..count).map(|at| format!(";u{at},i{top},{}", 1 + at % top)))
    };
    let file = |rows: &str| format!("user,item,rating{rows}");
    for files in [vec![file(&rows(200, 5)), file(";u1,zz,-9")], vec![file(&(rows(200, 5) + ";u1,zz,-99"))]] {
        after(&folder, "", &files);
        assert_eq!(folder.json("info m.gnn")["interactions"], 120);
    }
    folder.write("tens.csv", &file(&rows(50, 10)));
    folder.refuses("update m.gnn tens.csv --out m.gnn", 1, &["tens.csv", "up to 5", "--min-rating"]);
}

#[test]
fn a_value_that_returns_to_an_earlier_one_is_the_latest() {
    let folder = Folder::new();
    let rated = |(at, stars)| format!("user,item,rating;bob,gem,5;bob,pen,4;ann,gem,{stars};new{at},pen,5");
    let ordered = |(at, status)| {
        format!("order,user,item,date,status;1,ann,gem,2024-01-01,{status};2,new{at},pen,2024-01-02,paid")
    };
    for (files, expected) in [
        ([(0, 1), (1, 5), (2, 1)].map(rated), None),
        // As in one file, the latest rating counts for each of the pair's two likes.
        ([(0, 5), (1, 1), (2, 5)].map(rated), Some(10.0)),
        ([(0, "failed"), (1, "paid"), (2, "refunded")].map(ordered), None),
        ([(0, "paid"), (1, "failed"), (2, "paid")].map(ordered), Some(1.0)),
    ] {
        after(&folder, "", &files);
        assert_eq!(amount(&folder, "m.gnn", "ann", "gem"), expected, "{files:?}");
    }
}

#[test]
fn later_rows_find_their_columns_and_orders() {
    let (folder, orders) = (Folder::new(), "order_id,user,item,date,quantity;");
    let base = format!("{orders}1001,ann,pen,2024-01-01,2;1002,bob,ink,2024-01-02,1");
    for (row, expected) in [
        ("1001.0,ann,pen,2024-01-01,2;7,cy,ink,2024-01-03,1", Some(2.0)),
        ("1001,ann,pen,2024-01-01,0", None),
    ] {
        after(&folder, "--weighted", &[base.clone(), format!("{orders}{row}")]);
        assert_eq!(amount(&folder, "m.gnn", "ann", "pen"), expected, "{row}");
    }
    after(
        &folder,
        "",
        &["item_id,user_id,status;1,1,paid;2,1,paid;3,2,paid", "3,1,paid;1,2,cancelled"].map(String::from),
    );
    assert_eq!(
        [("1", "3"), ("2", "1")].map(|(user, item)| amount(&folder, "m.gnn", user, item)),
        [Some(1.0), None]
    );
}

#[test]
fn a_stray_date_does_not_reach_rows_without_times() {
    let folder = Folder::new();
    let rows = String::from_iter((1..9).map(|day| format!(";u{day},pen,5,2024-01-0{day}")));
    let first = format!("user,item,rating,date{rows};zed,pen,5,2099-01-01");
    after(
        &folder,
        "",
        &[first, "user,item,rating;ann,gem,5".into(), "user,item,rating,date;ann,gem,1,2024-03-01".into()],
    );
    assert_eq!(amount(&folder, "m.gnn", "ann", "gem"), None);
}

#[test]
fn a_file_without_times_that_repeats_the_end_of_the_last_is_unclear() {
    let (folder, file) = (Folder::new(), |rows| format!("user,item,quantity;{rows}"));
    after(&folder, "", &["ann,pen,2;bob,ink,1", "cy,ink,1;ann,pen,-1;dan,ink,1"].map(file));
    folder.write("next.csv", &file("ann,pen,-1;dan,ink,1;eve,pen,1"));
    folder.refuses("update m.gnn next.csv --out m.gnn", 1, &["--overlap"]);
}

#[test]
fn a_file_counts_again_for_rows_that_the_model_lacks() {
    let folder = Folder::with_shop();
    let interactions = |name: &str| folder.json(&format!("info {name}"))["interactions"].clone();
    folder.text("train shop.csv --model popular --split time --keep-tested --out m.gnn");
    assert_ne!(interactions("m.gnn"), interactions("shop.csv"));
    for changes in [&["shop.csv"][..], &["--remove-user ava-0001", "shop.csv --restore-user ava-0001"]] {
        changes.iter().for_each(|change| drop(folder.text(&format!("update m.gnn --out m.gnn {change}"))));
        assert_eq!(interactions("m.gnn"), interactions("shop.csv"), "{changes:?}");
    }
}
