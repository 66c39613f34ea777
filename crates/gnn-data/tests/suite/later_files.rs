//! Rows that follow stored ones, and how their files are read.

use std::collections::BTreeSet;

use gnn_data::{Dataset, Error, IdMap, Joining, Overlap, ReadOptions};
use proptest::prelude::*;

use crate::orders::{amounts, baskets};
use crate::{assert_fails, disliked, options, pairs, read, seeded, source};

const TIMED: &str = "user,item,quantity,date";
const BASE: &str = "ann,pen,2,2024-01-05;ann,ink,1,2024-01-05;bob,pen,1,2024-01-06;bob,pad,1,2024-01-06";

fn first(header: &str, rows: &str, options: ReadOptions) -> Dataset {
    read(format!("{header};{rows}").replace(';', "\n"), options)
}

fn later(stored: &Dataset, lines: &str) -> Result<Dataset, Error> {
    Dataset::read(&source(lines.replace(';', "\n")), &options().like(stored.rules())?.follows_earlier(true))
}

fn joined(stored: &Dataset, lines: &str, joining: Joining) -> Result<Dataset, Error> {
    stored.clone().followed_by(&later(stored, lines)?, Joining { counts_matter: true, ..joining })
}

/// Each like with its amount, after these files.
fn after(header: &str, files: &[&str], joining: Joining) -> Result<String, Error> {
    let join = |stored: Dataset, rows| joined(&stored, &format!("{header};{rows}"), joining);
    let data = files[1..].iter().try_fold(first(header, files[0], options()), join)?;
    Ok(Vec::from_iter(
        pairs(&data).iter().zip(amounts(&data)).map(|(pair, amount)| format!("{pair}={amount}")),
    )
    .join(" "))
}

#[track_caller]
fn assert_gives(header: &str, files: &[&str], expected: &str) {
    assert_eq!(after(header, files, Joining::default()).unwrap(), expected);
}

fn taking(overlap: Overlap) -> Joining {
    Joining { overlap: Some(overlap), ..Joining::default() }
}

#[test]
fn a_return_counts_once_however_often_it_is_sent() {
    let (today, expected) =
        ("ann,pen,-1,2024-01-20;bob,ink,1,2024-01-20", "ann>pen=1 ann>ink=1 bob>pen=1 bob>ink=1 bob>pad=1");
    assert_gives(TIMED, &[BASE, today, today], expected);
    assert_gives(TIMED, &[BASE, today, BASE], expected);
    assert_gives(TIMED, &[BASE, today, &format!("{BASE};{today}")], expected);
    assert_gives(
        TIMED,
        &[BASE, today, &format!("{today};cyd,pen,1,2024-01-21")],
        &format!("{expected} cyd>pen=1"),
    );
}

#[test]
fn a_file_without_times_is_known_by_its_rows() {
    let (header, base) = ("user,item,quantity", "ann,ink,1;bob,pen,1");
    assert_gives(header, &[base, "ann,ink,3;bob,pen,1", "bob,pen,1.0;ann,ink,3"], "ann>ink=4 bob>pen=2");
    let again = Joining { reapply: true, ..Joining::default() };
    assert_eq!(after(header, &[base, "ann,ink,3", "ann,ink,3"], again).unwrap(), "ann>ink=7 bob>pen=1");
    for grown in [
        [base, "ann,ink,3", "ann,ink,3;bob,ink,1"],
        [base, "ann,ink,3", "bob,ink,1;bob,pen,1;ann,ink,3;ann,ink,1"],
    ] {
        assert_fails(after(header, &grown, Joining::default()), &["`overlap=replace`", "`overlap=add`"]);
        let stored =
            joined(&first(header, base, options()), &format!("{header};ann,ink,3"), Joining::default())
                .unwrap();
        let all = joined(&stored, &format!("{header};{}", grown[2]), taking(Overlap::Replace)).unwrap();
        assert_eq!(amounts(&all), [4.0, 1.0, 1.0]);
    }
}

#[test]
fn a_further_purchase_on_a_known_date_is_added_or_refused() {
    let rest = "ann>ink=1 bob>pen=1 bob>pad=1";
    assert_gives(TIMED, &[BASE, "ann,pen,1,2024-01-05"], &format!("ann>pen=3 {rest}"));
    let same = [BASE, "ann,pen,2,2024-01-05"];
    assert_fails(
        after(TIMED, &same, Joining::default()),
        &["\"ann\" and \"pen\" on 2024-01-05", "`overlap=add`"],
    );
    assert_eq!(after(TIMED, &same, taking(Overlap::Add)).unwrap(), format!("ann>pen=4 {rest}"));
    assert_eq!(after(TIMED, &same, taking(Overlap::Replace)).unwrap(), format!("ann>pen=2 {rest}"));
    // An export that repeats the rest of the period corrects the row.
    assert_gives(TIMED, &[BASE, &BASE.replace("pen,2", "pen,5")], &format!("ann>pen=5 {rest}"));
}

#[test]
fn orders_tell_the_same_row_from_a_further_one() {
    let (header, base) =
        ("order,user,item,quantity,date,status", "1,u,a,2,2024-01-05,paid;1,u,b,1,2024-01-05,paid");
    assert_gives(header, &[base, "1,u,a,2,2024-01-05,paid;2,u,a,2,2024-01-05,paid"], "u>a=4 u>b=1");
    assert_gives(header, &[base, "1,u,a,3,2024-01-05,paid"], "u>a=3 u>b=1");
    assert_gives(header, &[base, "1,u,a,2,2024-01-05,cancelled", base], "u>b=1");
    assert_gives(header, &[base, "1,u,a,2,2024-01-05,cancelled", "1,u,a,2,2024-01-05,paid"], "u>a=2 u>b=1");
    // An export may date an order by its latest change.
    assert_gives(header, &[base, "1,u,a,2,2024-01-07,shipped"], "u>a=2 u>b=1");
    assert_gives(header, &[base, "1,u,a,2,2024-01-06,failed", "1,u,a,2,2024-01-07,paid"], "u>a=2 u>b=1");
    // The refund of a cancelled order takes nothing off another one.
    assert_gives(header, &[base, "2,u,a,2,2024-01-06,refunded;2,u,a,-2,2024-01-07,refunded"], "u>a=2 u>b=1");
}

#[test]
fn a_return_with_only_a_date_comes_after_that_days_purchases() {
    let base = "ann,ink,1,2024-01-04 09:00:00;ann,pen,1,2024-01-05 10:00:00;ann,pen,1,2024-01-06 10:00:00";
    assert_gives(TIMED, &[base, "ann,pen,-1,2024-01-05"], "ann>ink=1 ann>pen=1");
    assert_gives(TIMED, &[base, "ann,pen,-1,2024-01-04"], "ann>ink=1 ann>pen=2");
}

#[test]
fn stars_are_never_taken_for_amounts_nor_amounts_for_stars() {
    let stars = first("user,item,rating", "ann,pen,5;bob,ink,4", options());
    let orders = first("user,item,quantity", "ann,pen,1;bob,ink,2", options());
    let join = |stored, lines| joined(stored, lines, Joining::default());
    let bought = join(&stars, "user,item,quantity;ann,pen,1;ann,ink,1").unwrap();
    assert_eq!([pairs(&bought).join(" "), disliked(&bought).join(" ")], ["ann>pen ann>ink bob>ink", ""]);
    let rated = join(&orders, "user,item,rating;ann,ink,1;bob,pen,5").unwrap();
    assert_eq!([pairs(&rated).join(" "), disliked(&rated).join(" ")], ["ann>pen bob>pen bob>ink", "ann>ink"]);
    assert_fails(join(&stars, "user,item,plays;ann,pen,1"), &["ratings", "counts"]);
    let plays = first("user,item,plays", "ann,pen,1;bob,ink,40", options());
    assert_fails(join(&plays, "user,item,rating;ann,ink,1"), &["ratings", "counts"]);
}

#[test]
fn a_later_file_is_read_as_the_first_was() {
    let shop = "customer_id,product_id,variant;1,P1,P1-red";
    let stored = read(shop.replace(';', "\n"), options().item_column("variant"));
    assert_eq!(pairs(&later(&stored, "variant,customer_id,product_id;P2-s,2,P2").unwrap()), ["2>P2-s"]);
    assert_eq!(pairs(&later(&stored, "user,item;2,P2-s").unwrap()), ["2>P2-s"]);
    assert_fails(later(&stored, "customer_id,product_id;2,P2"), &["\"variant\"", "`item_column`"]);

    let stored = read("pen,ann\nink,bob", options().columns("item,user".parse().unwrap()));
    assert_eq!(pairs(&later(&stored, "cup,ann").unwrap()), ["ann>cup"]);
    assert_eq!(
        pairs(&later(&read("u a b", options().lists(true)), "v c d e").unwrap()),
        ["v>c", "v>d", "v>e"]
    );

    let stored = read(b"user,item\nZo\xeb,a", options().encoding("latin1".parse().unwrap()));
    assert_eq!(pairs(&read(b"user,item\nZo\xeb,b", options().like(stored.rules()).unwrap())), ["Zoë>b"]);

    // The first file settles the order of day and month, and the scale.
    let stored = first("user,item,rating,date", "u,a,9,25/01/2024;u,b,2,26/01/2024", options());
    let today = later(&stored, "user,item,rating,date;v,a,5,01/02/2024;v,b,6,01/02/2024").unwrap();
    assert_eq!((pairs(&today), disliked(&today)), (vec!["v>b".into()], vec!["v>a".into()]));
    assert_eq!(today.interactions().times().unwrap(), [1_706_745_600]);
    assert_fails(
        later(&first(TIMED, BASE, options()), "user,item,date;v,a,01/02/2024"),
        &["line 2", "`date_order`"],
    );
}

#[test]
fn a_file_that_lacks_a_column_takes_nothing_from_the_stored_rows() {
    let stored = first("user,item,rating,time", "u,a,5,100;u,b,4,200", options());
    let all = joined(&stored, "user,item;v,a", Joining::default()).unwrap();
    assert_eq!(all.interactions().times().unwrap(), [100, 200, 200]);
    assert_eq!(all.interactions().ratings().unwrap()[..2], [5.0, 4.0]);
}

#[test]
fn a_whole_number_is_one_id_in_any_spelling() {
    for [one, other] in [
        ["17", "17.0"],
        ["17.00", "17"],
        ["1e+05", "100000"],
        ["-3", "-3.0"],
        ["1.5E+03", "1500"],
        ["007", "=\"007\""],
    ] {
        let all = joined(
            &first("user,item", &format!("{one},a"), options()),
            &format!("user,item;{other},b"),
            Joining::default(),
        )
        .unwrap();
        assert_eq!(pairs(&all), [format!("{one}>a"), format!("{one}>b")]);
        assert_eq!([all.users().index(one), all.users().index(other)], [Some(0); 2]);
        assert_eq!(first("user,item", &format!("{one},a;{other},b"), options()).users().len(), 1);
    }
    for [one, other] in
        [["007", "7"], ["007.0", "7"], ["1.10", "1.1"], ["12E3", "12000"], ["10", "1.0"], ["v1.0", "v1"]]
    {
        assert_eq!(first("user,item", &format!("{one},a;{other},b"), options()).users().len(), 2, "{one}");
    }
}

#[test]
fn a_removed_user_returns_only_with_rows_from_after_the_removal() {
    let mut bob = IdMap::new();
    bob.intern("bob").unwrap();
    let february = 1_706_745_600;
    let stored = first(TIMED, BASE, options()).without_users(&bob, february);
    let old = joined(
        &stored,
        &format!("{TIMED};bob,cup,1,2024-01-31;bob,pen,1,;cyd,pen,1,2024-01-31"),
        Joining::default(),
    )
    .unwrap();
    assert_eq!(pairs(&old), ["ann>pen", "ann>ink", "cyd>pen"]);
    assert_eq!((old.users().index("bob"), old.items().index("cup")), (None, None));
    let new = joined(&old, &format!("{TIMED};{BASE};bob,hat,1,2024-02-01"), Joining::default()).unwrap();
    assert_eq!(pairs(&new), ["ann>pen", "ann>ink", "cyd>pen", "bob>hat"]);
    let restored = joined(&stored.restoring_users(&bob), "user,item;bob,cup", Joining::default()).unwrap();
    assert_eq!(pairs(&restored), ["ann>pen", "ann>ink", "bob>cup"]);
}

/// Rows of a user, an item, a quantity, a rating and a choice of event, with some cuts and the files to send again.
type Sample = (Vec<(u8, u8, i8, u8, usize)>, Vec<usize>, Vec<usize>);

fn samples() -> impl Strategy<Value = Sample> {
    let rows = prop::collection::vec((0..3_u8, 0..3_u8, -2..5_i8, 1..6_u8, 0..9_usize), 4..40);
    (rows, prop::collection::vec(1..40_usize, 1..5), prop::collection::vec(0..9_usize, 0..6))
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Rows have a time of day, or an order and a date, or only a date, or only an order.
    #[test]
    fn a_history_in_files_is_stored_as_if_it_was_read_once((rows, mut cuts, resent) in samples(), keys in 0..4_usize, reach in 0..4_usize) {
        let events = ["buy", "buy", "buy", "buy", "view", "cart", "remove_from_cart", "dislike", "refund"];
        let header = ["user,item,quantity,rating,event", [",time", ",order,date", ",date", ",order"][keys]].concat();
        let line = |(at, &(user, item, quantity, rating, event)): (usize, &(u8, u8, i8, u8, usize))| {
            let day = format!("2024-01-{:02}", 1 + at / 4);
            let key = [format!("{}", 1000 + at), format!("o{at},{day}"), day, format!("o{at}")];
            format!("u{user},i{item},{quantity},{rating},{},{}", events[event], key[keys])
        };
        let opening = ["first,i0,1,5,buy,", ["999", "o,2023-12-31", "2023-12-31", "o"][keys]].concat();
        let lines = Vec::from_iter([opening].into_iter().chain(rows.iter().enumerate().map(line)));
        // Rows of one date are cut between days, where a shop cuts them.
        cuts.iter_mut().for_each(|cut| *cut = (if keys == 2 { *cut / 4 * 4 + 1 } else { *cut }).min(lines.len()));
        cuts.push(lines.len());
        cuts.sort_unstable();
        // A file may reach back into the one before it.
        let reach = if keys == 2 { 4 * reach } else { reach };
        let files = Vec::from_iter(cuts.windows(2).map(|cut| lines[cut[0].saturating_sub(reach)..cut[1]].join(";")));
        let mut sent = vec![lines[..cuts[0]].join(";")];
        let mut stored = first(&header, &sent[0], options());
        for (nth, file) in files.into_iter().enumerate() {
            sent.push(file);
            for file in [&sent[nth + 1]].into_iter().chain(resent.get(nth).map(|&at| &sent[at % sent.len()])) {
                stored = joined(&stored, &format!("{header};{file}"), Joining::default()).unwrap();
            }
        }
        let whole = first(&header, &lines.join(";"), options());
        prop_assert_eq!((stored.users(), stored.items()), (whole.users(), whole.items()));
        prop_assert_eq!(stored.interactions(), whole.interactions());
        prop_assert_eq!(baskets(&stored), baskets(&whole));
    }

    #[test]
    fn files_without_times_or_orders_add_up_or_are_refused((rows, cuts, resent) in samples()) {
        let lines = Vec::from_iter(rows.iter().map(|(user, item, quantity, ..)| format!("u{user},i{item},{}", quantity + 3)));
        let mut files = Vec::from_iter(lines.chunks(cuts[0]).map(|lines| lines.join(";")));
        let sorted = |file: &String| BTreeSet::from_iter(file.split(';').map(String::from));
        prop_assume!(files.iter().enumerate().all(|(at, file)| files[..at].iter().all(|other| sorted(other) != sorted(file))));
        let whole = after("user,item,quantity", &[&lines.join(";")], Joining::default()).unwrap();
        files.extend(Vec::from_iter(resent.iter().map(|at| files[at % files.len()].clone())));
        let files = Vec::from_iter(files.iter().map(String::as_str));
        match after("user,item,quantity", &files, Joining::default()) {
            Ok(stored) => prop_assert_eq!(stored, whole.clone()),
            Err(refusal) => prop_assert!(refusal.to_string().contains("`overlap=add`")),
        }
        prop_assert_eq!(after("user,item,quantity", &files, taking(Overlap::Add)).unwrap(), whole);
    }
}
