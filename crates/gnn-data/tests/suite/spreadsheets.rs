//! What spreadsheets and people add to a table.

use gnn_data::{
    Features, GraphData, GraphOptions, GraphSet, IdMap, ItemOptions, ItemTable, Labels, Need, TableOptions,
    Vectors, read_values,
};

use crate::{assert_fails, assert_refused, options, read, source};

fn rated(separator: char, cells: &[&str]) -> String {
    let rows = cells.iter().enumerate().map(|(item, cell)| format!("u|{item}|\"{cell}\"\n"));
    format!("user|item|rating\n{}", String::from_iter(rows)).replace('|', &separator.to_string())
}

#[track_caller]
fn numbers(separator: char, cells: &[&str]) -> Vec<f32> {
    read(rated(separator, cells), options().ratings(Need::Required).every_row(true))
        .interactions()
        .ratings()
        .unwrap()
        .to_vec()
}

fn ids(vectors: &Vectors) -> Vec<&str> {
    vectors.ids().iter().collect()
}

#[test]
fn a_clear_number_is_read_however_it_is_written() {
    let cases = [
        (-2.5, &["−2.5", "(2.5)", "2.5-", "-2,5", "－２．５", "-0,25E+01"][..]),
        (1200.5, &["1,200.5", "1.200,5", "1 200,5", "1\u{a0}200,5", "1'200.5", "1200,500"]),
        (1_234_567.0, &["1,234,567", "1.234.567", "12,34,567"]),
        (0.125, &["0,125", "0.125", ",125"]),
    ];
    for separator in [',', ';', '\t'] {
        for (number, cells) in cases {
            assert_eq!(numbers(separator, cells), vec![number; cells.len()], "{separator:?}");
        }
        for cell in ["1,2,3", "31.01.2024", "1.2,5", "1,200,5", "1 2", "(-2)", "()", "2-3", "1,200.000,5"] {
            assert_refused(
                rated(separator, &["1", cell]),
                options().ratings(Need::Required),
                &["line 3", cell],
            );
        }
    }
}

#[test]
fn the_other_numbers_settle_a_mark_before_three_digits() {
    assert_eq!(numbers(';', &["1.200", "9,5", "1,200"]), [1200.0, 9.5, 1.2]);
    assert_eq!(numbers(';', &["1.200", "2.000.000"]), [1200.0, 2e6]);
    assert_eq!(numbers(';', &["1.200", "9.5", "1,200"]), [1.2, 9.5, 1200.0]);
    assert_eq!(numbers(';', &["1,200", "3"]), [1.2, 3.0]);
    assert_eq!(numbers(',', &["1.200", "3"]), [1.2, 3.0]);
    assert_eq!(numbers(',', &["1,200", "9.5"]), [1200.0, 9.5]);
    assert_eq!(numbers('\t', &["1,200", "9,5"]), [1.2, 9.5]);
    for cells in [["1,200", "3"], ["1.200", "9,5"]] {
        assert_refused(
            rated('\t', &cells),
            options().ratings(Need::Required),
            &["line 2", cells[0], "thousands"],
        );
    }
}

#[test]
fn every_reader_takes_those_numbers() {
    let vectors = Vectors::read(&source("a\t0,5\t−1,25\nb\t(2,5)\t1.200,5\n"), None).unwrap();
    assert_eq!(Vec::from_iter(vectors.table().iter()), [[0.5, -1.25], [-2.5, 1200.5]]);
    let signal = read_values(&source("a;1.200\nb;2,5-\n"), &TableOptions::default(), vectors.ids());
    assert_eq!(signal.unwrap(), [1200.0, -2.5]);
    let edges =
        GraphData::read(&source("a,b,\"1,200.5\"\nb,c,\"2,400.5\"\n"), &GraphOptions::default()).unwrap();
    assert!(edges.summary().to_string().contains("weight = column 3"));
    let features = Features::read(&source("id;x\na;1.200\nb;0,5\n"), &TableOptions::default()).unwrap();
    let plain = Features::read(&source("id,x\na,1200\nb,0.5\n"), &TableOptions::default()).unwrap();
    assert_eq!(format!("{:?}", features.matrix()), format!("{:?}", plain.matrix()));
}

#[test]
fn a_last_row_of_totals_is_no_node() {
    let rows = "id,x,y\na,1.004,2\nb,3,-5\n";
    let vectors = |last: &str| Vectors::read(&source(format!("{rows}{last}")), None).unwrap();
    assert_eq!(ids(&vectors("Total,4.00,-3\n,,\n\n")), ["a", "b"]);
    // In a vocabulary it is a word like any other.
    assert_eq!(ids(&vectors("total,4,1\n")), ["a", "b", "total"]);
    assert_eq!(ids(&vectors("sum,4,-3\nc,1,1\n")), ["a", "b", "sum", "c"]);

    let features = Features::read(&source(format!("{rows}TOTAL:,4,\n")), &TableOptions::default()).unwrap();
    assert_eq!(features.ids().len(), 2);
    let signal =
        |ids: &IdMap| read_values(&source("a,1\nb,2\nTotal,3\n"), &TableOptions::default(), ids).unwrap();
    assert_eq!(signal(features.ids()), [1.0, 2.0]);
    assert_eq!(signal(vectors("Total,0,1").ids()), [1.0, 2.0, 3.0]);

    let items = |last: &str| {
        let file = source(format!("item,title,brand,price\np,Pen,Acme,2\n{last}"));
        ItemTable::read(&file, &ItemOptions::default()).unwrap().ids().len()
    };
    assert_eq!((items("Total,,,2"), items("Total,Toothpaste,,2")), (1, 2));
}

#[test]
fn vectors_may_have_a_column_of_remarks() {
    let vectors = Vectors::read(&source("id,x,y,note\na,1,2,checked\nb,3,4,\n"), None).unwrap();
    assert_eq!(Vec::from_iter(vectors.table().iter()), [[1.0, 2.0], [3.0, 4.0]]);
    assert_fails(Vectors::read(&source("source,target,weight\na,b,1\nb,c,2\n"), None), &["line 2", "\"b\""]);
}

#[test]
fn a_failed_formula_is_no_comment() {
    let folder = tempfile::tempdir().unwrap();
    for (part, rows) in
        [("A", "1, 2\n"), ("graph_indicator", "1\n1\n"), ("node_attributes", "#DIV/0!, 1\n2, 3\n")]
    {
        std::fs::write(folder.path().join(format!("T_{part}.txt")), rows).unwrap();
    }
    assert_fails(GraphSet::read(folder.path()), &["line 1", "#DIV/0!"]);
}

#[test]
fn ids_that_look_alike_are_kept_apart_with_a_note() {
    for twin in ["ZOË", "Zoe\u{308}", "Ｚoë", "Zoë."] {
        let file = format!("source,target\nZoë,a\n{twin},b\n");
        let (data, edges) =
            (read(&file, options()), GraphData::read(&source(&file), &GraphOptions::default()));
        let labels =
            Labels::read(&source(format!("node,label\na,Zoë\nb,{twin}\n")), &TableOptions::default());
        assert_eq!(data.users().len(), 2);
        for summary in
            [data.summary().to_string(), edges.unwrap().summary().to_string(), labels.unwrap().to_string()]
        {
            assert!(summary.contains(&format!("\"Zoë\" and \"{twin}\" differ only")), "{summary}");
        }
    }
    assert!(!read("user,item\nZoë,zoë\nZoe,b\n", options()).summary().to_string().contains("differ"));
}
