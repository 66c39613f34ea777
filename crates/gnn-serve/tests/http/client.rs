use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Far longer than anything should take, also on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.head.contains("content-type: application/json"), "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.json()
    }

    /// The items of a list, with blanks between them.
    #[track_caller]
    pub fn items(&self) -> String {
        let list = self.ok();
        Vec::from_iter(list["items"].as_array().unwrap().iter().map(|row| row["item"].as_str().unwrap()))
            .join(" ")
    }

    #[track_caller]
    pub fn fails(&self, status: u16, code: &str, words: &str) {
        let error = &self.json()["error"];
        let has_words = error["message"].as_str().is_some_and(|message| message.contains(words));
        assert!(self.status == status && error["code"] == code && has_words, "{self:?}");
    }
}

/// One connection.
pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn write(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn reply(&mut self) -> Reply {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(self.0.read_line(&mut head).unwrap() > 0, "the connection ended after {head:?}");
        }
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() }
    }

    #[track_caller]
    pub fn raw(&mut self, text: &str) -> Reply {
        self.write(text);
        self.reply()
    }

    /// Each of `headers` ends its own line.
    #[track_caller]
    pub fn send(&mut self, method: &str, url: &str, headers: &str, body: &str) -> Reply {
        let length = body.len();
        self.raw(&format!(
            "{method} {url} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
        ))
    }

    #[track_caller]
    pub fn get(&mut self, url: &str) -> Reply {
        self.send("GET", url, "", "")
    }

    #[track_caller]
    pub fn post(&mut self, url: &str, body: impl ToString) -> Reply {
        self.send("POST", url, "Content-Type: application/json; charset=utf-8\r\n", &body.to_string())
    }

    #[track_caller]
    pub fn has_metric(&mut self, line: &str) {
        let page = self.get("/metrics").body;
        assert!(page.lines().any(|own| own == line), "{page}");
    }

    pub fn end_writing(&self) {
        self.0.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
    }

    pub fn is_closed(&mut self) -> bool {
        self.0.fill_buf().unwrap().is_empty()
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}
