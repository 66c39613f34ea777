//! `gnn datasets`, `@name`, and files after a flag of several values. Every call has a mirror on the loopback address.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

struct Place {
    folder: TempDir,
    mirror: String,
}

impl Place {
    /// The mirror answers for MUTAG's edges with other bytes of the right size, and has nothing else.
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mirror = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let (status, size) = match head[0].starts_with("GET /MUTAG/MUTAG_A.txt ") {
                    true => ("200 OK", 76_940),
                    false => ("404 Not Found", 0),
                };
                write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {size}\r\n\r\n{}", "x".repeat(size))
                    .ok();
            }
        });
        Self { folder: tempfile::tempdir().unwrap(), mirror }
    }

    /// Standard output if the status is 0, and otherwise standard error.
    #[track_caller]
    fn run(&self, call: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnn"));
        command.current_dir(self.folder.path()).args(call.split(' ')).args(["--backend", "flex"]);
        let output = command.env("GNN_DATA", "data").env("GNN_DATA_MIRROR", &self.mirror).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "gnn {call}: {stderr}");
        if status == 0 { stdout } else { stderr }
    }

    #[track_caller]
    fn says(&self, call: &str, status: i32, words: &[&str]) {
        let text = self.run(call, status);
        assert!(words.iter().all(|word| text.contains(word)), "gnn {call}: {text}");
    }

    fn json(&self, call: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{call} --json"), 0)).unwrap()
    }
}

#[test]
fn the_list_gives_terms_and_credit() {
    let place = Place::new();
    place.says("datasets list", 0, &["gowalla", "not fetched", "get by hand", "non-commercial"]);
    place.says("datasets list blogcatalog", 0, &["Tang and Liu", "group-edges.csv", "not stated"]);
    let list = place.json("datasets list ml-100k");
    assert!(list["folder"] == "data" && list["datasets"][0]["downloadable"] == false, "{list}");
}

#[test]
fn a_failed_fetch_names_the_cause_and_keeps_nothing() {
    let place = Place::new();
    place.says("datasets fetch MUTAG", 1, &[&place.mirror, "checksum"]);
    assert_eq!(fs::read_dir(place.folder.path().join("data/MUTAG")).unwrap().count(), 0);
    place.says("datasets fetch --all", 1, &["ml-100k has to be got by hand", "/gowalla/train.txt", "404"]);
    place.says(
        &format!("datasets fetch MUTAG --mirror {}/other", place.mirror),
        1,
        &["/other/MUTAG/", "404"],
    );
    place.says("datasets fetch ml-100k", 1, &["grouplens.org"]);
    place.says("datasets fetch gowala", 2, &["\"gowala\"", "gowalla"]);
    place.says("datasets fetch MUTAG --mirror here", 2, &["mirror"]);
}

#[test]
fn a_proxy_is_never_bypassed() {
    let (place, proxy) = (Place::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = proxy.local_addr().unwrap();
    let version = std::thread::spawn(move || {
        let mut version = [0];
        proxy.accept().unwrap().0.read_exact(&mut version).unwrap();
        version[0]
    });
    let fails_with = |proxy: String| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gnn"));
        // This is the same mirror, under an address that is not exempt.
        let mirror = place.mirror.replace("127.0.0.1", "0.0.0.0");
        command
            .args(["datasets", "fetch", "MUTAG", "--mirror", &mirror])
            .env("GNN_DATA", place.folder.path());
        let output = command.env("ALL_PROXY", proxy).env_remove("NO_PROXY").env_remove("no_proxy").output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert!(fails_with(format!("sock5://{address}")).contains("ALL_PROXY is not"));
    let message = fails_with(format!("socks5://name:secret@{address}"));
    assert!(message.contains(&format!("through the proxy {address}")), "{message}");
    assert!(!message.contains("secret"), "{message}");
    assert_eq!(version.join().unwrap(), 5);
}

#[test]
fn a_name_is_looked_for_in_the_data_folder() {
    let place = Place::new();
    // A made-up graph, with empty lines up to the real file's size.
    let size = place.json("datasets list cora-linqs")["datasets"][0]["files"][0]["bytes"].as_u64().unwrap();
    fs::create_dir_all(place.folder.path().join("other/cora-linqs")).unwrap();
    let edges = format!("1 2\n2 3\n{}", "\n".repeat(size as usize - 8));
    fs::write(place.folder.path().join("other/cora-linqs/cora.cites"), edges).unwrap();

    place.says("info @cora-linqs --data-dir other", 1, &["other/cora-linqs/cora.cites", "checksum"]);
    assert_eq!(place.json("datasets list cora-linqs --data-dir other")["datasets"][0]["state"], "incomplete");
    place.says("info @cora-linqs", 1, &["gnn datasets fetch cora-linqs"]);
    place.says("classify-graphs @MUTAG", 1, &["gnn datasets fetch MUTAG"]);
}

#[test]
fn a_flag_of_several_values_leaves_the_files() {
    let place = Place::new();
    fs::write(place.folder.path().join("a.csv"), "1,x\n1,y\n-2,x\n3,z\n").unwrap();
    fs::write(place.folder.path().join("b.csv"), "-2,y\n3,x\n").unwrap();
    place.run("train a.csv --model popular --out m.gnn", 0);
    for (late, early) in [
        ("recommend --user 1 -2 m.gnn -k 1", "recommend m.gnn --user 1 -2 -k 1"),
        ("evaluate -k 1 2 m.gnn b.csv", "evaluate m.gnn b.csv -k 1 2"),
        ("evaluate m.gnn -k 1 b.csv", "evaluate m.gnn b.csv -k 1"),
        ("rank --from 0 @karate", "rank @karate --from 0"),
    ] {
        assert_eq!(place.run(late, 0), place.run(early, 0));
    }
    place.says("recommend --user 1 n.gnn", 2, &["<MODEL>", "--user takes every value", "n.gnn"]);
}
