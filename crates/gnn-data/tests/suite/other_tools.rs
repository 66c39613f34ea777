//! Text as other programs write it.

use std::io::Write;

use flate2::write::GzEncoder;
use gnn_data::{Cell, Condition, Dataset, ItemOptions, ItemTable, Source, TableWriter, Vectors, read_ids};

use crate::{assert_fails, assert_refused, options, pairs, read, source};

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    let text = "user\tartist\tplays\nu1\t\"heroes\t2\nu2\tabba\t1\nu3\tsingles 7\"\t2\n";
    assert_refused(text, options(), &["line 2", "column 2"]);
    assert_refused(text.replace('\t', ","), options(), &["line 2", "column 2"]);
    let review = "user,item,review\nu,a,\"fine\nsoft, warm, blue\"\nv,b,ok\n";
    assert_eq!(pairs(&read(review, options())), ["u>a", "v>b"]);
}

#[test]
fn json_lines_may_be_python_s() {
    let text = r#"{"user": "NaN \"NaN\\", "item": "pen", "rating": NaN}
                  {"user": "bob", "item": "ink", "rating": 4, "price": -Infinity}"#;
    assert_eq!(pairs(&read(text, options())), ["NaN \"NaN\\>pen", "bob>ink"]);
    assert_refused("{\"user\": ann, \"item\": pen}", options(), &["line 1", "JSON"]);
}

#[test]
fn a_list_of_items_is_a_row_for_each() {
    for text in [
        "{\"user\":\"ann\",\"sku\":[\"pen\",\"o'k\"]}\n{\"user\":\"bob\",\"sku\":[17]}\n{\"user\":\"cy\",\"sku\":[]}",
        "user,items\nann,\"['pen', \"\"o'k\"\"]\"\nbob,[17]\n",
        "user\titems\nann\t['pen' 'o\\'k']\nbob\t[ 17]\n",
    ] {
        assert_eq!(pairs(&read(text, options())), ["ann>pen", "ann>o'k", "bob>17"], "{text}");
    }
    assert_eq!(pairs(&read("user,item\nann,[REC]\n", options())), ["ann>[REC]"]);
}

#[test]
fn numbered_columns_are_a_header_unless_they_fit_the_data() {
    for text in ["0,1,2\n10,20,5\n11,21,4\n", "0,1,2\n1,1,4.5\n1,3,4.0\n", "0,1,2,3\n1,1,4,99\n1,3,4,98\n"] {
        assert_eq!(read(text, options()).summary().rows(), 2, "{text}");
    }
    assert_eq!(read("0,1,2\n1,2,5\n2,3,4\n", options()).summary().rows(), 3);
}

#[test]
fn a_quantity_is_never_a_thousand_times_too_small() {
    let amounts = read("user;item;quantity\nann;pen;1.200\nann;ink;3\n", options());
    assert_eq!(amounts.interactions().amounts(), Some(&[1200.0, 3.0][..]));
    let weights = read("user;item;quantity\nann;pen;1.250\nann;ink;3.000\n", options());
    assert_eq!(weights.interactions().amounts(), Some(&[1.25, 3.0][..]));
    assert_refused("user\titem\tquantity\nann\tpen\t1,200\n", options(), &["line 2", "thousands"]);
}

#[test]
fn the_year_may_come_last() {
    for time in
        ["Tue Apr 03 18:00:09 +0000 2012", "Tue Apr  3 18:00:09 2012", "Tue Apr 3 20:00:09 +0200 2012"]
    {
        let data = read(format!("user,item,time\nu,a,{time}"), options());
        assert_eq!(data.interactions().times(), Some(&[1_333_476_009][..]), "{time}");
    }
}

#[test]
fn zeros_may_pad_gzip() {
    let member = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        [encoder.finish().unwrap(), vec![0; 70_000]].concat()
    };
    let file = [member("u,a\n"), member("v,b\n")].concat();
    assert_eq!(pairs(&read(&file, options())), ["u>a", "v>b"]);
    assert_refused([&file[..], b"something else"].concat(), options(), &["gzip", "damaged"]);
}

#[test]
fn formulas_stay_text_in_a_file_of_tabs() {
    let ids = ["=1+1", "-2+3", "@SUM(A1)", "+cmd|x", "'=1", "@alice", "-x7Q", "'@bob"];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lists.tsv");
    let mut table = TableWriter::to_file(&path, &["user", "item"]).unwrap();
    ids.iter().for_each(|id| table.row(&[Cell::Text("u"), Cell::Text(id)]).unwrap());
    table.finish().unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    let written = Vec::from_iter(text.lines().skip(1).map(|line| &line[2..]));
    assert_eq!(written, ["'=1+1", "'-2+3", "'@SUM(A1)", "'+cmd|x", "''=1", "@alice", "-x7Q", "'@bob"]);
    assert_eq!(read_ids(&Source::path(&path), None).unwrap(), ids);
    assert!(Dataset::read(&Source::path(&path), &options()).unwrap().items().iter().eq(ids));
}

#[test]
fn word_vectors_have_no_quoting() {
    let words = ["the", "\"", ",", "\u{a0}", "#", "12\"", "sum"];
    let rows = String::from_iter(words.iter().zip(1..).map(|(word, row)| format!("{word} 0.5 -{row} \n")));
    for text in [format!("7 2\n{rows}"), rows] {
        let vectors = Vectors::read(&source(text), None).unwrap();
        assert_eq!(Vec::from_iter(vectors.ids().iter()), words);
        assert_eq!(vectors.table().values()[10..], [0.5, -6.0, 0.5, -7.0]);
    }
    let table = Vectors::read(&source("\"a\" 1 2\n\"b\" 3 4\n"), None).unwrap();
    assert_eq!(Vec::from_iter(table.ids().iter()), ["a", "b"]);
}

#[test]
fn a_vector_may_be_one_cell() {
    let expected = Vectors::read(&source("a 0.5 -1\nb 2 3e-2"), None).unwrap();
    for text in [
        "nodeId,embedding\na,\"[0.5, -1.0]\"\nb,\"[2.0, 0.03]\"",
        ",id,vector\n0,a,[ 0.5 -1. ]\n1,b,\"[2.\n 3.e-02]\"",
        "a\t{0.5,-1}\nb\t{2,0.03}",
        "{\"id\": \"a\", \"embedding\": [0.5, -1]}\n{\"id\": \"b\", \"embedding\": [2, 0.03]}",
    ] {
        assert_eq!(Vectors::read(&source(text), None).unwrap(), expected, "{text}");
    }
    assert_fails(Vectors::read(&source("id,v\na,\"[1,2]\"\nb,[3]"), None), &["line 3", "1 number where 2"]);
}

/// The ids of the items that surely pass.
fn passing(file: &str, condition: &str) -> String {
    let table = ItemTable::read(&source(file), &ItemOptions::default()).unwrap();
    let verdicts = condition.parse::<Condition>().unwrap().test(&table).unwrap();
    table.ids().iter().zip(verdicts).filter(|(_, verdict)| *verdict == Some(true)).map(|(id, _)| id).collect()
}

#[test]
fn conditions_read_numbers_and_dates_as_the_file_writes_them() {
    for file in [
        "sku;price;stock;added\na;12,50;4;31.01.2024\nb;1.250;1.500;01.02.2024",
        "sku,price,stock,added\na,$12.50,4,1/31/2024\nb,\"$1,250\",\"1,500\",2/1/2024 9:30 AM",
        "sku,price,stock,added\na,12.5,4,2024-01-31 10:00\nb,1250,1500,\"Feb 1, 2024\"",
    ] {
        for (condition, expected) in [
            ("price<20", "a"),
            ("price=1250", "b"),
            ("stock>100", "b"),
            ("added>=2024-02", "b"),
            ("added=2024-01-31", "a"),
        ] {
            assert_eq!(passing(file, condition), expected, "{condition} in {file}");
        }
    }
    assert_eq!(passing("sku;stock\na;4\nb;1.500", "stock>100"), "b");
    assert_eq!(passing("sku,added\na,01/02/2024\nb,05/05/2024", "added>2023-01"), "b");
}

#[test]
fn an_item_may_have_several_values() {
    for file in [
        "{\"item\":\"a\",\"tags\":[\"adult\",\"drama\"]}\n{\"item\":\"b\",\"tags\":[]}\n{\"item\":\"c\",\"tags\":[\"drama\"]}",
        "item,tags\na,\"['adult', 'drama']\"\nb,\nc,['drama']",
        "item,tags\na,\"{adult,drama}\"\nb,{}\nc,{drama}",
        "item\ttags\na\t[adult, drama]\nb\t[]\nc\t[drama]",
        "item,price,tags\na,5,drama\nb,5,\nc,7,drama\na,5,adult",
    ] {
        assert_eq!([passing(file, "tags!=adult"), passing(file, "tags=drama")], ["bc", "ac"], "{file}");
    }
    let two_prices = ItemTable::read(&source("item,price\na,5\na,7"), &ItemOptions::default());
    assert_fails(two_prices, &["line 3", "\"price\""]);
}

#[test]
fn an_item_s_first_row_may_have_blanks() {
    let table = |text: &str| ItemTable::read(&source(text), &ItemOptions::default());
    assert_eq!(table("item,title,tag\na,,x\na,Pen,y").unwrap().title("a"), Some("Pen"));
    for column in ["price", "paid"] {
        let error = table(&format!("item,{column},tag\na,,x\na,5,y\na,7,z")).unwrap_err();
        assert!(error.to_string().contains(column), "{error}");
    }
}
