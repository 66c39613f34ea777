use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use gnn_serve::{Error, Limits, Running};
use serde_json::json;

use crate::client::{Client, eventually};
use crate::shop::{Shop, start};

const POST: &str = "POST /v1/recommend HTTP/1.1\r\nContent-Type: application/json\r\n";

#[test]
fn a_wrong_question_is_told_why_and_keeps_its_connection() {
    let (_server, mut client) = start(Shop::new().server().limits(Limits::default().k(3).history(2)));
    for (url, words) in [
        ("recommend", "either `user` or `history`"),
        ("recommend?user=ann&user=7", "twice"),
        ("recommend?usr=ann", "no parameter \"usr\""),
        ("recommend?user=ann&k=0", "above 0"),
        ("recommend?user=ann&k=-1", "above 0"),
        ("recommend?user=ann&k=99999999999999999999999", "whole number"),
        ("recommend?user=ann&k=4", "at most 3"),
        ("recommend?history=a&history=b&history=c", "at most 2"),
        ("recommend?user=ann&include_seen=maybe", "true or false"),
        ("recommend?user=ann&where=color", "not a condition"),
        ("recommend?user=ann&where=size%3D1", "no column"),
        ("similar?user=ann&deny=a", "go with `item`"),
        ("similar?item=a&by=magic", "basket"),
        ("explain?user=ann", "`item`"),
    ] {
        client.get(&format!("/v1/{url}")).fails(400, "invalid_request", words);
    }
    for body in [
        "",
        "{",
        "[]",
        r#"{"user": ["ann"]}"#,
        r#"{"history": [{}]}"#,
        r#"{"user": "ann", "k": 1.5}"#,
        &"[".repeat(9999),
    ] {
        client.post("/v1/recommend", body).fails(400, "invalid_request", "");
    }
    client.post("/v1/recommend", json!({ "user": "ann", "where": vec!["color=red"; 17] })).fails(
        400,
        "invalid_request",
        "16",
    );
    client.get("/v1/explain?user=ann&item=zz").fails(404, "unknown_item", "zz");
    client.get("/v2/anything").fails(404, "not_found", "/v2/anything");
    client.get(&format!("/v1/recommend?user={}", "x".repeat(9000))).fails(414, "url_too_long", "POST");
    client.send("POST", "/v1/recommend", "Content-Type: text/plain\r\n", "").fails(
        415,
        "not_json",
        "Content-Type",
    );
    let reply = client.send("DELETE", "/v1/recommend", "", "");
    reply.fails(405, "method_not_allowed", "DELETE");
    assert!(reply.head.contains("allow: get,head,post"), "{reply:?}");
    assert_eq!(client.get("/v1/recommend?user=ann").items(), "e d c");
}

#[test]
fn malformed_and_oversized_requests_get_json_too() {
    let (server, mut client) = start(Shop::new().server().limits(Limits::default().body_bytes(100)));
    let (chunked, large) = (format!("{POST}Transfer-Encoding: chunked\r\n\r\n"), "x".repeat(300_000));
    for (request, status, code) in [
        ("\u{16}\u{3}\u{1} nonsense\r\n\r\n".into(), 400, "invalid_request"),
        ("GET / HTTP/1.1\r\nContent-Length: many\r\n\r\n".into(), 400, "invalid_request"),
        (format!("{chunked}zz\r\n"), 400, "invalid_request"),
        (format!("GET / HTTP/1.1\r\nCookie: {large}\r\n\r\n"), 431, "headers_too_large"),
        (format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(200)), 431, "headers_too_large"),
        (format!("{POST}Content-Length: 99999999999\r\n\r\n"), 413, "body_too_large"),
        (format!("{POST}Content-Length: 300000\r\n\r\n{large}"), 413, "body_too_large"),
        (format!("{chunked}{}", format!("3c\r\n{}\r\n", &large[..60]).repeat(2)), 413, "body_too_large"),
    ] {
        let mut other = Client::new(server.address());
        other.get("/healthz").ok();
        other.raw(&request).fails(status, code, "");
        assert!(other.is_closed());
    }
    assert_eq!(client.post("/v1/recommend", format!("{:100}", r#"{"user": "ann"}"#)).items(), "e d c b");
    client.has_metric(r#"gnn_requests_total{route="other",status="431"} 2"#);
}

#[test]
fn requests_may_follow_each_other_unanswered() {
    let (_server, mut client) = start(Shop::new().server());
    client.write(
        "GET /v1/recommend?user=ann HTTP/1.1\r\n\r\nGET /v1/recommend?user=7 HTTP/1.1\r\n\r\n?\r\n\r\n",
    );
    assert_eq!([client.reply().items(), client.reply().items()], ["e d c b", "b a"]);
    client.reply().fails(400, "invalid_request", "HTTP");
}

#[test]
fn slow_headers_and_bodies_get_408_but_an_idle_connection_stays() {
    let (server, mut idle) =
        start(Shop::new().server().limits(Limits::default().timeout(Duration::from_secs(2))));
    idle.get("/healthz").ok();
    let [mut head, mut body, mut silent] = [(); 3].map(|()| Client::new(server.address()));
    head.write("GET /healthz HTTP/1.1\r\nHost: loc");
    body.write(&format!("{POST}Content-Length: 20\r\n\r\n{{"));
    head.reply().fails(408, "request_timeout", "headers");
    body.reply().fails(408, "request_timeout", "body");
    assert!(head.is_closed() && body.is_closed() && silent.is_closed());
    idle.get("/healthz").ok();
}

#[test]
fn a_client_that_has_closed_its_half_still_gets_its_answer() {
    let (server, _) = start(Shop::new().server());
    for _ in 0..20 {
        let mut client = Client::new(server.address());
        client.write("GET /v1/recommend?user=ann HTTP/1.1\r\nHost: localhost\r\n\r\n");
        client.end_writing();
        assert_eq!(client.reply().items(), "e d c b");
    }
}

const BODY: &str = r#"{"user": "ann"}"#;

/// A connection whose request is under way, and lacks only [`BODY`].
fn busy(address: SocketAddr) -> Client {
    let mut client = Client::new(address);
    let head = format!("{POST}Expect: 100-continue\r\nContent-Length: {}\r\n\r\n", BODY.len());
    assert_eq!(client.raw(&head).status, 100);
    client
}

fn with_connections(most: usize) -> Running {
    let limits = Limits::default().connections(most).timeout(Duration::from_secs(3600));
    Shop::new().server().limits(limits).start().unwrap()
}

#[test]
fn a_connection_past_the_limit_gets_503_while_all_are_busy() {
    let server = with_connections(1);
    let mut first = busy(server.address());
    Client::new(server.address()).get("/healthz").fails(503, "busy", "connections");
    assert_eq!(first.raw(BODY).items(), "e d c b");
    first.has_metric("gnn_connections 1");
    drop(first);
    eventually(|| Client::new(server.address()).get("/healthz").status == 200);
}

#[test]
fn idle_connections_give_way_and_busy_ones_do_not() {
    let server = with_connections(8);
    let mut oldest = busy(server.address());
    let mut idle = Vec::from_iter((0..100).map(|_| {
        let mut client = Client::new(server.address());
        client.get("/healthz").ok();
        client
    }));
    assert!(idle[0].is_closed());
    idle[99].has_metric("gnn_connections 8");
    assert_eq!(oldest.raw(BODY).items(), "e d c b");
}

#[test]
fn connections_that_send_no_whole_request_give_way() {
    for sent in ["", "GET /healthz HTTP/1.1\r\nHo"] {
        let server = with_connections(4);
        let mut waiting = [(); 4].map(|()| Client::new(server.address()));
        waiting.iter_mut().for_each(|client| client.write(sent));
        let mut busy = [(); 4].map(|()| busy(server.address()));
        waiting.iter_mut().for_each(|client| client.reply().fails(503, "busy", "connections"));
        busy.iter_mut().for_each(|client| assert_eq!(client.raw(BODY).items(), "e d c b"));
    }
}

#[test]
fn an_address_that_others_reach_needs_a_token_or_an_open_server() {
    let shop = Shop::new();
    let on = |address: &str| shop.server().address(address.parse().unwrap());
    for address in ["0.0.0.0:0", "[::]:0", "[::ffff:0.0.0.0]:0"] {
        let server = on(address).allow_host("shop.example");
        assert!(matches!(server.start(), Err(Error::Unguarded { .. })), "{address}");
    }
    let all = || on("0.0.0.0:0");
    for (server, status) in
        [(all().token("t"), 401), (all().open(true), 200), (all().open(true).token("t"), 401)]
    {
        let server = server.start().unwrap();
        let mut client = Client::new(([127, 0, 0, 1], server.address().port()).into());
        assert_eq!(client.get("/v1/history?user=ann").status, status);
    }
}

#[test]
fn a_token_guards_all_that_tells_of_the_data() {
    let shop = Shop::new();
    let (_server, mut client) = start(shop.server().token("s3cret"));
    for url in ["/v1/recommend?user=ann", "/v1/history?user=ann", "/v1/model", "/metrics"] {
        for header in [
            "",
            "Authorization: Bearer s3cre\r\n",
            "Authorization: Bearer s3cret2\r\n",
            "Authorization: Basic s3cret\r\n",
        ] {
            let reply = client.send("GET", url, header, "");
            reply.fails(401, "unauthorized", "");
            assert!(reply.head.contains("www-authenticate: bearer"));
        }
        assert_eq!(client.send("GET", url, "Authorization: bearer s3cret\r\n", "").status, 200);
    }
    shop.write("shop.gnn", "broken");
    eventually(|| client.get("/healthz").ok()["stale"] == json!([{ "file": "model", "reason": null }]));
    assert!(matches!(shop.server().token("").start(), Err(Error::Token)));
}

#[test]
fn on_loopback_only_known_names_are_answered() {
    let (_server, mut client) = start(Shop::new().server().allow_host("shop.example"));
    let mut under = |host: &str| client.raw(&format!("GET /v1/model HTTP/1.1\r\nHost: {host}\r\n\r\n"));
    for host in ["localhost:80", "127.0.0.1:8080", "[::1]:8080", "Shop.Example"] {
        under(host).ok();
    }
    for host in ["other.example", "localhost.other.example:8080", "127.0.0.1.other.example"] {
        under(host).fails(403, "wrong_host", host);
    }
}

#[test]
fn metrics_have_no_series_for_what_a_client_makes_up() {
    let (_server, mut client) = start(Shop::new().server());
    for at in 0..5 {
        client.get(&format!("/made-up-{at}"));
        client.get(&format!("/v1/recommend?user=made-up-{at}"));
    }
    client.has_metric(r#"gnn_requests_total{route="other",status="404"} 5"#);
    client.has_metric(r#"gnn_request_duration_seconds_count{route="/v1/recommend"} 5"#);
    assert!(!client.get("/metrics").body.contains("made-up"));
}

#[test]
fn stopping_finishes_the_request_under_way() {
    let (server, mut idle) = start(Shop::new().server());
    let address = server.address();
    idle.get("/healthz").ok();
    let mut busy = busy(address);
    let stopping = std::thread::spawn(|| server.stop());
    assert!(idle.is_closed());
    assert_eq!(busy.raw(BODY).items(), "e d c b");
    drop((idle, busy));
    stopping.join().unwrap();
    assert!(TcpStream::connect(address).is_err());
}
