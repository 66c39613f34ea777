use std::fs::File;
use std::time::{Duration, SystemTime};

use gnn_data::{Interactions, ItemOptions};
use gnn_graph::{Pattern, Seed, User};
use gnn_recommend::{DotProduct, Fallback, Filter, Model, Table};
use serde_json::json;

use crate::client::Client;
use crate::shop::{Shop, ids, model, start};

#[test]
fn a_list_has_its_worked_scores_and_follows_the_filters() {
    let (_server, mut client) = start(Shop::new().server());
    let expected = json!({ "items": [{ "item": "e", "score": 5.0, "title": "Egg cup" }, { "item": "d", "score": 4.0 }] });
    assert_eq!(client.get("/v1/recommend?user=ann&k=2").ok(), expected);
    assert_eq!(
        client.post("/v1/recommend", json!({ "user": "ann", "k": 2, "history": null })).ok(),
        expected
    );
    for (query, items) in [
        ("", "e d c b"),
        ("&include_seen=true", "e d c b a"),
        ("&deny=e&deny=c", "d b"),
        ("&allow=b&allow=c&allow=a&deny=c", "b"),
        ("&allow=", ""),
        ("&where=color%3DRED", "e c"),
        ("&where=color%3Dred&where=title!%3Degg+cup", "c"),
    ] {
        assert_eq!(client.get(&format!("/v1/recommend?user=ann{query}")).items(), items, "{query}");
    }
    assert_eq!(client.get("/v1/recommend?user=ann&deny=zz").ok()["unknown_items"], json!(["zz"]));
}

#[test]
fn any_text_is_an_id() {
    let (_server, mut client) = start(Shop::new().server());
    assert_eq!(client.get("/v1/recommend?user=a%2Fb%3Fc%26d%3D%C3%A9+%23").items(), "a d e");
    assert_eq!(client.post("/v1/recommend", json!({ "user": "a/b?c&d=é #" })).items(), "a d e");
    assert_eq!(client.post("/v1/recommend", json!({ "user": 7 })).items(), "b a");
    client.get("/v1/recommend?user=%3Cscript%3E%0D%0A%FF").fails(404, "unknown_user", "<script>");
}

#[test]
fn a_history_skips_unknown_items_and_falls_back_on_popular_ones() {
    let (_server, mut client) = start(Shop::new().server());
    let list = client.get("/v1/recommend?history=e&history=zz&allow=e&allow=b").ok();
    assert_eq!((&list["popular"], &list["unknown_items"]), (&json!(false), &json!(["zz"])));
    assert_eq!(list["items"].as_array().unwrap().len(), 1);
    let popular = client.post("/v1/recommend", json!({ "history": [], "k": 2 }));
    assert_eq!((popular.items(), &popular.ok()["popular"]), ("c a".into(), &json!(true)));
}

#[test]
fn a_known_user_may_come_with_a_cart() {
    let (_server, mut client) = start(Shop::new().server());
    let with_cart = client.get("/v1/recommend?user=ann&history=e&history=zz");
    assert_eq!(with_cart.items(), client.get("/v1/recommend?history=a&history=e").items());
    assert_eq!(with_cart.ok()["unknown_items"], json!(["zz"]));
    assert_eq!(client.post("/v1/recommend", json!({ "user": "ann", "history": [] })).items(), "e d c b");
    assert_eq!(
        client.get("/v1/explain?user=ann&history=e&item=b").ok()["history"].as_array().unwrap().len(),
        2
    );
    client.get("/v1/recommend?user=zz&history=e").fails(404, "unknown_user", "zz");
}

#[test]
fn an_explanation_names_the_unknown_ids_of_a_history() {
    let (_server, mut client) = start(Shop::new().server());
    let mut known = client.get("/v1/explain?history=b&item=a").ok();
    assert_eq!(known["unknown_items"], json!([]));
    known["unknown_items"] = json!(["zz"]);
    assert_eq!(client.get("/v1/explain?history=b&history=zz&item=a").ok(), known);
    client.get("/v1/explain?history=zz&item=a").fails(422, "unsupported", "zz");
}

#[test]
fn similar_items_and_users_histories_and_search() {
    let (_server, mut client) = start(Shop::new().server());
    assert_eq!(client.get("/v1/similar?item=e&deny=c").items(), "d b a");
    assert_eq!(client.get("/v1/similar?item=b&by=basket").items(), "c");
    let nearest = &client.get("/v1/similar?user=ann&k=1").ok()["users"][0];
    assert!(nearest["user"] == "7" && (nearest["score"].as_f64().unwrap() - 0.5f64.sqrt()).abs() < 1e-6);
    let history = client.get("/v1/history?user=7&k=2");
    assert_eq!((history.items(), &history.ok()["total"]), ("c d".into(), &json!(3)));
    assert_eq!(client.get("/v1/items?q=CUP").items(), "c e");
    assert_eq!(client.get("/v1/items?q=cup+egg").items(), "e");
    assert_eq!(client.get("/v1/items?q=e").items(), "e b");
}

#[test]
fn a_request_cannot_widen_the_filters_of_the_server() {
    let shop = Shop::new();
    let server = (shop.server().allow(shop.write("allow.txt", "b\nc\nd\n"), None))
        .deny(shop.write("deny.txt", "b\n"), None)
        .catalogue(shop.write("stock.csv", "sku,stock\nb,1\nc,2\nd,0\ne,5\n"), ItemOptions::default())
        .condition("stock>0".parse().unwrap());
    let (_server, mut client) = start(server);
    for url in [
        "/v1/recommend?user=ann",
        "/v1/recommend?history=a&allow=b&allow=c&allow=d&allow=e",
        "/v1/similar?item=a",
    ] {
        assert_eq!(client.get(url).items(), "c", "{url}");
    }
}

#[test]
fn a_list_is_shaped_by_the_request_and_by_the_server() {
    let shop = Shop::new();
    let (_server, mut client) = start(shop.server());
    // Only `c` has two users. The vectors of `e d c b` lie at 11, 14, 18 and 27 degrees.
    for (query, items) in
        [("max_per=color%3D1", "e d b"), ("diversity=1", "e b c d"), ("new_share=1&new_below=2", "e d b c")]
    {
        assert_eq!(client.get(&format!("/v1/recommend?user=ann&{query}")).items(), items, "{query}");
    }
    client.get("/v1/recommend?user=ann&diversity=NaN").fails(400, "invalid_request", "from 0 to 1");
    client.get("/v1/recommend?user=ann&max_per=color").fails(400, "invalid_request", "brand=2");
    client.get("/v1/similar?item=a&max_per=size%3D1").fails(400, "invalid_request", "no column");

    let quota = |text: &str| shop.server().max_per(&text.parse().unwrap());
    let (_server, mut client) = start(quota("color=1").diversity(1.0));
    assert_eq!(client.get("/v1/recommend?user=ann&max_per=color%3D9").items(), "e b d");
    assert_eq!(client.get("/v1/recommend?user=ann&diversity=0").items(), "e d b");
    assert!(quota("size=1").start().unwrap_err().to_string().contains("no column"));
}

#[test]
fn fallbacks_are_marked_and_counted_as_short_lists_are() {
    let shop = Shop::new();
    let (_server, mut client) = start(shop.server().fallback(Fallback::Popular));
    client.has_metric(r#"gnn_fallbacks_total{cause="unknown_user"} 0"#);
    let unknown = client.get("/v1/recommend?user=zz&k=2");
    assert_eq!(
        (unknown.items(), &unknown.ok()["popular"], &unknown.ok()["fallback"]),
        ("c a".into(), &json!(true), &json!(true))
    );
    let with_cart = client.get("/v1/recommend?user=zz&history=e&k=2").ok();
    assert_eq!((&with_cart["popular"], &with_cart["fallback"]), (&json!(false), &json!(true)));
    client.get("/v1/recommend?user=zz&fallback=error").fails(404, "unknown_user", "zz");
    client.get("/v1/recommend?user=zz&fallback=best").fails(400, "invalid_request", "`popular`");
    client.get("/v1/recommend?history=&k=2").ok();
    assert!(client.get("/v1/recommend?user=ann&k=5").ok().get("fallback").is_none());
    for line in [
        r#"gnn_fallbacks_total{cause="unknown_user"} 2"#,
        r#"gnn_fallbacks_total{cause="no_history"} 1"#,
        r#"gnn_lists_total{route="/v1/recommend"} 4"#,
        r#"gnn_short_lists_total{route="/v1/recommend"} 1"#,
    ] {
        client.has_metric(line);
    }
}

#[test]
fn the_metrics_have_the_age_of_the_rows_and_of_the_files() {
    const DAY: u64 = 86_400;
    let (shop, now) = (Shop::new(), SystemTime::now());
    let days_ago = |days: u64| now - Duration::from_secs(days * DAY);
    let times = [9, 9, 8, 8, 7, 7]
        .map(|days| days_ago(days).duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() as i64);
    let plain = model(1.0);
    let rows = plain.interactions().clone().with_times(times.into()).unwrap();
    let timed = Model::new("mf", plain.users().clone(), plain.items().clone(), rows, plain.scorer().clone());
    timed.unwrap().save(shop.path("shop.gnn")).unwrap();
    let deny = shop.write("deny.txt", "b\n");
    File::options().write(true).open(&deny).unwrap().set_modified(days_ago(2)).unwrap();

    let (_server, mut client) = start(shop.server().deny(deny, None));
    let page = client.get("/metrics").body;
    let age = |of: &str| {
        let line =
            page.lines().find_map(|line| line.strip_prefix(&format!("gnn_data_age_seconds{{of=\"{of}\"}} ")));
        line.map(|seconds| seconds.parse::<u64>().unwrap() / DAY)
    };
    assert_eq!(["interactions", "model", "deny", "items"].map(age), [Some(7), Some(0), Some(2), None]);
}

#[test]
fn an_audience_the_attributes_and_a_history_in_pages() {
    let (_server, mut client) = start(Shop::new().server().condition("color=red".parse().unwrap()));
    let audience = client.get("/v1/audience?item=e&deny=zz").ok();
    assert_eq!((&audience["users"][0]["user"], &audience["unknown_users"]), (&json!("ann"), &json!(["zz"])));
    assert_eq!(audience["users"].as_array().unwrap().len(), 2);
    client.get("/v1/audience?item=zz").fails(404, "unknown_item", "zz");
    let colours = &client.get("/v1/attributes?k=1").ok()["attributes"][1];
    assert_eq!(colours, &json!({ "name": "color", "values": [{ "value": "red", "items": 2 }], "total": 2 }));
    assert_eq!(client.get("/v1/history?user=7&from=3").items(), "e");
}

#[test]
fn approximate_search_needs_an_index_which_the_server_can_build() {
    let shop = Shop::new();
    let (_server, mut client) = start(shop.server());
    client.get("/v1/recommend?user=ann&approximate").fails(422, "unsupported", "`approximate`");
    let (_server, mut client) = start(shop.server().approximate(Seed::new(1)));
    assert_eq!(client.get("/v1/recommend?user=ann&k=2").items(), "e d");
    assert_eq!(client.get("/v1/model").ok()["index_recall"], 1.0);
}

/// The catalogue is large enough for the 8-bit screen, which a model that is asked once does not use.
#[test]
fn questions_that_share_a_pass_get_the_bits_that_each_would_get_alone() {
    let (users, items, width, shop) = (24, 3000, 16, Shop::new());
    let table = |rows: usize| {
        Table::new(Vec::from_iter((0..rows * width).map(|at| ((at * at % 9973) as f32).sin())), rows, width)
            .unwrap()
    };
    let names = |count: usize| ids((0..count).map(|at| at.to_string()));
    let seen = Pattern::from_pairs((users, items), (0..items as u32).map(|item| (item % users as u32, item)))
        .unwrap();
    let scorer = DotProduct::new(table(users), table(items), vec![0.25; items]).unwrap();
    let model = Model::new("mf", names(users), names(items), Interactions::new(seen), scorer).unwrap();
    model.save(shop.path("shop.gnn")).unwrap();
    let server = shop.server().threads(1).start().unwrap();

    let mut clients = Vec::from_iter((0..=users).map(|_| Client::new(server.address())));
    for (user, client) in clients.iter_mut().enumerate().rev() {
        client.write(&format!("GET /v1/recommend?user={user}&k={} HTTP/1.1\r\n\r\n", 5 + user % 2));
    }
    clients[users].reply().fails(404, "unknown_user", "24");
    for (user, client) in clients[..users].iter_mut().enumerate() {
        let alone = Model::load(shop.path("shop.gnn")).unwrap().recommend(
            &[User(user as u32)],
            5 + user % 2,
            &Filter::new(),
        );
        let expected =
            Vec::from_iter(alone.unwrap()[0].iter().map(|(item, score)| (json!(item.0.to_string()), *score)));
        let list = client.reply().ok();
        let row = |row: &serde_json::Value| (row["item"].clone(), row["score"].as_f64().unwrap() as f32);
        assert_eq!(Vec::from_iter(list["items"].as_array().unwrap().iter().map(row)), expected);
    }
}
