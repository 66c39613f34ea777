use std::io::Write;

use flate2::write::GzEncoder;

use crate::{assert_refused, options, pairs, read};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn gzip_may_have_several_members_but_no_damage() {
    let mut bytes = [gzip("u,a\n"), gzip("v,b\n")].concat();
    assert_eq!(pairs(&read(&bytes, options())), ["u>a", "v>b"]);
    assert_refused(&bytes[..bytes.len() - 3], options(), &["gzip", "cut short"]);
    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    assert_refused(&bytes, options(), &["gzip", "damaged"]);
}

#[test]
fn encodings_are_stated_and_never_guessed() {
    let latin = b"u,a\r\nv,caf\xe9\r\n";
    assert_refused(latin, options(), &["line 2", "`encoding`"]);
    assert_eq!(pairs(&read(latin, options().encoding("latin-1".parse().unwrap()))), ["u>a", "v>café"]);
    assert_refused(b"u,a\nv,\x81\n", options().encoding("shift_jis".parse().unwrap()), &["line 2"]);

    let wide: Vec<u8> = "\u{feff}u,café\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(pairs(&read(&wide, options())), ["u>café"]);
    assert_refused(&wide[2..], options(), &["UTF-16", "`encoding`"]);
    assert_eq!(pairs(&read(&wide[2..], options().encoding("utf-16le".parse().unwrap()))), ["u>café"]);
}

#[test]
fn binary_files_are_refused_with_a_remedy() {
    assert_refused(b"PK\x03\x04\x14\0", options(), &["spreadsheet", "CSV"]);
    assert_refused(b"PAR1\x15\x04", options(), &["not a whole Parquet"]);
    assert_refused(b"\x40\x01\0\0\0\0\0\0{\"a\":", options(), &["model file"]);
    assert_refused(b"u,a\nv,b\0\n", options(), &["line 2", "NUL"]);
    assert_refused("x".repeat(17 << 20), options(), &["line 1", "16 MiB"]);
}

#[test]
fn rows_and_line_numbers_survive_the_edges_of_the_buffer() {
    // The padding moves every byte of a row onto an edge in turn.
    let row = "é,\"a\r\nb\"\r\n";
    for padding in 0..row.len() {
        let text = format!("user,item{}\r\n{}", " ".repeat(padding), row.repeat(25_000));
        assert_eq!(read(&text, options()).interactions().counts(), Some(&[25_000][..]));
        assert_refused(text + "v\r\n", options(), &["line 50002"]);
    }
}
