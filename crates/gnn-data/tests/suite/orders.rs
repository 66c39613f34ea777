//! Exports of orders, and rows that follow earlier ones.

use gnn_data::{
    Condition, Dataset, IdMap, InteractionWeighting, ItemOptions, ItemTable, Joining, Period, read_user_ids,
};
use proptest::prelude::*;
use serde_json::json;

use crate::{assert_fails, assert_refused, options, pairs, read, seeded, source};

pub fn amounts(data: &Dataset) -> Vec<f32> {
    (0..data.interactions().len()).map(|entry| data.interactions().amount(entry)).collect()
}

pub fn baskets(data: &Dataset) -> Vec<String> {
    let Some(baskets) = data.interactions().baskets() else { return Vec::new() };
    let items = |order| {
        Vec::from_iter(baskets.items().row(order).iter().map(|&item| data.items().id(item))).join("+")
    };
    let orders = baskets.owners().iter().enumerate();
    let mut orders =
        Vec::from_iter(orders.map(|(order, &user)| format!("{}>{}", data.users().id(user), items(order))));
    orders.sort();
    orders
}

#[test]
fn guests_are_a_user_for_each_order() {
    let file = "InvoiceNo,StockCode,Quantity,CustomerID\n1,pen,2,ann\n1,ink,1,\n2,pen,1,\n2,cup,1,\n3,cup,1,0\n,cup,1,\n4,cup,1,ann";
    let data = read(file, options().guest("0"));
    assert_eq!(pairs(&data), ["ann>pen", "ann>ink", "ann>cup", "guest:2>pen", "guest:2>cup", "guest:3>cup"]);
    assert_eq!(baskets(&data), ["ann>cup", "ann>pen+ink", "guest:2>pen+cup", "guest:3>cup"]);
    assert_eq!((data.summary().rows(), data.summary().set_aside()), (7, 1));
}

#[test]
fn orders_are_found_under_a_shops_names_and_apart_for_each_user() {
    let shopify = "Name,Email,Created at,Lineitem quantity,Lineitem name,Lineitem sku\n#1,a@b.c,2024-01-31,3,Pen,p\n#2,,2024-01-31,1,Ink,i";
    let data = read(shopify, options());
    assert_eq!((pairs(&data), amounts(&data)), (vec!["a@b.c>p".into(), "guest:#2>i".into()], vec![3.0, 1.0]));
    assert_eq!(baskets(&read("user,item,order_number\nu,a,1\nv,b,1", options())), ["u>a", "v>b"]);
    assert_eq!(baskets(&read("order,item\n7,a\n7,b", options().user_column("order"))), ["7>a+b"]);
    assert_eq!(
        amounts(&read("u,a,7,2", options().columns("user,item,order,quantity".parse().unwrap()))),
        [2.0]
    );
}

#[test]
fn a_return_cancels_its_purchase_wherever_it_stands() {
    for minus_one in ["-1", "(1)", "1-", "−1", "-1.0"] {
        let file = format!(
            "user,item,qty,order\nv,cup,{minus_one},9\nv,cup,1,1\nu,pen,3,2\nu,ink,1,2\nu,pen,-1,8\nu,ink,-1,8\nw,mug,-4,7\nu,hat,0,3"
        );
        let data = read(file, options());
        assert_eq!(
            (pairs(&data), amounts(&data), baskets(&data)),
            (vec!["u>pen".into()], vec![2.0], vec!["u>pen".into()])
        );
        assert!(data.summary().to_string().contains("8 rows, 1 user, 1 item"), "{}", data.summary());
        assert_eq!(data.summary().set_aside(), 7);
    }
}

#[test]
fn a_return_spares_later_purchases_and_finds_its_user_by_the_order() {
    let data = read(
        "user,item,qty,time,order\n,a,1,1,x\nu,b,-1,2,r\nv,a,1,2,y\nu,b,1,3,x\n,c,2,3,x\n,c,-2,4,r",
        options(),
    );
    assert_eq!(pairs(&data), ["u>a", "u>b", "v>a"]);
}

#[test]
fn returns_reach_earlier_rows_from_a_file_of_their_own_or_one_that_overlaps() {
    let file = |rows: &str| read(format!("user,item,time,quantity\n{rows}"), options().follows_earlier(true));
    let old = "u,a,1,1\nu,b,1,2\nu,b,2,1\n";
    for new in ["u,a,3,-1\nu,b,3,-2".into(), format!("{old}u,a,3,-1\nu,b,3,-2")] {
        let all = file(old).followed_by(&file(&new), Joining::default()).unwrap();
        assert_eq!(
            (pairs(&all), amounts(&all), all.interactions().latest_time()),
            (vec!["u>b".into()], vec![1.0], Some(1)),
            "{new}"
        );
    }
}

#[test]
fn an_occasion_keeps_its_own_amount() {
    let data = read(
        "user,item,time,event\nu,a,1,view\nu,a,2,buy\nu,a,2,view\nu,a,3,buy",
        options().event_weights("view=1,buy=5".parse().unwrap()),
    );
    assert_eq!(
        (data.interactions().amount(0), data.interactions().repeats()),
        (12.0, &[(0, 2, 6.0), (0, 3, 5.0)][..])
    );
}

#[test]
fn an_unclear_quantity_fails_only_if_its_column_was_named() {
    let file = "user,item,quantity\nu,a,2\nu,b,some";
    let data = read(file, options());
    assert!(amounts(&data) == [2.0, 1.0] && data.summary().to_string().contains("\"some\", counts as 1"));
    assert_refused(file, options().quantity_column("quantity"), &["line 3", "quantity", "\"some\""]);
}

#[test]
fn events_weigh_what_they_are_given() {
    let file = "user,item,event\nu,a,view\nu,a,Purchase\nu,b,view\nu,c,hover\nu,d,purchase\nu,d,refund";
    let weighted = |text: &str| options().event_weights(text.parse().unwrap());
    let data = read(file, weighted("view=1,purchase=5,*=0"));
    assert_eq!((pairs(&data), amounts(&data)), (vec!["u>a".into(), "u>b".into()], vec![6.0, 1.0]));
    assert!(read(file, options()).summary().to_string().contains("`event_weights`"));
    assert_refused(file, weighted("view=1,purchase=5"), &["line 5", "\"hover\"", "`event_weights`"]);
    assert_refused("user,item\nu,a", weighted("view=1"), &["`event_column`"]);
    for wrong in ["view", "view=x", "view=nan", "view=1,View=2"] {
        assert_fails(wrong.parse::<gnn_data::EventWeights>(), &["iew"]);
    }
}

#[test]
fn later_rows_may_overlap_and_take_back_earlier_purchases() {
    let header = "user,item,time,quantity,order\n";
    let old = read(format!("{header}u,a,1,1,x\nu,b,1,2,x\nv,a,2,1,y"), options());
    let all = old
        .followed_by(
            &read(format!("{header}v,a,2,1,y\nu,a,3,-1,r\nu,b,3,-1,r\nv,a,4,5,z\nw,c,4,1,q"), options()),
            Joining::default(),
        )
        .unwrap();
    assert_eq!(pairs(&all), ["u>b", "v>a", "w>c"]);
    assert_eq!(baskets(&all), ["u>b", "v>a", "v>a", "w>c"]);
    assert_eq!(amounts(&all), [1.0, 6.0, 1.0]);
    assert!(all.interactions().times_of(1).eq([2, 4]));

    let mut removed = IdMap::new();
    removed.intern("v").unwrap();
    let rest = all.without_users(&removed, 0);
    assert!(pairs(&rest) == ["u>b", "w>c"] && baskets(&rest) == pairs(&rest) && rest.users().len() == 2);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn two_files_give_what_one_would(rows in prop::collection::vec((0..4, 0..4, 1..4), 2..30), cut in 1..29_usize) {
        let lines = Vec::from_iter(rows.iter().enumerate().map(|(time, (user, item, quantity))| format!("u{user},i{item},{time},{quantity}\n")));
        let file = |lines: &[String]| read(format!("user,item,time,quantity\n{}", lines.concat()), options());
        let (first, second) = lines.split_at(cut.min(lines.len() - 1));
        let (joined, whole) = (file(first).followed_by(&file(second), Joining::default()).unwrap(), file(&lines));
        prop_assert_eq!((pairs(&joined), amounts(&joined)), (pairs(&whole), amounts(&whole)));
        let [joined, whole] = [&joined, &whole].map(|data| (data.interactions().times(), data.interactions().repeats(), data.interactions().counts()));
        prop_assert_eq!(joined, whole);
    }
}

#[test]
fn decay_has_its_worked_weights() {
    let data =
        read("user,item,date\nu,a,2024-01-01\nu,b,2024-01-11\nv,a,2024-01-01\nv,a,2024-01-21", options());
    let weights = InteractionWeighting::of(json!({ "decay": "10d" }).as_object().unwrap(), false)
        .weights(data.interactions())
        .unwrap();
    let expected = [0.5, 0.8, 1.0];
    let mean = expected.iter().sum::<f32>() / 3.0;
    assert!(
        weights.iter().zip(expected).all(|(weight, expected)| (weight - expected / mean).abs() < 1e-6),
        "{weights:?}"
    );
    assert_eq!(
        ["90d", "1.5 Years", "2w", "12h", "6mo"]
            .map(|text| text.parse::<Period>().unwrap().seconds() / 86_400.0),
        [90.0, 547.5, 14.0, 0.5, 180.0]
    );
    ["90", "3m", "0d", "-1d", "d", "5s"]
        .iter()
        .for_each(|text| assert_fails(text.parse::<Period>(), &["90d"]));
}

#[test]
fn conditions_compare_text_and_numbers() {
    let file = "sku;Color;price;added\na;Red|blue;9,50;2024-01-31\nb;green;€1.299,00;2023-05-01\nc;;n/a;\nd;red;;2024-06-01\ne;red;1,200;2024-06-01";
    let table = ItemTable::read(&source(file), &ItemOptions::default()).unwrap();
    let verdicts = |text: &str| {
        let verdicts = text.parse::<Condition>().unwrap().test(&table).unwrap();
        String::from_iter(
            verdicts.into_iter().map(|verdict| verdict.map_or('?', |passes| if passes { 'y' } else { 'n' })),
        )
    };
    let cases = [
        ("color=RED", "ynnyy"),
        ("color = blue|green", "yynnn"),
        ("color!=red", "nyynn"),
        ("color!='red'", "nyynn"),
        ("color='blue'|\"green\"", "yynnn"),
        ("color=", "nnynn"),
        ("price<10", "yn?ny"),
        ("price>=1299", "ny?nn"),
        ("price>1299", "nn?nn"),
        ("price=9.5", "ynnnn"),
        ("price=01200", "nnnnn"),
        ("color>2024-01", "??n??"),
        ("added<=2024-01", "yynnn"),
        ("added>=2024-01-31", "ynnyy"),
    ];
    cases.iter().for_each(|(text, expected)| assert_eq!(verdicts(text), *expected, "{text}"));
    assert_fails("size=1".parse::<Condition>().unwrap().test(&table), &["\"size\"", "\"price\""]);
    [
        "color",
        "=red",
        "price>",
        "price>1,000",
        "price<ten",
        "price<>9",
        "price=>9",
        "added>1/1/2024",
        "color!=red and price>0",
    ]
    .iter()
    .for_each(|text| assert_fails(text.parse::<Condition>(), &["brand=Acme"]));
}

#[test]
fn lists_of_users_are_read_with_or_without_a_header() {
    for file in [
        "ann lee\n007",
        "user_id\nann lee\n007\n",
        "id\r\nann lee\r\n007",
        "household_id\nann lee\n007",
        "household,id\nh,ann lee\nh,007",
        "date,Customer\n2024-01-01,ann lee\n2024-01-02,007",
    ] {
        assert_eq!(read_user_ids(&source(file), None).unwrap(), ["ann lee", "007"], "{file}");
    }
    assert_fails(read_user_ids(&source("email,customer\na,b\nc,d"), None), &["several"]);
}

/// pyarrow wrote the file: ids as floats beside a gap, a dictionary, decimals, nanoseconds, dates, lists, and four compressions.
#[test]
fn parquet_reads_as_its_text_would() {
    let file = include_bytes!("../fixtures/orders.parquet");
    let text = "customer_id,sku,quantity,order_id,timestamp\n17850,007,2,1,1706659200\n,\"a\t\"\"b\"\"\",1,2,1706659201\n17850,=1+1,1,1,1706659202\n12,007,3,3,1706659203";
    let (data, expected) = (read(file, options()), read(text, options()));
    assert_eq!(
        (pairs(&data), baskets(&data), data.interactions()),
        (pairs(&expected), baskets(&expected), expected.interactions())
    );
    for column in ["day", "millis"] {
        assert_eq!(
            read(file, options().time_column(column)).interactions().latest_time(),
            Some(1_706_659_200)
        );
    }
    assert_eq!(pairs(&read(file, options().item_column("tags"))), ["17850>x", "17850>y", "12>z"]);
    assert_refused(file, options().quantity_column("tags"), &["line 1", "[\"x\",\"y\"]"]);
    for length in (8..file.len()).step_by(97) {
        assert_refused(&file[..length], options(), &["data.csv", "Parquet"]);
    }
}
