//! `gnn serve` beside the commands that it answers for. gnn-serve tests the protocol, the limits and reloading.

#[allow(dead_code)]
#[path = "suite/folder.rs"]
mod folder;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use folder::Folder;
use gnn_data::{ItemOptions, ItemTable, Source};
use gnn_recommend::{ListOptions, Model, Query, Request};
use serde_json::{Value, json};

struct Served {
    child: Child,
    address: String,
}

impl Served {
    fn new(folder: &Folder, flags: &str) -> Self {
        Self::by(folder.command(&format!("serve {flags} --port 0 --quiet")).env_remove("GNN_TOKEN"))
    }

    fn by(command: &mut Command) -> Self {
        let mut served =
            Self { child: command.stdout(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let mut line = String::new();
        BufReader::new(served.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        served.address = line.trim().strip_prefix("http://").unwrap().into();
        assert!(served.address.starts_with("127.0.0.1:"));
        served
    }

    fn get_with(&self, url: &str, headers: &str) -> (u16, Value) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("GET {url} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        (
            reply[9..12].parse().unwrap(),
            serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap(),
        )
    }

    /// Checks that the server gives what the command does, or that both refuse.
    #[track_caller]
    fn agrees(&self, folder: &Folder, url: &str, call: &str) -> bool {
        let (output, (status, answer)) =
            (folder.command(&format!("{call} --json")).output().unwrap(), self.get_with(url, ""));
        assert_eq!(status, if output.status.success() { 200 } else { 422 }, "{call}: {answer}");
        let Ok(printed) = serde_json::from_slice::<Value>(&output.stdout) else { return false };
        let rows = |rows: &Value, keys: [&str; 2]| {
            let row =
                |row: &Value| json!([keys.iter().find_map(|key| row.get(key)), row["score"], row["title"]]);
            Vec::from_iter(rows.as_array().unwrap().iter().map(row))
        };
        if printed.get("rows").is_some() {
            let found = rows(answer.get("items").unwrap_or(&answer["users"]), ["item", "user"]);
            assert!(
                !found.is_empty() && found == rows(&printed["rows"], ["similar", "item"]),
                "{call}: {answer}\n{printed}"
            );
        } else {
            assert_eq!(answer, printed, "{call}");
        }
        true
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn with_stored(model: &str) -> Folder {
    let (folder, fixtures) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    std::fs::copy(fixtures.join(format!("{model}.gnn")), folder.path("m.gnn")).unwrap();
    folder
}

/// Between them they have every kind of score, an index, orders and repeats.
#[test]
fn every_kind_of_model_answers_as_the_commands_do() {
    for (model, user, item, other) in [
        ("blend", "ann", "cup", "pen"),
        ("shop", "u0", "i5", "i0"),
        ("disenhan", "u0", "i7", "i0"),
        ("ratings", "u0", "i0", "i3"),
    ] {
        let folder = with_stored(model);
        let served = Served::new(&folder, "m.gnn --threads 1");
        let answers = |command: &str, query: &str| {
            let flags = format!(
                "--{}",
                query.replace('&', " --").replace('=', " ").replace('_', "-").replace("--k", "-k")
            );
            served.agrees(&folder, &format!("/v1/{command}?{query}"), &format!("{command} m.gnn {flags}"))
        };
        assert!(answers("recommend", &format!("user={user}")));
        assert!(answers("recommend", &format!("user={user}&k=3&include_seen")));
        assert!(answers("similar", &format!("item={item}")) && answers("similar", &format!("user={user}")));
        assert!(answers("similar", &format!("item={other}&by=basket")));
        assert!(model != "shop" || answers("recommend", &format!("user={user}&approximate")));
        // These queue up, and so share passes.
        let urls = [
            format!("user={user}"),
            format!("history={item}"),
            format!("history={other}&history={item}"),
            "history=".into(),
        ];
        let ask = |at: usize| served.get_with(&format!("/v1/recommend?{}", urls[at % urls.len()]), "");
        let together = std::thread::scope(|scope| {
            let asking: [_; 32] = std::array::from_fn(|at| scope.spawn(move || ask(at)));
            asking.map(|thread| thread.join().unwrap())
        });
        assert_eq!(together, std::array::from_fn::<_, 32, _>(ask), "{model}");
        let facts = served.get_with("/v1/model", "").1;
        assert_eq!([&facts["takes_histories"], &facts["explains"]], [model != "ratings"; 2]);
        for (command, query) in [
            ("recommend", format!("history={other}")),
            ("recommend", "history=unheard".into()),
            ("explain", format!("user={user}&item={item}")),
            ("explain", format!("history={other}&item={item}&k=1")),
            ("explain", format!("history={other}&history=unheard&item={item}")),
        ] {
            assert_eq!(answers(command, &query), model != "ratings", "{model}: {query}");
        }
    }
}

#[test]
fn filters_are_those_of_recommend_whether_flags_or_parameters() {
    let folder = with_stored("shop");
    folder.write("stock.csv", "sku,title,stock;i1,One,1;i2,Two,0;i3,Three,4;i4,Four,2;i5,Five,9;i6,Six,7");
    folder.write("allow.txt", "i0;i1;i2;i3;i4");
    folder.write("deny.txt", "i3");
    let flags = "m.gnn --items stock.csv --where stock>0 --allow allow.txt --deny deny.txt";
    let call = format!("recommend {flags} --user u1");
    assert_eq!(folder.column(&call, 2).len(), 2);
    assert!(Served::new(&folder, flags).agrees(&folder, "/v1/recommend?user=u1", &call));
    let url = "/v1/recommend?user=u1&where=stock%3E0&deny=i3&allow=i0&allow=i1&allow=i2&allow=i3&allow=i4";
    assert!(Served::new(&folder, "m.gnn --items stock.csv").agrees(&folder, url, &call));
}

#[test]
fn the_library_the_command_and_the_server_give_the_same_lists() {
    let folder = with_stored("shop");
    folder.write("stock.csv", "sku,stock;i0,3;i1,1;i2,0;i3,4;i4,2;i5,9;i6,7");
    let stock = ItemTable::read(&Source::path(folder.path("stock.csv")), &ItemOptions::default()).unwrap();
    let model = Model::load(folder.path("m.gnn")).unwrap().with_fresh_items(stock).unwrap();
    let served = Served::new(&folder, "m.gnn --items stock.csv");
    let basket = Request::new(Query::BoughtTogether(vec!["i0".into()]), ListOptions::default());
    for (request, call, url) in [
        (Request::users(["u0"]), "recommend m.gnn --user u0", "recommend?user=u0"),
        (
            Request::users(["u1"]).k(3).matching("stock>1").include_seen(false),
            "recommend m.gnn --user u1 -k 3 --where stock>1 --no-repeat",
            "recommend?user=u1&k=3&where=stock%3E1&include_seen=false",
        ),
        (
            Request::history(["i5", "unheard"]).approximate(true),
            "recommend m.gnn --history i5 unheard --approximate",
            "recommend?history=i5&history=unheard&approximate",
        ),
        (basket, "similar m.gnn --item i0 --by basket", "similar?item=i0&by=basket"),
    ] {
        let url = format!("/v1/{url}");
        assert!(served.agrees(&folder, &url, &format!("{call} --items stock.csv")));
        let answer = served.get_with(&url, "").1;
        let rows = answer["items"].as_array().unwrap().iter();
        let rows = rows.map(|row| (row["item"].as_str().unwrap(), row["score"].as_f64().unwrap() as f32));
        assert_eq!(model.query(&request).unwrap().lists[0].items, Vec::from_iter(rows), "{call}");
    }
}

#[test]
fn the_token_comes_from_a_flag_a_file_or_the_environment() {
    let folder = with_stored("shop");
    folder.write("token", "filed;");
    for (flags, token) in [("--token given", "given"), ("--token-file token", "filed"), ("", "inherited")] {
        let served = Served::by(
            folder.command(&format!("serve m.gnn --port 0 -q {flags}")).env("GNN_TOKEN", "inherited"),
        );
        for tried in ["given", "filed", "inherited"] {
            let (status, _) = served.get_with("/v1/model", &format!("Authorization: Bearer {tried}\r\n"));
            assert_eq!(status, if tried == token { 200 } else { 401 });
        }
    }
}

#[test]
fn what_cannot_be_served_is_refused_at_the_start() {
    let folder = with_stored("blend");
    folder.write("empty", "");
    folder.refuses("serve none.gnn --port 0", 1, &["none.gnn"]);
    folder.refuses("serve m.gnn --port 0 --token-file empty", 2, &["token"]);
    folder.refuses("serve m.gnn --port 0 --host 0.0.0.0", 2, &["GNN_TOKEN", "--open"]);
    folder.refuses("serve none.gnn --port 0 --host 0.0.0.0 --open", 1, &["none.gnn"]);
    folder.refuses("serve m.gnn --port 0 --where stock>0", 1, &["--items"]);
    folder.refuses("serve m.gnn --port 0 --approximate", 1, &["vectors alone"]);
    let served = Served::new(&folder, "m.gnn");
    folder.refuses(
        &format!("serve m.gnn --port {}", &served.address["127.0.0.1:".len()..]),
        1,
        &["cannot listen", "--port"],
    );
}

#[cfg(unix)]
#[test]
fn either_signal_stops_it_with_status_0() {
    let folder = with_stored("shop");
    for signal in ["INT", "TERM"] {
        let mut served = Served::new(&folder, "m.gnn");
        let kill = format!("kill -{signal} {}", served.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(served.child.wait().unwrap().code(), Some(0));
    }
}
