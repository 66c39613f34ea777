use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gnn_data::ItemOptions;
use serde_json::json;

use crate::client::{Client, eventually};
use crate::shop::{Shop, model, start};

const ANN: &str = "/v1/recommend?user=ann";
const LISTS: [&str; 2] = ["e d c b", "b c d e"];

/// The bytes of the models that give those lists.
fn versions(shop: &Shop) -> [Vec<u8>; 2] {
    [1.0, -1.0].map(|sign| {
        model(sign).save(shop.path("version.gnn")).unwrap();
        fs::read(shop.path("version.gnn")).unwrap()
    })
}

#[test]
fn no_request_fails_while_the_model_is_renamed_over_and_overwritten() {
    let (shop, is_done) = (Shop::new(), Arc::new(AtomicBool::new(false)));
    let (server, mut client) = start(shop.server());
    let load = [(); 2].map(|()| {
        let (mut client, is_done) = (Client::new(server.address()), is_done.clone());
        std::thread::spawn(move || {
            while !is_done.load(Ordering::Relaxed) {
                assert!(LISTS.contains(&&*client.get(ANN).items()));
            }
        })
    });
    let versions = versions(&shop);
    for turn in 1..=6 {
        let bytes = &versions[turn % 2];
        if turn % 3 == 0 {
            fs::rename(shop.write("next.gnn", bytes), shop.path("shop.gnn")).unwrap();
        } else {
            let mut file = fs::File::create(shop.path("shop.gnn")).unwrap();
            file.write_all(&bytes[..bytes.len() / 2]).unwrap();
            std::thread::sleep(Duration::from_millis(150));
            file.write_all(&bytes[bytes.len() / 2..]).unwrap();
        }
        eventually(|| client.get(ANN).items() == LISTS[turn % 2]);
    }
    is_done.store(true, Ordering::Relaxed);
    load.into_iter().for_each(|thread| thread.join().unwrap());
    client.has_metric(r#"gnn_reloads_total{file="model",result="ok"} 6"#);
    client.has_metric(r#"gnn_reloads_total{file="model",result="refused"} 0"#);
}

#[test]
fn a_corrupt_or_missing_model_is_reported_and_the_old_one_stays() {
    let (shop, told) = (Shop::new(), Arc::new(Mutex::new(Vec::new())));
    let (listener, [_, reversed]) = (told.clone(), versions(&shop));
    let (_server, mut client) =
        start(shop.server().observer(move |event| listener.lock().unwrap().push(event.to_string())));
    let mut flipped = reversed.clone();
    flipped[reversed.len() - 10] ^= 1;
    for (bytes, words) in
        [(Some(&flipped[..]), "checksum"), (Some(&reversed[..99]), "truncated"), (None, "os error 2")]
    {
        match bytes {
            Some(bytes) => drop(shop.write("shop.gnn", bytes)),
            None => fs::remove_file(shop.path("shop.gnn")).unwrap(),
        }
        eventually(|| client.get("/healthz").ok()["stale"][0]["reason"].to_string().contains(words));
        assert_eq!(client.get("/healthz").ok()["status"], "stale");
        assert_eq!(client.get(ANN).items(), LISTS[0]);
        client.has_metric(r#"gnn_stale{file="model"} 1"#);
    }
    assert!(
        told.lock().unwrap().iter().any(|line| line.contains("still serving") && line.contains("checksum"))
    );
    shop.write("shop.gnn", reversed);
    eventually(|| client.get(ANN).items() == LISTS[1]);
    assert_eq!(
        client.get("/healthz").ok(),
        json!({ "status": "ok", "generation": 2, "stale": [], "needs_token": false })
    );
    client.has_metric(r#"gnn_stale{file="model"} 0"#);
}

#[test]
fn each_file_is_reloaded_or_kept_apart_from_the_others() {
    let shop = Shop::new();
    let stock = shop.write("stock.csv", "sku,stock,title\nb,1,New mug\nc,1,\nd,0,\n");
    let server =
        shop.server().catalogue(stock, ItemOptions::default()).deny(shop.write("deny.txt", "a\n"), None);
    let (_server, mut client) = start(server.condition("stock>0".parse().unwrap()));
    let plenty = format!("{ANN}&where=stock%3E1");
    assert_eq!([client.get(ANN).items(), client.get(&plenty).items()], ["c b", ""]);

    shop.write("stock.csv", "sku,stock\nb,1\nc,0\nd,2\ne,1\n");
    eventually(|| client.get(ANN).items() == "e d b");
    assert_eq!(client.get(&plenty).items(), "d");
    assert_eq!(client.get(ANN).ok()["items"][2]["title"], "Blue mug");

    shop.write("stock.csv", "sku,price\nb,1\n");
    eventually(|| client.get("/healthz").ok()["stale"][0]["reason"].to_string().contains("no column"));
    model(-1.0).save(shop.path("shop.gnn")).unwrap();
    shop.write("deny.txt", "d\n");
    eventually(|| client.get(ANN).items() == "b e");
    assert_eq!(client.get("/healthz").ok()["stale"][0]["file"], "items");
}

#[test]
fn a_file_that_reads_well_but_is_clearly_a_mistake_is_refused() {
    let shop = Shop::new();
    let stock = shop.write("stock.csv", "sku,stock,color\nb,1,red\nc,1,blue\nd,1,red\ne,0,red\n");
    let server =
        shop.server().catalogue(stock, ItemOptions::default()).deny(shop.write("deny.txt", "d\n"), None);
    let conditions = ["stock>0", "color=red"].map(|condition| condition.parse().unwrap());
    let (_server, mut client) = start(conditions.into_iter().fold(server, gnn_serve::Server::condition));
    for (file, contents, words) in [
        // The model's own table has colours too.
        ("stock.csv", "sku,stock\nb,1\nc,1\n", "no column"),
        ("stock.csv", "sku,stock,color\nx,1,red\n", "none of its ids"),
        ("stock.csv", "sku,stock,color\nb,#REF!,red\n", "no clear number"),
        ("deny.txt", "<html>Bad Gateway</html>\n", "Gateway"),
    ] {
        shop.write(file, contents);
        eventually(|| client.get("/healthz").ok()["stale"].to_string().contains(words));
        assert_eq!(client.get(ANN).items(), "b");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_renamed_into_place_need_not_settle() {
    let shop = Shop::new();
    let server = shop.server().deny(shop.write("deny.txt", "a\n"), None);
    let (_server, mut client) = start(server.settle(Duration::from_secs(3600)));
    fs::rename(shop.write("next.txt", "e\n"), shop.path("deny.txt")).unwrap();
    eventually(|| client.get(ANN).items() == "d c b");
}

/// Any whole number of lines is a valid table.
#[cfg(target_os = "linux")]
#[test]
fn an_items_file_is_not_read_while_its_writer_pauses() {
    let shop = Shop::new();
    let server = shop.server().catalogue(shop.write("stock.csv", "sku,stock\nb,1\n"), ItemOptions::default());
    let (_server, mut client) = start(server.condition("stock>0".parse().unwrap()));
    for (generation, is_new) in [(1, false), (2, true)] {
        if is_new {
            fs::remove_file(shop.path("stock.csv")).unwrap();
        }
        let mut file = fs::File::create(shop.path("stock.csv")).unwrap();
        file.write_all(b"sku,stock\nc,1\n").unwrap();
        std::thread::sleep(Duration::from_millis(700));
        assert_eq!(client.get("/healthz").ok()["generation"], generation);
        file.write_all(b"d,1\n").unwrap();
        drop(file);
        eventually(|| client.get("/healthz").ok()["generation"] == generation + 1);
        assert_eq!(client.get(ANN).items(), "d c");
    }
}

#[test]
fn a_file_of_text_has_to_settle_and_a_model_does_not() {
    let shop = Shop::new();
    let server = shop.server().deny(shop.write("deny.txt", "a\n"), None);
    let (_server, mut client) = start(server.settle(Duration::from_secs(3600)));
    shop.write("deny.txt", "b\n");
    for (sign, list) in [(-1.0, LISTS[1]), (1.0, LISTS[0])] {
        model(sign).save(shop.path("shop.gnn")).unwrap();
        eventually(|| client.get(ANN).items() == list);
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_is_pointed_elsewhere_is_followed() {
    let shop = Shop::new();
    let point = |name: &str, bytes: &[u8]| {
        std::os::unix::fs::symlink(shop.write(name, bytes), shop.path("link")).unwrap();
        fs::rename(shop.path("link"), shop.path("shop.gnn")).unwrap();
    };
    let [first, second] = versions(&shop);
    point("first.gnn", &first);
    let (_server, mut client) = start(shop.server());
    point("second.gnn", &second);
    eventually(|| client.get(ANN).items() == LISTS[1]);
}
