//! Files whose first rows are not like the rest, and files whose order comes from sorting.

use std::collections::BTreeSet;

use gnn_data::{Dataset, IdMap, Source, respelt};
use gnn_graph::{Seed, User};
use rand::seq::SliceRandom;

use crate::{assert_fails, assert_refused, disliked, options, pairs, read};

fn verdicts(data: &Dataset) -> [BTreeSet<String>; 2] {
    [pairs(data), disliked(data)].map(BTreeSet::from_iter)
}

/// A thousand rows of different pairs, of which the first 400 have one value and the others another.
fn table(column: &str, [first, later]: [&str; 2], is_shuffled: bool) -> String {
    let row = |at| format!("\nu{},i{at},{}", at % 50, if at < 400 { first } else { later });
    let mut rows = Vec::from_iter((0..1000).map(row));
    if is_shuffled {
        rows.shuffle(&mut Seed::new(1).random());
    }
    format!("user,item,{column}{}", rows.concat())
}

#[test]
fn sorting_by_a_column_does_not_change_what_it_means() {
    for (column, values, likes) in [
        ("type", ["order", "refund"], 400),
        ("status", ["returned", "delivered"], 600),
        ("status", ["active", "returned"], 1000),
        ("returned_at", ["", "2024-01-05"], 1000),
        ("recommended", ["false", "true"], 600),
        ("recommended", ["true", "false"], 1000),
    ] {
        let [sorted, mixed] =
            [false, true].map(|mixed| verdicts(&read(table(column, values, mixed), options())));
        assert_eq!((sorted[0].len(), &sorted), (likes, &mixed), "{column}, {values:?}");
    }
}

#[test]
fn many_rare_values_keep_their_share() {
    let row = |at| match at {
        ..650 => format!("\nu{at},i{at},"),
        _ => format!("\nu{at},i{at},2024-01-01 10:{:02}:{:02}", at / 60, at % 60),
    };
    assert_eq!(
        pairs(&read(format!("user,item,returned_at{}", String::from_iter((0..1000).map(row))), options()))
            .len(),
        650
    );
}

#[test]
fn a_late_key_displaces_no_early_one() {
    let early = "{\"user\": \"ann\", \"sku\": \"pen\", \"date\": \"1970-01-02\"}\n";
    let late = early.replace("\"ann\"", "\"bob\", \"timestamp\": 5, \"product_id\": 7");
    let data = read(early.repeat(400) + &late, options());
    assert_eq!(
        (pairs(&data).join(" "), data.interactions().times()),
        ("ann>pen bob>pen".into(), Some(&[86_400; 2][..]))
    );
}

#[test]
fn a_key_that_only_later_objects_have_is_a_column() {
    let object = |at| {
        let rating = if at < 400 { "" } else { ", \"rating\": 1, \"x\": NaN" };
        format!("{{\"user\": \"u{}\", \"item\": \"i{at}\"{rating}}}\n", at % 50)
    };
    let found =
        verdicts(&read(String::from_iter((0..1000).map(object)).replacen(": 1,", ": 5,", 1), options()));
    assert_eq!(found.each_ref().map(BTreeSet::len), [401, 599]);
}

#[test]
fn a_later_file_cannot_bring_cancellations_that_would_be_ignored() {
    let parts = [("jan", "user,item\nann,pen"), ("feb", "user,item,note,cancelled_at\nbob,ink,,2024-02-01")];
    let both = Source::several(parts.map(|(name, text)| Source::bytes(name, text.into())));
    assert_fails(Dataset::read(&both, &options()), &["feb", "\"cancelled_at\"", "`columns`"]);
    assert_eq!(
        pairs(&Dataset::read(&both, &options().columns("user,item".parse().unwrap())).unwrap()).len(),
        2
    );
}

#[test]
fn a_later_file_may_bring_columns_that_only_sound_like_feedback() {
    let parts = [("jan", "user,item\nann,pen"), ("feb", "user,item,state,feedback\nbob,ink,CA,very nice")];
    let both = Source::several(parts.map(|(name, text)| Source::bytes(name, text.into())));
    assert_eq!(pairs(&Dataset::read(&both, &options()).unwrap()), ["ann>pen", "bob>ink"]);
}

#[test]
fn a_second_header_with_other_columns_is_refused() {
    let numbered =
        read("0,1,2\n1,0,5\n", options().header(true).columns("user,item,rating".parse().unwrap()));
    assert_eq!(pairs(&numbered), ["1>0"]);
    for rows in [1, 50_000] {
        let text = format!("customer,sku\n{}sku,customer\npen,bob\n", "ann,pen\n".repeat(rows));
        assert_refused(&text, options(), &[&format!("{}", rows + 2), "another header"]);
    }
}

#[test]
fn without_a_header_the_dates_are_the_times() {
    let times = |text| read(text, options()).interactions().times().unwrap().to_vec();
    assert_eq!(times("ann,pen,1970-01-02\nbob,ink,1970-01-03"), [86_400, 172_800]);
    assert_refused("ann,pen,2024-01-01,1\nbob,ink,2024-01-02,2", options(), &["column 3", "`columns`"]);
    assert_refused("7,ann,pen,1,2024-01-01\n8,bob,ink,2,2024-01-02", options(), &["column 5", "`columns`"]);
}

#[test]
fn ties_that_follow_the_ids_lose_their_order_and_others_keep_it() {
    let rising_share = |items: [u32; 4], options| {
        let rows = (0..200).flat_map(|user| items.map(|item| format!("\nu{user},{item},2024-01-01")));
        let data = read(format!("user,item,date{}", String::from_iter(rows)), options);
        let number = |item: u32| data.items().id(item).parse::<u32>().unwrap();
        let own =
            |user| Vec::from_iter(data.interactions().sequence(User(user)).iter().map(|own| number(own.0.0)));
        (0..200).filter(|&user| own(user)[..] == items).count() as f64 / 200.0
    };
    for sorted in [[8, 9, 10, 11], [10, 11, 8, 9], [11, 10, 9, 8]] {
        assert!(rising_share(sorted, options()) < 0.1, "{sorted:?}");
        assert_eq!(rising_share(sorted, options().ordered(true)), 1.0);
    }
    assert_eq!(rising_share([3, 1, 4, 2], options()), 1.0);
}

#[test]
fn a_user_who_stands_for_many_is_pointed_out() {
    let summary = |crowd: &str, items: usize| {
        let rows = (0..300)
            .map(|at| format!("\nu{at},i{at}"))
            .chain((0..items).map(|at| format!("\n{crowd},i{at}")));
        read(format!("user,item{}", String::from_iter(rows)), options()).summary().to_string()
    };
    assert!(summary("0", 50).contains("\"0\" has far more items") && summary("nan", 1).contains("`guest`"));
    assert!(!summary("0", 5).contains("`guest`"));
}

#[test]
fn ids_in_another_spelling_are_found_unless_most_new_ones_are_really_new() {
    let ids = |ids: &str| IdMap::of_stored(ids.split(' ')).unwrap();
    let old = ids("17 SKU-1 SKU-2");
    assert_eq!(respelt(&ids("00017 SKU-1"), &old), Some(["00017", "17"]));
    assert_eq!(respelt(&ids("sku-2 sku-1 x"), &old), Some(["sku-1", "SKU-1"]));
    assert_eq!([&ids("sku-1 x y"), &old].map(|new| respelt(new, &old)), [None, None]);
}
