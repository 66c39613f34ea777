//! Tables as data frames and database clients save them.

use gnn_data::{Features, GraphData, GraphOptions, ItemOptions, ItemTable, Labels, Need, TableOptions};

use crate::{assert_fails, assert_refused, options, pairs, read, source};

fn lines(text: &str) -> String {
    text.replace(';', "\n") + "\n"
}

fn nodes(file: &str) -> Vec<String> {
    let data = GraphData::read(&source(lines(file)), &GraphOptions::default()).unwrap();
    data.ids().iter().map(String::from).collect()
}

#[test]
fn an_export_is_read_as_the_clean_table() {
    for file in [
        ",0,1,2;0,ann,pen,5;1,bob,ink,4",
        "Unnamed: 0,0,1,2;7,ann,pen,5;3,bob,ink,4",
        "0,1,2;ann,pen,5;bob,ink,4",
        r#""V1","V2","V3";"ann","pen",5;"bob","ink",4"#,
        r#""","V1","V2","V3";"1","ann","pen",5;"2","bob","ink",4"#,
        r#""user" "item" "rating";"1" "ann" "pen" 5;"2" "bob" "ink" 4"#,
        r#""V1" "V2" "V3";"1" "ann" "pen" 5;"2" "bob" "ink" 4"#,
        "Column1,Column2,Column3;ann,pen,5;bob,ink,4",
        "_c0,_c1,_c2;ann,pen,5;bob,ink,4",
        "user item rating;---- ---- ------;ann  pen  5;bob  ink  4;;(2 rows affected)",
        "user,item,rating;----,----,------;ann,pen,5;bob,ink,4",
        " user | item | rating;------+------+-------; ann  | pen  | 5; bob  | ink  | 4;(2 rows)",
        "+---+---+---+;| user | item | rating |;+---+---+---+;| ann | pen | 5 |;| bob | ink | 4 |;+---+---+---+",
        "| user | item | rating |;|:---|---|---:|;| ann | pen | 5 |;| bob | ink | 4 |",
        "user,item,rating;ann,pen,5;cy,pen,;bob,ink,4;cy,ink,NA;cy,nib,\\N",
    ] {
        let data = read(lines(file), options().ratings(Need::Required));
        assert_eq!(pairs(&data), ["ann>pen", "bob>ink"], "{file}");
        assert_eq!(data.interactions().ratings().unwrap(), [5.0, 4.0], "{file}");
        assert_eq!(data.summary().set_aside(), file.matches("cy").count(), "{file}");
    }
}

#[test]
fn row_numbers_under_numbered_columns_are_passed_over() {
    let file = ",0,1;0,5,8;1,6,9";
    assert_eq!(pairs(&read(lines(file), options())), ["5>8", "6>9"]);
    assert_eq!(pairs(&read(lines(file), options().columns("_,item,user".parse().unwrap()))), ["8>5", "9>6"]);
    assert_eq!(nodes(file), ["5", "8", "6", "9"]);
    assert_eq!(nodes(",left,right;0,5,8;1,6,9"), ["5", "8", "6", "9"]);
    let labels = Labels::read(&source(lines(file)), &TableOptions::default()).unwrap();
    assert_eq!((labels.nodes().id(0), labels.names().id(0)), ("5", "8"));
    assert_eq!(ItemTable::read(&source(lines(file)), &ItemOptions::default()).unwrap().title("1"), Some("6"));
}

#[test]
fn data_that_resembles_such_a_header_stays() {
    assert_eq!(nodes("0,1;1,2;2,3"), ["0", "1", "2", "3"]);
    assert_eq!(nodes("0,1;0,a;1,b"), ["0", "1", "a", "b"]);
    assert_eq!(nodes(r#"source,target;"1","a",;"2","b","#), ["1", "a", "2", "b"]);
    assert_eq!(nodes(",0,1,2;0,a,b,5;1,b,c,4;2,c,a,1"), ["a", "b", "c"]);
    assert_eq!(read("1;2;3\n1;10;4,5\n2;10;3,0\n", options()).summary().rows(), 3);
    assert_eq!(nodes("V1,V2;V3,V4"), ["V1", "V2", "V3", "V4"]);
    assert_eq!(nodes("-1,-2;--,+"), ["-1", "-2", "--", "+"]);
    assert_refused(lines("user,item;1,10,5;2,11,4"), options(), &["line 2", "3 fields"]);
}

#[test]
fn what_is_no_table_of_rows_is_named() {
    assert_refused(r#"{"user":{"0":"ann"},"item":{"0":"pen"}}"#, options(), &["JSON document"]);
    let matrix = source(lines(",a,b,c;a,0,1,1;b,1,0,0;c,1,0,0"));
    assert_fails(GraphData::read(&matrix, &GraphOptions::default()), &["adjacency matrix"]);
}

#[test]
fn a_key_that_counts_the_rows_is_doubted_beside_another() {
    let doubts = |file: &str| {
        let (file, options) = (source(lines(file)), TableOptions::default());
        let summaries = [
            format!("{:?}", Features::read(&file, &options).unwrap()),
            Labels::read(&file, &options).map_or(String::new(), |labels| labels.to_string()),
        ];
        summaries.map(|summary| summary.contains("if they are in column 2"))
    };
    assert_eq!(doubts("id,user_id,x,label;1,17,0.5,a;2,46,1.5,b"), [true, true]);
    assert!(doubts(r#""","paper","x";"1",17,0.5;"2",46,1.5"#)[0]);
    assert_eq!(doubts("id,user_id,x,label;1,17,0.5,a;2,17,1.5,b"), [false, false]);
    assert_eq!(doubts("id,user_id,x,label;8,17,0.5,a;3,46,1.5,b"), [false, false]);
    assert_eq!(doubts("id,paid,x,label;1,17,0.5,a;2,46,1.5,b"), [false, false]);
}

#[test]
fn each_doubt_about_ids_has_its_note() {
    let summary =
        read(lines(r#"user,item;null,1.23457E+15;ann,NA;Ann,pen"#), options()).summary().to_string();
    for note in ["\"null\" is taken as one user", "`guest`", "one item", "rounded", "only in case"] {
        assert!(summary.contains(note), "{note}: {summary}");
    }
    let lists = read("ann pen ink\n", options().lists(true).user_column("buyer"));
    assert!(lists.summary().to_string().contains("are ignored"));
}

#[test]
fn a_time_may_be_compact_or_in_two_columns() {
    // 18 November 2024 at 15:00, UTC.
    const HOUR: i64 = 1_731_942_000;
    for (file, seconds) in [
        ("user,item,time;a,b,202411181557", 57 * 60),
        ("user,item,time;a,b,2024111815", 0),
        ("user,item,date,time;a,b,2024-11-18,15:57:03", 57 * 60 + 3),
        ("user,item,Order Time,Order Date;a,b,3:01 PM,18/11/2024", 60),
        ("user,item,date,time;a,b,2024-11-18,15:00;a,b,2024-11-19,NULL", 0),
        ("user,item,date,time;a,b,2024-11-18,35", -15 * 3600),
    ] {
        let data = read(lines(file), options().times(Need::Required));
        assert_eq!(data.interactions().times().unwrap(), [HOUR + seconds], "{file}");
    }
}

#[test]
fn fresh_titles_replace_those_of_another_name() {
    let table = |file: &str| ItemTable::read(&source(lines(file)), &ItemOptions::default()).unwrap();
    for (old, new, expected) in
        [("title", "name", "New"), ("name", "title", "New"), ("name", "description", "Old")]
    {
        let both =
            table(&format!("item,{old};a,Old;b,Kept")).overlaid(&table(&format!("item,{new};a,New;b,")));
        assert_eq!((both.title("a"), both.title("b")), (Some(expected), Some("Kept")), "{old}, {new}");
    }
}
