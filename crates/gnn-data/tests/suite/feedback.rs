//! Which rows are likes, and which items are never to be listed.

use gnn_data::{Dataset, InteractionWeighting, Need, ReadOptions};
use serde_json::json;

use crate::{assert_refused, disliked, options, pairs, read};

/// The likes and the dislikes of a file whose lines have `;` between them.
fn verdicts(lines: &str, options: ReadOptions) -> [String; 2] {
    let data = read(lines.replace(';', "\n"), options);
    [pairs(&data).join(" "), disliked(&data).join(" ")]
}

/// The ratings that are likes, when each is given to an item of its own in a column with this name.
fn liked_ratings(column: &str, ratings: &[&str]) -> Vec<String> {
    let rows = ratings.iter().enumerate().map(|(at, rating)| format!("\nu{at}\t{rating}!\t{rating}"));
    let data = read(format!("user\titem\t{column}{}", String::from_iter(rows)), options());
    let mut liked = Vec::from_iter(
        pairs(&data).iter().map(|pair| pair[pair.find('>').unwrap() + 1..pair.len() - 1].to_owned()),
    );
    liked.dedup();
    liked
}

#[test]
fn stars_below_the_middle_of_their_scale_are_no_likes() {
    let cases: [(&[&str], &[&str]); 11] = [
        (&["1", "2", "3", "4", "5"], &["3", "4", "5"]),
        (&["0.5", "2.5", "3", "5"], &["3", "5"]),
        (&["2", "4"], &["4"]),
        (&["0", "1", "5", "6", "10"], &["0", "6", "10"]),
        (&["20", "50", "51", "90"], &["51", "90"]),
        (&["-1", "0", "1"], &["1"]),
        (&["-9.5", "-0.1", "0.1", "9.5"], &["0.1", "9.5"]),
        (&["0", "1"], &["1"]),
        (&["1", "1"], &["1"]),
        (&["1", "", "NA", "5"], &["", "NA", "5"]),
        (&["1/5", "2 stars", "★★★★☆", "5.0 out of 5 stars"], &["★★★★☆", "5.0 out of 5 stars"]),
    ];
    for (ratings, liked) in cases {
        assert_eq!(liked_ratings("rating", ratings), liked, "{ratings:?}");
    }
    assert_eq!(liked_ratings("rating", &["true", "false"]), ["true"]);
}

#[test]
fn many_ratings_show_an_unusual_scale_and_outweigh_a_stray() {
    let many = |levels: &[&'static str]| Vec::from_iter(levels.iter().flat_map(|&level| [level; 40]));
    assert_eq!(liked_ratings("stars", &many(&["1", "3", "4", "7"])), ["4", "7"]);
    assert_eq!(liked_ratings("stars", &[many(&["2", "3", "5"]), vec!["55"]].concat()), ["3", "5", "55"]);
}

#[test]
fn any_number_of_plays_is_a_like_and_plays_add_up() {
    for column in ["plays", "count", "weight", "quantity"] {
        assert_eq!(liked_ratings(column, &["0", "1", "2", "5"]), ["1", "2", "5"], "{column}");
    }
    assert_eq!(read("user,item,plays\nu,a,3\nu,a,5", options()).interactions().amount(0), 8.0);
    // Without a telling name, small counts are told from stars by their shape.
    assert_eq!(verdicts("u,a,1;u,b,1;u,c,1;u,d,2;u,e,5", options())[1], "");
    assert_eq!(verdicts("u,a,1;u,b,3;u,c,4;u,d,4;u,e,5", options())[1], "u>a");
    assert_eq!(verdicts("u,a,1;u,b,300;u,c,4000", options())[1], "");
}

#[test]
fn an_item_that_was_only_shown_is_neither_liked_nor_hidden() {
    for (column, no, yes) in [
        ("label:float", "0", "1"),
        ("clicked", "False", "True"),
        ("is_click", "-1", "1"),
        ("clicks", "0", "7"),
    ] {
        assert_eq!(
            verdicts(&format!("user,item,{column};u,ad,{no};u,pen,{yes}"), options()),
            ["u>pen", ""],
            "{column}"
        );
    }
    assert_eq!(verdicts("u,ad,0;u,pen,1", options()), ["u>pen", ""]);
    assert_eq!(verdicts("user,item,event;u,ad,impression;u,pen,click", options()), ["u>pen", ""]);
    assert_eq!(verdicts("user,item,clicked,purchased;u,a,0,0;u,b,1,0;u,c,0,1", options())[0], "u>b u>c");
    assert_eq!(verdicts("user,item,label;u,a,Sony;u,b,0", options())[0], "u>a u>b");
    assert_eq!(verdicts("user,item,took;u,a,no;u,b,yes", options().label_column("took"))[0], "u>b");
}

#[test]
fn the_latest_opinion_holds() {
    let file = "user,item,rating,date;u,a,5,2024-01-01;u,a,1,2024-06-01;u,b,5,2024-06-01;u,b,1,2024-01-01;u,c,3,2024-01-01";
    assert_eq!(verdicts(file, options()), ["u>b u>c", "u>a"]);
    assert_eq!(verdicts(file, options().min_rating(4.0)), ["u>b", "u>a u>c"]);
    let events = "user,item,event;u,a,like;u,a,dislike;u,a,view;u,b,dislike;u,b,purchase";
    assert_eq!(verdicts(events, options()), ["u>b", "u>a"]);
    assert_eq!(verdicts("user,item,rating;u,a,1;u,a,;u,b,5", options()), ["u>b", "u>a"]);
}

#[test]
fn events_and_statuses_teach_no_liking_and_only_a_dislike_hides() {
    let events = "user,item,event_type;u,a,cart;u,a,remove_from_cart;u,b,purchase;u,b,removeFromCart;u,c,Thumbs Down;\
                  u,d,purchase;u,d,cancelled;u,e,like;u,e,unlike";
    assert_eq!(verdicts(events, options()), ["u>b", "u>c"]);
    for column in ["feedback_type", "type", "reaction"] {
        assert_eq!(
            verdicts(&format!("{column},user,item;like,u,a;dislike,u,b"), options()),
            ["u>a", "u>b"],
            "{column}"
        );
    }
    for event in [
        "ItemReturned",
        "order_cancel",
        "refund_issued",
        "payment_failed",
        "product_impression",
        "itemRemoved",
    ] {
        assert_eq!(
            verdicts(&format!("user,item,action_name;u,a,return_visit;u,b,{event}"), options()),
            ["u>a", ""],
            "{event}"
        );
    }
    assert_eq!(verdicts("user,item,event;u,a,impression_click;u,b,DislikeItem", options()), ["u>a", "u>b"]);
    assert_eq!(verdicts("user,item,Rating (1-5);u,a,5;u,b,1", options()), ["u>a", "u>b"]);
    let weighted = |weights: &str| options().event_weights(weights.parse().unwrap());
    assert_eq!(
        verdicts("user,item,event;u,a,like;u,b,dislike", weighted("like=1,dislike=-1")),
        ["u>a", "u>b"]
    );
    assert_eq!(verdicts("user,item,event;u,a,like;u,b,dislike", weighted("*=1")), ["u>a", "u>b"]);
    assert_eq!(verdicts("user,item,event;u,a,yay;u,b,meh", weighted("yay=1,meh=-1")), ["u>a", "u>b"]);

    for (column, bad, good) in [
        ("status", "Cancelled", "shipped"),
        ("order_status", "wc-failed", ""),
        ("is_cancelled", "1", "0"),
        ("Cancelled at", "2024-01-02", ""),
        ("cancelled_on", "2024-01-02 10:00", "NaT"),
        ("cancel_date", "02/01/2024", "0000-00-00 00:00:00"),
        ("refunded_at", "1704189600", "0001-01-01T00:00:00Z"),
        ("return_flag", "Y", "N"),
        ("is_refund", "true", "false"),
        ("Order Line Status", "FullyRefunded", "PartiallyRefunded"),
        ("order_item_status", "Refund issued", "Refund denied"),
        ("status", "Payment declined", "Payment received"),
    ] {
        assert_eq!(
            verdicts(&format!("user,item,{column};u,a,{bad};u,b,{good}"), options()),
            ["u>b", ""],
            "{column}"
        );
    }
    let log =
        "order,user,item,status;1,u,a,paid;2,u,b,refunded;2,u,c,;1,u,a,cancelled;3,u,d,failed;3,u,d,paid";
    assert_eq!(verdicts(log, options()), ["u>d", ""]);
}

#[test]
fn a_librarys_returned_books_are_likes() {
    let loans = String::from_iter(
        (0..30).map(|book| format!("\nu,b{book},{}", if book < 25 { "returned" } else { "on loan" })),
    );
    assert_eq!(read(format!("user,item,status{loans}"), options()).interactions().len(), 30);
}

#[test]
fn the_papers_protocol_counts_every_row() {
    let file = "user,item,rating,event,status;u,a,-1,view,ok;u,b,5,dislike,ok;u,c,5,view,cancelled";
    assert_eq!(verdicts(file, options().every_row(true)), ["u>a u>b u>c", ""]);
    assert_refused(file.replace(';', "\n"), options(), &["no usable rows", "`every_row`"]);
}

#[test]
fn an_unclear_column_is_refused_where_dislikes_would_pass_for_likes() {
    assert_refused("user,item,event_type,action_type\nu,a,return,x", options(), &["`event_column`"]);
    assert_refused("user,item,rating,stars\nu,a,1,1", options(), &["`rating_column`"]);
    assert_refused(
        "user,item,qty,date\nu,a,1,02/01/2024\nu,a,-1,01/02/2024",
        options(),
        &["line 2", "`date_order`"],
    );
    assert_eq!(verdicts("user,item,qty;u,a,2 pcs;u,a,-2 pcs;u,b,1", options())[0], "u>b");
}

#[test]
fn a_row_without_a_date_leaves_the_others_theirs() {
    for gap in ["", "NULL", "0000-00-00"] {
        let file = format!(
            "user,item,quantity,date\nu,a,-1,2024-01-01\nu,a,1,2024-02-01\nv,a,1,{gap}\nv,b,1,2024-01-02"
        );
        let data = read(file, options());
        assert_eq!(pairs(&data), ["u>a", "v>a", "v>b"], "{gap}");
        assert_eq!(data.interactions().times().unwrap(), [1_706_745_600, 1_704_067_200, 1_704_153_600]);
    }
}

#[test]
fn parts_of_a_second_order_rows() {
    for [early, late] in [
        ["1700000000100", "1700000000900"],
        ["1700000000.1", "1700000000.9"],
        ["1700000000000000001", "1700000000000000002"],
        ["2024-01-01T10:00:00.100Z", "2024-01-01T10:00:00.900Z"],
        ["31/01/2024 10:00:00.09", "31/01/2024 10:00:00.1"],
        ["2024-01-01 10:00:00.1 +0000 UTC", "2024-01-01 10:00:00.2 +0000 UTC"],
    ] {
        let file = format!("user,item,rating,timestamp\nu,a,5,{late}\nu,a,1,{early}");
        let data = read(file, options().times(Need::Required).latest_times(true));
        assert_eq!(data.interactions().ratings().unwrap(), [5.0], "{late}");
    }
}

#[test]
fn a_stray_date_does_not_age_the_other_rows() {
    let weights = |stray: &str| {
        let rows = (0..20).map(|user| format!("\nu{user},old,2023-01-01\nu{user},new,2024-01-01"));
        let data: Dataset =
            read(format!("user,item,date{}\nu0,other,{stray}", String::from_iter(rows)), options());
        InteractionWeighting::of(json!({ "decay": "30d" }).as_object().unwrap(), false)
            .weights(data.interactions())
            .unwrap()
    };
    let clean = weights("2024-01-01");
    assert!(clean[1] > 4.9 * clean[0], "{clean:?}");
    assert_eq!(weights("2099-01-01"), clean);
    assert_eq!(weights("2025-01-01"), clean);
}

#[test]
fn feedback_is_known_by_its_usual_names_and_words() {
    for (column, good, bad) in [
        ("review_score", "5", "1"),
        ("num_stars", "5", "1"),
        ("feedback", "1", "-1"),
        ("thumbs", "up", "down"),
        ("recommended", "True", "False"),
        ("click_count", "3", "0"),
        ("delivery_status", "partially_refunded", "cancelled"),
        ("status", "not cancelled", "Canceled (refund)"),
        ("event", "return_visit", "item_returned"),
        ("event", "purchase", "removed_from_wishlist"),
    ] {
        let data =
            crate::read(format!("user,item,{column}\nann,pen,{good}\nann,ink,{bad}"), ReadOptions::default());
        assert_eq!(crate::pairs(&data), ["ann>pen"], "{column}: {bad}");
    }
    let from_lists = crate::read("user,item,recommended\na,x,0\na,y,0\na,z,1", ReadOptions::default());
    assert_eq!(from_lists.interactions().len(), 3);
    assert!(crate::read("cart_id,user,item\n1,a,x", ReadOptions::default()).interactions().has_orders());
}
