//! Made-up sets, from a server on the loopback address.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::*;
use crate::public::Kind;

// The two examples of FIPS 180-2, appendix B, that fit on a line.
const SHORT: &str = "abc";
const LONG: &str = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
const FILES: &[PublicFile] = &[
    PublicFile::new("short", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
    PublicFile::new("long", 56, "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1")
        .originally("Long.txt"),
];

struct Site {
    address: &'static str,
    requests: Receiver<String>,
    folder: TempDir,
}

impl Site {
    fn new(answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + 'static) -> Self {
        let (listener, (log, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let address = format!("http://{}", listener.local_addr().unwrap()).leak();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let path = head[0].split(' ').nth(1).unwrap();
                log.send(path.to_owned()).ok();
                answer(path, &mut stream).ok();
            }
        });
        Self { address, requests, folder: tempfile::tempdir().unwrap() }
    }

    fn fetcher(&self) -> Fetcher {
        Fetcher::new(DataFolder::new(self.folder.path()))
    }

    fn fetch(&self) -> Result<Vec<&'static str>, Error> {
        let fetched = self.fetcher().fetch(&set(Distribution::Folder(self.address)), |_, _| {})?;
        Ok(fetched.into_iter().map(PublicFile::name).collect())
    }

    /// Every file in the set's folder, temporary ones too, as `name=content`.
    fn stored(&self) -> Vec<String> {
        let describe = |entry: fs::DirEntry| {
            let content = fs::read_to_string(entry.path()).unwrap_or_default();
            format!("{}={content}", entry.file_name().display())
        };
        let entries = fs::read_dir(self.folder.path().join("toy")).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.map(describe));
        files.sort();
        files
    }

    fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn set(supply: Distribution) -> PublicSet {
    let [summary, licence, credit, example] = [""; 4];
    PublicSet { name: "toy", kind: Kind::Graph, summary, licence, credit, example, supply, files: FILES }
}

fn whole() -> [String; 2] {
    [format!("long={LONG}"), format!("short={SHORT}")]
}

fn send(stream: &mut TcpStream, body: impl AsRef<[u8]>) -> io::Result<()> {
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.as_ref().len())?;
    stream.write_all(body.as_ref())
}

fn redirect(stream: &mut TcpStream, path: &str) -> io::Result<()> {
    write!(stream, "HTTP/1.1 302 Found\r\nLocation: {path}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
}

fn honest(path: &str, stream: &mut TcpStream) -> io::Result<()> {
    send(stream, if path.ends_with("short") { SHORT } else { LONG })
}

#[test]
fn only_missing_and_damaged_files_are_fetched() {
    let site = Site::new(honest);
    assert_eq!(site.fetch().unwrap(), ["short", "long"]);
    assert_eq!(site.stored(), whole());
    assert_eq!(site.requests(), ["/short", "/Long.txt"]);
    assert!(site.fetch().unwrap().is_empty() && site.requests().is_empty());

    fs::write(site.folder.path().join("toy/short"), "abd").unwrap();
    assert_eq!(site.fetch().unwrap(), ["short"]);
    assert_eq!(site.stored(), whole());
}

#[test]
fn a_fetched_set_is_used_until_it_is_altered() {
    let site = Site::new(honest);
    let (folder, set) = (DataFolder::new(site.folder.path()), set(Distribution::Folder(site.address)));
    site.fetch().unwrap();
    assert_eq!(folder.whole(&set).unwrap(), site.folder.path().join("toy"));
    fs::write(site.folder.path().join("toy/short"), "abd").unwrap();
    assert!(folder.whole(&set).unwrap_err().to_string().contains("wrong checksum"));
}

#[test]
fn a_gzipped_copy_counts_if_it_is_right() {
    for (content, fetched) in [(SHORT, &["long"][..]), ("abd", &["short", "long"])] {
        let site = Site::new(honest);
        fs::create_dir(site.folder.path().join("toy")).unwrap();
        let file = File::create(site.folder.path().join("toy/short.gz")).unwrap();
        GzEncoder::new(file, Default::default()).write_all(content.as_bytes()).unwrap();
        assert_eq!(site.fetch().unwrap(), fetched);
    }
}

#[test]
fn a_bad_answer_leaves_only_the_good_files() {
    type Answer = fn(&mut TcpStream) -> io::Result<()>;
    let cases: [(Answer, &str); 7] = [
        (|out| write!(out, "HTTP/1.1 200 OK\r\nContent-Length: 56\r\n\r\nabcd"), "broke off after 4 of 56"),
        (|out| write!(out, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nabcd"), "ends after 4 of the 56"),
        (|out| send(out, LONG.to_uppercase()), "should be 248d6a61"),
        (
            |out| {
                write!(out, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{LONG}")?;
                io::copy(&mut io::repeat(b'x'), out).map(drop)
            },
            "longer than the 56 bytes",
        ),
        (|out| write!(out, "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"), "no such file"),
        (|out| write!(out, "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n"), "status 503"),
        (|out| redirect(out, "/Long.txt"), "too many redirects"),
    ];
    for (answer, words) in cases {
        let site = Site::new(move |path, out| if path == "/short" { send(out, SHORT) } else { answer(out) });
        let message = site.fetch().unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("/Long.txt"), "{message}");
        assert_eq!(site.stored(), ["short=abc"]);
    }
}

#[test]
fn a_silent_server_is_given_up() {
    for start in ["", "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\na"] {
        // The read returns when the client hangs up.
        let site =
            Site::new(move |_, out| write!(out, "{start}").and_then(|()| out.read(&mut [0]).map(drop)));
        let fetcher = site.fetcher().timeout(Duration::from_millis(200));
        let message =
            fetcher.fetch(&set(Distribution::Folder(site.address)), |_, _| {}).unwrap_err().to_string();
        assert!(message.contains("`timeout`") && site.stored().is_empty(), "{message}");
    }
}

#[test]
fn a_mirror_replaces_the_source_and_may_redirect() {
    let source = Site::new(honest);
    let mirror = Site::new(|path, out| match path.strip_prefix("/data") {
        Some(rest) => redirect(out, rest),
        None => honest(path, out),
    });
    let (fetcher, mut heard) =
        (mirror.fetcher().mirror(&format!("{}/data/", mirror.address)).unwrap(), vec![]);
    fetcher
        .fetch(&set(Distribution::Folder(source.address)), |file, done| heard.push((file.name, done)))
        .unwrap();
    assert_eq!(mirror.requests(), ["/data/toy/short", "/toy/short", "/data/toy/long", "/toy/long"]);
    assert!(mirror.stored() == whole() && source.requests().is_empty());
    assert_eq!((heard[0], heard[heard.len() - 1]), (("short", 0), ("long", 56)));
    for address in ["", "data", "file:///data", "http://127.0.0.1/a b", "http://127.0.0.1/?a"] {
        assert!(mirror.fetcher().mirror(address).is_err(), "{address}");
    }
}

#[test]
fn an_archive_is_checked_and_unpacked() {
    // By Python's zipfile: toy/other, toy/Long.txt and toy/short.
    let packed = include_bytes!("../../../tests/fixtures/toy.zip");
    let (bytes, sha256) = (packed.len() as u64, &*format!("{:x}", Sha256::digest(packed)).leak());
    let site = Site::new(move |_, out| send(out, packed));
    let fetch = |sha256| {
        site.fetcher().fetch(
            &set(Distribution::Zip(site.address, PublicFile::new("toy.zip", bytes, sha256))),
            |_, _| {},
        )
    };
    assert!(fetch("0").unwrap_err().to_string().contains("checksum") && site.stored().is_empty());
    assert_eq!(fetch(sha256).unwrap().len(), 2);
    assert_eq!(site.stored(), whole());
    assert_eq!(site.requests(), ["/toy.zip"; 2]);
}

#[test]
fn a_set_of_its_makers_is_only_checked() {
    let (site, set) = (Site::new(honest), set(Distribution::Makers("the makers' page")));
    let fetcher = site.fetcher().mirror(site.address).unwrap();
    let message = fetcher.fetch(&set, |_, _| {}).unwrap_err().to_string();
    assert!(message.contains("short is missing") && message.contains("the makers' page"), "{message}");
    assert!(site.requests().is_empty());

    site.fetch().unwrap();
    assert!(fetcher.fetch(&set, |_, _| {}).unwrap().is_empty());
    fs::write(site.folder.path().join("toy/short"), "abd").unwrap();
    assert!(fetcher.fetch(&set, |_, _| {}).unwrap_err().to_string().contains("wrong checksum"));
}
