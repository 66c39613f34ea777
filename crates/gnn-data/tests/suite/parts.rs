//! One table in several files.

use gnn_data::{Cell, Dataset, Error, Need, Source, TableWriter};
use tempfile::TempDir;

use crate::{assert_fails, options, pairs, read};

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        if name.ends_with(".parquet") {
            let mut rows = text.lines().map(|line| Vec::from_iter(line.split(',')));
            let mut table = TableWriter::to_file(path, &rows.next().unwrap()).unwrap();
            rows.for_each(|row| table.row(&Vec::from_iter(row.into_iter().map(Cell::Text))).unwrap());
            table.finish().unwrap();
        } else {
            std::fs::write(path, text).unwrap();
        }
    }
    folder
}

fn read_folder(files: &[(&str, &str)]) -> Result<Dataset, Error> {
    Dataset::read(&Source::path(folder_of(files).path()), &options())
}

#[test]
fn folders_give_their_rows_a_column() {
    let expected = read(
        "user,item,date,status\nann,pen,2024-01-05 09:30,\nbob,ink,2024-01-06,\ncy,pad,2024-01-06,cancelled",
        options(),
    );
    for ending in ["csv", "parquet"] {
        let names = [
            "date=2024-01-04/status=paid/part-0",
            "date=2024-01-05 09%3A30/status=paid/part-0",
            "date=2024-01-06/status=__HIVE_DEFAULT_PARTITION__/part-0",
            "date=2024-01-06/status=cancelled/part-0",
        ]
        .map(|name| format!("{name}.{ending}"));
        let data = read_folder(&[
            ("_SUCCESS", ""),
            (".part-0.crc", "x"),
            (&names[0], "user,item"),
            (&names[1], "user,item\nann,pen"),
            (&names[2], "note,item,user\nx,ink,bob"),
            (&names[3], "user,item\ncy,pad"),
        ]);
        let data = data.unwrap();
        assert_eq!((pairs(&data), data.interactions()), (pairs(&expected), expected.interactions()));
    }
}

#[test]
fn several_files_are_matched_by_name_or_else_by_position() {
    let several = |texts: &[&str]| {
        let named = texts
            .iter()
            .enumerate()
            .map(|(at, text)| Source::bytes(format!("{at}.csv"), text.as_bytes().into()));
        Dataset::read(&Source::several(named), &options().ratings(Need::IfPresent))
    };
    for texts in [
        ["user,item\nann,pen", "", "Orders\nItem;User\nink;bob\n"],
        ["user,item,note\nann,pen,x", "user,item", "{\"item\": \"ink\", \"user\": \"bob\"}"],
        ["", "ann,pen\n", "bob,ink\n"],
    ] {
        assert_eq!(pairs(&several(&texts).unwrap()), ["ann>pen", "bob>ink"], "{texts:?}");
    }
    assert_fails(several(&["user,item\na,x", "user,sku\nb,y"]), &["1.csv", "\"item\""]);
    assert_fails(several(&["user,item\na,x", "b,y"]), &["1.csv", "no header"]);
    assert_fails(several(&["a,x", "user,item\nb,y"]), &["1.csv", "has a header"]);
    assert_fails(several(&["user,item\na,x", "item,user\ny,b\nz"]), &["1.csv, line 3", "1 field"]);
    assert_fails(several(&["user,item\na,x", "item,user\ny,b\nz,c,d"]), &["1.csv, line 3", "3 fields"]);
    assert_fails(several(&["user,item,rating\na,x,5", "user,item,rating\nb,y,good"]), &["1.csv, line 2"]);
}

#[test]
fn a_folder_that_is_no_plain_table_is_refused() {
    let rows = ("part-0.csv", "user,item\na,x");
    assert_fails(read_folder(&[("_SUCCESS", "")]), &["no files"]);
    assert_fails(read_folder(&[rows, ("_delta_log/0.json", "{}")]), &["Delta"]);
    assert_fails(read_folder(&[rows, ("_temporary/0/part-1.csv", "")]), &["not finished"]);
    assert_fails(read_folder(&[rows, ("products.csv", "item,title\nx,Pen")]), &["products.csv", "\"user\""]);
}

#[test]
fn a_given_delimiter_holds_for_every_file() {
    let folder = folder_of(&[("1.txt", "user~item\nann~pen\n"), ("2.txt", "item~user\nink~bob\n")]);
    let data =
        Dataset::read(&Source::path(folder.path()), &options().delimiter("~".parse().unwrap())).unwrap();
    assert_eq!(pairs(&data), pairs(&read("user,item\nann,pen\nbob,ink", options())));
}
