//! Exports that fail halfway, and files that only look as if they had.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use gnn_data::{Cell, ItemOptions, TableWriter};
use gnn_serve::Server;

use crate::client::{Client, eventually};
use crate::shop::{Shop, start};

const ANN: &str = "/v1/recommend?user=ann";

#[track_caller]
fn keeps(client: &mut Client, words: &str, list: &str) {
    eventually(|| client.get("/healthz").ok()["stale"][0]["reason"].to_string().contains(words));
    assert_eq!(client.get("/healthz").ok()["status"], "stale");
    assert_eq!(client.get(ANN).items(), list);
}

#[track_caller]
fn takes(client: &mut Client, list: &str) {
    eventually(|| client.get(ANN).items() == list && client.get("/healthz").ok()["status"] == "ok");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

fn cheap(shop: &Shop, name: &str) -> Server {
    shop.server().catalogue(shop.path(name), ItemOptions::default()).condition("price<100".parse().unwrap())
}

#[test]
fn a_list_that_is_emptied_or_cut_in_place_keeps_its_old_ids() {
    for (denies, old, new) in [(true, "c b", "e d b"), (false, "e d", "c")] {
        let shop = Shop::new();
        let path = shop.write("ids.csv", "d\ne\n");
        let server = if denies { shop.server().deny(path, None) } else { shop.server().allow(path, None) };
        let (_server, mut client) = start(server);
        for (contents, words) in [("", "no ids"), ("d", "no line end"), ("item,why\n", "no ids")] {
            shop.write("ids.csv", contents);
            keeps(&mut client, words, old);
        }
        shop.write("ids.csv", "c\n");
        takes(&mut client, new);
    }
}

#[test]
fn a_table_that_is_cut_in_any_format_keeps_its_old_rows() {
    let (shop, cut) = (Shop::new(), "sku,price\nb,5\ne,12");
    shop.write("items", "sku,price\nb,5\ne,1299\nc,7\n");
    let (_server, mut client) = start(cheap(&shop, "items"));
    let utf16 =
        |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let mut writer = TableWriter::to_file(shop.path("d.parquet"), &["sku", "price"]).unwrap();
    writer.row(&[Cell::Text("d"), Cell::Text("1")]).unwrap();
    writer.finish().unwrap();
    let parquet = fs::read(shop.path("d.parquet")).unwrap();
    // No two in a row have the same reason, so each wait is for that file.
    for (bytes, words) in [
        (cut.into(), "no line end"),
        (Vec::new(), "empty"),
        (gzip(cut), "no line end"),
        (gzip(cut)[..20].into(), "cut short"),
        (utf16(cut), "no line end"),
        (b"sku,price\n".into(), "no rows"),
        (parquet[..parquet.len() - 9].into(), "arquet"),
        (b"sku,price,title\nb,5,\"Two\n".into(), "quote"),
    ] {
        shop.write("items", bytes);
        keeps(&mut client, words, "c b");
    }
    for (bytes, list) in
        [(gzip("sku,price\nb,5\n"), "b"), (utf16("sku,price\r\nc,5\r\n"), "c"), (parquet, "d")]
    {
        shop.write("items", bytes);
        takes(&mut client, list);
    }
}

#[test]
fn a_table_whose_column_is_blanked_in_place_keeps_its_old_rows() {
    let (shop, ids) = (Shop::new(), (0..20).map(|at| format!("old-{at}")).chain(["b".to_owned()]));
    let table = |price: &str| {
        format!(
            "sku,price,brand\n{}",
            String::from_iter(ids.clone().map(|id| format!("{id},{price},Acme\n")))
        )
    };
    shop.write("items", table("5"));
    let (_server, mut client) = start(cheap(&shop, "items"));
    shop.write("items", table(""));
    keeps(&mut client, "has lost all values", "b");
}

#[cfg(unix)]
#[test]
fn a_long_list_that_stops_early_at_a_line_end_counts_only_when_renamed() {
    let shop = Shop::new();
    let first =
        |count: usize| format!("d\n{}", String::from_iter((1..count).map(|at| format!("old-{at}\n"))));
    let (_server, mut client) = start(shop.server().deny(shop.write("deny.txt", first(99) + "e\n"), None));
    shop.write("deny.txt", first(21));
    keeps(&mut client, "after 21 of its 100", "c b");
    shop.write("deny.txt", format!("new\n{}", first(30).replace("old-7\n", "")));
    keeps(&mut client, "after 30 of its 100", "c b");
    fs::rename(shop.write("next.txt", first(21)), shop.path("deny.txt")).unwrap();
    takes(&mut client, "e c b");
    // Edits are not cuts.
    shop.write("deny.txt", first(18));
    eventually(|| client.get("/healthz").ok()["generation"] == 3);
    shop.write("deny.txt", "c\n");
    takes(&mut client, "e d b");
}

#[cfg(target_os = "linux")]
#[test]
fn an_empty_or_unterminated_file_counts_when_renamed_but_not_when_created_again() {
    let shop = Shop::new();
    let path = shop.write("deny.txt", "e\n");
    let (_server, mut client) = start(shop.server().deny(&path, None));
    let mut old = "d c b";
    for (contents, words, new) in [("", "no ids", "e d c b"), ("d", "no line end", "e c b")] {
        fs::remove_file(&path).unwrap();
        shop.write("deny.txt", contents);
        keeps(&mut client, words, old);
        // This writer closes its file only after the renaming.
        let open = fs::File::options().append(true).open(shop.write("next.txt", contents)).unwrap();
        fs::rename(shop.path("next.txt"), &path).unwrap();
        drop(open);
        takes(&mut client, new);
        old = new;
    }
    fs::rename(shop.write("next.txt", "b\n"), &path).unwrap();
    takes(&mut client, "e d c");
    shop.write("deny.txt", "");
    keeps(&mut client, "no ids", "e d c");
}

#[cfg(unix)]
#[test]
fn a_link_that_is_pointed_at_an_empty_file_counts() {
    let shop = Shop::new();
    let point = |folder: &str, contents: &str| {
        fs::create_dir(shop.path(folder)).unwrap();
        shop.write(&format!("{folder}/deny.txt"), contents);
        std::os::unix::fs::symlink(folder, shop.path("link")).unwrap();
        fs::rename(shop.path("link"), shop.path("current")).unwrap();
    };
    point("first", "e\n");
    let (_server, mut client) = start(shop.server().deny(shop.path("current/deny.txt"), None));
    point("second", "");
    takes(&mut client, "e d c b");
    point("third", "d\n");
    takes(&mut client, "e c b");
    shop.write("third/deny.txt", "");
    keeps(&mut client, "no ids", "e c b");
}

#[test]
fn at_the_start_a_file_counts_as_it_is_and_may_be_written_again_unchanged() {
    let (shop, rows) = (Shop::new(), "sku,price\nb,5\ne,12");
    shop.write("items.csv", rows);
    let (_server, mut client) = start(cheap(&shop, "items.csv").deny(shop.write("deny.txt", ""), None));
    takes(&mut client, "e b");
    shop.write("items.csv", rows);
    shop.write("deny.txt", "\n");
    eventually(|| client.get("/healthz").ok()["generation"].as_u64() >= Some(3));
    takes(&mut client, "e b");
}

#[test]
fn a_lost_column_is_not_filled_with_the_values_of_the_last_training() {
    let shop = Shop::new();
    shop.write("items.csv", "sku,price,color\nb,5,red\ne,5,green\n");
    let (_server, mut client) = start(cheap(&shop, "items.csv"));
    shop.write("items.csv", "sku,price,colour\nb,5,red\ne,5,green\n");
    keeps(&mut client, "lost the column", "e b");
    assert_eq!(client.get(&format!("{ANN}&where=color%3Dred")).items(), "b");
}

#[test]
fn a_folder_whose_changes_would_be_missed_is_refused() {
    let shop = Shop::new();
    fs::create_dir(shop.path("parts")).unwrap();
    shop.write("parts/0.csv", "d\n");
    let refusal = shop.server().deny(shop.path("parts"), None).start().err().unwrap();
    assert!(refusal.to_string().contains("is a folder"), "{refusal}");
}
