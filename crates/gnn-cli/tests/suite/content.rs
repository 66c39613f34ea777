//! The content of items, and the attributes of users.

use gnn_graph::Seed;

use crate::folder::Folder;

const TOPICS: [&str; 4] = ["green tea", "<b>Кофе</b> зерно", "绿茶杯", "wool sock"];

/// Each of 240 users takes 8 random ones of the 30 items of one topic, and lives in that topic's city. Ids start with the topic.
fn shop() -> Folder {
    let folder = Folder::new();
    let item = |user: usize, at: usize| {
        format!("{}-{}", user % 4, Seed::new(user as u64).at(at as u64).value() % 30)
    };
    let rows = (0..8).flat_map(|at| {
        (0..240).map(move |user| {
            format!("u{user},{},{}", item(user, at), 1_700_000_000 + 3600 * (at * 60 + user))
        })
    });
    folder.write("timed.csv", &format!("user,item,time;{}", Vec::from_iter(rows.clone()).join(";")));
    let pairs = rows.map(|row| row.rsplit_once(',').unwrap().0.to_owned());
    folder.write("rows.csv", &format!("user,item;{}", Vec::from_iter(pairs).join(";")));

    let all = || (0..4).flat_map(|topic| (0..30).map(move |at| (topic, at)));
    let items = all()
        .map(|(topic, at)| format!("{topic}-{at},B00{topic}X{at},{} no{},{}", TOPICS[topic], at % 9, at + 1));
    folder.write(
        "items.csv",
        &format!("item,asin,title,price;{};3-unsold,B9,sock,;blank,,,", Vec::from_iter(items).join(";")),
    );
    let vector =
        |topic: usize| Vec::from_iter((0..4).map(|at| if at == topic { "1.5" } else { "0.5" })).join(",");
    folder.write(
        "vectors.csv",
        &Vec::from_iter(all().map(|(topic, at)| format!("{topic}-{at},{}", vector(topic)))).join(";"),
    );
    folder.write(
        "new-vectors.csv",
        &Vec::from_iter((0..4).map(|topic| format!("{topic}-new,{}", vector(topic)))).join(";"),
    );
    folder.write(
        "fresh.csv",
        "item,title,price;0-new,GREEN Tea,;1-new,кофе,;2-new,茶杯,;3-new,socks of wool,;odd,xyz,3",
    );
    folder.write("new.txt", "0-new;1-new;2-new;3-new");
    let users = (0..240).map(|user| format!("u{user},Ann {user},city{}", user % 4));
    folder.write("users.csv", &format!("user,name,city;{};zoe-7,Bob,city2", Vec::from_iter(users).join(";")));
    folder
}

#[track_caller]
fn assert_new_items_fit(folder: &Folder, model: &str) {
    let best = folder.column(&format!("recommend {model} --user u0 u1 u2 u3 -k 1 --allow new.txt"), 2);
    assert_eq!(best, ["0-new", "1-new", "2-new", "3-new"], "{model}");
    let similar = folder.column(&format!("similar {model} --item 1-new -k 5"), 2);
    assert!(similar.len() == 5 && similar.iter().all(|item| item.starts_with("1-")), "{model}: {similar:?}");
    let for_history = folder.column(&format!("recommend {model} --history 2-1 2-2 2-new -k 3"), 2);
    assert!(for_history.iter().all(|item| item.starts_with("2-")), "{model}: {for_history:?}");
}

#[test]
fn a_new_item_is_listed_by_its_title_in_any_script_with_no_training() {
    let folder = shop();
    for model in [
        "rows.csv",
        "rows.csv --model mf --loss bpr --lr 0.02",
        "timed.csv --model auto --content 0.5",
        "timed.csv --model sasrec",
        "rows.csv --model blend --parts mf,gfcf,als,itemknn",
    ] {
        let (_, notes) = folder.run(&format!("train {model} --items items.csv --out m.gnn"));
        assert!(notes.contains("title as text, price as numbers; left out: asin (codes)"), "{notes}");
        assert_new_items_fit(&folder, "m.gnn --items fresh.csv");
        assert_eq!(folder.column("similar m.gnn --item 3-unsold -k 1", 2)[0][..2], *"3-", "{model}");
        for without_content in ["blank", "odd"] {
            folder.refuses(
                &format!("similar m.gnn --items fresh.csv --item {without_content}"),
                1,
                &[without_content],
            );
        }

        assert_eq!(folder.json("update m.gnn --items fresh.csv --out m.gnn")["new_items"], 4);
        assert_eq!(folder.json("update m.gnn --items fresh.csv --out m.gnn")["unchanged"], true);
        assert_new_items_fit(&folder, "m.gnn");
        folder.write("today.csv", "user,item;u4,0-new;u5,1-new;u6,2-new;u7,3-new");
        folder.text("update m.gnn today.csv --out m.gnn");
        assert_new_items_fit(&folder, "m.gnn");
    }
}

#[test]
fn fresh_items_leave_the_other_scores_as_they_were_and_join_the_index() {
    let folder = shop();
    folder.text("train rows.csv --items items.csv --approximate --out m.gnn");
    let lists = |flags: &str| folder.text(&format!("recommend m.gnn --all {flags}"));
    assert_eq!(lists("--items fresh.csv --deny new.txt"), lists(""));
    let for_anyone = folder.column(
        "recommend m.gnn --items fresh.csv --user x --fallback popular -k 5 --new-share 1 --new-below 1",
        2,
    );
    assert_eq!(for_anyone.iter().filter(|item| item.ends_with("-new")).count(), 4, "{for_anyone:?}");
    folder.text("update m.gnn --items fresh.csv --out m.gnn");
    assert!(folder.column("recommend m.gnn --approximate --user u1 -k 23", 2).contains(&"1-new".into()));
}

#[test]
fn content_gives_the_same_bytes_at_any_thread_count_and_can_be_turned_off() {
    let folder = shop();
    for threads in [1, 3] {
        folder.text(&format!(
            "train rows.csv --items items.csv --content 1 --threads {threads} --out {threads}.gnn"
        ));
    }
    assert!(folder.read("1.gnn") == folder.read("3.gnn"));
    let [without, off] = ["", "--items items.csv --attributes none"].map(|flags| {
        folder.text(&format!("train rows.csv {flags} --out m.gnn"));
        folder.text("recommend m.gnn --all")
    });
    assert_eq!(without, off);
    folder.refuses("train rows.csv --content 1", 2, &["--content", "--items"]);
}

#[test]
fn vectors_from_elsewhere_are_content_too_and_must_keep_their_width() {
    let folder = shop();
    folder.text("train rows.csv --item-vectors vectors.csv --out m.gnn");
    assert_new_items_fit(&folder, "m.gnn --item-vectors new-vectors.csv");
    folder.text("update m.gnn --item-vectors new-vectors.csv --out m.gnn");
    assert_new_items_fit(&folder, "m.gnn");

    folder.write("narrow.csv", "x,0.5,1.5;y,1.5,0.5");
    folder.refuses(
        "recommend m.gnn --user u0 --item-vectors narrow.csv",
        1,
        &["narrow.csv", "2 columns", "of 4"],
    );
    folder.refuses("train rows.csv --item-vectors narrow.csv", 1, &["narrow.csv", "none of its ids"]);
    folder.refuses(
        "train rows.csv --model ease --item-vectors vectors.csv",
        2,
        &["--item-vectors", "lightgcn"],
    );
}

#[test]
fn a_user_without_rows_gets_what_users_with_the_same_attributes_like() {
    let folder = shop();
    folder.text("train rows.csv --model itemknn --users users.csv --out m.gnn");
    let assert_gets = |call: &str, topic: &str| {
        let list = folder.column(&format!("recommend m.gnn {call}"), 2);
        assert!(list.len() == 10 && list.iter().all(|item| item.starts_with(topic)), "{call}: {list:?}");
    };
    assert_gets("--user zoe-7", "2-");
    folder.write("today.csv", "user,city;cyd,CITY1");
    assert_gets("--user cyd --users today.csv", "1-");
    folder.refuses("recommend m.gnn --user cyd", 1, &["cyd"]);
    folder.write("ages.csv", "user,age;cyd,30");
    folder.refuses("recommend m.gnn --user cyd --users ages.csv", 1, &["ages.csv", "city"]);
    let unseen = folder.column("recommend m.gnn --user u239", 2);
    folder.write("later.csv", &format!("user,item;u239,{}", unseen[0]));
    for call in [
        "compare rows.csv --models popular,itemknn --users users.csv",
        "similar m.gnn --all --users users.csv",
        "recommend m.gnn --all --new-below 2",
        "evaluate m.gnn later.csv --new-below 2",
    ] {
        assert!(folder.run(call).1.contains("has no effect"), "{call}");
    }

    let holds = |text: &str| folder.read("m.gnn").windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert!(holds("zoe-7") && holds("u239") && !holds("Ann"));
    for _ in 0..2 {
        folder.text("update m.gnn --users users.csv --remove-user zoe-7 u239 --out m.gnn");
        assert!(!holds("zoe-7") && !holds("u239"));
    }
    folder.refuses("recommend m.gnn --user zoe-7 --users users.csv", 1, &["zoe-7"]);
}
