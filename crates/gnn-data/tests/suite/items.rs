use gnn_data::{ItemOptions, ItemTable, read_ids};

use crate::{assert_fails, source};

fn table(text: &str) -> ItemTable {
    ItemTable::read(&source(text), &ItemOptions::default()).unwrap()
}

#[test]
fn a_header_names_the_columns() {
    let films = table("movieId,title,genres\r\n1,\"Fox, The\",Drama|War\r\n2,,Comedy\r\n");
    assert_eq!(films.columns(), ["title", "genres"]);
    assert_eq!([films.title("1"), films.title("2"), films.title("3")], [Some("Fox, The"), None, None]);
    assert_eq!([films.value(0, 1), films.value(0, 2), films.value(9, 0)], ["Drama|War", "", ""]);
    assert_eq!(table("Artist;Name;ID\nAda;Song;7\n").title("7"), Some("Song"));
}

#[test]
fn without_a_header_the_title_is_second() {
    for text in ["1::Fox, The::Drama|War\n2::Owl::Comedy\n", "1|Fox, The|Drama\n2|Owl|Comedy\n"] {
        assert_eq!(table(text).columns(), ["title", "column3"]);
        assert_eq!(table(text).title("1"), Some("Fox, The"));
    }
    assert_eq!(table("a,Book\nb,Pen\n").title("a"), Some("Book"));
}

#[test]
fn item_options_settle_columns_and_encoding() {
    let text = source(b"Bezeichnung;Lager;Nummer\nCaf\xe9;x;1\n");
    assert_fails(ItemTable::read(&text, &ItemOptions::default()), &["line 2", "`items_encoding`"]);
    let latin = ItemOptions::default().encoding("latin1".parse().unwrap());
    assert_fails(ItemTable::read(&text, &latin), &["\"Nummer\"", "`items_columns`"]);
    let mut expected = ItemTable::new(vec!["title".into()]);
    expected.push("1", &["Café"]).unwrap();
    assert_eq!(ItemTable::read(&text, &latin.columns("title,_,item")).unwrap(), expected);
}

#[test]
fn an_item_has_one_row() {
    assert_eq!(table("item,title\n1,Pen\n1,Pen\n").ids().len(), 1);
    let conflict = ItemTable::read(&source("item,title\n1,Pen\n1,Ink\n"), &ItemOptions::default());
    assert_fails(conflict, &["line 3", "\"1\""]);
}

#[test]
fn ids_come_from_lines_or_from_the_item_column() {
    for text in [
        "007\nNew York\n",
        "# sold out\n 007 \r\n\r\n\"New York\"",
        "SKU\n007\nNew York\n",
        "item,\n007,\nNew York,\n",
        "007;\nNew York;\n",
        "Sold out\n\nproduct,why\n007,late\nNew York,lost\n",
        "user\trank\titem\tscore\nu\t1\t007\t0.5\nu\t2\tNew York\t0.4\n",
        "id\trank\tsimilar\tscore\na\t1\t007\t0.5\na\t2\tNew York\t0.4\n",
    ] {
        assert_eq!(read_ids(&source(text), None).unwrap(), ["007", "New York"], "{text:?}");
    }
    assert_eq!(read_ids(&source("#1001\nFox, The\nOwl\n"), None).unwrap(), ["#1001", "Fox, The", "Owl"]);
    assert!(read_ids(&source(""), None).unwrap().is_empty());
    assert_fails(read_ids(&source("1,Pen\n2,Ink\n"), None), &["line 1", "header"]);
}
