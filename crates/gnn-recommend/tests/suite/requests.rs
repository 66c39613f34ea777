//! Requests in ids, on a model whose scores can be read off.

use gnn_data::{Dataset, IdMap, Interactions, ItemOptions, ItemTable, Source};
use gnn_graph::Pattern;
use gnn_recommend::{DotProduct, Error, Model, Request, Table};

const STORED: &str =
    "sku,title,stock,price,brand;a,Pen,5,10,Acme;b,Ink,5,30,Acme;c,Pad,5,10,Bolt;d,Cup,5,10,Acme";

fn table(lines: &str) -> ItemTable {
    let source = Source::bytes("items.csv", lines.replace(';', "\n").into_bytes());
    ItemTable::read(&source, &ItemOptions::default()).unwrap()
}

/// Ann has `a` and scores `a b c d` as 1 to 4. Bob has the others, and the opposite scores.
fn model() -> Model {
    let pairs = [("ann", "a"), ("bob", "b"), ("bob", "c"), ("bob", "d")];
    let (users, items, rows) = Dataset::from_pairs(pairs).unwrap().into_parts();
    let user_vectors = Table::new([1.0, -1.0], 2, 1).unwrap();
    let item_vectors = Table::new([1.0, 2.0, 3.0, 4.0], 4, 1).unwrap();
    let scorer = DotProduct::new(user_vectors, item_vectors, vec![0.0; 4]).unwrap();
    Model::new("mf", users, items, rows, scorer).unwrap().with_catalogue(table(STORED))
}

fn for_ann(conditions: &str) -> Request {
    conditions.split_whitespace().fold(Request::users(["ann"]), Request::matching)
}

#[track_caller]
fn listed(model: &Model, request: &Request) -> String {
    model.query(request).unwrap().lists[0].items.iter().map(|(item, _)| *item).collect()
}

#[test]
fn lists_have_ids_and_scores_and_name_what_is_unknown() {
    let model = model();
    let answer = model.query(&Request::users(["bob", " ann "]).k(2).deny(["c", "zz"])).unwrap();
    let lists = Vec::from_iter(answer.lists.iter().map(|list| (&*list.id, list.items.clone())));
    assert_eq!(lists, [("bob", vec![("a", -1.0)]), ("ann", vec![("d", 4.0), ("b", 2.0)])]);
    assert_eq!(answer.notices.unknown_in_filters, ["zz"]);

    let answer = model.query(&Request::history(["zz"])).unwrap();
    assert!(answer.lists[0].is_popular);
    assert_eq!(answer.notices.unknown_in_histories, [["zz"]]);
    assert!(matches!(model.query(&Request::users(["cyd"])), Err(Error::UnknownUser(id)) if id == "cyd"));
}

#[test]
fn a_model_for_repeats_lists_seen_items_unless_told_otherwise() {
    let model = model().with_settings([("repeat".to_owned(), true.into())].into_iter().collect());
    assert_eq!(listed(&model, &for_ann("")), "dcba");
    assert_eq!(listed(&model, &for_ann("").include_seen(false)), "dcb");
}

#[test]
fn a_request_survives_json_and_a_misspelt_option_is_refused() {
    let text = serde_json::to_string(&for_ann("brand=Acme").allow(["b", "c"])).unwrap();
    assert_eq!(listed(&model(), &serde_json::from_str(&text).unwrap()), "b");
    assert!(serde_json::from_str::<Request>(r#"{"query": "all"}"#).is_ok());
    assert!(serde_json::from_str::<Request>(&text.replace("where", "were")).is_err());
}

#[test]
fn batches_hold_the_lists_of_one_query() {
    let count = 1100;
    let mut ids = IdMap::new();
    (0..count).for_each(|id| assert!(ids.intern(&id.to_string()).is_ok()));
    let seen = Pattern::from_pairs((count, count), (0..count as u32).map(|at| (at, at))).unwrap();
    let vectors = Table::new(Vec::from_iter((0..count).map(|at| (at as f32).sin())), count, 1).unwrap();
    let scorer = DotProduct::new(vectors.clone(), vectors, vec![0.0; count]).unwrap();
    let model = Model::new("mf", ids.clone(), ids, Interactions::new(seen), scorer).unwrap();

    let request = Request::all().k(1000);
    let batches = Vec::from_iter(model.query_batches(&request).unwrap().0.map(Result::unwrap));
    assert_eq!(batches.len(), 2);
    assert!(batches.concat() == model.query(&request).unwrap().lists);
}

#[test]
fn a_stored_column_is_refused_if_the_fresh_table_may_have_renamed_it() {
    for (fresh, condition, named) in [
        ("sku,stock_qty;b,0;c,0", "stock>0", "[\"stock_qty\"]"),
        ("sku,price,available;b,5,no;c,5,yes", "stock>0", "[\"price\", \"available\"]"),
        ("b,0;c,0", "stock>0", "[\"title\"]"),
        ("sku,maker;b,Bolt;c,Bolt", "brand=Acme", "[\"maker\"]"),
    ] {
        let error = model().with_fresh_items(table(fresh)).unwrap().query(&for_ann(condition)).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
}

#[test]
fn any_other_stored_column_is_tested_with_a_warning() {
    for (fresh, conditions, expected) in [
        ("sku,units;b,1;c,1", "brand=Acme", "b"),
        ("sku,name;b,Blue ink;c,Pad", "brand=Acme", "b"),
        ("sku,stock;b,1;c,1", "price<20", "c"),
        ("sku,units;b,1;c,1;d,0", "price<20 units>0", "c"),
    ] {
        let model = model().with_fresh_items(table(fresh)).unwrap();
        assert_eq!(listed(&model, &for_ann(conditions)), expected, "{fresh}");
        let warnings = model.query(&for_ann(conditions)).unwrap().notices.warnings;
        assert!(warnings[0].contains("the model stores"), "{warnings:?}");
    }
}

#[test]
fn a_mask_holds_beside_a_requests_own_filters() {
    let model = model().with_fresh_items(table("sku,units;b,1;c,1;d,0")).unwrap();
    let (mask, _) = model.item_mask(&for_ann("units>0").options).unwrap();
    assert_eq!(listed(&model, &for_ann("").allow(["b", "d"]).within(mask.clone())), "b");
    assert_eq!(listed(&model, &for_ann("price<20").within(mask)), "c");
    assert!(model.query(&for_ann("price<20")).is_err());
}

#[test]
fn a_fresh_table_replaces_the_last_one_and_its_cached_conditions() {
    let mut model = model();
    assert_eq!(listed(&model, &for_ann("stock>0")), "dcb");
    for (fresh, expected) in [("sku,stock,brand;b,1,Core;c,0,Core", "b"), ("sku,stock;b,0;c,1", "c")] {
        model = model.with_fresh_items(table(fresh)).unwrap();
        assert_eq!(listed(&model, &for_ann("stock>0")), expected);
    }
    assert_eq!(listed(&model, &for_ann("brand=Acme")), "b");
}
